//! The baselines' graph: compressed rows over dense numbers.

use std::cmp::Reverse;

use crate::Input;

/// One rank's rows. Vertices are dealt to the ranks in descending order of degree, which balances
/// the arcs, and rank `r` has the numbers `r * owned..(r + 1) * owned`. `owned` is a multiple of
/// 64.
pub struct Csr {
    pub vertices: usize,
    pub arcs: usize,
    pub owned: usize,
    /// The rows `0..linked` are not empty, and on no rank more than `most_linked` are.
    pub linked: usize,
    pub most_linked: usize,
    pub first: usize,
    /// The id of each owned vertex, and the number of each id.
    pub ids: Vec<u32>,
    pub numbers: Vec<u32>,
    starts: Vec<u32>,
    neighbors: Vec<u32>,
}

impl Csr {
    pub fn new(input: &Input, rank: usize, ranks: usize) -> Self {
        let mut edges: Vec<u64> = input
            .edges
            .iter()
            .map(|&[u, v]| u64::from(u.min(v)) << 32 | u64::from(u.max(v)))
            .collect();
        edges.sort_unstable();
        edges.dedup();
        let arcs = || {
            let ends = edges.iter().map(|&edge| ((edge >> 32) as usize, edge as u32 as usize));
            ends.flat_map(|(u, v)| [(u, v), (v, u)].into_iter().take(1 + usize::from(u != v)))
        };
        let mut degrees = vec![0_u32; input.vertices];
        arcs().for_each(|(u, _)| degrees[u] += 1);

        let mut by_degree: Vec<u32> = (0..input.vertices as u32).collect();
        by_degree.sort_by_key(|&id| Reverse(degrees[id as usize]));
        let (owned, mut numbers) = (input.vertices / ranks, vec![0; input.vertices]);
        for (place, &id) in by_degree.iter().enumerate() {
            numbers[id as usize] = (place % ranks * owned + place / ranks) as u32;
        }
        let ids: Vec<u32> = by_degree.iter().copied().skip(rank).step_by(ranks).collect();

        let mut starts = vec![0];
        ids.iter()
            .enumerate()
            .for_each(|(row, &id)| starts.push(starts[row] + degrees[id as usize]));
        let (first, mut ends, mut neighbors) =
            (rank * owned, starts.clone(), vec![0; starts[owned] as usize]);
        arcs().for_each(|(u, v)| {
            if let Some(end) = ends[..owned].get_mut((numbers[u] as usize).wrapping_sub(first)) {
                neighbors[*end as usize] = numbers[v];
                *end += 1;
            }
        });
        starts
            .windows(2)
            .for_each(|row| neighbors[row[0] as usize..row[1] as usize].sort_unstable());

        let is_linked = |&id: &u32| degrees[id as usize] > 0;
        Self {
            vertices: input.vertices,
            arcs: degrees.iter().map(|&degree| degree as usize).sum(),
            owned,
            linked: ids.partition_point(is_linked),
            most_linked: by_degree.partition_point(is_linked).div_ceil(ranks),
            first,
            ids,
            numbers,
            starts,
            neighbors,
        }
    }

    #[inline]
    pub fn row(&self, row: usize) -> &[u32] {
        &self.neighbors[self.starts[row] as usize..self.starts[row + 1] as usize]
    }

    #[inline]
    pub fn rows(&self) -> impl Iterator<Item = &[u32]> {
        self.starts.windows(2).map(|row| &self.neighbors[row[0] as usize..row[1] as usize])
    }
}
