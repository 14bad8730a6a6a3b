//! Converts between an array, which is in C order, and a matrix, whose panels go column after column.

use armi::{Error, Plain, Result};
use pcontainers::io::NpyType;
use pcontainers::matrix::{Dense, Layout};
use pcontainers::{Distribution, PMatrix};

use super::Array;

/// So many rows are turned into columns at once.
const BAND: usize = 16;

/// Each location has one block of whole rows.
fn in_row_blocks(
    (rows, columns): (usize, usize),
    locations: usize,
) -> Result<(Layout, Vec<usize>)> {
    let height = rows.div_ceil(locations).max(1);
    let counts =
        (0..locations).map(|rank| columns * rows.saturating_sub(rank * height).min(height));
    Ok((
        Layout::block_cyclic((rows, columns), (height, columns.max(1)), (locations, 1))?,
        counts.collect(),
    ))
}

/// Transposes the `rows` by `columns` values that `at` gives in C order.
fn transposed((rows, columns): (usize, usize), at: impl Fn(usize) -> f64) -> Vec<f64> {
    let mut result = Plain(vec![0.0; rows * columns]);
    result.prefault();
    let Plain(mut result) = result;
    for first in (0..rows).step_by(BAND) {
        for (column, line) in result.chunks_mut(rows).enumerate() {
            for (row, cell) in (first..).zip(&mut line[first..rows.min(first + BAND)]) {
                *cell = at(row * columns + column);
            }
        }
    }
    result
}

impl Array {
    /// The array as a matrix. One with a single axis gives one column. Collective; waits.
    ///
    /// # Errors
    /// If it has more than two axes, or an integer that `f64` cannot hold.
    #[track_caller]
    pub fn to_matrix(&self) -> Result<PMatrix> {
        let _operation = armi::operation("Array::to_matrix");
        let shape = match *self.shape() {
            [rows] => (rows, 1),
            [rows, columns] => (rows, columns),
            ref other => {
                return Err(Error::misuse(format!("an array of the shape {other:?} is no matrix")));
            }
        };
        let (layout, counts) = in_row_blocks(shape, self.group.size())?;
        let own = (counts[self.group.rank()] / shape.1.max(1), shape.1);
        let mut values = if self.element_type() == NpyType::F64 && self.counts() == counts {
            let (elements, _) = self.local_bytes().as_chunks();
            transposed(own, |at| f64::from_le_bytes(elements[at]))
        } else {
            let mut vector = self.to_vector::<f64>()?;
            vector.redistribute(Distribution::from_counts(&counts)?)?;
            let elements = vector.into_local()?;
            transposed(own, |at| elements[at])
        };
        PMatrix::from_panels(&self.group, layout, |panel| {
            Dense::from_columns(panel.shape(), std::mem::take(&mut values))
                .expect("a location has one panel")
        })
    }

    /// A matrix as an array of this shape, which has as many elements. Collective; fences the matrix.
    #[track_caller]
    pub fn from_matrix(matrix: &PMatrix, shape: &[usize]) -> Result<Self> {
        let _operation = armi::operation("Array::from_matrix");
        let (layout, _) = in_row_blocks(matrix.shape(), matrix.group().size())?;
        let blocks = matrix.redistributed(layout)?;
        let shapes = Vec::from_iter(blocks.local_panels().iter().map(|panel| panel.shape()));
        let panels =
            blocks.into_local()?.into_iter().zip(shapes).map(|(panel, (rows, columns))| {
                let values = panel.into_values();
                transposed((columns, rows), |at| values[at])
            });
        Self::from_local(
            matrix.group(),
            shape,
            &panels.reduce(|a, b| [a, b].concat()).unwrap_or_default(),
        )
    }
}
