//! Programs in which locations die: in the simulator, on threads, and as processes that are killed.

use std::{env, fs, process, thread};

use armi::{Result, Runtime};

use crate::Program;
use crate::case::OnGroup;

const IN_JOB: &str = "TEST_IN_JOB";
const SURVIVED: &str = "this process has survived";

/// The running test as a program, each of whose processes runs `main` and exits as a program would.
///
/// What the test does before this call happens in every process too.
pub fn job(main: impl FnOnce() -> Result<()>) -> Program {
    if env::var_os(IN_JOB).is_none() {
        let test = thread::current();
        return Program::this_test(test.name().expect("a test's thread")).env(IN_JOB, "1");
    }
    match main() {
        Ok(()) => println!("{SURVIVED}"),
        Err(error) => {
            eprintln!("Error: {error}");
            process::exit(1);
        }
    }
    process::exit(0)
}

impl crate::Output {
    /// Panics unless a [`job`] has succeeded, and this many of its processes have got to their end.
    #[track_caller]
    pub fn assert_survivors(&self, processes: usize) -> &Self {
        assert_eq!(self.survivors(), processes, "{self}");
        self
    }

    #[track_caller]
    fn survivors(&self) -> usize {
        self.assert_success().stdout.matches(SURVIVED).count()
    }
}

/// Runs `program` on a few seeds of the simulator, and on threads.
pub fn die_in_process<S>(program: impl OnGroup<S>, locations: usize, survivors: &[usize]) {
    // The simulator schedules every location in time, so only the first count is right there.
    let simulated = (0..5).map(|seed| (Runtime::simulated(locations, seed), &survivors[..1]));
    for (runtime, survivors) in simulated.chain([(Runtime::threads(locations), survivors)]) {
        let (label, dir) = (format!("{runtime:?}"), tempfile::tempdir().expect("a folder"));
        let results = runtime.resilient(true).run(|world| program.call(world, dir.path()));
        let count = results.map(|results| results.len());
        assert!(count.as_ref().is_ok_and(|count| survivors.contains(count)), "{count:?}: {label}");
    }
}

/// Runs `program` on Open MPI 5, with and without shared memory.
pub fn die_as_processes<S>(program: impl OnGroup<S>, locations: usize, survivors: &[usize]) {
    let job = job(|| {
        let dir = env::temp_dir().join("case");
        fs::create_dir_all(&dir)?;
        Runtime::from_env()?.run(|world| program.call(world, &dir)).map(drop)
    });
    for shm in ["1", "0"] {
        let output = job.clone().env("ARMI_SHM", shm).mpirun_ulfm(locations).run();
        assert!(survivors.contains(&output.survivors()), "{output}");
    }
}

/// Makes two tests of each function in a list of `function: SURVIVORS of LOCATIONS`, which has one
/// of the shapes of [`OnGroup`] and calls `Group::die`. One test is in `in_process`. The other is in
/// `real_kills`, and `scripts/test.sh --full kills` runs it.
///
/// If real timing can change how many survive, write `2 | 1 of 5`, with the simulator's count first.
#[macro_export]
macro_rules! with_deaths {
    ($($program:ident: $($survivors:literal)|+ of $locations:literal),+ $(,)?) => {
        mod in_process {
            $(#[test]
            fn $program() {
                $crate::internal::die_in_process(super::$program, $locations, &[$($survivors),+]);
            })+
        }

        #[cfg(feature = "mpi")]
        mod real_kills {
            $(#[test]
            #[ignore = "needs Open MPI 5"]
            fn $program() {
                $crate::internal::die_as_processes(super::$program, $locations, &[$($survivors),+]);
            })+
        }
    };
}
