//! Deaths, as ordinary groups see them.

use std::ops::Range;
use std::rc::Rc;
use std::time::Duration;

use armi::sim::{Moment, Simulation};
use armi::{Error, ErrorKind, Runtime};

use crate::{assert_agreed, ring_rounds};

fn in_process(size: usize) -> impl Iterator<Item = Runtime> {
    let simulated = (0..10).map(move |seed| Runtime::simulated(size, seed));
    simulated.chain([Runtime::threads(size)]).map(|runtime| runtime.resilient(true))
}

fn seeded_kills(seeds: Range<u64>) {
    let mut deaths = 0;
    for seed in seeds {
        let size = [2, 3, 5, 8][seed as usize % 4];
        let mut model = Simulation::new(size, seed);
        // The coordinators are the hardest to lose.
        for victim in 0..(seed as usize / 4 % 4).min(size - 1) {
            let moment = Moment::WithinMessages(0..20 * size as u64);
            model = if seed % 3 == 0 { model.kill_any(moment) } else { model.kill(victim, moment) };
        }
        let runtime = Runtime::simulation(model).resilient(true).route_from(if seed % 5 == 0 {
            4
        } else {
            256
        });
        let report = runtime.run_simulated(|world| ring_rounds(world, |_, _| ()));
        let results = report.results.unwrap_or_else(|error| panic!("seed {seed}: {error}"));
        assert_agreed(&results, size, &report.killed, seed);
        deaths += report.killed.len();
    }
    assert!(deaths > 0);
}

#[test]
fn survivors_agree_wherever_the_deaths_fall() {
    seeded_kills(0..100);
}

#[test]
#[ignore = "slow"]
fn survivors_agree_over_many_seeds() {
    seeded_kills(100..5000);
}

#[test]
fn calls_on_a_broken_group_are_dropped_and_its_pieces_freed() {
    for runtime in in_process(3) {
        let run = runtime.memory(4096).run(|world| {
            let token = Rc::new(());
            let old = world.register((0, token.clone()));
            if world.rank() == 1 {
                world.die();
            }
            assert!(world.wait_until(|| false).is_err());
            for call in 0..5000 {
                old.async_rmi(call % 3, |(count, _), ()| *count += 1, ());
            }
            let survivors = world.recover()?;
            survivors.fence()?;
            assert_eq!(old.local().0, 0);
            drop(old);
            survivors.fence()?;
            Ok(Rc::strong_count(&token))
        });
        assert_eq!(run.unwrap(), [1, 1]);
    }
}

#[test]
fn an_error_after_a_recovery_still_ends_the_run() {
    for runtime in in_process(3) {
        let run = runtime.run(|world| {
            if world.rank() == 0 {
                world.die();
            }
            let survivors = world.recover()?;
            if world.rank() == 2 { Err(Error::other("a bug")) } else { survivors.fence() }
        });
        assert_eq!(run.unwrap_err().to_string(), "rank 2: a bug");
    }
}

#[test]
fn a_deadlock_among_survivors_is_proved() {
    for seed in 0..20 {
        let run = Runtime::simulated(7, seed).resilient(true).run(|world| {
            world.register(()).async_rmi(world.rank() % 2, |(), ()| (), ());
            if world.rank() < 2 {
                world.die();
            }
            world.recover()?.wait_until(|| false)
        });
        let report = run.unwrap_err().to_string();
        assert!(
            report.contains("deadlock") && report.contains("ranks 2-6: waiting in wait_until"),
            "{report}"
        );
    }
}

#[test]
fn those_who_have_finished_are_not_in_the_new_world() {
    for runtime in in_process(4) {
        let sizes = runtime.run(|world| match world.rank() {
            0 => Ok(0),
            1 => world.die(),
            _ => world.recover()?.all_reduce(1, |a, b| a + b),
        });
        assert_eq!(sizes.unwrap(), [0, 2, 2]);
    }
}

#[test]
fn without_resilience_or_survivors_a_death_ends_the_run() {
    let model = Simulation::new(4, 1).kill(2, Moment::At(Duration::from_millis(1)));
    let error = model.run(|world| world.wait_timeout(Duration::from_secs(1))).results.unwrap_err();
    assert_eq!((error.kind(), error.lost_ranks()), (ErrorKind::Lost, &[2][..]));
    let error = Runtime::threads(2).resilient(true).run::<()>(|world| world.die()).unwrap_err();
    assert_eq!(error.lost_ranks(), [0, 1]);
}

#[test]
fn a_lone_member_learns_of_a_loss_that_drops_its_call_during_a_fence() -> armi::Result<()> {
    let machine = Simulation::new(2, 0).steady().time_limit(Duration::from_millis(50));
    let kinds = Runtime::simulation(machine).resilient(true).run(|world| {
        let alone = world.split(world.rank(), 0)?;
        let piece = alone.register(());
        if world.rank() == 1 {
            world.charge(Duration::from_millis(1));
            world.die();
        }
        world.charge(Duration::from_millis(5));
        piece.async_rmi(0, |(), ()| (), ());
        Ok(alone.fence().map_err(|error| error.kind()))
    })?;
    assert_eq!(kinds, [Err(ErrorKind::Lost)]);
    Ok(())
}
