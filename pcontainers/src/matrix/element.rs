//! Operations on single cells.

use std::fmt;

use armi::{Error, Group, Handle, Reply, Result, Wire};
use serde::{Deserialize, Serialize};

use super::sparse::pack_cell;
use super::storage::Portable;
use super::{Layout, PMatrix, Panel, Piece, Sparse, Storage};

/// A handle through which methods can use a [`PMatrix`]. Store it in a piece, or pass it as an argument.
///
/// It has the matrix's operations that do not wait, so a method can use it. What a method writes
/// through it is complete after a fence of the group.
#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
pub struct MatrixHandle<S: Storage> {
    piece: Handle<Piece<S>>,
}

/// Which of `panels` has a cell, and its row and column there.
fn locate(panels: &[Panel], row: usize, column: usize) -> (usize, usize, usize) {
    let within = |(at, panel): (usize, &Panel)| {
        Some((at, panel.rows.offset_of(row)?, panel.columns.offset_of(column)?))
    };
    panels.iter().enumerate().find_map(within).expect("a cell is in one of its owner's panels")
}

#[track_caller]
fn owner(layout: &Layout, row: usize, column: usize) -> Result<usize> {
    let (rows, columns) = layout.shape();
    match layout.owner(row, column) {
        Some(owner) => Ok(owner),
        None => Err(Error::misuse(format!(
            "cell ({row}, {column}) is outside a {rows} x {columns} matrix"
        ))),
    }
}

impl<S: Storage> Piece<S> {
    fn get(&self, (row, column): (usize, usize)) -> f64 {
        let (panel, i, j) = locate(self.layout.panels_of(self.rank), row, column);
        self.panels[panel].get(i, j)
    }

    fn cell_mut(&mut self, row: usize, column: usize) -> &mut f64 {
        let (panel, i, j) = locate(self.layout.panels_of(self.rank), row, column);
        self.panels[panel].cell_mut(i, j)
    }
}

macro_rules! one_sided_operations {
    () => {
        /// Sets a cell. In a sparse matrix, a new cell moves all the cells that are stored after it, which is slow. To
        /// build a sparse matrix, use [`PMatrix::from_entries`].
        ///
        /// One-sided; does not wait.
        #[track_caller]
        pub fn set(&self, row: usize, column: usize, value: f64) {
            self.update(row, column, |cell, value| *cell = value, value);
        }

        /// Runs `f(cell, args)` where the cell is. `f` captures nothing.
        ///
        /// One-sided; does not wait.
        #[track_caller]
        pub fn update<A: Wire>(
            &self,
            row: usize,
            column: usize,
            f: impl Fn(&mut f64, A) + Copy + Send + 'static,
            args: A,
        ) {
            self.pieces().async_rmi(
                self.owner(row, column),
                move |piece, (row, column, args)| f(piece.cell_mut(row, column), args),
                (row, column, args),
            );
        }

        /// Asks for a cell's value.
        ///
        /// One-sided; does not wait.
        #[track_caller]
        pub fn fetch(&self, row: usize, column: usize) -> Reply<f64> {
            self.pieces().read_rmi(self.owner(row, column), Piece::get, (row, column))
        }
    };
}

impl<S: Storage> PMatrix<S> {
    /// The matrix with all members' `(row, column, value)`. Any member may bring any cell, and
    /// repeats are added up.
    ///
    /// Collective; waits.
    #[track_caller]
    pub fn from_entries(
        group: &Group,
        layout: Layout,
        entries: impl IntoIterator<Item = (usize, usize, f64)>,
    ) -> Result<Self> {
        let _operation = armi::operation("PMatrix::from_entries");
        Self::admit(group, &layout)?;
        let own = layout.panels_of(group.rank());
        let drafts =
            group.register(Vec::from_iter(own.iter().map(|own| Sparse::draft(own.shape()))));
        let mut outcome = Ok(());
        for (row, column, value) in entries {
            match owner(&layout, row, column) {
                Ok(owner) => {
                    let (panel, i, j) = locate(layout.panels_of(owner), row, column);
                    drafts.async_rmi(
                        owner,
                        |drafts, (panel, cell): (u32, _)| drafts[panel as usize].1.push(cell),
                        (panel as u32, pack_cell(i, j, value)),
                    );
                }
                Err(error) => {
                    outcome = Err(error);
                    break;
                }
            }
        }
        let drafts = drafts.into_inner()?;
        group.first_error(outcome)??;
        let panels = drafts.into_iter().map(|draft| Sparse::finish(draft).convert()).collect();
        Self::register(group, layout, panels)
    }

    fn pieces(&self) -> Handle<Piece<S>> {
        *self.object
    }

    /// Returns a handle, through which methods can use the matrix. Local.
    pub fn handle(&self) -> MatrixHandle<S> {
        MatrixHandle { piece: self.object.handle() }
    }

    /// The rank that holds a cell. One that is out of bounds ends the run. Local.
    #[track_caller]
    pub fn owner(&self, row: usize, column: usize) -> usize {
        owner(&self.layout, row, column).unwrap_or_else(|error| armi::fail(error))
    }

    /// A cell's value.
    ///
    /// One-sided; waits.
    #[track_caller]
    pub fn get(&self, row: usize, column: usize) -> Result<f64> {
        owner(&self.layout, row, column)?;
        self.fetch(row, column).value_as("PMatrix::get")
    }

    one_sided_operations!();
}

impl<S: Storage> MatrixHandle<S> {
    fn pieces(&self) -> Handle<Piece<S>> {
        self.piece
    }

    /// The rank that holds a cell. One that is out of bounds ends the run. Local.
    #[track_caller]
    pub fn owner(&self, row: usize, column: usize) -> usize {
        let Some(layout) = self.piece.attached::<Layout>() else {
            armi::fail(Error::misuse("this handle's matrix has been freed, or is another group's"))
        };
        owner(&layout, row, column).unwrap_or_else(|error| armi::fail(error))
    }

    one_sided_operations!();
}

impl<S: Storage> Clone for MatrixHandle<S> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<S: Storage> Copy for MatrixHandle<S> {}

impl<S: Storage> fmt::Debug for MatrixHandle<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("MatrixHandle").field(&self.piece).finish()
    }
}
