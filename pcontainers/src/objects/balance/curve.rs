//! The strategy that cuts a space-filling curve.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use armi::{Error, Group, Result};

use super::{Loads, Strategy};
use crate::quantiles::{prefix_sums, quantiles};

/// The bits of each coordinate.
const BITS: u32 = 16;
/// Each location names so many of the parts in which it has most objects.
const WISHES: usize = 3;

/// Puts all objects in the order of a Hilbert curve through their coordinates, and cuts that into parts of equal
/// load. Each part goes to the location that has most of it already.
///
/// Every location gets one compact region, however the objects lay before. This moves more objects than
/// [`Shed`](super::Shed) does, so use it when they are scattered. It needs coordinates, and objects with the same
/// coordinates stay together.
#[derive(Clone, Copy, Debug, Default)]
pub struct Curve;

impl Strategy for Curve {
    fn assign(&self, group: &Group, loads: &Loads<'_>) -> Result<Vec<usize>> {
        let Some(points) = loads.coordinates else {
            return Err(Error::misuse("the strategy Curve needs coordinates"));
        };
        let positions = positions(group, points)?;
        let mut sorted =
            Vec::from_iter(positions.iter().copied().zip(loads.objects.iter().copied()));
        sorted.sort_by_key(|&(position, _)| position);
        let below = prefix_sums(sorted.iter().map(|&(_, load)| load));
        let weight_below = |end| below[sorted.partition_point(|&(position, _)| position < end)];
        let cuts = quantiles(group, group.size(), 1 << (3 * BITS), weight_below)?;
        let parts = Vec::from_iter(
            positions.iter().map(|position| cuts.partition_point(|cut| cut <= position)),
        );
        let ranks = ranks_of_parts(group, &parts)?;
        Ok(parts.into_iter().map(|part| ranks[part]).collect())
    }
}

/// Each point's position on the curve through the cube around all. Collective.
#[track_caller]
fn positions(group: &Group, points: &[[f64; 3]]) -> Result<Vec<u64>> {
    type Bounds = [(f64, f64); 3];
    let widen = |a: Bounds, b: Bounds| {
        [0, 1, 2].map(|axis| (a[axis].0.min(b[axis].0), a[axis].1.max(b[axis].1)))
    };
    let own =
        points.iter().map(|point| point.map(|at| (at, at))).fold([(f64::MAX, f64::MIN); 3], widen);
    let bounds = group.all_reduce(own, widen)?;
    let side = bounds.iter().map(|(least, most)| most - least).fold(0.0, f64::max);
    // On a plane, the curve for three axes would jump.
    let axes = Vec::from_iter((0..3).filter(|&axis| bounds[axis].0 < bounds[axis].1));
    let cell = |point: &[f64; 3], axis: usize| {
        ((point[axis] - bounds[axis].0) / side * f64::from((1 << BITS) - 1)) as u32
    };
    Ok(points
        .iter()
        .map(|point| hilbert(axes.iter().map(|&axis| cell(point, axis)).collect()))
        .collect())
}

/// The position of a cell on the curve, by Skilling's method.
fn hilbert(mut cell: Vec<u32>) -> u64 {
    for bit in (1..BITS).rev() {
        let lower = (1 << bit) - 1;
        for axis in 0..cell.len() {
            // Mirrors the lower bits of the first axis, or swaps them with this axis's.
            let change = if cell[axis] >> bit & 1 == 1 {
                (lower, 0)
            } else {
                ((cell[0] ^ cell[axis]) & lower, !0)
            };
            cell[0] ^= change.0;
            cell[axis] ^= change.0 & change.1;
        }
    }
    // The bits, taken from each axis in turn, are the position's Gray code.
    let code = (0..BITS).rev().flat_map(|bit| cell.iter().map(move |at| u64::from(at >> bit & 1)));
    code.fold(0, |position, bit| position << 1 | (position & 1) ^ bit)
}

/// The rank for each part, given the part of each object here. Collective.
#[track_caller]
fn ranks_of_parts(group: &Group, parts: &[usize]) -> Result<Vec<usize>> {
    let mut counts = BTreeMap::<usize, usize>::new();
    parts.iter().for_each(|&part| *counts.entry(part).or_default() += 1);
    let mut own = Vec::from_iter(
        counts.into_iter().map(|(part, count)| (Reverse(count), part, group.rank())),
    );
    own.sort_unstable();
    own.truncate(WISHES);
    let mut wishes = group.all_gather(own)?.concat();
    wishes.sort_unstable();

    let (mut ranks, mut is_taken) = (vec![None; group.size()], vec![false; group.size()]);
    for (_, part, rank) in wishes {
        if ranks[part].is_none() && !is_taken[rank] {
            (ranks[part], is_taken[rank]) = (Some(rank), true);
        }
    }
    let mut free = (0..group.size()).filter(|&rank| !is_taken[rank]);
    Ok(ranks.into_iter().filter_map(|rank| rank.or_else(|| free.next())).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_curve_steps_from_each_cell_to_a_neighbour() {
        for axes in 1..=3 {
            let cell = |number: u32| Vec::from_iter((0..axes).map(|axis| number >> (3 * axis) & 7));
            let mut cells = Vec::from_iter((0..1 << (3 * axes)).map(cell));
            cells.sort_by_key(|cell| hilbert(cell.iter().map(|at| at << (BITS - 3)).collect()));
            for pair in cells.windows(2) {
                assert_eq!(
                    pair[0].iter().zip(&pair[1]).map(|(a, b)| a.abs_diff(*b)).sum::<u32>(),
                    1
                );
            }
        }
    }
}
