//! The process's table of variants whose index to read has been found.
//!
//! An entry is one word: 48 bits that stand for an enum and a written index, and 16 for the index to
//! read. It is written once and depends on no other memory, so relaxed accesses are enough.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

/// Only a `Serialize` written by hand has a larger index, which is read as written.
pub(super) const MOST_INDEX: u32 = u16::MAX as u32;

const SLOTS: usize = 1 << 14;
/// An enum's variants take neighbouring slots, so one whose slot is taken looks far away.
const STRIDE: usize = 509;
const PROBES: usize = 32;

static TABLE: [AtomicU64; SLOTS] = [const { AtomicU64::new(0) }; SLOTS];

/// Stands for an enum.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::codec) struct Key(u64);

impl Key {
    /// What is found without a `Serialize` is less sure, and so has a key of its own.
    #[inline(always)]
    pub fn new(type_hash: u64, can_repack: bool) -> Self {
        Self(if can_repack { type_hash } else { !type_hash })
    }

    /// May say no for a variant that [`get`](Self::get) finds.
    #[inline(always)]
    pub fn is_read_as_written(self, written: u32) -> bool {
        let name = self.name(written);
        TABLE[name as usize % SLOTS].load(Relaxed) == (name << 16) | u64::from(written)
    }

    pub(super) fn get(self, written: u32) -> Option<u32> {
        if written > MOST_INDEX {
            return Some(written);
        }
        let name = self.name(written);
        let mut entries =
            slots(name).map(|slot| slot.load(Relaxed)).take_while(|&entry| entry != 0);
        entries.find(|entry| entry >> 16 == name << 16 >> 16).map(|entry| (entry as u16).into())
    }

    /// If all its slots are taken, the variant is searched for each time.
    pub(super) fn set(self, written: u32, read: u32) {
        #[cfg(test)]
        if super::tests::IS_FORGETFUL.get() {
            return;
        }
        let name = self.name(written);
        let entry = (name << 16) | u64::from(read);
        for slot in slots(name) {
            match slot.compare_exchange(0, entry, Relaxed, Relaxed) {
                Err(other) if other >> 16 != entry >> 16 => {}
                _ => return,
            }
        }
    }

    #[inline(always)]
    fn name(self, written: u32) -> u64 {
        self.0.wrapping_add(written.into())
    }
}

fn slots(name: u64) -> impl Iterator<Item = &'static AtomicU64> {
    (0..PROBES).map(move |probe| &TABLE[(name as usize % SLOTS + probe * STRIDE) % SLOTS])
}
