//! Notices processes that have gone silent without dying.
//!
//! A thread of its own sends an empty message to every other process, and listens, so a location
//! that computes for long is not silent. Silence is counted in that thread's own beats, not by the
//! clock: a process that was itself stopped does not blame the others for the time that it missed.
//!
//! A beat can queue behind a long message, or behind calls that their receiver has no room for. So
//! anything at all from a process counts as a sign of life: a part of a message, and also a message
//! that we are leaving unread. MPI moves a long message only while both ends call it, so this thread
//! keeps calling it while one is under way.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use super::drivers::beside;
use super::{Paths, Remote};
use crate::error::Result;
use crate::transport::{Event, Outgoing};

/// Beats in one heartbeat time.
const BEATS: u32 = 5;
/// While messages are under way in MPI: how often it is visited between two beats, and polled each time.
const VISITS: u32 = 64;
const POLLS: u32 = 16;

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
    let mut missed = vec![0; remote.paths.lock().is_lost.len()];
    let mut last_beat = Instant::now();
    while !stop.load(Ordering::Acquire) {
        let mut paths = remote.paths.lock();
        listen(remote, &mut paths, interval / 4);
        if last_beat.elapsed() >= interval {
            last_beat = Instant::now();
            count_and_send(remote, &mut paths, &mut missed);
        }
        let nap = if paths.link.is_busy() { interval / VISITS } else { interval };
        drop(paths);
        std::thread::park_timeout(nap.min(interval.saturating_sub(last_beat.elapsed())));
    }
}

/// Moves traffic until none moves. Others may send without end, so it also stops after `time`.
fn listen(remote: &Remote, paths: &mut Paths, time: Duration) {
    let began = Instant::now();
    paths.poll_mpi_next();
    for poll in 1..=64 {
        let goes_on = remote.deliver(paths) || poll < POLLS && paths.link.is_busy();
        if !goes_on || began.elapsed() > time {
            break;
        }
    }
}

fn count_and_send(remote: &Remote, paths: &mut Paths, missed: &mut [u32]) {
    let own = remote.locate(remote.mailboxes.ranks.start).0;
    for (process, missed) in missed.iter_mut().enumerate().filter(|(process, _)| *process != own) {
        *missed = if remote.was_heard(paths, process) { 0 } else { missed.saturating_add(1) };
        if *missed == BEATS + 1 && !paths.is_lost[process] {
            remote.announce(process, Event::Silent);
        }
        remote.send(
            paths,
            (process, 0),
            Outgoing { head: &mut Vec::new(), tail: &[], awaited: false },
        );
    }
}
