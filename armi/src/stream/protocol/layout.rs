//! A tree in depth-first order, in which every subtree is a range of positions.

use std::iter::successors;
use std::ops::Range;

use crate::{Error, Result};

pub type Position = u32;

pub struct Layout {
    position_of: Vec<Position>,
    /// By position.
    places: Vec<TreePosition>,
    height: u32,
}

struct TreePosition {
    rank: u32,
    /// The root's is itself.
    parent: Position,
    /// The position after its subtree.
    end: Position,
    depth: u32,
}

impl Layout {
    #[track_caller]
    pub fn new(parents: &[Option<usize>]) -> Result<Self> {
        const NONE: u32 = u32::MAX;
        let size = parents.len();
        let (mut last_child, mut elder) = (vec![NONE; size], vec![NONE; size]);
        let mut stack = Vec::new();
        for (rank, parent) in parents.iter().enumerate() {
            match *parent {
                None => stack.push(rank),
                Some(parent) if parent < size => {
                    elder[rank] = std::mem::replace(&mut last_child[parent], rank as u32);
                }
                Some(parent) => {
                    return Err(Error::misuse(format_args!(
                        "the tree gives rank {rank} the parent {parent}, in a group of {size}"
                    )));
                }
            }
        }
        if stack.len() != 1 {
            return Err(Error::misuse(format_args!(
                "a tree needs one rank without a parent, its front end, but this has {}",
                stack.len()
            )));
        }

        let mut position_of = vec![NONE; size];
        let mut places = Vec::<TreePosition>::with_capacity(size);
        while let Some(rank) = stack.pop() {
            let position = places.len() as Position;
            position_of[rank] = position;
            let parent = parents[rank].map_or(0, |parent| position_of[parent]);
            let depth = places.get(parent as usize).map_or(0, |parent| parent.depth + 1);
            places.push(TreePosition { rank: rank as u32, parent, end: position + 1, depth });
            let mut child = last_child[rank];
            while child != NONE {
                stack.push(child as usize);
                child = elder[child as usize];
            }
        }
        if let Some(rank) = position_of.iter().position(|position| *position == NONE) {
            return Err(Error::misuse(format_args!(
                "the tree has a cycle: the parents of rank {rank} never lead to the front end"
            )));
        }
        for position in (1..size).rev() {
            let TreePosition { parent, end, .. } = places[position];
            places[parent as usize].end = places[parent as usize].end.max(end);
        }
        let height = places.iter().map(|place| place.depth).max().unwrap_or(0);
        Ok(Self { position_of, places, height })
    }

    fn place(&self, rank: usize) -> &TreePosition {
        &self.places[self.position(rank) as usize]
    }

    pub fn root(&self) -> usize {
        self.rank_at(0)
    }

    pub fn height(&self) -> u32 {
        self.height
    }

    pub fn depth(&self, rank: usize) -> u32 {
        self.place(rank).depth
    }

    pub fn position(&self, rank: usize) -> Position {
        self.position_of[rank]
    }

    pub fn rank_at(&self, position: Position) -> usize {
        self.places[position as usize].rank as usize
    }

    /// The positions of `rank` and of all below it.
    pub fn subtree(&self, rank: usize) -> Range<Position> {
        self.position(rank)..self.place(rank).end
    }

    pub fn parent(&self, rank: usize) -> Option<usize> {
        (rank != self.root()).then(|| self.rank_at(self.place(rank).parent))
    }

    pub fn children(&self, rank: usize) -> impl Iterator<Item = usize> {
        let Range { start, end } = self.subtree(rank);
        let within = move |position: Position| (position < end).then_some(position);
        successors(within(start + 1), move |child| within(self.places[*child as usize].end))
            .map(|position| self.rank_at(position))
    }
}
