//! Which copies the locations have, and where they must go for a restore.
//!
//! An inventory grows with the number of locations, so rank 0 alone holds it. Every other member is
//! told only about its own parts.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::manifest::{Key, Manifest, SectionId};
use super::partners::partners;

/// What one location has, and what it is to be.
#[derive(Serialize, Deserialize)]
pub(super) struct Holding {
    pub node: usize,
    /// Its rank in the new group, and that group's size.
    pub place: Option<(usize, usize)>,
    pub manifests: Vec<u64>,
    pub copies: Vec<Key>,
    pub last_number: u64,
    pub has_committed: bool,
}

/// What all locations have. Ranks are those of the group that holds everybody.
pub(super) struct Inventory {
    members: Vec<Holding>,
    holders: BTreeMap<Key, Vec<usize>>,
    /// The members of the new group, in its order.
    team: Vec<usize>,
}

/// What every member needs to know of the inventory.
#[derive(Serialize, Deserialize)]
pub(super) struct Summary {
    /// The members of the new group, in its order. `None` if they are not exactly one group.
    pub team: Option<Vec<usize>>,
    /// The number of each manifest, and a member that has it.
    pub manifests: BTreeMap<u64, usize>,
    pub last_number: u64,
    pub has_committed: bool,
}

/// One member's share of a restore.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Assignment {
    /// The parts that it sends, and to whom.
    pub sends: Vec<(Key, usize)>,
    /// The parts that are handed to it.
    pub kept: Vec<Key>,
    /// The parts of which it holds the second copy.
    pub seconds: Vec<Key>,
    /// The rank in the new group that each section's first part is handed to.
    pub first_keepers: BTreeMap<SectionId, usize>,
}

/// Where a part is to be.
struct Homes {
    keeper: usize,
    second: Option<usize>,
}

impl Inventory {
    pub fn new(members: Vec<Holding>) -> Self {
        let mut holders = BTreeMap::<Key, Vec<usize>>::new();
        for (rank, member) in members.iter().enumerate() {
            member.copies.iter().for_each(|&key| holders.entry(key).or_default().push(rank));
        }
        let mut team = Vec::from_iter((0..members.len()).filter(|&at| members[at].place.is_some()));
        team.sort_by_key(|&member| members[member].place);
        Inventory { members, holders, team }
    }

    pub fn summary(&self) -> Summary {
        let Inventory { members, team, .. } = self;
        let is_placed =
            |(rank, &at): (usize, &usize)| members[at].place == Some((rank, team.len()));
        let is_one_group = !team.is_empty() && team.iter().enumerate().all(is_placed);
        let mut manifests = BTreeMap::new();
        for (rank, member) in members.iter().enumerate() {
            for &number in &member.manifests {
                manifests.entry(number).or_insert(rank);
            }
        }
        Summary {
            team: is_one_group.then(|| team.clone()),
            manifests,
            last_number: members.iter().map(|member| member.last_number).max().unwrap_or(0),
            has_committed: members.iter().any(|member| member.has_committed),
        }
    }

    pub fn has_all_parts(&self, manifest: &Manifest) -> bool {
        manifest.keys().all(|key| self.holders.contains_key(&key))
    }

    /// Each member's assignment. The first holder of a part sends it to its homes that lack it.
    pub fn assign(&self, manifest: &Manifest, has_seconds: bool) -> Vec<Assignment> {
        let homes = self.homes(manifest);
        let firsts = homes.iter().filter(|((_, origin), _)| *origin == 0);
        let first_keepers = firsts.map(|((section, _), homes)| (*section, homes.keeper)).collect();
        let blank = Assignment { first_keepers, ..Assignment::default() };
        let mut assignments = vec![blank; self.members.len()];
        for (key, Homes { keeper, second }) in homes {
            let second = second.filter(|_| has_seconds);
            let (keeper, second) = (self.team[keeper], second.map(|rank| self.team[rank]));
            assignments[keeper].kept.push(key);
            if let Some(second) = second {
                assignments[second].seconds.push(key);
            }
            let holders = &self.holders[&key];
            let lacking = second.into_iter().chain([keeper]).filter(|to| !holders.contains(to));
            assignments[holders[0]].sends.extend(lacking.map(|to| (key, to)));
        }
        assignments
    }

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
