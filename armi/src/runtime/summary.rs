//! The table that `ARMI_STATS=1` prints.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use crate::engine::observe::Record;

const BUSIEST: usize = 5;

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
}

impl fmt::Display for Summary<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let elapsed = self.0.iter().map(|record| record.elapsed).max().unwrap_or_default();
        writeln!(f, "armi: {} locations, {elapsed:.3?}", self.0.len())?;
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
        writeln!(f, "  {:<20}{:>15.1}", "calls a message", calls / messages.max(1.0))?;

        let mut methods = BTreeMap::<&str, (Duration, u64)>::new();
        for (name, (calls, time)) in self.0.iter().flat_map(|record| &record.methods) {
            let total = methods.entry(name).or_default();
            *total = (total.0 + *time, total.1 + calls);
        }
        let mut methods = Vec::from_iter(methods);
        methods.sort_by_key(|(_, load)| std::cmp::Reverse(*load));
        if !methods.is_empty() {
            writeln!(f, "  {:<20}{:>15}{:>15}", "busiest methods", "calls", "seconds")?;
        }
        methods.iter().take(BUSIEST).try_for_each(|(name, (time, calls))| {
            writeln!(f, "  {calls:>35}{:>15.6}  {name}", time.as_secs_f64())
        })
    }
}
