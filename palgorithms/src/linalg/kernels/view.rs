//! Parts of local dense matrices, borrowed where they lie.

use std::ops::{Deref, Range};

use pcontainers::matrix::{Dense, Shape, Storage};

/// Columns that begin `stride` values apart.
#[derive(Clone, Copy)]
pub struct Strided<Values> {
    pub(super) values: Values,
    pub(super) stride: usize,
    pub shape: Shape,
}

pub type View<'a> = Strided<&'a [f64]>;
pub type ViewMut<'a> = Strided<&'a mut [f64]>;

impl<Values: Deref<Target = [f64]>> Strided<Values> {
    /// Columns with no gaps between them.
    pub fn new(values: Values, shape: Shape) -> Self {
        assert_eq!(values.len(), shape.0 * shape.1);
        Strided { values, stride: shape.0.max(1), shape }
    }

    pub fn is_empty(&self) -> bool {
        self.shape.0 == 0 || self.shape.1 == 0
    }

    pub fn view(&self) -> View<'_> {
        Strided { values: &self.values, stride: self.stride, shape: self.shape }
    }

    pub fn part(&self, rows: Range<usize>, columns: Range<usize>) -> View<'_> {
        let span = self.span(&rows, &columns);
        let shape = (rows.len(), columns.len());
        Strided { values: &self.values[span], stride: self.stride, shape }
    }

    pub fn column(&self, column: usize) -> &[f64] {
        &self.values[self.span(&(0..self.shape.0), &(column..column + 1))]
    }

    pub fn row(&self, row: usize) -> Vec<f64> {
        (0..self.shape.1).map(|column| self.values[column * self.stride + row]).collect()
    }

    /// The columns with no gaps between them.
    pub fn to_vec(&self) -> Vec<f64> {
        let mut values = Vec::with_capacity(self.shape.0 * self.shape.1);
        (0..self.shape.1).for_each(|column| values.extend_from_slice(self.column(column)));
        values
    }

    fn span(&self, rows: &Range<usize>, columns: &Range<usize>) -> Range<usize> {
        assert!(rows.end <= self.shape.0 && columns.end <= self.shape.1);
        if rows.is_empty() || columns.is_empty() {
            return 0..0;
        }
        columns.start * self.stride + rows.start..(columns.end - 1) * self.stride + rows.end
    }
}

impl<'a> From<&'a Dense> for View<'a> {
    fn from(dense: &'a Dense) -> Self {
        Self::new(dense.values(), dense.shape())
    }
}

impl<'a> From<&'a mut Dense> for ViewMut<'a> {
    fn from(dense: &'a mut Dense) -> Self {
        let shape = dense.shape();
        Self::new(dense.values_mut(), shape)
    }
}

impl<'a> ViewMut<'a> {
    pub fn view_mut(&mut self) -> ViewMut<'_> {
        Strided { values: self.values, stride: self.stride, shape: self.shape }
    }

    pub fn part_mut(&mut self, rows: Range<usize>, columns: Range<usize>) -> ViewMut<'_> {
        let span = self.span(&rows, &columns);
        let shape = (rows.len(), columns.len());
        Strided { values: &mut self.values[span], stride: self.stride, shape }
    }

    pub fn column_mut(&mut self, column: usize) -> &mut [f64] {
        self.part_mut(0..self.shape.0, column..column + 1).values
    }

    pub fn set_row(&mut self, row: usize, values: &[f64]) {
        (0..).zip(values).for_each(|(column, &value)| {
            self.values[column * self.stride + row] = value;
        });
    }

    pub fn copy_from(&mut self, other: View<'_>) {
        assert_eq!(self.shape, other.shape);
        (0..self.shape.1).for_each(|at| self.column_mut(at).copy_from_slice(other.column(at)));
    }

    /// The columns before `column`, and the others.
    pub fn split_at_column(self, column: usize) -> (Self, Self) {
        let Strided { values, stride, shape: (rows, columns) } = self;
        let (left, right) = values.split_at_mut(values.len().min(column * stride));
        let of = |values, columns| Strided { values, stride, shape: (rows, columns) };
        (of(left, column), of(right, columns - column))
    }

    /// Strips of at most `width` columns, each with the columns that it has.
    pub fn strips(self, width: usize) -> impl Iterator<Item = (Range<usize>, Self)> {
        let Strided { values, stride, shape: (rows, all) } = self;
        let starts = (0..all).step_by(width);
        starts.zip(values.chunks_mut(width * stride)).map(move |(first, values)| {
            let columns = first..all.min(first + width);
            (columns.clone(), Strided { values, stride, shape: (rows, columns.len()) })
        })
    }
}
