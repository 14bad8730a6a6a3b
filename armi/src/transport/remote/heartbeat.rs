//! Notices processes that have gone silent without dying.
//!
//! A thread of its own runs the protocol of `../silence`, so a location that computes for long is
//! not silent. Silence is counted in that thread's own ticks, not by the clock: a process that was
//! itself stopped does not blame the others for the time that it missed.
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
use crate::transport::message::{ANSWER, PING};
use crate::transport::silence::{Action, Detector, Ring, TICKS};
use crate::transport::{Event, Outgoing};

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
        Some(time) => beside("heartbeat", |stop| beat(remote, time / TICKS, stop), |_| locations()),
        None => Ok(locations()),
    }
}

fn beat(remote: &Remote, interval: Duration, stop: &AtomicBool) {
    let own = remote.locate(remote.mailboxes.ranks.start).0;
    let mut detector = Detector::new(Ring { own, size: remote.paths.lock().peers.len() });
    let mut last_beat = Instant::now();
    while !stop.load(Ordering::Acquire) {
        let mut paths = remote.paths.lock();
        listen(remote, &mut paths, interval / 4);
        if last_beat.elapsed() >= interval {
            last_beat = Instant::now();
            tick(remote, &mut paths, &mut detector);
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

fn tick(remote: &Remote, paths: &mut Paths, detector: &mut Detector) {
    for action in detector.tick(|process| remote.take_contact(paths, process)) {
        match action {
            Action::Ping(process) => send_beat(remote, paths, process, PING),
            Action::Answer(process) => send_beat(remote, paths, process, ANSWER),
            Action::ReportSilent(process) => remote.announce(process, Event::Silent),
        }
    }
}

fn send_beat(remote: &Remote, paths: &mut Paths, process: usize, kind: usize) {
    let beat = Outgoing { head: &mut Vec::new(), tail: &[], awaited: false };
    remote.send(paths, (process, kind), beat);
    // It is no location's message, and the tick has taken note of those.
    paths.peers[process].was_sent_to = false;
}
