//! What each kind of death means for a stream, in the simulator and with real kills.

use armi::stream::{Concat, DownFilter, Filter, Network, Sum, Synchrony, Tree};
use armi::{Error, ErrorKind, Group, Result};

use crate::filters::{Stamp, Tally};
use crate::ledger::Plan;

/// A tree in which 0 is above 1 and 2, 1 above 3 and 4, and 2 above 5, once it stands everywhere.
pub fn network(world: &Group) -> Result<Network> {
    let network = Network::new(world, Tree::fan_out(2))?;
    world.recover().map(|_| network)
}

#[track_caller]
fn assert_lost(error: &Error, rank: usize, text: &str) {
    assert_eq!((error.kind(), error.lost_ranks()), (ErrorKind::Lost, &[rank][..]), "{error}");
    assert!(error.to_string().contains(text), "{error}");
}

fn waves_say_who_has_died(world: &Group) -> Result<()> {
    let network = network(world)?;
    if !network.is_front_end() {
        let stream = network.accept::<usize, usize>("ranks")?;
        while let Some(victim) = stream.recv()? {
            if victim == world.rank() {
                world.die();
            }
            stream.send(world.rank())?;
        }
        return Ok(());
    }
    let mut stream = network.stream("ranks", Concat::<usize>::new()).open::<usize>()?;
    let mut dead = Vec::new();
    for victim in [1, 4, 5] {
        stream.send(&victim)?;
        dead.push(victim);
        let wave = stream.recv()?.unwrap();
        assert_eq!(wave.missing(), dead);
        assert_eq!(
            wave.value,
            (1..world.size()).filter(|rank| !dead.contains(rank)).collect::<Vec<_>>()
        );
    }
    // A new stream goes round the dead, and finds that the others have stopped accepting.
    stream = network.stream("later", Concat::<usize>::new()).open()?;
    assert!(stream.recv()?.is_none());
    Ok(())
}

fn the_front_ends_death_is_an_error(world: &Group) -> Result<()> {
    let network = network(world)?;
    if network.is_front_end() {
        let stream = network.stream("doomed", Sum::<u8>::new()).window(2).open::<()>()?;
        stream.recv()?;
        world.die();
    }
    let stream = network.accept::<(), u8>("doomed")?;
    let error = (0..10).try_for_each(|_| stream.send(0)).unwrap_err();
    assert_lost(&error, 0, "it was the front end of the stream `doomed`");
    assert_lost(&stream.recv().unwrap_err(), 0, "front end");
    assert_lost(&network.accept::<(), u8>("another").unwrap_err(), 0, "front end");
    Ok(())
}

/// The victim dies after the first wave. Returns the error that ends the stream, if one does.
fn two_waves<F: Filter<Input = ()>>(
    world: &Group,
    victim: usize,
    filter: F,
    down: impl DownFilter<u64>,
) -> Result<Option<Error>> {
    let network = network(world)?;
    if network.is_front_end() {
        let stream = network.stream("fragile", filter).open_with(down)?;
        stream.send(&0)?;
        assert!(stream.recv()?.unwrap().is_complete());
        stream.send(&0)?;
        return Ok(stream.recv().map(|wave| assert_eq!(wave.unwrap().missing(), [victim])).err());
    }
    let stream = network.accept::<u64, ()>("fragile")?;
    let mut answered = 0;
    let mut serve = || {
        while stream.recv()?.is_some() {
            if answered == 1 && world.rank() == victim {
                world.die();
            }
            stream.send(())?;
            answered += 1;
        }
        Ok(())
    };
    Ok(serve().err())
}

fn a_fragile_filter_fails_with_an_inner_location(world: &Group) -> Result<()> {
    let error = two_waves(world, 1, Tally { factor: 1, merged: 0 }, Stamp(0))?;
    assert_lost(&error.unwrap(), 1, "Tally` is not recoverable");
    Ok(())
}

fn so_does_a_fragile_downward_filter(world: &Group) -> Result<()> {
    assert_lost(&two_waves(world, 2, Concat::new(), Stamp(0))?.unwrap(), 2, "Stamp` is not");
    Ok(())
}

fn fragile_filters_outlive_a_leaf(world: &Group) -> Result<()> {
    assert_eq!(two_waves(world, 4, Tally { factor: 1, merged: 0 }, Stamp(0))?, None);
    Ok(())
}

/// An inner location dies in the wave before its child does, with packets in flight everywhere.
fn ledger(world: &Group, synchrony: Synchrony) -> Result<()> {
    let network = network(world)?;
    Plan { synchrony, window: 4 }.run(&network, |wave| {
        if [(1, 6), (3, 7), (2, 11)].contains(&(world.rank(), wave)) {
            world.die();
        }
        Ok(())
    })
}

fn results_are_exact_when_waiting_for_all(world: &Group) -> Result<()> {
    ledger(world, Synchrony::WaitForAll)
}

fn results_are_exact_with_a_time_out(world: &Group) -> Result<()> {
    ledger(world, Synchrony::Timeout(crate::micros(50)))
}

fn results_are_exact_without_waiting(world: &Group) -> Result<()> {
    ledger(world, Synchrony::DoNotWait)
}

fn only_the_orphans_send_again(world: &Group) -> Result<()> {
    let network = network(world)?;
    Plan { synchrony: Synchrony::WaitForAll, window: 4 }.run(&network, |wave| {
        match (world.rank(), wave) {
            (1, 6) => world.die(),
            _ => Ok(()),
        }
    })?;
    let (stats, is_orphan) = (network.stats(), [3, 4].contains(&world.rank()));
    assert_eq!(stats.adoptions > 0, is_orphan, "{stats:?}");
    assert!(is_orphan || stats.packets_resent == 0, "{stats:?}");
    Ok(())
}

testkit::with_deaths! {
    only_the_orphans_send_again: 5 of 6,
    waves_say_who_has_died: 3 of 6,
    the_front_ends_death_is_an_error: 5 of 6,
    a_fragile_filter_fails_with_an_inner_location: 5 of 6,
    so_does_a_fragile_downward_filter: 5 of 6,
    fragile_filters_outlive_a_leaf: 5 of 6,
    results_are_exact_when_waiting_for_all: 3 of 6,
    results_are_exact_with_a_time_out: 3 of 6,
    results_are_exact_without_waiting: 3 of 6,
}
