//! The rows of one location while they fill, and the last step, which sorts them.

use std::mem::take;

use crate::graph::numbering::Numbering;
use crate::graph::{Adjacency, Home, Slot};

/// An arc on its way: its row, and the rank and the slot of its neighbour's home. The row of a hub is
/// given as its position among all hubs.
pub(super) type Arc = [u32; 3];

/// Numbers the neighbours that the rows here name, until they have slots.
///
/// A home is written as one integer, `slot * locations + rank`. That is small for a vertex of high
/// degree, so most arcs lead to one that can be its own number.
pub(super) struct Neighbors {
    locations: u64,
    is_seen: Vec<bool>,
    others: Numbering,
}

impl Default for Neighbors {
    fn default() -> Self {
        Self::new(1, 0, 0)
    }
}

impl Neighbors {
    pub fn new(locations: usize, most_linked: usize, arcs: usize) -> Self {
        let is_seen = vec![false; (locations * most_linked).min(arcs).min(1 << 30)];
        Self { locations: locations as u64, is_seen, others: Numbering::new("neighbors") }
    }

    #[inline(always)]
    pub fn number(&mut self, Home { rank, slot }: Home) -> u32 {
        let home = u64::from(slot) * self.locations + u64::from(rank);
        if home < self.is_seen.len() as u64 {
            self.is_seen[home as usize] = true;
            return home as u32;
        }
        self.others.number(home).wrapping_add(self.is_seen.len() as u32)
    }

    /// The home of each number, unless no neighbour has it.
    fn homes(&self) -> impl Iterator<Item = Option<Home>> {
        let small = (0..).zip(&self.is_seen).map(|(home, &is_seen)| is_seen.then_some(home));
        small.chain(self.others.ids().iter().copied().map(Some)).map(|home: Option<u64>| {
            let (slot, rank) = (home? / self.locations, home? % self.locations);
            Some(Home { rank: rank as u32, slot: slot as Slot })
        })
    }

    pub fn count(&self) -> usize {
        self.is_seen.iter().filter(|&&is_seen| is_seen).count() + self.others.ids().len()
    }

    /// For each rank, the slots there of the neighbours that it owns.
    pub fn by_rank(&self) -> Vec<Vec<Slot>> {
        let mut slots = vec![Vec::new(); self.locations as usize];
        self.homes().flatten().for_each(|home| slots[home.rank()].push(home.slot));
        slots
    }

    /// The slot here for each number.
    pub fn into_slots(self, slot: impl Fn(Home) -> Slot) -> Vec<Slot> {
        self.homes().map(|home| home.map_or(0, &slot)).collect()
    }
}

pub(super) struct Rows<E> {
    /// Where the next arc of each row goes. In the end, that is where the next row starts.
    ends: Vec<u32>,
    neighbors: Vec<u32>,
    /// Beside each neighbour, the position of its arc's data. Empty if the data has no size.
    arrivals: Vec<u32>,
    /// In the order of arrival.
    data: Vec<E>,
    /// Where each batch starts in `data`, and the rank that has sent it.
    batches: Vec<(u32, usize)>,
    /// The hub, the neighbour and the arrival of each arc that has come before the rows were laid out.
    waiting: Vec<[u32; 3]>,
}

impl<E: Clone> Rows<E> {
    const HAS_DATA: bool = size_of::<E>() > 0;

    pub fn new() -> Self {
        let [ends, neighbors, arrivals] = Default::default();
        Self {
            ends,
            neighbors,
            arrivals,
            data: Vec::new(),
            batches: Vec::new(),
            waiting: Vec::new(),
        }
    }

    /// Takes the data of a batch, and returns where it starts.
    pub fn add_data(&mut self, sender: usize, mut data: Vec<E>) -> u32 {
        let first = self.data.len() as u32;
        if Self::HAS_DATA {
            self.batches.push((first, sender));
        }
        self.data.append(&mut data);
        first
    }

    pub fn keep_for_hubs(&mut self, first: u32, arcs: &[Arc], neighbors: &mut Neighbors) {
        for (&[hub, rank, slot], at) in arcs.iter().zip(0..) {
            self.waiting.push([hub, neighbors.number(Home { rank, slot }), first.wrapping_add(at)]);
        }
    }

    /// The hub of each arc that waits.
    pub fn waiting_hubs(&self) -> impl Iterator<Item = usize> {
        self.waiting.iter().map(|&[hub, ..]| hub as usize)
    }

    /// Makes room for rows of these lengths, and puts the arcs that wait into them.
    pub fn lay_out(&mut self, lengths: Vec<usize>, row_of_hub: impl Fn(usize) -> usize) {
        let mut total = 0;
        for length in lengths {
            self.ends.push(total as u32);
            total += length;
        }
        self.neighbors = vec![0; total];
        self.arrivals = vec![0; if Self::HAS_DATA { total } else { 0 }];
        for [hub, neighbor, arrival] in take(&mut self.waiting) {
            self.put(row_of_hub(hub as usize), neighbor, arrival);
        }
    }

    pub fn place(&mut self, first: u32, arcs: &[Arc], neighbors: &mut Neighbors) {
        // With a loop for each table, the loads from it overlap.
        let (ends, all) = (&mut self.ends[..], &mut self.neighbors[..]);
        let numbers = arcs.iter().map(|&[_, rank, slot]| neighbors.number(Home { rank, slot }));
        let numbers = Vec::from_iter(numbers);
        let places = Vec::from_iter(arcs.iter().map(|&[row, ..]| {
            ends[row as usize] += 1;
            ends[row as usize] - 1
        }));
        places.iter().zip(numbers).for_each(|(&at, number)| all[at as usize] = number);
        if Self::HAS_DATA {
            places
                .iter()
                .zip(first..)
                .for_each(|(&at, arrival)| self.arrivals[at as usize] = arrival);
        }
    }

    #[inline(always)]
    fn put(&mut self, row: usize, neighbor: u32, arrival: u32) {
        let at = self.ends[row] as usize;
        self.ends[row] += 1;
        self.neighbors[at] = neighbor;
        if Self::HAS_DATA {
            self.arrivals[at] = arrival;
        }
    }

    /// Sorts the rows and merges repeated arcs. `row_slots` has the slot of each row, in ascending
    /// order, and `slots` that of each neighbour's number.
    pub fn finish(
        mut self,
        row_slots: &[Slot],
        slot_count: usize,
        slots: &[Slot],
        merge: fn(&mut E, E),
    ) -> (Adjacency, Vec<E>) {
        let mut starts = Vec::with_capacity(slot_count + 1);
        let mut data = Vec::with_capacity(self.data.len());
        let (mut start, mut len, mut row, mut arcs) = (0, 0, Vec::new(), Vec::new());
        let mut spare = Vec::new();
        for (&slot, end) in row_slots.iter().zip(take(&mut self.ends)) {
            starts.resize(slot as usize + 1, len as u32);
            let numbers = &self.neighbors[start..end as usize];
            row.clear();
            row.extend(numbers.iter().map(|&number| slots[number as usize]));
            if Self::HAS_DATA {
                let pair = |(slot, &arrival)| u64::from(slot) << 32 | u64::from(arrival);
                arcs.clear();
                arcs.extend(row.drain(..).zip(&self.arrivals[start..]).map(pair));
                self.sort_with_data(&mut arcs, merge, &mut row, &mut data);
            } else {
                sort(&mut row, &mut spare, slot_count);
                row.dedup();
            }
            self.neighbors[len..][..row.len()].copy_from_slice(&row);
            (start, len) = (end as usize, len + row.len());
        }
        starts.resize(slot_count + 1, len as u32);
        self.neighbors.truncate(len);
        self.neighbors.shrink_to_fit();
        if !Self::HAS_DATA {
            data = self.data;
            data.truncate(len);
        }
        data.shrink_to_fit();
        (Adjacency::new(starts, self.neighbors), data)
    }

    /// Each of `arcs` is a slot and then an arrival.
    fn sort_with_data(
        &self,
        arcs: &mut [u64],
        merge: fn(&mut E, E),
        row: &mut Vec<Slot>,
        data: &mut Vec<E>,
    ) {
        let sender = |arc: u64| {
            self.batches[self.batches.partition_point(|&(first, _)| first <= arc as u32) - 1].1
        };
        let data_of = |&arc: &u64| self.data[arc as u32 as usize].clone();
        arcs.sort_unstable();
        for repeats in arcs.chunk_by_mut(|a, b| a >> 32 == b >> 32) {
            if repeats.len() > 1 {
                repeats.sort_by_cached_key(|&arc| sender(arc));
            }
            let mut merged = data_of(&repeats[0]);
            repeats[1..].iter().for_each(|arc| merge(&mut merged, data_of(arc)));
            row.push((repeats[0] >> 32) as Slot);
            data.push(merged);
        }
    }
}

/// Most arcs are in long rows, for which a radix sort is faster than comparing.
fn sort(row: &mut Vec<Slot>, spare: &mut Vec<Slot>, slot_count: usize) {
    const BITS: u32 = 7;
    if row.len() < 64 {
        return row.sort_unstable();
    }
    spare.resize(row.len(), 0);
    for shift in (0..=slot_count.ilog2()).step_by(BITS as usize) {
        let digit = |slot: Slot| (slot >> shift) as usize % (1 << BITS);
        let (mut starts, mut total) = ([0_u32; 1 << BITS], 0);
        row.iter().for_each(|&slot| starts[digit(slot)] += 1);
        for start in &mut starts {
            (*start, total) = (total, total + *start);
        }
        for &slot in row.iter() {
            spare[starts[digit(slot)] as usize] = slot;
            starts[digit(slot)] += 1;
        }
        std::mem::swap(row, spare);
    }
}
