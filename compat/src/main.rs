//! `stored write FOLDER` writes a file of every kind that armi stores. `stored check FOLDER` fails
//! unless each of them opens with all of its contents.
//!
//! `scripts/compat.sh` builds the writer against the release and the checker against today's
//! libraries, so this program uses only what was released.

mod containers;

use std::fs;
use std::path::Path;

use armi::survey::Survey;
use armi::task::{Pool, Shared, Tasks};
use armi::{Error, Group, Result, Runtime};
use pcontainers::PVector;
use pcontainers::snapshot::{Placement, Store};

use containers::Containers;

const WRITERS: usize = 3;
const TASKS: u64 = 50;

fn store(folder: &Path) -> Store {
    Store::with_folder(folder.join("checkpoints"), "compat")
}

/// A program may keep the outcome of each piece of its work, errors included.
fn outcome(index: usize) -> Result<u8> {
    match index % 3 {
        0 => Ok(7),
        1 => Err(Error::other(format!("piece {index} has failed")).on_every_member()),
        _ => Ok("256".parse()?),
    }
}

/// Runs named tasks, and returns how many of them the log answered.
fn run_tasks(world: &Group, folder: &Path) -> Result<u64> {
    let square = |_: &Tasks, n: u64| Ok(n * n);
    let greet = |tasks: &Tasks, name: Shared<String>| Ok(format!("hello, {}", tasks.get(&name)?));
    Pool::new().log(folder.join("log")).run(world, |tasks| {
        let squares = Vec::from_iter((0..TASKS).map(|n| tasks.named("square").start(square, n)));
        for (n, square) in (0..).zip(squares) {
            assert_eq!(square.wait()?, n * n);
        }
        let name = tasks.share(&"world".to_owned())?;
        assert_eq!(tasks.named("greet").start(greet, name).wait()?, "hello, world");
        Ok(tasks.replayed())
    })
}

/// All that a survey keeps. Free memory is left out, because loading measures it anew.
fn describe(survey: &Survey) -> String {
    let mut text = format!("calibrated: {}\n", survey.is_calibrated("sum"));
    for rank in 0..survey.size() {
        let (here, link) = (survey.location(rank), survey.link(rank, (rank + 1) % survey.size()));
        text += &format!(
            "node {}, speed {:.9e}, load {:.9e}, latency {:?}, bandwidth {:.9e}\n",
            here.node, here.speed, here.load, link.latency, link.bandwidth
        );
    }
    text
}

fn write(world: &Group, folder: &Path) -> Result<()> {
    let containers = Containers::new(world)?;
    containers.save(folder)?;
    PVector::from_fn(world, 9, outcome)?.save(folder.join("outcomes.armi"))?;

    let mut store = store(folder);
    for step in [1_u32, 2] {
        store.checkpoint(world, |to| {
            to.value("step", &step)?;
            to.save("changing", &containers)?;
            to.save_read_only("constant", &containers)
        })?;
    }

    assert_eq!(run_tasks(world, folder)?, 0);

    let mut survey = Survey::measure(world)?;
    survey.calibrate(world, "sum", 1e4, || {
        std::hint::black_box((0..10_000_u64).map(std::hint::black_box).sum::<u64>());
    })?;
    survey.save(world, folder.join("survey.json"))?;
    if world.rank() == 0 {
        fs::write(folder.join("survey.txt"), describe(&survey))?;
    }
    Ok(())
}

fn check(world: &Group, folder: &Path) -> Result<()> {
    Containers::load(world, folder)?.check()?;
    let outcomes = PVector::<Result<u8>>::load(world, folder.join("outcomes.armi"))?;
    assert_eq!(outcomes.get_range(..)?, Vec::from_iter((0..9).map(outcome)));

    let step = store(folder).restore(world, Placement::Rebalance, |from| {
        from.load::<Containers>("changing")?.check()?;
        from.load::<Containers>("constant")?.check()?;
        from.value::<u32>("step")
    })?;
    assert_eq!(step, Some(2));

    assert_eq!(run_tasks(world, folder)?, TASKS + 1);

    // A survey suits only the group that it measured.
    if world.size() == WRITERS {
        let survey = Survey::load(world, folder.join("survey.json"))?;
        assert_eq!(describe(&survey), fs::read_to_string(folder.join("survey.txt"))?);
    }
    Ok(())
}

fn main() -> Result<()> {
    match &Vec::from_iter(std::env::args().skip(1))[..] {
        [mode, folder] if mode == "write" => {
            Runtime::threads(WRITERS).run(|world| write(world, folder.as_ref()))?;
        }
        [mode, folder] if mode == "check" => {
            for locations in [WRITERS, 1, 5] {
                Runtime::threads(locations).run(|world| check(world, folder.as_ref()))?;
            }
            println!("every stored file opens whole");
        }
        _ => return Err(Error::other("usage: stored write|check FOLDER")),
    }
    Ok(())
}
