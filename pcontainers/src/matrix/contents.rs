//! Matrices and duplicated vectors in a saved file or a checkpoint.

use std::path::Path;

use armi::{Group, Plain, Result};

use super::files::{entries, share};
use super::storage::Arrays;
use super::{DupMatrix, DupVector, Layout, PMatrix, Panel, Storage};
use crate::contents::{self, Contents, Positioned, SectionSink, SectionSource};
use crate::saved::Reader;
use crate::snapshot::{Checkpoint, Restore, Snapshot, Succession};

fn after(old: Layout, change: &Succession) -> Result<Layout> {
    match change.locations() {
        locations if change.rebalances() => old.recut(locations),
        _ if change.keeps_ranks() => Ok(old),
        locations => old.reassigned(locations, |blocks| change.assign(blocks)),
    }
}

impl<S: Storage> PMatrix<S> {
    /// Writes the matrix to one file, atomically, as [`PVector::save`](crate::PVector::save) does.
    ///
    /// Collective; fences this matrix.
    #[track_caller]
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let _operation = armi::operation("PMatrix::save");
        contents::save(self, path)
    }

    /// Reads a matrix that any number of locations saved. On another number its blocks are cut anew.
    ///
    /// Collective; waits.
    #[track_caller]
    pub fn load(group: &Group, path: impl AsRef<Path>) -> Result<Self> {
        let _operation = armi::operation("PMatrix::load");
        contents::load(group, path)
    }
}

// A file lists a sparse matrix's entries, while a checkpoint copies the arrays of any matrix.
impl<S: Storage> Contents for PMatrix<S> {
    const KIND: &'static str = S::KIND;

    fn group(&self) -> &Group {
        PMatrix::group(self)
    }

    fn write_contents(&self, to: &mut impl SectionSink) -> Result<()> {
        let _operation = armi::operation("PMatrix::write_contents");
        self.fence()?;
        let cells = self.local();
        to.value(if to.is_file() { "layout" } else { S::KIND }, self.layout())?;
        if !to.is_file() {
            to.plain("starts", cells.iter().map(|cells| cells.arrays().starts))?;
            to.plain("columns", cells.iter().map(|cells| cells.arrays().columns))?;
        } else if S::IS_SPARSE {
            let panels = self.local_panels().iter().zip(cells.iter());
            let entries = panels.flat_map(|(panel, cells)| entries(panel, cells));
            return to.items::<(usize, usize, f64)>("entries", entries);
        }
        to.plain("values", cells.iter().map(S::values))
    }

    fn read_contents(from: &impl SectionSource) -> Result<Self> {
        let _operation = armi::operation("PMatrix::read_contents");
        from.positioned()
    }
}

impl<S: Storage> Positioned for PMatrix<S> {
    fn from_file(group: &Group, file: &Reader) -> Result<Self> {
        let saved: Layout = file.value("layout")?;
        let layout = saved.recut(group.size())?;
        if S::IS_SPARSE {
            return Self::from_entries(group, layout, file.share("entries")?);
        }
        if Some(file.count("values")?) != saved.shape().0.checked_mul(saved.shape().1) {
            return Err(file.error("its layout does not fit its values"));
        }
        Self::admit(group, &layout)?;
        // Each member reads some columns of each saved panel, which lie together in the file.
        let (mut start, mut own, mut in_file) = (0, Vec::new(), Vec::new());
        for panel in saved.panels() {
            let (rows, columns) = panel.shape();
            let offsets = share(columns, (group.rank() + panel.owner) % group.size(), group.size());
            in_file.push(start + offsets.start * rows..start + offsets.end * rows);
            own.push(Panel { columns: panel.columns.slice(offsets), ..panel.clone() });
            start += rows * columns;
        }
        let mut values = Vec::new();
        file.for_each_in("values", in_file, |value: f64| values.push(value))?;
        let mut rest = Arrays { starts: &[], columns: &[], values: &values };
        let sources: Vec<_> =
            own.iter().map(|panel| (panel, S::split_off(&mut rest, panel.shape()))).collect();
        Self::assemble(group, layout, &sources)
    }

    fn from_checkpoint(from: &Restore<'_>) -> Result<Self> {
        let old: Layout = from.value(S::KIND)?;
        let (starts, columns) = (from.plain("starts")?, from.plain("columns")?);
        let (values, mut sources) = (from.plain("values")?, Vec::new());
        let mut parts = starts.iter().zip(&columns).zip(&values);
        let fits = from.writers("values")? == old.locations()
            && [starts.len(), columns.len()] == [values.len(); 2]
            && parts.all(|(((_, starts), (_, columns)), (origin, values))| {
                let mut rest = Arrays { starts, columns, values };
                for panel in old.panels_of(*origin) {
                    if !S::begins_with(rest, panel.shape()) {
                        return false;
                    }
                    sources.push((panel, S::split_off(&mut rest, panel.shape())));
                }
                rest.values.is_empty()
            });
        from.checked(Ok(fits.then_some(())))?;
        let new = from.successions("values")?.iter().try_fold(old.clone(), after)?;
        Self::assemble(from.group(), new, &sources)
    }
}

// The duplicated types are not `Contents`, because their `save` writes the distributed type's file.

/// Rank 0's copy is the one that is kept.
impl Snapshot for DupVector {
    fn snapshot(&self, to: &mut Checkpoint<'_>) -> Result<()> {
        let _operation = armi::operation("Snapshot::snapshot");
        to.check_group(self.group())?;
        let kept = if self.group().rank() == 0 { self.to_vec() } else { Vec::new() };
        to.value("DupVector", &Plain(kept))
    }

    fn restore(from: &Restore<'_>) -> Result<Self> {
        let _operation = armi::operation("Snapshot::restore");
        Self::new(from.group(), from.value::<Plain<f64>>("DupVector")?.0)
    }
}

/// Rank 0's copy is the one that is kept.
impl<S: Storage> Snapshot for DupMatrix<S> {
    fn snapshot(&self, to: &mut Checkpoint<'_>) -> Result<()> {
        let _operation = armi::operation("Snapshot::snapshot");
        to.check_group(self.group())?;
        to.value::<S>("DupMatrix", self)
    }

    fn restore(from: &Restore<'_>) -> Result<Self> {
        let _operation = armi::operation("Snapshot::restore");
        let matrix: S = from.value("DupMatrix")?;
        let (mut rest, shape) = (matrix.arrays(), matrix.shape());
        let fits = S::begins_with(rest, shape)
            && S::split_off(&mut rest, shape).values.len() == matrix.values().len();
        Self::new(from.group(), from.checked(Ok(fits.then_some(matrix)))?)
    }
}
