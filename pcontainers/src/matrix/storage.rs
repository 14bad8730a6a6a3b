//! What dense and sparse local matrices have in common.

use std::fmt::Debug;

use armi::Wire;
use bytemuck::Pod;

use super::{Dense, Indices, Run, Shape, Sparse};

/// A matrix on one location: [`Dense`] or [`Sparse`]. None of its methods communicates.
pub trait Storage: Portable + Wire + Clone + PartialEq + Debug + Send + Sync {
    /// Whether only some cells are stored, and the others are zero.
    const IS_SPARSE: bool;

    /// How its product with an `Other` is stored: sparse only if both are.
    type Product<Other: Storage>: Storage;

    /// Tells generic code which of the two it is.
    fn stored(&self) -> Stored<'_>;

    /// A matrix of zeros.
    fn zeros(shape: Shape) -> Self;

    /// The numbers of rows and columns.
    fn shape(&self) -> Shape;

    /// The value of a cell. Panics if it is out of bounds.
    fn get(&self, row: usize, column: usize) -> f64;

    /// A cell, which is stored from now on. Panics if it is out of bounds.
    fn cell_mut(&mut self, row: usize, column: usize) -> &mut f64;

    /// The stored values, in the order of [`entries`](Self::entries).
    fn values(&self) -> &[f64];

    /// The stored values, to change.
    fn values_mut(&mut self) -> &mut [f64];

    /// Each stored cell's row, column and value.
    fn entries(&self) -> impl Iterator<Item = (usize, usize, f64)>;

    /// Replaces each cell that either matrix stores with `f` of both values. Panics if the shapes
    /// differ.
    fn zip_with(&mut self, other: &Self, f: impl FnMut(f64, f64) -> f64);

    /// The matrix with rows and columns exchanged.
    fn transposed(&self) -> Self;

    /// The cells where `rows` and `columns` cross. Panics if one is out of bounds.
    #[track_caller]
    fn select(&self, rows: &Indices, columns: &Indices) -> Self {
        let (height, width) = self.shape();
        assert!(rows.end() <= height && columns.end() <= width, "it has only {height} x {width}");
        let mut draft = Self::draft((rows.len(), columns.len()));
        let rows = Indices::from(0..height).overlap(rows);
        let columns = Indices::from(0..width).overlap(columns);
        Self::pack(self.arrays(), self.shape(), &rows, &columns, |label, items| {
            Self::unpack(&mut draft, label, items);
        });
        Self::finish(draft)
    }

    /// The same values, stored in this way.
    fn from_dense(dense: Dense) -> Self;

    /// The same values, stored in this way.
    fn from_sparse(sparse: Sparse) -> Self;

    /// The same values, stored in another way.
    fn convert<Other: Storage>(self) -> Other;
}

/// A reference to a [`Storage`] as its concrete type, so that generic code can treat dense and sparse matrices
/// differently.
#[derive(Clone, Copy, Debug)]
pub enum Stored<'a> {
    /// Every cell is stored.
    Dense(&'a Dense),
    /// Only some are.
    Sparse(&'a Sparse),
}

/// The arrays of a local matrix, wherever they lie. A dense one has only values.
#[derive(Clone, Copy)]
pub struct Arrays<'a> {
    pub starts: &'a [usize],
    pub columns: &'a [u32],
    pub values: &'a [f64],
}

/// How cells travel between locations. Nothing outside this crate can name it.
pub trait Portable: Sized {
    /// The kind of a saved file.
    const KIND: &str;
    /// A matrix whose cells are arriving.
    type Draft: 'static;
    /// Says where a parcel's items belong.
    type Label: Wire;
    type Item: Pod;

    /// The memory that even a matrix of zeros takes.
    fn least_bytes(shape: Shape) -> u128;

    fn arrays(&self) -> Arrays<'_>;

    /// Whether arrays from a file begin with a well-formed matrix of this shape.
    fn begins_with(arrays: Arrays<'_>, shape: Shape) -> bool;

    /// Takes one matrix off the front of several that lie end to end.
    fn split_off<'a>(arrays: &mut Arrays<'a>, shape: Shape) -> Arrays<'a>;

    /// A copy of a whole matrix.
    fn from_arrays(arrays: Arrays<'_>, shape: Shape) -> Self;

    /// Hands `send` the cells of a matrix of `shape` where `rows` and `columns` cross, in parcels.
    fn pack(
        arrays: Arrays<'_>,
        shape: Shape,
        rows: &[Run],
        columns: &[Run],
        send: impl FnMut(Self::Label, &[Self::Item]),
    );

    fn draft(shape: Shape) -> Self::Draft;

    fn unpack(draft: &mut Self::Draft, label: Self::Label, items: &[Self::Item]);

    fn finish(draft: Self::Draft) -> Self;
}

#[track_caller]
pub(super) fn assert_within((rows, columns): Shape, row: usize, column: usize) {
    assert!(
        row < rows && column < columns,
        "cell ({row}, {column}) is outside a {rows} x {columns} matrix"
    );
}

#[track_caller]
pub(super) fn assert_same_shape(a: Shape, b: Shape) {
    assert!(a == b, "a {} x {} matrix does not fit a {} x {} one", a.0, a.1, b.0, b.1);
}
