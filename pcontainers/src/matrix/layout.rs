//! Which location holds which block of a matrix.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use armi::{Error, Result};
use serde::{Deserialize, Serialize};

use super::{Indices, Shape};
use crate::Distribution;

/// So that the work of a lost location can be shared among several others.
const BLOCKS_A_GRID_LINE: usize = 4;
/// Sparse storage counts in 32 bits.
const LONGEST_SIDE: u64 = 1 << 32;
const MOST_BLOCKS: u128 = 1 << 26;
const MOST_LOCATIONS: u128 = 1 << 24;

/// How a matrix is cut into blocks, and which location holds each.
///
/// The blocks are dealt in turn over a grid of locations, in both directions, as in ScaLAPACK. The
/// location in grid row `i` and grid column `j` has the rank `i * grid_columns + j`, and keeps its
/// blocks together in one [`Panel`]. Only after a recovery, in which survivors take over blocks, can
/// a location have several panels.
///
/// This is a plain value, cheap to clone: none of its methods communicates.
///
/// ```
/// use pcontainers::matrix::Layout;
///
/// let layout = Layout::block_cyclic((10, 10), (2, 2), (2, 3))?;
/// assert_eq!(layout.owner(2, 9), Some(4));
/// assert_eq!(layout.panels_of(4)[0].rows.ranges(), [2..4, 6..8]);
/// # Ok::<(), armi::Error>(())
/// ```
#[derive(Clone, Serialize, Deserialize)]
#[serde(into = "Recipe", try_from = "Recipe")]
pub struct Layout(Arc<(Recipe, Vec<Panel>)>);

/// Some rows and some columns of a matrix. A location keeps the cells where they cross as one local
/// matrix.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Panel {
    /// The rank that holds it.
    pub owner: usize,
    /// Its rows.
    pub rows: Indices,
    /// Its columns.
    pub columns: Indices,
}

impl Panel {
    /// The numbers of its rows and columns.
    pub fn shape(&self) -> Shape {
        (self.rows.len(), self.columns.len())
    }
}

/// Part of the saved format: fields keep their names and their order.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
struct Recipe {
    shape: Shape,
    block: Shape,
    grid: Shape,
    /// Where the grid no longer holds: the number of locations, and each block's, row by row.
    owners: Option<(usize, Vec<usize>)>,
}

impl Layout {
    /// Returns a layout that gives each location several blocks, on a grid that is as nearly square as `locations`
    /// allows.
    #[track_caller]
    pub fn new(shape: Shape, locations: usize) -> Result<Self> {
        Self::on_grid(shape, squarest_grid(locations))
    }

    /// Returns a layout that gives each location several blocks of whole rows. It is the best one for products with
    /// duplicated vectors.
    #[track_caller]
    pub fn by_rows(shape: Shape, locations: usize) -> Result<Self> {
        let height = side(shape.0, locations.saturating_mul(BLOCKS_A_GRID_LINE));
        Self::block_cyclic(shape, (height, shape.1.max(1)), (locations, 1))
    }

    /// Returns a layout that gives each location several blocks. `grid` is the number of rows and of columns in the
    /// grid of locations.
    #[track_caller]
    pub fn on_grid(shape: Shape, grid: Shape) -> Result<Self> {
        let side = |len, lines: usize| side(len, lines.saturating_mul(BLOCKS_A_GRID_LINE));
        Self::block_cyclic(shape, (side(shape.0, grid.0), side(shape.1, grid.1)), grid)
    }

    /// Returns a layout whose blocks have the shape `block`. `grid` is the number of rows and of columns in the
    /// grid of locations.
    #[track_caller]
    pub fn block_cyclic(shape: Shape, block: Shape, grid: Shape) -> Result<Self> {
        match Self::try_from(Recipe { shape, block, grid, owners: None }) {
            Ok(layout) => Ok(layout),
            Err(cause) => Err(Error::misuse(cause)),
        }
    }

    fn recipe(&self) -> &Recipe {
        &self.0.0
    }

    /// The numbers of rows and columns of the whole matrix.
    pub fn shape(&self) -> Shape {
        self.recipe().shape
    }

    /// The shape of a block. Those at the lower and the right edge may be smaller.
    pub fn block(&self) -> Shape {
        self.recipe().block
    }

    /// The rows and columns of the grid, or `None` once survivors have taken over blocks.
    pub fn grid(&self) -> Option<Shape> {
        self.recipe().owners.is_none().then_some(self.recipe().grid)
    }

    /// How many locations share the matrix.
    pub fn locations(&self) -> usize {
        let Recipe { grid, owners, .. } = self.recipe();
        owners.as_ref().map_or(grid.0 * grid.1, |owners| owners.0)
    }

    /// The rank that holds a cell, or `None` if it is out of bounds.
    pub fn owner(&self, row: usize, column: usize) -> Option<usize> {
        let recipe @ Recipe { shape, block, .. } = self.recipe();
        (row < shape.0 && column < shape.1).then(|| recipe.owner(row / block.0, column / block.1))
    }

    /// All panels, by rank. On a grid each location has exactly one, which may be empty.
    pub fn panels(&self) -> &[Panel] {
        &self.0.1
    }

    /// The panels of one location.
    pub fn panels_of(&self, rank: usize) -> &[Panel] {
        let first_of = |rank| self.panels().partition_point(|panel| panel.owner < rank);
        &self.panels()[first_of(rank)..first_of(rank + 1)]
    }

    /// A distribution for a vector with an element for each row. In a layout by rows, each element
    /// lies with its row.
    pub fn row_distribution(&self) -> Result<Distribution> {
        let recipe @ Recipe { shape, block, .. } = self.recipe();
        if self.grid().is_some() || shape.1 == 0 {
            return Distribution::block_cyclic(shape.0, self.locations(), block.0);
        }
        let heights = (0..recipe.blocks().0).map(|row| recipe.cut(0, row).len());
        let owners = (0..recipe.blocks().0).map(|row| recipe.owner(row, row % recipe.blocks().1));
        Distribution::from_runs(self.locations(), owners.zip(heights))
    }

    /// The layout of the same kind for `locations`, each with about as many blocks as before.
    pub(crate) fn recut(&self, locations: usize) -> Result<Self> {
        let Recipe { shape, block, grid: old, .. } = *self.recipe();
        if self.grid().is_some() && locations == self.locations() {
            return Ok(self.clone());
        }
        let grid = match (shape.0 <= block.0, shape.1 <= block.1) {
            (_, true) => (locations, 1),
            (true, false) => (1, locations),
            (false, false) => squarest_grid(locations),
        };
        let rows = recut_block(shape.0, block.0, old.0, grid.0);
        let columns = recut_block(shape.1, block.1, old.1, grid.1);
        Self::block_cyclic(shape, (rows, columns), grid)
    }

    /// The same blocks, given out by `assign`, which gets each one's owner and number of cells.
    pub(crate) fn reassigned(
        &self,
        locations: usize,
        assign: impl FnOnce(&[(usize, usize)]) -> Vec<usize>,
    ) -> Result<Self> {
        let recipe = self.recipe();
        let (rows, columns) = recipe.blocks();
        let blocks: Vec<_> = (0..rows * columns)
            .map(|at| (at / columns, at % columns))
            .map(|(i, j)| (recipe.owner(i, j), recipe.cut(0, i).len() * recipe.cut(1, j).len()))
            .collect();
        let owners = Some((locations, assign(&blocks)));
        Self::try_from(Recipe { owners, ..*recipe }).map_err(Error::other)
    }
}

fn side(len: usize, blocks: usize) -> usize {
    len.div_ceil(blocks.max(1)).max(1)
}

/// The length of blocks that give each of `new` holders as many as each of `old` had.
pub(crate) fn recut_block(len: usize, block: usize, old: usize, new: usize) -> usize {
    side(len, len.div_ceil(block).div_ceil(old) * new)
}

fn squarest_grid(locations: usize) -> Shape {
    let fits = |columns: &usize| locations.is_multiple_of(*columns);
    let columns = (1..=locations.isqrt()).rev().find(fits).unwrap_or(1);
    (locations / columns, columns)
}

impl Recipe {
    fn blocks(&self) -> Shape {
        (self.shape.0.div_ceil(self.block.0), self.shape.1.div_ceil(self.block.1))
    }

    fn owner(&self, row: usize, column: usize) -> usize {
        match &self.owners {
            Some((_, owners)) => owners[row * self.blocks().1 + column],
            None => row % self.grid.0 * self.grid.1 + column % self.grid.1,
        }
    }

    /// The rows (on axis 0) or columns (on axis 1) of the block with this number.
    fn cut(&self, axis: usize, number: usize) -> std::ops::Range<usize> {
        let (len, block) = [(self.shape.0, self.block.0), (self.shape.1, self.block.1)][axis];
        number * block..len.min((number + 1).saturating_mul(block))
    }

    fn panel(
        &self,
        owner: usize,
        rows: impl IntoIterator<Item = usize>,
        columns: impl IntoIterator<Item = usize>,
    ) -> Panel {
        let rows = Indices::new(rows.into_iter().map(|row| self.cut(0, row)));
        let columns = Indices::new(columns.into_iter().map(|column| self.cut(1, column)));
        Panel { owner, rows, columns }
    }

    fn panels(&self) -> Vec<Panel> {
        let ((rows, columns), grid) = (self.blocks(), self.grid);
        if self.owners.is_none() {
            let panel = |rank| {
                let (i, j) = (rank / grid.1, rank % grid.1);
                self.panel(rank, (i..rows).step_by(grid.0), (j..columns).step_by(grid.1))
            };
            return (0..grid.0 * grid.1).map(panel).collect();
        }
        // The rows of blocks in which an owner has the same columns make one panel.
        let mut alike = BTreeMap::<(usize, Vec<usize>), Vec<usize>>::new();
        for row in 0..rows {
            let mut held = BTreeMap::<usize, Vec<usize>>::new();
            (0..columns).for_each(|at| held.entry(self.owner(row, at)).or_default().push(at));
            held.into_iter().for_each(|key| alike.entry(key).or_default().push(row));
        }
        alike.into_iter().map(|((owner, columns), rows)| self.panel(owner, rows, columns)).collect()
    }

    fn check(&self) -> Result<(), String> {
        let Recipe { shape: (rows, columns), block, grid, owners } = self;
        let area = |(a, b): Shape| a as u128 * b as u128;
        if *rows.max(columns) as u64 > LONGEST_SIDE {
            return Err(format!("a matrix of {rows} x {columns} is past the limit of 2^32 a side"));
        } else if !(1..=MOST_LOCATIONS).contains(&area(*grid)) {
            return Err(format!("a grid has 1 to 2^24 locations, not {} x {}", grid.0, grid.1));
        } else if area(*block) == 0 {
            return Err(format!("a block of {} x {} has no cells", block.0, block.1));
        }
        let (down, across) = self.blocks();
        if area((down.max(1), across.max(1))) > MOST_BLOCKS {
            return Err(format!("{down} x {across} blocks are past the limit of 2^26"));
        }
        match owners {
            Some((locations, owners))
                if owners.len() != down * across || owners.iter().any(|to| to >= locations) =>
            {
                Err("the owners do not fit the blocks".to_owned())
            }
            _ => Ok(()),
        }
    }
}

impl TryFrom<Recipe> for Layout {
    type Error = String;

    fn try_from(recipe: Recipe) -> Result<Self, String> {
        recipe.check()?;
        let panels = recipe.panels();
        Ok(Layout(Arc::new((recipe, panels))))
    }
}

impl From<Layout> for Recipe {
    fn from(layout: Layout) -> Self {
        layout.recipe().clone()
    }
}

impl PartialEq for Layout {
    fn eq(&self, other: &Self) -> bool {
        self.recipe() == other.recipe()
    }
}

impl Eq for Layout {}

/// One short line, which tells any two layouts apart.
impl fmt::Debug for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Recipe { shape, block, grid, owners } = self.recipe();
        write!(f, "{} x {} in blocks of {} x {}, ", shape.0, shape.1, block.0, block.1)?;
        match owners {
            None => write!(f, "on a grid of {} x {}", grid.0, grid.1),
            Some((locations, owners)) => {
                let digest = xxhash_rust::xxh3::xxh3_64(bytemuck::cast_slice(owners));
                write!(f, "on {locations} locations with digest {digest:016x}")
            }
        }
    }
}
