//! Cuts a line of weights that are spread over a group into parts of equal weight.

use armi::{Group, Result};

use crate::census::sums;

/// The `parts - 1` positions in `0..=end` at which the parts meet, in ascending order. `weight_below`
/// gives this member's weight at all positions below one. Collective.
///
/// All cuts are found together by bisection, so only sums travel, and no member sees another's weights.
#[track_caller]
pub(crate) fn quantiles(
    group: &Group,
    parts: usize,
    end: u64,
    weight_below: impl Fn(u64) -> f64,
) -> Result<Vec<u64>> {
    let total = group.all_reduce(weight_below(end), |a, b| a + b)?;
    let target = |cut: usize| total * (cut + 1) as f64 / parts as f64;
    // For each cut, a position below its target and one that is not, each with the weight below it.
    let mut bounds = vec![[(0, 0.0), (end, total)]; parts - 1];
    while bounds.iter().any(|[low, high]| high.0 - low.0 > 1) {
        let middles = Vec::from_iter(bounds.iter().map(|[low, high]| low.0.midpoint(high.0)));
        let own = Vec::from_iter(middles.iter().map(|&middle| weight_below(middle)));
        for (cut, found) in middles.into_iter().zip(sums(group, own)?).enumerate() {
            bounds[cut][usize::from(found.1 >= target(cut))] = found;
        }
    }
    let nearer = |(cut, [low, high]): (usize, [(u64, f64); 2])| {
        if target(cut) - low.1 < high.1 - target(cut) { low.0 } else { high.0 }
    };
    let mut cuts = Vec::from_iter(bounds.into_iter().enumerate().map(nearer));
    // Rounding could swap two that lie close together.
    cuts.sort_unstable();
    Ok(cuts)
}

/// The sum of the weights before each position, and then that of all.
pub(crate) fn prefix_sums(weights: impl IntoIterator<Item = f64>) -> Vec<f64> {
    let sums = weights.into_iter().scan(0.0, |sum, weight| {
        *sum += weight;
        Some(*sum)
    });
    [0.0].into_iter().chain(sums).collect()
}
