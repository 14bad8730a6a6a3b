//! Hints to the processor and the system about memory that is about to be used.

#![allow(unsafe_code)]

/// Starts to load `value` into the cache, or its first few lines if it is large.
#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), allow(unused_variables))]
pub fn prefetch<T>(value: &T) {
    #[cfg(target_arch = "x86_64")]
    {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};

        const LINE: usize = 64;
        let (start, len) = (std::ptr::from_ref(value).cast::<i8>(), size_of::<T>().min(4 * LINE));
        let last = (len > align_of::<T>()).then(|| len - 1);
        for offset in (0..len).step_by(LINE).chain(last) {
            // SAFETY: every x86-64 processor has this instruction, and it changes nothing.
            unsafe { _mm_prefetch::<_MM_HINT_T0>(start.wrapping_add(offset)) };
        }
    }
}

/// Maps the pages for the first `count` items of `room` in one call, where writing them would take a
/// fault for each. It works in whole granules, so that calls for successive parts do not overlap.
#[inline]
#[cfg_attr(not(target_os = "linux"), allow(unused_variables))]
pub fn populate<T>(room: &mut [T], count: usize) {
    #[cfg(target_os = "linux")]
    {
        const GRANULE: usize = 256 << 10;
        let (start, bytes) = (room.as_mut_ptr().cast::<u8>(), size_of_val(room));
        let first = start.addr().next_multiple_of(GRANULE);
        let wanted = (start.addr() + count * size_of::<T>()).next_multiple_of(GRANULE);
        let end = wanted.min((start.addr() + bytes) / GRANULE * GRANULE);
        if first < end {
            let first_page = start.with_addr(first).cast();
            // SAFETY: the range lies in `room`, and this advice changes no contents. If it is refused,
            // as before Linux 5.14, the pages come one by one.
            unsafe { libc::madvise(first_page, end - first, libc::MADV_POPULATE_WRITE) };
        }
    }
}

/// Reserves room for `count` more items, and maps its pages.
#[inline]
pub fn make_room<T>(items: &mut Vec<T>, count: usize) {
    items.reserve(count);
    populate(items.spare_capacity_mut(), count);
}
