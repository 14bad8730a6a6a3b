//! Selection without sorting, after Floyd and Rivest.
//!
//! A sample gives two elements that very likely have the wanted one between them. One pass counts
//! the elements below and keeps those between, about an eighth, for the next round. If the sample
//! misled, the round is repeated with another. Ties go by place, so equal elements shrink as fast.

use std::cmp::Ordering;

use armi::{Error, Result};
use serde::{Deserialize, Serialize};

use super::elements::Elements;
use crate::combine::joined;
use crate::random::draw;

/// The size of a sample, over all locations.
const SAMPLES: usize = 1024;
/// Four standard deviations of the wanted element's place in the sample.
const MARGIN: usize = 64;
/// Several times what 2^64 elements need. Only a comparison that contradicts itself gets here.
const MOST_ROUNDS: u64 = 100;

/// A copy of an element, with its place in the container's order.
#[derive(Serialize, Deserialize)]
pub(super) struct Placed<T> {
    pub item: T,
    place: usize,
}

impl<T: Clone> Placed<T> {
    pub fn of<C: Elements<Item = T>>(
        container: &C,
        (offset, element): (usize, C::Ref<'_>),
    ) -> Self {
        Self { item: C::own(element), place: container.order_of(offset) }
    }

    /// By `compare`, then by place.
    pub fn compare<C: Elements<Item = T>>(
        &self,
        other: &Self,
        compare: impl Fn(C::Ref<'_>, C::Ref<'_>) -> Ordering,
    ) -> Ordering {
        compare(C::lend(&self.item), C::lend(&other.item)).then(self.place.cmp(&other.place))
    }
}

#[track_caller]
pub(super) fn nth_element<C: Elements<Item: Clone>>(
    container: &C,
    n: usize,
    compare: impl Fn(C::Ref<'_>, C::Ref<'_>) -> Ordering,
) -> Result<C::Item> {
    let (view, group) = (container.view()?, container.members());
    group.agree("the n of nth_element", n)?;
    let total = group.all_reduce(C::iterate_in_any_order(&view).len(), |a, b| a + b)?;
    if n >= total {
        return Err(Error::misuse(format!("there is no element {n} among {total}")));
    }
    let mut search = Search { container, compare, n, total };
    // At first all elements are candidates, and need no list.
    let mut candidates: Option<Vec<_>> = None;
    for round in 0..MOST_ROUNDS {
        let step = match &candidates {
            None => search.step(round, C::iterate(&view).enumerate())?,
            Some(candidates) => search.step(round, candidates.iter().copied())?,
        };
        match step {
            Step::Found(item) => return Ok(item),
            Step::Narrowed(fewer) => candidates = Some(fewer),
            Step::Missed => {}
        }
    }
    Err(Error::misuse("the comparison of nth_element is not a total order"))
}

enum Step<T, E> {
    Found(T),
    Narrowed(Vec<(usize, E)>),
    Missed,
}

/// The search for the `n`th of `total` candidates.
struct Search<'a, C, F> {
    container: &'a C,
    compare: F,
    n: usize,
    total: usize,
}

impl<C: Elements<Item: Clone>, F: Fn(C::Ref<'_>, C::Ref<'_>) -> Ordering> Search<'_, C, F> {
    #[track_caller]
    fn step<'e>(
        &mut self,
        round: u64,
        candidates: impl ExactSizeIterator<Item = (usize, C::Ref<'e>)> + Clone,
    ) -> Result<Step<C::Item, C::Ref<'e>>> {
        let group = self.container.members();
        let stride = self.total.div_ceil(SAMPLES);
        let drawn = sample(candidates.clone(), stride, draw(round, group.rank()));
        let drawn = drawn.map(|candidate| Placed::of(self.container, candidate)).collect();
        let mut sample = group.all_reduce(drawn, joined)?;
        sample.sort_by(|a, b| a.compare::<C>(b, &self.compare));
        if stride == 1 {
            return Ok(Step::Found(sample.swap_remove(self.n).item));
        }
        let expected = (self.n as f64 / self.total as f64 * sample.len() as f64) as usize;
        let low = expected.checked_sub(MARGIN).and_then(|at| sample.get(at));
        let high = sample.get(expected + MARGIN);
        let is_before = |(offset, element), bound: &Placed<C::Item>| {
            let by_place = || self.container.order_of(offset).cmp(&bound.place);
            (self.compare)(element, C::lend(&bound.item)).then_with(by_place).is_lt()
        };
        let (mut below, mut between) = (0, Vec::new());
        for candidate in candidates {
            if low.is_some_and(|low| is_before(candidate, low)) {
                below += 1;
            } else if high.is_none_or(|high| is_before(candidate, high)) {
                between.push(candidate);
            }
        }
        let (below, total) =
            group.all_reduce((below, between.len()), |a, b| (a.0 + b.0, a.1 + b.1))?;
        if !(below..below + total).contains(&self.n) {
            return Ok(Step::Missed);
        }
        (self.n, self.total) = (self.n - below, total);
        Ok(Step::Narrowed(between))
    }
}

/// A random one of each `stride` candidates. Fixed steps could keep in time with periodic data.
fn sample<I: ExactSizeIterator>(
    mut candidates: I,
    stride: usize,
    seed: u64,
) -> impl Iterator<Item = I::Item> {
    let mut passed = 0;
    (0..candidates.len()).step_by(stride).map_while(move |start| {
        let pick = start + (draw(seed, start) % stride as u64) as usize;
        candidates.nth(pick - std::mem::replace(&mut passed, pick + 1))
    })
}
