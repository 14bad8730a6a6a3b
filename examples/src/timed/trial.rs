//! One timed run of one side, and its answer.

use std::time::Duration;

#[cfg(feature = "mpi")]
use armi::mpi::{topology::SimpleCommunicator, traits::*};
use serde::{Deserialize, Serialize};

/// How far floating-point answers may differ, as a share of their size.
const TOLERANCE: f64 = 1e-6;

/// A digest of what one rank computed. The digests of all ranks are added up, then compared.
///
/// Made from a `u64`, whose sum wraps and must be equal, or an `f64`, whose sum must be close.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Answer {
    exact: u64,
    rounded: f64,
}

impl Answer {
    /// Whether both sides computed the same.
    pub fn agrees_with(self, other: Self) -> bool {
        let close = (self.rounded - other.rounded).abs() <= TOLERANCE * self.rounded.abs();
        self.exact == other.exact && close
    }
}

impl From<u64> for Answer {
    fn from(exact: u64) -> Self {
        Self { exact, rounded: 0.0 }
    }
}

impl From<f64> for Answer {
    fn from(rounded: f64) -> Self {
        Self { exact: 0, rounded }
    }
}

/// What one rank measured. The slowest rank's time counts.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Trial {
    /// How long the work took.
    pub seconds: f64,
    /// A digest of its result.
    pub answer: Answer,
}

impl Trial {
    /// The `time` from a barrier to the end of the work, and a digest of the result.
    pub fn new(time: Duration, answer: impl Into<Answer>) -> Self {
        Self { seconds: time.as_secs_f64(), answer: answer.into() }
    }

    /// The trial of several ranks or threads together.
    pub fn of_all(parts: impl IntoIterator<Item = Self>) -> Self {
        parts.into_iter().fold(Self::default(), |all, part| Self {
            seconds: all.seconds.max(part.seconds),
            answer: Answer {
                exact: all.answer.exact.wrapping_add(part.answer.exact),
                rounded: all.answer.rounded + part.answer.rounded,
            },
        })
    }

    /// The trial of all MPI ranks together. Collective.
    #[cfg(feature = "mpi")]
    pub fn across(self, world: &SimpleCommunicator) -> Self {
        let own = [self.seconds.to_bits(), self.answer.exact, self.answer.rounded.to_bits()];
        let mut all = vec![[0; 3]; world.size() as usize];
        world.all_gather_into(&own[..], all.as_flattened_mut());
        Self::of_all(all.into_iter().map(|[seconds, exact, rounded]| Self {
            seconds: f64::from_bits(seconds),
            answer: Answer { exact, rounded: f64::from_bits(rounded) },
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_slowest_time_and_the_sum_of_answers_count() {
        let part = |seconds, answer: u64| Trial::new(Duration::from_secs(seconds), answer);
        let all = Trial::of_all([part(3, u64::MAX), part(2, 8)]);
        assert_eq!(all.seconds, 3.0);
        assert!(all.answer.agrees_with(7u64.into()));
        assert!(!all.answer.agrees_with(8u64.into()));
    }

    #[test]
    fn floats_agree_within_rounding_and_nan_never() {
        assert!(Answer::from(0.1 + 0.2).agrees_with(0.3.into()));
        assert!(!Answer::from(0.3001).agrees_with(0.3.into()));
        assert!(!Answer::from(f64::NAN).agrees_with(f64::NAN.into()));
    }
}
