//! Groups packed entries by their keys, on one location.

use armi::Wire;
use hashbrown::HashTable;
use hashbrown::hash_table::Entry as Slot;

use super::arena::large_vec;
use super::entry::{Entry, copy_of, entries, put_entry, unpack};
use super::shuffle::Bucket;
use crate::memory::make_room;

/// Whether two packed keys are equal although their bytes differ, as keys that ignore case may be.
/// It is asked only about keys with the same tag, so it is rarely run.
pub(crate) type SameKey = fn(&[u8], &[u8]) -> bool;

pub(crate) fn same_key<K: Wire + Eq>(a: &[u8], b: &[u8]) -> bool {
    unpack::<K>(a) == unpack::<K>(b)
}

/// Entries are numbered in the order in which they were given, and keys as they first appear.
pub(crate) struct Grouped<'a> {
    /// Each key's tag and number.
    table: HashTable<(u32, u32)>,
    keys: Vec<(u32, &'a [u8])>,
    values: Vec<&'a [u8]>,
    members: Members,
    same: SameKey,
}

/// The numbers of each key's entries.
#[derive(Default)]
pub(crate) struct Members {
    starts: Vec<u32>,
    entries: Vec<u32>,
}

/// A hash with the tag's bits at both ends, where the table looks.
#[inline(always)]
fn widened(tag: u32) -> u64 {
    u64::from(tag) << 32 | u64::from(tag)
}

impl<'a> Grouped<'a> {
    /// Makes room for `expected` keys at first.
    pub fn new(entries: impl Iterator<Item = Entry<'a>>, expected: usize, same: SameKey) -> Self {
        let mut table = HashTable::<(u32, u32)>::with_capacity(expected);
        let mut keys = Vec::<(u32, &[u8])>::with_capacity(expected);
        let (mut values, mut key_of) = (Vec::with_capacity(expected), Vec::with_capacity(expected));
        for Entry { tag, key, value } in entries {
            let is_it =
                |slot: &(u32, u32)| slot.0 == tag && equal(keys[slot.1 as usize].1, key, same);
            key_of.push(match table.entry(widened(tag), is_it, |slot| widened(slot.0)) {
                Slot::Occupied(slot) => slot.get().1,
                Slot::Vacant(slot) => {
                    let number = keys.len() as u32;
                    keys.push((tag, key));
                    slot.insert((tag, number));
                    number
                }
            });
            values.push(value);
        }
        let members = Members::new(key_of, keys.len());
        Grouped { table, keys, values, members, same }
    }

    /// The number of a key.
    #[inline(always)]
    pub fn find(&self, tag: u32, key: &[u8]) -> Option<usize> {
        let is_it =
            |slot: &(u32, u32)| slot.0 == tag && equal(self.key(slot.1 as usize), key, self.same);
        self.table.find(widened(tag), is_it).map(|slot| slot.1 as usize)
    }

    /// How many keys there are.
    #[inline]
    pub fn len(&self) -> usize {
        self.keys.len()
    }

    #[inline]
    pub fn key(&self, key: usize) -> &'a [u8] {
        self.keys[key].1
    }

    pub fn tag(&self, key: usize) -> u32 {
        self.keys[key].0
    }

    /// The values of a key, in their order. There is at least one.
    #[inline]
    pub fn values(&self, key: usize) -> impl ExactSizeIterator<Item = &'a [u8]> + Clone {
        self.members.of(key).iter().map(|&entry| self.values[entry as usize])
    }

    pub fn into_members(self) -> Members {
        self.members
    }
}

#[inline(always)]
pub(super) fn equal(a: &[u8], b: &[u8], same: SameKey) -> bool {
    let ends = |key: &[u8]| Some((*key.first_chunk::<8>()?, *key.last_chunk::<8>()?));
    let long_ends = |key: &[u8]| Some((*key.first_chunk::<16>()?, *key.last_chunk::<16>()?));
    // Most keys are short, and a call of `memcmp` would take longer than these few words.
    let is_identical = a.len() == b.len()
        && match a.len() {
            8..=16 => ends(a) == ends(b),
            17..=32 => long_ends(a) == long_ends(b),
            _ => a == b,
        };
    is_identical || same(a, b)
}

impl Members {
    /// A counting sort of the entries by the numbers of their keys.
    fn new(key_of: Vec<u32>, keys: usize) -> Self {
        let len = u32::try_from(key_of.len()).expect("a bucket holds fewer than 2^32 rows");
        if keys == key_of.len() {
            return Members { starts: (0..=len).collect(), entries: key_of };
        }
        let mut starts = vec![0; keys + 1];
        for &key in &key_of {
            starts[key as usize] += 1;
        }
        for key in 0..keys {
            starts[key + 1] += starts[key];
        }
        let mut entries = vec![0; key_of.len()];
        for (entry, &key) in key_of.iter().enumerate().rev() {
            starts[key as usize] -= 1;
            entries[starts[key as usize] as usize] = entry as u32;
        }
        Members { starts, entries }
    }

    #[inline]
    pub fn of(&self, key: usize) -> &[u32] {
        &self.entries[self.starts[key] as usize..self.starts[key + 1] as usize]
    }

    pub fn keys(&self) -> usize {
        self.starts.len().saturating_sub(1)
    }

    pub fn has_repeated_keys(&self) -> bool {
        self.keys() < self.entries.len()
    }
}

/// The first entry of each key in `bytes`.
pub(crate) fn distinct_keys(bytes: &[u8], same: SameKey) -> Vec<u8> {
    let (grouped, mut distinct) = (Grouped::new(entries(bytes), 0, same), Vec::new());
    for (number, &(tag, key)) in grouped.keys.iter().enumerate() {
        let first = grouped.values(number).next().unwrap_or_default();
        put_entry(&mut distinct, tag, copy_of(key), copy_of(first));
    }
    distinct
}

/// Collects what `each` pushes for each key. A bucket is freed as soon as it is done.
pub(crate) fn map_keys<U>(
    buckets: Vec<Bucket>,
    same: SameKey,
    mut each: impl FnMut(&Grouped<'_>, usize, &mut Vec<U>),
) -> Vec<U> {
    let mut results = if buckets.len() > 1 { large_vec() } else { Vec::new() };
    for_each_bucket(buckets, same, &mut |grouped| {
        make_room(&mut results, grouped.len());
        for key in 0..grouped.len() {
            each(grouped, key, &mut results);
        }
    });
    results.shrink_to_fit();
    results
}

fn for_each_bucket(buckets: Vec<Bucket>, same: SameKey, each: &mut dyn FnMut(&Grouped<'_>)) {
    let mut expected = 0;
    for bucket in buckets {
        let grouped = Grouped::new(bucket.entries(), expected, same);
        expected = grouped.len() + grouped.len() / 8;
        each(&grouped);
    }
}
