//! Matrices of `f64`: [`PMatrix`], cut into blocks over a grid of locations, and [`DupMatrix`] and
//! [`DupVector`], of which every location has a copy.
//!
//! A distributed vector is a [`PVector<f64>`](crate::PVector). The arithmetic is in
//! `palgorithms::linalg`.

mod contents;
mod dense;
mod duplicated;
mod element;
mod files;
mod indices;
mod layout;
mod sparse;
mod storage;
mod transfer;

use std::fmt;
use std::rc::Rc;

use armi::{Attachment, Error, ErrorKind, Group, Guard, GuardMut, Object, Result};

pub use dense::Dense;
pub use duplicated::{DupMatrix, DupVector};
pub use element::MatrixHandle;
pub use indices::{Indices, Run};
pub(crate) use layout::recut_block;
pub use layout::{Layout, Panel};
pub use sparse::Sparse;
pub use storage::{Storage, Stored};

/// A number of rows, and a number of columns.
pub type Shape = (usize, usize);

/// A [`Dense`] or [`Sparse`] matrix whose blocks are spread over a group by a [`Layout`].
///
/// Operations on cells are one-sided, as those of a [`PVector`](crate::PVector) are.
///
/// ```
/// use pcontainers::matrix::{Layout, PMatrix, Sparse};
///
/// armi::Runtime::threads(4).run(|world| {
///     let hilbert = PMatrix::from_fn(world, (9, 9), |i, j| 1.0 / (i + j + 1) as f64)?;
///     assert_eq!(hilbert.get(1, 2)?, 0.25);
///
///     let layout = Layout::by_rows((4, 4), world.size())?;
///     let column = PMatrix::<Sparse>::from_entries(world, layout, [(world.rank(), 0, 1.0)])?;
///     assert_eq!((column.get(3, 0)?, column.get(3, 3)?), (1.0, 0.0));
///     Ok(())
/// })?;
/// # Ok::<(), armi::Error>(())
/// ```
pub struct PMatrix<S: Storage = Dense> {
    object: Object<Piece<S>>,
    layout: Layout,
}

struct Piece<S> {
    /// One for each of `layout.panels_of(rank)`.
    panels: Vec<S>,
    layout: Layout,
    rank: usize,
    _attachment: Attachment,
}

impl PMatrix<Dense> {
    /// A matrix in the layout of [`Layout::new`]. Each location calls `f(row, column)` on its own
    /// cells.
    ///
    /// Collective; waits.
    #[track_caller]
    pub fn from_fn(group: &Group, shape: Shape, f: impl Fn(usize, usize) -> f64) -> Result<Self> {
        let _operation = armi::operation("PMatrix::from_fn");
        Self::from_layout(group, Layout::new(shape, group.size())?, f)
    }

    /// Like [`from_fn`](Self::from_fn), in the given layout.
    ///
    /// Collective; waits.
    #[track_caller]
    pub fn from_layout(
        group: &Group,
        layout: Layout,
        f: impl Fn(usize, usize) -> f64,
    ) -> Result<Self> {
        let _operation = armi::operation("PMatrix::from_layout");
        Self::from_panels(group, layout, |panel| {
            let [rows, columns] = [&panel.rows, &panel.columns].map(|of| Vec::from_iter(of.iter()));
            Dense::from_fn(panel.shape(), |i, j| f(rows[i], columns[j]))
        })
    }
}

impl<S: Storage> PMatrix<S> {
    /// A matrix of zeros.
    ///
    /// Collective; waits.
    #[track_caller]
    pub fn zeros(group: &Group, layout: Layout) -> Result<Self> {
        let _operation = armi::operation("PMatrix::zeros");
        Self::from_panels(group, layout, |panel| S::zeros(panel.shape()))
    }

    /// Creates a matrix from local matrices. Each location calls `make` on each of its panels, in order, to get the
    /// cells of that panel.
    ///
    /// Collective; waits.
    #[track_caller]
    pub fn from_panels(
        group: &Group,
        layout: Layout,
        mut make: impl FnMut(&Panel) -> S,
    ) -> Result<Self> {
        let _operation = armi::operation("PMatrix::from_panels");
        Self::admit(group, &layout)?;
        let mut panels = Vec::new();
        for panel in layout.panels_of(group.rank()) {
            let made = make(panel);
            if made.shape() != panel.shape() {
                let ((a, b), (c, d)) = (made.shape(), panel.shape());
                return Err(Error::misuse(format!("{a} x {b} does not fit a panel of {c} x {d}")));
            }
            panels.push(made);
        }
        Self::register(group, layout, panels)
    }

    /// Collective: checks that all members bring this layout, and have room for it.
    #[track_caller]
    fn admit(group: &Group, layout: &Layout) -> Result<()> {
        group.agree("a matrix's shape and layout", format!("{layout:?}"))?;
        if layout.locations() != group.size() {
            let (needed, size) = (layout.locations(), group.size());
            return Err(Error::misuse(format!(
                "the layout is for {needed} locations, but the group has {size}"
            )));
        }
        check_room::<S>(group, layout.shape(), layout.panels_of(group.rank()))
    }

    #[track_caller]
    fn register(group: &Group, layout: Layout, panels: Vec<S>) -> Result<Self> {
        let object = group.register_with(|piece| Piece {
            panels,
            layout: layout.clone(),
            rank: group.rank(),
            _attachment: piece.attach(Rc::new(layout.clone())),
        });
        // No member may be sent a handle before it has the layout to go with it.
        group.barrier()?;
        Ok(PMatrix { object: object.freed_early(), layout })
    }

    /// The group that shares the matrix. Local.
    pub fn group(&self) -> &Group {
        self.object.group()
    }

    /// The numbers of rows and columns. Local.
    pub fn shape(&self) -> Shape {
        self.layout.shape()
    }

    /// Which location holds which block. Local.
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// The rows and columns that this location holds: on a grid, exactly one panel. Local.
    pub fn local_panels(&self) -> &[Panel] {
        self.layout.panels_of(self.group().rank())
    }

    /// The cells of each of the [`local_panels`](Self::local_panels). While the guard lives, writes
    /// to them are held back and reads are served. Local.
    #[track_caller]
    pub fn local(&self) -> Guard<'_, [S]> {
        Guard::map(self.object.local(), |piece| &piece.panels[..])
    }

    /// Like [`local`](Self::local), but the cells can be changed. The shapes must stay as they are. While the guard
    /// lives, every operation on the cells is held back. Local.
    #[track_caller]
    pub fn local_mut(&self) -> GuardMut<'_, [S]> {
        GuardMut::map(self.object.local_mut(), |piece| &mut piece.panels[..])
    }

    /// Completes every member's earlier operations on this matrix.
    ///
    /// Collective; waits.
    #[track_caller]
    pub fn fence(&self) -> Result<()> {
        let _operation = armi::operation("PMatrix::fence");
        self.object.fence()
    }

    /// Completes all operations, frees the matrix, and returns this location's cells.
    ///
    /// Collective; waits.
    #[track_caller]
    pub fn into_local(self) -> Result<Vec<S>> {
        let _operation = armi::operation("PMatrix::into_local");
        Ok(self.object.into_inner()?.panels)
    }

    /// The same values in the same layout, as a dense or a sparse matrix.
    ///
    /// Collective; fences this matrix.
    #[track_caller]
    pub fn convert<Other: Storage>(self) -> Result<PMatrix<Other>> {
        let _operation = armi::operation("PMatrix::convert");
        let (group, layout) = (self.group().clone(), self.layout.clone());
        PMatrix::<Other>::admit(&group, &layout)?;
        PMatrix::register(&group, layout, self.into_local()?.into_iter().map(S::convert).collect())
    }
}

/// Collective: fails on all members if one has no room for its panels `own` of a matrix of `shape`.
#[track_caller]
fn check_room<S: Storage>(group: &Group, (rows, columns): Shape, own: &[Panel]) -> Result<()> {
    let needed: u128 = own.iter().map(|panel| S::least_bytes(panel.shape())).sum();
    let lack = (needed > group.memory().into()).then(|| (needed, group.memory()));
    match group.all_reduce(lack, Option::max)? {
        None => Ok(()),
        Some((needed, memory)) => Err(Error::new(
            ErrorKind::Limit,
            format_args!(
                "a {} of {rows} x {columns} needs {} MiB on a location that has {} MiB",
                S::KIND,
                needed >> 20,
                memory >> 20
            ),
        )),
    }
}

impl<S: Storage> fmt::Debug for PMatrix<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("PMatrix").field(&self.layout).finish()
    }
}
