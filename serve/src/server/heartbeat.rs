//! Tells the agent, again and again, that this server lives and what it has.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use hyper::Method;
use tokio::time::timeout;

use super::front::Front;
use crate::agent::{HEARTBEAT, MOST_REPORTED_NAMES, Report};
use crate::http::{self, Connection};

/// The agent's file is read each time, so that an agent which has started again is found.
pub(super) async fn report(front: &Front, own: &Connection, agent: &Path) -> io::Result<()> {
    let names = Vec::from_iter(front.catalog.named().into_iter().map(|(name, _)| name));
    let (jobs, backlog_seconds) = front.jobs.backlog();
    let report = Report {
        connection: own.clone(),
        ranks: front.machine.ranks,
        speed: front.machine.speed,
        free_bytes: front.catalog.free_bytes(),
        jobs,
        backlog_seconds,
        problems: front.problems.iter().map(|problem| problem.to_json()).collect(),
        data: Some(names).filter(|names| names.len() <= MOST_REPORTED_NAMES),
    };
    http::send(
        &Connection::read(agent)?,
        Method::PUT,
        &path_of(front),
        serde_json::to_string(&report)?,
    )
    .await
}

/// Until the server stops. Then it leaves the agent.
pub(super) async fn keep_reporting(front: Arc<Front>, own: Connection, agent: PathBuf) {
    while !front.stop.is_wished() {
        // An agent that does not answer is tried again at the next beat.
        _ = report(&front, &own, &agent).await;
        _ = timeout(HEARTBEAT, front.news.notified()).await;
    }
    if let Ok(agent) = Connection::read(&agent) {
        _ = http::send(&agent, Method::DELETE, &path_of(&front), String::new()).await;
    }
}

fn path_of(front: &Front) -> String {
    format!("/v1/servers/{}", front.run)
}
