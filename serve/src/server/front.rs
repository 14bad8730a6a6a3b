//! What the HTTP thread and rank 0 share, and how that thread starts and ends.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use armi::{Error, ErrorKind, Result};
use tokio::runtime::Runtime;
use tokio::sync::Notify;
use tokio::task::JoinHandle;

use super::catalog::Catalog;
use super::commands::{Commands, Inbox};
use super::jobs::Jobs;
use super::{heartbeat, routes};
use crate::http::{self, Connection, Listener, Stop};
use crate::{Problem, ServerOptions};

pub(super) struct Front {
    /// A random id of this run of the server.
    pub run: String,
    pub problems: Vec<Arc<Problem>>,
    pub machine: Machine,
    pub catalog: Catalog,
    pub jobs: Jobs,
    pub commands: Commands,
    pub stop: Stop,
    /// Tells the heartbeat that the named data has changed.
    pub news: Notify,
}

#[derive(Clone, Copy)]
pub(super) struct Machine {
    pub ranks: usize,
    /// Of all ranks together, in billions of simple operations a second.
    pub speed: f64,
    pub memory: u64,
}

impl Front {
    /// The numbers below `first_number` are those of data that has been loaded.
    pub fn new(
        problems: &[Arc<Problem>],
        machine: Machine,
        options: &ServerOptions,
        stop: &Stop,
        first_number: u64,
    ) -> Result<(Arc<Self>, Inbox)> {
        let (run, (commands, inbox)) = (http::random_hex(6)?, Commands::new());
        let catalog = Catalog::new(run.clone(), commands.clone(), machine.memory, first_number);
        let jobs = Jobs::new(run.clone(), options.max_queued);
        let front = Self {
            run,
            problems: problems.to_vec(),
            machine,
            catalog,
            jobs,
            commands,
            stop: stop.clone(),
            news: Notify::new(),
        };
        Ok((Arc::new(front), inbox))
    }

    /// Starts to answer requests, and writes the connection file.
    pub fn open(self: &Arc<Self>, options: &ServerOptions) -> Result<Opened> {
        let refuse = |path: &PathBuf, cause| {
            Error::new(ErrorKind::Setup, format!("{}: {cause}", path.display())).on_every_member()
        };
        let runtime = http::runtime()?;
        let listener = runtime.block_on(async { Listener::bind(&options.listening) })?;
        let (connection, file) =
            (listener.connection().clone(), options.listening.connection.clone());
        let front = self.clone();
        runtime.spawn(listener.serve(move |request| routes::answer(front.clone(), request)));
        runtime.spawn(self.clone().expire(Duration::from_secs(options.keep_seconds.into())));

        let mut heartbeat = None;
        if let Some(agent) = &options.agent {
            let joined = runtime.block_on(heartbeat::report(self, &connection, agent));
            // It may start later, so the server goes on trying.
            joined.unwrap_or_else(|cause| {
                eprintln!("armi-serve: cannot reach the agent of {} yet: {cause}", agent.display())
            });
            heartbeat = Some(runtime.spawn(heartbeat::keep_reporting(
                self.clone(),
                connection.clone(),
                agent.clone(),
            )));
        }
        connection.write(&file).map_err(|cause| refuse(&file, cause))?;
        if options.listening.stop_with_input {
            self.stop.also_with_input();
        }
        eprintln!(
            "armi-serve: {} ranks listen at {}; the token is in {}",
            self.machine.ranks,
            connection.url,
            file.display()
        );
        Ok(Opened { runtime, connection, file, heartbeat })
    }

    async fn expire(self: Arc<Self>, age: Duration) {
        loop {
            tokio::time::sleep((age / 4).min(Duration::from_secs(5))).await;
            self.catalog.expire(age);
            self.jobs.expire(age);
        }
    }
}

/// The HTTP thread. Dropping this ends it, and removes the connection file.
pub(super) struct Opened {
    runtime: Runtime,
    connection: Connection,
    file: PathBuf,
    heartbeat: Option<JoinHandle<()>>,
}

impl Opened {
    /// Leaves the agent, and gives the last answers a moment to go out. The wish to stop has been made.
    pub fn close(&mut self, front: &Front) {
        front.news.notify_one();
        self.runtime.block_on(async {
            if let Some(heartbeat) = self.heartbeat.take() {
                _ = tokio::time::timeout(Duration::from_millis(300), heartbeat).await;
            }
            tokio::time::sleep(Duration::from_millis(20)).await;
        });
    }
}

impl Drop for Opened {
    fn drop(&mut self) {
        self.connection.remove(&self.file);
    }
}
