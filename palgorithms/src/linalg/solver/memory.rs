//! The most memory that a solve holds at one time.

use armi::survey::Team;

use super::model::{CELL, Model};
use crate::linalg::Blocking;
use crate::linalg::lu::grid::BATCH;

/// Calls on their way, within the runtime's usual budget.
const MESSAGES: u64 = 4 << 20;
/// For each core: the packed copies that a product makes, those that the allocator keeps, and the kernels' code.
const KERNEL: u64 = 7 << 20;
/// Pivots, permutations, scales and the vectors of the condition estimate, each as long as a column.
const VECTORS: u64 = 16;
/// The vectors with which every member checks the solution.
const CHECK_VECTORS: u64 = 7;
/// A sparse copy arrives as a list of cells, and is then compressed.
const SPARSE_COPIES: u64 = 3;

/// The bytes on `rank`, without the caller's matrix and right-hand sides.
pub fn beyond_input(model: &Model, team: &Team<'_>, blocking: Blocking, rank: usize) -> u64 {
    let holding = model.holdings[rank];
    // The solution, and the parts from which it is put together.
    let solution = 2 * holding.right_hand_sides;
    let in_transit = MESSAGES.min(model.stored);
    let moved = if model.is_at(team, blocking) { 0 } else { holding.unfinished };
    let Some(place) = team.place_of(rank) else {
        return solution + in_transit + moved + CHECK_VECTORS * CELL * model.order as u64;
    };

    let (rows, columns) = model.panel_shape(blocking, place);
    let (grid, block) = (blocking.grid, blocking.block.min(model.order) as u64);
    let cells = model.panel_bytes(blocking, place);
    let sparse = u64::from(model.is_sparse) * SPARSE_COPIES * model.stored / team.size() as u64;
    let copying = moved.max(sparse);

    // A member that lags is sent a panel by each other column, beside the two that it works with.
    let panels = (grid.1 as u64 + 1).min((model.order as u64).div_ceil(block.max(1)));
    // The rows of U, and with several rows in the grid, those that leave and arrive.
    let upper = if grid.0 == 1 { 1 } else { 3 };
    let factoring = (panels * rows + upper * columns + block) * block * CELL;

    let batches = model.right_hand_sides.div_ceil(BATCH).div_ceil(grid.1);
    let batch = model.right_hand_sides.min(BATCH) as u64;
    // Its share of the batches, the sums of one, and the rows of one that change places.
    let solving =
        solution.saturating_add(((batches as u64 + 2) * batch * CELL).saturating_mul(rows));

    let small = in_transit
        + (KERNEL * holding.cores as u64).min(cells)
        + VECTORS * CELL * model.order as u64;
    cells.saturating_add(copying.max(factoring).max(solving)).saturating_add(small)
}
