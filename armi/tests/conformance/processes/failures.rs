//! How a job that fails looks to the person who started it.

use testkit::Program;

use super::{on_four_locations, on_real_transports};

#[track_caller]
fn assert_fails(programs: Vec<Program>, status: i32, cause: &str) {
    for program in programs {
        let output = program.run();
        assert_eq!(output.code, Some(status), "{output}");
        assert_eq!(output.stderr.matches(cause).count(), 1, "the cause is printed once: {output}");
        assert!(output.stderr.contains("rank"), "{output}");
    }
}

#[test]
fn an_error_exits_with_1() {
    assert_fails(on_four_locations("error"), 1, "rank 3: out of cheese");
}

#[test]
fn an_error_of_the_programs_own_type_is_printed_once_with_its_chain() {
    let chain = "rank 3: cannot make lunch: cannot open the fridge: out of cheese";
    assert_fails(on_four_locations("anyhow"), 1, chain);
    let cut_off = on_real_transports("anyhow, and the others compute", 4).into_iter().take(2);
    assert_fails(cut_off.map(|program| program.env("ARMI_GRACE", "0.3")).collect(), 1, chain);
}

#[test]
fn a_panic_exits_with_101() {
    assert_fails(on_four_locations("panic"), 101, "out of cheese");
}

#[test]
fn a_panic_in_a_method_exits_with_101() {
    assert_fails(on_four_locations("panic in a method"), 101, "out of cheese");
}

#[test]
fn follow_on_panics_are_not_shown() {
    assert_fails(on_four_locations("error, and the others unwrap"), 1, "out of cheese");
}

#[test]
fn a_location_that_only_computes_is_cut_off() {
    for (name, status) in
        [("error, and the others compute", 1), ("panic, and the others compute", 101)]
    {
        let impatient =
            on_real_transports(name, 3).into_iter().map(|program| program.env("ARMI_GRACE", "0.3"));
        assert_fails(impatient.collect(), status, "out of cheese");
    }
}

#[test]
fn a_mismatch_is_reported_once() {
    assert_fails(on_four_locations("mismatch"), 1, "barrier");
}

#[test]
fn a_deadlock_is_reported_once() {
    assert_fails(on_four_locations("deadlock"), 1, "ranks 0-3");
}

#[test]
#[ignore = "slow, and needs a machine that is not overloaded"]
fn a_deadlock_is_proved_within_two_seconds() {
    for program in on_real_transports("deadlock", 8) {
        let output = program.run();
        assert!(
            output.stdout.trim().parse::<u64>().is_ok_and(|milliseconds| milliseconds < 2000),
            "{output}"
        );
    }
}

#[cfg(feature = "mpi")]
#[test]
fn a_lost_rank_fails_the_job() {
    for name in ["crash", "exit", "error after a run"] {
        let output = super::scenario(name).mpirun(3).run();
        assert_ne!(output.code, Some(0), "{output}");
    }
}
