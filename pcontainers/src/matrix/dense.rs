//! A local matrix that stores every cell.

use std::ops::{Index, IndexMut};

use armi::{Error, Plain, Result};
use serde::{Deserialize, Serialize};

use super::storage::{Arrays, Portable, assert_same_shape, assert_within};
use super::{Run, Shape, Sparse, Storage, Stored};
use crate::parcel::parcel_len;

/// A matrix on one location, column after column with no gaps, as BLAS and faer take it.
///
/// `matrix[(row, column)]` is a cell.
///
/// ```
/// use pcontainers::matrix::Dense;
///
/// let matrix = Dense::from_columns((2, 2), vec![1.0, 2.0, 3.0, 4.0])?;
/// assert_eq!((matrix[(0, 1)], matrix.column(0)), (3.0, &[1.0, 2.0][..]));
/// # Ok::<(), armi::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Dense {
    shape: Shape,
    values: Plain<f64>,
}

impl Dense {
    /// The matrix whose cells are `f(row, column)`. Local.
    pub fn from_fn(shape: Shape, mut f: impl FnMut(usize, usize) -> f64) -> Self {
        let mut values = Vec::with_capacity(shape.0 * shape.1);
        for column in 0..shape.1 {
            values.extend((0..shape.0).map(|row| f(row, column)));
        }
        Dense { shape, values: Plain(values) }
    }

    /// The matrix with these `values`, column after column. Local.
    #[track_caller]
    pub fn from_columns(shape @ (rows, columns): Shape, values: Vec<f64>) -> Result<Self> {
        if rows.checked_mul(columns) != Some(values.len()) {
            let len = values.len();
            return Err(Error::misuse(format!("{len} values do not make {rows} x {columns}")));
        }
        Ok(Dense { shape, values: Plain(values) })
    }

    /// The values, column after column. Local.
    pub fn into_values(self) -> Vec<f64> {
        self.values.0
    }

    /// One column. Local.
    pub fn column(&self, column: usize) -> &[f64] {
        &self.values[column * self.shape.0..][..self.shape.0]
    }

    /// One column, to change. Local.
    pub fn column_mut(&mut self, column: usize) -> &mut [f64] {
        &mut self.values[column * self.shape.0..][..self.shape.0]
    }
}

impl Index<Shape> for Dense {
    type Output = f64;

    #[track_caller]
    #[inline]
    fn index(&self, (row, column): Shape) -> &f64 {
        assert_within(self.shape, row, column);
        &self.values[column * self.shape.0 + row]
    }
}

impl IndexMut<Shape> for Dense {
    #[track_caller]
    #[inline]
    fn index_mut(&mut self, (row, column): Shape) -> &mut f64 {
        assert_within(self.shape, row, column);
        &mut self.values[column * self.shape.0 + row]
    }
}

impl Storage for Dense {
    const IS_SPARSE: bool = false;
    type Product<Other: Storage> = Dense;

    fn stored(&self) -> Stored<'_> {
        Stored::Dense(self)
    }

    fn zeros(shape: Shape) -> Self {
        Dense { shape, values: Plain(vec![0.0; shape.0 * shape.1]) }
    }

    fn shape(&self) -> Shape {
        self.shape
    }

    #[track_caller]
    fn get(&self, row: usize, column: usize) -> f64 {
        self[(row, column)]
    }

    #[track_caller]
    fn cell_mut(&mut self, row: usize, column: usize) -> &mut f64 {
        &mut self[(row, column)]
    }

    fn values(&self) -> &[f64] {
        &self.values
    }

    fn values_mut(&mut self) -> &mut [f64] {
        &mut self.values
    }

    fn entries(&self) -> impl Iterator<Item = (usize, usize, f64)> {
        (0..self.shape.1).flat_map(|column| {
            self.column(column).iter().enumerate().map(move |(row, &value)| (row, column, value))
        })
    }

    #[track_caller]
    fn zip_with(&mut self, other: &Self, mut f: impl FnMut(f64, f64) -> f64) {
        assert_same_shape(self.shape, other.shape);
        self.values.iter_mut().zip(other.values()).for_each(|(a, &b)| *a = f(*a, b));
    }

    fn transposed(&self) -> Self {
        // In bands, so that each line of the cache is fetched once.
        const BAND: usize = 32;
        let (rows, columns) = self.shape;
        let mut values = vec![0.0; rows * columns];
        for first in (0..columns).step_by(BAND) {
            for row in 0..rows {
                for column in first..columns.min(first + BAND) {
                    values[row * columns + column] = self.values[column * rows + row];
                }
            }
        }
        Dense { shape: (columns, rows), values: Plain(values) }
    }

    fn from_dense(dense: Dense) -> Self {
        dense
    }

    fn from_sparse(sparse: Sparse) -> Self {
        let mut dense = Self::zeros(sparse.shape());
        sparse.entries().for_each(|(row, column, value)| dense[(row, column)] = value);
        dense
    }

    fn convert<Other: Storage>(self) -> Other {
        Other::from_dense(self)
    }
}

impl Portable for Dense {
    const KIND: &str = "dense PMatrix";
    type Draft = Self;
    /// The start and length of each run of rows, and the columns.
    type Label = (Vec<(usize, usize)>, Vec<usize>);
    type Item = f64;

    fn least_bytes((rows, columns): Shape) -> u128 {
        // However narrow it is, one that is built from entries takes two words for each row.
        rows as u128 * columns.max(2) as u128 * size_of::<f64>() as u128
    }

    fn arrays(&self) -> Arrays<'_> {
        Arrays { starts: &[], columns: &[], values: &self.values }
    }

    fn begins_with(arrays: Arrays<'_>, (rows, columns): Shape) -> bool {
        rows.checked_mul(columns).is_some_and(|cells| cells <= arrays.values.len())
    }

    fn split_off<'a>(arrays: &mut Arrays<'a>, (rows, columns): Shape) -> Arrays<'a> {
        let values;
        (values, arrays.values) = arrays.values.split_at(rows * columns);
        Arrays { values, ..*arrays }
    }

    fn from_arrays(arrays: Arrays<'_>, shape: Shape) -> Self {
        let mut values = Plain(Vec::with_capacity(arrays.values.len()));
        values.prefault();
        values.extend_from_slice(arrays.values);
        Dense { shape, values }
    }

    fn pack(
        arrays: Arrays<'_>,
        (height, _): Shape,
        rows: &[Run],
        columns: &[Run],
        mut send: impl FnMut(Self::Label, &[f64]),
    ) {
        let most = 2 * parcel_len::<f64>();
        let columns: Vec<_> = columns.iter().flat_map(Run::pairs).collect();
        let mut rows = rows.iter().flat_map(|run| run.pieces(most)).peekable();
        let mut parcel = Vec::new();
        while rows.peek().is_some() {
            let (mut band, mut len) = (Vec::new(), 0);
            while let Some(run) = rows.next_if(|run| len + run.len <= most) {
                band.push(run);
                len += run.len;
            }
            let places: Vec<_> = band.iter().map(|run| (run.to, run.len)).collect();
            for columns in columns.chunks(most / len) {
                let label = (places.clone(), columns.iter().map(|&(_, to)| to).collect());
                let (first, last) = (columns[0].0, columns[columns.len() - 1].0);
                let lie_together = band.len() == 1
                    && (first == last || (len == height && last - first < columns.len()));
                if lie_together {
                    let start = first * height + band[0].from;
                    send(label, &arrays.values[start..start + len * columns.len()]);
                    continue;
                }
                parcel.clear();
                for &(from, _) in columns {
                    let column = &arrays.values[from * height..];
                    band.iter().for_each(|run| parcel.extend(&column[run.from..][..run.len]));
                }
                send(label, &parcel);
            }
        }
    }

    fn draft(shape: Shape) -> Self {
        let mut draft = Self::zeros(shape);
        draft.values.prefault();
        draft
    }

    fn unpack(draft: &mut Self, (rows, columns): Self::Label, mut items: &[f64]) {
        for column in columns {
            let column = draft.column_mut(column);
            for &(start, len) in &rows {
                column[start..start + len].copy_from_slice(&items[..len]);
                items = &items[len..];
            }
        }
    }

    fn finish(draft: Self) -> Self {
        draft
    }
}
