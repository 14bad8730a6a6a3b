//! Vectors and matrices of which every location has a copy.

use std::fmt;
use std::ops::{Deref, DerefMut};
use std::path::Path;

use armi::{Error, Group, Plain, Result};

use super::files::{is_mtx, is_npy};
use super::{Dense, Layout, PMatrix, Storage};
use crate::PVector;
use crate::io::{self, about};

/// A vector of which every member has a copy. It derefs to this location's, as a slice.
///
/// The copies stay equal as long as all members do the same to them. After one member has changed
/// its own, [`sync`](Self::sync) makes them equal again.
///
/// ```
/// use pcontainers::DupVector;
///
/// armi::Runtime::threads(3).run(|world| {
///     let mut weights = DupVector::from_fn(world, 4, |_| 0.0)?;
///     if world.rank() == 2 {
///         weights[1] = 0.5;
///     }
///     weights.sync(2)?;
///     assert_eq!(*weights, [0.0, 0.5, 0.0, 0.0]);
///     Ok(())
/// })?;
/// # Ok::<(), armi::Error>(())
/// ```
#[derive(Clone)]
pub struct DupVector {
    group: Group,
    values: Vec<f64>,
}

impl DupVector {
    /// Creates a vector with `values` as this location's copy. All members must give the same number of values.
    ///
    /// Collective; waits.
    #[track_caller]
    pub fn new(group: &Group, values: Vec<f64>) -> Result<Self> {
        let _operation = armi::operation("DupVector::new");
        group.agree("a duplicated vector's length", values.len())?;
        Ok(DupVector { group: group.clone(), values })
    }

    /// A vector of `len` elements. Every member calls `f` on every index.
    ///
    /// Collective; waits.
    #[track_caller]
    pub fn from_fn(group: &Group, len: usize, f: impl FnMut(usize) -> f64) -> Result<Self> {
        let _operation = armi::operation("DupVector::from_fn");
        Self::new(group, (0..len).map(f).collect())
    }

    /// A copy of a distributed vector for every member.
    ///
    /// Collective; fences `vector`.
    #[track_caller]
    pub fn from_distributed(vector: &PVector<f64>) -> Result<Self> {
        let _operation = armi::operation("DupVector::from_distributed");
        vector.fence()?;
        let own = Plain(vector.local().to_vec());
        let parts = vector.group().all_gather(own)?.into_iter().map(|part| part.0);
        let whole = std::iter::once(0..vector.len());
        let values = vector.distribution().interleave(whole, parts.enumerate().collect());
        Ok(DupVector { group: vector.group().clone(), values })
    }

    /// A distributed vector in balanced blocks, each from its owner's copy.
    ///
    /// Collective; waits.
    #[track_caller]
    pub fn to_distributed(&self) -> Result<PVector<f64>> {
        let _operation = armi::operation("DupVector::to_distributed");
        PVector::from_fn(&self.group, self.len(), |index| self[index])
    }

    /// The group that shares the vector. Local.
    pub fn group(&self) -> &Group {
        &self.group
    }

    /// Makes every copy equal to that of the member `root`.
    ///
    /// Collective; waits.
    #[track_caller]
    pub fn sync(&mut self, root: usize) -> Result<()> {
        let _operation = armi::operation("DupVector::sync");
        let own = (self.group.rank() == root).then(|| Plain(self.values.clone()));
        self.values = self.group.broadcast(root, own)?.0;
        Ok(())
    }

    /// Makes every copy the sum of all copies.
    ///
    /// Collective; waits.
    #[track_caller]
    pub fn sum_copies(&mut self) -> Result<()> {
        let _operation = armi::operation("DupVector::sum_copies");
        let add = |mut sum: Plain<f64>, other: Plain<f64>| {
            sum.iter_mut().zip(other.iter()).for_each(|(sum, other)| *sum += other);
            sum
        };
        self.values = self.group.all_reduce(Plain(self.values.clone()), add)?.0;
        Ok(())
    }

    /// Reads one row or one column from a `.npy` or `.mtx` file, or under any other extension one
    /// number a line.
    ///
    /// Collective; waits.
    #[track_caller]
    pub fn read_file(group: &Group, path: impl AsRef<Path>) -> Result<Self> {
        let _operation = armi::operation("DupVector::read_file");
        let path = path.as_ref();
        if !is_npy(path) && !is_mtx(path) {
            return Self::from_distributed(&io::read_numbers(group, path)?);
        }
        let matrix = PMatrix::<Dense>::read_file(group, path)?;
        let (rows, columns) = matrix.shape();
        if rows != 1 && columns != 1 {
            let cause = format!("a vector is one row or one column, not {rows} x {columns}");
            return Err(Error::other(about(path, cause)));
        }
        Self::new(group, matrix.to_whole()?.into_values())
    }

    /// Writes the vector to one file, atomically, as the [`PVector`] of
    /// [`to_distributed`](Self::to_distributed).
    ///
    /// Collective; waits.
    #[track_caller]
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let _operation = armi::operation("DupVector::save");
        self.to_distributed()?.save(path)
    }

    /// Reads a duplicated or distributed vector that any number of locations saved.
    ///
    /// Collective; waits.
    #[track_caller]
    pub fn load(group: &Group, path: impl AsRef<Path>) -> Result<Self> {
        let _operation = armi::operation("DupVector::load");
        Self::from_distributed(&PVector::load(group, path)?)
    }
}

impl Deref for DupVector {
    type Target = [f64];

    fn deref(&self) -> &[f64] {
        &self.values
    }
}

impl DerefMut for DupVector {
    fn deref_mut(&mut self) -> &mut [f64] {
        &mut self.values
    }
}

impl fmt::Debug for DupVector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("DupVector").field(&self.values).finish()
    }
}

/// A matrix of which every member has a copy. It follows the rules of [`DupVector`], and derefs to this
/// location's copy.
///
/// ```
/// use pcontainers::matrix::{Dense, DupMatrix};
///
/// armi::Runtime::threads(3).run(|world| {
///     let own = Dense::from_fn((2, 2), |_, _| world.rank() as f64);
///     let mut matrix = DupMatrix::new(world, own)?;
///     matrix.sync(2)?;
///     assert_eq!(matrix[(0, 1)], 2.0);
///     Ok(())
/// })?;
/// # Ok::<(), armi::Error>(())
/// ```
#[derive(Clone)]
pub struct DupMatrix<S: Storage = Dense> {
    group: Group,
    cells: S,
}

impl<S: Storage> DupMatrix<S> {
    /// Creates a matrix with `cells` as this location's copy. All members must give the same shape.
    ///
    /// Collective; waits.
    #[track_caller]
    pub fn new(group: &Group, cells: S) -> Result<Self> {
        let _operation = armi::operation("DupMatrix::new");
        group.agree("a duplicated matrix's shape", cells.shape())?;
        Ok(DupMatrix { group: group.clone(), cells })
    }

    /// A copy of a distributed matrix for every member.
    ///
    /// Collective; fences `matrix`.
    #[track_caller]
    pub fn from_distributed(matrix: &PMatrix<S>) -> Result<Self> {
        let _operation = armi::operation("DupMatrix::from_distributed");
        Ok(DupMatrix { group: matrix.group().clone(), cells: matrix.to_whole()? })
    }

    /// A distributed matrix in the layout of [`Layout::new`], each block from its owner's copy.
    ///
    /// Collective; waits.
    #[track_caller]
    pub fn to_distributed(&self) -> Result<PMatrix<S>> {
        let _operation = armi::operation("DupMatrix::to_distributed");
        let layout = Layout::new(self.shape(), self.group.size())?;
        PMatrix::from_panels(&self.group, layout, |panel| self.select(&panel.rows, &panel.columns))
    }

    /// The group that shares the matrix. Local.
    pub fn group(&self) -> &Group {
        &self.group
    }

    /// Makes every copy equal to that of the member `root`.
    ///
    /// Collective; waits.
    #[track_caller]
    pub fn sync(&mut self, root: usize) -> Result<()> {
        let _operation = armi::operation("DupMatrix::sync");
        let own = (self.group.rank() == root).then(|| self.cells.clone());
        self.cells = self.group.broadcast(root, own)?;
        Ok(())
    }

    /// Reads a file as [`PMatrix::read_file`] does.
    ///
    /// Collective; waits.
    #[track_caller]
    pub fn read_file(group: &Group, path: impl AsRef<Path>) -> Result<Self> {
        let _operation = armi::operation("DupMatrix::read_file");
        Self::from_distributed(&PMatrix::read_file(group, path)?)
    }

    /// Writes the matrix to one file, atomically, as the [`PMatrix`] of
    /// [`to_distributed`](Self::to_distributed).
    ///
    /// Collective; waits.
    #[track_caller]
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let _operation = armi::operation("DupMatrix::save");
        self.to_distributed()?.save(path)
    }

    /// Reads a duplicated or distributed matrix that any number of locations saved.
    ///
    /// Collective; waits.
    #[track_caller]
    pub fn load(group: &Group, path: impl AsRef<Path>) -> Result<Self> {
        let _operation = armi::operation("DupMatrix::load");
        Self::from_distributed(&PMatrix::load(group, path)?)
    }
}

impl<S: Storage> Deref for DupMatrix<S> {
    type Target = S;

    fn deref(&self) -> &S {
        &self.cells
    }
}

impl<S: Storage> DerefMut for DupMatrix<S> {
    fn deref_mut(&mut self) -> &mut S {
        &mut self.cells
    }
}

impl<S: Storage> fmt::Debug for DupMatrix<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("DupMatrix").field(&self.cells).finish()
    }
}
