//! Choosing a checkpoint, and bringing each of its parts to two members of the new group.

use std::collections::{BTreeMap, BTreeSet};

use armi::{Error, Group, Result};
use serde::{Deserialize, Serialize};

use super::manifest::{Key, Manifest};
use super::partners::partners;
use super::shelf::{Courier, PIECE};
use super::{Placement, Restore, Store, Succession};

/// What one location has, and what it is to be.
#[derive(Serialize, Deserialize)]
struct Holding {
    node: usize,
    /// Its rank in the new group, and that group's size.
    place: Option<(usize, usize)>,
    manifests: Vec<u64>,
    copies: Vec<Key>,
    last_number: u64,
    has_committed: bool,
}

/// What all locations have. Ranks are those of the group that holds everybody.
struct Inventory {
    members: Vec<Holding>,
    holders: BTreeMap<Key, Vec<usize>>,
    /// The members of the new group, in its order.
    team: Vec<usize>,
}

/// Where a part is to be.
struct Homes {
    keeper: usize,
    second: Option<usize>,
}

impl Inventory {
    /// The homes of each part, as ranks of the new group. A copy stays where it is if it can.
    fn homes(&self, manifest: &Manifest) -> BTreeMap<Key, Homes> {
        let nodes: Vec<_> = self.team.iter().map(|&member| self.members[member].node).collect();
        let partners = partners(&nodes);
        let (mut keepers, mut homes) = (BTreeMap::new(), BTreeMap::new());
        for section in &manifest.sections {
            for key @ (_, origin) in section.keys() {
                let places = self.holders[&key].iter().filter_map(|&at| self.members[at].place);
                let mut holders = places.map(|(rank, _)| rank);
                let keeper = manifest.heir(section, origin).or(holders.clone().next());
                let keeper = keeper.unwrap_or(origin % nodes.len());
                // What one member wrote into one checkpoint stays together.
                let keeper = *keepers.entry((section.id.0, origin)).or_insert(keeper);
                let is_apart = |other: usize| nodes[other] != nodes[keeper];
                let second = partners[keeper].map(|partner| {
                    let will_do = |&at: &usize| at != keeper && is_apart(at) == is_apart(partner);
                    holders.find(will_do).unwrap_or(partner)
                });
                homes.insert(key, Homes { keeper, second });
            }
        }
        homes
    }
}

impl Store {
    /// Calls `load` on the newest checkpoint that is whole among the members of `group`, or else in
    /// the folder. Every part has two copies again by then. `None` if there never was a checkpoint.
    ///
    /// Collective; waits.
    ///
    /// # Errors
    /// If both copies of a part are gone and no folder has it; if the folder is another program's or
    /// input's; if all its checkpoints are damaged.
    #[track_caller]
    pub fn restore<R>(
        &mut self,
        group: &Group,
        placement: Placement,
        load: impl FnOnce(&Restore<'_>) -> Result<R>,
    ) -> Result<Option<R>> {
        self.restore_on(group, Some(group), placement, load)
    }

    /// Like [`restore`](Self::restore), on a part of `all`, whose members give it as `team`. The
    /// others give `None`: they hand over their copies, and get `None`.
    ///
    /// Collective over `all`; waits.
    #[track_caller]
    pub fn restore_on<R>(
        &mut self,
        all: &Group,
        team: Option<&Group>,
        mut placement: Placement,
        load: impl FnOnce(&Restore<'_>) -> Result<R>,
    ) -> Result<Option<R>> {
        let mut inventory = self.take_stock(all, team)?;
        let new_team: Vec<_> = inventory.team.iter().map(|&rank| all.world_rank(rank)).collect();
        let mut found = self.newest_in_memory(all, &inventory)?;
        if let (None, Some(folder)) = (&found, &self.folder) {
            placement = Placement::Rebalance;
            let own_rank = team.map(Group::rank);
            let highest;
            (found, highest) = folder.read(all, &new_team, own_rank, &self.shelf)?;
            self.last_number = self.last_number.max(highest);
            inventory = self.take_stock(all, team)?;
        }
        self.has_committed = inventory.members.iter().any(|member| member.has_committed);
        let Some(mut manifest) = found else {
            if self.has_committed {
                return Err(Error::other(
                    "the checkpoint is gone: both copies of a part were lost, and no folder has it",
                ));
            }
            return Ok(None);
        };
        manifest.successions.push(Succession::new(&manifest.team, &new_team, placement));
        manifest.team = new_team;
        let homes = inventory.homes(&manifest);
        self.bring_home(all, &inventory, &homes)?;

        let rank = team.map(Group::rank);
        let is_home = |homes: &Homes| rank == Some(homes.keeper) || rank == homes.second;
        let stays = |key: &Key| rank.is_some() && homes.get(key).is_some_and(is_home);
        self.shelf.borrow_mut().retain(stays);
        (self.latest, self.pending) = (team.map(|_| manifest), None);
        let keepers: BTreeMap<_, _> = homes.iter().map(|(key, it)| (*key, it.keeper)).collect();
        self.kept = keepers.keys().copied().filter(|key| Some(keepers[key]) == rank).collect();
        let (Some(group), Some(manifest)) = (team, &self.latest) else { return Ok(None) };
        let copies = &self.shelf.borrow().copies.clone();
        load(&Restore { group, manifest, keepers: &keepers, copies, prefix: String::new() })
            .map(Some)
    }

    fn manifests(&self) -> impl Iterator<Item = &Manifest> {
        self.latest.iter().chain(&self.pending)
    }

    #[track_caller]
    fn take_stock(&mut self, all: &Group, team: Option<&Group>) -> Result<Inventory> {
        let copies = self.shelf.borrow().copies.keys().copied().collect();
        let members = all.all_gather(Holding {
            node: all.node(),
            place: team.map(|team| (team.rank(), team.size())),
            manifests: self.manifests().map(|manifest| manifest.number).collect(),
            copies,
            last_number: self.last_number,
            has_committed: self.has_committed,
        })?;
        self.last_number = members.iter().map(|member| member.last_number).max().unwrap_or(0);
        let mut holders = BTreeMap::<Key, Vec<usize>>::new();
        for (rank, member) in members.iter().enumerate() {
            member.copies.iter().for_each(|&key| holders.entry(key).or_default().push(rank));
        }
        let mut team: Vec<_> = (0..all.size()).filter(|&at| members[at].place.is_some()).collect();
        team.sort_by_key(|&member| members[member].place);
        let is_placed =
            |(rank, &at): (usize, &usize)| members[at].place == Some((rank, team.len()));
        if team.is_empty() || !team.iter().enumerate().all(is_placed) {
            return Err(Error::misuse("a restore needs all the members of one group as its team"));
        }
        Ok(Inventory { members, holders, team })
    }

    #[track_caller]
    fn newest_in_memory(&self, all: &Group, inventory: &Inventory) -> Result<Option<Manifest>> {
        let numbers = inventory.members.iter().flat_map(|member| &member.manifests);
        for number in BTreeSet::from_iter(numbers).into_iter().rev() {
            let has_it = |member: &Holding| member.manifests.contains(number);
            let root = inventory.members.iter().position(has_it).expect("someone named it");
            let own = self.manifests().find(|it| it.number == *number && all.rank() == root);
            let manifest: Manifest = all.broadcast(root, own.cloned())?;
            if manifest.keys().all(|key| inventory.holders.contains_key(&key)) {
                return Ok(Some(manifest));
            }
        }
        Ok(None)
    }

    /// Collective: the first holder of each part sends it to those of its homes that lack it.
    #[track_caller]
    fn bring_home(
        &self,
        all: &Group,
        inventory: &Inventory,
        homes: &BTreeMap<Key, Homes>,
    ) -> Result<()> {
        let courier = Courier::new(all, &self.shelf);
        for (&key, Homes { keeper, second }) in homes {
            let holders = &inventory.holders[&key];
            let members = second.iter().chain([keeper]).map(|&rank| inventory.team[rank]);
            for to in members.filter(|to| holders[0] == all.rank() && !holders.contains(to)) {
                let copy = self.shelf.borrow().copies[&key].clone();
                courier.begin(to, key, copy.len());
                for piece in copy.chunks(PIECE) {
                    courier.append(to, key, piece);
                }
                courier.end(to, key);
            }
        }
        courier.finish()
    }
}
