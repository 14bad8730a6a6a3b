//! Rows of one side that everyone has a copy of, and the rows of the other side that stay for them.

use std::ops::Range;

use armi::{Group, Result};

use super::matches::{Emit, Source};
use super::{Route, Side};
use crate::standard::by_key::entry::{entries, put_field, put_number, take_field, take_number};
use crate::standard::by_key::grouped::Members;
use crate::standard::by_key::{Bucket, Grouped, SameKey, Shuffle};

/// Rows that stay are moved after all if some member would make this many pairs beyond its share,
/// and a quarter of its share too.
const LEAST_SURPLUS: usize = 64;

/// The copies are numbered by rank, and then in their order there.
#[derive(Default)]
pub(super) struct Broadcast {
    entries: Vec<u8>,
    /// The copies of this member's own rows.
    own: Range<usize>,
    members: Members,
    /// Rows of the other side that were moved here, each after the number of its key.
    moved: Bucket,
    /// Those of `own` that match nothing on any member, if they were looked for.
    unmatched: Vec<usize>,
}

impl Broadcast {
    /// Collective. Gives everyone each member's `own` entries.
    #[track_caller]
    pub fn new(group: &Group, own: Vec<u8>) -> Result<Self> {
        let parts = group.all_gather(own)?;
        let count = |part: &Vec<u8>| entries(part).count();
        let start = parts[..group.rank()].iter().map(count).sum();
        let own = start..start + count(&parts[group.rank()]);
        Ok(Broadcast { entries: parts.concat(), own, ..Self::default() })
    }

    /// Lends `look_up` a table of the copies' keys.
    pub fn with_keys(&mut self, same: SameKey, look_up: impl FnOnce(&Grouped<'_>)) {
        let keys = Grouped::new(entries(&self.entries), 0, same);
        look_up(&keys);
        self.members = keys.into_members();
    }

    /// Collective. Notes this member's rows whose keys no member's `routes` lead to.
    #[track_caller]
    pub fn find_unmatched(&mut self, group: &Group, routes: &[Route]) -> Result<()> {
        let mut is_matched = vec![0_u8; self.members.keys()];
        for key in routes.iter().filter_map(Route::copied_key) {
            is_matched[key] = 1;
        }
        let either = |a: Vec<u8>, b: Vec<u8>| a.iter().zip(b).map(|(a, b)| a | b).collect();
        let is_matched = group.all_reduce(is_matched, either)?;
        let keys = (0..is_matched.len()).filter(|&key| is_matched[key] == 0);
        let copies = keys.flat_map(|key| self.members.of(key)).map(|&copy| copy as usize);
        self.unmatched = copies.filter(|copy| self.own.contains(copy)).collect();
        Ok(())
    }

    /// Collective. Moves rows of the side that stays, if that makes the numbers of pairs more even.
    /// Only rows with several matches count, since the others make no more than they take already.
    #[track_caller]
    pub fn spread(&mut self, group: &Group, side: &Side<'_>, routes: &mut [Route]) -> Result<()> {
        if !self.members.has_repeated_keys() {
            return Ok(());
        }
        let pairs_of = |route: &Route| {
            let key = route.copied_key()?;
            Some((key, self.members.of(key).len())).filter(|&(_, pairs)| pairs > 1)
        };
        let own: usize = routes.iter().filter_map(pairs_of).map(|(_, pairs)| pairs).sum();
        let (total, most) = group.all_reduce((own, own), |a, b| (a.0 + b.0, a.1.max(b.1)))?;
        let share = total.div_ceil(group.size());
        if most <= share + (share / 4).max(LEAST_SURPLUS) {
            return Ok(());
        }
        let mut before = group.exclusive_scan(own, |a, b| a + b)?.unwrap_or(0);
        let mut shuffle = Shuffle::new(group, 1);
        for (row, route) in routes.iter_mut().enumerate() {
            let Some((key, pairs)) = pairs_of(route) else { continue };
            let to = (before + pairs / 2) / share;
            before += pairs;
            if to != group.rank() {
                *route = Route::Elsewhere;
                shuffle.write(to, |bytes| {
                    put_number(bytes, key);
                    put_field(bytes, |bytes| (side.pack_row)(row, bytes));
                });
            }
        }
        self.moved = shuffle.finish()?.remove(0);
        Ok(())
    }

    /// The packed copies, by their numbers.
    pub fn rows(&self) -> impl Iterator<Item = &[u8]> {
        entries(&self.entries).map(|entry| entry.value)
    }

    #[inline]
    pub fn copies_of(&self, key: usize) -> impl Iterator<Item = usize> {
        self.members.of(key).iter().map(|&copy| copy as usize)
    }

    /// Emits the pairs of the rows that were moved here, and this member's unmatched copies. `emit`
    /// takes the copy last.
    pub fn emit_others(&self, emit: Emit<'_>) {
        for (_, mut batch) in self.moved.batches() {
            while !batch.is_empty() {
                let (key, row) = (take_number(&mut batch), take_field(&mut batch));
                for copy in self.copies_of(key) {
                    emit(Some(Source::Packed(row)), Some(Source::Copy(copy)));
                }
            }
        }
        for &copy in &self.unmatched {
            emit(None, Some(Source::Copy(copy)));
        }
    }
}
