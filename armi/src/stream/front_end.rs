//! The front end's side of a stream.

use std::fmt;
use std::marker::PhantomData;
use std::rc::Rc;
use std::time::Duration;

use super::node::{Hold, StreamId};
use super::protocol::{Delivery, Item, Seats, Station};
use crate::{Error, Plain, Result, Wire, codec};

/// The front end's side of a stream. It sends packets of type `D` to all back ends, and receives waves whose values
/// have type `O`.
///
/// Dropping it ends the stream. The back ends still receive what it has sent, but they can send no more.
///
/// ```
/// # use armi::stream::{Max, Network, Tree};
/// # armi::Runtime::threads(3).run(|world| {
/// let network = Network::new(world, Tree::flat())?;
/// if network.is_front_end() {
///     let highest = network.stream("highest", Max::<usize>::new()).open::<usize>()?;
///     highest.send(&10)?;
///     assert_eq!(highest.recv()?.expect("the back ends answer").value, 20);
/// } else {
///     let highest = network.accept::<usize, usize>("highest")?;
///     while let Some(factor) = highest.recv()? {
///         highest.send(factor * world.rank())?;
///     }
/// }
/// # Ok(()) })?; Ok::<(), armi::Error>(())
/// ```
pub struct FrontEnd<D, O> {
    hold: Rc<Hold>,
    id: StreamId,
    /// The back ends' ranks, by seat.
    seated: Rc<[usize]>,
    types: PhantomData<fn(D) -> O>,
}

impl<D: Wire, O: 'static> FrontEnd<D, O> {
    pub(super) fn new(hold: Rc<Hold>, id: StreamId, seated: Rc<[usize]>) -> Self {
        Self { hold, id, seated, types: PhantomData }
    }

    /// Sends a packet to all back ends. Each receives it once, and in order. One-sided; waits while one of them is
    /// a whole [window](super::StreamBuilder::window) behind.
    #[track_caller]
    pub fn send(&self, packet: &D) -> Result<()> {
        let node = &self.hold.node;
        if node.look(self.id, Station::is_finished) {
            return Err(Error::misuse("the front end sends on a stream that it has finished"));
        }
        let item = Item::Packet(Plain(codec::to_bytes(packet)?));
        node.group.wait_until_as("FrontEnd::send", || self.has_room())?;
        node.look(self.id, Station::outcome)?;
        node.act(self.id, |station, context| station.pass_down(context, item))?
    }

    /// Whether [`send`](Self::send) would return at once. Local; does not wait or poll.
    pub fn has_room(&self) -> bool {
        self.hold.node.look(self.id, Station::can_send_down)
    }

    /// Tells the back ends that no more packets come: their `recv` returns `None` after the last.
    /// They can still send. One-sided; does not wait.
    pub fn finish(&self) -> Result<()> {
        self.hold.node.act(self.id, |station, context| match station.is_finished() {
            true => Ok(()),
            false => station.pass_down(context, Item::Finish),
        })?
    }

    /// Returns the next wave, or `None` once every back end has closed or died. One-sided; waits.
    ///
    /// If the stream cannot recover from a death, it first returns the waves that were complete, and then an error
    /// of kind [`Lost`](crate::ErrorKind::Lost).
    #[track_caller]
    pub fn recv(&self) -> Result<Option<Wave<O>>> {
        let node = &self.hold.node;
        node.group.wait_until_as("FrontEnd::recv", || self.is_ready())?;
        let Some(Delivery { wave, seats, value }) = node.act(self.id, Station::take_wave)? else {
            return node.look(self.id, Station::outcome).map(|()| None);
        };
        let value = *value.downcast().expect("the stream's filter makes this type");
        Ok(Some(Wave { number: wave, value, seats, seated: self.seated.clone() }))
    }

    /// Whether [`recv`](Self::recv) would return at once. Local; does not wait or poll.
    pub fn is_ready(&self) -> bool {
        self.hold.node.look(self.id, Station::can_take_wave)
    }

    /// Waits until the stream [is ready](Self::is_ready), but gives up after `time`, and then returns false.
    /// One-sided; waits.
    #[track_caller]
    pub fn wait_timeout(&self, time: Duration) -> Result<bool> {
        self.hold.node.group.wait_until_timeout(time, || self.is_ready())
    }
}

impl<D, O> Drop for FrontEnd<D, O> {
    fn drop(&mut self) {
        self.hold.node.release(self.id, Station::close_front_end);
    }
}

impl<D, O> fmt::Debug for FrontEnd<D, O> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = self.hold.node.look(self.id, |station| station.terms.name.clone());
        f.debug_tuple("FrontEnd").field(&name).finish()
    }
}

/// The packets that back ends have sent with the same number, combined into one value. Its methods are local, and
/// do not wait.
///
/// ```
/// # use armi::stream::{Network, Sum, Tree};
/// # armi::Runtime::threads(4).run(|world| {
/// let network = Network::new(world, Tree::flat())?;
/// if network.is_front_end() {
///     let votes = network.stream("votes", Sum::<u32>::new()).open::<()>()?;
///     let wave = votes.recv()?.expect("two back ends vote");
///     assert_eq!((wave.number, wave.value), (0, 2));
///     assert_eq!((wave.senders(), wave.missing()), (vec![1, 2], vec![3]));
/// } else {
///     let votes = network.accept::<(), u32>("votes")?;
///     if world.rank() < 3 {
///         votes.send(1)?;
///     }
/// }
/// # Ok(()) })?; Ok::<(), armi::Error>(())
/// ```
#[derive(Clone)]
pub struct Wave<O> {
    /// The wave's number, which is how many packets each of its senders had sent before.
    pub number: u64,
    /// What the filter made of the packets.
    pub value: O,
    seats: Seats,
    seated: Rc<[usize]>,
}

impl<O> Wave<O> {
    /// Whether every back end of the stream is among the senders.
    pub fn is_complete(&self) -> bool {
        self.seats.len() == self.seated.len()
    }

    /// The ranks whose packets are in the value, in ascending order.
    pub fn senders(&self) -> Vec<usize> {
        self.ranks(&self.seats)
    }

    /// The stream's back ends that are not among the senders, in ascending order. With
    /// [`WaitForAll`](super::Synchrony::WaitForAll), these have closed or died.
    pub fn missing(&self) -> Vec<usize> {
        self.ranks(&self.seats.complement(self.seated.len() as u32))
    }

    fn ranks(&self, seats: &Seats) -> Vec<usize> {
        let mut ranks: Vec<_> = seats.ranges().flatten().map(|s| self.seated[s as usize]).collect();
        ranks.sort_unstable();
        ranks
    }
}

impl<O: fmt::Debug> fmt::Debug for Wave<O> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Wave")
            .field("number", &self.number)
            .field("value", &self.value)
            .field("missing", &self.missing())
            .finish()
    }
}
