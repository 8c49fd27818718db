//! `haversack solve`.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Instant;

use clap::Args;

use super::annotate::AnnotatedFile;
use super::args::{CapacityArg, SolverArgs, parse_gap};
use super::failure::{Failure, Fallible};
use super::input::InputArgs;
use super::json;
use super::output::{self, AnswerFile};
use super::report::Solved;
use super::reversal::{self, Reversal};
use super::rule_args::RuleArgs;
use super::terminal::{self, INTERRUPT};
use crate::formats::Instance;
use crate::platform::memory::system;
use crate::{Control, Outcome, Result, Solver, Status};

#[derive(Args)]
#[command(after_help = "Examples:
  haversack solve items.csv --capacity 40% --annotate plan.xlsx
  haversack solve big.txt --algorithm hirschberg --backend gpu --verify
  haversack solve hard.txt --time-limit 10 --json
  haversack solve projects.xlsx --at-most Headcount=30 --require-column 'Must do'
  haversack solve invoices.csv --exactly amount=1840.25 --top 2
  haversack solve work.csv --capacity 100 --needs-column 'Depends on' --why Audit
  haversack solve files.csv --maximize size --bins size=3x4.7GB")]
pub struct SolveArgs {
    #[command(flatten)]
    capacity: CapacityArg,
    /// Print one JSON object for each instance
    #[arg(long)]
    json: bool,
    /// Also write the selection to a .csv or .json file
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Also write the whole table, with a column of what was chosen, to a .csv or .xlsx file
    #[arg(long, value_name = "FILE")]
    annotate: Option<PathBuf>,
    /// Recompute the optimum by an independent method on the CPU
    #[arg(long)]
    verify: bool,
    /// Stop once the value is within this share of its bound, such as 0.01 or 1%
    #[arg(long, default_value = "0", value_parser = parse_gap)]
    gap: f64,
    /// List the K best distinct selections, best first; with --json, one line each
    #[arg(long, value_name = "K")]
    top: Option<NonZeroUsize>,
    /// With --top, list only selections that have at least N items which each earlier one lacks
    #[arg(long, value_name = "N", requires = "top", value_parser = clap::value_parser!(u64).range(1..1 << 32))]
    differ: Option<u64>,
    /// Say what reversing this item's choice would lose, or which rules forbid it; `all` for every item
    #[arg(long, value_name = "NAME")]
    why: Vec<String>,
    #[command(flatten)]
    rules: RuleArgs,
    #[command(flatten)]
    pub solver: SolverArgs,
    #[command(flatten)]
    input: InputArgs,
}

pub fn run(args: &SolveArgs) -> Fallible {
    let solver = args.solver.builder().gap(args.gap).verify(args.verify).build()?;
    let input = &args.input;
    let output = args.output.as_ref().map(|path| AnswerFile::new(path, &input.file, args.json));
    let output = output.transpose()?;
    let annotated =
        args.annotate.as_ref().map(|path| AnnotatedFile::new(path, &input.file)).transpose()?;
    if args.annotate.is_some() && args.annotate == args.output {
        return Err(Failure::Usage(
            "--annotate and --output name the same file; give each its own".into(),
        ));
    }
    let paths = Vec::from_iter(args.output.iter().chain(&args.annotate));
    let mut is_written = false;
    let mut solve_all = || {
        let reader = input.reader(&args.solver).defer_doubts().keep_tables(annotated.is_some());
        let rules = args.rules.rules(args.capacity.capacity.as_ref());
        let instances = input.read(&reader, &rules, !paths.is_empty())?;
        instances.iter().try_for_each(Instance::require_limit)?;
        let mut unanswered = None;
        for (index, instance) in instances.iter().enumerate() {
            let (outcome, reversals) = solve(args, &solver, instance)?;
            let peak_bytes = system::peak_resident().unwrap_or(outcome.stats().peak_bytes);
            let (is_ranked, is_detailed) = (args.top.is_some(), args.solver.is_curious());
            let must_differ = args.differ.is_some();
            let solved = Solved {
                instance,
                outcome,
                reversals,
                must_differ,
                is_ranked,
                is_detailed,
                peak_bytes,
            };
            is_written = solved.outcome.best().is_some();
            let files =
                (output.as_ref().filter(|_| is_written), annotated.as_ref().filter(|_| is_written));
            deliver(args, &solved, files, if index > 0 { "\n" } else { "" })?;
            unanswered = failure(&solved).or(unanswered);
            if INTERRUPT.is_cancelled() {
                break;
            }
        }
        unanswered.map_or(Ok(()), Err)
    };
    let outcome = solve_all();
    // Say when nothing was written, so that an older file is not mistaken for this run's answer.
    let is_unanswered = matches!(outcome, Err(Failure::Infeasible(_) | Failure::Other(_)));
    for path in paths.iter().filter(|path| !is_written && !output::is_standard_stream(path)) {
        let note =
            format!("note: wrote nothing to {}, since there is no selection", path.display());
        if path.is_file() {
            terminal::note(&format!("{note}, and the file that is there is not this run's answer"));
        } else if is_unanswered {
            terminal::note(&note);
        }
    }
    outcome
}

/// Solves an instance and answers `--why`, all within one time limit.
fn solve(
    args: &SolveArgs,
    solver: &Solver,
    instance: &Instance,
) -> Result<(Outcome, Vec<Reversal>)> {
    let asked = reversal::asked(instance, &args.why)?;
    let model = instance.model().with_top(args.top.unwrap_or(NonZeroUsize::MIN));
    let model = model.with_differ(args.differ.unwrap_or(0));
    let deadline = args.solver.time_limit.and_then(|limit| Instant::now().checked_add(limit));
    let outcome =
        terminal::watched(args.solver.verbose, |control| solver.solve_model_with(&model, control));
    let outcome = outcome.map_err(|error| instance.blame(error))?;
    instance.confirm(&outcome)?;
    let reversals = terminal::watched(args.solver.verbose, |control| {
        let control = Control { deadline, ..control.limits() };
        let each =
            outcome.best().into_iter().flat_map(|best| asked.iter().map(move |&item| (best, item)));
        each.map(|(best, item)| Reversal::new(solver, instance, best, item, &control))
            .collect::<Result<_>>()
    });
    Ok((outcome, reversals.map_err(|error| instance.blame(error))?))
}

/// Writes the files and prints the answer. `gap` is a separator to print before the summary.
fn deliver(
    args: &SolveArgs,
    solved: &Solved<'_>,
    (output, annotated): (Option<&AnswerFile>, Option<&AnnotatedFile>),
    gap: &str,
) -> Fallible {
    let as_json =
        |out: &mut dyn std::io::Write| solved.reports().try_for_each(|it| json::write(&it, out));
    let written = output.map_or(Ok(()), |file| file.write(as_json, |out| solved.write_csv(out)));
    let written = written.and(annotated.map_or(Ok(()), |file| file.write(solved)));
    // The answer is still worth showing when a file could not be written.
    match args.output.iter().chain(&args.annotate).any(|path| output::is_standard_stream(path)) {
        true if solved.outcome.best().is_some() => {}
        _ if args.json => output::to_stdout(as_json)?,
        _ => output::print(format_args!("{gap}{}", solved.summary(&args.input.name())))?,
    }
    if args.json && solved.outcome.best().is_some() && solved.outcome.is_exhausted() {
        terminal::note(&format!("note: {}", solved.no_more()));
    }
    written
}

/// The error to exit with if there is no selection.
fn failure(solved: &Solved<'_>) -> Option<Failure> {
    match (solved.outcome.status(), solved.outcome.stopped_by()) {
        (Status::Infeasible, _) => Some(Failure::Infeasible(solved.failure())),
        (Status::Unknown, Some(Status::MemoryLimit)) => {
            Some(Failure::NoResources(solved.failure()))
        }
        (Status::Unknown, _) => Some(Failure::Other(solved.failure())),
        _ => None,
    }
}
