//! Pools on parts of a resilient run.

use armi::sim::{Moment, Simulation};
use armi::task::{self, Tasks};
use armi::{Group, Result, Runtime};

use crate::programs::tree;

/// The even ranks and the odd ones, each in reverse order.
fn halves(world: &Group) -> Result<Group> {
    world.retry(|all| all.split(world.rank() % 2, world.size() - world.rank()))
}

fn members(tasks: &Tasks) -> Result<Vec<usize>> {
    assert_eq!(tree(tasks, 12)?, 12);
    Ok(tasks.group().world_ranks())
}

#[test]
fn each_subgroup_has_a_pool_of_its_own() -> Result<()> {
    for runtime in [Runtime::threads(4), Runtime::simulated(4, 0)] {
        let pools = runtime.resilient(true).run(|world| task::run(&halves(world)?, members))?;
        assert_eq!(pools, [[2, 0], [3, 1], [2, 0], [3, 1]]);
    }
    Ok(())
}

#[test]
fn a_subgroup_needs_nothing_of_the_others() -> Result<()> {
    let program = |world: &Group| {
        let half = halves(world)?;
        for _ in 0..3 * (world.rank() % 2) {
            assert_eq!(task::run(&half, members)?, [3, 1]);
        }
        world.barrier()
    };
    Runtime::simulated(4, 0).resilient(true).run(program).map(drop)
}

#[test]
fn a_group_of_all_ranks_stands_for_the_world() -> Result<()> {
    let program = |world: &Group| task::run(&world.split(0, 3 - world.rank())?, members);
    assert_eq!(Runtime::simulated(3, 0).resilient(true).run(program)?, [[0, 1, 2]; 3]);
    Ok(())
}

fn a_broken_subgroup_gets_a_pool_of_its_survivors(world: &Group) -> Result<()> {
    let half = halves(world)?;
    let found = task::run(&half, |tasks| {
        if world.rank() == 4 {
            world.die();
        }
        members(tasks)
    })?;
    let expected = [&[2, 0], &[3, 1]][world.rank() % 2];
    // Rank 4's last decision may die with it, and then the pool forms without it.
    assert!(found == half.world_ranks() || found == expected, "{found:?}");
    // The odd half learns of the loss too, although it had no part in it.
    assert!(world.barrier().is_err());
    (0..2).try_for_each(|_| task::run(&half, members).map(|found| assert_eq!(found, expected)))
}

testkit::with_deaths! {
    a_broken_subgroup_gets_a_pool_of_its_survivors: 4 of 5,
}

fn kill_at_random(seeds: std::ops::Range<u64>) {
    for seed in seeds {
        // Ranks 7 and 5 coordinate their half's agreements, one after the other.
        let moment = || Moment::WithinMessages(8..60);
        let simulation = Simulation::new(8, seed).kill(7, moment());
        let simulation = simulation.kill([5, 6, 1][seed as usize % 3], moment());
        let runtime = Runtime::simulation(simulation).resilient(true);
        let results = runtime.run(|world| {
            let half = halves(world)?;
            let pools = [(); 3].map(|()| task::run(&half, members));
            Ok((world.rank(), pools.into_iter().collect::<Result<Vec<_>>>()?))
        });
        let results = results.unwrap_or_else(|error| panic!("seed {seed}: {error}"));
        for (rank, pools) in &results {
            let first_of_half = results.iter().find(|other| other.0 % 2 == rank % 2).unwrap();
            assert_eq!(*pools, first_of_half.1, "seed {seed}");
            assert!(pools.iter().all(|pool| pool.contains(rank)), "seed {seed}");
            assert!(pools.concat().iter().all(|other| other % 2 == rank % 2), "seed {seed}");
        }
    }
}

#[test]
fn members_may_die_while_their_pools_form() {
    kill_at_random(0..12);
}

#[test]
#[ignore = "slow"]
fn members_may_die_while_their_pools_form_on_many_seeds() {
    kill_at_random(12..600);
}
