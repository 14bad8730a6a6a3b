//! The groups that a location is a member of.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

use super::group::{Depth, GroupInfo, GroupKind};
use super::members::Members;
use crate::error::Error;

const FIRST_WORLD: u64 = 1;
/// Marks the id of a world that survivors have agreed on.
const RECOVERED: u64 = 1 << 63;

pub(crate) struct Groups {
    route_from: usize,
    first_world: Rc<GroupInfo>,
    /// The first world, or the latest that survivors have agreed on.
    world: RefCell<Rc<GroupInfo>>,
    by_id: RefCell<BTreeMap<u64, Rc<GroupInfo>>>,
    /// Kept for one more fence, so that a message sent as they retired is still counted.
    retired: RefCell<Vec<Rc<GroupInfo>>>,
    free_indices: RefCell<Vec<usize>>,
    serial: Cell<u64>,
    has_had_special: Cell<bool>,
}

impl Groups {
    /// For the location of this world rank, in a run of this size.
    pub fn new(rank: usize, size: usize, route_from: usize, near_limits: bool) -> Self {
        let (name, members) = ((FIRST_WORLD, 0), Members::first(size));
        let world =
            Rc::new(GroupInfo::new(name, members, rank, None, GroupKind::Split, route_from));
        Self {
            route_from,
            by_id: RefCell::new(BTreeMap::from([(FIRST_WORLD, world.clone())])),
            world: RefCell::new(world.clone()),
            first_world: world,
            has_had_special: Cell::new(false),
            retired: RefCell::default(),
            free_indices: RefCell::default(),
            serial: Cell::new(if near_limits { u64::from(u32::MAX) - 2 } else { 0 }),
        }
    }

    pub fn first_world(&self) -> &Rc<GroupInfo> {
        &self.first_world
    }

    pub fn world(&self) -> Rc<GroupInfo> {
        self.world.borrow().clone()
    }

    #[inline]
    pub fn get(&self, id: u64) -> Option<Rc<GroupInfo>> {
        self.by_id.borrow().get(&id).cloned()
    }

    /// A number that this location has not offered before, for a group that it may come to lead.
    pub fn offer_serial(&self) -> u64 {
        self.serial.set(self.serial.get() + 1);
        self.serial.get()
    }

    /// The id of the group for which the location of this world rank has offered `serial`.
    pub fn id_of(&self, leader: usize, serial: u64) -> u64 {
        FIRST_WORLD + serial * self.first_world.size() as u64 + leader as u64
    }

    pub fn add(
        &self,
        id: u64,
        members: Members,
        parent: Option<&Rc<GroupInfo>>,
        kind: GroupKind,
    ) -> Rc<GroupInfo> {
        let mut by_id = self.by_id.borrow_mut();
        let index = self.free_indices.borrow_mut().pop().unwrap_or(by_id.len());
        let rank = self.first_world.rank();
        let group =
            Rc::new(GroupInfo::new((id, index), members, rank, parent, kind, self.route_from));
        by_id.insert(id, group.clone());
        self.has_had_special.set(
            self.has_had_special() || matches!(kind, GroupKind::Tolerant | GroupKind::Contained),
        );
        group
    }

    /// Whether there has been a group that outlasts a loss, or one that can fail by itself.
    #[inline]
    pub fn has_had_special(&self) -> bool {
        self.has_had_special.get()
    }

    /// A location that was lost while it made the same agreement may have decided otherwise, but
    /// only on fewer losses, so its world has another id.
    pub fn replace_world(&self, agreement: u32, epoch: usize, members: Members) -> Rc<GroupInfo> {
        let id = RECOVERED | u64::from(agreement) << 32 | epoch as u64;
        let world = self.add(id, members, None, GroupKind::Survivors { epoch });
        self.world.replace(world.clone());
        world
    }

    pub fn retire(&self, group: &Rc<GroupInfo>) {
        group.retire();
        self.retired.borrow_mut().push(group.clone());
    }

    #[inline]
    pub fn has_retired(&self) -> bool {
        !self.retired.borrow().is_empty()
    }

    /// Forgets the retired groups that `is_over` picks, and returns them.
    pub fn forget(&self, is_over: impl Fn(&GroupInfo) -> bool) -> Vec<Rc<GroupInfo>> {
        let gone = Vec::from_iter(self.retired.borrow_mut().extract_if(.., |group| is_over(group)));
        for group in &gone {
            self.by_id.borrow_mut().remove(&group.id());
            self.free_indices.borrow_mut().push(group.index());
        }
        gone
    }

    /// Puts an end to the groups at `depth` or deeper.
    pub fn fail_from(&self, depth: Depth, error: &Error) {
        let by_id = self.by_id.borrow();
        by_id.values().filter(|group| group.depth() >= depth).for_each(|group| group.fail(error));
    }

    /// Hands the groups that are deeper than `depth` over to that depth.
    pub fn lift_to(&self, depth: Depth) {
        self.by_id.borrow().values().for_each(|group| group.limit_depth(depth));
    }
}
