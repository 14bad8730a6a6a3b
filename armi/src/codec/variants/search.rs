//! Guesses which index to read for each unknown variant in a value, and judges the guesses.

use std::collections::{BTreeMap, BTreeSet};

use serde::de::Visitor;

use super::facts::Facts;
use super::known::MOST_INDEX;
use super::{Discriminant, EnumType, Key};
use crate::codec::replay::{Ending, Replay};
use crate::codec::review::Repacker;
use crate::codec::{Name, failure};
use crate::error::{Error, Result};

/// Damaged bytes start a search too, so it must end in time proportional to their number. It gets
/// `SURE_PASSES`, and up to `MOST_PASSES` while it has read less than `MOST_BYTES` in all.
const SURE_PASSES: usize = 64;
const MOST_PASSES: usize = 1024;
const MOST_BYTES: usize = 4 << 20;

pub(in crate::codec) enum Verdict {
    /// The value, or the error, of the last pass stands.
    Keep,
    Refuse(Error),
    Retry,
}

/// An enum's position in [`Search::enums`], and a written index.
type Variant = (usize, u32);

#[derive(Default)]
pub(in crate::codec) struct Search {
    enums: Vec<Facts>,
    /// The index to read for each variant of the value.
    guesses: BTreeMap<Variant, u32>,
    /// The same variants, in the order in which they first occur.
    order: Vec<Variant>,
    passes: usize,
    bytes_read: usize,
    first_error: Option<Error>,
    /// The variants of the first pass, to name one in an error.
    first_order: Vec<Variant>,
    /// Guesses that gave a value, and that were not all confirmed.
    fallback: Option<BTreeMap<Variant, u32>>,
    is_over: bool,
}

impl Search {
    /// The next pass keeps the present guesses, and stands whatever it gives.
    pub fn end(&mut self) {
        self.is_over = true;
    }

    pub fn is_over(&self) -> bool {
        self.is_over
    }

    pub fn is_in_first_pass(&self) -> bool {
        self.passes == 0
    }

    /// The index to read for `written` in a first pass. Begins a search if that is unknown.
    #[cold]
    #[inline(never)]
    pub fn first_guess<'de, V: Visitor<'de>>(
        search: Option<Box<Self>>,
        key: Key,
        name: Name,
        variants: &'static [Name],
        written: u32,
    ) -> (Option<Box<Self>>, u32) {
        if let Some(read) = key.get(written) {
            return (search, read);
        }
        let mut search = search.unwrap_or_default();
        let read = search.guess(EnumType::of::<V>(key, name, variants), written);
        (Some(search), read.expect("a first pass always has a guess"))
    }

    /// The index to read for `written` in this pass.
    pub fn guess(&mut self, of: EnumType, written: u32) -> Result<u32> {
        let known = of.key.get(written);
        if let Some(read) = known.filter(|_| self.passes == 0 || written > MOST_INDEX) {
            return Ok(read);
        }
        let at = self.position(of.key).unwrap_or_else(|| {
            self.enums.push(Facts::new(of));
            self.enums.len() - 1
        });
        if let Some(&read) = self.guesses.get(&(at, written)) {
            return Ok(read);
        }
        let facts = &mut self.enums[at];
        let read = if let Some(read) = known {
            facts.add(written, read);
            read
        } else if self.passes == 0 || self.is_over {
            written
        } else {
            let mut candidates = facts.candidates(written);
            if facts.is_past_the_end(candidates.end) {
                candidates.end = facts.readable();
            }
            candidates.next_back().ok_or_else(|| no_such_variant(facts, written))?
        };
        self.guesses.insert((at, written), read);
        self.order.push((at, written));
        Ok(read)
    }

    /// Notes what reading the index `read` has given.
    #[cold]
    #[inline(never)]
    pub fn note(&mut self, key: Key, read: u32, discriminant: Discriminant, has_fields: bool) {
        if let Some(at) = self.position(key) {
            self.enums[at].add_discriminant(read, discriminant, has_fields);
        }
    }

    /// Judges a pass over `length` bytes, which gave `error` or else a value.
    pub fn judge(
        &mut self,
        error: Option<&Error>,
        length: usize,
        repacker: Option<&mut Repacker<'_>>,
    ) -> Verdict {
        self.passes += 1;
        self.bytes_read += length;
        if error.is_none() && self.accepts(repacker) {
            self.remember();
            return Verdict::Keep;
        }
        if self.passes == 1 {
            // Begin again, since the first pass did not list the known variants at its start.
            self.first_error = error.cloned();
            self.first_order = std::mem::take(&mut self.order);
            self.guesses.clear();
            return Verdict::Retry;
        }
        // With nothing left to guess, the bytes are at fault.
        let is_genuine = error.is_some() && self.are_all_confirmed();
        let may_go_on =
            self.passes < SURE_PASSES || self.passes < MOST_PASSES && self.bytes_read < MOST_BYTES;
        if may_go_on && self.revise() { Verdict::Retry } else { self.give_up(is_genuine) }
    }

    fn accepts(&mut self, repacker: Option<&mut Repacker<'_>>) -> bool {
        if self.are_all_confirmed() {
            return true;
        }
        let is_first = self.passes == 1;
        let replay = repacker.map(|repacker| repacker.replay(usize::MAX, !is_first));
        let Some(replay) = replay else { return self.are_plausible(&self.guesses) };
        match replay.ending() {
            Ending::Complete if is_first && !replay.has_changed() => return true,
            Ending::Complete if is_first => {}
            Ending::Complete => self.learn_from(&replay),
            // A failed replay shows nothing, so only the discriminants can speak for a guess.
            _ if is_first || self.may_follow_a_gap() => return false,
            // Each further pass would print a panic.
            Ending::Panicked => return self.are_plausible(&self.guesses),
            Ending::Stopped => {}
        }
        if self.are_plausible(&self.guesses) {
            self.fallback = Some(self.guesses.clone());
        }
        self.are_all_confirmed()
    }

    fn learn_from(&mut self, replay: &Replay<'_>) {
        let mut written = vec![Vec::new(); self.enums.len()];
        for variant in replay.variants() {
            let fits = self.enums.iter().map(|facts| facts.resemblance(variant));
            if let Some((Some(_), at)) = fits.zip(0..).max() {
                written[at].push(variant);
            }
        }
        for (at, facts) in self.enums.iter_mut().enumerate() {
            let guesses = self.guesses.range((at, 0)..(at + 1, 0));
            facts.add_replay(&BTreeSet::from_iter(guesses.map(|(_, &read)| read)), &written[at]);
        }
    }

    fn are_all_confirmed(&self) -> bool {
        self.guesses.iter().all(|(&(at, written), &read)| self.enums[at].confirm(written, read))
    }

    /// Whether each guess is confirmed, or reads as written an enum that seems to skip nothing.
    fn are_plausible(&self, guesses: &BTreeMap<Variant, u32>) -> bool {
        guesses.iter().all(|(&(at, written), &read)| {
            let facts = &self.enums[at];
            facts.confirm(written, read) || read == written && !facts.skips_variants()
        })
    }

    fn may_follow_a_gap(&self) -> bool {
        self.guesses.iter().any(|(&(at, written), &read)| {
            !self.enums[at].confirm(written, read) && self.enums[at].may_follow_a_gap(read)
        })
    }

    /// Changes one guess, and forgets the later ones. False if all have been tried.
    fn revise(&mut self) -> bool {
        let is_ruled_out = |variant @ &(at, written): &Variant| {
            !self.enums[at].candidates(written).contains(&self.guesses[variant])
        };
        if let Some(first) = self.order.iter().position(is_ruled_out) {
            for variant in self.order.drain(first..) {
                self.guesses.remove(&variant);
            }
            return true;
        }
        while let Some(&variant @ (at, written)) = self.order.last() {
            let facts = &self.enums[at];
            let end = self.guesses[&variant].min(facts.readable());
            if let Some(lower) = (facts.candidates(written).start..end).next_back() {
                self.guesses.insert(variant, lower);
                return true;
            }
            self.guesses.remove(&variant);
            self.order.pop();
        }
        false
    }

    fn give_up(&mut self, is_last_error_genuine: bool) -> Verdict {
        if let Some(guesses) = self.fallback.take().filter(|guesses| self.are_plausible(guesses)) {
            (self.guesses, self.is_over) = (guesses, true);
            self.remember();
            return Verdict::Retry;
        }
        let skipping = self.first_order.iter().find(|&&(at, written)| {
            self.enums[at].skips_variants() && !self.enums[at].know(written)
        });
        match (skipping, self.first_error.take()) {
            _ if is_last_error_genuine && self.enums.iter().any(Facts::skips_variants) => {
                Verdict::Keep
            }
            (None, Some(error)) => Verdict::Refuse(error),
            (skipping, _) => {
                let &(at, written) = skipping.unwrap_or(&self.first_order[0]);
                Verdict::Refuse(no_such_variant(&self.enums[at], written))
            }
        }
    }

    fn remember(&self) {
        for (&(at, written), &read) in &self.guesses {
            // Any index gives the `other` variant, and so bad data could fill the table.
            let facts = &self.enums[at];
            if facts.confirm(written, read) || !facts.is_past_the_end(read) {
                facts.of.key.set(written, read);
            }
        }
    }

    fn position(&self, key: Key) -> Option<usize> {
        self.enums.iter().position(|facts| facts.of.key == key)
    }
}

fn no_such_variant(facts: &Facts, written: u32) -> Error {
    failure(format_args!(
        "found no way to unpack variant {written} of `{}`, counting from 0. A variant with \
         `skip_deserializing` cannot be sent or saved, and stored data needs the skipped variants \
         to stay where they were",
        facts.of.rust_name
    ))
}
