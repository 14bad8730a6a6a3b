//! The warning for a read of the local piece while the location's own writes have not been fenced.

use testkit::Program;

use super::{on_four_locations, on_real_transports, scenario};
use crate::support::assert_mentions;

fn where_it_is_checked(name: &str) -> Vec<Program> {
    let routed = scenario(name).env("ARMI_SIMULATE", "9:3").env("ARMI_ROUTE", "4");
    let mut programs = vec![scenario(name).env("ARMI_SIMULATE", "1"), routed];
    programs.extend(on_four_locations(name).into_iter().filter(|_| cfg!(debug_assertions)));
    programs
}

#[test]
fn the_whole_job_warns_once_for_each_line() {
    for program in where_it_is_checked("early reads") {
        let output = program.run();
        let mut warnings = Vec::from_iter(output.assert_success().stderr.lines());
        warnings.sort_unstable();
        assert_eq!(warnings.len(), 3, "{output}");
        for (warning, (read, write)) in warnings.iter().zip([(15, 13), (18, 17), (22, 21)]) {
            let file = "armi/tests/scenarios/unfenced.rs";
            assert_mentions(
                warning,
                &[&format!("read at {file}:{read}:"), &format!("made at {file}:{write}:")],
            );
        }
    }
}

#[test]
fn a_run_that_fails_because_of_the_read_still_warns() {
    let output = scenario("early read and panic").env("ARMI_SIMULATE", "2").run();
    assert_mentions(&output.stderr, &["panicked", "have not been fenced"]);
}

#[test]
fn correct_reads_get_no_warning() {
    for program in where_it_is_checked("correct reads") {
        assert_eq!(program.run().assert_success().stderr, "", "{program}");
    }
}

#[test]
#[ignore = "slow"]
fn only_a_debug_build_checks_on_real_transports() {
    for program in on_real_transports("early reads", 2) {
        let output = program.run();
        assert_eq!(output.assert_success().stderr.is_empty(), !cfg!(debug_assertions), "{output}");
    }
}
