//! The standard filters without state.

use std::marker::PhantomData;
use std::ops::Add;

use serde::{Deserialize, Serialize};

use super::Reduction;
use crate::{Error, Result, Wire};

/// Declares a filter that has nothing but the type of its values.
macro_rules! typed_filter {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Serialize, Deserialize)]
        pub struct $name<T>(PhantomData<fn(T)>);

        impl<T> $name<T> {
            /// The filter for values of type `T`.
            pub fn new() -> Self {
                Self(PhantomData)
            }
        }

        impl<T> Default for $name<T> {
            fn default() -> Self {
                Self::new()
            }
        }
    };
}

typed_filter! {
    /// The least value of a wave. Sending a NaN is an error.
    Min
}

typed_filter! {
    /// The greatest value of a wave. Sending a NaN is an error.
    Max
}

typed_filter! {
    /// The sum of a wave, by `+`. A sum of floats is rounded in an order that follows the tree.
    Sum
}

typed_filter! {
    /// The values of a wave, in the order of their senders' ranks.
    Concat
}

fn ordered<T: PartialOrd>(value: T) -> Result<T> {
    match value.partial_cmp(&value) {
        Some(_) => Ok(value),
        None => Err(Error::other("the stream's filter cannot order a NaN")),
    }
}

macro_rules! keep_extreme {
    ($name:ident, $beats:tt) => {
        impl<T: Wire + PartialOrd> Reduction for $name<T> {
            type Input = T;
            type Packet = T;
            type Output = T;

            fn lift(&self, _rank: usize, value: T) -> Result<T> {
                ordered(value)
            }

            fn combine(&self, a: T, b: T) -> T {
                if b $beats a { b } else { a }
            }

            fn finish(&self, extreme: T) -> T {
                extreme
            }
        }
    };
}

keep_extreme!(Min, <);
keep_extreme!(Max, >);

impl<T: Wire + Add<Output = T>> Reduction for Sum<T> {
    type Input = T;
    type Packet = T;
    type Output = T;

    fn lift(&self, _rank: usize, value: T) -> Result<T> {
        Ok(value)
    }

    fn combine(&self, a: T, b: T) -> T {
        a + b
    }

    fn finish(&self, sum: T) -> T {
        sum
    }
}

impl<T: Wire> Reduction for Concat<T> {
    type Input = T;
    type Packet = Vec<(usize, T)>;
    type Output = Vec<T>;

    fn lift(&self, rank: usize, value: T) -> Result<Self::Packet> {
        Ok(vec![(rank, value)])
    }

    fn combine(&self, mut a: Self::Packet, b: Self::Packet) -> Self::Packet {
        a.extend(b);
        a
    }

    fn finish(&self, mut values: Self::Packet) -> Vec<T> {
        values.sort_by_key(|(rank, _)| *rank);
        values.into_iter().map(|(_, value)| value).collect()
    }
}

/// The mean of a wave, in which every value has the same weight whatever the shape of the tree.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Mean;

impl Reduction for Mean {
    type Input = f64;
    type Packet = (f64, u64);
    type Output = f64;

    fn lift(&self, _rank: usize, value: f64) -> Result<(f64, u64)> {
        Ok((value, 1))
    }

    fn combine(&self, a: (f64, u64), b: (f64, u64)) -> (f64, u64) {
        (a.0 + b.0, a.1 + b.1)
    }

    fn finish(&self, (sum, count): (f64, u64)) -> f64 {
        sum / count as f64
    }
}

/// How many values of a wave fall in each bin. Sending a NaN is an error.
///
/// ```
/// # use armi::stream::{Histogram, Network, Tree};
/// # armi::Runtime::threads(4).run(|world| {
/// let network = Network::new(world, Tree::flat())?;
/// if network.is_front_end() {
///     let counts = network.stream("ranks", Histogram::new([2.0, 10.0])?).open::<()>()?;
///     assert_eq!(counts.recv()?.expect("the back ends send").value, [1, 2, 0]);
/// } else {
///     network.accept::<(), f64>("ranks")?.send(world.rank() as f64)?;
/// }
/// # Ok(()) })?; Ok::<(), armi::Error>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Histogram {
    edges: Vec<f64>,
}

impl Histogram {
    /// Makes a histogram with one more bin than there are `edges`, which must ascend. The first bin is for values
    /// below the first edge, and a value on an edge belongs to the bin above it.
    #[track_caller]
    pub fn new(edges: impl IntoIterator<Item = f64>) -> Result<Self> {
        let edges: Vec<f64> = edges.into_iter().collect();
        if edges.is_sorted_by(|a, b| a < b) && !edges.iter().any(|edge| edge.is_nan()) {
            Ok(Self { edges })
        } else {
            Err(Error::misuse(format_args!("a histogram's edges must ascend, unlike {edges:?}")))
        }
    }
}

impl Reduction for Histogram {
    type Input = f64;
    type Packet = Vec<u64>;
    type Output = Vec<u64>;

    fn lift(&self, _rank: usize, value: f64) -> Result<Vec<u64>> {
        let value = ordered(value)?;
        let mut counts = vec![0; self.edges.len() + 1];
        counts[self.edges.partition_point(|edge| *edge <= value)] = 1;
        Ok(counts)
    }

    fn combine(&self, mut a: Vec<u64>, b: Vec<u64>) -> Vec<u64> {
        a.iter_mut().zip(b).for_each(|(count, more)| *count += more);
        a
    }

    fn finish(&self, counts: Vec<u64>) -> Vec<u64> {
        counts
    }
}
