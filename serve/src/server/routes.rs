//! The routes of a server.

use std::sync::Arc;
use std::time::Duration;

use serde_json::json;

use super::front::Front;
use super::{download, submit, upload};
use crate::http::{Answer, Refusal, Request, json};

/// The longest that one request waits for a job.
const LONGEST_WAIT: f64 = 3600.0;

pub(super) async fn answer(front: Arc<Front>, mut request: Request) -> Result<Answer, Refusal> {
    let (method, path) = request.route();
    let shown = match (&*method, &Vec::from_iter(path.iter().map(String::as_str))[..]) {
        ("GET", ["status"]) => {
            let (machine, catalog) = (front.machine, &front.catalog);
            json!({
                "role": "server",
                "run": front.run,
                "ranks": machine.ranks,
                "jobs": front.jobs.backlog().0,
                "used_bytes": catalog.used_bytes(),
                "job_bytes": front.jobs.running_bytes(),
                "free_bytes": catalog.free_bytes(),
            })
        }
        ("POST", ["stop"]) => {
            front.stop.wish();
            front.commands.wake();
            json!({})
        }
        ("GET", ["problems"]) => {
            json!({ "problems": Vec::from_iter(front.problems.iter().map(|it| it.to_json())) })
        }

        ("GET", ["data"]) => {
            json!({ "data": Vec::from_iter(front.catalog.named().iter().map(|(name, it)| it.to_json(name))) })
        }
        ("PUT", ["data", name]) => upload::put(&front, name, &mut request).await?,
        ("GET", ["data", name]) => {
            return Ok(download::get(
                &front,
                front.catalog.find(name, request.parameter("version")?)?,
            ));
        }
        ("GET", ["data", name, "info"]) => {
            front.catalog.find(name, request.parameter("version")?)?.to_json(name)
        }
        ("DELETE", ["data", name]) => {
            front.catalog.remove(name, request.parameter("version")?)?;
            front.news.notify_one();
            json!({})
        }

        ("POST", ["jobs"]) => {
            let time = time_to_wait(&request)?;
            let record = submit::submit(&front, request.json().await?)?;
            record.wait(time).await;
            record.to_json()
        }
        (method @ ("GET" | "DELETE"), ["jobs", id]) => {
            let (time, record) = (time_to_wait(&request)?, front.jobs.find(id)?);
            if method == "DELETE" {
                front.jobs.cancel(&record);
            }
            record.wait(time).await;
            record.to_json()
        }
        _ => return Err(request.no_such_route()),
    };
    Ok(json(&shown))
}

fn time_to_wait(request: &Request) -> Result<Duration, Refusal> {
    match request.parameter("wait")?.map_or(Ok(0.0), str::parse::<f64>) {
        Ok(seconds) if (0.0..=LONGEST_WAIT).contains(&seconds) => {
            Ok(Duration::from_secs_f64(seconds))
        }
        _ => Err(Refusal::bad_request(format_args!(
            "`wait` is a number of seconds from 0 to {LONGEST_WAIT}"
        ))),
    }
}
