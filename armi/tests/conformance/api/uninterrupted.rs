//! Sending that runs no methods meanwhile.

use armi::{Group, Result};
use testkit::Setup;

use crate::support::*;

const BUDGET: usize = 16 << 10;
const PAYLOAD: [u8; 2000] = [0; 2000];

fn nothing_runs_inside_and_the_sender_is_slowed_afterwards(setup: &Setup) {
    let flood = |world: &Group| {
        let runs = Counter::default();
        let sink = world.register(runs.clone());
        for _ in 0..20 {
            armi::uninterrupted(|| {
                let before = runs.get();
                for to in [world.rank(), next(world)].repeat(8) {
                    sink.slice_rmi(to, |runs, (), _| count(runs, ()), (), &PAYLOAD);
                }
                assert_eq!(runs.get(), before);
            });
        }
        assert!(runs.get() >= 10 * 8, "only {} calls have run here", runs.get());
        world.fence()?;
        assert_eq!(runs.get(), 20 * 16);
        Ok(())
    };
    setup.runtime().memory(BUDGET).run(flood).unwrap();
}

fn waiting_inside_is_an_error(world: &Group) -> Result<()> {
    let error = armi::uninterrupted(|| world.barrier()).unwrap_err(); // line: barrier
    assert_mentions(&error, &["uninterrupted"]);
    assert_names_lines(&error, &["barrier"]);
    world.barrier()
}

testkit::everywhere!(
    nothing_runs_inside_and_the_sender_is_slowed_afterwards,
    waiting_inside_is_an_error
);
