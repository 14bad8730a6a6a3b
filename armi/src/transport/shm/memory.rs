//! What lies where in the shared window, and who may touch it when.
//!
//! A process's segment holds a ring from every other, and then its arena. The owner of an arena
//! writes a message into a block of it, and names the block in a ring. From then on only the
//! receiver touches the block, until it sets the flag at the block's start, or it is certain that the
//! receiver will never look at it again.

#![allow(unsafe_code)]

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Once};

use super::ring::{Ring, Slot};
use crate::error::Result;
use crate::ranges::Ranges;
use crate::transport::bulk;
use crate::transport::mpi::{Comm, Window};

/// Blocks are multiples of this, and the first such unit holds the flag.
const UNIT: usize = 128;
/// The arena is claimed in steps of this, as it comes into use.
const CLAIM: usize = 64 << 10;

/// The sizes within one process's segment.
#[derive(Clone, Copy)]
struct Layout {
    /// The slots of one ring, and its header.
    ring_length: usize,
    arena_start: usize,
    arena_bytes: usize,
}

impl Layout {
    fn of(processes: usize) -> Self {
        // A process has a ring from every other, so past 32 processes the rings share 4,096 slots.
        let ring_length = 1 + (1 << (4096 / processes).clamp(2, 128).ilog2());
        // Containers often allow only 64 MiB of shared memory.
        let arena_bytes = ((32 << 20) / processes).clamp(1 << 20, 8 << 20) / UNIT * UNIT;
        Self { ring_length, arena_start: processes * ring_length * size_of::<Slot>(), arena_bytes }
    }

    fn segment_bytes(self) -> usize {
        self.arena_start + self.arena_bytes
    }
}

pub(super) struct Memory {
    window: Arc<Window>,
    own: usize,
    layout: Layout,
    /// Blocks are relative to the arena's start.
    free: Ranges,
    /// How much of the arena is known to have memory behind it.
    claimed: usize,
    /// False once the system has refused more.
    may_claim: bool,
    /// For each receiver, the blocks that it has been lent, oldest first.
    lent: Vec<VecDeque<Loan>>,
}

struct Loan {
    block: Range<usize>,
    /// The position of the slot that names it.
    position: u64,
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
    /// Collective over `node`. The inner error says why the node has to do without.
    pub fn new(node: &Comm) -> Result<Result<Self>> {
        let layout = Layout::of(node.size);
        let window = Window::allocate(node, layout.segment_bytes(), layout.arena_start)?;
        Ok(window.map(|window| Self {
            window: Arc::new(window),
            own: node.rank,
            layout,
            free: Ranges::new(layout.arena_bytes),
            claimed: 0,
            may_claim: true,
            lent: (0..node.size).map(|_| VecDeque::new()).collect(),
        }))
    }

    #[inline]
    pub fn ring(&self, from: usize, to: usize) -> &Ring {
        assert!(from < self.lent.len());
        let length = self.layout.ring_length;
        let bytes = length * size_of::<Slot>();
        let start = self.window.address(to, from * bytes, bytes);
        // SAFETY: the ring lies inside the window, aligned and zeroed at the start, and every process
        // accesses it only through atomics.
        unsafe { std::slice::from_raw_parts(start.cast(), length) }
    }

    /// The longest message worth a block of its own.
    pub fn longest(&self) -> usize {
        self.layout.arena_bytes / 3
    }

    /// Copies the parts into a new block, and returns its offset, if there is room. The block is to
    /// be named at `position` of the ring to `to`.
    pub fn lend(&mut self, to: usize, position: u64, parts: [&[u8]; 2]) -> Option<usize> {
        let length = parts[0].len() + parts[1].len();
        let size = UNIT + length.next_multiple_of(UNIT);
        self.reclaim(to);
        let block = self.take(size).or_else(|| {
            (0..self.lent.len()).for_each(|receiver| self.reclaim(receiver));
            self.take(size)
        })?;
        let offset = self.layout.arena_start + block.start;
        flag(&self.window, self.own, offset).store(0, Ordering::Relaxed);
        let start = self.window.address(self.own, offset + UNIT, length);
        // SAFETY: the range is inside the block. That was free, so its last reader is done with it.
        bulk::write(unsafe { std::slice::from_raw_parts_mut(start.cast(), length) }, parts);
        self.lent[to].push_back(Loan { block, position });
        Some(offset)
    }

    #[inline]
    fn take(&mut self, size: usize) -> Option<Range<usize>> {
        let block = self.free.take(size)?;
        if block.end > self.claimed && !self.claim_up_to(block.end) {
            self.free.give_back(block);
            return None;
        }
        Some(block)
    }

    #[cold]
    fn claim_up_to(&mut self, end: usize) -> bool {
        if self.may_claim {
            let Layout { arena_start, arena_bytes, .. } = self.layout;
            let end = end.next_multiple_of(CLAIM).min(arena_bytes);
            // SAFETY: no block beyond `claimed` has been lent.
            match unsafe { self.window.claim(arena_start + self.claimed..arena_start + end) } {
                Ok(()) => self.claimed = end,
                Err(why) => {
                    self.may_claim = false;
                    static ONCE: Once = Once::new();
                    ONCE.call_once(|| {
                        eprintln!(
                            "armi: warning: {why}, so long messages within this node may be slow"
                        );
                    });
                }
            }
        }
        self.may_claim
    }

    fn reclaim(&mut self, receiver: usize) {
        while let Some(Loan { block, .. }) = self.lent[receiver].front()
            && flag(&self.window, self.own, self.layout.arena_start + block.start)
                .load(Ordering::Acquire)
                == 1
        {
            self.free.give_back(block.clone());
            self.lent[receiver].pop_front();
        }
    }

    /// Takes back the blocks that are named from `position` on in the ring to `receiver`, which
    /// must be certain never to look at them: it is dead, or will find that ring closed.
    pub fn recall(&mut self, receiver: usize, position: u64) {
        let loans = &mut self.lent[receiver];
        let kept = loans.partition_point(|loan| loan.position < position);
        loans.drain(kept..).for_each(|loan| self.free.give_back(loan.block));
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

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    #[test]
    fn small_nodes_have_full_rings() {
        assert_eq!(Layout::of(2).arena_bytes, 8 << 20);
        assert!((2..=32).all(|processes| Layout::of(processes).ring_length == 1 + 128));
    }

    #[test]
    fn a_segment_does_not_grow_with_the_number_of_processes() {
        for processes in 32..=2048 {
            let layout = Layout::of(processes);
            assert!((layout.ring_length - 1).is_power_of_two());
            assert!(layout.segment_bytes() <= 1792 << 10, "{processes} processes");
        }
    }
}
