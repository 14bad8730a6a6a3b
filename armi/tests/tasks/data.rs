//! Shared data: who gets it, how often it travels, and when it is freed.

use std::cell::Cell;
use std::rc::Rc;

use armi::sim::Simulation;
use armi::task::{self, Shared, Tasks};
use armi::{Group, Plain, Result};
use serde::{Deserialize, Serialize};

use crate::programs::{MICROSECOND, assert_mentions, rank, sum};

/// Each waits for the other in turn, so neither can run on top of the other's stack.
fn tasks_converse_through_data(world: &Group) -> Result<()> {
    fn speak(tasks: &Tasks, (lines, me): (Vec<Shared<u64>>, usize)) -> Result<u64> {
        for line in (1 + me..lines.len()).step_by(2) {
            tasks.put(&lines[line], &(*tasks.get(&lines[line - 1])? + 1))?;
        }
        Ok(*tasks.get(&lines[lines.len() - 1])?)
    }
    task::run(world, |tasks| {
        for places in [[0, 0], [0, world.size() - 1]] {
            let lines: Vec<_> = (0..21).map(|_| tasks.shared()).collect();
            let speakers = [0, 1].map(|me| tasks.on(places[me]).start(speak, (lines.clone(), me)));
            tasks.put(&lines[0], &0)?;
            assert_eq!(sum(speakers.into_iter())?, 40);
        }
        Ok(())
    })
}

thread_local! {
    static ALIVE: Cell<i64> = const { Cell::new(0) };
}

/// Counts its unpacked copies on each location.
#[derive(Serialize, Deserialize)]
#[serde(from = "bool", into = "bool")]
#[derive(Clone)]
struct Counted {
    is_copy: bool,
}

impl From<bool> for Counted {
    fn from(_: bool) -> Self {
        ALIVE.set(ALIVE.get() + 1);
        Self { is_copy: true }
    }
}

impl From<Counted> for bool {
    fn from(counted: Counted) -> bool {
        counted.is_copy
    }
}

impl Drop for Counted {
    fn drop(&mut self) {
        ALIVE.set(ALIVE.get() - i64::from(self.is_copy));
    }
}

fn data_is_kept_while_needed_and_then_freed_everywhere(world: &Group) -> Result<()> {
    let read = |tasks: &Tasks, (data, gate): (Shared<Counted>, Shared<()>)| {
        tasks.get(&gate)?;
        Ok(u64::from(Rc::ptr_eq(&tasks.get(&data)?, &tasks.get(&data)?)))
    };
    task::run(world, |tasks| {
        let size = world.size() as u64;
        let everywhere = || (0..world.size()).map(|rank| tasks.on(rank));
        let copies = || sum(everywhere().map(|on| on.start(|_, ()| Ok(ALIVE.get() as u64), ())));
        let (data, open) = (tasks.share(&Counted { is_copy: false })?, tasks.share(&())?);
        for _ in 0..2 {
            let readers = everywhere().map(|on| on.start(read, (data.clone(), open.clone())));
            assert_eq!(sum(readers)?, size);
            assert_eq!(copies()?, size);
        }
        let gate = tasks.shared();
        let late = tasks.start(read, (data, gate.clone()));
        assert_eq!(copies()?, size, "a task still needs it");
        tasks.put(&gate, &())?;
        assert_eq!(late.wait()?, 1);
        assert_eq!(copies()?, 0);
        Ok(())
    })
}

fn data_lives_as_long_as_data_that_holds_it(world: &Group) -> Result<()> {
    task::run(world, |tasks| {
        let outer = tasks.share(&tasks.share(&5u8)?)?;
        tasks.start(rank, ()).wait()?;
        let read = |tasks: &Tasks, outer: Shared<Shared<u8>>| Ok(*tasks.get(&*tasks.get(&outer)?)?);
        assert_eq!(tasks.on(world.size() - 1).start(read, outer).wait()?, 5);
        Ok(())
    })
}

fn misuse_of_data_is_refused(world: &Group) -> Result<()> {
    let kept = Cell::new(None);
    task::run(world, |tasks| {
        let data = tasks.share(&1)?;
        let again = tasks.start(|tasks, data| tasks.put(&data, &2), data.clone()).wait();
        assert_mentions(&again.unwrap_err(), &["only once", file!()]);
        assert_eq!(*tasks.get(&data)?, 1);

        let returned = tasks.start(|tasks, ()| tasks.share(&1), ()).wait();
        assert_mentions(&returned.unwrap_err(), &["cannot be returned"]);
        let smuggle = |tasks: &Tasks, up: Shared<Shared<u8>>| tasks.put(&up, &tasks.share(&1)?);
        let smuggled = tasks.start(smuggle, tasks.shared()).wait();
        assert_mentions(&smuggled.unwrap_err(), &["further down", file!()]);
        kept.set(Some(data));
        Ok(())
    })?;
    task::run(world, |tasks| {
        let _in_its_slot = tasks.share(&3)?;
        let stale = tasks.get(&kept.take().expect("the same driver"));
        assert_mentions(&stale.unwrap_err(), &["has been freed", file!()]);
        Ok(())
    })
}

testkit::everywhere!(
    tasks_converse_through_data,
    data_is_kept_while_needed_and_then_freed_everywhere,
    data_lives_as_long_as_data_that_holds_it,
    misuse_of_data_is_refused,
);

#[test]
fn data_travels_once_to_each_location() {
    const BYTES: usize = 1 << 20;
    let report = Simulation::new(5, 1).run(|world| {
        task::run(world, |tasks| {
            let data = tasks.share(&Plain(vec![1u8; BYTES]))?;
            let read = |tasks: &Tasks, data: Shared<Plain<u8>>| {
                tasks.group().charge(100 * MICROSECOND);
                Ok(u64::from(tasks.get(&data)?[7]))
            };
            sum((0..200).map(|_| tasks.start(read, data.clone())))
        })
    });
    assert_eq!(report.results.unwrap(), [200; 5]);
    let sent: u64 = report.traffic.iter().map(|traffic| traffic.bytes_sent).sum();
    assert_eq!(sent as usize / BYTES, 4);
}
