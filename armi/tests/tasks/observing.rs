//! The live view, the trace, and the names in reports.

use std::cell::RefCell;
use std::rc::Rc;

use armi::sim::{Moment, Simulation};
use armi::task::{self, Overview, Pool, Tasks};
use armi::{Group, Result, Runtime};

use crate::programs::{MILLISECOND, assert_mentions, fibonacci, sum};

#[test]
fn the_view_follows_loads_counts_and_losses() -> Result<()> {
    let work = |tasks: &Tasks, (): ()| {
        tasks.group().charge(10 * MILLISECOND);
        Ok(1)
    };
    let simulation = Simulation::new(4, 0).kill(3, Moment::At(300 * MILLISECOND));
    let mut seen = Runtime::simulation(simulation).resilient(true).run(|world| {
        let seen = Rc::new(RefCell::new(Vec::<Overview>::new()));
        let sink = seen.clone();
        Pool::new().watch(move |now| sink.borrow_mut().push(now.clone())).run(world, |tasks| {
            sum((0..100).map(|_| tasks.on(1).start(work, ())))?;
            let end = world.now() + 1000 * MILLISECOND;
            while world.now() < end {
                world.charge(MILLISECOND);
                tasks.poll()?;
            }
            Ok(())
        })?;
        Ok(seen.take())
    })?;
    let seen = seen.swap_remove(0);
    let (worker, idler) = (seen[2].loads[1], seen[2].loads[2]);
    assert!(worker.busy > 0.95 && (20..80).contains(&worker.done), "{worker:?}");
    assert_eq!((worker.running, worker.waiting as u64 + worker.done), (1, 99));
    assert_eq!((idler.busy, idler.running, idler.done), (0.0, 0, 0));
    assert_eq!(
        seen.last().expect("several").to_string(),
        "     rank  load                        waiting running       done
        0  #################### 100%         0       1          0
        1  ....................   0%         0       0        100
        2  ....................   0%         0       0          0
        3  lost                              0       0          0
      all  #######.............  33%         0       1        100
"
    );
    Ok(())
}

#[test]
fn a_mismatch_names_the_pool() {
    let names = |name: &str, call: fn(&Group) -> Result<()>| {
        let program = |world: &Group| if world.rank() == 0 { call(world) } else { world.barrier() };
        let error = Runtime::simulated(2, 0).run(program).unwrap_err();
        assert_mentions(&error, &[&format!("rank 0 is in {name} at {}", file!())]);
    };
    names("task::run", |world| task::run(world, |_| Ok(())));
    names("Pool::run", |world| Pool::new().run(world, |_| Ok(())));
}

#[test]
fn a_deadlock_names_the_wait_of_the_driver_and_that_of_the_workers() {
    fn stuck(tasks: &Tasks, (): ()) -> Result<()> {
        tasks.get(&tasks.shared::<()>()).map(drop)
    }
    let names = |name: &str, driver: fn(&Tasks) -> Result<()>| {
        let error = Runtime::simulated(3, 0).run(|world| task::run(world, driver)).unwrap_err();
        let driver = format!("rank 0: waiting in {name} at {}", file!());
        assert_mentions(
            &error,
            &[&driver, concat!("ranks 1-2: waiting in task::run at ", file!())],
        );
    };
    names("Tasks::get", |tasks| stuck(tasks, ()));
    names("Task::wait", |tasks| tasks.start(stuck, ()).wait());
    names("Tasks::select", |tasks| tasks.select(&[tasks.start(stuck, ())]).map(drop));
}

#[test]
fn tasks_appear_in_the_trace() -> Result<()> {
    let dir = tempfile::tempdir()?;
    let path = dir.path().join("trace.json");
    Runtime::threads(2)
        .trace(&path)
        .run(|world| task::run(world, |tasks| tasks.named("the top").start(fibonacci, 2).wait()))?;
    let trace: serde_json::Value = serde_json::from_slice(&std::fs::read(path)?).unwrap();
    let events = trace["traceEvents"].as_array().unwrap();
    let spans = |name: &str| events.iter().filter(|event| event["name"] == name).count();
    assert_eq!(spans("task::run"), 2);
    assert!(spans("the top") >= 1);
    assert_eq!(spans("tasks::programs::fibonacci"), 2);
    Ok(())
}
