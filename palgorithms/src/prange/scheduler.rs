//! Which of the subranges that may run goes first.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use super::region::Subrange;

/// Stands for a subrange whose predecessors are done. It cannot be copied, so a subrange cannot be
/// run twice.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ready(pub(super) u32);

impl Ready {
    /// The subrange's position in [`PRange::local`](super::PRange::local). Local.
    pub fn local_index(&self) -> usize {
        self.0 as usize
    }
}

/// Orders the subranges that are ready on one location. Its methods are local.
///
/// ```
/// use palgorithms::prange::{Ready, Scheduler, Subrange};
///
/// /// Runs what became ready last, while its inputs are still in the cache.
/// struct DepthFirst(Vec<Ready>);
///
/// impl<const N: usize> Scheduler<N> for DepthFirst {
///     fn push(&mut self, ready: Ready, _: &Subrange<N>) {
///         self.0.push(ready);
///     }
///
///     fn pop(&mut self) -> Option<Ready> {
///         self.0.pop()
///     }
/// }
/// ```
pub trait Scheduler<const N: usize> {
    /// Takes a subrange that has become ready. Those without predecessors come first, in row-major
    /// order.
    fn push(&mut self, ready: Ready, subrange: &Subrange<N>);

    /// Returns the subrange to run next. It is an error to return `None` while the scheduler still holds one.
    fn pop(&mut self) -> Option<Ready>;
}

impl<const N: usize, S: Scheduler<N> + ?Sized> Scheduler<N> for &mut S {
    fn push(&mut self, ready: Ready, subrange: &Subrange<N>) {
        (**self).push(ready, subrange);
    }

    fn pop(&mut self) -> Option<Ready> {
        (**self).pop()
    }
}

/// The default scheduler: subranges take turns in the order in which they became ready, so chains
/// of dependences that are independent of each other advance side by side.
#[derive(Debug, Default)]
pub struct RoundRobin {
    queue: VecDeque<Ready>,
}

impl<const N: usize> Scheduler<N> for RoundRobin {
    fn push(&mut self, ready: Ready, _: &Subrange<N>) {
        self.queue.push_back(ready);
    }

    fn pop(&mut self) -> Option<Ready> {
        self.queue.pop_front()
    }
}

/// Runs the ready subrange of the greatest priority first, and among equals the first in row-major
/// order.
pub struct ByPriority<F, P> {
    priority: F,
    heap: BinaryHeap<(P, Reverse<Ready>)>,
}

impl<F, P: Ord> ByPriority<F, P> {
    /// A scheduler that asks `priority` about each subrange when it becomes ready. Local.
    pub fn new<const N: usize>(priority: F) -> Self
    where
        F: FnMut(&Subrange<N>) -> P,
    {
        Self { priority, heap: BinaryHeap::new() }
    }
}

impl<const N: usize, F: FnMut(&Subrange<N>) -> P, P: Ord> Scheduler<N> for ByPriority<F, P> {
    fn push(&mut self, ready: Ready, subrange: &Subrange<N>) {
        self.heap.push(((self.priority)(subrange), Reverse(ready)));
    }

    fn pop(&mut self) -> Option<Ready> {
        self.heap.pop().map(|(_, Reverse(ready))| ready)
    }
}
