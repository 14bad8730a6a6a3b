//! The places of an array's values, which follow from how many come before them.

use armi::{Group, Result};

use super::{MatrixEntry, MatrixFormat, MatrixHeader, MatrixSymmetry};
use crate::io::number::Number;

/// The row of an entry that only takes up a place in the file.
pub(super) const NO_PLACE: usize = usize::MAX;
pub(super) const SKEW_DIAGONAL: &str = "the diagonal of a skew matrix must be zero";

/// Values that follow each other in the file: their offset there, and their number.
pub(super) type Run = (u64, usize);

/// Whether a file of `found` values is a skew array with its diagonal, as SciPy once wrote them.
pub(super) fn has_surplus_diagonal(header: &MatrixHeader, found: usize) -> bool {
    (header.format, header.symmetry) == (MatrixFormat::Array, MatrixSymmetry::Skew)
        && found.checked_sub(header.stored) == Some(header.rows)
}

pub(super) fn is_zero<T: Number>(value: &T) -> bool {
    let mut text = Vec::new();
    value.write(&mut text);
    fast_float2::parse(text) == Ok(0.0)
}

/// Collective: gives this location's `runs` of values their rows and columns. It drops a surplus
/// diagonal, and returns whether that was all zeros.
#[track_caller]
pub(super) fn place<T: Number>(
    group: &Group,
    header: &MatrixHeader,
    has_surplus_diagonal: bool,
    runs: &[Run],
    entries: &mut Vec<MatrixEntry<T>>,
) -> Result<bool> {
    let top = |column| match header.symmetry {
        MatrixSymmetry::General => 0,
        MatrixSymmetry::Skew if !has_surplus_diagonal => column + 1,
        _ => column,
    };
    let mut all = group.all_gather(runs.to_vec())?.concat();
    all.sort_unstable();
    let (mut own_runs, mut unplaced) = (runs.iter().peekable(), entries.iter_mut());
    let (mut row, mut column, mut is_sound, mut has_gaps) = (top(0), 0, true, false);
    for run @ (_, count) in all {
        if own_runs.next_if_eq(&&run).is_none() {
            row += count;
            continue;
        }
        for entry in unplaced.by_ref().take(count) {
            while row >= header.rows {
                column += 1;
                row = row - header.rows + top(column);
            }
            let is_surplus = has_surplus_diagonal && row == column;
            if entry.row == NO_PLACE || is_surplus {
                is_sound &= entry.row == NO_PLACE || is_zero(&entry.value);
                (entry.row, has_gaps) = (NO_PLACE, true);
            } else {
                (entry.row, entry.column) = (row, column);
            }
            row += 1;
        }
    }
    if has_gaps {
        entries.retain(|entry| entry.row != NO_PLACE);
    }
    group.all_reduce(is_sound, |a, b| a && b)
}
