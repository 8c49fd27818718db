//! Child processes that can be ended together with their own children, where the system allows it.

use std::io;
use std::process::{Child, Command};

pub(crate) fn spawn_group(command: &mut Command) -> io::Result<Child> {
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(command, 0);
    command.spawn()
}

/// Ends a child from [`spawn_group`], and waits for it.
pub(crate) fn kill_group(child: &mut Child) -> io::Result<()> {
    #[cfg(unix)]
    #[allow(unsafe_code, reason = "the standard library cannot signal a process group")]
    // SAFETY: `killpg` takes no pointers, and the group is that of the child, not yet reaped.
    unsafe {
        libc::killpg(child.id() as libc::pid_t, libc::SIGKILL);
    }
    child.kill().and_then(|()| child.wait()).map(drop)
}
