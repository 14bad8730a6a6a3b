//! Matrices and duplicated vectors in a checkpoint.

use armi::{Plain, Result};

use super::storage::Arrays;
use super::{DupMatrix, DupVector, Layout, PMatrix, Storage};
use crate::snapshot::{Checkpoint, Restore, Snapshot, Succession};

fn after(old: Layout, change: &Succession) -> Result<Layout> {
    match change.locations() {
        locations if change.is_recut() => old.recut(locations),
        _ if change.keeps_ranks() => Ok(old),
        locations => old.reassigned(locations, |blocks| change.assign(blocks)),
    }
}

impl<S: Storage> Snapshot for PMatrix<S> {
    fn snapshot(&self, to: &mut Checkpoint<'_>) -> Result<()> {
        to.check_group(self.group())?;
        self.fence()?;
        to.shared(S::KIND, self.layout())?;
        let cells = self.local();
        to.plain("starts", cells.iter().map(|cells| cells.arrays().starts))?;
        to.plain("columns", cells.iter().map(|cells| cells.arrays().columns))?;
        to.plain("values", cells.iter().map(S::values))
    }

    fn restore(from: &Restore<'_>) -> Result<Self> {
        let old: Layout = from.shared(S::KIND)?;
        let new = from.successions("values")?.iter().try_fold(old.clone(), after)?;
        let (starts, columns) = (from.plain("starts")?, from.plain("columns")?);
        let (values, mut sources) = (from.plain("values")?, Vec::new());
        for (((origin, starts), (_, columns)), (_, values)) in
            starts.iter().zip(&columns).zip(&values)
        {
            let mut rest = Arrays { starts, columns, values };
            let panels = old.panels_of(*origin).iter();
            sources.extend(panels.map(|panel| (panel, S::split_off(&mut rest, panel.shape()))));
        }
        Self::assemble(from.group(), new, &sources)
    }
}

/// Rank 0's copy is the one that is kept.
impl Snapshot for DupVector {
    fn snapshot(&self, to: &mut Checkpoint<'_>) -> Result<()> {
        to.check_group(self.group())?;
        let kept = if self.group().rank() == 0 { self.to_vec() } else { Vec::new() };
        to.shared("DupVector", &Plain(kept))
    }

    fn restore(from: &Restore<'_>) -> Result<Self> {
        Self::new(from.group(), from.shared::<Plain<f64>>("DupVector")?.0)
    }
}

/// Rank 0's copy is the one that is kept.
impl<S: Storage> Snapshot for DupMatrix<S> {
    fn snapshot(&self, to: &mut Checkpoint<'_>) -> Result<()> {
        to.check_group(self.group())?;
        to.shared::<S>("DupMatrix", self)
    }

    fn restore(from: &Restore<'_>) -> Result<Self> {
        Self::new(from.group(), from.shared("DupMatrix")?)
    }
}
