//! What happens to packets on their way up and down.

mod erased;
mod reductions;
mod stateful;

use serde::{Deserialize, Serialize};

pub(super) use erased::{Bytes, Filters, Types, unpack_filters};
pub use reductions::{Concat, Histogram, Max, Mean, Min, Sum};
pub use stateful::{Running, Union};

use crate::{Result, Wire};

/// An upward filter without state: an associative and commutative way to combine packets.
///
/// Every reduction is a [`Filter`] that is [recoverable](Filter::RECOVERABLE).
///
/// ```
/// #[derive(serde::Serialize, serde::Deserialize)]
/// struct Hottest;
///
/// impl armi::stream::Reduction for Hottest {
///     type Input = u32;
///     type Packet = (u32, usize);
///     type Output = usize;
///
///     fn lift(&self, rank: usize, degrees: u32) -> armi::Result<(u32, usize)> {
///         Ok((degrees, rank))
///     }
///
///     fn combine(&self, a: (u32, usize), b: (u32, usize)) -> (u32, usize) {
///         a.max(b)
///     }
///
///     fn finish(&self, (_, rank): (u32, usize)) -> usize {
///         rank
///     }
/// }
/// ```
pub trait Reduction: Wire {
    /// What a back end sends.
    type Input: 'static;
    /// What travels up the tree.
    type Packet: Wire;
    /// What the front end receives.
    type Output: 'static;

    /// Makes a packet, on the back end `rank`. An error is returned by its `send`.
    fn lift(&self, rank: usize, input: Self::Input) -> Result<Self::Packet>;

    /// Makes one packet of two.
    fn combine(&self, a: Self::Packet, b: Self::Packet) -> Self::Packet;

    /// Makes the result, on the front end.
    fn finish(&self, packet: Self::Packet) -> Self::Output;
}

/// An upward filter that may keep state.
///
/// Every location on the stream gets a copy of the value with which the stream was opened. A filter
/// runs like a method: it may not wait.
pub trait Filter: Wire {
    /// What a back end sends.
    type Input: 'static;
    /// What travels up the tree.
    type Packet: Wire;
    /// What the front end receives.
    type Output: 'static;

    /// Whether the stream goes on when an inner location dies. If not, it ends with an error.
    ///
    /// The dead filter's state then lives on in its neighbours: what it had passed on is in its
    /// parent's, and the rest is sent again by its children. So this may be true only if
    /// [`merge`](Self::merge) holds nothing back and repeats nothing: its packet stands for just
    /// the packets that it was given. It may leave out what it has already passed on, in this wave
    /// or an earlier one, if a repeat would change nothing.
    const RECOVERABLE: bool = false;

    /// Makes a packet, on the back end `rank`. An error is returned by its `send`.
    fn lift(&mut self, rank: usize, input: Self::Input) -> Result<Self::Packet>;

    /// Makes one packet of those that have gathered for `wave`, on every location from the back end
    /// to the front end. There is at least one, and they are in the order of the tree.
    fn merge(&mut self, wave: u64, packets: Vec<Self::Packet>) -> Self::Packet;

    /// Makes the result, on the front end.
    fn finish(&mut self, packet: Self::Packet) -> Self::Output;
}

impl<R: Reduction> Filter for R {
    type Input = R::Input;
    type Packet = R::Packet;
    type Output = R::Output;

    const RECOVERABLE: bool = true;

    fn lift(&mut self, rank: usize, input: R::Input) -> Result<R::Packet> {
        Reduction::lift(self, rank, input)
    }

    fn merge(&mut self, _wave: u64, packets: Vec<R::Packet>) -> R::Packet {
        packets.into_iter().reduce(|a, b| self.combine(a, b)).expect("a wave has a packet")
    }

    fn finish(&mut self, packet: R::Packet) -> R::Output {
        Reduction::finish(self, packet)
    }
}

/// A downward filter for packets of type `D`, which may keep state.
///
/// Every location on the stream gets a copy of the value with which the stream was opened.
pub trait DownFilter<D>: Wire {
    /// Whether the stream goes on when an inner location dies. If not, it ends with an error.
    ///
    /// Packets then pass the dead filter by. So this may be true only if each back end gets the same
    /// without it, as when filters only prune what the back ends below them do not need.
    const RECOVERABLE: bool = false;

    /// Transforms a packet, or drops it, on every location from the front end to the back end.
    /// `back_ends` are the stream's ranks at and below this location, in ascending order.
    fn filter(&mut self, packet: D, back_ends: &[usize]) -> Option<D>;
}

/// The downward filter of a stream that has none.
#[derive(Serialize, Deserialize)]
pub(super) struct Unchanged;

impl<D> DownFilter<D> for Unchanged {
    const RECOVERABLE: bool = true;

    fn filter(&mut self, packet: D, _back_ends: &[usize]) -> Option<D> {
        Some(packet)
    }
}
