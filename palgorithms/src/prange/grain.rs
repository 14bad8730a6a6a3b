//! The grain of a range whose user gave none.
//!
//! The cost of an index is unknown, so the choice keeps three losses small whatever it is:
//!
//! - The executor spends well under a microsecond on a subrange, so subranges should be few or
//!   large.
//! - A wavefront that passes through `s` locations in `t` steps leaves them idle for
//!   `(s - 1) / (t + s - 1)` of the time, so there should be many steps for each hand-over. Only
//!   cuts across the other axes add steps. Cuts along its way cost steps: subranges run diagonal
//!   by diagonal, so in a block that is `d` deep the first hand-over comes after `d / 2` steps.
//! - Work on a subrange should stay in the cache, and calls that arrive should not wait long behind
//!   it.
//!
//! It depends on the shape and the number of locations alone, so it is the same in every run.

use super::tiling::Cuts;

/// Subranges in a block for each hand-over between locations: a wavefront then idles for at most
/// 1/32 of the time.
const STEPS_PER_HAND_OVER: usize = 32;
/// Even at a fraction of a nanosecond an index, half of this many hide the executor.
const MOST_INDICES: usize = 1 << 16;
/// The last axis is the contiguous one, where loops gain from being long.
const LAST_AXIS_STRETCH: usize = 4;

/// What the locations have to share, beyond their own blocks.
#[derive(Clone, Copy)]
pub(super) enum Sharing {
    /// Each block can run alone.
    Independent,
    /// Dependences may cross from block to block.
    Wavefront,
    /// There is one block, whose subranges the user deals to this many locations.
    Dealt(usize),
}

/// Fills in the axes for which no grain is given.
pub(super) fn choose<const N: usize>(
    cuts: &[Cuts; N],
    given: [Option<usize>; N],
    sharing: Sharing,
) -> [usize; N] {
    let block = cuts
        .each_ref()
        .map(|cuts| cuts.windows(2).map(|ends| ends[1] - ends[0]).fold(1, usize::max));
    let mut grain = std::array::from_fn(|axis| given[axis].unwrap_or(block[axis]));
    let free: Vec<usize> = (0..N).filter(|&axis| given[axis].is_none()).collect();
    let across: Vec<usize> = free.iter().copied().filter(|&axis| cuts[axis].len() == 2).collect();

    let hand_overs = match sharing {
        Sharing::Independent => 0,
        Sharing::Wavefront => cuts.iter().map(|cuts| cuts.len() - 2).sum(),
        Sharing::Dealt(locations) => locations - 1,
    };
    // Along an axis that is cut between locations, a finer grain helps only dependences that skip
    // ahead.
    let step_axes = if across.is_empty() { &free } else { &across };
    let steps = |grain: &[usize; N]| {
        product(step_axes.iter().map(|&axis| block[axis].div_ceil(grain[axis])))
    };
    let steps_to_hand_over = |grain: &[usize; N]| {
        let along = free.iter().filter(|axis| !step_axes.contains(axis));
        along.map(|&axis| block[axis].div_ceil(grain[axis]).div_ceil(2)).fold(1, usize::max)
    };
    let idles = |grain: &[usize; N]| {
        steps(grain) / steps_to_hand_over(grain) < STEPS_PER_HAND_OVER * hand_overs
    };
    while (idles(&grain) && halve_longest(&mut grain, step_axes))
        || (product(grain.into_iter()) > MOST_INDICES && halve_longest(&mut grain, &free))
    {}
    grain
}

fn product(factors: impl Iterator<Item = usize>) -> usize {
    factors.fold(1, usize::saturating_mul)
}

/// Returns whether any of `axes` could be halved.
fn halve_longest<const N: usize>(grain: &mut [usize; N], axes: &[usize]) -> bool {
    let weight =
        |axis: usize| grain[axis].saturating_mul(if axis + 1 == N { 1 } else { LAST_AXIS_STRETCH });
    let longest =
        axes.iter().rev().copied().filter(|&axis| grain[axis] > 1).max_by_key(|&axis| weight(axis));
    longest.inspect(|&axis| grain[axis] = grain[axis].div_ceil(2)).is_some()
}
