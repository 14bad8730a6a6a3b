//! Log analytics: reads a web server's events, cuts each user's into visits, and joins a table of users.

use armi::{Error, Group, Result};
use armi_examples::weblog::{self, Event, User, Visit};
use armi_examples::{Progress, print_summary};
use clap::Parser;
use palgorithms::prelude::*;
use pcontainers::{PVector, io};
use std::path::PathBuf;

/// Cuts each user's successful requests into visits, at every gap of half an hour or more.
#[derive(Parser)]
struct Options {
    /// A file, folder or pattern with the columns user, time, status and bytes [default: generated]
    #[arg(long, value_name = "PATH")]
    input: Option<PathBuf>,
    /// A table with the columns user and country
    #[arg(long, value_name = "PATH", requires = "input")]
    users: Option<PathBuf>,
    /// Where to write the visits: .csv, .jsonl or, with `--features parquet`, .parquet
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
}

fn main() -> Result<()> {
    let options = Options::parse();
    armi::run(|world| analyse(world, &options))
}

fn analyse(world: &Group, Options { input, users, output }: &Options) -> Result<()> {
    output.iter().try_for_each(|path| io::check_rows_writable(world, path))?;
    let progress = Progress::new(world);
    progress.stage("finding visits");
    let (events, users): (PVector<Event>, PVector<User>) = match (input, users) {
        (Some(input), Some(users)) => (io::read_rows(world, input)?, io::read_rows(world, users)?),
        (Some(input), None) => (io::read_rows(world, input)?, PVector::from_local(world, vec![])?),
        (None, _) => (weblog::events(world, 100_000)?, weblog::users(world, 100_000)?),
    };
    if events.count(|e| e.time.unsigned_abs() > 100_000_000_000)? > 0 {
        return Err(Error::other("the column time must count seconds, and not a smaller unit"));
    }
    let (successes, rows) = (events.count(|e| e.status < 400)?, events.rows()?);
    let by_user = rows.filter(|e| e.status < 400).group_by(|e| e.user.as_str());
    let visits = by_user.order_by(|e| e.time).flat_map_groups(|_user, events| cut(&events))?;
    let (visits, users) = (visits.rows()?, users.rows()?);
    let mut visits = visits.left_join(&users, |v| v.user.as_str(), |u| u.user.as_str(), locate)?;
    if visits.map_reduce(|v| v.events, |a, b| a + b)?.unwrap_or(0) != successes {
        return Err(Error::other("the visits do not add up: is a user listed twice?"));
    }
    if let Some(path) = output {
        palgorithms::sort_by_fields(&mut visits, |v, key| key.push((v.user.as_str(), v.start)))?;
        io::write_rows(&visits, path)?;
    }
    drop(progress);
    let summary = format!("{} visits with {successes} requests", visits.len());
    print_summary(world, output.as_deref(), &summary)
}

/// One user's events, which are in order of time, as visits.
fn cut(events: &[Event]) -> Vec<Visit> {
    let visit = |run: &[Event]| Visit {
        user: run[0].user.clone(),
        start: run[0].time,
        end: run[run.len() - 1].time,
        events: run.len(),
        bytes: run.iter().map(|e| e.bytes).sum(),
        country: None,
    };
    events.chunk_by(|a, b| b.time.abs_diff(a.time) < 30 * 60).map(visit).collect()
}

fn locate(visit: &Visit, user: Option<&User>) -> Visit {
    Visit { country: user.map(|user| user.country.clone()), ..visit.clone() }
}
