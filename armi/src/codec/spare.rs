//! Buffers that a thread uses again, so that a call allocates nothing.

use std::cell::Cell;
use std::ops::{Deref, DerefMut};

/// A larger buffer is freed: beside copying that much, allocating costs little.
const LARGEST_KEPT: usize = 256 << 10;

/// Each has a buffer of its own, since a method packs while its arguments are in use.
pub(crate) const FOR_PACKING: usize = 0;
pub(crate) const FOR_UNPACKING: usize = 1;

thread_local! {
    static KEPT: [Cell<Vec<u8>>; 2] = const { [const { Cell::new(Vec::new()) }; 2] };
}

/// A buffer that goes back to its thread when it is dropped.
pub(crate) struct Spare<const PURPOSE: usize>(Vec<u8>);

impl<const PURPOSE: usize> Spare<PURPOSE> {
    /// The thread's buffer, with whatever it held last.
    #[inline]
    pub fn take() -> Self {
        Self(KEPT.try_with(|kept| kept[PURPOSE].take()).unwrap_or_default())
    }
}

impl<const PURPOSE: usize> Drop for Spare<PURPOSE> {
    #[inline(always)]
    fn drop(&mut self) {
        if self.0.capacity() > 0 {
            keep(PURPOSE, std::mem::take(&mut self.0));
        }
    }
}

#[inline(never)]
fn keep(purpose: usize, buffer: Vec<u8>) {
    if buffer.capacity() <= LARGEST_KEPT {
        _ = KEPT.try_with(|kept| kept[purpose].set(buffer));
    }
}

impl<const PURPOSE: usize> Deref for Spare<PURPOSE> {
    type Target = Vec<u8>;

    #[inline(always)]
    fn deref(&self) -> &Vec<u8> {
        &self.0
    }
}

impl<const PURPOSE: usize> DerefMut for Spare<PURPOSE> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Vec<u8> {
        &mut self.0
    }
}
