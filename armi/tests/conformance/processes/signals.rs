//! Real signals, which a rank of the job sends to its own process or to its launcher.

use super::{on_real_transports, scenario};

#[test]
fn a_signal_to_one_process_stops_all_ranks_at_one_step() {
    for (index, program) in on_real_transports("stop", 3).into_iter().enumerate() {
        let output = program.env("SIGNAL", ["TERM", "TERM", "USR1"][index]).run();
        assert_eq!(output.assert_success().stdout, "3 ranks stopped together\n");
    }
}

#[cfg(feature = "mpi")]
#[test]
fn mpirun_passes_sigusr1_on() {
    let program = scenario("stop").env("SIGNAL", "USR1").env("TO_LAUNCHER", "1");
    let output = program.env("ARMI_THREADS", "2").mpirun(2).run();
    assert_eq!(output.assert_success().stdout, "4 ranks stopped together\n");
}

/// Runs the scenario after the shell's commands in `before`, and prints its exit status.
fn signal_after_catching(before: &str) -> String {
    let script = format!("{before} $0; echo status $?");
    let shell = testkit::Program::new("sh").args(["-c", &script]).arg(scenario("stop").path());
    let shell = shell.env("SCENARIO", "signal after catching").env("SIGNAL", "TERM");
    shell.env("ARMI_THREADS", "2").run().stdout
}

#[test]
fn a_signal_that_nobody_catches_any_more_does_what_it_did_before() {
    assert_eq!(signal_after_catching(""), "status 143\n");
    let ignored = signal_after_catching("trap '' TERM;");
    assert_eq!(ignored, "still running\nstatus 0\n");
}

#[test]
fn a_late_signal_does_not_kill_a_job_that_has_agreed_to_stop() {
    let program = scenario("signal after stopping").env("SIGNAL", "TERM").env("ARMI_THREADS", "2");
    assert_eq!(program.run().assert_success().stdout, "2 ranks stopped together\nstill running\n");
}
