//! One member's place among the square blocks of a matrix.

use std::fmt;
use std::ops::Range;

use armi::{Group, Result};
use pcontainers::matrix::{Layout, Panel, Shape};
use serde::{Deserialize, Serialize};

/// Right-hand sides are solved for so many at a time, which bounds the work space.
pub const BATCH: usize = 256;

/// How a [`Solver`](crate::linalg::Solver) spreads a matrix over the locations that it has chosen.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Blocking {
    /// The rows and columns of the grid of locations.
    pub grid: Shape,
    /// The side of a block.
    pub block: usize,
}

impl Blocking {
    #[track_caller]
    pub(in crate::linalg) fn of_matrix(self, order: usize) -> Result<Layout> {
        Layout::block_cyclic((order, order), (self.block, self.block), self.grid)
    }

    #[track_caller]
    pub(in crate::linalg) fn of_right_hand_sides(self, shape: Shape) -> Result<Layout> {
        Layout::block_cyclic(shape, (self.block, BATCH), self.grid)
    }
}

impl fmt::Debug for Blocking {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a {} x {} grid, blocks of {}", self.grid.0, self.grid.1, self.block)
    }
}

/// The panels of `layout`, for a larger group in which its locations have these `ranks`.
pub fn panels_on(layout: &Layout, ranks: &[usize]) -> Vec<Panel> {
    let moved = |panel: &Panel| Panel { owner: ranks[panel.owner], ..panel.clone() };
    layout.panels().iter().map(moved).collect()
}

/// The rows or the columns, whose blocks are dealt in turn to the lines of the grid.
#[derive(Clone, Copy)]
pub struct Axis {
    pub len: usize,
    pub block: usize,
    pub lines: usize,
    /// This member's line.
    pub own: usize,
    /// How far apart the ranks on neighbouring lines are.
    step: usize,
}

impl Axis {
    /// The rows and the columns of a square matrix, as `rank` sees them.
    pub fn both(order: usize, Blocking { grid, block }: Blocking, rank: usize) -> (Self, Self) {
        let axis = |lines, step| Axis { len: order, block, lines, own: rank / step % lines, step };
        (axis(grid.0, grid.1), axis(grid.1, 1))
    }

    pub fn blocks(self) -> usize {
        self.len.div_ceil(self.block)
    }

    /// The indices in a block.
    pub fn span(self, block: usize) -> Range<usize> {
        block * self.block..self.len.min((block + 1) * self.block)
    }

    pub fn line_of_block(self, block: usize) -> usize {
        block % self.lines
    }

    pub fn has_block(self, block: usize) -> bool {
        self.line_of_block(block) == self.own
    }

    /// The line that holds an index, and its offset there.
    pub fn place(self, index: usize) -> (usize, usize) {
        let block = index / self.block;
        (block % self.lines, block / self.lines * self.block + index % self.block)
    }

    /// The index at one of this member's offsets.
    pub fn index_at(self, offset: usize) -> usize {
        (offset / self.block * self.lines + self.own) * self.block + offset % self.block
    }

    /// How many of this member's indices are below `index`.
    pub fn below(self, index: usize) -> usize {
        let (index, round) = (index.min(self.len), self.block * self.lines);
        let in_last_round = (index % round).saturating_sub(self.own * self.block);
        index / round * self.block + in_last_round.min(self.block)
    }

    pub fn held(self) -> usize {
        self.below(self.len)
    }

    /// The offsets of what this member holds of some blocks.
    pub fn offsets(self, blocks: Range<usize>) -> Range<usize> {
        self.below(blocks.start * self.block)..self.below(blocks.end * self.block)
    }

    /// The offsets of what this member holds from a block on.
    pub fn offsets_from(self, block: usize) -> Range<usize> {
        self.below(block * self.block)..self.held()
    }

    /// The rank that differs from `rank` only in being on `line`.
    pub fn rank_on(self, line: usize, rank: usize) -> usize {
        rank - self.own * self.step + line * self.step
    }

    /// The lines other than this member's, beginning with the next.
    pub fn others(self) -> impl Iterator<Item = usize> {
        (1..self.lines).map(move |distance| (self.own + distance) % self.lines)
    }
}

pub struct Grid {
    pub group: Group,
    pub rows: Axis,
    pub columns: Axis,
    /// The members in this one's column of the grid, unless it is alone there.
    pub column_group: Option<Group>,
}

impl Grid {
    /// Collective.
    #[track_caller]
    pub fn new(group: &Group, order: usize, blocking: Blocking) -> Result<Self> {
        let (rows, columns) = Axis::both(order, blocking, group.rank());
        let column_group = match blocking.grid {
            (1, _) => None,
            _ => Some(group.split(columns.own, rows.own)?),
        };
        Ok(Grid { group: group.clone(), rows, columns, column_group })
    }

    pub fn blocking(&self) -> Blocking {
        Blocking { grid: (self.rows.lines, self.columns.lines), block: self.rows.block }
    }
}
