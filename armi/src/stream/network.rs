//! A tree over a group, on which streams are opened and accepted.

use std::fmt;
use std::rc::Rc;

use super::filter::Types;
use super::node::Hold;
use super::protocol::{Layout, Role, Station};
use super::{BackEnd, Filter, NetworkStats, StreamBuilder, Tree};
use crate::{Error, Group, Result, Wire};

/// A tree over the members of a group, which carries streams. Any member may be a back end, even an inner member of
/// the tree or the front end itself.
///
/// Dropping it closes this location's end of every stream that it has not accepted, including streams that are
/// opened later. The location still passes on the packets of others.
///
/// ```
/// # use armi::stream::{Network, Tree};
/// # armi::Runtime::threads(5).run(|world| {
/// let network = Network::new(world, Tree::fan_out(2))?;
/// assert_eq!(network.front_end(), 0);
/// assert_eq!(network.children(1), [3, 4]);
/// assert_eq!(network.leaves(), [2, 3, 4]);
/// # Ok(()) })?; Ok::<(), armi::Error>(())
/// ```
pub struct Network {
    pub(super) hold: Rc<Hold>,
}

impl Network {
    /// Arranges the members of `group` in `tree`. Collective; waits. Nothing else on a network is collective.
    ///
    /// Like any collective, it may fail on only some members if one is lost meanwhile: see [`Group::retry`].
    #[track_caller]
    pub fn new(group: &Group, tree: Tree) -> Result<Self> {
        let _operation = crate::operation("Network::new");
        group.agree("the network's tree", tree.clone())?;
        let layout = Layout::new(&tree.parents(group)?)?;
        Ok(Self { hold: Rc::new(Hold::register(&group.tolerant()?, layout)) })
    }

    /// The network's members, as a [tolerant](Group::tolerant) group. Use it to wait until one of several streams
    /// is ready, and to poll in a long computation. Local; does not wait.
    pub fn group(&self) -> &Group {
        &self.hold.node.group
    }

    /// The rank at the root of the tree. Local; does not wait.
    pub fn front_end(&self) -> usize {
        self.hold.node.layout.root()
    }

    /// Whether this location is the front end. Local; does not wait.
    pub fn is_front_end(&self) -> bool {
        self.group().rank() == self.front_end()
    }

    /// The parent of `rank` in the original tree, whatever has been lost since. Local; does not wait.
    ///
    /// # Panics
    /// If there is no such member.
    #[track_caller]
    pub fn parent(&self, rank: usize) -> Option<usize> {
        self.layout_with(rank).parent(rank)
    }

    /// The children of `rank` in the original tree, in ascending order. Local; does not wait.
    ///
    /// # Panics
    /// If there is no such member.
    #[track_caller]
    pub fn children(&self, rank: usize) -> Vec<usize> {
        self.layout_with(rank).children(rank).collect()
    }

    /// The ranks that have no children, in ascending order. Local; does not wait.
    pub fn leaves(&self) -> Vec<usize> {
        let layout = &self.hold.node.layout;
        (0..self.group().size()).filter(|&rank| layout.subtree(rank).len() == 1).collect()
    }

    #[track_caller]
    fn layout_with(&self, rank: usize) -> &Layout {
        let size = self.group().size();
        assert!(rank < size, "there is no rank {rank} in a network of {size}");
        &self.hold.node.layout
    }

    /// Begins to describe a new stream, on the front end. `filter` combines the packets that come up, and the back
    /// ends [`accept`](Self::accept) the stream by its `name`. Local; does not wait.
    pub fn stream<F: Filter>(&self, name: &str, filter: F) -> StreamBuilder<'_, F> {
        StreamBuilder::new(self, name, filter)
    }

    /// Returns this back end's side of the stream called `name`. If there are several, it takes the earliest that
    /// it has not yet accepted. One-sided; waits until there is one.
    ///
    /// `D` is the type of the packets that come down, and `U` that of the values that this back end sends up. It is
    /// an error if the stream has other types, or if the front end is lost first.
    #[track_caller]
    pub fn accept<D: Wire, U: 'static>(&self, name: &str) -> Result<BackEnd<D, U>> {
        let _operation = crate::operation("Network::accept");
        let (node, group) = (&self.hold.node, self.group());
        let is_it =
            |station: &Station| station.role() == Role::Offered && station.terms.name == name;
        let offered = || node.find(is_it).first().copied();
        let is_hopeless = || self.is_front_end() || group.is_lost(self.front_end());
        group.wait_until(|| offered().is_some() || is_hopeless())?;
        let Some(id) = offered() else {
            return Err(if self.is_front_end() {
                Error::misuse(format_args!(
                    "the front end has opened no stream `{name}` with itself as a back end"
                ))
            } else {
                let why = format!("it was the front end, and the stream `{name}` has not come");
                group.loss_of(self.front_end(), why)
            });
        };
        let (opened, wanted) =
            (node.look(id, |station| station.filters.types()), Types::of::<D, U>());
        if opened != wanted {
            return Err(Error::misuse(format_args!(
                "the stream `{name}` carries {opened}, but is accepted with {wanted}"
            )));
        }
        node.act(id, |station, _| station.accept())?;
        Ok(BackEnd::new(self.hold.clone(), id))
    }

    /// What this location has done for all the network's streams. Local; does not wait.
    pub fn stats(&self) -> NetworkStats {
        self.hold.node.stats()
    }
}

impl Drop for Network {
    fn drop(&mut self) {
        self.hold.node.stop_accepting();
    }
}

impl fmt::Debug for Network {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Network")
            .field("group", self.group())
            .field("front_end", &self.front_end())
            .finish_non_exhaustive()
    }
}
