//! Where one call's arguments are packed before they join a buffer.
//!
//! The user's `Serialize` never sees a buffer, so it may panic or make calls of its own. For a
//! fixed-width argument the compiler folds all of this away.

#![allow(unsafe_code)]

use std::mem::MaybeUninit;

use super::Sink;
use super::spare::{FOR_PACKING, Spare};

const INLINE: usize = 256;

pub(crate) struct Scratch<'a> {
    // Borrowed, so that `used` and `spill` stay in registers when the bytes' address escapes.
    inline: &'a mut MaybeUninit<[u8; INLINE]>,
    /// How many bytes at the front of `inline` are initialised. Above `INLINE` if they have spilled.
    used: usize,
    spill: Option<Spare<FOR_PACKING>>,
}

impl<'a> Scratch<'a> {
    #[inline(always)]
    pub fn new(inline: &'a mut MaybeUninit<[u8; INLINE]>) -> Self {
        Self { inline, used: 0, spill: None }
    }

    /// Hands `f` a copy of the bytes. If it saw the original, that would have to lie in memory on
    /// the hot path too, where storing it by fields and loading it whole stalls the processor.
    #[inline(always)]
    pub fn lend<R>(&mut self, f: impl FnOnce(&[u8]) -> R) -> R {
        if let Some(spill) = &self.spill {
            return f(spill);
        }
        let mut space = MaybeUninit::uninit();
        let mut copy = Scratch::new(&mut space);
        copy.put(self.written());
        f(copy.written())
    }
}

impl Sink for Scratch<'_> {
    #[inline(always)]
    fn put(&mut self, bytes: &[u8]) {
        if self.used + bytes.len() <= INLINE {
            // SAFETY: the range ends within `inline`, which we borrow exclusively.
            unsafe {
                let end = self.inline.as_mut_ptr().cast::<u8>().add(self.used);
                end.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
            }
            self.used += bytes.len();
        } else if let Some(spill) = &mut self.spill {
            spill.extend_from_slice(bytes);
        } else {
            self.spill = Some(spill_over(self.written(), bytes));
            self.used = INLINE + 1;
        }
    }

    #[inline(always)]
    fn written(&mut self) -> &mut [u8] {
        match &mut self.spill {
            Some(spill) => spill,
            // SAFETY: nothing has spilled, so `put` initialised the first `used` bytes.
            None => unsafe {
                std::slice::from_raw_parts_mut(self.inline.as_mut_ptr().cast(), self.used)
            },
        }
    }
}

#[inline(never)]
fn spill_over(written: &[u8], more: &[u8]) -> Spare<FOR_PACKING> {
    let mut spill = Spare::take();
    spill.clear();
    spill.reserve(1024 + more.len());
    spill.extend_from_slice(written);
    spill.extend_from_slice(more);
    spill
}
