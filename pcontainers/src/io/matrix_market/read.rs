//! Reading a Matrix Market file.

use armi::{Group, Result};

use super::entries::Entries;
use super::{MatrixEntry, MatrixFormat, MatrixHeader, MatrixPart, MatrixSymmetry};
use crate::io::number::Number;
use crate::io::records;
use crate::io::source::{Order, Source};

/// Reads the entries of a Matrix Market file. Collective; waits.
///
/// The mirror images that a symmetric or skew file leaves out are added, after each location's stored
/// entries; the diagonal comes once. An array gives its zeros too. Entries that repeat a place are
/// all kept, and stand for their sum. Fewer or more entries than the header says are an error.
/// A matrix in coordinate format may be several files, each with its own header and the same shape.
///
/// ```
/// use pcontainers::io::{MatrixEntry, read_matrix_market};
///
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("a.mtx");
/// std::fs::write(&path, "%%MatrixMarket matrix coordinate real symmetric\n2 2 2\n1 1 4\n2 1 .5\n")?;
/// let parts = armi::Runtime::threads(2).run(|world| read_matrix_market::<f64>(world, &path))?;
/// let entries: Vec<_> = parts.into_iter().flat_map(|part| part.entries).collect();
/// assert_eq!(entries.len(), 3);
/// assert!(entries.contains(&MatrixEntry { row: 0, column: 1, value: 0.5 }));
/// # Ok::<(), armi::Error>(())
/// ```
#[track_caller]
pub fn read_matrix_market<T: Number>(
    group: &Group,
    source: impl Into<Source>,
) -> Result<MatrixPart<T>> {
    let _operation = armi::operation("read_matrix_market");
    Ok(read_matrix_market_stored(group, source)?.with_mirror_images())
}

/// Like [`read_matrix_market`], but gives only the entries that the file stores, with no mirror
/// images. Collective; waits.
#[track_caller]
pub fn read_matrix_market_stored<T: Number>(
    group: &Group,
    source: impl Into<Source>,
) -> Result<MatrixPart<T>> {
    let _operation = armi::operation("read_matrix_market_stored");
    let (source, mut entries) = (source.into(), Entries::new(None));
    records::parse(group, &source, Order::Kept, &mut entries)?;
    entries.finish(group, &source)
}

/// Calls `f` on this location's share of the entries that [`read_matrix_market`] would give.
/// Collective; waits, but is no fence.
///
/// Nothing is kept of a file in coordinate format, so it may be larger than memory. In an array,
/// the place of a value is known only when all before it have been counted, so each location keeps
/// its share until then.
#[track_caller]
pub fn for_each_matrix_entry<T: Number>(
    group: &Group,
    source: impl Into<Source>,
    mut f: impl FnMut(MatrixEntry<T>),
) -> Result<MatrixHeader> {
    let _operation = armi::operation("for_each_matrix_entry");
    for_each_stored_entry(group, &source.into(), |_, symmetry, entry| {
        let image = mirror_image(symmetry, &entry);
        std::iter::once(entry).chain(image).for_each(&mut f);
    })
}

/// Collective: as [`for_each_matrix_entry`], without the mirror images.
#[track_caller]
pub(in crate::io) fn for_each_stored_entry<T: Number>(
    group: &Group,
    source: &Source,
    mut f: impl FnMut(MatrixFormat, MatrixSymmetry, MatrixEntry<T>),
) -> Result<MatrixHeader> {
    let mut give = |symmetry, entry| f(MatrixFormat::Coordinate, symmetry, entry);
    let mut entries = Entries::new(Some(&mut give));
    records::parse(group, source, Order::Any, &mut entries)?;
    let MatrixPart { header, entries } = entries.finish(group, source)?;
    entries.into_iter().for_each(|entry| f(header.format, header.symmetry, entry));
    Ok(header)
}

impl<T: Number> MatrixPart<T> {
    pub(in crate::io) fn with_mirror_images(mut self) -> Self {
        let MatrixPart { header, entries } = &mut self;
        if header.symmetry != MatrixSymmetry::General {
            entries.reserve_exact(entries.len());
            for index in 0..entries.len() {
                entries.extend(mirror_image(header.symmetry, &entries[index]));
            }
        }
        self
    }
}

fn mirror_image<T: Number>(
    symmetry: MatrixSymmetry,
    entry: &MatrixEntry<T>,
) -> Option<MatrixEntry<T>> {
    let value = match symmetry {
        _ if entry.row == entry.column => return None,
        MatrixSymmetry::General => return None,
        MatrixSymmetry::Symmetric => entry.value.clone(),
        MatrixSymmetry::Skew => entry.value.negated().expect("the parser has tried"),
    };
    Some(MatrixEntry { row: entry.column, column: entry.row, value })
}
