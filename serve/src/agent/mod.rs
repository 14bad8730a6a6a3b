//! The agent, which knows several servers and ranks them for a call. No data passes through it.

mod registry;

use std::sync::Arc;
use std::time::Duration;

use armi::{Error, ErrorKind, Result};
use parking_lot::Mutex;
use serde_json::json;

pub(crate) use registry::{HEARTBEAT, MOST_REPORTED_NAMES, Report};

use crate::ListenOptions;
use crate::http::{self, Answer, Listener, Refusal, Request, Stop, json};
use registry::Registry;

/// Runs an agent, and returns when a client asks it to stop, or at SIGTERM, SIGINT or SIGUSR1.
///
/// # Errors
/// If it cannot listen, or cannot write its connection file.
pub fn run_agent(options: &ListenOptions) -> Result<()> {
    let (stop, runtime, file) = (Stop::on_signals()?, http::runtime()?, &options.connection);
    let listener = runtime.block_on(async { Listener::bind(options) })?;
    let connection = listener.connection().clone();
    let agent = Arc::new((Mutex::default(), stop.clone()));
    runtime.spawn(listener.serve(move |request| answer(agent.clone(), request)));
    connection
        .write(file)
        .map_err(|cause| Error::new(ErrorKind::Setup, format!("{}: {cause}", file.display())))?;
    if options.stop_with_input {
        stop.also_with_input();
    }
    eprintln!(
        "armi-serve: the agent listens at {}; the token is in {}",
        connection.url,
        file.display()
    );
    while !stop.is_wished() {
        std::thread::sleep(Duration::from_millis(50));
    }
    connection.remove(file);
    // This lets the answer to the wish go out.
    std::thread::sleep(Duration::from_millis(20));
    Ok(())
}

async fn answer(
    agent: Arc<(Mutex<Registry>, Stop)>,
    mut request: Request,
) -> Result<Answer, Refusal> {
    let ((registry, stop), (method, path)) = (&*agent, request.route());
    let shown = match (&*method, &Vec::from_iter(path.iter().map(String::as_str))[..]) {
        ("GET", ["status"]) => {
            json!({ "role": "agent", "servers": registry.lock().servers().len() })
        }
        ("POST", ["stop"]) => {
            stop.wish();
            json!({})
        }
        ("GET", ["problems"]) => json!({ "problems": registry.lock().problems() }),
        ("GET", ["servers"]) => json!({ "servers": registry.lock().servers() }),
        ("PUT", ["servers", run]) => {
            let report = request.json().await?;
            registry.lock().hear(run, report).map(|()| json!({}))?
        }
        ("DELETE", ["servers", run]) => {
            registry.lock().remove(run);
            json!({})
        }
        ("POST", ["rankings"]) => {
            let question = request.json().await?;
            json!({ "servers": registry.lock().rank(&question) })
        }
        (_, ["jobs" | "data", ..]) => {
            return Err(Refusal::not_found(
                "this is an agent: POST /v1/rankings to learn which server to call",
            ));
        }
        _ => return Err(request.no_such_route()),
    };
    Ok(json(&shown))
}
