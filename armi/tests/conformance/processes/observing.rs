//! `ARMI_STATS` and `ARMI_TRACE`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde_json::Value;

use super::{on_four_locations, scenario};
use crate::support::assert_mentions;

#[test]
fn a_run_is_silent_unless_asked() {
    let output = scenario("traffic").env("ROUNDS", "3").run();
    assert!(output.assert_success().stdout.is_empty() && output.stderr.is_empty(), "{output}");
}

#[test]
fn stats_print_one_table_for_the_whole_job() {
    for program in on_four_locations("traffic") {
        let output = program.env("ROUNDS", "2").env("ARMI_STATS", "1").run();
        assert!(
            output.assert_success().stdout.is_empty(),
            "results and statistics do not mix: {output}"
        );
        assert_mentions(
            &output.stderr,
            &["calls", "800", "messages", "bytes", "calls a message", "waiting", "imbalance"],
        );
        assert_eq!(
            output.stderr.matches("scenarios::tally").count(),
            1,
            "the busiest method: {output}"
        );
    }
}

#[test]
fn stats_have_the_spans_and_the_memory_of_each_process() {
    for program in on_four_locations("traffic") {
        let output = program.env("ROUNDS", "2").env("ARMI_STATS", "1").run();
        assert_mentions(&output.assert_success().stderr, &[" 8  a \"round\""]);
        let ranks = output.stderr.lines().filter_map(|line| line.split_once(" MiB  "));
        let counts = ranks.map(|(mebibytes, ranks)| {
            assert!(mebibytes.trim().parse::<f64>().unwrap() > 1.0, "{output}");
            let range = ranks.split(' ').nth(1).unwrap();
            let (first, last) = range.split_once('-').unwrap_or((range, range));
            last.parse::<usize>().unwrap() + 1 - first.parse::<usize>().unwrap()
        });
        assert_eq!(counts.sum::<usize>(), 4, "{output}");
    }
}

fn events(trace: &Path) -> Vec<Value> {
    let mut json: Value = serde_json::from_slice(&std::fs::read(trace).unwrap()).unwrap();
    serde_json::from_value(json["traceEvents"].take()).unwrap()
}

#[test]
fn a_trace_has_a_track_for_each_location_and_arrows_between_them() {
    for program in on_four_locations("traffic") {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("trace.json");
        program.clone().env("ROUNDS", "2").env("ARMI_TRACE", &path).run().assert_success();
        assert_eq!(std::fs::read_dir(dir.path()).unwrap().count(), 1, "one file: {program}");

        let events = events(&path);
        for name in ["a \"round\"", "fence", "tally"] {
            let named = events
                .iter()
                .filter(|event| event["name"].as_str().is_some_and(|full| full.contains(name)));
            let tracks: BTreeSet<_> =
                named.map(|event| (event["pid"].as_u64(), event["tid"].as_u64())).collect();
            assert_eq!(tracks.len(), 4, "tracks with {name}: {program}");
        }
        let times = |phase: &str| -> BTreeMap<String, f64> {
            let ends = events.iter().filter(|event| event["ph"] == phase);
            ends.map(|event| (event["id"].to_string(), event["ts"].as_f64().unwrap())).collect()
        };
        let (starts, ends) = (times("s"), times("f"));
        assert!(starts.len() >= 8, "{program}");
        assert!(starts.keys().eq(ends.keys()), "each arrow has both ends: {program}");
        let backwards = starts.iter().filter(|(id, start)| ends[*id] <= **start).count();
        assert_eq!(backwards, 0, "arrows that run backwards: {program}");
    }
}

#[test]
#[ignore = "slow"]
fn a_traces_size_is_bounded() {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("trace.json");
    // Some 20,000 rounds fill a trace.
    let [short, long] = ["40000", "120000"].map(|rounds| {
        scenario("traffic")
            .env("ARMI_THREADS", "2")
            .env("ROUNDS", rounds)
            .env("ARMI_TRACE", &path)
            .run()
            .assert_success();
        std::fs::metadata(&path).unwrap().len()
    });
    assert!(long < short + short / 5, "{short} bytes, and {long} for three times the run");
    assert!(!events(&path).is_empty());
}
