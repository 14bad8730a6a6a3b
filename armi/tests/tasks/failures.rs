//! Errors, panics and deadlocks.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use armi::task::{self, Pool, Shared, Task, Tasks};
use armi::{Error, ErrorKind, Group, Result, Runtime};
use testkit::Setup;

use crate::programs::{assert_mentions, fibonacci, rank};

fn explode(_: &Tasks, (): ()) -> Result<()> {
    panic!("bang")
}

fn refuse(_: &Tasks, (): ()) -> Result<()> {
    Err(Error::other("refused"))
}

fn an_error_or_panic_reaches_the_waiter_and_no_further(world: &Group) -> Result<()> {
    task::run(world, |tasks| {
        let relay = tasks.start(|tasks, ()| tasks.start(refuse, ()).wait(), ());
        assert_eq!(relay.wait(), Err(Error::other("refused")));
        for place in 0..world.size() {
            let panic = tasks.on(place).start(explode, ()).wait().unwrap_err();
            assert_eq!(panic.kind(), ErrorKind::Panic);
            assert_mentions(&panic, &["explode", "bang", file!()]);
        }
        assert_eq!(fibonacci(tasks, 8)?, 21);
        Ok(())
    })
}

fn the_error_of_a_dropped_task_is_its_starters(world: &Group) -> Result<()> {
    let at_the_end = task::run(world, |tasks| {
        tasks.start(refuse, ());
        Ok(())
    });
    assert_eq!(at_the_end, Err(Error::other("refused")));
    let in_a_wait = task::run(world, |tasks| {
        tasks.start(refuse, ());
        tasks.get(&tasks.shared::<u8>()).map(drop)
    });
    assert_eq!(in_a_wait, Err(Error::other("refused")));
    Ok(())
}

fn misuse_names_its_line(world: &Group) -> Result<()> {
    task::run(world, |tasks| {
        let nowhere = tasks.on(world.size()).start(rank, ()).wait();
        assert_mentions(&nowhere.unwrap_err(), &["in a pool of", file!()]);
        let none: [Task<()>; 0] = [];
        assert_mentions(&tasks.select(&none).unwrap_err(), &["at least one", file!()]);
        Ok(())
    })?;
    let cramped = Pool::new().stack(100).run(world, |_| Ok(()));
    assert_mentions(&cramped.unwrap_err(), &["64 KiB", file!()]);
    Ok(())
}

fn a_panic_that_nobody_handles_ends_the_run(setup: &Setup) {
    let message = setup.panic(|world| task::run(world, |tasks| tasks.start(explode, ()).wait()));
    assert!(message.contains("bang"), "{message}");
}

fn pass_on(tasks: &Tasks, (from, to): (Shared<u8>, Shared<u8>)) -> Result<()> {
    tasks.put(&to, &*tasks.get(&from)?)
}

fn a_cycle_is_reported_as_a_deadlock(setup: &Setup) {
    let error = setup.failure(|world| {
        task::run(world, |tasks| {
            let (a, b) = (tasks.shared(), tasks.shared());
            let _failed = tasks.start(refuse, ());
            let _there = tasks.start(pass_on, (a.clone(), b.clone()));
            tasks.start(pass_on, (b, a)).wait()
        })
    });
    assert_eq!(error.kind(), ErrorKind::Deadlock);
    let task = concat!("pass_on` waits for shared data at ", file!());
    let driver = concat!("the driver waits for a task at ", file!());
    assert_mentions(&error, &[task, driver, "nobody has waited for it: refused"]);
}

testkit::everywhere!(
    an_error_or_panic_reaches_the_waiter_and_no_further,
    the_error_of_a_dropped_task_is_its_starters,
    misuse_names_its_line,
    a_panic_that_nobody_handles_ends_the_run,
    a_cycle_is_reported_as_a_deadlock,
);

#[test]
fn suspended_tasks_are_unwound_when_the_run_fails() {
    static HELD: AtomicUsize = AtomicUsize::new(0);
    struct Held;
    impl Drop for Held {
        fn drop(&mut self) {
            HELD.fetch_sub(1, SeqCst);
        }
    }
    fn hold(tasks: &Tasks, depth: usize) -> Result<()> {
        HELD.fetch_add(1, SeqCst);
        let _held = (Held, tasks.share(&depth)?);
        match depth {
            0 => armi::fail(Error::other("the end")),
            _ => tasks.on(depth % 3).start(hold, depth - 1).wait(),
        }
    }
    for runtime in [Runtime::threads(3), Runtime::simulated(3, 0)] {
        let error = runtime.run(|world| task::run(world, |tasks| hold(tasks, 20))).unwrap_err();
        assert_mentions(&error, &["the end"]);
        assert_eq!(HELD.load(SeqCst), 0);
    }
}
