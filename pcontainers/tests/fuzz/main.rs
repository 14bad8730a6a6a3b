//! Whatever a file holds, reading it gives a result or an error, in time and memory in proportion
//! to its length. This is a binary of its own, because it counts allocations.

mod archives;
mod checkpoints;
mod readers;
mod saved;
mod worst_cases;

use std::path::Path;

use armi::{Group, Result, Runtime};
use testkit::fuzz::{assert_in_proportion, in_linear_time};

/// Has each location `read` the file at `path` within the bounds, and gives what `parts` makes of
/// the results, joined in rank order. An error must be the same on all.
fn read_within_bounds<R, T: Send>(
    path: &Path,
    locations: usize,
    read: impl Fn(&Group, &Path) -> Result<R> + Sync,
    parts: impl Fn(R) -> Vec<T> + Sync,
) -> Result<Vec<T>> {
    let len = path.metadata().unwrap().len() as usize;
    let outcomes = Runtime::simulated(locations, 0).run(|world| {
        let mut outcome = None;
        let memory = allocation_counter::measure(|| {
            outcome = Some(in_linear_time(len, || read(world, path)));
        });
        assert_in_proportion(len, memory.bytes_max);
        Ok(outcome.unwrap().map(&parts))
    });
    let outcomes = outcomes.expect("a bad file does not end the run");
    let errors = Vec::from_iter(outcomes.iter().map(|outcome| outcome.as_ref().err()));
    assert!(errors.iter().all(|error| *error == errors[0]), "members disagree: {errors:?}");
    Ok(outcomes.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
}

/// A quick and a slow test of each function, which takes the seeds to try.
macro_rules! quick_and_slow {
    ($quick:literal, $slow:literal: $($case:ident),+) => {
        mod quick {
            $(#[test]
            fn $case() {
                super::$case(0..$quick);
            })+
        }

        mod slow {
            $(#[test]
            #[ignore = "slow"]
            fn $case() {
                super::$case($quick..$slow);
            })+
        }
    };
}
use quick_and_slow;
