//! Writes a trace in the JSON format of Chrome's tracer, which Perfetto opens.
//!
//! A node is a process of the trace, and a location a thread of it.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::time::Duration;

use serde_json::{Value, json};

use crate::engine::observe::{Activity, Record, TraceEvent};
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
        file.flush()
    });
    written.map_err(|error| {
        Error::new(
            ErrorKind::Io,
            format_args!("cannot write the trace (ARMI_TRACE) to {}: {error}", path.display()),
        )
    })
}

fn micros(time: Duration) -> f64 {
    time.as_nanos() as f64 / 1e3
}

/// A message's sender, receiver and number, and which end of it this is.
fn message_of(record: &Record, event: &TraceEvent) -> Option<((usize, usize, u64), bool)> {
    let TraceEvent::Message { is_sent, peer, number, .. } = *event else { return None };
    Some((if is_sent { (record.rank, peer, number) } else { (peer, record.rank, number) }, is_sent))
}

fn events(records: &[Record]) -> impl Iterator<Item = Value> {
    // An arrow needs both its ends, and either may lie past the cut.
    let mut ends = BTreeMap::<_, u8>::new();
    for record in records {
        record
            .events
            .iter()
            .filter_map(|event| message_of(record, event))
            .for_each(|(key, _)| *ends.entry(key).or_default() += 1);
    }
    let arrows: BTreeMap<_, usize> =
        ends.into_iter().filter(|(_, ends)| *ends == 2).map(|(key, _)| key).zip(1..).collect();
    records.iter().flat_map(move |record| {
        let mut events = vec![
            json!({"ph": "M", "name": "process_name", "args": {"name": format!("node {}", record.node)}}),
            json!({"ph": "M", "name": "thread_name", "args": {"name": format!("rank {}", record.rank)}}),
        ];
        for event in &record.events {
            match event {
                TraceEvent::Span { activity, name, start, end } => {
                    let (category, args) = match activity {
                        Activity::Wait => ("wait", json!({})),
                        Activity::Collective => ("collective", json!({})),
                        Activity::Methods { calls } => ("methods", json!({"calls": calls})),
                        Activity::User => ("user", json!({})),
                    };
                    let name: String = name.chars().take(LONGEST_NAME).collect();
                    events.push(json!({"ph": "X", "cat": category, "name": name, "ts": micros(*start), "dur": micros(*end - *start), "args": args}));
                }
                TraceEvent::Message { is_sent, peer, time, .. } => {
                    let name = format!("{} rank {peer}", if *is_sent { "to" } else { "from" });
                    events.push(json!({"ph": "X", "cat": "message", "name": name, "ts": micros(*time), "dur": 0}));
                    if let Some(id) = message_of(record, event).and_then(|(key, _)| arrows.get(&key)) {
                        let phase = if *is_sent { "s" } else { "f" };
                        events.push(json!({"ph": phase, "bp": "e", "cat": "message", "name": "message", "id": id, "ts": micros(*time)}));
                    }
                }
            }
        }
        events.extend(record.cut_at.map(|time| json!({"ph": "i", "s": "t", "name": "the trace is full from here", "ts": micros(time)})));
        events.into_iter().map(|mut event| {
            // Perfetto takes id 0 for the kernel's idle task.
            (event["pid"], event["tid"]) = ((record.node + 1).into(), (record.rank + 1).into());
            event
        })
    })
}
