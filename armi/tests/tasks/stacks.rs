//! Too many stacks, and too small a one. Each case needs a process of its own.

use std::hint::black_box;

use armi::task::{self, Pool, Tasks};
use armi::{ErrorKind, Result, Runtime};
use testkit::{Output, Program};

use crate::programs::assert_mentions;

/// Runs the test `name` in another process, unless this is that process.
fn alone(name: &str) -> Option<Output> {
    let program = Program::this_test(&format!("stacks::{name}")).env("TEST_ALONE", "1");
    std::env::var_os("TEST_ALONE").is_none().then(|| program.run())
}

fn recurse(depth: u64) -> u64 {
    if depth == 0 { 0 } else { black_box([recurse(depth - 1); 64])[0] + 1 }
}

#[test]
fn an_overflow_names_the_task_and_the_cure() -> Result<()> {
    if let Some(output) = alone("an_overflow_names_the_task_and_the_cure") {
        assert_eq!(output.code, None, "{output}");
        for words in ["rank 1: stack overflow: task `deep`", "stack of 128 KiB", "`Pool::stack`"] {
            assert!(output.stderr.contains(words), "{output}");
        }
        return Ok(());
    }
    let deep = |_: &Tasks, depth| Ok(recurse(depth));
    let driver = |tasks: &Tasks| tasks.on(1).named("deep").start(deep, u64::MAX).wait();
    Runtime::threads(2).run(|world| Pool::new().stack(128 << 10).run(world, driver)).map(drop)
}

/// MPI installs signal handlers of its own.
#[cfg(feature = "mpi")]
#[test]
fn an_overflow_is_explained_under_mpirun() {
    let driver = |tasks: &Tasks| tasks.on(1).start(|_, depth| Ok(recurse(depth)), u64::MAX).wait();
    let job = testkit::job(|| armi::run(|world| task::run(world, driver).map(drop)));
    let output = job.mpirun(2).run();
    assert!(output.code != Some(0) && output.stderr.contains("rank 1: stack overflow"), "{output}");
}

#[test]
fn an_overflow_of_the_drivers_stack_is_still_reported_by_rust() -> Result<()> {
    if let Some(output) = alone("an_overflow_of_the_drivers_stack_is_still_reported_by_rust") {
        assert!(output.stderr.contains("has overflowed its stack"), "{output}");
        assert!(output.code.is_none() && !output.stderr.contains("Pool::stack"), "{output}");
        return Ok(());
    }
    Runtime::threads(2).run(|world| task::run(world, |_| Ok(recurse(u64::MAX)))).map(drop)
}

#[test]
#[ignore = "slow"]
fn a_chain_that_needs_more_stacks_than_there_are_is_reported() -> Result<()> {
    fn endless(tasks: &Tasks, (): ()) -> Result<()> {
        tasks.start(endless, ()).wait()
    }
    let most: u64 = std::fs::read_to_string("/proc/sys/vm/max_map_count")?.trim().parse()?;
    if most > 300_000 {
        eprintln!("skipped: vm.max_map_count is {most}, so memory would run out first");
    } else if let Some(output) = alone("a_chain_that_needs_more_stacks_than_there_are_is_reported")
    {
        output.assert_success();
    } else {
        for size in [3, 5] {
            let run = Runtime::threads(size).run(|world| task::run(world, |it| endless(it, ())));
            let error = run.unwrap_err();
            assert_eq!(error.kind(), ErrorKind::Deadlock);
            assert_mentions(&error, &["hold all the stacks"]);
        }
    }
    Ok(())
}
