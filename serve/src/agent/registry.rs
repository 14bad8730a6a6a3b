//! The servers that an agent knows, and the time that it predicts for a call on each.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::http::{Connection, Refusal};
use crate::problem::Cost;

/// How often a server reports.
pub(crate) const HEARTBEAT: Duration = Duration::from_secs(1);
/// A server that has been silent for this long is forgotten, until it reports again.
const SILENCE: Duration = Duration::from_secs(5);
/// With more names than this a server reports none, and is then taken to have any.
pub(crate) const MOST_REPORTED_NAMES: usize = 4000;
const MOST_SERVERS: usize = 1000;
/// What any job takes, however small.
const SECONDS_PER_JOB: f64 = 1e-3;

/// What a server says of itself.
#[derive(Serialize, Deserialize)]
pub(crate) struct Report {
    pub connection: Connection,
    pub ranks: usize,
    /// By its survey, in billions of simple operations a second.
    pub speed: f64,
    pub free_bytes: u64,
    /// The jobs that have not ended, and the time that they are expected to take.
    pub jobs: usize,
    pub backlog_seconds: f64,
    pub problems: Vec<Value>,
    /// The names of its data.
    pub data: Option<Vec<String>>,
}

/// A call, as far as its time depends on it.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Question {
    /// Without one, the servers are ranked for keeping data.
    problem: Option<String>,
    /// In all its arrays and tables.
    #[serde(default)]
    elements: u64,
    /// What has to be uploaded.
    #[serde(default)]
    bytes: u64,
    /// The names of the data that it takes.
    #[serde(default)]
    data: Vec<String>,
}

#[derive(Default)]
pub(super) struct Registry {
    /// By the id of their run, with the time of their last report.
    servers: BTreeMap<String, (Instant, Report)>,
}

impl Registry {
    pub fn hear(&mut self, run: &str, report: Report) -> Result<(), Refusal> {
        if report.speed <= 0.0 || report.backlog_seconds < 0.0 {
            return Err(Refusal::bad_request(
                "a server's speed is above 0, and its backlog is not negative",
            ));
        }
        if self.living().len() >= MOST_SERVERS && !self.servers.contains_key(run) {
            return Err(Refusal::busy(format_args!(
                "the agent knows {MOST_SERVERS} servers already"
            )));
        }
        // A server that has started again on its port takes the place of its earlier run.
        self.servers.retain(|_, (_, known)| known.connection.url != report.connection.url);
        self.servers.insert(run.to_owned(), (Instant::now(), report));
        Ok(())
    }

    pub fn remove(&mut self, run: &str) {
        self.servers.remove(run);
    }

    fn living(&mut self) -> &mut BTreeMap<String, (Instant, Report)> {
        self.servers.retain(|_, (heard_at, _)| heard_at.elapsed() < SILENCE);
        &mut self.servers
    }

    /// Without their tokens, since people print this list.
    pub fn servers(&mut self) -> Vec<Value> {
        let describe = |(run, (_, it)): (&String, &(Instant, Report))| json!({ "run": run, "url": it.connection.url, "ranks": it.ranks, "speed": it.speed, "jobs": it.jobs, "free_bytes": it.free_bytes, "data": it.data });
        self.living().iter().map(describe).collect()
    }

    /// Each that any server has.
    pub fn problems(&mut self) -> Vec<Value> {
        let all = self.living().values().flat_map(|(_, report)| &report.problems);
        BTreeMap::from_iter(all.map(|problem| (problem["name"].as_str(), problem)))
            .into_values()
            .cloned()
            .collect()
    }

    /// The servers that can take the call, the quickest first.
    pub fn rank(&mut self, question: &Question) -> Vec<Value> {
        let able = self
            .living()
            .iter_mut()
            .filter_map(|(run, (_, report))| Some((run, report.seconds_for(question)?, report)));
        let mut able = Vec::from_iter(able.map(|(run, seconds, report)| {
            (run, seconds, report.seconds_of_backlog() + seconds, report)
        }));
        // One without the memory comes last, and not never, so that the client can learn from it what is needed.
        let is_full = |report: &Report| report.free_bytes < question.bytes;
        able.sort_by(|a, b| is_full(a.3).cmp(&is_full(b.3)).then(a.2.total_cmp(&b.2)));
        if let Some((_, seconds, _, best)) = able.first_mut() {
            // Until its next report, so that a burst of calls does not all go to one server.
            (best.jobs, best.backlog_seconds) =
                (best.jobs.saturating_add(1), best.backlog_seconds + *seconds);
        }
        let describe = |(run, _, seconds, report): (_, _, f64, &mut Report)| json!({ "run": run, "connection": report.connection, "seconds": seconds });
        able.into_iter().map(describe).collect()
    }
}

impl Report {
    /// The time of the call alone. `None` if the server lacks the problem or the data.
    fn seconds_for(&self, question: &Question) -> Option<f64> {
        self.data
            .as_ref()
            .is_none_or(|own| question.data.iter().all(|name| own.contains(name)))
            .then_some(())?;
        let Some(name) = &question.problem else { return Some(0.0) };
        let cost = Cost::deserialize(
            &self.problems.iter().find(|problem| problem["name"] == **name)?["cost"],
        )
        .ok()?;
        Some(cost.seconds(question.elements as f64, self.speed))
    }

    fn seconds_of_backlog(&self) -> f64 {
        self.backlog_seconds + self.jobs as f64 * SECONDS_PER_JOB
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn speed_queue_data_and_memory_decide() {
        let report = |speed, backlog_seconds, free_bytes, problem: &str, data: &[&str]| Report {
            connection: Connection {
                url: format!("{speed}"),
                token: String::new(),
                certificate: None,
            },
            ranks: 1,
            speed,
            free_bytes,
            jobs: 0,
            backlog_seconds,
            problems: vec![json!({ "name": problem, "cost": { "factor": 1.0, "exponent": 2.0 } })],
            data: Some(data.iter().map(|&name| name.to_owned()).collect()),
        };
        let ranking = |question: Value| {
            let mut registry = Registry::default();
            registry.hear("fast", report(8.0, 3.0, 10, "solve", &[])).unwrap();
            registry.hear("idle", report(1.0, 0.0, 1000, "solve", &["a"])).unwrap();
            registry.hear("other", report(99.0, 0.0, 1000, "sort", &["a"])).unwrap();
            let ranked = registry.rank(&serde_json::from_value(question).unwrap());
            Vec::from_iter(ranked.iter().map(|server| server["run"].as_str().unwrap())).join(" ")
        };
        assert_eq!(ranking(json!({ "problem": "solve", "elements": 1000 })), "idle fast");
        assert_eq!(ranking(json!({ "problem": "solve", "elements": 100_000 })), "fast idle");
        assert_eq!(
            ranking(json!({ "problem": "solve", "elements": 100_000, "bytes": 100 })),
            "idle fast"
        );
        assert_eq!(
            ranking(json!({ "problem": "solve", "elements": 100_000, "data": ["a"] })),
            "idle"
        );
    }
}
