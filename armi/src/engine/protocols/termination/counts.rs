//! How many messages each group has sent and received on this location, its descendants' included.

use std::ops::AddAssign;

use crate::engine::membership::{GroupInfo, PerGroup};

/// Which of a group's descendants are meant.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Reach {
    /// Those that its fence covers.
    Covered,
    /// The detached ones too.
    All,
}

/// Messages, modulo 2^64.
#[derive(Clone, Copy, Default)]
struct Flow {
    sent: u64,
    received: u64,
}

impl Flow {
    const ONE_SENT: Self = Self { sent: 1, received: 0 };
    const ONE_RECEIVED: Self = Self { sent: 0, received: 1 };

    fn negated(self) -> Self {
        Self { sent: self.sent.wrapping_neg(), received: self.received.wrapping_neg() }
    }
}

impl AddAssign for Flow {
    #[inline]
    fn add_assign(&mut self, more: Self) {
        self.sent = self.sent.wrapping_add(more.sent);
        self.received = self.received.wrapping_add(more.received);
    }
}

#[derive(Clone, Copy, Default)]
struct GroupCounts {
    /// Messages of calls in the groups that its fence covers.
    covered: Flow,
    /// Those in its other descendants.
    detached: Flow,
    /// Steps of collectives, which only contained groups count.
    steps: Flow,
    /// The members' sum of `covered.received` in the latest wave.
    settled: u64,
    /// A covered object that may be freed early was dropped here since that wave.
    has_new_drops: bool,
}

pub(crate) struct Counts {
    groups: PerGroup<GroupCounts>,
    /// What `covered` starts at.
    start: u64,
}

impl Counts {
    pub fn new(near_limits: bool) -> Self {
        Self { groups: PerGroup::default(), start: if near_limits { u64::MAX - 3 } else { 0 } }
    }

    pub fn add_group(&mut self, group: &GroupInfo) {
        let covered = Flow { sent: self.start, received: self.start };
        let settled = self.start.wrapping_mul(group.size() as u64);
        self.groups.insert(group, GroupCounts { covered, settled, ..GroupCounts::default() });
    }

    #[inline]
    fn of(&self, group: &GroupInfo) -> GroupCounts {
        self.groups.get(group).copied().unwrap_or_default()
    }

    /// Adds calls of `group` to it and its ancestors.
    #[inline]
    fn add(&mut self, group: &GroupInfo, calls: Flow) {
        let mut is_covered = true;
        for group in group.lineage() {
            if let Some(counts) = self.groups.get_mut(group) {
                *(if is_covered { &mut counts.covered } else { &mut counts.detached }) += calls;
            }
            is_covered &= !group.is_detached();
        }
    }

    fn change_lineage(&mut self, group: &GroupInfo, change: impl Fn(&mut GroupCounts)) {
        for group in group.lineage() {
            if let Some(counts) = self.groups.get_mut(group) {
                change(counts);
            }
        }
    }

    #[inline]
    pub fn calls_sent(&mut self, group: &GroupInfo) {
        self.add(group, Flow::ONE_SENT);
    }

    /// The message's calls have all run, been held, or been passed on.
    #[inline]
    pub fn calls_received(&mut self, group: &GroupInfo) {
        self.add(group, Flow::ONE_RECEIVED);
    }

    pub fn step_sent(&mut self, group: &GroupInfo) {
        self.change_lineage(group, |counts| counts.steps += Flow::ONE_SENT);
    }

    pub fn step_received(&mut self, group: &GroupInfo) {
        self.change_lineage(group, |counts| counts.steps += Flow::ONE_RECEIVED);
    }

    /// Messages of calls, sent and received.
    #[inline]
    pub fn calls(&self, group: &GroupInfo, reach: Reach) -> (u64, u64) {
        let GroupCounts { mut covered, detached, .. } = self.of(group);
        if reach == Reach::All {
            covered += detached;
        }
        (covered.sent, covered.received)
    }

    /// All messages that can wake a member of a contained group, sent and received.
    pub fn calls_and_steps(&self, group: &GroupInfo) -> (u64, u64) {
        let GroupCounts { mut covered, detached, steps, .. } = self.of(group);
        covered += detached;
        covered += steps;
        (covered.sent.wrapping_sub(self.start), covered.received.wrapping_sub(self.start))
    }

    /// The members' sum of covered messages received, as of the latest wave.
    #[inline]
    pub fn settled(&self, group: &GroupInfo) -> u64 {
        self.of(group).settled
    }

    #[inline]
    pub fn note_wave(&mut self, group: &GroupInfo, received: u64) {
        if let Some(counts) = self.groups.get_mut(group) {
            counts.settled = received;
        }
    }

    #[inline]
    pub fn has_new_drops(&self, group: &GroupInfo) -> bool {
        self.groups.get(group).is_some_and(|counts| counts.has_new_drops)
    }

    #[inline]
    pub fn set_new_drops(&mut self, group: &GroupInfo, has_new_drops: bool) {
        if let Some(counts) = self.groups.get_mut(group) {
            counts.has_new_drops = has_new_drops;
        }
    }

    /// What the group's own counter has gained since it began.
    fn covered_so_far(&self, group: &GroupInfo) -> Flow {
        let mut covered = self.of(group).covered;
        covered += Flow { sent: self.start, received: self.start }.negated();
        covered
    }

    /// Takes a failed group's messages off its ancestors' counts, since some will never be received.
    /// Every member must do so before it next counts for a wave.
    pub fn write_off(&mut self, group: &GroupInfo) {
        let GroupCounts { detached, steps, .. } = self.of(group);
        self.add(group, self.covered_so_far(group).negated());
        self.change_lineage(group, |counts| {
            counts.detached += detached.negated();
            counts.steps += steps.negated();
        });
    }

    /// Lets its ancestors' fences cover a detached group. Every member must do so before it next
    /// counts for a wave.
    pub fn attach(&mut self, group: &GroupInfo) {
        let calls = self.covered_so_far(group);
        self.add(group, calls.negated());
        group.attach();
        self.add(group, calls);
    }
}
