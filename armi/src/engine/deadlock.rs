//! Proves a deadlock: in two waves every location is stuck, and no message is in flight.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::ops::Range;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::format::Subject;
use super::{Location, Wait};
use crate::error::{Error, ErrorKind, Ranks};
use crate::transport::Outgoing;

/// How long rank 0 is stuck before it asks, and between two attempts. It decides nothing.
const PROBE_INTERVAL: Duration = Duration::from_millis(250);
const FAN_OUT: usize = 4;
const MOST_LINES: usize = 24;

/// What a subtree answers once all of it has been found stuck.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Echo {
    sent: u64,
    received: u64,
    /// The ranks that each line of the report is true of.
    waits: BTreeMap<String, Vec<usize>>,
    held: BTreeMap<String, Vec<usize>>,
}

impl Echo {
    fn add(&mut self, other: Self) {
        self.sent = self.sent.wrapping_add(other.sent);
        self.received = self.received.wrapping_add(other.received);
        for (ours, theirs) in [(&mut self.waits, other.waits), (&mut self.held, other.held)] {
            theirs
                .into_iter()
                .for_each(|(line, ranks)| ours.entry(line).or_default().extend(ranks));
        }
    }

    fn report(self) -> Error {
        let mut report = "deadlock: every location waits, and nothing is in flight".to_owned();
        for lines in [self.waits, self.held] {
            let mut lines: Vec<_> = lines.into_iter().collect();
            lines.iter_mut().for_each(|(_, ranks)| ranks.sort_unstable());
            lines.sort_by_key(|(_, ranks)| ranks[0]);
            for (line, ranks) in lines.iter().take(MOST_LINES) {
                _ = write!(report, "\n  {}: {line}", Ranks(ranks));
            }
            if lines.len() > MOST_LINES {
                _ = write!(report, "\n  and {} more like these", lines.len() - MOST_LINES);
            }
        }
        Error::new(ErrorKind::Deadlock, report)
    }
}

struct Wave {
    describe: bool,
    children_left: usize,
    echo: Echo,
}

#[derive(Default)]
pub(super) struct Detector {
    wave: Option<Wave>,
    /// At rank 0: when the last wave ended, and how many messages it found received.
    last_wave: (Duration, u64),
}

impl Location {
    fn children(&self) -> Range<usize> {
        let first = self.rank * FAN_OUT + 1;
        first.min(self.config.size)..(first + FAN_OUT).min(self.config.size)
    }

    /// The detector's own messages are not counted.
    fn send_uncounted(&self, to: usize, subject: Subject) {
        self.hand_over(
            to,
            Outgoing { head: &mut self.envelope(subject), tail: &[], awaited: false },
        );
    }

    pub(super) fn accept_probe(&self, describe: bool) {
        self.detector.borrow_mut().wave =
            Some(Wave { describe, children_left: self.children().len(), echo: Echo::default() });
        self.children().for_each(|child| self.send_uncounted(child, Subject::Probe { describe }));
    }

    pub(super) fn accept_echo(&self, echo: Echo) {
        if let Some(wave) = &mut self.detector.borrow_mut().wave {
            wave.children_left -= 1;
            wave.echo.add(echo);
        }
    }

    /// For a location that only a message can wake. Returns when to come back, if not for a message.
    pub(super) fn help_prove_deadlock(
        &self,
        wait: Wait,
        stuck_since: Duration,
    ) -> Option<Duration> {
        loop {
            let mut detector = self.detector.borrow_mut();
            if detector.wave.is_none() && self.rank == 0 {
                let due = stuck_since.max(detector.last_wave.0) + PROBE_INTERVAL;
                if self.now() < due {
                    return Some(due);
                }
                drop(detector);
                self.accept_probe(false);
                continue;
            }
            let Wave { describe, mut echo, .. } =
                detector.wave.take_if(|wave| wave.children_left == 0)?;
            echo.add(self.own_echo(wait, describe));
            if self.rank > 0 {
                self.send_uncounted((self.rank - 1) / FAN_OUT, Subject::Echo(Box::new(echo)));
                return None;
            }
            let (_, received_before) =
                std::mem::replace(&mut detector.last_wave, (self.now(), echo.received));
            drop(detector);
            if describe && echo.sent == received_before {
                self.fail(echo.report());
                return None;
            }
            if !describe && echo.sent == echo.received {
                self.accept_probe(true);
            }
        }
    }

    fn own_echo(&self, Wait { what, site, .. }: Wait, describe: bool) -> Echo {
        let (sent, received) = self.counters.messages();
        let mut echo = Echo { sent, received, ..Echo::default() };
        if describe {
            let wait = if what == super::END_OF_RUN {
                format!("finished, and waiting for the others in {what}")
            } else {
                format!("waiting in {what}")
            };
            echo.waits.insert(format!("{wait} at {site}"), vec![self.rank]);
            echo.held.extend(self.describe_held().into_iter().map(|line| (line, vec![self.rank])));
        }
        echo
    }
}
