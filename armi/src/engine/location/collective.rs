//! A collective in progress: steps between members, each checked to be of the same collective.

use std::rc::Rc;

use super::context::Wait;
use super::observing::Timed;
use super::state::Location;
use crate::codec;
use crate::engine::collectives::{
    Butterfly, CollectiveStep, Operation, Stage, Step, call_order, mismatch,
};
use crate::engine::hash::hash_of;
use crate::engine::membership::GroupInfo;
use crate::engine::messages::{LineTag, MismatchReport, Stamp, StepHeader, Subject, Tally};
use crate::engine::observe::{Activity, Awaited};
use crate::engine::user_call::UserCall;
use crate::error::{Error, Result};
use crate::transport::{Message, Short};

/// Run whenever a collective waits. It says whether it did something.
pub(super) type Work<'a> = &'a mut dyn FnMut() -> Result<bool>;

/// What a collective is asked for in one of its steps.
pub(crate) enum Turn<'a> {
    /// Append the value that goes to the partner.
    Send(&'a mut Vec<u8>),
    /// This is the partner's value.
    Receive(&'a [u8]),
}

/// The state of being inside a collective. Dropping it abandons that.
pub(super) struct Inside<'a> {
    location: &'a Location,
    _timed: Timed<'a>,
}

impl<'a> Inside<'a> {
    /// Fails if the location is inside another collective. `stamp` is asked only otherwise.
    #[inline(always)]
    pub fn enter(
        location: &'a Location,
        operation: Operation,
        stamp: impl FnOnce() -> Stamp,
    ) -> Result<Self> {
        if let Some(outer) = location.phase().operation() {
            let UserCall { name, site } = location.user_call(operation.name, operation.site);
            let message = format!("{name} inside the {} at {}", outer.name, outer.site);
            return Err(Error::misuse_at(site, message));
        }
        location.phase().enter(operation, stamp());
        let _timed = location.timed(Activity::Collective, operation.name, operation.site);
        Ok(Self { location, _timed })
    }

    /// Leaves the collective. Calls made from now on will not run on members of `group` still inside it.
    #[inline(always)]
    pub fn end(self, group: &Rc<GroupInfo>, Wait { what, site, .. }: Wait) -> Result<()> {
        let location = self.location;
        // We may be about to compute for long, and our partners cannot go on without these.
        let is_sent = || !location.transport.borrow_mut().owes_awaited();
        if !is_sent() {
            // After a loss, a partner may have given up and be busy with something else.
            let (wait, epoch) = (Wait::new(what, site).for_the_engine(), location.losses.epoch());
            location.wait_for(wait, || Ok(is_sent() || location.losses.epoch() > epoch))?;
        }
        location.flush();
        location.phase().complete(group);
        Ok(())
    }
}

impl Drop for Inside<'_> {
    #[inline]
    fn drop(&mut self) {
        self.location.phase().leave();
        self.location.dispatch.inbox().resume();
    }
}

/// A collective that a location is inside.
pub(crate) struct Collective<'a> {
    location: &'a Location,
    group: &'a Rc<GroupInfo>,
    wait: Wait,
    /// What our steps carry. Its `has_drops` takes in the others', so in the end all agree on it.
    header: StepHeader,
    inside: Inside<'a>,
    work: Option<Work<'a>>,
}

impl Location {
    /// Refuses a collective, or a registration, that a contained failure could leave half done.
    #[inline]
    pub fn check_collective(&self, group: &GroupInfo, Wait { what, site, .. }: Wait) -> Result<()> {
        if group.depth() >= self.depth() {
            return Ok(());
        }
        let UserCall { name: what, site } = self.user_call(what, site);
        let cure = "use the group that `contain` has given, or one that was split from it";
        Err(Error::misuse_at(site, format_args!("{what} on a group from outside `contain`"))
            .because(cure))
    }

    /// Our side of a disagreement, if we are inside a collective of the group with this id.
    fn own_side(&self, group: u64) -> Option<MismatchReport> {
        let group =
            self.groups.get(self.phase().inside().filter(|stamp| stamp.group == group)?.group)?;
        let operation = self.phase().operation()?;
        Some(mismatch::own_side(
            &group,
            operation,
            self.operation_around(operation.site),
            self.dispatch.objects().recent(&group),
        ))
    }

    /// We are inside the collective, since it cannot end without the sender, unless its group has failed.
    pub(super) fn accept_mismatch(&self, theirs: &MismatchReport) {
        if let Some(ours) = self.own_side(theirs.group) {
            self.fail(mismatch::mismatch(&ours, theirs));
        }
    }

    /// Nobody will ask for the steps of a collective that a loss or a contained failure has
    /// interrupted. A group that is unknown between two collectives was never joined.
    #[cold]
    fn discard_stale_steps(&self) {
        let is_intact = |group: Rc<GroupInfo>| {
            self.losses.epoch() <= group.epoch() && group.failure().is_none()
        };
        self.collectives
            .steps
            .borrow_mut()
            .discard(|id| !self.groups.get(id).is_some_and(is_intact));
    }
}

impl<'a> Collective<'a> {
    #[inline(always)]
    pub fn begin(
        location: &'a Location,
        group: &'a Rc<GroupInfo>,
        operation: Operation,
    ) -> Result<Self> {
        let Operation { name, site, root, hash, .. } = operation;
        let wait = Wait::new(name, site).awaiting(Awaited::Members).until_loss_in(group);
        location.may_wait(wait)?;
        location.check()?;
        location.check_losses(wait)?;
        location.check_collective(group, wait)?;
        if let Some(error) = group.failure() {
            return Err(error.clone());
        }
        if let Some(root) = root.filter(|&root| root >= group.size()) {
            let message = format!("{name} with root {root}, in a group of {}", group.size());
            return Err(Error::misuse_at(site, message));
        }
        if location.checks_usage() {
            location.give_warnings(Some(group));
        }
        let mut sequence = 0;
        let inside = Inside::enter(location, operation, || {
            let stamp = location.phase().next_stamp(group);
            sequence = stamp.sequence;
            stamp
        })?;
        if location.has_broken_groups() {
            location.discard_stale_steps();
        }
        let is_checked = location.checks_usage() && operation.has_result();
        let header = StepHeader {
            group: group.id(),
            from: group.rank() as u32,
            signature: hash_of(hash ^ u64::from(sequence)),
            line: if is_checked { call_order::line_tag(site) } else { LineTag::default() },
            has_drops: location.protocols.termination.borrow().has_new_drops(group),
        };
        Ok(Self { location, group, wait, header, inside, work: None })
    }

    /// Takes all steps of the butterfly.
    pub fn exchange(&mut self, turn: &mut dyn FnMut(Step, Turn<'_>) -> Result<()>) -> Result<()> {
        for step in Butterfly::new(self.group.rank(), self.group.size()).steps() {
            if step.sends {
                self.send(step.partner, &mut |bytes| turn(step, Turn::Send(bytes)))?;
            }
            if step.receives {
                self.receive(step.partner, &mut |bytes| turn(step, Turn::Receive(bytes)))?;
            }
        }
        Ok(())
    }

    pub fn send(&self, to: usize, pack: &mut dyn FnMut(&mut Vec<u8>) -> Result<()>) -> Result<()> {
        self.send_with(to, pack)
    }

    pub fn receive(
        &mut self,
        from: usize,
        read: &mut dyn FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        self.receive_with(from, read)
    }

    /// One wave. A fence's latency counts, so this is compiled for its type.
    #[inline(always)]
    pub(super) fn sum(&mut self, mut tally: Tally) -> Result<Tally> {
        for step in Butterfly::new(self.group.rank(), self.group.size()).steps() {
            if step.sends {
                self.send_with(step.partner, |bytes| codec::append(bytes, &tally))?;
            }
            if step.receives {
                let theirs: Tally =
                    self.receive_with(step.partner, |bytes| codec::from_bytes(bytes))?;
                tally = match step.stage {
                    Stage::Unfold => theirs,
                    _ if step.partner < self.group.rank() => theirs.add(tally),
                    _ => tally.add(theirs),
                };
            }
        }
        Ok(tally)
    }

    #[inline(always)]
    fn send_with(&self, to: usize, pack: impl FnOnce(&mut Vec<u8>) -> Result<()>) -> Result<()> {
        let Self { location, group, header, .. } = *self;
        let mut bytes = location.outbox.envelope(Subject::Step(header));
        pack(&mut bytes)?;
        location.transmit(group.world_rank(to), bytes, &[], true);
        if group.depth() > 0 {
            location.protocols.termination.borrow_mut().step_sent(group);
        }
        Ok(())
    }

    #[inline(always)]
    fn receive_with<V>(&mut self, from: usize, read: impl FnOnce(&[u8]) -> Result<V>) -> Result<V> {
        let location = self.location;
        let mut news = Short::default();
        // Most often it is the next thing to arrive, and there is nothing else to do until then.
        if self.work.is_none() && location.watch_if_idle(&mut news) {
            match StepHeader::of_brief(&news) {
                Some((sender, header, body))
                    if header.is_from(self.header.group, from)
                        && header.signature == self.header.signature =>
                {
                    location.note_arrival(sender as usize);
                    self.note_step(header);
                    return read(body);
                }
                _ => location.accept(Message::Short(news)),
            }
        }
        let CollectiveStep { header, offset, message } = self.await_step(from)?;
        self.note_step(header);
        read(&message[offset..])
    }

    #[inline(always)]
    fn note_step(&mut self, theirs: StepHeader) {
        let Self { location, group, .. } = *self;
        self.header.has_drops |= theirs.has_drops;
        if group.depth() > 0 {
            location.protocols.termination.borrow_mut().step_received(group);
        }
        // One of the two is enough to tell.
        if theirs.line != self.header.line
            && self.header.from < theirs.from
            && let Some(ours) = location.phase().operation()
        {
            location.collectives.call_order.borrow_mut().note(
                group.id(),
                theirs.from as usize,
                ours,
                theirs.line,
            );
        }
    }

    fn await_step(&mut self, from: usize) -> Result<CollectiveStep> {
        let (location, group) = (self.location, self.header.group);
        let steps = &location.collectives.steps;
        if !steps.borrow().has(group, from) {
            self.wait_for(|| steps.borrow().has(group, from))?;
        }
        let step = steps.borrow_mut().take(group, from).expect("it has arrived");
        if step.header.signature != self.header.signature {
            let ours = location.own_side(group).expect("we are inside one");
            location.send_control(self.group.world_rank(from), Subject::Mismatch(Box::new(ours)));
            // The sender now fails, with both sides of the story.
            location.wait_for(self.wait.for_the_engine(), || Ok(false))?;
        }
        Ok(step)
    }

    /// Does the caller's work until there is none, then waits for `done`, and so on until both hold.
    #[inline]
    pub(super) fn wait_for(&mut self, mut done: impl FnMut() -> bool) -> Result<()> {
        let Self { location, wait, work, .. } = self;
        let Some(work) = work else { return location.wait_for(*wait, || Ok(done())).map(drop) };
        loop {
            let mut is_busy = false;
            location.wait_for(*wait, || {
                // Its sends may serve calls that queue more.
                let ran = location.counters.ran();
                let _timed = location.timed(Activity::Collective, wait.what, wait.site);
                is_busy = work()? || location.counters.ran() != ran;
                Ok(is_busy || done())
            })?;
            if !is_busy {
                return Ok(());
            }
        }
    }

    #[inline(always)]
    pub(super) fn group(&self) -> &'a Rc<GroupInfo> {
        self.group
    }

    #[inline(always)]
    pub(super) fn check_losses(&self) -> Result<()> {
        self.location.check_losses(self.wait)
    }

    /// Returns the work that it had.
    #[inline(always)]
    pub(super) fn set_work(&mut self, work: Option<Work<'a>>) -> Option<Work<'a>> {
        std::mem::replace(&mut self.work, work)
    }

    #[inline(always)]
    pub(super) fn has_work(&self) -> bool {
        self.work.is_some()
    }

    /// After a whole exchange: whether any member has dropped an object that may be freed early.
    pub(super) fn has_drops(&self) -> bool {
        self.header.has_drops
    }

    #[inline(always)]
    pub fn end(self) -> Result<()> {
        self.inside.end(self.group, self.wait)
    }
}
