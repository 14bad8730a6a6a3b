//! Packs a value that has just been unpacked, and compares the bytes with those that it came from.
//!
//! No bytes are kept. A hash table lists its items in another order after a trip, and any
//! sequence may have been made from one. So inside a sequence or map, only how often each byte occurs
//! is compared.

use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind};

use serde::Serialize;

use super::encoder::{Output, encode_to};
use super::{Name, failure};
use crate::error::Result;

/// A variant as a `Serialize` wrote it.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct WrittenVariant {
    /// The Rust type that was being packed: the enum, or a reference or wrapper.
    pub holder: Name,
    pub of: Name,
    pub index: u32,
    pub name: Name,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Ending {
    Complete,
    /// The `Serialize` failed, or the limit was reached.
    Stopped,
    Panicked,
}

pub(super) struct Replay<'a> {
    original: &'a [u8],
    /// No part is begun after this many bytes.
    limit: usize,
    position: usize,
    ending: Ending,
    /// Where the outermost open sequence or map began.
    unordered_from: Option<usize>,
    /// The weights of the new bytes less those of the original ones. Reordering leaves it at zero.
    balance: u64,
    has_changed: bool,
    /// Where the first difference lies that reordering does not explain so far.
    difference_at: Option<usize>,
    culprit: Option<Name>,
    holder: Name,
    variants: Option<BTreeSet<WrittenVariant>>,
}

/// Runs a value's `Serialize` into a replay.
pub(super) type Repack<V> = fn(&V, &mut Replay<'_>) -> Result<()>;

pub(super) fn repack<V: Serialize>(value: &V, replay: &mut Replay<'_>) -> Result<()> {
    encode_to(replay, value)
}

impl<'a> Replay<'a> {
    pub fn new(original: &'a [u8], limit: usize, lists_variants: bool) -> Self {
        Self {
            original,
            limit,
            position: 0,
            ending: Ending::Stopped,
            unordered_from: None,
            balance: 0,
            has_changed: false,
            difference_at: None,
            culprit: None,
            holder: "",
            variants: lists_variants.then(BTreeSet::new),
        }
    }

    pub fn run(&mut self, repack: &dyn Fn(&mut Replay<'_>) -> Result<()>) {
        // The program did not ask for this packing, so its failure must not reach the program.
        self.ending = match catch_unwind(AssertUnwindSafe(|| repack(self))) {
            Ok(Ok(())) => Ending::Complete,
            Ok(Err(_)) => Ending::Stopped,
            Err(_) => Ending::Panicked,
        };
    }

    pub fn ending(&self) -> Ending {
        self.ending
    }

    /// Whether the value surely packs to other bytes than it came from.
    pub fn has_changed(&self) -> bool {
        self.has_changed || self.ending == Ending::Complete && self.position != self.original.len()
    }

    /// The innermost of the program's own types that holds the change.
    pub fn culprit(&self) -> Option<Name> {
        self.culprit
    }

    pub fn variants(&self) -> impl Iterator<Item = &WrittenVariant> {
        self.variants.iter().flatten()
    }

    pub fn is_like(&self, other: &Self) -> bool {
        (self.ending, self.position, self.balance) == (other.ending, other.position, other.balance)
    }

    fn compare(&mut self, at: usize, new: &[u8]) {
        let old = self.original.get(at..at + new.len());
        if old == Some(new) {
            return;
        }
        self.difference_at.get_or_insert(at);
        self.balance = self.balance.wrapping_add(weight(new));
        self.balance = self.balance.wrapping_sub(old.map_or(0, weight));
        self.has_changed |= old.is_none() || self.unordered_from.is_none();
    }
}

/// A hash of bytes that does not depend on their order.
fn weight(bytes: &[u8]) -> u64 {
    const ODD: u64 = 0x9e37_79b9_7f4a_7c15;
    bytes.iter().fold(0, |sum, &byte| {
        let mixed = (u64::from(byte) + 1).wrapping_mul(ODD);
        sum.wrapping_add((mixed ^ (mixed >> 32)).wrapping_mul(ODD))
    })
}

fn starts_with_any(name: Name, prefixes: &[&str]) -> bool {
    prefixes.iter().any(|prefix| name.trim_start_matches('&').starts_with(prefix))
}

fn is_programs_own(name: Name) -> bool {
    name.contains("::")
        && !name.contains("__SerializeWith")
        && !starts_with_any(name, &["(", "[", "core::", "alloc::", "std::"])
}

impl Output for Replay<'_> {
    /// The position and the balance.
    type Mark = (usize, u64);
    const FOLLOWS_PARTS: bool = true;

    fn bytes(&mut self, bytes: &[u8]) {
        self.compare(self.position, bytes);
        self.position += bytes.len();
    }

    fn position(&mut self) -> usize {
        self.position
    }

    fn begin_items(&mut self) {
        self.unordered_from.get_or_insert(self.position);
        self.position += 8;
    }

    fn end_items(&mut self, length_at: usize, length: u64) {
        self.compare(length_at, &length.to_le_bytes());
        if self.unordered_from.take_if(|from| *from == length_at).is_some() {
            self.has_changed |= self.balance != 0;
        }
    }

    fn begin_part(&mut self, name: Name) -> Result<Self::Mark> {
        self.holder = name;
        if self.position > self.limit {
            return Err(failure("enough has been compared"));
        }
        Ok((self.position, self.balance))
    }

    fn end_part(&mut self, name: Name, (start, balance): Self::Mark) {
        if self.difference_at.is_none_or(|at| at < start) {
            return;
        }
        if !self.has_changed && self.balance == balance {
            (self.difference_at, self.culprit) = (None, None);
        } else if starts_with_any(name, &["std::collections::hash", "hashbrown::"]) {
            // The first item to differ may only have moved.
            self.culprit = None;
        } else if is_programs_own(name) {
            self.culprit.get_or_insert(name.trim_start_matches('&'));
        }
    }

    fn variant(&mut self, of: Name, index: u32, name: Name) {
        if let Some(variants) = &mut self.variants {
            variants.insert(WrittenVariant { holder: self.holder, of, index, name });
        }
    }
}
