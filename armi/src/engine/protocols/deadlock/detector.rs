//! One location's part in the search of one group for a deadlock.

use std::time::Duration;

use crate::engine::membership::{GroupInfo, Losses, Survivors};
use crate::engine::messages::{Echo, Probe};

/// How long the root is stuck before it asks, and between two attempts. It decides nothing.
const PROBE_INTERVAL: Duration = Duration::from_millis(250);
const FAN_OUT: usize = 4;

struct Wave {
    describe: bool,
    /// How many losses it began with.
    epoch: usize,
    /// `None` until the probe has been passed on.
    children_left: Option<usize>,
    echo: Echo,
}

impl Wave {
    fn new(describe: bool, epoch: usize) -> Self {
        Self { describe, epoch, children_left: None, echo: Echo::default() }
    }
}

/// What a stuck location is to do.
pub(crate) enum Next {
    /// Sleep until a message comes, or until this time.
    Sleep(Option<Duration>),
    /// Send the probe to these world ranks.
    Probe(Probe, Vec<usize>),
    /// Give its own part to [`Detector::answer`].
    Answer { describe: bool },
}

pub(crate) enum Outcome {
    /// Send the echo to this world rank.
    Echo(Echo, usize),
    Undecided,
    Deadlock(Echo),
}

#[derive(Default)]
pub(crate) struct Detector {
    first_stuck: Option<Duration>,
    wave: Option<Wave>,
    /// At the root: when the last wave ended, and how many messages it found received.
    last_wave: (Duration, u64),
}

impl Detector {
    /// The `stuck_since` of the first call of this.
    pub fn first_stuck(&mut self, stuck_since: Duration) -> Duration {
        *self.first_stuck.get_or_insert(stuck_since)
    }

    /// The caller has learned of the probe's losses.
    pub fn accept_probe(&mut self, probe: &Probe, losses: &Losses) {
        // If we know of more losses, the root will too, and will start again.
        if probe.lost.len() == losses.epoch() {
            self.wave = Some(Wave::new(probe.describe, losses.epoch()));
        }
    }

    pub fn accept_echo(&mut self, echo: Echo) {
        if let Some(Wave { epoch, children_left: Some(left), echo: sum, .. }) = &mut self.wave
            && echo.epoch == *epoch
        {
            *left -= 1;
            add(sum, echo);
        }
    }

    /// For a location that has been stuck since the given time.
    pub fn next(
        &mut self,
        group: &GroupInfo,
        losses: &Losses,
        stuck_since: Duration,
        now: impl FnOnce() -> Duration,
    ) -> Next {
        // A loss changes the tree.
        self.wave.take_if(|wave| wave.epoch != losses.epoch());
        let tree = losses.survivors(group);
        let wave = match &mut self.wave {
            Some(wave) => wave,
            None if tree.own_place() > 0 => return Next::Sleep(None),
            none => {
                let due = stuck_since.max(self.last_wave.0) + PROBE_INTERVAL;
                if now() < due {
                    return Next::Sleep(Some(due));
                }
                none.insert(Wave::new(false, losses.epoch()))
            }
        };
        match wave.children_left {
            None => {
                let children = children(&tree);
                wave.children_left = Some(children.len());
                let probe =
                    Probe { group: group.id(), describe: wave.describe, lost: losses.ranks() };
                Next::Probe(probe, children)
            }
            Some(0) => Next::Answer { describe: wave.describe },
            Some(_) => Next::Sleep(None),
        }
    }

    /// Adds this location's own part to the answers of its subtree.
    pub fn answer(
        &mut self,
        own: Echo,
        group: &GroupInfo,
        losses: &Losses,
        now: Duration,
    ) -> Outcome {
        let Some(Wave { describe, epoch, mut echo, .. }) = self.wave.take() else {
            return Outcome::Undecided;
        };
        add(&mut echo, own);
        if let Some(parent) = parent(&losses.survivors(group)) {
            return Outcome::Echo(Echo { group: group.id(), epoch, ..echo }, parent);
        }
        let (_, received_before) = std::mem::replace(&mut self.last_wave, (now, echo.received));
        if describe && echo.sent == received_before {
            return Outcome::Deadlock(echo);
        }
        if !describe && echo.sent == echo.received {
            self.wave = Some(Wave::new(true, epoch));
        }
        Outcome::Undecided
    }
}

fn parent(tree: &Survivors<'_>) -> Option<usize> {
    tree.get(tree.own_place().checked_sub(1)? / FAN_OUT)
}

fn children(tree: &Survivors<'_>) -> Vec<usize> {
    (1..=FAN_OUT).filter_map(|child| tree.get(tree.own_place() * FAN_OUT + child)).collect()
}

fn add(sum: &mut Echo, more: Echo) {
    sum.sent = sum.sent.wrapping_add(more.sent);
    sum.received = sum.received.wrapping_add(more.received);
    sum.has_own_wait |= more.has_own_wait;
    sum.contained.extend(more.contained);
    for (ours, theirs) in [(&mut sum.waits, more.waits), (&mut sum.notes, more.notes)] {
        for (line, ranks) in theirs {
            ours.entry(line).or_default().extend(ranks);
        }
    }
}
