//! One process of one job of the soak.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use armi::{Group, Result, Runtime};
use testkit::{Dice, Watchdog};

use crate::execute::execute;
use crate::generate::generate;
use crate::memory::Memory;
use crate::tuning::randomly_tuned;

pub struct Job {
    pub processes: usize,
    /// A run for each program shows what a process keeps of a run; one for all, what a run keeps.
    is_one_run: bool,
    first_seed: u64,
}

pub const JOBS: [Job; 4] = [
    Job { processes: 1, is_one_run: false, first_seed: 1 << 32 },
    Job { processes: 1, is_one_run: true, first_seed: 2 << 32 },
    Job { processes: 3, is_one_run: false, first_seed: 3 << 32 },
    Job { processes: 2, is_one_run: true, first_seed: 4 << 32 },
];

/// What the locations of a process share.
struct Progress {
    end: Instant,
    /// That of the program under way.
    seed: AtomicU64,
    watchdog: Watchdog,
}

impl Progress {
    /// Runs a program, unless any member's time is up. Returns what is still to run here. Collective.
    fn run(&self, seed: u64, world: &Group) -> Result<Option<Arc<AtomicUsize>>> {
        if world.all_reduce(Instant::now() >= self.end, |a, b| a || b)? {
            return Ok(None);
        }
        self.seed.store(seed, Relaxed);
        self.watchdog.begin(seed);
        execute(&Arc::new(generate(seed, world.size())), world).map(Some)
    }
}

fn assert_all_ran(outstanding: &AtomicUsize) {
    assert_eq!(outstanding.load(Relaxed), 0, "promise 5: a fence ended before all calls had run");
}

impl Job {
    /// The four jobs together have at least twice as many locations as there are cores.
    fn threads(&self) -> usize {
        let cores = std::thread::available_parallelism().map_or(1, |cores| cores.get());
        cores.div_ceil(2).max(6).div_ceil(self.processes)
    }

    /// Runs programs for `time`, reports, and says whether all was well.
    pub fn run(&self, time: Duration) -> bool {
        let (end, seed) = (Instant::now() + time, AtomicU64::new(self.first_seed));
        let progress = Progress { end, seed, watchdog: Watchdog::new(self.to_string()) };
        let memory = Memory::watch(time);
        let ended = catch_unwind(AssertUnwindSafe(|| {
            if self.is_one_run { self.in_one_run(&progress) } else { self.in_many_runs(&progress) }
                .unwrap();
        }));
        let seed = progress.seed.load(Relaxed);
        if ended.is_err() {
            println!("  the program of seed {seed} failed");
            return false;
        }
        let (programs, memory) = (seed + 1 - self.first_seed, memory.trend());
        println!("  process {}: {programs} programs, {memory}", std::process::id());
        memory.is_flat()
    }

    fn runtime(&self) -> Result<Runtime> {
        let runtime = if self.processes > 1 { Runtime::from_env()? } else { Runtime::threads(1) };
        Ok(runtime.threads_per_process(self.threads()))
    }

    fn in_many_runs(&self, progress: &Progress) -> Result<()> {
        for seed in self.first_seed.. {
            let dice = &mut Dice::new(!seed);
            let runtime = self.runtime()?.shm(!dice.one_in(3)).comm_thread(dice.one_in(3));
            let left = randomly_tuned(runtime, dice).run(|world| progress.run(seed, world))?;
            let Some(left) = Option::<Vec<_>>::from_iter(left) else { break };
            left.iter().for_each(|outstanding| assert_all_ran(outstanding));
        }
        Ok(())
    }

    fn in_one_run(&self, progress: &Progress) -> Result<()> {
        let ended = self.runtime()?.counters_near_limits().run(|world| {
            for seed in self.first_seed.. {
                let Some(outstanding) = progress.run(seed, world)? else { break };
                world.fence()?;
                assert_all_ran(&outstanding);
            }
            Ok(())
        });
        ended.map(drop)
    }
}

impl fmt::Display for Job {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.processes > 1 {
            write!(f, "{} MPI processes of ", self.processes)?;
        }
        let runs =
            if self.is_one_run { "all programs in one run" } else { "a run for each program" };
        write!(f, "{} threads, {runs}", self.threads())
    }
}
