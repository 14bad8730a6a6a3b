//! The default strategy.
//!
//! It works in rounds. In each, all locations know the sum of the loads on each, and pair the *donors*, which are
//! above the limit, with *receivers* in the same way. A receiver has one donor in a round, so that donor knows how
//! much it may give. Only sums travel, and never the loads of single objects.

use std::cmp::Ordering;
use std::collections::BinaryHeap;

use armi::{Group, Result};

use super::{Loads, Strategy};
use crate::census::sums;

const MOST_ROUNDS: usize = 24;
/// A donor with coordinates looks for its nearest receiver among so many of the lightest.
const NEARBY: usize = 64;

/// A [`Strategy`] that moves as few objects as it can. Only a location whose load is above the
/// [limit](super::Loads::limit) gives objects away, and it stops as soon as it is below.
///
/// Without coordinates, the location gives away its heaviest objects. With coordinates, it gives a compact
/// patch of objects to a receiver that is near. The patch comes from the side that faces the receiver, unless
/// that would move many more objects.
#[derive(Clone, Copy, Debug, Default)]
pub struct Shed;

type Point = [f64; 3];

impl Strategy for Shed {
    fn assign(&self, group: &Group, loads: &Loads<'_>) -> Result<Vec<usize>> {
        let (own, mut by_rank) = (group.rank(), loads.by_rank.to_vec());
        let mut donor = Donor { loads, kept: (0..loads.objects.len()).collect() };
        let mut centres = group.all_gather(donor.centre(&donor.kept))?;
        let mut targets = vec![own; loads.objects.len()];
        // A donor that has nothing to fit a receiver leaves the receivers to the others.
        let mut is_stuck = vec![false; group.size()];
        for _ in 0..MOST_ROUNDS {
            let pairs = pair(&by_rank, &centres, &is_stuck, loads.limit);
            if pairs.is_empty() {
                break;
            }
            let (mut changes, mut gifts) = (vec![0.0; group.size()], Vec::new());
            for &(_, to) in pairs.iter().filter(|&&(from, _)| from == own) {
                let given = donor.give(by_rank[own] + changes[own], by_rank[to], centres[to]);
                let load: f64 = given.iter().map(|&at| loads.objects[at]).sum();
                (changes[own], changes[to]) = (changes[own] - load, load);
                gifts.extend(donor.centre(&given).map(|centre| (to, centre)));
                given.into_iter().for_each(|at| targets[at] = to);
            }
            let changes = sums(group, changes)?;
            for (to, centre) in group.all_gather(gifts)?.into_iter().flatten() {
                centres[to].get_or_insert(centre);
            }
            by_rank.iter_mut().zip(&changes).for_each(|(load, change)| *load += change);
            pairs.iter().for_each(|&(from, _)| is_stuck[from] = changes[from] == 0.0);
        }
        Ok(targets)
    }
}

/// A load that can be ordered, with its rank.
#[derive(PartialEq)]
struct Ranked(f64, usize);

impl Eq for Ranked {}

impl PartialOrd for Ranked {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Ranked {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.total_cmp(&other.0).then(other.1.cmp(&self.1))
    }
}

fn distance(a: Point, b: Point) -> f64 {
    (0..3).map(|axis| (a[axis] - b[axis]).powi(2)).sum()
}

/// Donors with their receivers. The donor with the greatest surplus that is left takes the next receiver.
fn pair(
    by_rank: &[f64],
    centres: &[Option<Point>],
    is_stuck: &[bool],
    limit: f64,
) -> Vec<(usize, usize)> {
    let donors = (0..by_rank.len()).filter(|&rank| by_rank[rank] > limit && !is_stuck[rank]);
    let mut donors = BinaryHeap::from_iter(donors.map(|rank| Ranked(by_rank[rank] - limit, rank)));
    let mut rooms = Vec::from_iter(
        (0..by_rank.len())
            .filter(|&rank| by_rank[rank] < limit)
            .map(|rank| Ranked(limit - by_rank[rank], rank)),
    );
    rooms.sort_unstable();
    let mut pairs = Vec::new();
    while let (Some(Ranked(surplus, from)), Some(&Ranked(most, _))) = (donors.pop(), rooms.last()) {
        let roomy =
            (0..rooms.len()).rev().take(NEARBY).take_while(|&at| rooms[at].0 >= 0.75 * most);
        let far = |at: usize| {
            centres[from].zip(centres[rooms[at].1]).map_or(0.0, |(a, b)| distance(a, b))
        };
        let Ranked(room, to) =
            rooms.remove(roomy.min_by(|&a, &b| far(a).total_cmp(&far(b))).unwrap_or(0));
        pairs.push((from, to));
        if surplus > room {
            donors.push(Ranked(surplus - room, from));
        }
    }
    pairs
}

struct Donor<'a> {
    loads: &'a Loads<'a>,
    /// The objects that it has not given away.
    kept: Vec<usize>,
}

impl Donor<'_> {
    fn centre(&self, objects: &[usize]) -> Option<Point> {
        let points = self.loads.coordinates.filter(|_| !objects.is_empty())?;
        Some(
            [0, 1, 2].map(|axis| {
                objects.iter().map(|&at| points[at][axis] / objects.len() as f64).sum()
            }),
        )
    }

    /// Takes out the objects for a receiver, given the load `here`, and its load and centre `there`.
    fn give(&mut self, here: f64, there: f64, centre: Option<Point>) -> Vec<usize> {
        let (loads, limit) = (self.loads.objects, self.loads.limit);
        let (surplus, room) = (here - limit, limit - there);
        if surplus <= 0.0 {
            return Vec::new();
        }
        let mut given = match self.loads.coordinates {
            Some(points) => self.patch(points, centre, surplus, room),
            None => self.heaviest(surplus, room),
        };
        if given.iter().all(|&at| loads[at] == 0.0) {
            // None fits below the limit, but one may still make the two more equal.
            let peak = |at: usize| (here - loads[at]).max(there + loads[at]);
            let best = self.kept.iter().copied().min_by(|&a, &b| peak(a).total_cmp(&peak(b)));
            given = Vec::from_iter(best.filter(|&at| peak(at) < here * (1.0 - 1e-9)));
        }
        given.sort_unstable();
        self.kept.retain(|at| given.binary_search(at).is_err());
        given
    }

    /// The heaviest that fit. The last is the lightest that is enough, which leaves room for other donors.
    fn heaviest(&self, mut surplus: f64, mut room: f64) -> Vec<usize> {
        let loads = self.loads.objects;
        let (mut left, mut given) = (self.sorted_by(|at| loads[at]), Vec::new());
        while surplus > 0.0 {
            left.truncate(left.partition_point(|&at| loads[at] <= room));
            let Some(last) = left.len().checked_sub(1).filter(|&last| loads[left[last]] > 0.0)
            else {
                break;
            };
            let at = left.remove(left.partition_point(|&at| loads[at] < surplus).min(last));
            (surplus, room) = (surplus - loads[at], room - loads[at]);
            given.push(at);
        }
        given
    }

    /// A slab on the side of the receiver's `centre`, or a ball.
    fn patch(
        &self,
        points: &[Point],
        centre: Option<Point>,
        surplus: f64,
        room: f64,
    ) -> Vec<usize> {
        let (loads, Some(own)) = (self.loads.objects, self.centre(&self.kept)) else {
            return Vec::new();
        };
        let greatest = |by: &dyn Fn(usize) -> f64| {
            self.kept.iter().copied().max_by(|&a, &b| by(a).total_cmp(&by(b)))
        };
        let ball = |seed: Option<usize>| {
            self.sorted_by(|at| seed.map_or(0.0, |seed| distance(points[at], points[seed])))
        };
        let at_border = match centre {
            Some(theirs) => {
                self.sorted_by(|at| distance(points[at], theirs) - distance(points[at], own))
            }
            None => ball(greatest(&|at| distance(points[at], own))),
        };
        let [at_border, at_peak] = [at_border, ball(greatest(&|at| loads[at]))].map(|order| {
            let (mut given, mut load) = (Vec::new(), 0.0);
            // An object that would never fit must not shield those behind it.
            for at in order.into_iter().filter(|&at| loads[at] <= room) {
                if load >= surplus || load + loads[at] > room {
                    break;
                }
                load += loads[at];
                given.push(at);
            }
            (load / given.len().max(1) as f64, given)
        });
        // A patch of its own has a longer border, so it must save many moves.
        if at_peak.0 > 3.0 * at_border.0 { at_peak.1 } else { at_border.1 }
    }

    fn sorted_by(&self, key: impl Fn(usize) -> f64) -> Vec<usize> {
        let mut objects = Vec::from_iter(self.kept.iter().map(|&at| (key(at), at)));
        objects.sort_by(|a, b| a.0.total_cmp(&b.0));
        objects.into_iter().map(|(_, at)| at).collect()
    }
}
