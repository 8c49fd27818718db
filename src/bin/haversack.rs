//! The `haversack` command.

use std::process::ExitCode;

#[global_allocator]
static ALLOCATOR: haversack::cli::Allocator = haversack::cli::Allocator;

fn main() -> ExitCode {
    // With no display to choose a device for, Mesa's layer for that only prints errors.
    if std::env::var_os("XDG_RUNTIME_DIR").is_none() {
        #[allow(unsafe_code, reason = "Mesa reads this setting only from the environment")]
        // SAFETY: setting a variable races only with other threads, and this is the first thing that
        // `main` does.
        unsafe {
            std::env::set_var("NODEVICE_SELECT", "1");
        }
    }
    let program = std::env::current_exe().map_or_else(|_| "haversack".into(), Into::into);
    ExitCode::from(haversack::cli::run(std::env::args_os().collect(), vec![program]))
}
