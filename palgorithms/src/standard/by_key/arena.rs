//! Buffers that are filled by an exchange, and freed while its result is being made.

/// Allocators map a block of this size by itself. So it grows without a copy, and goes back to the
/// system as soon as it is freed, where the result can have it. Untouched pages cost nothing.
const MAPPED_BYTES: usize = 33 << 20;

/// An empty vector that is expected to grow large.
pub(crate) fn large_vec<T>() -> Vec<T> {
    let mut items = Vec::new();
    // If there is no room, the vector grows as any other does.
    _ = items.try_reserve(MAPPED_BYTES / size_of::<T>().max(1));
    items
}

/// `count` empty buffers. There are several only for large data.
pub(super) fn arenas(count: usize) -> Vec<Vec<u8>> {
    (0..count).map(|_| if count > 1 { large_vec() } else { Vec::new() }).collect()
}

/// A vector that is read from front to back, and gives back the memory of what has been passed.
pub(crate) struct Dwindling<T> {
    /// The last item comes first, since only the end of a block can be given back.
    reversed: Vec<T>,
    len: usize,
}

impl<T> Dwindling<T> {
    pub fn new(mut items: Vec<T>) -> Self {
        items.reverse();
        Dwindling { len: items.len(), reversed: items }
    }

    /// The item at `index`. Those before it may be dropped.
    #[inline(always)]
    pub fn advance_to(&mut self, index: usize) -> &T {
        let left = self.len - index;
        if left < self.reversed.len() / 2 {
            self.reversed.truncate(left);
            self.reversed.shrink_to_fit();
        }
        &self.reversed[left - 1]
    }
}
