//! Exact quantiles.

use armi::{Error, Group, Plain, Result};
use serde::{Deserialize, Serialize};

use super::{Aggregate, Number};
use crate::combine::added;

/// The aggregate that [`GroupBy::quantiles`](crate::table::GroupBy::quantiles) adds.
#[derive(Debug)]
pub struct Quantiles<G, const LEN: usize> {
    fractions: [f64; LEN],
    value: G,
}

/// The aggregate that [`GroupBy::quantile`](crate::table::GroupBy::quantile) adds.
#[derive(Debug)]
pub struct Quantile<G>(Quantiles<G, 1>);

#[derive(Default, Serialize, Deserialize)]
pub struct QuantileState {
    /// As integers in the same order, which are quicker to compare and can be bisected.
    values: Vec<i64>,
    /// The quantiles, if the members have found them together. There are no values then.
    found: Vec<f64>,
}

impl<G, const LEN: usize> Quantiles<G, LEN> {
    pub(in crate::table) fn new(fractions: [f64; LEN], value: G) -> Self {
        Quantiles { fractions, value }
    }
}

impl<R, N: Number, G: Fn(&R) -> N, const LEN: usize> Aggregate<R> for Quantiles<G, LEN> {
    type State = QuantileState;
    type Output = [f64; LEN];

    const GROWS: bool = true;

    fn empty(&self) -> QuantileState {
        QuantileState::default()
    }

    fn add(&self, state: &mut QuantileState, row: &R) {
        if let Some(value) = (self.value)(row).to_f64() {
            state.values.push(flip_negative(value.to_bits() as i64));
        }
    }

    fn merge(&self, state: &mut QuantileState, later: QuantileState) {
        state.values.extend(later.values);
        state.found = later.found;
    }

    fn finish(&self, mut state: QuantileState) -> [f64; LEN] {
        let select = |fraction| select(&mut state.values, fraction);
        state.found.try_into().unwrap_or_else(|_| self.fractions.map(select))
    }

    fn check(&self, group: &Group) -> Result<()> {
        check_fractions(group, &self.fractions)
    }

    fn shrink(&self, group: &Group, states: Vec<&mut QuantileState>) -> Result<()> {
        find_together(group, states, &self.fractions)
    }
}

impl<G> Quantile<G> {
    pub(in crate::table) fn new(fraction: f64, value: G) -> Self {
        Quantile(Quantiles::new([fraction], value))
    }
}

impl<R, N: Number, G: Fn(&R) -> N> Aggregate<R> for Quantile<G> {
    type State = QuantileState;
    type Output = f64;

    const GROWS: bool = true;

    fn empty(&self) -> QuantileState {
        self.0.empty()
    }

    fn add(&self, state: &mut QuantileState, row: &R) {
        self.0.add(state, row);
    }

    fn merge(&self, state: &mut QuantileState, later: QuantileState) {
        self.0.merge(state, later);
    }

    fn finish(&self, state: QuantileState) -> f64 {
        self.0.finish(state)[0]
    }

    fn check(&self, group: &Group) -> Result<()> {
        self.0.check(group)
    }

    fn shrink(&self, group: &Group, states: Vec<&mut QuantileState>) -> Result<()> {
        self.0.shrink(group, states)
    }
}

#[track_caller]
fn check_fractions(group: &Group, fractions: &[f64]) -> Result<()> {
    group.agree("the fractions of quantiles", fractions.to_vec())?;
    match fractions.iter().find(|fraction| !(0.0..=1.0).contains(*fraction)) {
        Some(bad) => {
            Err(Error::misuse(format!("a quantile's fraction must be from 0 to 1, not {bad}")))
        }
        None => Ok(()),
    }
}

/// Turns the bits of a float into an integer with the same order, and back.
#[inline]
fn flip_negative(bits: i64) -> i64 {
    if bits < 0 { bits ^ i64::MAX } else { bits }
}

/// The ranks of the two among `len` values between which a quantile lies, and how far along.
fn neighbours(len: usize, fraction: f64) -> ([usize; 2], f64) {
    let place = fraction * len.saturating_sub(1) as f64;
    ([place.floor() as usize, place.ceil() as usize], place.fract())
}

fn interpolate(ends: [i64; 2], along: f64) -> f64 {
    let [low, high] = ends.map(|value| f64::from_bits(flip_negative(value) as u64));
    match high - low {
        _ if low == high => low,
        distance if distance.is_finite() => low + distance * along,
        _ => low * (1.0 - along) + high * along,
    }
}

fn select(values: &mut [i64], fraction: f64) -> f64 {
    if values.is_empty() {
        return f64::NAN;
    }
    let ([below, above], along) = neighbours(values.len(), fraction);
    let (lesser, &mut high, _) = values.select_nth_unstable(above);
    let low = if below < above { lesser.iter().copied().max() } else { None };
    interpolate([low.unwrap_or(high), high], along)
}

/// Collective. Finds the quantiles of values that stay where they are. Each value that is sought is
/// the least with more than its rank of values up to it, and each round of counting halves its range.
#[track_caller]
fn find_together(
    group: &Group,
    mut states: Vec<&mut QuantileState>,
    fractions: &[f64],
) -> Result<()> {
    states.iter_mut().for_each(|state| state.values.sort_unstable());
    let lens = Plain(states.iter().map(|state| state.values.len()).collect());
    let lens = group.all_reduce(lens, added)?;
    let mut searches = Vec::new();
    for (state, &len) in states.iter().zip(lens.iter()) {
        let ranks = fractions.iter().flat_map(|&fraction| neighbours(len, fraction).0);
        searches.extend(ranks.map(|rank| (&state.values, rank, i64::MIN)));
    }
    for half in (0..i64::BITS).rev().map(|bit| 1_u64 << bit) {
        let counts = searches.iter().map(|&(values, _, start)| {
            values.partition_point(|&value| value < start.wrapping_add_unsigned(half))
        });
        let counts = group.all_reduce(Plain(counts.collect()), added)?;
        for ((_, rank, start), &below_middle) in searches.iter_mut().zip(counts.iter()) {
            if below_middle <= *rank {
                *start = start.wrapping_add_unsigned(half);
            }
        }
    }
    let mut ends =
        Vec::from_iter(searches.chunks(2).map(|pair| [pair[0].2, pair[1].2])).into_iter();
    for (state, &len) in states.into_iter().zip(lens.iter()) {
        let found = fractions.iter().zip(&mut ends).map(|(&fraction, ends)| match len {
            0 => f64::NAN,
            _ => interpolate(ends, neighbours(len, fraction).1),
        });
        *state = QuantileState { values: Vec::new(), found: found.collect() };
    }
    Ok(())
}
