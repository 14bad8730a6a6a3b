//! The report that `ARMI_STATS=1` prints.

mod advice;
mod lines;

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use crate::engine::observe::{Record, SpanLoad};
use crate::error::Ranks;
use lines::Line;

/// The most rows in the tables of lines and of spans.
const MOST_ROWS: usize = 12;
const MOST_PROCESSES: usize = 32;
const LONGEST_NAME: usize = 60;
const WIDTH: usize = 100;

pub(super) struct Summary<'a>(pub &'a [Record]);

impl Summary<'_> {
    fn row(
        &self,
        f: &mut fmt::Formatter<'_>,
        name: &str,
        decimals: usize,
        value: impl Fn(&Record) -> f64,
    ) -> Result<f64, fmt::Error> {
        let values = || self.0.iter().map(|record| (value(record), record.rank));
        let total: f64 = values().map(|(value, _)| value).sum();
        let least = values().map(|(value, _)| value).fold(f64::INFINITY, f64::min);
        let (most, busiest) =
            values().fold((0.0, 0), |best, next| if next.0 > best.0 { next } else { best });
        let imbalance = if total > 0.0 { most * self.0.len() as f64 / total } else { 1.0 };
        writeln!(
            f,
            "  {name:<20}{total:>15.decimals$}{least:>15.decimals$}{most:>15.decimals$}{busiest:>9}{imbalance:>10.2}x"
        )?;
        Ok(total)
    }

    fn totals(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "  {:<20}{:>15}{:>15}{:>15}{:>9}{:>11}",
            "", "total", "least", "most", "on rank", "imbalance"
        )?;
        let calls = self.row(f, "calls sent", 0, |r| r.stats.calls_sent as f64)?;
        self.row(f, "calls run", 0, |r| r.stats.calls_run as f64)?;
        let messages = self.row(f, "messages", 0, |r| r.stats.messages_sent as f64)?;
        self.row(f, "bytes", 0, |r| r.stats.bytes_sent as f64)?;
        self.row(f, "peak buffered bytes", 0, |r| r.stats.peak_buffered_bytes as f64)?;
        self.row(f, "seconds busy", 6, |r| r.elapsed.saturating_sub(r.waiting).as_secs_f64())?;
        self.row(f, "seconds waiting", 6, |r| r.waiting.as_secs_f64())?;
        writeln!(f, "  {:<20}{:>15.1}", "calls a message", calls / messages.max(1.0))
    }

    /// The time of all locations together.
    fn total_time(&self) -> Duration {
        self.0.iter().map(|record| record.elapsed).sum()
    }

    /// The columns that lines and spans share. The times are those of all locations together.
    fn times(&self, running: Duration, waiting: Duration) -> String {
        let total = self.total_time().max(Duration::from_nanos(1));
        let share = 100.0 * (running + waiting).div_duration_f64(total);
        let [running, waiting] =
            [running, waiting].map(|it| it.as_secs_f64() / self.0.len() as f64);
        format!("{share:>7.1}%{running:>12.6}{waiting:>12.6}")
    }

    fn lines(&self, f: &mut fmt::Formatter<'_>, lines: &[Line]) -> fmt::Result {
        writeln!(
            f,
            "\nTime by source line (seconds are the mean of the locations, and calls their sum)"
        )?;
        writeln!(f, "{:>8}{:>12}{:>12}{:>12}  line", "share", "running", "waiting", "calls")?;
        let total = self.total_time();
        // There is some code before every line, and nearly always too little to be worth a row.
        let is_slight = |line: &Line| line.calls.is_none() && line.time() * 100 <= total;
        let (mut rest, mut shown): (Vec<_>, Vec<_>) =
            lines.iter().partition(|line| is_slight(line));
        rest.extend(shown.drain(shown.len().min(MOST_ROWS)..));
        let width = shown.iter().map(|line| line.site.chars().count()).max().unwrap_or(0);
        for line @ Line { site, what, .. } in shown {
            let calls = line.calls.map(|calls| calls.to_string()).unwrap_or_default();
            writeln!(
                f,
                "{}{calls:>12}  {site:<width$}  {what}",
                self.times(line.running, line.waiting())
            )?;
        }
        if !rest.is_empty() {
            let running = rest.iter().map(|line| line.running).sum();
            let times = self.times(running, rest.iter().map(|line| line.waiting()).sum());
            writeln!(f, "{times}{:>12}  all the rest", "")?;
        }
        Ok(())
    }

    fn spans(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut spans = BTreeMap::<&str, SpanLoad>::new();
        for (name, load) in self.0.iter().flat_map(|record| &record.spans) {
            spans.entry(name).or_default().add(*load);
        }
        if spans.is_empty() {
            return Ok(());
        }
        let mut spans = Vec::from_iter(spans);
        spans.sort_by_key(|(_, load)| Reverse(load.time));
        writeln!(f, "\nTime by span (a span includes those inside it)")?;
        writeln!(f, "{:>8}{:>12}{:>12}{:>12}  name", "share", "running", "waiting", "count")?;
        for (name, SpanLoad { count, time, waiting }) in spans.iter().take(MOST_ROWS) {
            // The name may come from the program's input, and must not steer the terminal.
            let shown =
                name.chars().take(LONGEST_NAME).map(|c| if c.is_control() { ' ' } else { c });
            let times = self.times(time.saturating_sub(*waiting), *waiting);
            writeln!(f, "{times}{count:>12}  {}", String::from_iter(shown))?;
        }
        if spans.len() > MOST_ROWS {
            writeln!(f, "{:>44}  and {} more", "", spans.len() - MOST_ROWS)?;
        }
        Ok(())
    }

    /// The system counts memory by process, so the ranks of one process have one figure.
    fn memory(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut processes = BTreeMap::<_, (Vec<usize>, u64)>::new();
        for record in self.0 {
            let Some(bytes) = record.peak_memory else { continue };
            let (ranks, peak) = processes.entry(record.clock).or_default();
            ranks.push(record.rank);
            *peak = bytes.max(*peak);
        }
        let mut processes = Vec::from_iter(processes.into_values());
        processes.iter_mut().for_each(|(ranks, _)| ranks.sort_unstable());
        processes.sort_by_key(|(ranks, bytes)| (Reverse(*bytes), ranks[0]));
        let Some(&(_, least)) = processes.last() else { return Ok(()) };
        let mebibytes = |bytes: u64| bytes as f64 / f64::from(1 << 20);
        writeln!(f, "\nPeak memory")?;
        for (ranks, bytes) in processes.iter().take(MOST_PROCESSES) {
            let shared = if ranks.len() > 1 { " together, in one process" } else { "" };
            writeln!(f, "{:>12.1} MiB  {}{shared}", mebibytes(*bytes), Ranks(ranks))?;
        }
        if processes.len() > MOST_PROCESSES {
            let more = processes.len() - MOST_PROCESSES;
            writeln!(f, "{:>12.1} MiB  the least of {more} more processes", mebibytes(least))?;
        }
        Ok(())
    }

    fn advice(&self, f: &mut fmt::Formatter<'_>, lines: &[Line]) -> fmt::Result {
        let mut advice = advice::advice(self.0, lines, self.total_time());
        if cfg!(debug_assertions) && !self.0.iter().any(|record| record.is_simulated) {
            advice.push(
                "This is a debug build. Build with `--release` before you trust these times."
                    .into(),
            );
        }
        if !advice.is_empty() {
            writeln!(f, "\nAdvice")?;
        }
        advice.iter().try_for_each(|paragraph| write_item(f, paragraph))
    }
}

/// Writes an item of a list, wrapped at `WIDTH`.
fn write_item(f: &mut fmt::Formatter<'_>, text: &str) -> fmt::Result {
    let mut line = "  -".to_owned();
    for word in text.split(' ') {
        if line.len() + 1 + word.len() > WIDTH && line.len() > 3 {
            writeln!(f, "{line}")?;
            line = "   ".to_owned();
        }
        line.extend([" ", word]);
    }
    writeln!(f, "{line}")
}

impl fmt::Display for Summary<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let elapsed = self.0.iter().map(|record| record.elapsed).max().unwrap_or_default();
        writeln!(f, "armi: {} locations, {elapsed:.3?}", self.0.len())?;
        self.totals(f)?;
        let lines = lines::lines(self.0);
        self.lines(f, &lines)?;
        self.spans(f)?;
        self.memory(f)?;
        self.advice(f, &lines)
    }
}
