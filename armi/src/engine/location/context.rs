//! What a location's thread is doing, and what it is waiting for.

use std::time::Duration;

use crate::engine::membership::{Depth, GroupInfo};
use crate::engine::observe::Awaited;
use crate::error::Site;

/// The name of the fence with which a run ends.
pub(super) const END_OF_RUN: &str = "the final fence of the run";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Mode {
    /// The program, whose sends may serve calls and wait for credit.
    Program,
    /// The program, in a stretch in which nothing else may run.
    Uninterrupted,
    /// A method, or something run like one.
    Method,
    /// The run is over, but the program has kept something of it.
    Ended,
}

#[derive(Clone, Copy)]
pub(super) struct Context {
    pub mode: Mode,
    pub depth: Depth,
    /// The running method's caller waits for nothing but its reply.
    pub is_hurried: bool,
    pub caller: Option<u32>,
    /// The world rank that is charged for calls made now.
    pub payer: u32,
}

impl Context {
    pub fn main(rank: usize) -> Self {
        Self { mode: Mode::Program, depth: 0, is_hurried: false, caller: None, payer: rank as u32 }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Wait {
    pub(super) what: &'static str,
    pub(super) site: Site,
    pub(super) awaited: Awaited,
    pub(super) deadline: Option<Duration>,
    /// It fails once more locations than this are lost.
    pub(super) losses_allowed: usize,
    /// Only what lies at this depth or deeper is expected to end it.
    pub(super) depth: Depth,
    /// Any timer that fires ends it, even one in the background.
    pub(super) is_ended_by_timers: bool,
}

impl Wait {
    #[inline]
    pub fn new(what: &'static str, site: Site) -> Self {
        let (awaited, losses_allowed) = (Awaited::Other, usize::MAX);
        let (deadline, depth, is_ended_by_timers) = (None, Depth::MAX, false);
        Self { what, site, awaited, deadline, losses_allowed, depth, is_ended_by_timers }
    }

    /// Says what it is for, so that the statistics can give advice.
    #[inline]
    pub fn awaiting(self, awaited: Awaited) -> Self {
        Self { awaited, ..self }
    }

    /// For the user's line that called us.
    #[inline]
    #[track_caller]
    pub fn here(what: &'static str) -> Self {
        Self::new(what, std::panic::Location::caller())
    }

    /// Fails if a loss breaks the group.
    #[inline]
    pub fn in_group(self, group: &GroupInfo) -> Self {
        let wait = self.until_loss_in(group);
        if group.is_tolerant() {
            Self { losses_allowed: self.losses_allowed, ..wait }
        } else {
            wait
        }
    }

    /// The same even if the group is tolerant.
    #[inline]
    pub(super) fn until_loss_in(self, group: &GroupInfo) -> Self {
        Self { losses_allowed: group.epoch(), depth: group.depth(), ..self }
    }

    /// For a wait that the engine's own messages will end, which no contained group counts.
    pub(super) fn for_the_engine(self) -> Self {
        Self { depth: 0, ..self }
    }

    /// For a wait that something at `depth` may end.
    #[inline]
    pub fn on_depth(self, depth: Depth) -> Self {
        Self { depth: self.depth.min(depth), ..self }
    }

    pub fn at_most(self, time: Duration, now: Duration) -> Self {
        Self { deadline: Some(now.saturating_add(time)), ..self }
    }
}
