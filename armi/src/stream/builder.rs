//! Describing a stream, and opening it.

use super::filter::Unchanged;
use super::node::Kind;
use super::protocol::{Roster, Terms};
use super::{DownFilter, Filter, FrontEnd, Network, Synchrony};
use crate::{Error, Plain, Result, Wire, codec};

const DEFAULT_WINDOW: usize = 32;

/// The settings of a stream that has not been opened yet, from [`Network::stream`]. Only [`open`](Self::open) and
/// [`open_with`](Self::open_with) communicate. The other methods are local, and do not wait.
///
/// ```
/// # use armi::stream::{Concat, Network, Tree};
/// # armi::Runtime::threads(4).run(|world| {
/// let network = Network::new(world, Tree::flat())?;
/// if network.is_front_end() {
///     let odd = network.stream("odd", Concat::<usize>::new()).back_ends([1, 3]).window(4);
///     assert_eq!(odd.open::<()>()?.recv()?.expect("they send").value, [1, 3]);
/// } else if world.rank() % 2 == 1 {
///     network.accept::<(), usize>("odd")?.send(world.rank())?;
/// }
/// # Ok(()) })?; Ok::<(), armi::Error>(())
/// ```
#[derive(Debug)]
#[must_use = "a stream does nothing until it is opened"]
pub struct StreamBuilder<'a, F> {
    network: &'a Network,
    name: String,
    filter: F,
    back_ends: Option<Vec<usize>>,
    synchrony: Synchrony,
    window: usize,
}

impl<'a, F: Filter> StreamBuilder<'a, F> {
    pub(super) fn new(network: &'a Network, name: &str, filter: F) -> Self {
        let (name, synchrony) = (name.to_owned(), Synchrony::default());
        Self { network, name, filter, back_ends: None, synchrony, window: DEFAULT_WINDOW }
    }

    /// Chooses the back ends. By default they are all members but the front end.
    pub fn back_ends(self, ranks: impl IntoIterator<Item = usize>) -> Self {
        Self { back_ends: Some(ranks.into_iter().collect()), ..self }
    }

    /// Chooses how waves are gathered. The default is [`Synchrony::WaitForAll`].
    pub fn synchrony(self, synchrony: Synchrony) -> Self {
        Self { synchrony, ..self }
    }

    /// Sets how many packets a sender may be ahead of its receivers, in either direction. The
    /// default is 32.
    pub fn window(self, packets: usize) -> Self {
        Self { window: packets, ..self }
    }

    /// Opens the stream, with packets of type `D` going down. One-sided; does not wait.
    #[track_caller]
    pub fn open<D: Wire>(self) -> Result<FrontEnd<D, F::Output>> {
        self.open_with(Unchanged)
    }

    /// Like [`open`](Self::open), with a filter for the packets that go down. One-sided; does not
    /// wait.
    #[track_caller]
    pub fn open_with<D: Wire, G: DownFilter<D>>(self, down: G) -> Result<FrontEnd<D, F::Output>> {
        let Self { network, name, filter, back_ends, synchrony, window } = self;
        let (node, front_end, size) =
            (&network.hold.node, network.front_end(), network.group().size());
        if !network.is_front_end() {
            return Err(Error::misuse(format_args!(
                "only the front end, rank {front_end}, can open the stream `{name}`"
            )));
        }
        if window == 0 {
            return Err(Error::misuse(format_args!(
                "the stream `{name}` needs a window of at least 1"
            )));
        }
        let ranks =
            back_ends.unwrap_or_else(|| (0..size).filter(|&rank| rank != front_end).collect());
        if let Some(rank) = ranks.iter().find(|&&rank| rank >= size) {
            return Err(Error::misuse(format_args!(
                "the stream `{name}` has the back end {rank}, in a network of {size}"
            )));
        }
        let mut positions: Vec<_> = ranks.iter().map(|&rank| node.layout.position(rank)).collect();
        positions.sort_unstable();
        positions.dedup();
        let seated = positions.iter().map(|&position| node.layout.rank_at(position)).collect();

        let filters = Plain(codec::to_bytes(&(filter, down))?);
        let terms = Terms { name, synchrony, window: window as u64, filters };
        let roster = Roster { first_seat: 0, positions: Plain(positions) };
        let id = node.open(Kind::of::<F, G, D>(), terms, roster)?;
        Ok(FrontEnd::new(network.hold.clone(), id, seated))
    }
}
