//! The standard filters that remember earlier waves.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{Filter, Reduction};
use crate::{Result, Wire};

/// Applies a reduction to all packets so far, and not only to those of one wave. For example, `Running::new(Mean)`
/// is a running mean.
///
/// Only the changes travel. The total stays on the front end, so the death of another location cannot lose it.
///
/// ```
/// # use armi::stream::{Network, Running, Sum, Tree};
/// # armi::Runtime::threads(3).run(|world| {
/// let network = Network::new(world, Tree::flat())?;
/// if network.is_front_end() {
///     let done = network.stream("done", Running::new(Sum::<u32>::new())).open::<()>()?;
///     for total in [10, 20] {
///         assert_eq!(done.recv()?.expect("the back ends send twice").value, total);
///     }
/// } else {
///     let done = network.accept::<(), u32>("done")?;
///     done.send(5)?;
///     done.send(5)?;
/// }
/// # Ok(()) })?; Ok::<(), armi::Error>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(bound = "")]
pub struct Running<R: Reduction> {
    reduction: R,
    total: Option<R::Packet>,
}

impl<R: Reduction> Running<R> {
    /// Makes the filter, with no packets in its total yet.
    pub fn new(reduction: R) -> Self {
        Self { reduction, total: None }
    }
}

impl<R: Reduction<Packet: Clone>> Filter for Running<R> {
    type Input = R::Input;
    type Packet = R::Packet;
    type Output = R::Output;

    const RECOVERABLE: bool = true;

    fn lift(&mut self, rank: usize, input: R::Input) -> Result<R::Packet> {
        Reduction::lift(&self.reduction, rank, input)
    }

    fn merge(&mut self, wave: u64, packets: Vec<R::Packet>) -> R::Packet {
        self.reduction.merge(wave, packets)
    }

    fn finish(&mut self, change: R::Packet) -> R::Output {
        let total = match self.total.take() {
            Some(total) => self.reduction.combine(total, change),
            None => change,
        };
        self.total = Some(total.clone());
        Reduction::finish(&self.reduction, total)
    }
}

/// The union of the sets that the back ends send. Each wave has only the elements that are new.
///
/// Every location remembers what it has passed on, and does not send it up the tree again.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(bound = "T: Wire + Ord")]
pub struct Union<T> {
    /// The earliest wave in which each element was passed on. Only from that wave on is it left
    /// out, because a late packet may overtake those of later waves.
    passed_on: BTreeMap<T, u64>,
    delivered: BTreeSet<T>,
}

impl<T> Union<T> {
    /// Starts from the empty set.
    pub fn new() -> Self {
        Self { passed_on: BTreeMap::new(), delivered: BTreeSet::new() }
    }
}

impl<T> Default for Union<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T: Wire + Ord + Clone> Filter for Union<T> {
    type Input = BTreeSet<T>;
    type Packet = BTreeSet<T>;
    type Output = BTreeSet<T>;

    const RECOVERABLE: bool = true;

    fn lift(&mut self, _rank: usize, elements: BTreeSet<T>) -> Result<BTreeSet<T>> {
        Ok(elements)
    }

    fn merge(&mut self, wave: u64, packets: Vec<BTreeSet<T>>) -> BTreeSet<T> {
        let mut new = BTreeSet::new();
        for element in packets.into_iter().flatten() {
            if self.passed_on.get(&element).is_none_or(|earliest| wave < *earliest) {
                self.passed_on.insert(element.clone(), wave);
                new.insert(element);
            }
        }
        new
    }

    fn finish(&mut self, mut elements: BTreeSet<T>) -> BTreeSet<T> {
        elements.retain(|element| self.delivered.insert(element.clone()));
        elements
    }
}
