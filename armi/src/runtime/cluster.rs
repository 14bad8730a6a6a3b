//! A run over several processes: how they meet, check each other, and agree on the ending.

use std::sync::Arc;

use super::job::{self, Job, Life};
use super::{Connect, Launcher, Platform, Runtime, Settings, environment};
use crate::codec;
use crate::engine::image;
use crate::engine::observe::Record;
use crate::error::{Error, ErrorKind, Result, Site};
use crate::transport::machine::Machine;
use crate::transport::mpi::{Comm, Failures, Origin, Phase, Reduction, Session};
use crate::transport::process::{Endpoint, Mailboxes, RemoteLink};
use crate::transport::remote::{Remote, driving, with_communication_thread, with_heartbeat};

/// Keeps the ids of runs over MPI apart from those of runs within one process.
const MPI_RUN: u64 = 1 << 63;
const LARGEST: u64 = i64::MAX as u64;

impl Runtime {
    /// Runs on the processes of `comm`, in a program that has initialised MPI itself, and will
    /// finalise it. Collective over `comm`, which is duplicated so that our traffic stays apart.
    ///
    /// The `ARMI_*` variables apply. More than one location in a process, a communication thread
    /// or a heartbeat needs MPI's thread level `Serialized`, and `Multiple` if the program calls MPI
    /// itself inside the run. An error here is returned by [`run`](Self::run) or [`run_here`](Self::run_here).
    pub fn from_communicator(comm: &impl mpi::traits::Communicator) -> Self {
        let origin = Comm::duplicate_of(comm).map(Origin::Given);
        match environment::settings(1) {
            Ok(settings) => Self { platform: Platform::Mpi(origin), settings },
            Err(error) => {
                Self { platform: Platform::Mpi(Err(error)), settings: Settings::default() }
            }
        }
    }
}

fn idle() -> Result<bool> {
    Ok(false)
}

/// `locations` runs those of this process, the first on the calling thread.
pub(super) fn run<R>(
    origin: Origin,
    settings: &Settings,
    locations: impl FnOnce(&Job<'_>, Connect<'_>) -> Vec<Life<R>>,
    site: Site,
) -> Result<Vec<R>> {
    settings.check()?;
    job::refuse_inside_run()?;
    let process = Launcher::of_this_process().map_or(0, |launcher| launcher.rank);
    let (mut session, comm) = Session::open(origin, process, settings.threads, settings.startup)?;
    let watchdog = session.watchdog();
    let (job, network) = watchdog.watch(Phase::Starting { limit: settings.startup }, || {
        let (run, first) = (MPI_RUN | session.next_run(&comm)?, comm.rank * settings.threads);
        let ranks = first..first + settings.threads;
        let job = Job::new(settings, run, comm.size * settings.threads, ranks, site);
        let network = match first_failure(&comm, check_start(&comm, &session, settings, &job)?)? {
            Some(failure) => Err(failure),
            None => Ok(Network::connect(&comm, settings, &job)?),
        };
        Ok((job, network))
    })?;

    let failure = match network {
        Err(failure) => failure,
        Ok(network) => {
            let mut lives = network.carry(settings, &job, locations)?;
            let lost = network.lost(settings, &job);
            if !lost.is_empty() {
                network.abandon();
                return end_apart(session, comm.rank, &lost, settings, &job, lives);
            }
            let cause = job.abort_state.cause().map(|cause| &cause.error);
            let failure = watchdog.watch(Phase::Ending { cause }, || {
                network.close(&comm)?;
                job.all_have_stopped();
                let published = publish(&comm, settings, &job, &mut lives)?;
                let own = job
                    .abort_state
                    .cause()
                    .map(|cause| cause.is_local.then(|| cause.error.clone()));
                first_failure(&comm, own.unwrap_or(published.err()))
            })?;
            match failure {
                Some(failure) => failure,
                None => return comm.free().map(|()| results(lives)),
            }
        }
    };
    let ((reporter, error), rank) = (failure, comm.rank);
    comm.free()?;
    let reporter_has_died = session.close_after_error(reporter)?;
    if reporter == rank || reporter_has_died {
        job::report(&error);
    }
    Err(error)
}

fn results<R>(lives: Vec<Life<R>>) -> Vec<R> {
    lives.into_iter().filter_map(|life| life.result).collect()
}

/// Ends a run without MPI's collectives, which would wait for the `lost` processes. The survivors
/// have already agreed that it is over, and need no more of each other.
fn end_apart<R>(
    session: Session,
    process: usize,
    lost: &[usize],
    settings: &Settings,
    job: &Job<'_>,
    mut lives: Vec<Life<R>>,
) -> Result<Vec<R>> {
    job.all_have_stopped();
    if let Some(cause) = job.abort_state.cause() {
        session.close_apart(lost, true);
        job::report(&cause.error);
        return Err(cause.error.clone());
    }
    if settings.heartbeat.is_some() && (0..process).all(|lower| lost.contains(&lower)) {
        session.dismiss(lost);
    }
    session.close_apart(lost, false);
    let records: Vec<Record> = lives.iter_mut().flat_map(|life| life.records.drain(..)).collect();
    if !records.is_empty() {
        job.publish(&records)?;
    }
    Ok(results(lives))
}

/// This process's objection to starting, if it has one. Collective.
fn check_start(
    comm: &Comm,
    session: &Session,
    settings: &Settings,
    job: &Job<'_>,
) -> Result<Option<Error>> {
    let shared = [
        ("builds of the program: start the same binary on every rank", image::fingerprint()),
        ("values of ARMI_THREADS", settings.threads as u64),
        ("values of ARMI_SHM", settings.shm.into()),
        ("values of ARMI_MEMORY", settings.memory.unwrap_or(0) as u64),
        ("values of ARMI_ROUTE", settings.route_from as u64),
        ("values of ARMI_RESILIENT", settings.resilient.into()),
        ("values of ARMI_HEARTBEAT", settings.heartbeat.unwrap_or_default().as_nanos() as u64),
        ("values of ARMI_STATS", settings.stats.into()),
        ("values of ARMI_TRACE", settings.trace.is_some().into()),
    ];
    let own = shared.map(|(_, value)| value & LARGEST);
    let least = comm.all_reduce(own, Reduction::Min, &mut idle)?;
    if let Some(index) = (0..own.len()).find(|&index| own[index] != least[index]) {
        return Ok(Some(Error::new(
            ErrorKind::Setup,
            format_args!("the processes of this job have different {}", shared[index].0),
        )));
    }
    let threads = if settings.threads > 1 || settings.comm_thread || settings.heartbeat.is_some() {
        session.require_threads()
    } else {
        Ok(())
    };
    Ok(threads.and_then(|()| if comm.rank == 0 { job.prepare_trace() } else { Ok(()) }).err())
}

/// The lowest process that has an error of its own, and that error. Collective.
fn first_failure(comm: &Comm, own: Option<Error>) -> Result<Option<(usize, Error)>> {
    let [first] = comm.all_reduce(
        [if own.is_some() { comm.rank as u64 } else { LARGEST }],
        Reduction::Min,
        &mut idle,
    )?;
    if first == LARGEST {
        return Ok(None);
    }
    let bytes = comm.broadcast(first as usize, codec::to_bytes(&own)?)?;
    Ok(codec::from_bytes::<Option<Error>>(&bytes)?.map(|error| (first as usize, error)))
}

/// This process's node, and the processes on it. Collective.
fn find_node(comm: &Comm, node: &Comm) -> Result<(usize, Vec<usize>)> {
    let mut members = vec![0; node.size];
    members[node.rank] = comm.rank as u64;
    let members = node.start_all_reduce(&members, Reduction::Sum)?.wait(&mut idle)?;
    let members: Vec<usize> = members[..node.size].iter().map(|&member| member as usize).collect();
    // Nodes are numbered in the order of their first processes, each of which sets its own bit.
    let mut firsts = vec![0u64; comm.size.div_ceil(32)];
    firsts[comm.rank / 32] = u64::from(node.rank == 0) << (comm.rank % 32);
    let firsts = comm.start_all_reduce(&firsts, Reduction::Sum)?.wait(&mut idle)?;
    Ok((
        (0..members[0]).filter(|process| firsts[process / 32] >> (process % 32) & 1 == 1).count(),
        members,
    ))
}

/// What connects this process's locations to all others.
struct Network {
    node: Comm,
    machine: Machine,
    mailboxes: Arc<Mailboxes>,
    remote: Arc<Remote>,
    notices_losses: bool,
}

impl Network {
    /// Collective.
    fn connect(comm: &Comm, settings: &Settings, job: &Job<'_>) -> Result<Self> {
        let node = comm.node()?;
        let (node_number, neighbours) = find_node(comm, &node)?;
        let machine = super::sharing::among_processes(comm, &node, node_number, settings)?;
        let mailboxes = Mailboxes::new(job.ranks.clone());
        let failures = Failures::find();
        let has_heartbeat = settings.heartbeat.is_some();
        let notices_losses = failures.is_some() || has_heartbeat;
        if settings.resilient && failures.is_none() && comm.rank == 0 && comm.size > 1 {
            static ONCE: std::sync::Once = std::sync::Once::new();
            ONCE.call_once(|| eprintln!(
                "armi: warning: ARMI_RESILIENT is on, but this MPI cannot survive the death of a process: that needs Open MPI 5, started with `--with-ft ulfm`"
            ));
        }
        let shared = settings.shm.then_some((&node, neighbours));
        let remote = Remote::new(comm, shared, failures, has_heartbeat, mailboxes.clone())?;
        Ok(Self { node, machine, mailboxes, remote: Arc::new(remote), notices_losses })
    }

    /// Runs this process's locations.
    fn carry<R>(
        &self,
        settings: &Settings,
        job: &Job<'_>,
        locations: impl FnOnce(&Job<'_>, Connect<'_>) -> Vec<Life<R>>,
    ) -> Result<Vec<Life<R>>> {
        let Self { machine, mailboxes, remote, .. } = self;
        let run_locations = |remote_link: &(dyn Fn() -> Box<dyn RemoteLink> + Sync)| {
            locations(job, &|rank| {
                let endpoint =
                    Endpoint::new(rank, mailboxes.clone(), Some(remote_link()), machine.crowded);
                (machine.clone(), Box::new(endpoint))
            })
        };
        with_heartbeat(remote, settings.heartbeat, || {
            if settings.comm_thread {
                with_communication_thread(remote, machine.crowded, |delegating| {
                    run_locations(&|| Box::new(delegating.clone()))
                })
            } else {
                Ok(run_locations(&|| driving(remote)))
            }
        })?
    }

    /// The processes whose loss the run has survived, or has failed with.
    fn lost(&self, settings: &Settings, job: &Job<'_>) -> Vec<usize> {
        let cause = job.abort_state.cause();
        if !self.notices_losses || !settings.resilient && cause.is_none() {
            return Vec::new();
        }
        let fatal = cause.into_iter().flat_map(|cause| cause.error.lost_ranks());
        self.remote.lost().into_iter().chain(fatal.map(|rank| rank / settings.threads)).collect()
    }

    /// Waits until the locations of all processes have stopped, and frees everything. Collective.
    fn close(self, comm: &Comm) -> Result<()> {
        drop(self.mailboxes);
        Arc::into_inner(self.remote).expect("the locations have stopped").close(comm)?;
        self.node.free()
    }

    /// Frees nothing of MPI's, since that takes all processes.
    fn abandon(self) {
        Arc::into_inner(self.remote).expect("the locations have stopped").abandon();
    }
}

/// Has rank 0 print the summary and write the trace, and returns how that went. Collective.
fn publish<R>(
    comm: &Comm,
    settings: &Settings,
    job: &Job<'_>,
    lives: &mut [Life<R>],
) -> Result<Result<()>> {
    if !settings.stats && settings.trace.is_none() {
        return Ok(Ok(()));
    }
    let mut own = Vec::new();
    lives
        .iter_mut()
        .flat_map(|life| life.records.drain(..))
        .try_for_each(|record| codec::append(&mut own, &record))?;
    let Some(all) = comm.concatenate(own)? else { return Ok(Ok(())) };
    let mut rest = &all[..];
    let records = std::iter::from_fn(|| (!rest.is_empty()).then(|| codec::take(&mut rest)))
        .collect::<Result<Vec<Record>>>()?;
    Ok(job.publish(&records))
}
