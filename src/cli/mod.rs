//! The `haversack` command.

mod advice;
mod allocator;
mod annotate;
mod args;
mod bench;
mod chart;
mod check;
mod commands;
mod devices;
mod failure;
mod generate;
mod input;
mod json;
mod listing;
mod output;
mod phrases;
mod plan;
mod report;
mod reversal;
mod rule_args;
mod selection;
mod solve;
mod summary;
mod sweep;
mod table;
mod terminal;
mod text;

use std::ffi::OsString;

pub use allocator::Allocator;
use clap::{CommandFactory, Parser};
use commands::{Cli, Command};
use failure::{Failure, Fallible};

/// Runs the command and returns its exit code. `relaunch` is the command line that starts it again.
pub fn run(arguments: Vec<OsString>, relaunch: Vec<OsString>) -> u8 {
    advice::remember(&arguments);
    let outcome = match Cli::try_parse_from(arguments) {
        Ok(cli) => dispatch(cli.command, &relaunch),
        Err(usage) => {
            return match usage.print() {
                Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => 1,
                _ => usage.exit_code() as u8,
            };
        }
    };
    outcome.map_or_else(Failure::report, |()| 0)
}

/// The bytes that this process can still take, within the limits of its machine and container.
pub fn free_memory() -> u64 {
    crate::platform::memory::system::room().bytes
}

fn dispatch(command: Command, relaunch: &[OsString]) -> Fallible {
    allocator::guard(command.memory_limit());
    terminal::catch_interrupts();
    match command {
        Command::Solve(args) => solve::run(&args),
        Command::Sweep(args) => sweep::run(&args),
        Command::Plan(args) => plan::run(&args),
        Command::Check(args) => check::run(&args),
        Command::Generate(args) => generate::run(&args),
        Command::Devices(args) => devices::run(&args),
        Command::Bench(args) => bench::run(&args, relaunch),
        Command::BenchRun(args) => bench::run_one(&args),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "haversack", &mut script);
            output::to_stdout(|out| out.write_all(&script))
        }
    }
}
