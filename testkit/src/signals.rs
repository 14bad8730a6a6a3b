//! Signals that a process of a [job](crate::job) has sent to itself.

use std::process::{self, Command, Stdio};
use std::time::Duration;

/// A value for `ARMI_HEARTBEAT`.
pub const HEARTBEAT: &str = "1";
/// Well over that time.
pub const NAP: Duration = Duration::from_millis(2500);

/// Has a shell kill this process after a delay, wherever it then is.
pub fn kill_after(delay: Duration) {
    signal_after(delay, "KILL");
}

/// Stops this process, and lets it go on after a [`NAP`] if it `wakes`.
pub fn freeze(wakes: bool) {
    if wakes {
        signal_after(NAP, "CONT");
    }
    let script = format!("kill -STOP {}", process::id());
    Command::new("sh").args(["-c", &script]).status().expect("a shell");
    // The signal may go to another thread, and stop this one a moment later.
    std::thread::sleep(NAP / 2);
}

#[expect(clippy::zombie_processes, reason = "the shell may outlive this process")]
fn signal_after(delay: Duration, signal: &str) {
    let script = format!("sleep {}; kill -{signal} {}", delay.as_secs_f64(), process::id());
    let mut shell = Command::new("sh");
    shell.args(["-c", &script]).stdout(Stdio::null()).stderr(Stdio::null());
    shell.spawn().expect("a shell");
}
