//! Running all of a binary's cases in one job under `mpirun`.
//!
//! The test starts its own binary with its own name as the filter. Each process of the job finds
//! [`JOB_LOCATIONS`] set, and runs the cases in the order of their names.

use std::{env, fs, process};

use crate::case::{Case, Pace};
use crate::mode::{MpiMode, Transport, Tuning};
use crate::{Program, Setup};

const JOB_LOCATIONS: &str = "TEST_JOB_LOCATIONS";
const FINISHED: &str = "this process has finished its cases";

/// The body of the test at `test_path`: starts the jobs of a mode or, inside one, takes part in it.
pub fn run_under_mpirun(test_path: &str, mode: MpiMode, pace: Pace) {
    let cases = selected_cases(pace);
    if let Ok(locations) = env::var(JOB_LOCATIONS) {
        take_part(&cases, locations.parse().expect("a number of locations"));
    }
    if cases.is_empty() {
        return;
    }
    let (_binary, test) = test_path.split_once("::").expect("a path that starts with the crate");
    for (processes, threads) in mode.shapes() {
        let mut job = Program::this_test(test)
            .env(JOB_LOCATIONS, (processes * threads).to_string())
            .time_limit(pace.time_limit())
            .mpirun(processes);
        if threads > 1 {
            job = job.env("ARMI_THREADS", threads.to_string());
        }
        for (name, value) in mode.settings() {
            job = job.env(name, value);
        }
        if mode == MpiMode::Tcp {
            job = job.over_tcp();
        }
        let output = job.run();
        output.assert_success();
        assert_eq!(output.stdout.matches(FINISHED).count(), processes, "{output}");
        // The runtime only warns of a setting that it does not know, and the mode would test nothing.
        assert!(
            !output.stderr.lines().any(|line| line.contains("warning") && line.contains("ARMI_")),
            "{output}"
        );
    }
}

fn selected_cases(pace: Pace) -> Vec<&'static Case> {
    let filter = env::var("TEST_CASE").unwrap_or_default();
    let all = inventory::iter::<Case>.into_iter();
    let mut cases: Vec<_> =
        all.filter(|case| case.pace == pace && case.name.contains(&filter)).collect();
    cases.sort_by_key(|case| case.name);
    cases
}

fn take_part(cases: &[&Case], locations: usize) -> ! {
    let (rank, size) =
        armi::Runtime::from_env().unwrap().run(|world| Ok((world.rank(), world.size()))).unwrap()
            [0];
    assert_eq!(size, locations, "the binary was built for another MPI than mpirun's");
    let is_first = rank == 0;
    for (index, case) in cases.iter().enumerate() {
        let dir = env::temp_dir().join(format!("case-{index}"));
        fs::create_dir_all(&dir).expect("a temporary folder");
        let setup = Setup::new(Transport::Mpi, Tuning::Default, locations, dir);
        if is_first {
            eprintln!("running {}", case.name);
        }
        (case.body)(&setup);
    }
    println!("{FINISHED}");
    process::exit(0)
}
