//! Proves a deadlock: in two waves every location is stuck, and no message is in flight.

use std::collections::BTreeMap;
use std::fmt::Write;

use std::rc::Weak;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::format::Subject;
use super::{Location, Wait};
use crate::error::{Error, ErrorKind, Ranks};
use crate::transport::Outgoing;

/// How long the root is stuck before it asks, and between two attempts. It decides nothing.
const PROBE_INTERVAL: Duration = Duration::from_millis(250);
const FAN_OUT: usize = 4;
const MOST_LINES: usize = 24;

/// Gives a library's own lines for a report.
pub(crate) type Explain = dyn Fn() -> Vec<String>;

/// What a subtree answers once all of it has been found stuck.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Echo {
    /// How many losses the wave began with.
    losses: usize,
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
    /// At the root: when the last wave ended, and how many messages it found received.
    last_wave: (Duration, u64),
}

impl Location {
    /// This location's place among the survivors, who form the tree.
    fn place(&self) -> usize {
        self.rank - self.losses.borrow().lost.range(..self.rank).count()
    }

    fn parent(&self) -> Option<usize> {
        self.survivors().nth(self.place().checked_sub(1)? / FAN_OUT)
    }

    /// The detector's own messages are not counted.
    fn send_uncounted(&self, to: usize, subject: Subject) {
        self.hand_over(
            to,
            Outgoing { head: &mut self.envelope(subject), tail: &[], awaited: false },
        );
    }

    pub(super) fn accept_probe(&self, describe: bool, lost: Vec<usize>) {
        lost.iter().for_each(|&rank| self.lose(rank));
        // If we know of more losses, the root will too, and start again.
        if lost.len() == self.lost_count.get() {
            let children: Vec<usize> =
                self.survivors().skip(self.place() * FAN_OUT + 1).take(FAN_OUT).collect();
            self.detector.borrow_mut().wave =
                Some(Wave { describe, children_left: children.len(), echo: Echo::default() });
            children.into_iter().for_each(|child| {
                self.send_uncounted(child, Subject::Probe { describe, lost: lost.clone() })
            });
        }
    }

    pub(super) fn accept_echo(&self, echo: Echo) {
        if let Some(wave) = &mut self.detector.borrow_mut().wave
            && echo.losses == self.lost_count.get()
        {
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
            if self.detector.borrow().wave.is_none() && self.place() == 0 {
                let due = stuck_since.max(self.detector.borrow().last_wave.0) + PROBE_INTERVAL;
                if self.now() < due {
                    return Some(due);
                }
                self.accept_probe(false, self.lost_ranks());
                continue;
            }
            let Wave { describe, mut echo, .. } =
                self.detector.borrow_mut().wave.take_if(|wave| wave.children_left == 0)?;
            echo.add(self.own_echo(wait, describe));
            if let Some(parent) = self.parent() {
                echo.losses = self.lost_count.get();
                self.send_uncounted(parent, Subject::Echo(Box::new(echo)));
                return None;
            }
            let wave = (self.now(), echo.received);
            let (_, received_before) =
                std::mem::replace(&mut self.detector.borrow_mut().last_wave, wave);
            if describe && echo.sent == received_before {
                self.fail(echo.report());
                return None;
            }
            if !describe && echo.sent == echo.received {
                self.accept_probe(true, self.lost_ranks());
            }
        }
    }

    pub fn add_explanation(&self, explain: Weak<Explain>) {
        let mut explanations = self.explanations.borrow_mut();
        explanations.retain(|earlier| earlier.strong_count() > 0);
        explanations.push(explain);
    }

    fn own_echo(&self, Wait { what, site, .. }: Wait, describe: bool) -> Echo {
        let (sent, received) = self.messages_among_survivors();
        let mut echo = Echo { sent, received, ..Echo::default() };
        if describe {
            let wait = if what == super::END_OF_RUN {
                format!("finished, and waiting for the others in {what}")
            } else {
                format!("waiting in {what}")
            };
            echo.waits.insert(format!("{wait} at {site}"), vec![self.rank]);
            echo.held.extend(self.describe_held().into_iter().map(|line| (line, vec![self.rank])));
            let explanations = self.explanations.borrow().clone();
            for explain in explanations.iter().filter_map(Weak::upgrade) {
                // Like a method, so that it cannot wait, and thereby serve, inside the proof.
                self.like_a_method(|| {
                    echo.held.extend(explain().into_iter().map(|line| (line, vec![self.rank])));
                    Ok(())
                });
            }
        }
        echo
    }
}
