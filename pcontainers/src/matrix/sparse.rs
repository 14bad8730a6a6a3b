//! A local matrix that stores only some cells.

use armi::Plain;
use serde::{Deserialize, Serialize};

use super::storage::{Arrays, Portable, assert_same_shape, assert_within};
use super::{Dense, Run, Shape, Storage, Stored};
use crate::parcel::parcel_len;

/// A sparse matrix on one location, stored as compressed rows (CSR). Within a row, the columns are in ascending
/// order.
///
/// ```
/// use pcontainers::matrix::Sparse;
///
/// let matrix = Sparse::from_entries((2, 3), [(1, 2, 0.5), (1, 0, 4.0), (1, 2, 0.5)]);
/// assert_eq!(matrix.row(1), (&[0, 2][..], &[4.0, 1.0][..]));
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sparse {
    shape: Shape,
    /// Where each row starts, and where the last ends.
    starts: Plain<usize>,
    columns: Plain<u32>,
    values: Plain<f64>,
}

/// A cell as plain data: its row and column in one word, and its value's bits.
pub(super) type Cell = [u64; 2];

pub(super) fn pack_cell(row: usize, column: usize, value: f64) -> Cell {
    [(row as u64) << 32 | column as u64, value.to_bits()]
}

fn row_of(cell: &Cell) -> usize {
    (cell[0] >> 32) as usize
}

impl Sparse {
    /// The matrix with these `(row, column, value)`, in any order. Repeats are added up. Local.
    ///
    /// # Panics
    /// If one is out of bounds, or a side is longer than 2^32.
    #[track_caller]
    pub fn from_entries(
        shape: Shape,
        entries: impl IntoIterator<Item = (usize, usize, f64)>,
    ) -> Self {
        let mut cells = Vec::new();
        for (row, column, value) in entries {
            assert_within(shape, row, column);
            cells.push(pack_cell(row, column, value));
        }
        Self::finish((shape, cells))
    }

    /// The columns and the values of the cells that a row stores. Local.
    #[inline]
    pub fn row(&self, row: usize) -> (&[u32], &[f64]) {
        let stored = self.starts[row]..self.starts[row + 1];
        (&self.columns[stored.clone()], &self.values[stored])
    }

    /// A matrix to which rows are still to be added.
    #[track_caller]
    fn without_rows(shape @ (rows, columns): Shape, capacity: usize) -> Self {
        assert!(rows.max(columns) as u64 <= 1 << 32, "{rows} x {columns} is past 2^32 a side");
        let (columns, values) = (Vec::with_capacity(capacity), Vec::with_capacity(capacity));
        Sparse { shape, starts: Plain(vec![0]), columns: Plain(columns), values: Plain(values) }
    }

    fn push(&mut self, column: u32, value: f64) {
        self.columns.push(column);
        self.values.push(value);
    }

    fn end_row(&mut self) {
        self.starts.push(self.values.len());
    }

    /// Where a cell is stored, or else where it would be.
    #[track_caller]
    fn find(&self, row: usize, column: usize) -> Result<usize, usize> {
        assert_within(self.shape, row, column);
        let (start, found) = (self.starts[row], self.row(row).0.binary_search(&(column as u32)));
        found.map(|at| start + at).map_err(|at| start + at)
    }
}

impl Storage for Sparse {
    const IS_SPARSE: bool = true;
    type Product<Other: Storage> = Other;

    fn stored(&self) -> Stored<'_> {
        Stored::Sparse(self)
    }

    #[track_caller]
    fn zeros(shape: Shape) -> Self {
        Sparse { starts: Plain(vec![0; shape.0 + 1]), ..Self::without_rows(shape, 0) }
    }

    fn shape(&self) -> Shape {
        self.shape
    }

    #[track_caller]
    fn get(&self, row: usize, column: usize) -> f64 {
        self.find(row, column).map_or(0.0, |at| self.values[at])
    }

    #[track_caller]
    fn cell_mut(&mut self, row: usize, column: usize) -> &mut f64 {
        let at = self.find(row, column).unwrap_or_else(|at| {
            self.columns.insert(at, column as u32);
            self.values.insert(at, 0.0);
            self.starts[row + 1..].iter_mut().for_each(|start| *start += 1);
            at
        });
        &mut self.values[at]
    }

    fn values(&self) -> &[f64] {
        &self.values
    }

    fn values_mut(&mut self) -> &mut [f64] {
        &mut self.values
    }

    fn entries(&self) -> impl Iterator<Item = (usize, usize, f64)> {
        (0..self.shape.0).flat_map(|row| {
            let (columns, values) = self.row(row);
            columns.iter().zip(values).map(move |(&column, &value)| (row, column as usize, value))
        })
    }

    #[track_caller]
    fn zip_with(&mut self, other: &Self, mut f: impl FnMut(f64, f64) -> f64) {
        assert_same_shape(self.shape, other.shape);
        let mut both = Self::without_rows(self.shape, self.values.len().max(other.values.len()));
        for row in 0..self.shape.0 {
            let [mut a, mut b] = [self.row(row), other.row(row)]
                .map(|(columns, values)| columns.iter().copied().zip(values).peekable());
            while let Some(column) = a.peek().into_iter().chain(b.peek()).map(|next| next.0).min() {
                let [a, b] = [&mut a, &mut b]
                    .map(|cells| cells.next_if(|next| next.0 == column).map_or(0.0, |c| *c.1));
                both.push(column, f(a, b));
            }
            both.end_row();
        }
        *self = both;
    }

    fn transposed(&self) -> Self {
        let entries = self.entries().map(|(row, column, value)| (column, row, value));
        Self::from_entries((self.shape.1, self.shape.0), entries)
    }

    fn from_dense(dense: Dense) -> Self {
        Self::from_entries(dense.shape(), dense.entries().filter(|entry| entry.2 != 0.0))
    }

    fn from_sparse(sparse: Sparse) -> Self {
        sparse
    }

    fn convert<Other: Storage>(self) -> Other {
        Other::from_sparse(self)
    }
}

impl Portable for Sparse {
    const KIND: &str = "sparse PMatrix";
    type Draft = (Shape, Vec<Cell>);
    type Label = ();
    type Item = Cell;

    fn least_bytes((rows, _): Shape) -> u128 {
        // The starts of the rows, twice while they are built.
        2 * rows as u128 * size_of::<usize>() as u128
    }

    fn arrays(&self) -> Arrays<'_> {
        Arrays { starts: &self.starts, columns: &self.columns, values: &self.values }
    }

    fn begins_with(Arrays { starts, columns, values }: Arrays<'_>, (height, width): Shape) -> bool {
        let is_row = |ends: &[usize]| {
            columns.get(ends[0]..ends[1]).is_some_and(|row| {
                row.is_sorted_by(|a, b| a < b)
                    && row.last().is_none_or(|&last| (last as usize) < width)
            })
        };
        starts.get(height).is_some_and(|&stored| stored <= values.len())
            && starts[0] == 0
            && starts[..=height].windows(2).all(is_row)
    }

    fn split_off<'a>(arrays: &mut Arrays<'a>, (rows, _): Shape) -> Arrays<'a> {
        let (starts, columns, values);
        (starts, arrays.starts) = arrays.starts.split_at(rows + 1);
        (columns, arrays.columns) = arrays.columns.split_at(starts[rows]);
        (values, arrays.values) = arrays.values.split_at(starts[rows]);
        Arrays { starts, columns, values }
    }

    fn from_arrays(Arrays { starts, columns, values }: Arrays<'_>, shape: Shape) -> Self {
        let (starts, columns, values) = (starts.to_vec(), columns.to_vec(), values.to_vec());
        Sparse { shape, starts: Plain(starts), columns: Plain(columns), values: Plain(values) }
    }

    fn pack(
        arrays: Arrays<'_>,
        _: Shape,
        rows: &[Run],
        columns: &[Run],
        mut send: impl FnMut((), &[Cell]),
    ) {
        let mut parcel = Vec::new();
        for (from, to) in rows.iter().flat_map(Run::pairs) {
            for at in arrays.starts[from]..arrays.starts[from + 1] {
                let column = arrays.columns[at] as usize;
                let run = columns.get(columns.partition_point(|run| run.from + run.len <= column));
                if let Some(run) = run.filter(|run| run.from <= column) {
                    parcel.push(pack_cell(to, run.to + column - run.from, arrays.values[at]));
                }
                if parcel.len() == parcel_len::<Cell>() {
                    send((), &parcel);
                    parcel.clear();
                }
            }
        }
        if !parcel.is_empty() {
            send((), &parcel);
        }
    }

    fn draft(shape: Shape) -> Self::Draft {
        (shape, Vec::new())
    }

    fn unpack((_, cells): &mut Self::Draft, (): (), items: &[Cell]) {
        cells.extend_from_slice(items);
    }

    #[track_caller]
    fn finish((shape, cells): Self::Draft) -> Self {
        let mut matrix = Self::without_rows(shape, cells.len());
        let mut ends = vec![0; shape.0];
        cells.iter().for_each(|cell| ends[row_of(cell)] += 1);
        ends.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
        let mut by_row = vec![Cell::default(); cells.len()];
        for cell in cells {
            let end = &mut ends[row_of(&cell)];
            by_row[*end] = cell;
            *end += 1;
        }
        let mut start = 0;
        for end in ends {
            // By value too, so that a sum of repeats does not depend on the order of arrival.
            let row = &mut by_row[std::mem::replace(&mut start, end)..end];
            row.sort_unstable();
            for repeats in row.chunk_by(|a, b| a[0] == b[0]) {
                let sum = repeats.iter().map(|cell| f64::from_bits(cell[1])).sum();
                matrix.push(repeats[0][0] as u32, sum);
            }
            matrix.end_row();
        }
        matrix
    }
}
