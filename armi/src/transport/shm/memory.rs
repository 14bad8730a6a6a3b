//! What lies where in the shared window, and who may touch it when.
//!
//! A process's segment holds a ring from every other, and then its arena. The owner of an arena
//! writes a message into a block of it, and names the block in a ring. From then on only the
//! receiver touches the block, until it sets the flag at the block's start.

#![allow(unsafe_code)]

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::ring::{RING_WORDS, Ring};
use crate::error::Result;
use crate::ranges::Ranges;
use crate::transport::bulk;
use crate::transport::mpi::{Comm, Window};

const RING_BYTES: usize = RING_WORDS * 8;
/// Blocks are multiples of this, and the first such unit holds the flag.
const UNIT: usize = 128;

pub(super) struct Memory {
    window: Arc<Window>,
    own: usize,
    arena: Range<usize>,
    /// Relative to the arena's start.
    free: Ranges,
    /// For each receiver, the blocks that it has been lent, oldest first.
    lent: Vec<VecDeque<Range<usize>>>,
}

/// A message in another process's arena.
pub(crate) struct Lease {
    window: Arc<Window>,
    owner: usize,
    offset: usize,
    length: usize,
}

fn flag(window: &Window, process: usize, block: usize) -> &AtomicU64 {
    assert!(block.is_multiple_of(UNIT));
    // SAFETY: the address is aligned and inside the window. While a block is in use, its first word
    // is accessed only as this atomic.
    unsafe { AtomicU64::from_ptr(window.address(process, block, 8).cast()) }
}

impl Memory {
    /// Collective over `node`.
    pub fn new(node: &Comm) -> Result<Self> {
        // Containers often allow only 64 MiB of shared memory.
        let arena_bytes = ((32 << 20) / node.size).clamp(1 << 20, 8 << 20) / UNIT * UNIT;
        let arena = node.size * RING_BYTES..node.size * RING_BYTES + arena_bytes;
        let window = Arc::new(Window::allocate(node, arena.end, arena.start)?);
        Ok(Self {
            window,
            own: node.rank,
            arena,
            free: Ranges::new(arena_bytes),
            lent: vec![VecDeque::new(); node.size],
        })
    }

    #[inline]
    pub fn ring(&self, from: usize, to: usize) -> &Ring {
        assert!(from < self.lent.len() && size_of::<Ring>() == RING_BYTES);
        // SAFETY: the ring lies inside the window, aligned and zeroed at the start, and every process
        // accesses it only through atomics.
        unsafe { &*self.window.address(to, from * RING_BYTES, RING_BYTES).cast() }
    }

    /// The longest message worth a block of its own.
    pub fn longest(&self) -> usize {
        self.arena.len() / 3
    }

    /// Copies the parts into a new block for `to`, and returns its offset, if there is room.
    pub fn lend(&mut self, to: usize, parts: [&[u8]; 2]) -> Option<usize> {
        let length = parts[0].len() + parts[1].len();
        let size = UNIT + length.next_multiple_of(UNIT);
        self.reclaim(to);
        let block = self.free.take(size).or_else(|| {
            (0..self.lent.len()).for_each(|receiver| self.reclaim(receiver));
            self.free.take(size)
        })?;
        let offset = self.arena.start + block.start;
        flag(&self.window, self.own, offset).store(0, Ordering::Relaxed);
        let start = self.window.address(self.own, offset + UNIT, length);
        // SAFETY: the range is inside the block. That was free, so its last reader is done with it.
        bulk::write(unsafe { std::slice::from_raw_parts_mut(start.cast(), length) }, parts);
        self.lent[to].push_back(block);
        Some(offset)
    }

    fn reclaim(&mut self, receiver: usize) {
        while let Some(block) = self.lent[receiver].front()
            && flag(&self.window, self.own, self.arena.start + block.start).load(Ordering::Acquire)
                == 1
        {
            self.free.give_back(block.clone());
            self.lent[receiver].pop_front();
        }
    }

    /// The block that `owner` named in its ring to us, once.
    pub fn borrow(&self, owner: usize, offset: usize, length: usize) -> Lease {
        Lease { window: self.window.clone(), owner, offset, length }
    }

    /// Once no lease is left. Collective.
    pub fn close(self) -> Result<()> {
        Arc::into_inner(self.window).expect("no message outlives its run").free()
    }
}

impl Lease {
    #[inline]
    pub fn bytes(&self) -> &[u8] {
        // SAFETY: the range is inside the window, which we keep mapped. Its owner wrote it before the
        // slot that named it, and does not write it again until we are dropped.
        unsafe {
            std::slice::from_raw_parts(
                self.window.address(self.owner, self.offset + UNIT, self.length),
                self.length,
            )
        }
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        flag(&self.window, self.owner, self.offset).store(1, Ordering::Release);
    }
}
