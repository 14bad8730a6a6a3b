//! Finds where to cut each location's sorted items, so that every location gets its exact share.
//!
//! Items are ordered by value, then rank, then index. No two are equal in that order, so equal keys
//! are divided like any others, and the sort is stable.
//!
//! A *gap* is a stretch of that order whose ends are known, both as global positions and as indices
//! on each location, and which has a wanted position strictly inside. At first one gap holds them
//! all. In each round:
//!
//! 1. the locations together draw about [`SAMPLES`] items of a gap for each wanted position in it;
//! 2. the first location sorts these, and broadcasts them;
//! 3. each location counts its items before each sample, and the sums are the samples' positions;
//! 4. the samples divide the gaps, and the parts without a wanted position inside are dropped.
//!
//! A gap with no more items than a round has samples is set aside. At the end each of these is sent
//! whole to a location of its own, which sorts it and tells the senders their items' positions.
//!
//! Gaps shrink about threefold in a round, so n items on each of P locations take O(log (n / P))
//! rounds, and at least one. Each has O(P) samples in all: nobody ever holds P from each location.
//! Everyone sees the same global positions, and so takes the same steps.

use std::cmp::Ordering;
use std::ops::Range;

use armi::{Error, Group, Plain, Result, Wire};
use serde::{Deserialize, Serialize};

use crate::combine::{added, joined};
use crate::random::{draw, picks};

const SAMPLES: usize = 4;
/// Several times what 2^64 items need. Only a comparison that contradicts itself gets here.
const MOST_ROUNDS: u64 = 256;
const ROOT: usize = 0;

/// How many items come before some point of the order.
#[derive(Clone, Copy)]
struct Before {
    here: usize,
    everywhere: usize,
}

struct Gap {
    start: Before,
    end: Before,
    /// Indexes the wanted positions.
    wanted: Range<usize>,
}

impl Gap {
    fn len(&self) -> usize {
        self.end.everywhere - self.start.everywhere
    }

    fn indices_here(&self) -> Range<usize> {
        self.start.here..self.end.here
    }
}

#[derive(Serialize, Deserialize)]
struct Sample<S> {
    gap: u32,
    rank: u32,
    index: usize,
    item: S,
}

/// Collective. For each of the ascending global `positions`, how many of this location's `sorted`
/// items come before it.
#[track_caller]
pub(crate) fn cuts<T: Wire + Clone>(
    group: &Group,
    sorted: &[T],
    positions: &[usize],
    compare: impl Fn(&T, &T) -> Ordering,
) -> Result<Vec<usize>> {
    let compare_to = |index: usize, sample: &T| compare(&sorted[index], sample);
    cuts_by(group, sorted.len(), positions, |index| sorted[index].clone(), compare_to, &compare)
}

/// As [`cuts`], for `len` sorted items that are reached by index, and copied only as samples.
#[track_caller]
pub(crate) fn cuts_by<S: Wire>(
    group: &Group,
    len: usize,
    positions: &[usize],
    sample: impl Fn(usize) -> S,
    compare_to: impl Fn(usize, &S) -> Ordering,
    compare_samples: impl Fn(&S, &S) -> Ordering,
) -> Result<Vec<usize>> {
    find_cuts(group, len, positions, &sample, &compare_to, &compare_samples)
}

/// It compares few items, so it is compiled once for a type of sample, and not for each comparison.
#[track_caller]
fn find_cuts<S: Wire>(
    group: &Group,
    len: usize,
    positions: &[usize],
    sample: &dyn Fn(usize) -> S,
    compare_to: &dyn Fn(usize, &S) -> Ordering,
    compare_samples: &dyn Fn(&S, &S) -> Ordering,
) -> Result<Vec<usize>> {
    let (mut search, mut small) = (Search::start(group, len, positions)?, Vec::new());
    for round in 0..MOST_ROUNDS {
        let gaps = search.take_gaps(SAMPLES * group.size(), &mut small);
        if gaps.is_empty() {
            search.settle(&small, &positions_within(group, &small, sample, compare_samples)?);
            return Ok(search.cuts);
        }
        let drawn = draw_samples(&gaps, group.rank(), round, sample);
        let samples = share_sorted(group, drawn, compare_samples)?;
        let here = count_before(&samples, &gaps, group.rank(), compare_to);
        let everywhere = sum_over(group, here.clone())?;
        let points = here.into_iter().zip(everywhere);
        let mut points = points.map(|(here, everywhere)| Before { here, everywhere });
        let mut samples = &samples[..];
        for (number, gap) in gaps.into_iter().enumerate() {
            let inside = samples.partition_point(|sample| sample.gap as usize == number);
            samples = &samples[inside..];
            let inside = points.by_ref().take(inside);
            search.divide(gap.wanted, [gap.start].into_iter().chain(inside).chain([gap.end]));
        }
    }
    Err(Error::misuse("the sort's comparison is not a total order"))
}

struct Search<'a> {
    positions: &'a [usize],
    cuts: Vec<usize>,
    gaps: Vec<Gap>,
}

impl<'a> Search<'a> {
    /// Collective. At first, one gap holds all items.
    #[track_caller]
    fn start(group: &Group, len: usize, positions: &'a [usize]) -> Result<Self> {
        let total = group.all_reduce(len, |a, b| a + b)?;
        let mut search = Search { positions, cuts: vec![len; positions.len()], gaps: Vec::new() };
        let ends = [Before { here: 0, everywhere: 0 }, Before { here: len, everywhere: total }];
        search.divide(0..positions.len(), ends);
        Ok(search)
    }

    /// Takes the gaps that have more than `few` items. The others join `small`, which stays in order.
    fn take_gaps(&mut self, few: usize, small: &mut Vec<Gap>) -> Vec<Gap> {
        small.extend(self.gaps.extract_if(.., |gap| gap.len() <= few));
        small.sort_by_key(|gap| gap.start.everywhere);
        std::mem::take(&mut self.gaps)
    }

    /// Settles the wanted positions that fall on one of `points`, and opens gaps for those between.
    fn divide(&mut self, mut wanted: Range<usize>, points: impl IntoIterator<Item = Before>) {
        let mut previous = None;
        for end in points {
            let left = &self.positions[wanted.clone()];
            let before = wanted.start + left.partition_point(|&at| at < end.everywhere);
            let through = wanted.start + left.partition_point(|&at| at <= end.everywhere);
            if let Some(start) = previous.replace(end)
                && wanted.start < before
            {
                self.gaps.push(Gap { start, end, wanted: wanted.start..before });
            }
            self.cuts[before..through].fill(end.here);
            wanted.start = through;
        }
    }

    /// Settles the wanted positions in `gaps`, given the ascending positions of our items in them.
    fn settle(&mut self, gaps: &[Gap], mut own: &[usize]) {
        for gap in gaps {
            let inside;
            (inside, own) = own.split_at(gap.indices_here().len());
            for wanted in gap.wanted.clone() {
                let before = inside.partition_point(|&at| at < self.positions[wanted]);
                self.cuts[wanted] = gap.start.here + before;
            }
        }
    }
}

fn draw_samples<S>(
    gaps: &[Gap],
    rank: usize,
    round: u64,
    sample: impl Fn(usize) -> S,
) -> Vec<Sample<S>> {
    let seed = draw(round, rank);
    let mut samples = Vec::new();
    for (number, gap) in gaps.iter().enumerate() {
        let stride = gap.len().div_ceil(SAMPLES * gap.wanted.len());
        samples.extend(picks(gap.indices_here().len(), stride, draw(seed, number)).map(|pick| {
            let index = gap.start.here + pick;
            Sample { gap: number as u32, rank: rank as u32, index, item: sample(index) }
        }));
    }
    samples
}

#[track_caller]
fn share_sorted<S: Wire>(
    group: &Group,
    drawn: Vec<Sample<S>>,
    compare: impl Fn(&S, &S) -> Ordering,
) -> Result<Vec<Sample<S>>> {
    let sorted = group.reduce(ROOT, drawn, joined)?.map(|all| {
        // Equal items stay in order of rank and index.
        let order = stable_order(all.len(), &|a, b| {
            all[a].gap.cmp(&all[b].gap).then_with(|| compare(&all[a].item, &all[b].item))
        });
        let mut all: Vec<_> = all.into_iter().map(Some).collect();
        order.into_iter().filter_map(|index| all[index].take()).collect()
    });
    group.broadcast(ROOT, sorted)
}

/// The indices below `len`, in the order of `compare`. Samples of all types share this one copy of
/// the standard library's sort, which takes long to compile.
#[inline(never)]
pub(super) fn stable_order(len: usize, compare: &dyn Fn(usize, usize) -> Ordering) -> Vec<usize> {
    let mut order: Vec<usize> = (0..len).collect();
    order.sort_by(|&a, &b| compare(a, b));
    order
}

/// The counts ascend and stay within their gaps, whatever the comparison says.
fn count_before<S>(
    samples: &[Sample<S>],
    gaps: &[Gap],
    rank: usize,
    compare_to: impl Fn(usize, &S) -> Ordering,
) -> Vec<usize> {
    let mut low = 0;
    let count = |sample: &Sample<S>| {
        let gap = &gaps[sample.gap as usize];
        low = low.max(gap.start.here);
        let mut high = gap.end.here;
        while low < high {
            let middle = low.midpoint(high);
            let order = compare_to(middle, &sample.item)
                .then((rank, middle).cmp(&(sample.rank as usize, sample.index)));
            if order.is_lt() { low = middle + 1 } else { high = middle }
        }
        low
    };
    samples.iter().map(count).collect()
}

/// Up a tree and down again: most locations then handle the counts twice, not log P times.
#[track_caller]
fn sum_over(group: &Group, counts: Vec<usize>) -> Result<Vec<usize>> {
    let sums = group.reduce(ROOT, Plain(counts), added)?;
    Ok(group.broadcast(ROOT, sums)?.0)
}

/// The global positions of this location's items in `gaps`, ascending.
#[track_caller]
fn positions_within<S: Wire>(
    group: &Group,
    gaps: &[Gap],
    sample: impl Fn(usize) -> S,
    compare: impl Fn(&S, &S) -> Ordering,
) -> Result<Vec<usize>> {
    let size = group.size();
    // Gap g goes to rank g mod P, and each rank's items in it go as one list.
    let lists_for = |to: usize| -> Vec<Vec<S>> {
        let theirs = gaps.iter().skip(to).step_by(size);
        theirs.map(|gap| gap.indices_here().map(&sample).collect()).collect()
    };
    let by_sender = group.all_to_all((0..size).map(lists_for).collect())?;
    let mut positions = vec![Vec::new(); size];
    for (list, gap) in gaps.iter().skip(group.rank()).step_by(size).enumerate() {
        let lists = by_sender.iter().map(|lists| &lists[list]).enumerate();
        let items: Vec<_> =
            lists.flat_map(|(sender, list)| list.iter().map(move |item| (sender, item))).collect();
        let order = stable_order(items.len(), &|a, b| compare(items[a].1, items[b].1));
        for (index, position) in order.into_iter().zip(gap.start.everywhere..) {
            positions[items[index].0].push(position);
        }
    }
    return_positions(group, positions)
}

/// Collective. Tells each sender its items' positions, and returns this location's, ascending.
#[track_caller]
fn return_positions(group: &Group, by_sender: Vec<Vec<usize>>) -> Result<Vec<usize>> {
    let mut own = group.all_to_all(by_sender)?.concat();
    own.sort_unstable();
    Ok(own)
}
