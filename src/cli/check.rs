//! `haversack check`.

use std::path::PathBuf;

use clap::Args;
use serde::Serialize;
use serde_json::value::RawValue;

use super::args::{CapacityArg, SolverArgs};
use super::failure::{Failure, Fallible};
use super::input::{self, Account, InputArgs};
use super::json::{self, number};
use super::report::TotalsReport;
use super::rule_args::RuleArgs;
use super::selection::{self, Claim, Notation};
use super::{output, phrases, summary, table, terminal};
use crate::formats::Instance;
use crate::model::Demand;
use crate::{Decimal, Selection, Solver, Status, Tally};

#[derive(Args)]
#[command(after_help = "Examples:
  haversack check items.csv chosen.csv --capacity 40%
  haversack check items.csv plan.xlsx --capacity 40%
  echo 0 3 7 | haversack check problem.txt -

The exit code is 0 for a valid selection, optimal or not, and 1 for one that is over the capacity,
breaks a rule or is not worth what it claims.")]
pub struct CheckArgs {
    #[command(flatten)]
    input: InputArgs,
    /// The selection: indices, a 0 or 1 for each item, names, solve's output, or an annotated table
    #[arg(help_heading = None)]
    solution: PathBuf,
    /// How the selection is written [default: detected from the file]
    #[arg(long, help_heading = None)]
    notation: Option<Notation>,
    /// Print one JSON object
    #[arg(long, help_heading = None)]
    json: bool,
    #[command(flatten, next_help_heading = None)]
    capacity: CapacityArg,
    #[command(flatten)]
    rules: RuleArgs,
    #[command(flatten)]
    pub solver: SolverArgs,
}

#[derive(Serialize)]
struct CheckReport<'a> {
    valid: bool,
    feasible: bool,
    optimal: bool,
    #[serde(flatten)]
    totals: TotalsReport<'a>,
    broken: Vec<String>,
    best_value: Option<Box<RawValue>>,
    best_is_optimal: bool,
    best_status: String,
    bound: Option<Box<RawValue>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    upper_bound: Option<Box<RawValue>>,
    shortfall: Box<RawValue>,
    gap: f64,
    tolerance: Box<RawValue>,
    #[serde(flatten)]
    account: Account<'a>,
}

pub fn run(args: &CheckArgs) -> Fallible {
    let solver = args.solver.builder().build()?;
    let bytes = input::load(&input::bare_reader(&args.solver), &args.solution)?;
    let is_table = args.notation.is_none() && selection::is_annotated(&bytes);
    let reader = args.input.reader(&args.solver).defer_doubts().keep_tables(is_table);
    let instance =
        args.input.read_one(&reader, &args.rules.rules(args.capacity.capacity.as_ref()))?;
    instance.require_limit()?;
    let file = args.solution.display().to_string();
    let claim = match is_table {
        true => selection::read_annotated(file, bytes, &instance, &args.solver)?,
        false => selection::read(file, bytes, args.notation, &instance, &args.solver)?,
    };
    check(args, &solver, &instance, &claim)
}

/// How a selection breaks the rule with this index.
fn breach(instance: &Instance, index: usize, tally: &Tally) -> String {
    let (rule, excess) = (&instance.model().rules()[index], -tally.slack);
    match (rule.demand(), &tally.group) {
        (Demand::Links(..), _) => instance.rule_text(index, tally.link.as_slice()),
        (Demand::Together(_), Some(group)) => format!("{rule} (only some of {group})"),
        (Demand::TotalPer { .. }, Some(group)) => format!("{rule}, by {excess} in {group}"),
        (Demand::Slots { .. } | Demand::Bins { .. }, _) => {
            format!("{rule} (no placing of the items keeps it)")
        }
        _ => format!("{rule}, by {excess}"),
    }
}

fn check(args: &CheckArgs, solver: &Solver, instance: &Instance, claim: &Claim) -> Fallible {
    let model = instance.model();
    let evaluation =
        model.evaluate(claim.picks.iter().copied()).map_err(|error| claim.blame(&error))?;
    let outcome =
        terminal::watched(args.solver.verbose, |control| solver.solve_model_with(model, control));
    let outcome = outcome.map_err(|error| instance.blame(error))?;
    instance.confirm(&outcome)?;
    instance.confirm_selection(&Vec::from_iter(claim.picks.iter().map(|pick| pick.0)))?;

    let broken = Vec::from_iter(evaluation.broken().map(|rule| model.rules()[rule].to_string()));
    let fault = if broken.is_empty() {
        let of_value = evaluation.value.and_then(|value| claim.fault_of_value(value));
        of_value.or_else(|| claim.fault_of_places(model))
    } else {
        let each = evaluation.broken().map(|at| breach(instance, at, &evaluation.tallies[at]));
        Some(format!("the selection breaks: {}", Vec::from_iter(each).join("; ")))
    };
    let (is_proved, best) =
        (outcome.status() == Status::Optimal, outcome.best().and_then(Selection::value));
    let short_of = |other: Option<Decimal>| {
        let lead = other.zip(evaluation.value).map(|(other, own)| model.lead(other, own));
        lead.unwrap_or_default().max(Decimal::ZERO)
    };
    let (shortfall, at_worst) =
        (short_of(best), short_of(if is_proved { best } else { outcome.bound() }));
    let optimal = broken.is_empty() && at_worst.is_zero();
    let gap = phrases::share(shortfall, best.unwrap_or_default());
    if args.json {
        json::print(&CheckReport {
            valid: fault.is_none(),
            feasible: broken.is_empty(),
            optimal,
            totals: TotalsReport::new(instance, Some(&evaluation)),
            broken,
            best_value: best.map(number),
            best_is_optimal: is_proved,
            best_status: outcome.status().to_string(),
            bound: outcome.bound().map(number),
            upper_bound: outcome.bound().filter(|_| !model.is_minimised()).map(number),
            shortfall: number(shortfall),
            gap,
            tolerance: number(outcome.tolerance()),
            account: Account::new(instance, outcome.warnings()),
        })?;
    } else {
        let within = phrases::within(outcome.tolerance());
        let verdict = match &fault {
            Some(fault) => format!("not valid: {fault}"),
            None if evaluation.value.is_none() => "valid".into(),
            None if optimal => format!("valid and optimal{within}"),
            None if is_proved => {
                format!("valid, but {shortfall} from the optimum{within} ({:.4}%)", 100.0 * gap)
            }
            None => format!("valid, and from {shortfall} to {at_worst} from the optimum"),
        };
        let mut fields = vec![summary::read_field(&args.input.name(), instance), claim.field()];
        fields.extend(summary::rule_fields(instance, &evaluation));
        fields.extend(
            summary::place_fields(instance, &evaluation).into_iter().filter(|_| fault.is_none()),
        );
        fields.extend(summary::value(instance, &evaluation).map(|value| ("Value", value)));
        fields.extend(match outcome.best() {
            Some(selection) => best.map(|best| {
                ("Best", format!("{best} ({})", summary::verdict(instance, &outcome, selection)))
            }),
            None => Some(("Best", format!("none ({})", outcome.status()))),
        });
        fields.push(("Verdict", verdict));
        output::print(table::fields(&fields))?;
    }
    fault.map_or(Ok(()), |fault| Err(Failure::Other(fault)))
}
