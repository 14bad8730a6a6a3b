//! A back end's side of a stream.

use std::fmt;
use std::marker::PhantomData;
use std::rc::Rc;
use std::time::Duration;

use super::node::{Hold, StreamId};
use super::protocol::Station;
use crate::{Error, Result, Wire, codec};

/// A back end's side of a stream, from [`Network::accept`](super::Network::accept). It receives packets of type
/// `D`, and sends values of type `U`.
///
/// Dropping it closes this side. What it has sent still arrives, and later waves go on without it.
///
/// ```
/// # use armi::stream::{Mean, Network, Tree};
/// # armi::Runtime::threads(3).run(|world| {
/// let network = Network::new(world, Tree::flat())?;
/// if network.is_front_end() {
///     let loads = network.stream("loads", Mean).open::<()>()?;
///     let mut means = Vec::new();
///     while let Some(wave) = loads.recv()? {
///         means.push(wave.value);
///     }
///     assert_eq!(means, [1.5, 3.0]);
/// } else {
///     let loads = network.accept::<(), f64>("loads")?;
///     loads.send(world.rank() as f64)?;
///     loads.send(2.0 * world.rank() as f64)?;
/// }
/// # Ok(()) })?; Ok::<(), armi::Error>(())
/// ```
pub struct BackEnd<D, U> {
    hold: Rc<Hold>,
    id: StreamId,
    types: PhantomData<fn(U) -> D>,
}

impl<D: Wire, U: 'static> BackEnd<D, U> {
    pub(super) fn new(hold: Rc<Hold>, id: StreamId) -> Self {
        Self { hold, id, types: PhantomData }
    }

    /// Sends this back end's part of its next wave. One-sided; waits while the front end's program is a whole
    /// [window](super::StreamBuilder::window) behind in receiving.
    ///
    /// It is an error if the filter refuses the value, or if the stream [is over](Self::is_over).
    #[track_caller]
    pub fn send(&self, value: U) -> Result<()> {
        let node = &self.hold.node;
        node.group.wait_until_as("BackEnd::send", || self.has_room())?;
        node.look(self.id, Station::outcome)?;
        if self.is_over() {
            let name = self.name();
            return Err(Error::misuse(format_args!("the front end has ended the stream `{name}`")));
        }
        node.act(self.id, |station, context| {
            let payload = station.filters.lift(context.group.rank(), Box::new(value))?;
            station.send_up(context, payload);
            Ok(())
        })?
    }

    /// Whether [`send`](Self::send) would return at once. Local; does not wait or poll.
    pub fn has_room(&self) -> bool {
        self.hold.node.look(self.id, Station::can_send_up)
    }

    /// Returns the front end's next packet, or `None` once the front end has finished or ended the stream.
    /// One-sided; waits.
    ///
    /// If a death has ended the stream, the error is of kind [`Lost`](crate::ErrorKind::Lost).
    #[track_caller]
    pub fn recv(&self) -> Result<Option<D>> {
        let node = &self.hold.node;
        node.group.wait_until_as("BackEnd::recv", || self.is_ready())?;
        match node.act(self.id, |station, _| station.take_item())? {
            Some(packet) => codec::unpack(&packet).map(Some),
            None => node.look(self.id, Station::outcome).map(|()| None),
        }
    }

    /// Whether [`recv`](Self::recv) would return at once. Local; does not wait or poll.
    pub fn is_ready(&self) -> bool {
        self.hold.node.look(self.id, Station::can_take_item)
    }

    /// Waits until the stream [is ready](Self::is_ready), but gives up after `time`, and then returns false.
    /// One-sided; waits.
    #[track_caller]
    pub fn wait_timeout(&self, time: Duration) -> Result<bool> {
        self.hold.node.group.wait_until_timeout(time, || self.is_ready())
    }

    /// Whether the front end, or a death, is known to have ended the stream. Local; does not wait or poll.
    pub fn is_over(&self) -> bool {
        !self.hold.node.look(self.id, Station::is_flowing)
    }
}

impl<D, U> BackEnd<D, U> {
    fn name(&self) -> String {
        self.hold.node.look(self.id, |station| station.terms.name.clone())
    }
}

impl<D, U> Drop for BackEnd<D, U> {
    fn drop(&mut self) {
        self.hold.node.release(self.id, |station, _| station.close_back_end());
    }
}

impl<D, U> fmt::Debug for BackEnd<D, U> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("BackEnd").field(&self.name()).finish()
    }
}
