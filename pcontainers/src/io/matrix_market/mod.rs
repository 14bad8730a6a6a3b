//! The Matrix Market exchange format.

mod array;
mod entries;
mod header;
mod read;

use std::io::Write;
use std::path::Path;

use armi::{Error, Group, Result};
use serde::{Deserialize, Serialize};

use super::number::Number;
use super::outcome::about;
use super::output::write_text;

pub use header::{MatrixField, MatrixFormat, MatrixHeader, MatrixSymmetry};
pub(super) use read::for_each_stored_entry;
pub use read::{for_each_matrix_entry, read_matrix_market, read_matrix_market_stored};

pub(super) use entries::Entries;
pub(super) use header::has_banner;

/// One value of a matrix.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct MatrixEntry<T = f64> {
    /// Counted from 0, although files count from 1.
    pub row: usize,
    /// Counted from 0.
    pub column: usize,
    /// 1 if the file is a pattern.
    pub value: T,
}

/// One location's part of a Matrix Market file.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct MatrixPart<T = f64> {
    /// What the file says of the whole matrix.
    pub header: MatrixHeader,
    /// The entries that this location has read.
    pub entries: Vec<MatrixEntry<T>>,
}

/// Writes every location's `entries` as a general matrix in coordinate format, as an [`Output`](super::Output)
/// does. Collective; waits.
///
/// ```
/// use pcontainers::io::{self, MatrixEntry};
///
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("diagonal.mtx");
/// armi::Runtime::threads(3).run(|world| {
///     let diagonal = MatrixEntry { row: world.rank(), column: world.rank(), value: 1.5 };
///     io::write_matrix_market(world, &path, (3, 3), [diagonal])?;
///     assert_eq!(io::read_matrix_market::<f64>(world, &path)?.header.stored, 3);
///     Ok(())
/// })?;
/// # Ok::<(), armi::Error>(())
/// ```
#[track_caller]
pub fn write_matrix_market<T: Number>(
    group: &Group,
    path: impl AsRef<Path>,
    (rows, columns): (usize, usize),
    entries: impl IntoIterator<Item = MatrixEntry<T>>,
) -> Result<()> {
    let _operation = armi::operation("write_matrix_market");
    group.agree("the matrix's shape", (rows, columns))?;
    let mut body = Vec::new();
    let mut count = Ok(0);
    for MatrixEntry { row, column, value } in entries {
        if row >= rows || column >= columns {
            count = Err(format!("entry ({row}, {column}) is outside a {rows} x {columns} matrix"));
            break;
        }
        write!(body, "{} {} ", row + 1, column + 1)?;
        value.write(&mut body);
        body.push(b'\n');
        count = count.map(|count: usize| count + 1);
    }
    let count = match group.first_error(count)? {
        Ok(count) => group.all_reduce(count, |a, b| a + b)?,
        Err(cause) => return Err(Error::misuse(about(path.as_ref(), cause)).on_every_member()),
    };
    let mut header = Vec::new();
    if group.rank() == 0 {
        let field = if T::IS_INTEGER { "integer" } else { "real" };
        writeln!(header, "%%MatrixMarket matrix coordinate {field} general")?;
        writeln!(header, "{rows} {columns} {count}")?;
    }
    write_text(group, path, &[header, body])
}
