//! Writes a trace in the JSON format of Chrome's tracer, which Perfetto opens.
//!
//! A node is a process of the trace, and a location a thread of it.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::time::Duration;

use serde_json::{Value, json};

use super::clocks::{Clocks, EventId};
use crate::engine::observe::{Activity, Record, TraceEvent, function_name, method_name};
use crate::error::{Error, ErrorKind, Result};

/// The most characters of a name, so that the file's size is bounded too.
const LONGEST_NAME: usize = 160;

pub(super) fn write(path: &Path, records: &[Record]) -> Result<()> {
    let written = File::create(path).and_then(|file| {
        let mut file = BufWriter::new(file);
        file.write_all(b"{\"displayTimeUnit\":\"ns\",\"traceEvents\":[")?;
        for (index, event) in events(records).enumerate() {
            write!(file, "{}\n{event}", if index > 0 { "," } else { "" })?;
        }
        file.write_all(b"\n]}\n")?;
        let file = file.into_inner()?;
        // A network file system reports a full disk only here. A pipe cannot be synced.
        if file.metadata()?.is_file() { file.sync_data() } else { Ok(()) }
    });
    written.map_err(|error| {
        let message = format!("cannot write the trace (ARMI_TRACE) to {}: {error}", path.display());
        Error::new(ErrorKind::Io, message).with_source(error)
    })
}

fn micros(time: Duration) -> f64 {
    time.as_nanos() as f64 / 1e3
}

/// For each event that receives a message, the one that sent it. Either may lie past the cut.
fn sends(records: &[Record]) -> BTreeMap<EventId, EventId> {
    let (mut sent, mut received) = (BTreeMap::new(), Vec::new());
    for (position, record) in records.iter().enumerate() {
        for (index, event) in record.events.iter().enumerate() {
            let TraceEvent::Message { is_sent, peer, number, .. } = *event else { continue };
            if is_sent {
                sent.insert((record.rank, peer, number), (position, index));
            } else {
                received.push(((position, index), (peer, record.rank, number)));
            }
        }
    }
    received.into_iter().filter_map(|(event, key)| Some((event, *sent.get(&key)?))).collect()
}

/// The category, the name and the arguments of a span. `site` is the user's line for it.
fn describe(activity: Activity, name: &str, site: Option<&str>) -> (&'static str, String, Value) {
    let (mut name, mut args) = (name.to_owned(), json!({}));
    let category = match activity {
        Activity::Wait(_) => "wait",
        Activity::Collective => "collective",
        Activity::Operation => "operation",
        Activity::User => "user",
        Activity::Methods { calls } => {
            let by_line = site.filter(|_| function_name(&name).is_none());
            name = by_line.map_or_else(|| method_name(&name), |site| format!("calls from {site}"));
            args["calls"] = calls.into();
            "methods"
        }
    };
    if let Some(site) = site {
        args["line"] = site.into();
    }
    (category, name.chars().take(LONGEST_NAME).collect(), args)
}

fn events(records: &[Record]) -> impl Iterator<Item = Value> {
    let sends = sends(records);
    let clocks = Clocks::align(records, &sends);
    let arrows: BTreeMap<EventId, usize> = sends
        .into_iter()
        .zip(1..)
        .flat_map(|((end, start), id)| [(start, id), (end, id)])
        .collect();
    records.iter().enumerate().flat_map(move |(position, record)| {
        let mut events = vec![
            json!({"ph": "M", "name": "process_name", "args": {"name": format!("node {}", record.node)}}),
            json!({"ph": "M", "name": "thread_name", "args": {"name": format!("rank {}", record.rank)}}),
        ];
        let common = |index, time| clocks.common((position, index), time);
        // Of two spans that start together, Perfetto takes the first in the file for the outer one. That
        // one ended last, and so was recorded last.
        let is_span = |(_, event): &(usize, &TraceEvent)| matches!(event, TraceEvent::Span { .. });
        let recorded = || record.events.iter().enumerate();
        for (index, event) in recorded().rev().filter(is_span).chain(recorded().filter(|it| !is_span(it))) {
            match event {
                TraceEvent::Span { activity, name, line, start, end } => {
                    let site = line.and_then(|line| record.lines.get(line)).map(|line| &line.site[..]);
                    let (category, name, args) = describe(*activity, name, site);
                    let (start, end) = (common(index, *start), common(index, *end));
                    events.push(json!({"ph": "X", "cat": category, "name": name, "ts": micros(start), "dur": micros(end - start), "args": args}));
                }
                TraceEvent::Message { is_sent, peer, time, .. } => {
                    let name = format!("{} rank {peer}", if *is_sent { "to" } else { "from" });
                    let time = micros(common(index, *time));
                    events.push(json!({"ph": "X", "cat": "message", "name": name, "ts": time, "dur": 0}));
                    if let Some(id) = arrows.get(&(position, index)) {
                        let phase = if *is_sent { "s" } else { "f" };
                        events.push(json!({"ph": phase, "bp": "e", "cat": "message", "name": "message", "id": id, "ts": time}));
                    }
                }
            }
        }
        let cut_at = record.cut_at.map(|time| micros(common(record.events.len(), time)));
        events.extend(cut_at.map(|time| json!({"ph": "i", "s": "t", "name": "the trace is full from here", "ts": time})));
        events.into_iter().map(|mut event| {
            // Perfetto takes id 0 for the kernel's idle task.
            (event["pid"], event["tid"]) = ((record.node + 1).into(), (record.rank + 1).into());
            event
        })
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// A sender, a receiver, and the nanoseconds before the message leaves and on its way.
    type Message = (usize, usize, u64, u64);

    /// The records of one message after another. A clock is its offset and its rate.
    fn records(clocks: &[(u64, f64)], messages: &[Message]) -> Vec<Record> {
        let record = |rank| Record { rank, node: rank, clock: (rank, 1), ..Record::default() };
        let mut records = Vec::from_iter((0..clocks.len()).map(record));
        let (mut now, mut numbers) = (0, BTreeMap::new());
        for &(from, to, pause, delay) in messages.iter().filter(|message| message.0 != message.1) {
            let number = *numbers.entry((from, to)).and_modify(|number| *number += 1).or_insert(0);
            for (rank, peer, is_sent, step) in [(from, to, true, pause), (to, from, false, delay)] {
                now += step;
                let (offset, rate) = clocks[rank];
                let time = Duration::from_nanos(offset + (now as f64 * rate) as u64);
                records[rank].events.push(TraceEvent::Message { is_sent, peer, number, time });
            }
        }
        records
    }

    /// The nanoseconds from the start of each arrow to its end.
    fn delays(records: &[Record]) -> Vec<i64> {
        let mut delays = BTreeMap::<u64, i64>::new();
        for event in events(records).filter(|event| event["id"].is_u64()) {
            let time = (event["ts"].as_f64().unwrap() * 1e3).round() as i64;
            *delays.entry(event["id"].as_u64().unwrap()).or_default() +=
                if event["ph"] == "f" { time } else { -time };
        }
        delays.into_values().collect()
    }

    #[test]
    fn an_error_keeps_its_io_kind() {
        let folder = tempfile::tempdir().unwrap();
        let error = write(&folder.path().join("missing/trace.json"), &[]).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Io);
        assert_eq!(error.io_kind(), Some(std::io::ErrorKind::NotFound));
    }

    #[test]
    fn offsets_between_clocks_are_taken_out() {
        let messages =
            [(0, 1), (1, 0), (1, 2), (2, 1), (2, 0)].map(|(from, to)| (from, to, 70, 500));
        let clocks = [(40_000, 1.0), (0, 1.0), (9_000_000_000, 1.0)];
        assert_eq!(delays(&records(&clocks, &messages)), [500; 5]);
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 50, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
        })]

        #[test]
        fn no_arrow_runs_backwards_whatever_the_clocks_offsets_and_rates(
            clocks in prop::collection::vec((0..1_000_000u64, 0.5..2.0), 4),
            messages in prop::collection::vec((0..4usize, 0..4usize, 0..9000u64, 0..3u64), 0..40),
        ) {
            let delays = delays(&records(&clocks, &messages));
            prop_assert_eq!(delays.len(), messages.iter().filter(|m| m.0 != m.1).count());
            prop_assert!(delays.iter().all(|&delay| delay > 0), "{delays:?}");
        }
    }
}
