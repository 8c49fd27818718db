//! `haversack sweep`.

use std::io::{self, Write};
use std::path::PathBuf;

use clap::{Args, ValueEnum};
use serde::Serialize;
use serde_json::value::RawValue;

use super::args::SolverArgs;
use super::chart::{Chart, Series};
use super::failure::Fallible;
use super::input::{Account, InputArgs};
use super::json::{self, Each, number};
use super::output::{self, Destination};
use super::rule_args::NoRules;
use super::{phrases, table, terminal, text};
use crate::base::Round;
use crate::formats::{Capacity, Instance, Measure, Rules};
use crate::platform::memory::Memory;
use crate::{Decimal, Sweep};

/// The most points drawn. A chart is 640 pixels wide, so more would only enlarge the file.
const MOST_DRAWN: usize = 4000;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum SweepFormat {
    Table,
    Csv,
    Json,
    Svg,
}

#[derive(Clone, Copy, PartialEq)]
enum Points {
    Evenly(u32),
    All,
}

fn parse_points(text: &str) -> Result<Points, &'static str> {
    match text.parse() {
        Ok(count @ 1..=1_000_000) => Ok(Points::Evenly(count)),
        _ if text.eq_ignore_ascii_case("all") => Ok(Points::All),
        _ => Err("give a whole number from 1 to 1000000, or all"),
    }
}

#[derive(Args)]
#[command(after_help = "Examples:
  haversack sweep items.csv
  haversack sweep items.csv --budgets 10%,25%,8GiB --json
  haversack sweep items.csv --points all --output budgets.svg")]
pub struct SweepArgs {
    /// The budgets, separated by commas, such as 100,1.5e3,40%
    #[arg(long, value_delimiter = ',', conflicts_with_all = ["points", "capacity"])]
    budgets: Vec<Measure>,
    /// How many equal steps to take from 0 to the largest budget, or `all` for every budget at
    /// which the best value rises
    #[arg(long, value_name = "N|all", default_value = "20", value_parser = parse_points)]
    points: Points,
    /// The largest budget [default: the total weight; the file's own capacity is added too]
    #[arg(short, long)]
    capacity: Option<Measure>,
    /// The output format [default: from the output's extension, or a table]
    #[arg(long = "as", value_name = "SHAPE", group = "shapes")]
    shape: Option<SweepFormat>,
    /// The same as --as json
    #[arg(long, group = "shapes")]
    json: bool,
    /// The same as --as csv
    #[arg(long, group = "shapes")]
    csv: bool,
    /// Write to a .csv, .json or .svg file
    #[arg(short, long, value_name = "FILE", default_value = "-", hide_default_value = true)]
    output: PathBuf,
    #[command(flatten)]
    rules: NoRules,
    #[command(flatten)]
    pub solver: SolverArgs,
    #[command(flatten)]
    input: InputArgs,
}

#[derive(Serialize)]
struct SweepPoint {
    budget: Box<RawValue>,
    value: Box<RawValue>,
}

#[derive(Serialize)]
struct SweepReport<'a, List> {
    points: List,
    tolerance: Box<RawValue>,
    backend: String,
    device: &'a str,
    seconds: f64,
    cells: u64,
    device_cells: u64,
    #[serde(flatten)]
    account: Account<'a>,
}

/// The budgets to solve for, ascending. With `--points all`, only the largest.
fn budgets(args: &SweepArgs, instance: &Instance) -> Fallible<Vec<Decimal>> {
    let total = instance.total_weight();
    // Unlimited items have no total weight to take shares of.
    let amount = |measure: Option<&Measure>| match measure {
        Some(measure) => instance.amount(instance.convert(measure)?.capacity),
        None if instance.is_unlimited() => Ok(instance.problem(None)?.capacity()),
        None => Ok(total),
    };
    let mut budgets =
        args.budgets.iter().map(Some).map(amount).collect::<crate::Result<Vec<_>>>()?;
    if budgets.is_empty() {
        let most = amount(args.capacity.as_ref())?;
        let Points::Evenly(points) = args.points else { return Ok(vec![most]) };
        // Round the steps down to the weights' precision, since finer ones give the same values.
        let place =
            total.written_place().min(most.written_place()).min(0).max(most.place_above() - 30);
        let units = most.units(place, Round::Down).unwrap_or(0);
        let count = points as usize + 2;
        Memory::new(args.solver.memory_limit, true)
            .empty_lease()
            .advising("raise the memory limit, or ask for fewer points")
            .reserve(&mut budgets, count)?;
        budgets.extend(
            (0..points)
                .map(|step| Decimal::scaled(units * u128::from(step) / u128::from(points), place)),
        );
        budgets.push(most);
        budgets.extend(instance.capacity().filter(|&capacity| capacity < most));
    }
    budgets.sort_unstable();
    budgets.dedup();
    Ok(budgets)
}

pub fn run(args: &SweepArgs) -> Fallible {
    args.rules.refuse("a sweep moves one limit and reads its answers from one row")?;
    let solver = args.solver.builder().build()?;
    let destination = Destination::new(&args.output, Some(&args.input.file))?;
    let instance =
        &args.input.read(&args.input.reader(&args.solver), &Rules::new(), true)?.remove(0);
    let (budgets, is_whole) = (budgets(args, instance)?, args.points == Points::All);
    let capacity = if is_whole { budgets[0] } else { Decimal::ZERO };
    let problem = instance.problem(Some(Capacity::Amount(capacity)))?;
    let sweep = terminal::watched(args.solver.verbose, |control| match is_whole {
        true => solver.sweep_all_with(&problem, control),
        false => solver.sweep_with(&problem, &budgets, control),
    })?;

    let by_flag = args
        .shape
        .or(args.json.then_some(SweepFormat::Json))
        .or(args.csv.then_some(SweepFormat::Csv));
    let by_extension = SweepFormat::from_str(&output::extension(&args.output), true).ok();
    match by_flag.or(by_extension).unwrap_or(SweepFormat::Table) {
        SweepFormat::Table => destination.write(|out| {
            let (file, stats) = (args.input.name(), sweep.stats());
            let read = format!("Read {file}: {} items ({})", problem.len(), instance.reading());
            writeln!(out, "{}", text::printable(&read))?;
            if args.solver.is_curious() {
                writeln!(out, "Device {}: {}", stats.backend, text::printable(&stats.device))?;
            }
            writeln!(out)?;
            write_table(&sweep, instance, out)
        }),
        SweepFormat::Csv => destination.write(|out| {
            writeln!(out, "budget,value")?;
            points(&sweep).try_for_each(|(budget, value)| writeln!(out, "{budget},{value}"))
        }),
        SweepFormat::Json => destination.write(|out| json::write(&report(&sweep, instance), out)),
        SweepFormat::Svg => {
            let name = instance.name().map_or_else(|| args.input.name(), str::to_owned);
            let svg = chart(&sweep, &name, is_whole.then_some(capacity)).svg()?;
            destination.write(|out| writeln!(out, "{svg}"))
        }
    }
}

fn points(sweep: &Sweep<Decimal>) -> impl DoubleEndedIterator<Item = (Decimal, Decimal)> {
    sweep.budgets().iter().copied().zip(sweep.values().iter().copied())
}

fn report<'a>(sweep: &'a Sweep<Decimal>, instance: &'a Instance) -> impl Serialize + use<'a> {
    let (stats, point) = (sweep.stats(), |(budget, value)| SweepPoint {
        budget: number(budget),
        value: number(value),
    });
    SweepReport {
        points: Each(move || points(sweep).map(point)),
        tolerance: number(sweep.tolerance()),
        backend: stats.backend.to_string(),
        device: &stats.device,
        seconds: stats.elapsed.as_secs_f64(),
        cells: stats.cells,
        device_cells: stats.traffic.cells,
        account: Account::new(instance, sweep.warnings()),
    }
}

/// With `end`, the sweep has every breakpoint, and is drawn as a step function up to `end`.
fn chart(sweep: &Sweep<Decimal>, name: &str, end: Option<Decimal>) -> Chart {
    let drawn = points(sweep).rev().step_by(sweep.budgets().len().div_ceil(MOST_DRAWN));
    let mut points: Vec<_> =
        drawn.map(|(budget, value)| (budget.to_f64(), value.to_f64())).collect();
    points.reverse();
    if let Some(end) = end {
        let next = points.iter().skip(1).map(|point| point.0).chain([end.to_f64()]);
        points = points.iter().zip(next).flat_map(|(&at, next)| [at, (next, at.1)]).collect();
    }
    Chart {
        title: format!("Best value by budget: {name}"),
        x_label: "budget",
        y_label: "best value",
        log_x: false,
        log_y: false,
        series: vec![Series { name: String::new(), points, timed_out: Vec::new() }],
    }
}

fn write_table(sweep: &Sweep<Decimal>, instance: &Instance, out: &mut dyn Write) -> io::Result<()> {
    let (budgets, values) = (sweep.budgets(), sweep.values());
    let row = |index: usize| {
        let gain =
            index.checked_sub(1).map(|before| format!("+{}", values[index].minus(values[before])));
        let mark =
            if instance.capacity() == Some(budgets[index]) { "the file's capacity" } else { "" };
        [
            budgets[index].to_string(),
            values[index].to_string(),
            gain.unwrap_or_default(),
            mark.into(),
        ]
    };
    let bracketed = |unit: Option<&str>| unit.map(|unit| format!(" ({unit})")).unwrap_or_default();
    let budget = format!("budget{}", bracketed(instance.weight_unit()));
    let best = format!(
        "best value{}{}",
        bracketed(instance.value_unit()),
        phrases::within(sweep.tolerance())
    );
    let header = [budget, best, "gain".into(), String::new()];
    let rows = [header].into_iter().chain((0..budgets.len()).map(row));
    table::lines(rows, 0).try_for_each(|line| writeln!(out, "{line}"))
}
