//! Adds up the time of each source line over all locations.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::time::Duration;

use crate::engine::observe::{Awaited, LineLoad, Record, Role, function_name, method_name};

pub(super) struct Line {
    /// File, line and column. Empty if they are not known.
    pub site: String,
    pub what: String,
    role: Role,
    /// `None` for the program's own code.
    pub calls: Option<u64>,
    pub running: Duration,
    waiting: [Duration; 4],
    /// For each rank that has made the call, how long it waited for the other members.
    pub waits_for_members: BTreeMap<usize, Duration>,
}

impl Line {
    pub fn waiting(&self) -> Duration {
        self.waiting.iter().sum()
    }

    pub fn waiting_for(&self, awaited: Awaited) -> Duration {
        self.waiting[awaited as usize]
    }

    pub fn time(&self) -> Duration {
        self.running + self.waiting()
    }

    fn new(site: &str, load: &LineLoad) -> Self {
        Self {
            site: site.to_owned(),
            what: describe(site, load),
            role: load.role,
            calls: (load.role != Role::CodeBefore).then_some(0),
            running: Duration::ZERO,
            waiting: Default::default(),
            waits_for_members: BTreeMap::new(),
        }
    }

    fn add(&mut self, rank: usize, load: &LineLoad) {
        if load.role < self.role {
            (self.role, self.what, self.calls) = (load.role, describe(&self.site, load), Some(0));
        }
        if load.role == self.role {
            self.calls = self.calls.map(|calls| calls + load.calls);
        }
        self.running += load.running;
        self.waiting.iter_mut().zip(load.waiting).for_each(|(sum, time)| *sum += time);
        if load.role == Role::Call {
            *self.waits_for_members.entry(rank).or_default() +=
                load.waiting[Awaited::Members as usize];
        }
    }
}

fn describe(site: &str, load: &LineLoad) -> String {
    match load.role {
        Role::Call | Role::Slowed => load.name.to_string(),
        Role::Methods if site.is_empty() => method_name(&load.name),
        Role::Methods => match function_name(&load.name) {
            Some(function) => format!("calls of {function}"),
            None => "the calls sent from this line".to_owned(),
        },
        Role::CodeBefore => "your own code before this line".to_owned(),
    }
}

/// All lines, the one with the most time first.
pub(super) fn lines(records: &[Record]) -> Vec<Line> {
    let senders = BTreeMap::from_iter(records.iter().flat_map(|record| &record.senders));
    let mut lines = BTreeMap::new();
    for record in records {
        let own = record.lines.iter().map(|load| (&load.site, load));
        let unclaimed = record.unclaimed.iter();
        let others = unclaimed.map(|(key, load)| (*senders.get(key).unwrap_or(&&load.site), load));
        for (site, load) in own.chain(others) {
            let key = (site, load.role == Role::CodeBefore, site.is_empty().then_some(&load.name));
            lines.entry(key).or_insert_with(|| Line::new(site, load)).add(record.rank, load);
        }
    }
    let mut lines = Vec::from_iter(lines.into_values());
    lines.sort_by_key(|line| Reverse((line.time(), line.calls)));
    lines
}
