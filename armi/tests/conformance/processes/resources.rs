//! The memory and the processor time of whole processes, as Linux counts them.
#![cfg(target_os = "linux")]

use std::time::Duration;

use testkit::Program;

use super::on_real_transports;

fn measure(program: Program) -> u64 {
    program.run().assert_success().stdout.trim().parse().unwrap()
}

#[test]
fn an_idle_location_sleeps() {
    for program in on_real_transports("idle", 2) {
        let percent = measure(program.clone());
        assert!(percent < 25, "on a core for {percent}% of a wait: {program}");
    }
}

/// Unbounded, the longer flood would need `576 * calls` bytes more.
fn assert_same_peak(program: Program, calls: u64) {
    let [short, long] =
        [calls, 10 * calls].map(|calls| measure(program.clone().env("CALLS", calls.to_string())));
    assert!(
        long <= short + short / 10 + 2048,
        "{short} KiB, and {long} KiB for ten times the calls: {program}"
    );
}

#[test]
fn ten_times_the_calls_take_the_same_memory_behind_a_relay() {
    for program in on_real_transports("flood", 3) {
        assert_same_peak(program.env("ARMI_MEMORY", "262144"), 20_000);
    }
}

#[test]
#[ignore = "slow"]
fn ten_times_the_calls_take_the_same_memory_with_the_default_budget() {
    for program in on_real_transports("flood", 3) {
        assert_same_peak(program, 3_000_000);
    }
}

#[test]
#[ignore = "slow, and takes up to 10 GiB"]
fn an_argument_and_a_reply_past_2_gib_arrive() {
    for program in on_real_transports("huge", 2) {
        let output = program.time_limit(Duration::from_secs(600)).run();
        assert_eq!(output.assert_success().stdout, "both arrived\n");
    }
}
