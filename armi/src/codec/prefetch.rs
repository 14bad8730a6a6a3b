//! Asks for memory before it is needed.

#![allow(unsafe_code)]

/// Begins to load the cache line at `address`, which may be any.
#[inline(always)]
pub(crate) fn prefetch(address: *const u8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch cannot fault, and every x86-64 has the instruction.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(address.cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}

/// For a loop over a message, which may still lie in the cache of the core that wrote it.
#[inline(always)]
pub(crate) fn read_ahead(rest: &[u8]) {
    prefetch(rest.as_ptr().wrapping_add(2048));
}
