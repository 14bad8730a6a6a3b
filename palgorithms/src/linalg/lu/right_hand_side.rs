//! How right-hand sides reach the locations that hold the factors, and the solutions come back.

use std::ops::Range;

use armi::{Group, Plain, Result};
use pcontainers::matrix::{Dense, Layout, Panel, Storage};
use pcontainers::{DupMatrix, DupVector, PMatrix, PVector};

use crate::linalg::operands::MatrixAccess;
use crate::linalg::{Cells, Vector};

/// A `PVector<f64>` or a [`DupVector`]; or a dense [`PMatrix`] or [`DupMatrix`], with a right-hand
/// side in each column.
pub trait RightHandSide: Cells + Transport {}

impl<T: Cells + Transport> RightHandSide for T {}

/// One member's part of the solutions.
pub struct Solved<'a> {
    pub workers: &'a Group,
    pub layout: Layout,
    pub cells: Dense,
}

/// Nothing outside this crate can name it.
pub trait Transport: Sized {
    /// Collective: the cells of this member's panel, if it has one among `wanted`.
    #[track_caller]
    fn copy_part(&self, wanted: &[Panel]) -> Result<Option<Dense>>;

    /// Collective: the solutions that some members have, lying as this does.
    #[track_caller]
    fn answer(&self, own: Option<Solved<'_>>) -> Result<Self>;

    /// Calls `f` with the column, the first row and the values of each run of this member's cells.
    #[track_caller]
    fn visit_runs(&self, f: impl FnMut(usize, usize, &[f64]));
}

fn visit_column(
    column: usize,
    rows: impl Iterator<Item = Range<usize>>,
    mut values: &[f64],
    f: &mut impl FnMut(usize, usize, &[f64]),
) {
    for rows in rows {
        let run;
        (run, values) = values.split_at(rows.len());
        f(column, rows.start, run);
    }
}

/// Collective: `own` combined over all members by `op`, if each has only a part of `b`.
#[track_caller]
pub fn over_parts<B: RightHandSide>(
    b: &B,
    own: Vec<f64>,
    op: impl Fn(f64, f64) -> f64,
) -> Result<Vec<f64>> {
    let each = |mut all: Plain<f64>, other: Plain<f64>| {
        all.iter_mut().zip(other.0).for_each(|(all, other)| *all = op(*all, other));
        all
    };
    if B::IS_DUPLICATED { Ok(own) } else { Ok(b.members().all_reduce(Plain(own), each)?.0) }
}

#[track_caller]
fn copy_part_of_vector(b: &impl Vector, wanted: &[Panel]) -> Result<Option<Dense>> {
    let holders = wanted.iter().filter(|panel| !panel.columns.is_empty());
    let own = b.spread(&Vec::from_iter(holders.map(|panel| (panel.owner, &panel.rows))))?.pop();
    let panel = wanted.iter().find(|panel| panel.owner == b.members().rank());
    let values = own.unwrap_or_default().into_owned();
    panel.map(|panel| Dense::from_columns(panel.shape(), values)).transpose()
}

#[track_caller]
fn answer_vector<V: Vector>(b: &V, own: Option<Solved<'_>>) -> Result<V> {
    let holder = own.as_ref().filter(|own| own.cells.shape().1 > 0);
    let terms = holder.map(|Solved { workers, layout, cells }| {
        (&layout.panels_of(workers.rank())[0].rows, cells.values().to_vec())
    });
    let mut x = b.zeros_like()?;
    x.assign_sum(terms.as_slice())?;
    Ok(x)
}

#[track_caller]
fn answer_matrix(all: &Group, layout: Layout, own: Option<Solved<'_>>) -> Result<PMatrix> {
    let mut solved = None;
    if let Some(Solved { workers, layout, mut cells }) = own {
        solved = Some(PMatrix::from_panels(workers, layout, |_| std::mem::take(&mut cells))?);
    }
    let x = PMatrix::copy_between(all, solved.as_ref(), Some((all, layout)))?;
    if let Some(solved) = solved {
        solved.into_local()?;
    }
    Ok(x.expect("every member asked for a part"))
}

impl Transport for PVector<f64> {
    fn copy_part(&self, wanted: &[Panel]) -> Result<Option<Dense>> {
        copy_part_of_vector(self, wanted)
    }

    fn answer(&self, own: Option<Solved<'_>>) -> Result<Self> {
        answer_vector(self, own)
    }

    fn visit_runs(&self, mut f: impl FnMut(usize, usize, &[f64])) {
        visit_column(0, self.distribution().ranges(self.group().rank()), &self.local(), &mut f);
    }
}

impl Transport for DupVector {
    fn copy_part(&self, wanted: &[Panel]) -> Result<Option<Dense>> {
        copy_part_of_vector(self, wanted)
    }

    fn answer(&self, own: Option<Solved<'_>>) -> Result<Self> {
        answer_vector(self, own)
    }

    fn visit_runs(&self, mut f: impl FnMut(usize, usize, &[f64])) {
        f(0, 0, self);
    }
}

impl Transport for PMatrix {
    fn copy_part(&self, wanted: &[Panel]) -> Result<Option<Dense>> {
        Ok(self.copies(wanted)?.pop())
    }

    fn answer(&self, own: Option<Solved<'_>>) -> Result<Self> {
        answer_matrix(self.group(), self.layout().clone(), own)
    }

    fn visit_runs(&self, mut f: impl FnMut(usize, usize, &[f64])) {
        for (panel, cells) in self.local_panels().iter().zip(self.local().iter()) {
            for (offset, column) in panel.columns.iter().enumerate() {
                let rows = panel.rows.ranges().iter().cloned();
                visit_column(column, rows, cells.column(offset), &mut f);
            }
        }
    }
}

impl Transport for DupMatrix {
    fn copy_part(&self, wanted: &[Panel]) -> Result<Option<Dense>> {
        Ok(self.copies(wanted)?.pop())
    }

    fn answer(&self, own: Option<Solved<'_>>) -> Result<Self> {
        let layout = Layout::new(self.shape(), self.group().size())?;
        let spread = answer_matrix(self.group(), layout, own)?;
        let x = DupMatrix::from_distributed(&spread)?;
        spread.into_local().map(|_| x)
    }

    fn visit_runs(&self, mut f: impl FnMut(usize, usize, &[f64])) {
        (0..self.shape().1).for_each(|column| f(column, 0, self.column(column)));
    }
}
