//! The warning for collectives that members call in different orders.

use testkit::Program;

use super::scenario;
use crate::support::assert_mentions;

fn where_it_is_checked(name: &str) -> Vec<Program> {
    let mut programs = vec![scenario(name).env("ARMI_SIMULATE", "5")];
    programs.extend(cfg!(debug_assertions).then(|| scenario(name).env("ARMI_THREADS", "4")));
    programs
}

#[test]
fn opposite_orders_get_one_warning_that_names_both_lines() {
    for program in where_it_is_checked("opposite orders") {
        let output = program.run();
        let warnings = Vec::from_iter(output.assert_success().stderr.lines());
        assert_eq!(warnings.len(), 2, "{output}");
        assert_mentions(&warnings[0], &["`all_reduce`", "call_order.rs:7:", "call_order.rs:8:"]);
        assert_mentions(&warnings[1], &["objects", "call_order.rs:9:", "call_order.rs:10:"]);
    }
}

#[test]
fn different_lines_for_one_collective_get_none() {
    for program in where_it_is_checked("lines of their own") {
        let output = program.run();
        assert_eq!(output.assert_success().stderr, "");
    }
}
