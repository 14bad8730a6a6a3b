//! Notices processes that have gone silent without dying.
//!
//! A thread of its own sends an empty message to every other process, and listens, so a location
//! that computes for long is not silent. Silence is counted in that thread's own beats, not by the
//! clock: a process that was itself stopped does not blame the others for the time that it missed.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use super::Remote;
use super::drivers::beside;
use crate::error::Result;
use crate::transport::{Event, Outgoing};

/// Beats in one heartbeat time.
const BEATS: u32 = 5;

/// Runs `locations`, and tells them of any process that is silent for `time`.
pub(crate) fn with_heartbeat<R>(
    remote: &Remote,
    time: Option<Duration>,
    locations: impl FnOnce() -> R,
) -> Result<R> {
    match time {
        Some(time) => beside("heartbeat", |stop| beat(remote, time / BEATS, stop), |_| locations()),
        None => Ok(locations()),
    }
}

fn beat(remote: &Remote, interval: Duration, stop: &AtomicBool) {
    let own = remote.locate(remote.mailboxes.ranks.start).0;
    let mut missed = vec![0; remote.paths.lock().processes.len()];
    while !stop.load(Ordering::Acquire) {
        let mut paths = remote.paths.lock();
        paths.poll_mpi_next();
        // Others may send without end, but not faster than we can pass it on for long.
        (0..64).take_while(|_| remote.deliver(&mut paths)).count();
        for (process, missed) in
            missed.iter_mut().enumerate().filter(|(process, _)| *process != own)
        {
            *missed = if std::mem::take(&mut paths.processes[process].was_heard) {
                0
            } else {
                *missed + 1
            };
            if *missed == BEATS + 1 && !paths.processes[process].is_lost {
                remote.announce(process, Event::Silent);
            }
            remote.send(
                &mut paths,
                (process, 0),
                Outgoing { head: &mut Vec::new(), tail: &[], awaited: false },
            );
        }
        drop(paths);
        std::thread::park_timeout(interval);
    }
}
