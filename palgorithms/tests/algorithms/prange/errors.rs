use armi::{Error, Group, Result};
use palgorithms::prange::{PRange, Ready, Scheduler, Subrange, Turn, p_for_all};

testkit::everywhere!(a_cycle_is_named, a_bad_description_is_named, a_bad_run_is_named);

#[track_caller]
fn assert_names(error: Error, cause: &str) {
    let message = error.to_string();
    assert!(
        message.contains(cause) && message.contains(file!()),
        "{cause:?} or the line is not in: {message}"
    );
}

fn a_cycle_is_named(world: &Group) -> Result<()> {
    let build = |len: usize, needs: fn(usize) -> Vec<usize>| {
        PRange::builder(world, [len])
            .grain([1])
            .depends_on(|task| needs(task.start()[0]))
            .build()
            .unwrap_err()
    };
    // 1 and 9 only wait for the cycle, and 0 can run.
    let short = build(10, |task| match task {
        1 | 9 => vec![4],
        4 => vec![0, 7],
        7 => vec![2],
        2 => vec![4],
        _ => vec![],
    });
    assert_names(short, "cycle: 4..5 waits for 7..8, which waits for 2..3, which waits for 4..5");
    assert_names(build(3, |task| vec![task / 2]), "cycle: 0..1 waits for 0..1");
    let ring = build(40, |task| vec![(task + 1) % 40]);
    assert_names(ring, "11..12, which waits for 28 more in turn, the last of which waits for 0..1");

    let stencil = PRange::builder(world, [1, 8])
        .grain([1, 4])
        .depends_on(|tile| tile.before(1).or(tile.after(1)));
    assert_names(
        stencil.build().unwrap_err(),
        "[0..1, 0..4] waits for [0..1, 4..8], which waits for [0..1, 0..4]",
    );
    Ok(())
}

fn a_bad_description_is_named(world: &Group) -> Result<()> {
    let builder = || PRange::builder(world, [10]);
    let faults = [
        (builder().grain([0]), "is 0"),
        (builder().grain_along(1, 5), "no axis 1"),
        (builder().spread_over([2]), "no axis 2"),
        (builder().spread_over([]), "at least one axis"),
        (builder().local_len(11), "not to 10"),
        (builder().owner(|_| 99), "rank 99"),
        (
            builder().grain([1]).depends_on(|task| Some(task.along(0).end)),
            "9..10 depends on 10..11",
        ),
        (PRange::builder(world, [usize::MAX]).grain([1]), "more than 4294967295 subranges"),
    ];
    for (builder, cause) in faults {
        assert_names(builder.build().unwrap_err(), cause);
    }
    Ok(())
}

struct Forgetful;

impl Scheduler<1> for Forgetful {
    fn push(&mut self, _: Ready, _: &Subrange) {}

    fn pop(&mut self) -> Option<Ready> {
        None
    }
}

fn a_bad_run_is_named(setup: &testkit::Setup) {
    let chain = |world: &Group| {
        PRange::builder(world, [3]).grain([1]).depends_on(|task| task.before(0)).build()
    };
    let failure = |work: fn(&mut Turn<1, u8>) -> Result<()>| {
        setup.failure(|world| chain(world)?.for_each(work))
    };
    assert_names(
        failure(|turn| turn.send(2, 7)),
        "0..1 sends a value to 2..3, which does not depend on it",
    );
    assert_names(failure(|turn| turn.send(1, 7).and(turn.send(1, 8))), "second value");
    assert_names(failure(|turn| turn.input(1).map(drop)), "does not depend on it");
    assert_names(
        failure(|turn| turn.predecessors().try_for_each(|from| turn.input(from).map(drop))),
        "none was sent",
    );
    assert_names(
        setup.failure(|world| p_for_all(&chain(world)?, |_: &mut Turn| Ok(()), Forgetful)),
        "no subrange",
    );
    if setup.locations() > 1 {
        assert_names(
            setup.failure(|world| PRange::builder(world, [world.rank()]).build().map(drop)),
            "shape",
        );
    }
}
