//! The groups that a location is a member of.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::ops::Range;
use std::rc::Rc;

use super::lanes::{self, Lane};
use super::objects::Objects;
use super::routes::Routes;
use super::{Address, Config, Location};
use crate::ranges::Ranges;

const WORLD: u64 = 1;
/// Marks the id of a world that survivors have agreed on.
const RECOVERED: u64 = 1 << 63;
/// Every group has this object, with a piece of `()`, for calls that need no piece of the user's.
pub(crate) const RUNTIME_OBJECT: u64 = 0;

pub(crate) struct GroupState {
    /// The same on every member, and never used twice in a run.
    pub id: u64,
    pub rank: usize,
    pub size: usize,
    /// `None` for the first world.
    members: Option<Members>,
    parent: Option<Rc<GroupState>>,
    pub is_tolerant: bool,
    /// How many locations were agreed to be lost when its world was made.
    pub(super) losses_known: usize,
    pub(super) routes: Routes,
    pub(super) lanes: Range<usize>,
    pub(super) owner: u64,
    pub(super) objects: RefCell<Objects>,
    /// Collectives begun, modulo 2^32.
    pub(super) sequence: Cell<u32>,
    /// Messages of calls in this group and those split from it, modulo 2^64.
    pub(super) sent: Cell<u64>,
    pub(super) received: Cell<u64>,
    /// The members' sum of `received` in the latest wave.
    pub(super) settled: Cell<u64>,
    /// An object that may be freed early was dropped here, in it or below it, since its last wave.
    pub(super) has_new_drops: Cell<bool>,
    /// Every member has dropped it, and its lanes are gone.
    pub(super) retired: Cell<bool>,
}

struct Members {
    world_ranks: Vec<u32>,
    /// The group's ranks, in the order of their world ranks.
    by_world_rank: Vec<u32>,
}

impl Members {
    fn new(world_ranks: impl Iterator<Item = usize>) -> Self {
        let world_ranks: Vec<u32> = world_ranks.map(|rank| rank as u32).collect();
        let mut by_world_rank: Vec<u32> = (0..world_ranks.len() as u32).collect();
        by_world_rank.sort_unstable_by_key(|&rank| world_ranks[rank as usize]);
        Self { world_ranks, by_world_rank }
    }

    #[inline]
    fn rank_of(&self, world_rank: usize) -> Option<usize> {
        let found = self
            .by_world_rank
            .binary_search_by_key(&world_rank, |&rank| self.world_ranks[rank as usize] as usize);
        found.ok().map(|index| self.by_world_rank[index] as usize)
    }
}

enum Ancestry<'a> {
    World { losses_known: usize },
    SplitFrom(&'a Rc<GroupState>),
    SurvivorsOf { broken: &'a Rc<GroupState>, losses_known: usize },
}

impl GroupState {
    #[inline]
    pub fn world_rank(&self, rank: usize) -> usize {
        self.members.as_ref().map_or(rank, |members| members.world_ranks[rank] as usize)
    }

    /// The rank in this group of a location, if it is a member.
    #[inline]
    pub fn rank_of(&self, world_rank: usize) -> Option<usize> {
        self.members.as_ref().map_or(Some(world_rank), |members| members.rank_of(world_rank))
    }

    pub fn is_retired(&self) -> bool {
        self.retired.get()
    }

    pub fn is_routed(&self) -> bool {
        !self.routes.is_direct()
    }

    #[inline]
    pub fn address(&self, object: u64) -> Address {
        Address::new(self.owner, self.lanes.start, object)
    }

    /// This group, its parent, and so on.
    fn lineage(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |group| group.parent.as_deref())
    }

    /// Whether it has every member of the world that it descends from.
    pub fn spans_world(&self) -> bool {
        self.lineage().all(|group| group.size == self.size)
    }

    pub(super) fn is_within(&self, ancestor: &Self) -> bool {
        self.lineage().any(|group| group.id == ancestor.id)
    }

    pub(super) fn note_new_drop(&self) {
        self.lineage().for_each(|group| group.has_new_drops.set(true));
    }

    pub(super) fn count_sent(&self) {
        self.lineage().for_each(|group| group.sent.set(group.sent.get().wrapping_add(1)));
    }

    pub(super) fn count_received(&self) {
        self.lineage().for_each(|group| group.received.set(group.received.get().wrapping_add(1)));
    }
}

pub(super) struct Groups {
    pub by_id: BTreeMap<u64, Rc<GroupState>>,
    /// Kept for one more fence, so that a message sent as they retired is still counted.
    retired: Vec<Rc<GroupState>>,
    free_lanes: Ranges,
    ids_offered: u64,
    /// The first world, or the latest that survivors have agreed on.
    world: u64,
}

impl Groups {
    pub fn new(config: &Config) -> Self {
        let ids_offered = if config.near_limits { u64::from(u32::MAX) - 2 } else { 0 };
        Self {
            by_id: BTreeMap::new(),
            retired: Vec::new(),
            free_lanes: Ranges::new(usize::MAX),
            ids_offered,
            world: WORLD,
        }
    }
}

impl Location {
    pub(super) fn create_world(&self) {
        self.add_group(WORLD, None, Ancestry::World { losses_known: 0 }, false);
    }

    pub fn world(&self) -> Rc<GroupState> {
        let id = self.groups.borrow().world;
        self.group(id).expect("a world lasts until another replaces it")
    }

    pub(super) fn first_world(&self) -> Rc<GroupState> {
        self.group(WORLD).expect("it lasts as long as the location")
    }

    /// A location that was lost while it made the same agreement may have decided otherwise, but
    /// only on fewer losses, so its world has another id.
    pub(super) fn replace_world(&self, agreement: u32, losses_known: usize, members: Vec<usize>) {
        let id = RECOVERED | u64::from(agreement) << 32 | losses_known as u64;
        self.add_group(
            id,
            Some(Members::new(members.into_iter())),
            Ancestry::World { losses_known },
            false,
        );
        self.groups.borrow_mut().world = id;
    }

    /// Joins the group of these world ranks, who have agreed that they are what is left of `broken`.
    pub(super) fn create_survivors(
        &self,
        broken: &Rc<GroupState>,
        id: u64,
        losses_known: usize,
        members: Vec<usize>,
    ) -> Rc<GroupState> {
        let ancestry = Ancestry::SurvivorsOf { broken, losses_known };
        self.add_group(id, Some(Members::new(members.into_iter())), ancestry, false)
    }

    #[inline]
    pub fn group(&self, id: u64) -> Option<Rc<GroupState>> {
        self.groups.borrow().by_id.get(&id).cloned()
    }

    /// An id that no location has offered before.
    pub fn offer_group_id(&self) -> u64 {
        let mut groups = self.groups.borrow_mut();
        groups.ids_offered += 1;
        WORLD + groups.ids_offered * self.config.size as u64 + self.rank as u64
    }

    /// Joins the group of the given members of `parent`.
    pub fn create_group(
        &self,
        parent: &Rc<GroupState>,
        id: u64,
        members: impl Iterator<Item = usize>,
        is_tolerant: bool,
    ) -> Rc<GroupState> {
        self.replies_need_watching.set(self.replies_need_watching.get() || is_tolerant);
        let members = Members::new(members.map(|rank| parent.world_rank(rank)));
        self.add_group(id, Some(members), Ancestry::SplitFrom(parent), is_tolerant)
    }

    fn add_group(
        &self,
        id: u64,
        members: Option<Members>,
        ancestry: Ancestry<'_>,
        is_tolerant: bool,
    ) -> Rc<GroupState> {
        let (rank, size) = members.as_ref().map_or((self.rank, self.config.size), |members| {
            (
                members.rank_of(self.rank).expect("a location joins only its own groups"),
                members.world_ranks.len(),
            )
        });
        let (parent, losses_known) = match ancestry {
            Ancestry::World { losses_known } => (None, losses_known),
            Ancestry::SplitFrom(parent) => (Some(parent.clone()), parent.losses_known),
            Ancestry::SurvivorsOf { broken, losses_known } => (Some(broken.clone()), losses_known),
        };
        let mut groups = self.groups.borrow_mut();
        let routes =
            Routes::new(rank, size, if is_tolerant { usize::MAX } else { self.config.route_from });
        let range =
            groups.free_lanes.take(routes.lanes()).expect("lanes run out only after memory does");
        lanes::with(|lanes| lanes.resize_with(lanes.len().max(range.end), Lane::default));
        let start = if self.config.near_limits { u64::MAX - 3 } else { 0 };
        let group = Rc::new(GroupState {
            id,
            rank,
            size,
            members,
            parent,
            is_tolerant,
            losses_known,
            routes,
            lanes: range,
            owner: lanes::new_owner(),
            objects: RefCell::new(Objects::new(&self.config)),
            sequence: Cell::new(start as u32),
            sent: Cell::new(start),
            received: Cell::new(start),
            settled: Cell::new(start.wrapping_mul(size as u64)),
            has_new_drops: Cell::new(false),
            retired: Cell::new(false),
        });
        groups.by_id.insert(id, group.clone());
        group
    }

    /// Frees the lanes of a group that every member has dropped. They are empty, after a collective.
    pub(super) fn retire_group(&self, group: &Rc<GroupState>) {
        let mut groups = self.groups.borrow_mut();
        group.retired.set(true);
        groups.free_lanes.give_back(group.lanes.clone());
        groups.retired.push(group.clone());
    }

    /// Forgets the groups that retired before the fence of `fenced` that has just ended.
    #[inline]
    pub(super) fn forget_retired_groups(&self, fenced: &GroupState) {
        let Groups { by_id, retired, .. } = &mut *self.groups.borrow_mut();
        if !retired.is_empty() {
            retired.retain(|group| !group.is_within(fenced) || by_id.remove(&group.id).is_none());
        }
    }
}
