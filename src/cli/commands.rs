//! The command line.

use clap::{Parser, Subcommand};

use super::{bench, check, devices, generate, plan, solve, sweep};

const EXAMPLES: &str = "Examples:
  haversack solve items.csv --capacity 40%
  haversack solve layers.csv --minimize loss --at-most bytes=4GiB --per layer=1
  haversack generate activations -n 100 --capacity 1e7 | haversack solve - --algorithm hirschberg
  haversack sweep items.csv --output budgets.svg
  haversack bench

Exit codes: 0 an answer, 2 bad usage or input, 3 too little memory or no device,
4 rules that cannot be kept, 1 anything else.";

/// Solves 0/1 knapsack problems exactly, on the CPU or a GPU.
#[derive(Parser)]
#[command(name = "haversack", bin_name = "haversack", version, after_help = EXAMPLES)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Find the most valuable selection within the capacity, or under any rules
    Solve(solve::SolveArgs),
    /// Show the best value at many budgets
    Sweep(sweep::SweepArgs),
    /// Show the method, device, memory and time that a solve would take
    Plan(plan::PlanArgs),
    /// Check a selection from any solver, and show how far it is from the optimum
    Check(check::CheckArgs),
    /// Write a seeded instance
    Generate(generate::GenerateArgs),
    /// List the CPU path and the GPU adapters
    Devices(devices::DevicesArgs),
    /// Measure this machine's back ends, and any other solvers beside them
    Bench(bench::BenchArgs),
    /// One of bench's runs, in a process of its own
    #[command(hide = true)]
    BenchRun(bench::RunArgs),
    /// Print a shell's completion script
    #[command(
        after_help = "Example:\n  haversack completions bash > ~/.local/share/bash-completion/completions/haversack"
    )]
    Completions { shell: clap_complete::Shell },
}

impl Command {
    /// The memory limit on this process. `bench` has none: its limit applies to each run.
    pub fn memory_limit(&self) -> Option<u64> {
        let solver = match self {
            Self::Solve(args) => &args.solver,
            Self::Sweep(args) => &args.solver,
            Self::Plan(args) => &args.solver,
            Self::Check(args) => &args.solver,
            Self::BenchRun(args) => &args.solver,
            _ => return None,
        };
        solver.memory_limit
    }
}
