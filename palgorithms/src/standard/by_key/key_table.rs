//! Numbers packed keys as they first appear, a batch at a time.

use super::entry::{copy_of, put_field, take_field};
use super::grouped::{SameKey, equal};
use crate::memory::prefetch;

/// A record is a key's number, and then the key as a field.
const NUMBER_BYTES: usize = size_of::<u32>();
const LEAST_SLOTS: usize = 1 << 10;

/// A hash table with linear probing, which is at most half full. It is written out here because a
/// batch needs to load its slots, and then its records, before it compares any.
pub(super) struct KeyTable {
    slots: Vec<Slot>,
    /// The keys lie close together here, whatever they were borrowed from.
    records: Vec<u8>,
    hashes: Vec<u64>,
    /// The batch: its packed keys, and each one's hash and end.
    asked_bytes: Vec<u8>,
    asked: Vec<(u64, usize)>,
    found: Vec<u32>,
    same: SameKey,
}

/// The upper bits are where a record starts, and the lower ones are some of its hash. Empty if 0.
#[derive(Clone, Copy, Default)]
struct Slot(u64);

impl Slot {
    const HASH_BITS: u32 = 24;

    fn new(hash: u64, start: usize) -> Self {
        Slot((start as u64) << Self::HASH_BITS | Self::mark(hash))
    }

    #[inline(always)]
    fn mark(hash: u64) -> u64 {
        hash >> (u64::BITS - Self::HASH_BITS) | 1
    }

    #[inline(always)]
    fn may_have(self, hash: u64) -> bool {
        self.0 % (1 << Self::HASH_BITS) == Self::mark(hash)
    }

    #[inline(always)]
    fn start(self) -> usize {
        (self.0 >> Self::HASH_BITS) as usize
    }
}

impl KeyTable {
    pub fn new(same: SameKey) -> Self {
        KeyTable {
            slots: vec![Slot::default(); LEAST_SLOTS],
            records: Vec::new(),
            hashes: Vec::new(),
            asked_bytes: Vec::new(),
            asked: Vec::new(),
            found: Vec::new(),
            same,
        }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.hashes.len()
    }

    /// Adds the key that `pack` appends to the batch.
    #[inline(always)]
    pub fn ask(&mut self, hash: u64, pack: impl FnOnce(&mut Vec<u8>)) {
        prefetch(&self.slots[hash as usize & (self.slots.len() - 1)]);
        pack(&mut self.asked_bytes);
        self.asked.push((hash, self.asked_bytes.len()));
    }

    /// Finds or adds the keys of the batch, and begins a new one.
    pub fn look_up(&mut self) {
        while 2 * (self.len() + self.asked.len()) > self.slots.len() {
            self.grow();
        }
        let mask = self.slots.len() - 1;
        if mask >= 8 * LEAST_SLOTS {
            for &(hash, _) in &self.asked {
                // The key is nearly always in one of its first two slots.
                let [first, second] = [0, 1].map(|step| self.slots[(hash as usize + step) & mask]);
                let slot = if first.may_have(hash) { first } else { second };
                self.records[slot.start()..].first_chunk::<24>().into_iter().for_each(prefetch);
            }
        }
        self.found.clear();
        let mut start = 0;
        for &(hash, end) in &self.asked {
            let (key, mut at) = (&self.asked_bytes[start..end], hash as usize & mask);
            self.found.push(loop {
                let slot = self.slots[at];
                if slot.may_have(hash) {
                    let (number, known) = take_record(&mut &self.records[slot.start()..]);
                    if equal(known, key, self.same) {
                        break number;
                    }
                } else if slot.0 == 0 {
                    let number = self.hashes.len() as u32;
                    self.slots[at] = Slot::new(hash, self.records.len());
                    self.records.extend_from_slice(&number.to_le_bytes());
                    put_field(&mut self.records, copy_of(key));
                    self.hashes.push(hash);
                    break number;
                }
                at = (at + 1) & mask;
            });
            start = end;
        }
        self.asked.clear();
        self.asked_bytes.clear();
    }

    /// The numbers of the keys that were last looked up.
    #[inline]
    pub fn found(&self) -> &[u32] {
        &self.found
    }

    fn grow(&mut self) {
        self.slots = vec![Slot::default(); 2 * self.slots.len()];
        let (mask, mut rest) = (self.slots.len() - 1, &self.records[..]);
        for &hash in &self.hashes {
            let mut at = hash as usize & mask;
            while self.slots[at].0 != 0 {
                at = (at + 1) & mask;
            }
            self.slots[at] = Slot::new(hash, self.records.len() - rest.len());
            take_record(&mut rest);
        }
    }

    /// The keys with their hashes, by their numbers.
    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = (u64, &[u8])> {
        let mut rest = &self.records[..];
        self.hashes.iter().map(move |&hash| (hash, take_record(&mut rest).1))
    }

    /// Forgets the keys, and keeps room for as many, or for `most_keys` if that is less.
    pub fn clear(&mut self, most_keys: usize) {
        let slots = (4 * self.len()).min(2 * most_keys).next_power_of_two().max(LEAST_SLOTS);
        self.slots.clear();
        self.slots.resize(slots, Slot::default());
        self.records.clear();
        self.hashes.clear();
    }
}

#[inline(always)]
fn take_record<'a>(records: &mut &'a [u8]) -> (u32, &'a [u8]) {
    let number;
    (number, *records) = records.split_first_chunk::<NUMBER_BYTES>().expect("a record is here");
    (u32::from_le_bytes(*number), take_field(records))
}
