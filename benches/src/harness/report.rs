//! Results, as rows of a table and as lines of JSON.

use std::fs::OpenOptions;
use std::io::Write;

use armi::{Error, Result};
use serde::Serialize;

use super::Mode;
use super::options::Options;

/// What a time is divided by before it is shown.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Work {
    count: usize,
    unit: &'static str,
}

impl Work {
    /// The time is shown as it is.
    pub const WHOLE: Self = Self::each(1, "run");

    /// The time is shown for each of `count` things, such as the calls that one location makes.
    pub const fn each(count: usize, unit: &'static str) -> Self {
        Self { count, unit }
    }

    fn show(self, timings: Timings<'_>) -> String {
        let seconds = Summary::of(timings.seconds.to_vec()).median / self.count as f64;
        let units = [(1.0, "s"), (1e-3, "ms"), (1e-6, "µs"), (1e-9, "ns")];
        let (size, name) = units.into_iter().find(|unit| seconds >= unit.0).unwrap_or(units[3]);
        format!("{} {:.2} {name}/{}", timings.name, seconds / size, self.unit)
    }
}

/// Every time of one side, in the order measured.
#[derive(Clone, Copy, Serialize)]
pub(super) struct Timings<'a> {
    pub name: &'a str,
    pub seconds: &'a [f64],
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
struct Summary {
    median: f64,
    least: f64,
    greatest: f64,
}

impl Summary {
    fn of(mut values: Vec<f64>) -> Self {
        values.sort_by(f64::total_cmp);
        let last = values.len() - 1;
        let median = values[last / 2].midpoint(values[last.div_ceil(2)]);
        Self { median, least: values[0], greatest: values[last] }
    }
}

#[derive(Serialize)]
#[serde(untagged)]
enum Compared<'a> {
    Times { work: Work, ours: Timings<'a>, baseline: Timings<'a> },
    Other { ratio_to: &'a str },
}

#[derive(Serialize)]
pub(super) struct Row<'a> {
    ratio: Summary,
    target: Option<f64>,
    #[serde(flatten)]
    compared: Compared<'a>,
}

#[derive(Serialize)]
struct Record<'a> {
    kernel: &'a str,
    mode: Mode,
    ranks: usize,
    scale: f64,
    #[serde(flatten)]
    row: &'a Row<'a>,
}

impl<'a> Row<'a> {
    /// Ratios are taken within each round, so that a slow spell of the machine hits both sides.
    pub fn times(
        work: Work,
        ours: Timings<'a>,
        baseline: Timings<'a>,
        target: Option<f64>,
    ) -> Self {
        let ratios = ours.seconds.iter().zip(baseline.seconds).map(|(ours, theirs)| ours / theirs);
        let compared = Compared::Times { work, ours, baseline };
        Self { ratio: Summary::of(ratios.collect()), target, compared }
    }

    pub fn ratio(ratio_to: &'a str, ratio: f64, target: f64) -> Self {
        let compared = Compared::Other { ratio_to };
        Self { ratio: Summary::of(vec![ratio]), target: Some(target), compared }
    }

    pub fn write(&self, kernel: &str, ranks: usize, options: &Options) -> Result<()> {
        println!("{kernel:<30} {:<8} {}", options.mode.name(), self.text());
        let Some(path) = &options.json else { return Ok(()) };
        let record = Record { kernel, mode: options.mode, ranks, scale: options.scale, row: self };
        let line = serde_json::to_string(&record).map_err(Error::other)?;
        let file = OpenOptions::new().create(true).append(true).open(path);
        file.and_then(|mut file| writeln!(file, "{line}"))
            .map_err(|error| Error::other(format_args!("{}: {error}", path.display())))
    }

    fn text(&self) -> String {
        let Summary { median, least, greatest } = self.ratio;
        let spread = format!("{least:.2}-{greatest:.2}");
        let target = match self.target {
            Some(target) if median <= target => format!("{target:.2}x met"),
            Some(target) => format!("{target:.2}x MISSED"),
            None => "-".to_owned(),
        };
        let compared = match self.compared {
            Compared::Times { work, ours, baseline } => {
                format!("{}; {}", work.show(ours), work.show(baseline))
            }
            Compared::Other { ratio_to } => format!("as a ratio to {ratio_to}"),
        };
        format!("{median:>5.2}x  {spread:<11} {target:<13} {compared}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_row_shows_the_median_of_paired_ratios_and_its_verdict() {
        let ours = Timings { name: "armi", seconds: &[1.0, 6.0, 3.0, 8.0] };
        let baseline = Timings { name: "MPI", seconds: &[1.0, 2.0, 2.0, 4.0] };
        let text = |target| Row::times(Work::each(1000, "call"), ours, baseline, target).text();
        assert_eq!(
            text(Some(1.5)),
            " 1.75x  1.00-3.00   1.50x MISSED  armi 4.50 ms/call; MPI 2.00 ms/call"
        );
        assert!(text(Some(1.75)).contains("1.75x met"));
    }
}
