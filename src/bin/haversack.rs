//! The `haversack` command.

use std::process::ExitCode;

fn main() -> ExitCode {
    let program = std::env::current_exe().map_or_else(|_| "haversack".into(), Into::into);
    ExitCode::from(haversack::cli::run(std::env::args_os().collect(), vec![program]))
}
