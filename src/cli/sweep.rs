//! `haversack sweep`.

use std::io::{self, Write};
use std::path::PathBuf;

use clap::{Args, ValueEnum};
use serde::Serialize;
use serde_json::value::RawValue;

use super::args::SolverArgs;
use super::chart::{Chart, Series};
use super::failure::{Failure, Fallible};
use super::input::{Account, InputArgs};
use super::json::{self, Each, number};
use super::output::{self, Destination};
use super::rule_args::RuleArgs;
use super::{phrases, summary, table, terminal, text};
use crate::base::Round;
use crate::formats::{Capacity, Instance, Measure, Rules};
use crate::platform::memory::Memory;
use crate::{Curve, Decimal, Solver, SweepBounds};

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
  haversack sweep items.csv --points all --output budgets.svg
  haversack sweep layers.csv --over bytes --minimize loss --per layer=1 --points all")]
pub struct SweepArgs {
    /// The column whose bound moves, under any rules [default: the weight column, with no rules]
    #[arg(long, value_name = "COLUMN")]
    over: Option<String>,
    /// The budgets, separated by commas, such as 100,1.5e3,40%
    #[arg(long, value_delimiter = ',', allow_hyphen_values = true, conflicts_with_all = ["points", "capacity"])]
    budgets: Vec<String>,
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
    rules: RuleArgs,
    #[command(flatten)]
    pub solver: SolverArgs,
    #[command(flatten)]
    input: InputArgs,
}

#[derive(Serialize)]
struct SweepPoint {
    budget: Box<RawValue>,
    value: Option<Box<RawValue>>,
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
    let given = args.budgets.iter().map(|it| amount(Some(&it.parse()?)));
    let mut budgets = given.collect::<crate::Result<Vec<_>>>()?;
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
        let step = |step| Decimal::scaled(units * u128::from(step) / u128::from(points), place);
        budgets.extend((0..points).map(step));
        budgets.push(most);
        budgets.extend(instance.capacity().filter(|&capacity| capacity < most));
    }
    budgets.sort_unstable();
    budgets.dedup();
    Ok(budgets)
}

pub fn run(args: &SweepArgs) -> Fallible {
    let (solver, rules) = (args.solver.builder().build()?, args.rules.rules(None));
    if args.over.is_none() && !rules.is_plain() {
        return Err(Failure::Usage(
            "under rules, name the column whose bound moves with --over".into(),
        ));
    }
    let destination = Destination::new(&args.output, Some(&args.input.file))?;
    let rules = args.over.iter().fold(rules, Rules::over);
    let instance = &args.input.read_one(&args.input.reader(&args.solver), &rules)?;
    let (curve, end) = match instance.swept_column() {
        Some(column) => (curve(args, &solver, instance, column)?, None),
        None => plain_curve(args, &solver, instance)?,
    };
    write(args, &destination, instance, &curve, end)
}

/// The curve of a plain knapsack, and the greatest budget that it holds for.
fn plain_curve(
    args: &SweepArgs,
    solver: &Solver,
    instance: &Instance,
) -> Fallible<(Curve, Option<Decimal>)> {
    let (budgets, is_whole) = (budgets(args, instance)?, args.points == Points::All);
    let capacity = if is_whole { budgets[0] } else { Decimal::ZERO };
    let problem = instance.problem(Some(Capacity::Amount(capacity)))?;
    let sweep = terminal::watched(args.solver.verbose, |control| match is_whole {
        true => solver.sweep_all_with(&problem, control),
        false => solver.sweep_with(&problem, &budgets, control),
    })?;
    Ok((sweep.into_curve(instance.capacity()), Some(capacity)))
}

fn curve(args: &SweepArgs, solver: &Solver, instance: &Instance, column: &str) -> Fallible<Curve> {
    instance.require_limit()?;
    let given = args.budgets.iter().map(|it| instance.bound_on(column, it));
    let given = given.collect::<crate::Result<Vec<_>>>()?;
    let up_to =
        args.capacity.as_ref().map(|it| instance.bound_on(column, it.text())).transpose()?;
    if up_to.is_some() && instance.weight_column().is_some_and(|weight| weight != column) {
        return Err(Failure::Usage(format!(
            "--capacity could limit the weights or end the sweep of {column}; use --at-most for a limit, or --budgets"
        )));
    }
    let bounds = match args.points {
        _ if !given.is_empty() => SweepBounds::Given(&given),
        Points::Evenly(steps) => SweepBounds::Evenly { steps, up_to },
        Points::All => SweepBounds::All { up_to },
    };
    let curve = terminal::watched(args.solver.verbose, |control| {
        solver.sweep_model_with(instance.model(), column, bounds, control)
    });
    match curve.map_err(|error| instance.blame(error))? {
        curve if curve.values.iter().any(Option::is_some) => Ok(curve),
        _ => Err(Failure::Infeasible(format!(
            "no selection keeps the rules at any of these bounds on {column}; solve names a conflict"
        ))),
    }
}

fn write(
    args: &SweepArgs,
    destination: &Destination,
    instance: &Instance,
    curve: &Curve,
    end: Option<Decimal>,
) -> Fallible {
    let by_flag = args.json.then_some(SweepFormat::Json).or(args.csv.then_some(SweepFormat::Csv));
    let by_extension = SweepFormat::from_str(&output::extension(&args.output), true).ok();
    match args.shape.or(by_flag).or(by_extension).unwrap_or(SweepFormat::Table) {
        SweepFormat::Table => destination.write(|out| {
            let (file, stats) = (args.input.name(), &curve.stats);
            let read =
                format!("Read {file}: {} items ({})", instance.model().len(), instance.reading());
            writeln!(out, "{}", text::printable(&read))?;
            if args.solver.is_curious() {
                writeln!(out, "Device {}: {}", stats.backend, text::printable(&stats.device))?;
            }
            writeln!(out)?;
            write_table(curve, instance, out)
        }),
        SweepFormat::Csv => destination.write(|out| {
            writeln!(out, "budget,value")?;
            points(curve).try_for_each(|(budget, value)| {
                writeln!(out, "{budget},{}", value.map(|it| it.to_string()).unwrap_or_default())
            })
        }),
        SweepFormat::Json => destination.write(|out| json::write(&report(curve, instance), out)),
        SweepFormat::Svg => {
            let name = instance.name().map_or_else(|| args.input.name(), str::to_owned);
            let end = end.or(curve.bounds.last().copied()).filter(|_| args.points == Points::All);
            let svg = chart(curve, end, &name).svg()?;
            destination.write(|out| writeln!(out, "{svg}"))
        }
    }
}

fn points(curve: &Curve) -> impl DoubleEndedIterator<Item = (Decimal, Option<Decimal>)> {
    curve.bounds.iter().copied().zip(curve.values.iter().copied())
}

fn report<'a>(curve: &'a Curve, instance: &'a Instance) -> impl Serialize + use<'a> {
    let point = |it: (_, Option<_>)| SweepPoint { budget: number(it.0), value: it.1.map(number) };
    let stats = &curve.stats;
    SweepReport {
        points: Each(move || points(curve).map(point)),
        tolerance: number(curve.tolerance),
        backend: stats.backend.to_string(),
        device: &stats.device,
        seconds: stats.elapsed.as_secs_f64(),
        cells: stats.cells,
        device_cells: stats.traffic.cells,
        account: Account::new(instance, &curve.warnings),
    }
}

/// A curve that has every step, up to `end`, is drawn as a step function.
fn chart(curve: &Curve, end: Option<Decimal>, name: &str) -> Chart {
    let drawn = points(curve).rev().step_by(curve.bounds.len().div_ceil(MOST_DRAWN));
    let mut points: Vec<_> =
        drawn.filter_map(|(budget, value)| Some((budget.to_f64(), value?.to_f64()))).collect();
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

fn write_table(curve: &Curve, instance: &Instance, out: &mut dyn Write) -> io::Result<()> {
    let (Curve { bounds: budgets, values, own_bound, .. }, swept) =
        (curve, instance.swept_column());
    let row = |index: usize| {
        let change =
            index.checked_sub(1).and_then(|before| Some(values[index]?.minus(values[before]?)));
        let change = change.map(|it| format!("{}{it}", if it.is_negative() { "" } else { "+" }));
        let mark = if swept.is_some() { "the stated bound" } else { "the file's capacity" };
        [
            budgets[index].to_string(),
            values[index].map_or("infeasible".into(), |it| it.to_string()),
            change.unwrap_or_default(),
            if *own_bound == Some(budgets[index]) { mark } else { "" }.into(),
        ]
    };
    let with_unit = |name: &str, unit: Option<&str>| match unit.filter(|unit| !name.contains(unit))
    {
        Some(unit) => format!("{name} ({unit})"),
        None => name.into(),
    };
    let (budget, best, change) = match swept {
        Some(column) => {
            (with_unit(column, instance.unit(column)), summary::aim(instance), "change")
        }
        None => (with_unit("budget", instance.weight_unit()), "best value".into(), "gain"),
    };
    let best = with_unit(&best, instance.value_unit()) + &phrases::within(curve.tolerance);
    let rows = [[budget, best, change.into(), String::new()]]
        .into_iter()
        .chain((0..budgets.len()).map(row));
    table::lines(rows, 0).try_for_each(|line| writeln!(out, "{line}"))
}
