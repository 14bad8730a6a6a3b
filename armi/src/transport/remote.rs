//! A process's way to all others: shared memory on its node, and MPI beyond.
//!
//! Its locations take turns at it under a lock, and deliver each other's messages. Or a
//! communication thread has it to itself, and they hand their messages to that.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::thread::Thread;
use std::time::Duration;

use crossbeam_channel::{Receiver, Sender};
use parking_lot::Mutex;

use super::idle::Idle;
use super::mpi::{Comm, Link, Reduction};
use super::process::{Beyond, Mailboxes, Sleep};
use super::shm::Shm;
use super::{Event, Message, Outgoing};
use crate::error::{Error, Result};

/// Writing a slot and a block, and reading them on another core.
const SHM_COST: Duration = Duration::from_nanos(400);
/// With no peer beyond shared memory, MPI is still polled this seldom, for the application's own requests.
const POLLS_BETWEEN_MPI: u32 = 256;

struct Paths {
    link: Link,
    shm: Option<Shm>,
    /// The first error of MPI's, after which it is left alone.
    broken: Option<Error>,
    polls: u32,
}

pub(crate) struct Remote {
    paths: Mutex<Paths>,
    mailboxes: Arc<Mailboxes>,
    /// The processes that share memory with this one, sorted; empty if that is turned off.
    neighbours: Vec<usize>,
    needs_mpi: bool,
    /// The link's send time in nanoseconds, to be read without the lock.
    send_time: AtomicU64,
}

impl Remote {
    /// Collective. `node` is given if its processes, `neighbours`, are to use shared memory.
    pub fn new(
        comm: &Comm,
        node: Option<(&Comm, Vec<usize>)>,
        mailboxes: Arc<Mailboxes>,
    ) -> Result<Self> {
        let link = Link::new(comm)?;
        let (shm, neighbours) = match node.filter(|(node, _)| node.size > 1) {
            Some((node, neighbours)) => {
                let advise = |error: Error| {
                    Error::new(
                        error.kind(),
                        format_args!("{error}; ARMI_SHM=0 does without shared memory"),
                    )
                };
                (Some(Shm::new(node).map_err(advise)?), neighbours)
            }
            None => (None, Vec::new()),
        };
        let (needs_mpi, send_time) =
            (comm.size > neighbours.len().max(1), AtomicU64::new(link.send_time.as_nanos() as u64));
        Ok(Self {
            paths: Mutex::new(Paths { link, shm, broken: None, polls: 0 }),
            mailboxes,
            neighbours,
            needs_mpi,
            send_time,
        })
    }

    /// The process and thread of a world rank.
    #[inline]
    fn locate(&self, rank: usize) -> (usize, usize) {
        match self.mailboxes.ranks.len() {
            1 => (rank, 0),
            threads => (rank / threads, rank % threads),
        }
    }

    #[inline]
    fn send(&self, to: usize, message: Outgoing<'_>) {
        let (process, thread) = self.locate(to);
        let paths = &mut *self.paths.lock();
        if let (Some(shm), Ok(neighbour)) =
            (&mut paths.shm, self.neighbours.binary_search(&process))
        {
            shm.send(neighbour, thread, message);
        } else if paths.broken.is_none() {
            let sent = paths.link.send(process, thread, message);
            self.send_time.store(paths.link.send_time.as_nanos() as u64, Ordering::Relaxed);
            self.or_break(paths, sent);
        }
    }

    fn or_break<T>(&self, paths: &mut Paths, result: Result<T>) -> Option<T> {
        result
            .map_err(|error| {
                self.mailboxes
                    .post_to_all(|| Event::Failed(paths.broken.insert(error.clone()).clone()))
            })
            .ok()
    }

    #[inline]
    fn receive(&self, paths: &mut Paths) -> Option<(usize, Message)> {
        paths.polls = paths.polls.wrapping_add(1);
        // A busy ring must not starve MPI, so now and then MPI goes first.
        let mpi_first = paths.polls.is_multiple_of(POLLS_BETWEEN_MPI);
        if !mpi_first && let Some(found) = paths.shm.as_mut().and_then(Shm::receive) {
            return Some(found);
        }
        if (mpi_first || self.needs_mpi) && paths.broken.is_none() {
            let received = paths.link.receive();
            if let Some(found) = self.or_break(paths, received).flatten() {
                return Some(found);
            }
        }
        paths.shm.as_mut().filter(|_| mpi_first)?.receive()
    }

    /// Posts what has arrived, and says whether anything moved. Holding the lock keeps the order.
    fn deliver(&self, paths: &mut Paths) -> bool {
        let before = paths.moved();
        for (thread, message) in std::iter::from_fn(|| self.receive(paths)).take(64) {
            self.mailboxes.post(thread, Event::Message(message));
        }
        paths.moved() != before
    }

    fn message_cost(&self, to: usize) -> Duration {
        if self.neighbours.binary_search(&self.locate(to).0).is_ok() {
            return SHM_COST;
        }
        // Receiving costs about as much again.
        SHM_COST + 2 * Duration::from_nanos(self.send_time.load(Ordering::Relaxed))
    }

    /// Once this process's locations have stopped: serves the others' sends until theirs have too,
    /// and nothing is left inside MPI, and then frees everything. Collective.
    pub fn close(self, comm: &Comm) -> Result<()> {
        loop {
            let paths = &mut *self.paths.lock();
            let counts = [paths.link.sent, paths.link.received];
            let [sent, received] = comm.all_reduce(counts, Reduction::Sum, &mut || {
                let before = paths.moved();
                drop(self.receive(paths));
                paths.broken.clone().map_or(Ok(paths.moved() != before), Err)
            })?;
            if sent == received {
                break;
            }
            paths.link.receive()?;
        }
        let Self { paths, mailboxes, .. } = self;
        drop(mailboxes);
        let Paths { link, shm, .. } = paths.into_inner();
        shm.map_or(Ok(()), Shm::close)?;
        link.close()
    }
}

impl Paths {
    #[inline]
    fn moved(&self) -> u64 {
        self.link.received + self.shm.as_ref().map_or(0, |shm| shm.slots_moved)
    }
}

/// A location that drives the process's traffic itself, when it sends, polls or waits.
pub(crate) struct Driving {
    remote: Arc<Remote>,
    moved: u64,
}

impl Driving {
    pub fn new(remote: Arc<Remote>) -> Self {
        Self { remote, moved: 0 }
    }
}

impl Beyond for Driving {
    fn send(&mut self, to: usize, message: Outgoing<'_>) {
        self.remote.send(to, message);
    }

    fn drive(&mut self) -> Option<Event> {
        let paths = &mut *self.remote.paths.try_lock()?;
        if self.remote.mailboxes.ranks.len() == 1 {
            return self.remote.receive(paths).map(|(_, message)| Event::Message(message));
        }
        self.remote.deliver(paths);
        None
    }

    fn sleep(&mut self) -> Sleep {
        let moved = self.remote.paths.lock().moved();
        if std::mem::replace(&mut self.moved, moved) == moved {
            Sleep::Briefly
        } else {
            Sleep::NotYet
        }
    }

    fn owes_awaited(&self) -> bool {
        let paths = self.remote.paths.lock();
        paths.link.awaited > 0 || paths.shm.as_ref().is_some_and(|shm| shm.awaited > 0)
    }

    fn message_cost(&self, to: usize) -> Duration {
        self.remote.message_cost(to)
    }
}

/// A location whose process has a communication thread.
#[derive(Clone)]
pub(crate) struct Delegating {
    remote: Arc<Remote>,
    outgoing: Sender<(usize, Vec<u8>)>,
    thread: Thread,
}

impl Beyond for Delegating {
    fn send(&mut self, to: usize, message: Outgoing<'_>) {
        self.outgoing
            .send((to, message.into_vec()))
            .expect("the communication thread outlives the locations");
        self.thread.unpark();
    }

    fn drive(&mut self) -> Option<Event> {
        None
    }

    fn sleep(&mut self) -> Sleep {
        Sleep::UntilMail
    }

    fn owes_awaited(&self) -> bool {
        false
    }

    fn message_cost(&self, to: usize) -> Duration {
        self.remote.message_cost(to) + SHM_COST
    }
}

/// Runs `locations` while a thread of its own sends and receives for them.
pub(crate) fn with_communication_thread<R>(
    remote: &Arc<Remote>,
    crowded: bool,
    locations: impl FnOnce(&Delegating) -> R,
) -> Result<R> {
    struct StopOnDrop<'a>(&'a AtomicBool);
    impl Drop for StopOnDrop<'_> {
        fn drop(&mut self) {
            self.0.store(true, Ordering::Release);
        }
    }
    let ((outgoing, to_send), stop) = (crossbeam_channel::unbounded(), AtomicBool::new(false));
    std::thread::scope(|scope| {
        let builder = std::thread::Builder::new().name("communication".into());
        let thread = builder
            .spawn_scoped(scope, || communicate(remote, &to_send, &stop, crowded))?
            .thread()
            .clone();
        let _stop = StopOnDrop(&stop);
        Ok(locations(&Delegating { remote: remote.clone(), outgoing, thread }))
    })
}

fn communicate(
    remote: &Remote,
    to_send: &Receiver<(usize, Vec<u8>)>,
    stop: &AtomicBool,
    crowded: bool,
) {
    let (mut idle, mut rounds) = (Idle::new(crowded), 0);
    while !(stop.load(Ordering::Acquire) && to_send.is_empty()) {
        let mut busy = false;
        for (to, mut bytes) in to_send.try_iter().take(64) {
            remote.send(to, Outgoing { head: &mut bytes, tail: &[], awaited: false });
            busy = true;
        }
        busy |= remote.deliver(&mut remote.paths.lock());
        idle.rest(&mut rounds, busy);
    }
}
