//! Losing locations: on threads, in the simulator, and as processes.

mod all_or_none;
mod anywhere;
#[cfg(feature = "mpi")]
mod endings;
mod ordinary;
#[cfg(feature = "mpi")]
mod processes;
#[cfg(feature = "mpi")]
mod random_kills;
mod silence;
mod tolerant;

use armi::{ErrorKind, Group, Result};

/// A few rounds of calls and collectives that survive losses. Returns the world ranks of the last
/// group, once all its members are known to have got through.
///
/// Every round is checked, so a call from before a recovery that leaked into it would show.
fn ring_rounds(world: &Group, mut before_round: impl FnMut(&Group, usize)) -> Result<Vec<usize>> {
    let mut group = world.clone();
    loop {
        let attempt = (0..3).try_for_each(|round| {
            before_round(&group, round);
            let heard = group.register(Vec::new());
            for to in 0..group.size() {
                heard.async_rmi(to, Vec::push, (group.size(), round));
            }
            let next = (group.rank() + 1) % group.size();
            assert_eq!(heard.sync_rmi(next, |_, ()| armi::caller(), ())?, group.rank());
            assert_eq!(heard.into_inner()?, vec![(group.size(), round); group.size()]);
            let halves = group.split(group.rank() % 2, 0)?;
            assert_eq!(halves.all_reduce(1, |a, b| a + b)?, halves.size());
            Ok::<(), armi::Error>(())
        });
        if let Err(error) = &attempt {
            assert_eq!(error.kind(), ErrorKind::Lost, "{error}");
            if error.rank().is_some() {
                return Err(error.clone());
            }
        }
        let survivors = group.recover()?;
        if survivors.size() == group.size() {
            assert!(attempt.is_ok(), "an error without a loss");
            return Ok(group.world_ranks());
        }
        group = survivors;
    }
}

/// All survivors ended with one group, which has them all.
#[track_caller]
fn assert_agreed(
    results: &[Vec<usize>],
    size: usize,
    killed: &[usize],
    context: impl std::fmt::Debug,
) {
    let survivors: Vec<usize> = (0..size).filter(|rank| !killed.contains(rank)).collect();
    assert_eq!(results.len(), survivors.len(), "{context:?}");
    for members in results {
        assert_eq!(members, &results[0], "{context:?}");
        assert!(survivors.iter().all(|rank| members.contains(rank)), "{context:?}: {members:?}");
    }
}
