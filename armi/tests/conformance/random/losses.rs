//! Random programs in which locations are killed, while budgets are small and tolerant groups go on.
//!
//! The survivors finish their program as far as they can, recover, and run another. So all that a
//! loss has left behind, such as credit that never comes back, is met by new traffic.

use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use armi::sim::{Moment, Simulation};
use armi::{Group, Result, Runtime};
use testkit::Dice;

use super::calls::Location;
use super::execute::{is_survived, take_all_steps};
use super::generate::generate;
use super::tuning::randomly_tuned;
use super::{for_each_seed, in_parallel, replayed_seed};

/// Runs programs until one has met no loss. Returns how many were interrupted.
fn run_programs(seed: u64, world: &Group) -> Result<usize> {
    let (mut group, mut interrupted) = (world.clone(), Vec::new());
    loop {
        let program = Arc::new(generate(seed << 8 | interrupted.len() as u64, group.size()));
        let location = take_all_steps(&program, &group)?;
        match group.fence() {
            Ok(()) => assert_eq!(location.model.borrow().outstanding.load(Relaxed), 0, "promise 5"),
            Err(error) if is_survived(&error) => {}
            Err(error) => return Err(error),
        }
        let survivors = group.recover()?;
        if survivors.size() == group.size() {
            world.retry(|survivors| await_tolerant_calls(survivors, &interrupted))?;
            return Ok(interrupted.len());
        }
        interrupted.push(location);
        group = survivors;
    }
}

/// Waits for every call that a survivor has made here in a tolerant group. One that was dropped
/// shows as a deadlock.
fn await_tolerant_calls(survivors: &Group, programs: &[Rc<Location>]) -> Result<()> {
    for location in programs {
        let (program, model) = (&location.program, &location.model);
        let mut known = Vec::new();
        // Those calls make others.
        loop {
            let own = model.borrow().made.clone();
            let made = survivors.all_gather(own)?.concat();
            if made == known {
                break;
            }
            survivors.wait_until(|| {
                let model = model.borrow();
                made.iter().all(|&id| {
                    let call = &program.calls[id];
                    let is_due = program.is_tolerant(call.object)
                        && program.targets(call).contains(&model.me)
                        && model.objects[call.object].registered;
                    !is_due || model.has_run(id)
                })
            })?;
            known = made;
        }
    }
    Ok(())
}

fn simulate(seeds: Range<u64>) {
    let (runs, mut interrupted) = (seeds.end - seeds.start, 0);
    for_each_seed(seeds, |seed| {
        let dice = &mut Dice::new(!seed);
        let locations = 3 + dice.below(5);
        let mut simulation = Simulation::new(locations, seed);
        for _ in 0..dice.pick(&[1, 1, 2]) {
            simulation = simulation.kill_any(Moment::WithinMessages(0..60));
        }
        let runtime = randomly_tuned(Runtime::simulation(simulation), dice)
            .memory(1024 + dice.size(13))
            .resilient(true);
        let results = runtime.run(|world| run_programs(seed, world)).unwrap();
        assert!(results.iter().all(|&programs| programs == results[0]), "{results:?}");
        interrupted += u64::from(results[0] > 0);
    });
    assert!(
        replayed_seed().is_some() || interrupted > runs / 2,
        "only {interrupted} of {runs} runs met a loss"
    );
}

#[test]
fn in_the_simulator() {
    simulate(0..500);
}

#[test]
#[ignore = "slow"]
fn fifty_thousand_in_the_simulator() {
    in_parallel(50_000, simulate);
}
