//! One group, as one of its members knows it.

use std::cell::{Cell, OnceCell};
use std::rc::Rc;

use super::members::Members;
use super::routes::Routes;
use crate::error::Error;

/// How many calls of `contain` something lies in. At 0, its failure ends the run.
pub(crate) type Depth = u8;

/// How a group differs from its parent.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum GroupKind {
    /// It does not: it is tolerant if its parent is.
    Split,
    /// A loss does not break it.
    Tolerant,
    /// The fences of its ancestors ignore it.
    Detached,
    /// Its failure does not end the run.
    Contained,
    /// It has the survivors of its parent, or of the run if it has none, as of this epoch.
    Survivors { epoch: usize },
}

pub(crate) struct GroupInfo {
    id: u64,
    index: usize,
    rank: usize,
    members: Members,
    routes: Routes,
    parent: Option<Rc<GroupInfo>>,
    epoch: usize,
    is_tolerant: bool,
    is_detached: Cell<bool>,
    is_retired: Cell<bool>,
    depth: Cell<Depth>,
    failure: OnceCell<Error>,
}

impl GroupInfo {
    pub(super) fn new(
        (id, index): (u64, usize),
        members: Members,
        own_world_rank: usize,
        parent: Option<&Rc<Self>>,
        kind: GroupKind,
        route_from: usize,
    ) -> Self {
        let rank = members.rank_of(own_world_rank).expect("a location joins only its own groups");
        let (epoch, is_tolerant) = match (kind, parent) {
            (GroupKind::Survivors { epoch }, _) => (epoch, false),
            (_, Some(parent)) => (parent.epoch, parent.is_tolerant || kind == GroupKind::Tolerant),
            (_, None) => (0, false),
        };
        let depth = parent.map_or(0, |parent| parent.depth());
        Self {
            id,
            index,
            rank,
            // A relay might be lost, and cut survivors off from each other.
            routes: Routes::new(
                rank,
                members.len(),
                if is_tolerant { usize::MAX } else { route_from },
            ),
            members,
            parent: parent.cloned(),
            epoch,
            is_tolerant,
            is_detached: Cell::new(kind == GroupKind::Detached),
            is_retired: Cell::new(false),
            depth: Cell::new(depth + Depth::from(kind == GroupKind::Contained)),
            failure: OnceCell::new(),
        }
    }

    /// The same on every member, and never used twice in a run.
    #[inline]
    pub fn id(&self) -> u64 {
        self.id
    }

    /// A small number that no other group of this location has at the same time.
    #[inline]
    pub(super) fn index(&self) -> usize {
        self.index
    }

    #[inline]
    pub fn rank(&self) -> usize {
        self.rank
    }

    #[inline]
    pub fn size(&self) -> usize {
        self.members.len()
    }

    pub fn members(&self) -> &Members {
        &self.members
    }

    #[inline]
    pub fn world_rank(&self, rank: usize) -> usize {
        self.members.world_rank(rank)
    }

    /// The rank in this group of a location, if it is a member.
    #[inline]
    pub fn rank_of(&self, world_rank: usize) -> Option<usize> {
        self.members.rank_of(world_rank)
    }

    #[inline]
    pub fn routes(&self) -> Routes {
        self.routes
    }

    /// How many locations were agreed to be lost when it, or its world, was made.
    #[inline]
    pub fn epoch(&self) -> usize {
        self.epoch
    }

    #[inline]
    pub fn is_tolerant(&self) -> bool {
        self.is_tolerant
    }

    #[inline]
    pub fn is_detached(&self) -> bool {
        self.is_detached.get()
    }

    /// Lets the fences of its ancestors cover it.
    pub fn attach(&self) {
        self.is_detached.set(false);
    }

    /// Every member has dropped it, and it carries no more calls.
    #[inline]
    pub fn is_retired(&self) -> bool {
        self.is_retired.get()
    }

    pub(super) fn retire(&self) {
        self.is_retired.set(true);
    }

    #[inline]
    pub fn depth(&self) -> Depth {
        self.depth.get()
    }

    pub(super) fn limit_depth(&self, most: Depth) {
        self.depth.set(self.depth().min(most));
    }

    /// The contained failure that has put an end to it.
    #[inline]
    pub fn failure(&self) -> Option<&Error> {
        self.failure.get()
    }

    pub(super) fn fail(&self, error: &Error) {
        self.failure.get_or_init(|| error.clone());
    }

    /// This group, its parent, and so on.
    #[inline]
    pub fn lineage(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |group| group.parent.as_deref())
    }

    /// The groups whose fences cover this one: its lineage, as far as the first that is detached.
    #[inline]
    pub fn covering(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |group| {
            group.parent.as_deref().filter(|_| !group.is_detached())
        })
    }

    pub fn is_within(&self, ancestor: &Self) -> bool {
        self.lineage().any(|group| group.id == ancestor.id)
    }

    pub fn is_covered_by(&self, ancestor: &Self) -> bool {
        self.covering().any(|group| group.id == ancestor.id)
    }

    /// Whether it has every member of the world that it descends from, and may recover that world.
    pub fn spans_world(&self) -> bool {
        self.depth() == 0 && self.lineage().all(|group| group.size() == self.size())
    }
}
