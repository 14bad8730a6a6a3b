//! The rows of the example `visits`, and a generated log for it, its tests and its benchmark.

use std::fs;
use std::path::Path;

use armi::{Group, Result};
use compact_str::{CompactString, format_compact};
use pcontainers::{PVector, io};
use serde::{Deserialize, Serialize};

use crate::random;

/// Every visit has this many requests, some of which fail.
pub const EVENTS_A_VISIT: usize = 8;
const VISITS_A_USER: usize = 10;
const FIRST_TIME: i64 = 1_700_000_000;
/// A prime that is larger than any log, so that multiplying by it shuffles the events.
const STRIDE: u128 = (1 << 61) - 1;
const COUNTRIES: [&str; 6] = ["Austria", "Brazil", "Canada", "India", "Japan", "Kenya"];

/// One request.
#[derive(Clone, Serialize, Deserialize)]
pub struct Event {
    /// Who made it. A name of up to 24 bytes is kept in the row, with no allocation.
    pub user: CompactString,
    /// In seconds since 1970.
    pub time: i64,
    /// The HTTP status, which is 400 or more for a failure.
    pub status: u16,
    /// The size of the response.
    pub bytes: u64,
}

/// A row of the table of users.
#[derive(Clone, Serialize, Deserialize)]
pub struct User {
    /// As in [`Event::user`].
    pub user: CompactString,
    /// Where the user lives.
    pub country: CompactString,
}

/// A user's successful requests, with no gap of half an hour between them.
#[derive(Clone, Serialize, Deserialize)]
pub struct Visit {
    /// As in [`Event::user`].
    pub user: CompactString,
    /// The time of the first request.
    pub start: i64,
    /// The time of the last request.
    pub end: i64,
    /// The number of requests.
    pub events: usize,
    /// The size of all responses.
    pub bytes: u64,
    /// `None` if the table of users lacks this one.
    pub country: Option<CompactString>,
}

/// The events of so many `visits`, in no order. Collective; waits.
pub fn events(group: &Group, visits: usize) -> Result<PVector<Event>> {
    PVector::from_fn(group, visits * EVENTS_A_VISIT, |index| event(index, visits))
}

/// Nine in ten of the users who make so many `visits`. Collective; waits.
pub fn users(group: &Group, visits: usize) -> Result<PVector<User>> {
    PVector::from_fn(group, visits / VISITS_A_USER * 9 / 10, |user| User {
        user: name(user),
        country: COUNTRIES[random(1, user as u64) as usize % COUNTRIES.len()].into(),
    })
}

/// Writes the [`users`] to `users.csv` in `folder`, and the [`events`] to its folder `events`, as
/// gzipped `parts` that are CSV and JSON lines in turn. Collective; waits.
pub fn write(group: &Group, folder: &Path, visits: usize, parts: usize) -> Result<()> {
    fs::create_dir_all(folder.join("events"))?;
    io::write_rows(&users(group, visits)?, folder.join("users.csv"))?;
    let start = |part| visits * EVENTS_A_VISIT * part / parts;
    (0..parts).try_for_each(|part| {
        let len = start(part + 1) - start(part);
        let events = PVector::from_fn(group, len, |index| event(start(part) + index, visits))?;
        let format = ["csv", "jsonl"][part % 2];
        io::write_rows(&events, folder.join(format!("events/part-{part:02}.{format}.gz")))
    })
}

fn name(user: usize) -> CompactString {
    format_compact!("user{user:07}")
}

/// A visit lasts less than half an hour and starts with a success. A user's visits start two hours
/// apart.
fn event(index: usize, visits: usize) -> Event {
    let number = (index as u128 * STRIDE % (visits * EVENTS_A_VISIT) as u128) as usize;
    let (visit, step) = (number / EVENTS_A_VISIT, number % EVENTS_A_VISIT);
    let (user, turn) = (visit / VISITS_A_USER, visit % VISITS_A_USER);
    let bits = random(2, number as u64);
    let first = random(3, user as u64) % 86_400;
    Event {
        user: name(user),
        time: FIRST_TIME + (first + bits % 200) as i64 + (7200 * turn + 200 * step) as i64,
        status: match (bits >> 16) % 20 {
            0 if step > 0 => 404,
            1 if step > 0 => 500,
            2 => 304,
            _ => 200,
        },
        bytes: (bits >> 32) % 50_000,
    }
}
