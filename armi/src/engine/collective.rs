//! The steps of a collective: letters between members, each checked to be of the same collective.

use std::rc::Rc;

use serde::Serialize;

use super::butterfly::Butterfly;
use super::call_order::{self, LineTag};
use super::format::{LetterHeader, Subject};
use super::operation::hash_of;
use super::phase::Inside;
use super::{GroupState, Location, Operation, Stage, Stamp, Wait};
use crate::codec::{self, Wire};
use crate::error::{Error, Result};
use crate::transport::{Message, Short};

/// A step of a collective that has arrived before it was asked for.
pub(super) struct Letter {
    pub header: LetterHeader,
    pub offset: usize,
    pub message: Message,
}

/// A collective that this location is inside.
pub(crate) struct Collective<'a> {
    location: &'a Location,
    pub group: &'a Rc<GroupState>,
    wait: Wait,
    signature: u64,
    line: LineTag,
    /// Whether this member, or one that it has heard from, has new drops. In the end all agree.
    has_drops: bool,
    inside: Inside<'a>,
    /// Run whenever we wait; says whether it did something.
    work: Option<&'a mut dyn FnMut() -> Result<bool>>,
}

impl Location {
    #[inline(always)]
    pub fn begin<'a>(
        &'a self,
        group: &'a Rc<GroupState>,
        operation: Operation,
    ) -> Result<Collective<'a>> {
        let Operation { name, site, root, hash, .. } = operation;
        let wait = Wait::new(name, site).until_loss_in(group);
        self.may_wait(wait)?;
        self.check()?;
        self.check_losses(wait)?;
        if let Some(root) = root.filter(|&root| root >= group.size) {
            return Err(Error::misuse_at(
                site,
                format_args!("{name} with root {root}, in a group of {}", group.size),
            ));
        }
        let sequence = group.sequence.get().wrapping_add(1);
        let inside = self.enter_collective(operation, Stamp { group: group.id, sequence })?;
        group.sequence.set(sequence);
        let signature = hash_of(hash ^ u64::from(sequence));
        let is_checked = self.checks_call_order() && operation.has_result();
        let line = if is_checked { LineTag::of(site) } else { LineTag::default() };
        let has_drops = group.has_new_drops.get();
        Ok(Collective {
            location: self,
            group,
            wait,
            signature,
            line,
            has_drops,
            inside,
            work: None,
        })
    }

    #[inline(always)]
    pub(super) fn checks_call_order(&self) -> bool {
        cfg!(debug_assertions) || self.machine.simulated
    }

    /// The member `partner` has come to this collective from another line than we have.
    #[cold]
    fn note_other_line(&self, group: &GroupState, partner: usize, theirs: LineTag) {
        // One of the two is enough to tell.
        if let Some(Operation { name, site, hash, .. }) = self.operation()
            && group.rank < partner
            && let Some(other) =
                self.call_order.borrow_mut().note((group.id, partner, hash), site, theirs)
        {
            call_order::warn(&format!("call the `{name}`"), [site, other]);
        }
    }

    pub(super) fn drop_letters_of_broken_groups(&self) {
        let is_broken = |group: Rc<GroupState>| self.lost_count.get() > group.losses_known;
        self.letters
            .borrow_mut()
            .retain(|letter| !self.group(letter.header.group).is_some_and(is_broken));
    }
}

impl<'a> Collective<'a> {
    #[inline(always)]
    pub(super) fn with_work(mut self, work: Option<&'a mut dyn FnMut() -> Result<bool>>) -> Self {
        self.work = work;
        self
    }

    pub(super) fn take_work(&mut self) -> Option<&'a mut dyn FnMut() -> Result<bool>> {
        self.work.take()
    }

    pub(super) fn has_work(&self) -> bool {
        self.work.is_some()
    }

    #[inline]
    pub fn butterfly(&self) -> Butterfly {
        Butterfly::new(self.group.rank, self.group.size)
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
                is_busy = work()? || location.counters.ran() != ran;
                Ok(is_busy || done())
            })?;
            if !is_busy {
                return Ok(());
            }
        }
    }

    #[inline(always)]
    pub fn send<V: Serialize + ?Sized>(&self, to: usize, value: &V) -> Result<()> {
        let Self { location, group, signature, line, has_drops, .. } = *self;
        let header =
            LetterHeader { group: group.id, from: group.rank as u32, signature, line, has_drops };
        let mut bytes = location.envelope(Subject::Letter(header));
        // The others cannot leave the collective without this step.
        codec::append(&mut bytes, value).inspect_err(|error| location.fail(error.clone()))?;
        location.transmit(group.world_rank(to), bytes, &[], true);
        Ok(())
    }

    #[inline(always)]
    pub fn receive<V: Wire>(&mut self, from: usize) -> Result<V> {
        self.receive_with(from, |bytes| codec::unpack(bytes))
    }

    #[inline(always)]
    pub fn receive_with<V>(
        &mut self,
        from: usize,
        read: impl FnOnce(&[u8]) -> Result<V>,
    ) -> Result<V> {
        let location = self.location;
        let mut news = Short::default();
        // Most often it is the next thing to arrive, and there is nothing else to do until then.
        if self.work.is_none() && location.watch_if_idle(&mut news) {
            match LetterHeader::of_brief(&news) {
                Some((sender, header, body))
                    if header.is_from(self.group.id, from)
                        && header.signature == self.signature =>
                {
                    location.note_arrival(sender as usize);
                    self.note_marks(header);
                    return read(body);
                }
                _ => location.accept(Message::Short(news)),
            }
        }
        let Letter { header, offset, message } = self.await_letter(from)?;
        self.note_marks(header);
        read(&message[offset..])
    }

    #[inline(always)]
    fn note_marks(&mut self, header: LetterHeader) {
        self.has_drops |= header.has_drops;
        if header.line != self.line {
            self.location.note_other_line(self.group, header.from as usize, header.line);
        }
    }

    fn await_letter(&mut self, from: usize) -> Result<Letter> {
        let (location, group) = (self.location, self.group.id);

        let find = || {
            location.letters.borrow().iter().position(|letter| letter.header.is_from(group, from))
        };
        if find().is_none() {
            self.wait_for(|| find().is_some())?;
        }
        let letter = find()
            .and_then(|index| location.letters.borrow_mut().remove(index))
            .expect("it has arrived");
        if letter.header.signature != self.signature {
            let ours = location.describe_collective().expect("we are inside one");
            location.send_control(self.group.world_rank(from), Subject::Dispute(Box::new(ours)));
            // The sender now ends the run, with both sides of the story.
            location.wait_for(self.wait, || Ok(false))?;
        }
        Ok(letter)
    }

    /// Combines all members' values in rank order.
    #[inline(always)]
    pub fn all_reduce<V: Wire>(&mut self, mut value: V, op: impl Fn(V, V) -> V) -> Result<V> {
        for step in self.butterfly().steps() {
            if step.sends {
                self.send(step.partner, &value)?;
            }
            if step.receives {
                let theirs = self.receive(step.partner)?;
                value = match step.stage {
                    Stage::Unfold => theirs,
                    _ if step.partner < self.group.rank => op(theirs, value),
                    _ => op(value, theirs),
                };
            }
        }
        Ok(value)
    }

    /// Ends a collective that is no fence, and frees what it may.
    #[inline(always)]
    pub fn finish(self) -> Result<()> {
        if self.has_drops { self.location.end_with_sweep(self) } else { self.end() }
    }

    #[inline(always)]
    pub(super) fn end(self) -> Result<()> {
        self.inside.end(self.group, self.wait)
    }
}
