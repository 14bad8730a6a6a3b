//! Matrices and duplicated vectors in a checkpoint.
//!
//! These types do not implement [`Contents`](crate::contents::Contents), because a checkpoint holds
//! other data than their saved files do. It copies a sparse matrix's compressed rows, where a file
//! lists entries. It keeps one copy of a duplicated type, whose `save` writes the distributed type.

use armi::{Plain, Result};

use super::storage::Arrays;
use super::{DupMatrix, DupVector, Layout, PMatrix, Storage};
use crate::snapshot::{Checkpoint, Restore, Snapshot, Succession};

fn after(old: Layout, change: &Succession) -> Result<Layout> {
    match change.locations() {
        locations if change.rebalances() => old.recut(locations),
        _ if change.keeps_ranks() => Ok(old),
        locations => old.reassigned(locations, |blocks| change.assign(blocks)),
    }
}

impl<S: Storage> Snapshot for PMatrix<S> {
    fn snapshot(&self, to: &mut Checkpoint<'_>) -> Result<()> {
        to.check_group(self.group())?;
        self.fence()?;
        to.value(S::KIND, self.layout())?;
        let cells = self.local();
        to.plain("starts", cells.iter().map(|cells| cells.arrays().starts))?;
        to.plain("columns", cells.iter().map(|cells| cells.arrays().columns))?;
        to.plain("values", cells.iter().map(S::values))
    }

    fn restore(from: &Restore<'_>) -> Result<Self> {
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

/// Rank 0's copy is the one that is kept.
impl Snapshot for DupVector {
    fn snapshot(&self, to: &mut Checkpoint<'_>) -> Result<()> {
        to.check_group(self.group())?;
        let kept = if self.group().rank() == 0 { self.to_vec() } else { Vec::new() };
        to.value("DupVector", &Plain(kept))
    }

    fn restore(from: &Restore<'_>) -> Result<Self> {
        Self::new(from.group(), from.value::<Plain<f64>>("DupVector")?.0)
    }
}

/// Rank 0's copy is the one that is kept.
impl<S: Storage> Snapshot for DupMatrix<S> {
    fn snapshot(&self, to: &mut Checkpoint<'_>) -> Result<()> {
        to.check_group(self.group())?;
        to.value::<S>("DupMatrix", self)
    }

    fn restore(from: &Restore<'_>) -> Result<Self> {
        let matrix: S = from.value("DupMatrix")?;
        let (mut rest, shape) = (matrix.arrays(), matrix.shape());
        let fits = S::begins_with(rest, shape)
            && S::split_off(&mut rest, shape).values.len() == matrix.values().len();
        Self::new(from.group(), from.checked(Ok(fits.then_some(matrix)))?)
    }
}
