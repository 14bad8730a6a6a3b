//! One binary picks its transport from how it was started, and checks its settings.

use testkit::{Build, Program};

use super::{on_four_locations, scenario};
use crate::support::assert_mentions;

#[track_caller]
fn assert_census(program: Program, locations: usize, processes: usize) {
    // Across two nodes, ranks are dealt to them in turn.
    let nodes =
        std::env::var("TEST_NODES").map_or(1, |nodes| nodes.parse().unwrap()).min(processes);
    let output = program.run();
    let expected = format!("{locations} locations in {processes} processes on {nodes} nodes\n");
    assert_eq!(output.assert_success().stdout, expected, "{output}");
}

#[test]
fn alone_it_has_a_thread_for_each_core_or_as_many_as_it_is_told() {
    assert_census(scenario("census"), std::thread::available_parallelism().unwrap().get(), 1);
    assert_census(scenario("census").env("ARMI_THREADS", "5"), 5, 1);
}

#[cfg(feature = "mpi")]
#[test]
fn under_mpirun_it_has_one_location_a_process_or_as_many_as_it_is_told() {
    assert_census(scenario("census").mpirun(1), 1, 1);
    assert_census(scenario("census").mpirun(3), 3, 3);
    assert_census(scenario("census").env("ARMI_THREADS", "2").mpirun(3), 6, 3);
}

#[cfg(feature = "mpi")]
#[test]
fn under_mpirun_shared_memory_or_a_communication_thread_sends_while_the_sender_computes() {
    let sends = |shm, thread| {
        let dir = tempfile::tempdir().unwrap();
        let program = scenario("send and compute").env("SIGN", dir.path().join("sign"));
        let program = program.env("ARMI_SHM", shm).env("ARMI_COMM_THREAD", thread);
        program.mpirun(2).over_tcp().run().assert_success();
    };
    sends("0", "1");
    if std::env::var_os("TEST_NODES").is_none() {
        sends("1", "0");
    }
}

#[test]
fn run_can_be_called_again() {
    for program in on_four_locations("census twice") {
        let output = program.run();
        assert_eq!(output.assert_success().stdout.matches("4 locations").count(), 2, "{output}");
    }
}

#[test]
fn armi_simulate_replays_a_seed_and_seeds_differ() {
    let simulate = |setting| {
        scenario("arrivals").env("ARMI_SIMULATE", setting).run().assert_success().stdout.clone()
    };
    assert_eq!(simulate("6:1"), simulate("6:1"));
    assert_ne!(simulate("6:1"), simulate("6:2"));
    assert_eq!(simulate("6"), simulate("6"));
}

#[cfg(feature = "mpi")]
#[test]
fn under_mpirun_an_application_can_hand_over_its_own_communicator() {
    let output = scenario("own communicator").mpirun(5).run();
    assert_eq!(
        output.assert_success().stdout.matches("the application goes on").count(),
        5,
        "{output}"
    );
}

#[test]
fn a_build_without_mpi_refuses_to_be_one_of_several_ranks() {
    let without_mpi = Build::of("--test", "scenarios", false).program().env("SCENARIO", "census");
    let mut launched = vec![
        without_mpi.clone().env("OMPI_COMM_WORLD_SIZE", "2").env("OMPI_COMM_WORLD_RANK", "0"),
        without_mpi.clone().env("PMI_SIZE", "2").env("PMI_RANK", "0"),
        without_mpi.clone().env("PMI_ID", "1").env("PMI_PORT", "localhost:1"),
        without_mpi.clone().env("ALPS_APP_PE", "1"),
        without_mpi.clone().env("MV2_COMM_WORLD_RANK", "0").env("MV2_COMM_WORLD_SIZE", "2"),
        without_mpi.clone().env("FLUX_TASK_RANK", "1").env("PALS_RANKID", "1"),
        without_mpi.clone().env("ARMI_MPI", "1"),
    ];
    launched.extend(cfg!(feature = "mpi").then(|| without_mpi.clone().mpirun(2)));
    for program in launched {
        let output = program.run();
        assert!(output.code == Some(1) && output.stdout.is_empty(), "{output}");
        assert!(output.stderr.contains("--features mpi"), "{output}");
    }
    without_mpi.clone().env("ALPS_APP_PE", "0").run().assert_success();
    without_mpi.env("PMI_SIZE", "1").env("PMI_RANK", "0").run().assert_success();
}

#[test]
fn armi_mpi_0_ignores_the_launcher() {
    let launched = scenario("census").env("PMI_SIZE", "2").env("PMI_RANK", "0");
    assert_census(launched.clone().env("ARMI_MPI", "0").env("ARMI_THREADS", "3"), 3, 1);
    assert_census(launched.env("ARMI_MPI", "0").env("ARMI_SIMULATE", "1"), 1, 1);
}

#[cfg(feature = "mpi")]
#[test]
fn under_mpirun_armi_mpi_1_overrules_what_a_launcher_seems_to_say() {
    let misled = started_by(&["env", "OMPI_COMM_WORLD_RANK=0", "OMPI_COMM_WORLD_SIZE=5"], "census");
    let output = misled.clone().mpirun(2).run();
    assert!(output.code != Some(0) && output.stderr.contains("but MPI sees 2"), "{output}");
    assert_census(misled.env("ARMI_MPI", "1").mpirun(2), 2, 2);
}

#[cfg(feature = "mpi")]
#[test]
fn a_launcher_that_mpi_does_not_know_is_refused_even_if_it_gives_no_size() {
    let output = scenario("census").env("ALPS_APP_PE", "1").env("OMPI_MCA_pml", "ob1").run();
    assert!(output.code == Some(1) && output.stdout.is_empty(), "{output}");
    assert_mentions(&output.stderr, &["at least 2 processes, but MPI sees 1", "aprun"]);
}

#[test]
fn a_command_at_the_shell_of_a_slurm_step_runs_alone() {
    let in_step = scenario("census").env("SLURM_STEP_NUM_TASKS", "4").env("SLURM_PROCID", "0");
    assert_census(in_step.env("SLURM_PTY_PORT", "1").env("ARMI_THREADS", "3"), 3, 1);
}

/// The scenario, with a command in front that changes what its process is given.
fn started_by(command: &[&str], name: &str) -> Program {
    Program::new(command[0]).args(&command[1..]).arg(scenario(name).path()).env("SCENARIO", name)
}

#[cfg(target_os = "linux")]
#[test]
fn threads_that_are_bound_to_too_few_cores_get_one_warning() {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let cores = status.split_once("Cpus_allowed_list:").unwrap().1.trim_start();
    let (first, rest) = cores.split_at(cores.find([',', '-', '\n']).unwrap());
    // With one core in all, no binding is to blame.
    let expected = usize::from(!rest.starts_with('\n'));
    let bound = started_by(&["taskset", "--cpu-list", first], "census twice");
    let mut programs = vec![bound.clone()];
    programs.extend(cfg!(feature = "mpi").then(|| bound.mpirun(2)));
    for program in programs {
        for (threads, expected) in [("1", 0), ("2", expected)] {
            let output = program.clone().env("ARMI_THREADS", threads).run();
            let warnings = output.assert_success().stderr.matches("but is bound to 1 core,");
            assert_eq!(warnings.count(), expected, "{output}");
        }
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_ulimit_bounds_the_memory_of_a_process() {
    for limit in ["--as=1000000000", "--data=1000000000"] {
        let output = started_by(&["prlimit", limit], "memory").env("ARMI_THREADS", "2").run();
        let (memory, free) = output.assert_success().stdout.trim().split_once(' ').unwrap();
        let [memory, free] = [memory, free].map(|bytes| bytes.parse::<u64>().unwrap());
        assert!(memory == 500_000_000 && (1..memory).contains(&free), "{output}");
    }
}

#[test]
fn a_setting_past_its_limit_is_refused_with_that_limit() {
    for (variable, value, limit) in [
        ("ARMI_SIMULATE", "16384", "8192"),
        ("ARMI_THREADS", "16384", "8192"),
        ("ARMI_THREADS", "0", "from 1"),
        ("ARMI_BUFFER", "9M", "8388608"),
        ("ARMI_BUFFER", "0", "from 1"),
        ("ARMI_MEMORY", "0", "1024"),
        ("ARMI_MEMORY", "4000000000G", "2305843009213693951"),
        ("ARMI_GRACE", "1e300", "1e19"),
    ] {
        let output = scenario("census").env(variable, value).run();
        assert_eq!(output.code, Some(1), "{output}");
        assert_mentions(&output.stderr, &[variable, limit]);
    }
}

#[test]
fn a_bad_setting_is_an_error_that_names_the_variable() {
    let bad: [(&str, &[&str]); 12] = [
        ("ARMI_MPI", &["2", "yes"]),
        ("ARMI_STARTUP", &["0", "soon"]),
        ("ARMI_THREADS", &["0", "-1", "two", "2.5", "99999999999999999999"]),
        ("ARMI_SHM", &["2", "maybe"]),
        ("ARMI_COMM_THREAD", &["2"]),
        ("ARMI_BUFFER", &["big", "-4"]),
        ("ARMI_MEMORY", &["lots", "0"]),
        ("ARMI_SIMULATE", &["0", "4:x", ":3", "4:1:2"]),
        ("ARMI_STATS", &["2"]),
        ("ARMI_ROUTE", &["far"]),
        ("ARMI_GRACE", &["-1", "soon", "NaN", "1e300"]),
        ("ARMI_TRACE", &["/no/such/folder/trace.json"]),
    ];
    for (variable, values) in bad {
        for value in values {
            let output = scenario("census").env(variable, value).run();
            assert!(output.code == Some(1) && output.stderr.contains(variable), "{output}");
            assert!(output.stdout.is_empty(), "it is refused before the run: {output}");
        }
    }
}

#[test]
fn an_unknown_setting_is_one_warning() {
    for program in on_four_locations("census") {
        let output = program.env("ARMI_THRAEDS", "2").run();
        let warnings =
            output.assert_success().stderr.lines().filter(|line| line.contains("ARMI_THRAEDS"));
        assert_eq!(warnings.filter(|line| line.contains("warning")).count(), 1, "{output}");
    }
}
