//! The steps of a collective: letters between members, each checked to be of the same collective.

use std::rc::Rc;

use serde::Serialize;

use super::butterfly::Butterfly;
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
        Ok(Collective { location: self, group, wait, signature, inside, work: None })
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
        let Self { location, group, signature, .. } = *self;
        let header = LetterHeader { group: group.id, from: group.rank as u32, signature };
        let mut bytes = location.envelope(Subject::Letter(header));
        // The others cannot leave the collective without this step.
        codec::append(&mut bytes, value).inspect_err(|error| location.fail(error.clone()))?;
        location.transmit(group.world_rank(to), bytes, &[], true);
        Ok(())
    }

    #[inline(always)]
    pub fn receive<V: Wire>(&mut self, from: usize) -> Result<V> {
        self.receive_with(from, |bytes| codec::from_bytes(bytes))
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
                    return read(body);
                }
                _ => location.accept(Message::Short(news)),
            }
        }
        let Letter { offset, message, .. } = self.await_letter(from)?;
        read(&message[offset..])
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

    #[inline(always)]
    pub fn end(self) -> Result<()> {
        self.inside.end(self.group, self.wait)
    }
}
