//! A location's children on one stream, and the items that it keeps until they have all taken them.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;

use super::message::Item;
use super::seats::{Seat, Seats};

/// What has been taken by back ends that want no more items.
pub const EVERYTHING: u64 = u64::MAX;

pub struct Child {
    pub rank: usize,
    pub seats: Range<Seat>,
    /// How many items every back end of its subtree has received.
    pub taken: u64,
}

#[derive(Default)]
pub struct Downward {
    /// By first seat.
    children: BTreeMap<Seat, Child>,
    /// How many children have each value of `taken`.
    tally: BTreeMap<u64, usize>,
    /// The number of the next item.
    next: u64,
    /// The latest items.
    kept: VecDeque<Item>,
}

impl Downward {
    pub fn children(&self) -> impl Iterator<Item = &Child> {
        self.children.values()
    }

    pub fn has_children(&self) -> bool {
        !self.children.is_empty()
    }

    pub fn add(&mut self, child: Child) {
        *self.tally.entry(child.taken).or_default() += 1;
        self.children.insert(child.seats.start, child);
    }

    /// Takes `rank` off the children, if it is the one that begins at this seat.
    pub fn remove(&mut self, first_seat: Seat, rank: usize) -> Option<Child> {
        self.children.get(&first_seat).filter(|child| child.rank == rank)?;
        let child = self.children.remove(&first_seat)?;
        match self.tally.remove(&child.taken) {
            Some(count @ 2..) => self.tally.insert(child.taken, count - 1),
            _ => None,
        };
        Some(child)
    }

    /// For each child that has some of these seats, its rank and its share.
    pub fn shares(&self, seats: &Seats) -> Vec<(usize, Seats)> {
        let mut shares = BTreeMap::<usize, Vec<Range<Seat>>>::new();
        for Range { start, end } in seats.ranges() {
            let children = self.children.range(..end).rev().map(|(_, child)| child);
            for Child { rank, seats, .. } in children.take_while(|child| child.seats.end > start) {
                shares.entry(*rank).or_default().push(start.max(seats.start)..end.min(seats.end));
            }
        }
        shares.into_iter().map(|(rank, share)| (rank, share.into_iter().collect())).collect()
    }

    /// How many items the slowest child has taken.
    pub fn taken(&self) -> u64 {
        self.tally.keys().next().copied().unwrap_or(EVERYTHING)
    }

    pub fn next(&self) -> u64 {
        self.next
    }

    pub fn keep(&mut self, item: Item) {
        self.kept.push_back(item);
        self.next += 1;
    }

    /// The items that are kept, from the number `first` on.
    pub fn kept_from(&self, first: u64) -> impl Iterator<Item = (u64, &Item)> {
        let numbers = self.next - self.kept.len() as u64..;
        numbers.zip(&self.kept).filter(move |(number, _)| *number >= first)
    }

    pub fn forget_taken(&mut self) {
        let untaken = self.next.saturating_sub(self.taken()) as usize;
        self.kept.drain(..self.kept.len().saturating_sub(untaken));
    }

    pub fn discard_items(&mut self) {
        self.kept.clear();
    }

    pub fn items_held(&self) -> usize {
        self.kept.len()
    }
}
