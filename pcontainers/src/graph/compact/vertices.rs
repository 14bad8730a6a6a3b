//! The first step: the owners give their vertices slots.

use std::cmp::Reverse;
use std::ops::Range;

use armi::{Group, Plain, Result};

use super::check_size;
use crate::graph::numbering::Numbering;
use crate::graph::placement::vertex_owner;
use crate::graph::{Direction, Home, Slot};

/// A vertex is a hub if it has more than one part in this many of a location's fair share of arcs.
/// So there are fewer hubs than this for each location, and no whole row is more than about 3% of a
/// location's load.
const HUB_SHARE: usize = 32;
/// Below this, telling every location about a vertex costs more than following its edges.
const LEAST_HUB_DEGREE: usize = 64;

/// The vertices that this location owns, by slot.
pub(super) struct Owned {
    pub ids: Vec<u64>,
    /// The lengths of the outgoing and the incoming row, with repeated edges. In an undirected graph
    /// the second is 0.
    pub lengths: Vec<[usize; 2]>,
    /// How many have an edge here, and on the location that has most.
    pub linked: usize,
    pub most_linked: usize,
    /// By rank, how many hubs the earlier ranks own; and then how many all own.
    hub_starts: Vec<usize>,
}

impl Owned {
    /// Collective. Also returns the home of each of `ids`, to which `edges` refer by position.
    #[track_caller]
    pub fn number(
        group: &Group,
        direction: Direction,
        ids: Vec<u64>,
        edges: &[[u32; 2]],
    ) -> Result<(Self, Vec<Home>)> {
        let (size, is_directed) = (group.size(), direction == Direction::Directed);
        let mut counts = vec![[0_u32; 2]; ids.len()];
        for &[source, target] in edges {
            counts[source as usize][0] += 1;
            counts[target as usize][1] += u32::from(is_directed || source != target);
        }
        let mut reports = vec![Vec::new(); size];
        for (&id, counts) in ids.iter().zip(counts) {
            reports[vertex_owner(id, size)].push([id, bytemuck::cast(counts)]);
        }
        let reports = group.all_to_all(reports.into_iter().map(Plain).collect())?;

        let (mut numbering, mut lengths) = (Numbering::new("owned"), Vec::<[usize; 2]>::new());
        let mut add = |&[id, counts]: &[u64; 2]| {
            let (number, [out, into]) =
                (numbering.number(id), bytemuck::cast::<_, [u32; 2]>(counts));
            lengths.resize(numbering.ids().len(), [0; 2]);
            lengths[number as usize][0] += out as usize;
            lengths[number as usize][usize::from(is_directed)] += into as usize;
            number
        };
        let numbers =
            reports.into_iter().map(|Plain(report)| report.iter().map(&mut add).collect());
        let mut answers: Vec<Vec<u32>> = numbers.collect();
        check_size(group, lengths.len())?;
        let (owned, slots) = Self::sort(group, &numbering.into_ids(), &lengths)?;
        answers.iter_mut().flatten().for_each(|number| *number = slots[*number as usize]);

        let answers = group.all_to_all(answers.into_iter().map(Plain).collect())?;
        let mut answers = Vec::from_iter(answers.into_iter().map(|Plain(slots)| slots.into_iter()));
        let home = |id| {
            let rank = vertex_owner(id, size);
            Home { rank: rank as u32, slot: answers[rank].next().expect("each id is answered") }
        };
        Ok((owned, ids.into_iter().map(home).collect()))
    }

    /// Collective. Also returns the slot that each vertex has got.
    #[track_caller]
    fn sort(group: &Group, ids: &[u64], lengths: &[[usize; 2]]) -> Result<(Self, Vec<Slot>)> {
        let degrees = lengths.iter().map(|[out, into]| Reverse(out + into));
        let mut order = Vec::from_iter(degrees.zip(ids.iter().copied()).zip(0_u32..));
        order.sort_unstable_by_key(|&(key, _)| key);
        let above = |least: usize| order.partition_point(|&((degree, _), _)| degree.0 > least);

        let (size, linked) = (group.size(), above(0));
        let own = (lengths.as_flattened().iter().sum::<usize>(), linked);
        let (arcs, most_linked) = group.all_reduce(own, |a, b| (a.0 + b.0, a.1.max(b.1)))?;
        let hub_degree = (arcs / (size * HUB_SHARE)).max(LEAST_HUB_DEGREE).max(size);
        let mut hub_starts = vec![0];
        for hubs in group.all_gather(if size > 1 { above(hub_degree) } else { 0 })? {
            hub_starts.push(hub_starts[hub_starts.len() - 1] + hubs);
        }

        let mut slots = vec![0; order.len()];
        (0..).zip(&order).for_each(|(slot, &(_, number))| slots[number as usize] = slot);
        let lengths = order.iter().map(|&(_, number)| lengths[number as usize]).collect();
        let ids = order.iter().map(|&((_, id), _)| id).collect();
        Ok((Self { ids, lengths, linked, most_linked, hub_starts }, slots))
    }

    /// About how many arcs this location will hold.
    pub fn arcs(&self) -> usize {
        self.lengths.as_flattened().iter().sum()
    }

    /// The number of hubs on all locations.
    pub fn hub_count(&self) -> usize {
        self.hub_starts[self.hub_starts.len() - 1]
    }

    /// The positions among all hubs of those that `rank` owns. They have its first slots.
    #[inline]
    pub fn hubs_of(&self, rank: usize) -> Range<usize> {
        self.hub_starts[rank]..self.hub_starts[rank + 1]
    }

    pub fn hub_homes(&self) -> impl Iterator<Item = Home> {
        (0..self.hub_starts.len() - 1).flat_map(|rank| {
            (0..self.hubs_of(rank).len() as Slot).map(move |slot| Home { rank: rank as u32, slot })
        })
    }
}
