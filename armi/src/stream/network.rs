//! A tree over a group, on which streams are opened and accepted.

use std::fmt;
use std::rc::Rc;

use super::filter::Types;
use super::node::Hold;
use super::protocol::{Layout, Role, Station};
use super::{BackEnd, Filter, NetworkStats, StreamBuilder, Tree};
use crate::{Error, Group, Result, Wire};

/// A tree over the members of a group, which carries streams. Any member may be a back end, also an
/// inner one or the front end itself.
///
/// Dropping it closes this location's end of every stream that it has not accepted, now or later.
/// The location goes on passing the packets of others.
pub struct Network {
    pub(super) hold: Rc<Hold>,
}

impl Network {
    /// Lays `tree` over the group. Collective; waits. Nothing else on a network is collective.
    ///
    /// Like any collective it may fail on only some members if one is lost meanwhile:
    /// see [`Group::retry`].
    #[track_caller]
    pub fn new(group: &Group, tree: Tree) -> Result<Self> {
        let _operation = crate::operation("Network::new");
        group.agree("the network's tree", tree.clone())?;
        let layout = Layout::new(&tree.parents(group)?)?;
        Ok(Self { hold: Rc::new(Hold::register(&group.tolerant()?, layout)) })
    }

    /// The same members as a [tolerant](Group::tolerant) group. Wait on it for whichever of several
    /// streams is ready, and poll it in a long computation. Does not wait.
    pub fn group(&self) -> &Group {
        &self.hold.node.group
    }

    /// The rank at the root of the tree. Does not wait.
    pub fn front_end(&self) -> usize {
        self.hold.node.layout.root()
    }

    /// Whether this location is the front end. Does not wait.
    pub fn is_front_end(&self) -> bool {
        self.group().rank() == self.front_end()
    }

    /// The parent of `rank` in the tree as it was laid. Does not wait.
    ///
    /// # Panics
    /// If there is no such member.
    #[track_caller]
    pub fn parent(&self, rank: usize) -> Option<usize> {
        self.layout_with(rank).parent(rank)
    }

    /// The children of `rank` in the tree as it was laid, ascending. Does not wait.
    ///
    /// # Panics
    /// If there is no such member.
    #[track_caller]
    pub fn children(&self, rank: usize) -> Vec<usize> {
        self.layout_with(rank).children(rank).collect()
    }

    /// The ranks without children, ascending. Does not wait.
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

    /// On the front end, begins to describe a stream whose packets `filter` reduces. Back ends
    /// [`accept`](Self::accept) it by its `name`. Does not wait.
    pub fn stream<F: Filter>(&self, name: &str, filter: F) -> StreamBuilder<'_, F> {
        StreamBuilder::new(self, name, filter)
    }

    /// Takes this location's end of the earliest stream called `name` that it has not yet accepted.
    /// `D` is what comes down, and `U` what it sends up. One-sided; waits until there is one.
    ///
    /// It is an error if the stream has other types, or if the front end is lost first.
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

    /// What this location has done for all the network's streams. Does not wait.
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
