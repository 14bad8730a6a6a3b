mod errors;

use std::cell::RefCell;

use armi::{Group, Result, Runtime};
use palgorithms::prange::{
    ByPriority, PRange, Ready, Region, RoundRobin, Scheduler, Subrange, Turn, p_for_all,
};
use pcontainers::PVector;

testkit::everywhere!(
    subranges_cover_the_domain_once,
    subranges_follow_a_vector,
    random_dependences_carry_values_in_every_run,
    a_region_waits_for_all_that_overlap_it,
    a_wavefront_runs_on_subgroups,
    schedulers_set_the_order,
    no_barrier_separates_subranges
);

fn subranges_cover_the_domain_once(world: &Group) -> Result<()> {
    for shape in [[5, 7, 3], [1, 2, 1], [4, 0, 4]] {
        let builder = || PRange::builder(world, shape);
        let builders = [
            builder(),
            builder().grain([2, 3, 100]),
            builder()
                .spread_over([1, 2])
                .grain_along(0, 1)
                .depends_on(|subrange| subrange.before(1)),
            builder().owner(|subrange| subrange.start()[1] % world.size()),
        ];
        for builder in builders {
            let (range, mut indices) = (builder.build()?, Vec::new());
            range.for_each(|turn: &mut Turn<3>| {
                assert_eq!(turn.subrange(), &range.local()[turn.local_index()]);
                assert!(
                    (0..3).all(|axis| turn.subrange().along(axis).len() <= range.grain()[axis])
                );
                indices.extend(turn.subrange().indices());
                Ok(())
            })?;
            assert!(indices.iter().all(|&index| range.local_bounds().contains(index)));
            let mut all = world.all_gather(indices)?.concat();
            all.sort_unstable();
            assert_eq!(all, Vec::from_iter(Region::from(shape.map(|len| 0..len)).indices()));
            assert_eq!(world.all_reduce(range.local().len(), |a, b| a + b)?, range.len());
        }
    }
    Ok(())
}

fn subranges_follow_a_vector(world: &Group) -> Result<()> {
    let balanced = PVector::from_fn(world, 23, |index| index)?;
    let uneven = PVector::from_local(world, vec![0; world.rank() % 3 * 4])?;
    let ranges = [
        (&balanced, PRange::builder(world, [23]).grain([2])),
        (&uneven, PRange::builder(world, [uneven.len()]).local_len(uneven.local().len())),
    ];
    for (vector, range) in ranges {
        let range = range.build()?;
        assert!(
            range.local().iter().flat_map(|subrange| subrange.along(0)).eq(vector.local_indices())
        );
    }
    Ok(())
}

fn random_dependences_carry_values_in_every_run(world: &Group) -> Result<()> {
    const TASKS: usize = 61;
    // Edges follow a hidden order, and so point both ways among the indices.
    let index_at = |place: usize| place * 37 % TASKS;
    let mut predecessors = vec![Vec::new(); TASKS];
    for place in 1..TASKS {
        let earlier =
            (0..place % 4).map(|edge| index_at((place * place + 7919 * edge + 13) % place));
        predecessors[index_at(place)] =
            Vec::from_iter(earlier.collect::<std::collections::BTreeSet<_>>());
    }
    let range = PRange::builder(world, [TASKS])
        .grain([1])
        .owner(|task| task.start()[0] * 5 / 3 % world.size())
        .depends_on(|task| predecessors[task.start()[0]].clone())
        .build()?;

    let fold = |hash: u64, input: u64| hash.wrapping_mul(31).wrapping_add(input);
    for seed in 1..=3 {
        let mut expected = [0; TASKS];
        for index in (0..TASKS).map(index_at) {
            let inputs = predecessors[index].iter().map(|&from| expected[from] ^ index as u64);
            expected[index] = inputs.fold(seed, fold);
        }
        let mut done = 0;
        range.for_each(|turn: &mut Turn<1, u64>| {
            let [index] = turn.subrange().start();
            assert!(
                turn.predecessors()
                    .map(|from| from.start()[0])
                    .eq(predecessors[index].iter().copied())
            );
            let value = turn.inputs().map(|(_, input)| input).fold(seed, fold);
            assert_eq!(value, expected[index]);
            done += 1;
            turn.successors().try_for_each(|to| turn.send(to, value ^ to.start()[0] as u64))
        })?;
        assert_eq!(done, range.local().len());
    }
    Ok(())
}

fn a_region_waits_for_all_that_overlap_it(world: &Group) -> Result<()> {
    let range = PRange::builder(world, [50])
        .depends_on(|subrange| Some(0..subrange.along(0).start))
        .build()?;
    range.for_each(|turn: &mut Turn<1, Vec<usize>>| {
        let own = turn.subrange().along(0);
        assert!(turn.inputs().flat_map(|(_, indices)| indices).eq(0..own.start));
        turn.send_to_all(own.collect());
        Ok(())
    })
}

fn a_wavefront_runs_on_subgroups(world: &Group) -> Result<()> {
    let group = world.split(world.rank() % 2, world.size() - world.rank())?;
    let range = PRange::builder(&group, [7, 6])
        .grain([1, 1])
        .spread_over([0, 1])
        .depends_on(|cell| cell.after(0))
        .depends_on(|cell| cell.after(1))
        .build()?;
    let paths = PVector::from_fn(&group, 1, |_| 0)?;
    range.for_each(|turn: &mut Turn<2, u64>| {
        let count = turn.inputs().map(|(_, count)| count).sum::<u64>().max(1);
        turn.send_to_all(count);
        if turn.subrange().start() == [0, 0] {
            paths.set(0, count);
        }
        Ok(())
    })?;
    paths.fence()?;
    assert_eq!(paths.get(0)?, 462);
    Ok(())
}

struct DepthFirst(Vec<Ready>);

impl Scheduler<3> for DepthFirst {
    fn push(&mut self, ready: Ready, _: &Subrange<3>) {
        self.0.push(ready);
    }

    fn pop(&mut self) -> Option<Ready> {
        self.0.pop()
    }
}

fn schedulers_set_the_order(world: &Group) -> Result<()> {
    // Each location has three chains of two steps.
    let range = PRange::builder(world, [world.size(), 3, 2])
        .grain([1; 3])
        .depends_on(|step| step.before(2))
        .build()?;
    let order = RefCell::new(Vec::new());
    let record = |turn: &mut Turn<3>| {
        let [_, chain, step] = turn.subrange().start();
        order.borrow_mut().push(10 * chain + step);
        Ok(())
    };
    p_for_all(&range, record, RoundRobin::default())?;
    assert_eq!(order.take(), [0, 10, 20, 1, 11, 21]);
    p_for_all(&range, record, ByPriority::new(|step: &Subrange<3>| step.start()[1] == 1))?;
    assert_eq!(order.take(), [10, 11, 0, 1, 20, 21]);
    p_for_all(&range, record, &mut DepthFirst(Vec::new()) as &mut dyn Scheduler<3>)?;
    assert_eq!(order.take(), [20, 21, 10, 11, 0, 1]);
    Ok(())
}

/// The first step of each other chain waits for the last step of rank 0's, which a barrier would
/// hold back.
fn no_barrier_separates_subranges(world: &Group) -> Result<()> {
    let range = PRange::builder(world, [world.size(), 4])
        .grain([1, 1])
        .depends_on(|step| step.before(1))
        .build()?;
    let released = world.register(false);
    range.for_each(|turn: &mut Turn<2>| {
        match turn.subrange().start() {
            [0, 3] => released.broadcast_rmi(|released, ()| *released = true, ()),
            [chain, 0] if chain > 0 => world.wait_until(|| *released.local())?,
            _ => {}
        }
        Ok(())
    })?;
    assert!(released.into_inner()?);
    Ok(())
}

#[test]
fn the_automatic_grain_keeps_a_wavefront_busy() -> Result<()> {
    // The larger blocks are also cut along the wavefront's way, which delays the hand-over.
    for (side, locations) in [(1024, 2), (1024, 8), (8192, 2), (16384, 4)] {
        let time = |grain: Option<usize>| -> Result<f64> {
            let times = Runtime::simulated(locations, 1).run(|world| {
                let range = PRange::builder(world, [side; 2])
                    .depends_on(|tile| tile.before(0).into_iter().chain(tile.before(1)));
                let range = if let Some(grain) = grain { range.grain([grain; 2]) } else { range }
                    .build()?;
                let start = world.now();
                range.for_each(|turn: &mut Turn<2>| {
                    world.charge(std::time::Duration::from_nanos(
                        100 * turn.subrange().len() as u64,
                    ));
                    Ok(())
                })?;
                Ok((world.now() - start).as_secs_f64())
            })?;
            Ok(times[0])
        };
        let ideal = 100e-9 * (side * side / locations) as f64;
        assert!(time(None)? < 1.1 * ideal);
        assert!(time(Some(side))? > 1.9 * ideal);
    }
    Ok(())
}
