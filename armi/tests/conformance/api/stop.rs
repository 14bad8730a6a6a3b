//! Requests to stop, in the simulator. Real signals are in `processes/signals.rs`.

use std::collections::BTreeSet;
use std::time::Duration;

use armi::sim::{Moment, Simulation};
use armi::{Group, Result, Runtime, StopSignal};

const STEPS: u32 = 40;

fn steps_until_stopped(world: &Group) -> Result<u32> {
    let (signal, mut steps) = (StopSignal::catch(world)?, 0);
    while steps < STEPS && !signal.should_stop(world)? {
        world.charge(Duration::from_millis(1 + world.rank() as u64 % 2));
        steps += 1;
    }
    Ok(steps)
}

#[test]
fn all_stop_at_one_step_whoever_gets_the_signal_and_whenever() -> Result<()> {
    let mut seen = BTreeSet::new();
    for seed in 0..30 {
        let size = testkit::SIZES[seed as usize % 5];
        let moment = match seed % 2 == 0 && size > 1 {
            true => Moment::WithinMessages(0..20),
            false => Moment::Within(Duration::ZERO..Duration::from_millis(30)),
        };
        let machine = Simulation::new(size, seed).stop_signal(seed as usize / 5 % size, moment);
        let steps = machine.clone().run(steps_until_stopped).results?;
        assert!(steps[0] < STEPS && steps == vec![steps[0]; size], "seed {seed}: {steps:?}");
        assert_eq!(machine.run(steps_until_stopped).results?, steps);
        seen.insert(steps[0]);
    }
    assert!(seen.len() > 5, "{seen:?}");
    Ok(())
}

#[test]
fn a_request_outlives_the_location_that_got_it() -> Result<()> {
    let machine = Simulation::new(3, 0).stop_signal(0, Moment::At(Duration::ZERO));
    let answers = Runtime::simulation(machine).resilient(true).run(|world| {
        let signal = StopSignal::catch(world)?;
        signal.should_stop(world)?;
        world.recover()?;
        if world.rank() == 0 {
            world.die();
        }
        world.retry(|survivors| signal.should_stop(survivors))
    })?;
    assert_eq!(answers, [true, true]);
    Ok(())
}

fn nobody_stops_without_a_signal(world: &Group) -> Result<()> {
    assert!(!StopSignal::catch(world)?.should_stop(world)?);
    Ok(())
}

testkit::everywhere!(nobody_stops_without_a_signal);
