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
/// use armi::stream::{Network, Reduction, Tree};
///
/// /// Finds the rank that has the highest temperature.
/// #[derive(serde::Serialize, serde::Deserialize)]
/// struct Hottest;
///
/// impl Reduction for Hottest {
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
///
/// # armi::Runtime::threads(4).run(|world| {
/// let network = Network::new(world, Tree::fan_out(2))?;
/// if network.is_front_end() {
///     let hottest = network.stream("heat", Hottest).open::<()>()?;
///     assert_eq!(hottest.recv()?.expect("the back ends send").value, 2);
/// } else {
///     network.accept::<(), u32>("heat")?.send([0, 40, 70, 55][world.rank()])?;
/// }
/// # Ok(()) })?; Ok::<(), armi::Error>(())
/// ```
pub trait Reduction: Wire {
    /// What a back end sends.
    type Input: 'static;
    /// What travels up the tree.
    type Packet: Wire;
    /// What the front end receives.
    type Output: 'static;

    /// Turns the value that the back end `rank` sends into a packet. If this fails, the back end's `send` returns
    /// the error.
    fn lift(&self, rank: usize, input: Self::Input) -> Result<Self::Packet>;

    /// Combines two packets into one.
    fn combine(&self, a: Self::Packet, b: Self::Packet) -> Self::Packet;

    /// Turns a wave's packet into the value that the front end receives. It runs on the front end.
    fn finish(&self, packet: Self::Packet) -> Self::Output;
}

/// Combines packets on their way up the tree, and may keep state. A filter without state is easier to write as a
/// [`Reduction`].
///
/// Every location on the stream gets its own copy of the filter with which the stream was opened. A filter runs
/// like a method, so it may not wait.
pub trait Filter: Wire {
    /// What a back end sends.
    type Input: 'static;
    /// What travels up the tree.
    type Packet: Wire;
    /// What the front end receives.
    type Output: 'static;

    /// Whether the stream goes on when an inner location dies. If not, it ends with an error.
    ///
    /// The state of the dead location's filter is not restored. Its parent already has what it had passed on, and
    /// its children send the rest again. So this may be true only if [`merge`](Self::merge) holds nothing back and
    /// repeats nothing: the packet that it returns must stand for exactly the packets that it was given. It may
    /// leave out what it has already passed on, in this wave or an earlier one, if a repeat would change nothing.
    const RECOVERABLE: bool = false;

    /// Turns the value that the back end `rank` sends into a packet. If this fails, the back end's `send` returns
    /// the error.
    fn lift(&mut self, rank: usize, input: Self::Input) -> Result<Self::Packet>;

    /// Combines the packets that have gathered for `wave` into one. It runs on every location from the back end to
    /// the front end. There is at least one packet, and they are in the order of the tree.
    fn merge(&mut self, wave: u64, packets: Vec<Self::Packet>) -> Self::Packet;

    /// Turns a wave's packet into the value that the front end receives. It runs on the front end.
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

/// Changes or drops packets of type `D` on their way down the tree, and may keep state.
///
/// Every location on the stream gets its own copy of the filter with which the stream was opened.
///
/// ```
/// use armi::stream::{DownFilter, Network, Sum, Tree};
///
/// /// Passes a packet only towards the rank that it names.
/// #[derive(serde::Serialize, serde::Deserialize)]
/// struct Addressed;
///
/// impl DownFilter<usize> for Addressed {
///     fn filter(&mut self, to: usize, back_ends: &[usize]) -> Option<usize> {
///         back_ends.contains(&to).then_some(to)
///     }
/// }
///
/// # armi::Runtime::threads(3).run(|world| {
/// let network = Network::new(world, Tree::flat())?;
/// if network.is_front_end() {
///     network.stream("mail", Sum::<u8>::new()).open_with(Addressed)?.send(&2)?;
/// } else {
///     let mail = network.accept::<usize, u8>("mail")?;
///     assert_eq!(mail.recv()?, (world.rank() == 2).then_some(2));
/// }
/// # Ok(()) })?; Ok::<(), armi::Error>(())
/// ```
pub trait DownFilter<D>: Wire {
    /// Whether the stream goes on when an inner location dies. If not, it ends with an error.
    ///
    /// After such a death, packets skip the dead location's filter. So this may be true only if each back end gets
    /// the same packets without that filter. That holds when filters only remove what the back ends below them do
    /// not need.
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
