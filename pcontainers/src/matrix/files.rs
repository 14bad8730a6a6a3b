//! Matrices in files: Matrix Market, `.npy` and tables of numbers.

use std::path::Path;

use armi::{Error, ErrorKind, Group, Result};

use super::transfer::sources;
use super::{Dense, Layout, PMatrix, Panel, Shape, Storage};
use crate::io::{self, MatrixEntry, MatrixPart, NpyArray, TextMatrix, about, format_extension};
use crate::{Distribution, PVector};

pub(super) fn is_npy(path: &Path) -> bool {
    format_extension(path).is_some_and(|extension| extension == "npy")
}

pub(super) fn is_mtx(path: &Path) -> bool {
    format_extension(path).is_some_and(|extension| extension == "mtx")
}

/// Collective: the shape of a matrix in a text file, and this location's share of its cells.
#[track_caller]
fn read_text(
    group: &Group,
    path: &Path,
) -> Result<(Shape, impl Iterator<Item = (usize, usize, f64)>)> {
    let matrix = match is_mtx(path) {
        true => TextMatrix::Market(io::read_matrix_market(group, path)?),
        false => io::read_text_matrix(group, &path.into())?,
    };
    let (shape, keeps_zeros, entries, table) = match matrix {
        TextMatrix::Market(MatrixPart { header, entries }) => {
            let keeps_zeros = header.format == io::MatrixFormat::Coordinate;
            ((header.rows, header.columns), keeps_zeros, entries, None)
        }
        TextMatrix::Table(table) if table.shape.0 == 0 => {
            let cause = about(path, "the file has no row of numbers");
            return Err(io::on_every_member(ErrorKind::Parse, cause));
        }
        TextMatrix::Table(table) => {
            for assumption in table.assumptions.iter().filter(|_| group.rank() == 0) {
                io::warn(about(path, assumption));
            }
            (table.shape, false, Vec::new(), Some(table))
        }
    };
    let entries =
        entries.into_iter().map(|MatrixEntry { row, column, value }| (row, column, value));
    let cells = entries.chain(table.into_iter().flat_map(io::TablePart::into_cells));
    // A dense file has no way to leave an entry out but to write a zero.
    Ok((shape, cells.filter(move |cell| keeps_zeros || cell.2 != 0.0)))
}

/// A member's balanced share of `0..len`.
pub(super) fn share(len: usize, rank: usize, size: usize) -> std::ops::Range<usize> {
    Distribution::block(len, size).ranges(rank).next().unwrap_or(0..0)
}

/// For each member, a balanced share of whole rows.
fn stripes((rows, columns): Shape, size: usize) -> Vec<Panel> {
    let stripe = |owner| Panel {
        owner,
        rows: share(rows, owner, size).into(),
        columns: (0..columns).into(),
    };
    (0..size).map(stripe).collect()
}

impl<S: Storage> PMatrix<S> {
    /// Reads a matrix into the layout of [`Layout::new`]: from a `.npy` file, from Matrix Market, or
    /// from a [table of numbers](io::NumberTable) if the file is neither called `.mtx` nor has that
    /// format's banner. Repeated entries are added up, and an array with one axis is a column.
    ///
    /// Collective; waits.
    #[track_caller]
    pub fn read_file(group: &Group, path: impl AsRef<Path>) -> Result<Self> {
        let _operation = armi::operation("PMatrix::read_file");
        Self::read_file_with(group, path, Layout::new)
    }

    /// Like [`read_file`](Self::read_file), into `layout(shape, locations)`, such as
    /// [`Layout::by_rows`].
    ///
    /// Collective; waits.
    #[track_caller]
    pub fn read_file_with(
        group: &Group,
        path: impl AsRef<Path>,
        layout: impl FnOnce(Shape, usize) -> Result<Layout>,
    ) -> Result<Self> {
        let _operation = armi::operation("PMatrix::read_file_with");
        let path = path.as_ref();
        let in_file = |error: Error| match error.lost_ranks() {
            [] => Error::new(error.kind(), about(path, &error)).with_source(error),
            _ => error,
        };
        let layout = |shape @ (rows, columns)| match layout(shape, group.size())? {
            layout if layout.shape() == shape => Ok(layout),
            layout => Err(Error::other(format!("{rows} x {columns} does not fit {layout:?}"))),
        };
        if !is_npy(path) {
            let (shape, cells) = read_text(group, path)?;
            return Self::from_entries(group, layout(shape).map_err(in_file)?, cells)
                .map_err(in_file);
        }
        let admit = |axes: &[usize]| {
            let layout = layout(match *axes {
                [rows] => (rows, 1),
                [rows, columns] => (rows, columns),
                _ => return Err(Error::other(format!("{axes:?} is no matrix's shape"))),
            })?;
            Self::admit(group, &layout).map(|()| layout)
        };
        let (NpyArray { mut values, .. }, layout) =
            io::read_npy_if::<f64, _>(group, path, |axes| admit(axes).map_err(in_file))?;
        let shape = layout.shape();
        let stripes = stripes(shape, group.size());
        let counts: Vec<_> = stripes.iter().map(|stripe| stripe.rows.len() * shape.1).collect();
        values.redistribute(Distribution::from_counts(&counts)?)?;
        let own = &stripes[group.rank()..][..1];
        let by_rows = Dense::from_columns((shape.1, own[0].rows.len()), values.into_local()?)?;
        let cells = [S::from_dense(by_rows.transposed())];
        drop(by_rows);
        Self::assemble(group, layout, &sources(own, &cells))
    }

    /// Writes a `.npy` file, or under any other extension Matrix Market.
    ///
    /// Collective; fences this matrix.
    #[track_caller]
    pub fn write_file(&self, path: impl AsRef<Path>) -> Result<()> {
        let _operation = armi::operation("PMatrix::write_file");
        let (group, shape, path) = (self.group(), self.shape(), path.as_ref());
        let stripes = stripes(shape, group.size());
        let own = &stripes[group.rank()];
        if is_npy(path) {
            super::check_room::<Dense>(group, shape, std::slice::from_ref(own))?;
        }
        let cells = self.copy_panels(&stripes)?.swap_remove(0);
        if is_npy(path) {
            let by_rows = cells.convert::<Dense>().transposed().into_values();
            let values = PVector::from_local(group, by_rows)?;
            return io::write_npy_shaped(&values, path, &[shape.0, shape.1]);
        }
        // By rows, so that the file does not depend on the number of locations.
        let cells = cells.convert::<super::Sparse>();
        let entries =
            entries(own, &cells).map(|(row, column, value)| MatrixEntry { row, column, value });
        io::write_matrix_market(group, path, shape, entries)
    }
}

/// The stored cells of a panel, with their rows and columns in the whole matrix.
pub(super) fn entries<S: Storage>(
    panel: &Panel,
    cells: &S,
) -> impl Iterator<Item = (usize, usize, f64)> {
    cells.entries().map(|(i, j, value)| (panel.rows.index_at(i), panel.columns.index_at(j), value))
}
