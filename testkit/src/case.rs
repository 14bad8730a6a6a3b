//! A case, and how it runs on threads and in the simulator.

use std::panic::resume_unwind;
use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use armi::{Group, Result};

use crate::mode::Coverage;
use crate::{SIZES, Setup};

/// What runs on every location: `fn(&Group) -> Result<()>`, or `fn(&Group, &Path) -> Result<()>`,
/// which also gets [an empty folder](Setup::dir).
pub trait OnGroup<Shape>: Sync {
    /// Runs the function on one location.
    fn call(&self, world: &Group, dir: &Path) -> Result<()>;
}

impl<F: Fn(&Group) -> Result<()> + Sync> OnGroup<fn(Group)> for F {
    fn call(&self, world: &Group, _: &Path) -> Result<()> {
        self(world)
    }
}

impl<F: Fn(&Group, &Path) -> Result<()> + Sync> OnGroup<fn(Group, &Path)> for F {
    fn call(&self, world: &Group, dir: &Path) -> Result<()> {
        self(world, dir)
    }
}

/// The functions that [`everywhere!`](crate::everywhere) takes: an [`OnGroup`], which must succeed,
/// or `fn(&Setup)`, which starts its own runs, and those may fail.
pub trait Body<Shape> {
    /// Runs the function in one setup, and panics if it fails.
    fn run(self, setup: &Setup);
}

impl<Shape, F: OnGroup<Shape>> Body<(Shape,)> for F {
    fn run(self, setup: &Setup) {
        setup.run(|world| self.call(world, setup.dir())).unwrap();
    }
}

impl<F: Fn(&Setup)> Body<fn(Setup)> for F {
    fn run(self, setup: &Setup) {
        self(setup);
    }
}

/// How long a case takes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pace {
    /// Runs by default.
    Quick,
    /// Runs with `--ignored`.
    Slow,
}

impl Pace {
    /// When a case in one setup, or a whole job under `mpirun`, is taken to hang.
    pub(crate) fn time_limit(self) -> Duration {
        Duration::from_secs(match self {
            Pace::Quick => 180,
            Pace::Slow => 900,
        })
    }
}

/// A function that [`everywhere!`](crate::everywhere) has listed.
#[derive(Clone, Copy)]
pub struct Case {
    /// The path of its test.
    pub name: &'static str,
    /// Which job under `mpirun` it belongs to.
    pub pace: Pace,
    /// Runs it once.
    pub body: fn(&Setup),
}

inventory::collect!(Case);

impl Case {
    /// Runs the case at every size, on threads and in the simulator.
    pub fn run_in_process(self, coverage: Coverage) {
        for locations in SIZES {
            for (transport, tuning) in coverage.in_process() {
                let dir = tempfile::tempdir().expect("a temporary folder");
                self.run_watched(Setup::new(transport, tuning, locations, dir.path().to_owned()));
            }
        }
    }

    /// Runs on a thread of its own, so that a hang fails this test and the others still report.
    fn run_watched(self, setup: Setup) {
        let label = setup.to_string();
        let (alive, ended) = mpsc::channel::<()>();
        let runner = thread::spawn(move || {
            let _alive = alive;
            (self.body)(&setup);
        });
        if ended.recv_timeout(self.pace.time_limit()) == Err(RecvTimeoutError::Timeout) {
            panic!("{} hangs {label}", self.name);
        }
        if let Err(panic) = runner.join() {
            eprintln!("{} failed {label}", self.name);
            resume_unwind(panic);
        }
    }
}
