//! A process's way to all others: shared memory on its node, and MPI beyond.
//!
//! Its locations take turns at it under a lock, and deliver each other's messages. Or a
//! communication thread has it to itself, and they hand their messages to that.

mod backlog;
mod drivers;
mod heartbeat;

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Once};
use std::time::{Duration, Instant};

use backlog::Backlogs;
pub(crate) use drivers::{driving, with_communication_thread};
pub(crate) use heartbeat::with_heartbeat;
use parking_lot::Mutex;

use super::idle::Idle;
use super::message::Delivery;
use super::mpi::{Comm, Failures, Link, Reduction};
use super::process::Mailboxes;
use super::shm::Shm;
use super::silence::Contact;
use super::{Event, Outgoing};
use crate::error::{Error, Result};

/// Writing a slot and a block, and reading them on another core.
const SHM_COST: Duration = Duration::from_nanos(400);
/// With no peer beyond shared memory, MPI is still polled this seldom: for deaths, and for the
/// application's own requests.
const POLLS_BETWEEN_MPI: u32 = 1024;
/// How long a resilient run's last messages are given to get away.
const LAST_SENDS: Duration = Duration::from_secs(2);

struct Paths {
    link: Link,
    shm: Option<Shm>,
    /// The first error of MPI's, after which it is used only to send the notices of that.
    broken: Option<Error>,
    polls: u32,
    backlogs: Backlogs,
    /// For each process.
    peers: Vec<Peer>,
}

#[derive(Clone, Default)]
struct Peer {
    is_lost: bool,
    /// A location has sent it a message since the heartbeat's last tick.
    was_sent_to: bool,
}

pub(crate) struct Remote {
    paths: Arc<Mutex<Paths>>,
    mailboxes: Arc<Mailboxes>,
    /// The processes that share memory with this one, sorted; empty if none does.
    neighbours: Vec<usize>,
    needs_mpi: bool,
    /// One thread does all the receiving, for itself, so it needs no mailbox to keep order.
    has_one_receiver: bool,
    /// The link's send time in nanoseconds, to be read without the lock.
    send_time: AtomicU64,
}

impl Remote {
    /// Collective. `node` is given, with its processes, if they are to use shared memory.
    pub fn new(
        comm: &Comm,
        node: Option<(&Comm, Vec<usize>)>,
        failures: Option<Failures>,
        has_heartbeat: bool,
        mailboxes: Arc<Mailboxes>,
    ) -> Result<Self> {
        let mut link = Link::new(comm, failures, has_heartbeat)?;
        let has_one_receiver = mailboxes.ranks.len() == 1 && !has_heartbeat;
        if !has_one_receiver {
            link.pace_sends();
        }
        let (shm, neighbours) = match node {
            Some((node, neighbours)) => share_memory(comm, node, has_heartbeat)?
                .map_or((None, Vec::new()), |shm| (Some(shm), neighbours)),
            None => (None, Vec::new()),
        };
        Ok(Self {
            needs_mpi: comm.size > neighbours.len().max(1),
            has_one_receiver,
            send_time: AtomicU64::new(link.send_time.as_nanos() as u64),
            paths: Arc::new(Mutex::new(Paths {
                link,
                shm,
                broken: None,
                polls: 0,
                backlogs: Backlogs::new(mailboxes.ranks.len()),
                peers: vec![Peer::default(); comm.size],
            })),
            mailboxes,
            neighbours,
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

    /// The shared memory, and a process's rank in it, if that is the way to the process.
    #[inline]
    fn neighbour<'a>(&self, paths: &'a mut Paths, process: usize) -> Option<(&'a mut Shm, usize)> {
        Some((paths.shm.as_mut()?, self.neighbours.binary_search(&process).ok()?))
    }

    #[inline]
    fn send(&self, paths: &mut Paths, (process, thread): (usize, usize), message: Outgoing<'_>) {
        // Sending to the dead stalls MPI's traffic between survivors.
        let peer = &mut paths.peers[process];
        if peer.is_lost {
            return;
        }
        peer.was_sent_to = true;
        if let Some((shm, neighbour)) = self.neighbour(paths, process) {
            shm.send(neighbour, thread, message);
        } else {
            let sent = paths.link.send(process, thread, message);
            self.send_time.store(paths.link.send_time.as_nanos() as u64, Ordering::Relaxed);
            self.after_mpi(paths, sent);
        }
    }

    /// Tells the locations of the deaths or the error that a use of MPI has brought to light.
    fn after_mpi<T>(&self, paths: &mut Paths, result: Result<T>) -> Option<T> {
        while let Some(process) = paths.link.take_dead() {
            self.forget(paths, process);
            if let Some((shm, neighbour)) = self.neighbour(paths, process) {
                shm.recall_from_dead(neighbour);
            }
            self.announce(process, Event::Lost);
        }
        if let (Err(error), None) = (&result, &paths.broken) {
            paths.broken = Some(error.clone());
            self.mailboxes.post_to_all(|| Event::Failed(error.clone()));
        }
        result.ok()
    }

    /// Tells every location here the same of each of another process's.
    fn announce(&self, process: usize, event: fn(usize) -> Event) {
        let threads = self.mailboxes.ranks.len();
        (process * threads..(process + 1) * threads)
            .for_each(|rank| self.mailboxes.post_to_all(|| event(rank)));
    }

    fn forget(&self, paths: &mut Paths, process: usize) {
        paths.peers[process].is_lost = true;
        paths.link.forget(process);
        if let Some((shm, neighbour)) = self.neighbour(paths, process) {
            shm.forget(neighbour);
        }
    }

    /// What has passed between this process and another since this was last asked.
    fn take_contact(&self, paths: &mut Paths, process: usize) -> Contact {
        let (heard, is_sending) = match self.neighbour(paths, process) {
            Some((shm, neighbour)) => (shm.take_heard(neighbour), shm.is_sending_to(neighbour)),
            None => (
                paths.link.take_heard(process, |thread| paths.backlogs.has_room(thread)),
                paths.link.is_sending_to(process),
            ),
        };
        let Peer { is_lost, was_sent_to } = &mut paths.peers[process];
        Contact { heard, was_sent_to: std::mem::take(was_sent_to), is_sending, is_lost: *is_lost }
    }

    #[inline]
    fn receive(&self, paths: &mut Paths) -> Option<Delivery> {
        paths.polls = paths.polls.wrapping_add(1);
        // A busy ring must not starve MPI, so now and then MPI goes first.
        let is_mpis_turn = paths.polls.is_multiple_of(POLLS_BETWEEN_MPI);
        if is_mpis_turn && let Some(found) = self.receive_by_mpi(paths, true) {
            return Some(found);
        }
        let found = match &mut paths.shm {
            // A ring serves all threads, so it is read as long as one of them has room.
            Some(shm) if paths.backlogs.any_has_room() => shm.receive(),
            Some(shm) => {
                shm.push_unsent();
                None
            }
            None => None,
        };
        if found.is_none() && self.needs_mpi { self.receive_by_mpi(paths, false) } else { found }
    }

    fn receive_by_mpi(&self, paths: &mut Paths, looks_for_deaths: bool) -> Option<Delivery> {
        if paths.broken.is_some() {
            return None;
        }
        let looked = if looks_for_deaths { paths.link.look_for_deaths() } else { Ok(()) };
        let received =
            looked.and_then(|()| paths.link.receive(|thread| paths.backlogs.has_room(thread)));
        self.after_mpi(paths, received).flatten()
    }

    /// Posts what has arrived, and says whether anything moved. Holding the lock keeps the order.
    fn deliver(&self, paths: &mut Paths) -> bool {
        let before = paths.moved();
        if paths.backlogs.reopen(&self.mailboxes) {
            // The rings must not take all of the room each time.
            paths.poll_mpi_next();
        }
        for _ in 0..256 {
            let Some(Delivery { thread, message }) = self.receive(paths) else { break };
            // An empty message is a heartbeat.
            if let length @ 1.. = message.len() {
                self.mailboxes.post(thread, Event::Message(message));
                paths.backlogs.add(&self.mailboxes, thread, length);
            }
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

    /// Moves sends along, and throws away what arrives. Whether anything moved.
    fn drain(&self, paths: &mut Paths) -> Result<bool> {
        let before = paths.moved();
        paths.backlogs.clear();
        drop(self.receive(paths));
        paths.broken.clone().map_or(Ok(paths.moved() != before), Err)
    }

    /// Once this process's locations have stopped: serves the others' sends until theirs have too,
    /// and nothing is left inside MPI, and then frees everything. Collective.
    pub fn close(self, comm: &Comm) -> Result<()> {
        loop {
            let paths = &mut *self.paths.lock();
            let counts = [paths.link.sent, paths.link.received];
            let [sent, received] =
                comm.all_reduce(counts, Reduction::Sum, &mut || self.drain(paths))?;
            if sent == received {
                break;
            }
            self.drain(paths)?;
        }
        let Self { paths, mailboxes, .. } = self;
        drop(mailboxes);
        let Paths { link, shm, .. } =
            Arc::into_inner(paths).expect("the locations have stopped").into_inner();
        shm.map_or(Ok(()), Shm::close)?;
        link.close()
    }

    /// The processes that are known to be lost.
    pub fn lost(&self) -> Vec<usize> {
        let peers = &self.paths.lock().peers;
        (0..peers.len()).filter(|&process| peers[process].is_lost).collect()
    }

    /// Ends without the other processes, some of which may be dead: MPI's resources are not freed.
    pub fn abandon(self) {
        let (paths, began) = (&mut *self.paths.lock(), Instant::now());
        let (mut idle, mut rounds) = (Idle::new(true), 0);
        while (paths.link.is_sending() || paths.shm.as_ref().is_some_and(Shm::is_sending))
            && began.elapsed() < LAST_SENDS
        {
            let Ok(moved) = self.drain(paths) else { break };
            idle.rest(&mut rounds, moved);
        }
    }
}

/// The shared memory of this process's node, if it has several processes and can have any. Of all
/// nodes that cannot, the first says why. Collective over `comm`.
fn share_memory(comm: &Comm, node: &Comm, has_heartbeat: bool) -> Result<Option<Shm>> {
    let shm = if node.size > 1 { Shm::new(node, has_heartbeat)?.map(Some) } else { Ok(None) };
    let vote = if shm.is_ok() { comm.size } else { comm.rank };
    let [first] = comm.all_reduce([vote as u64], Reduction::Min, &mut || Ok(false))?;
    if let Err(why) = &shm
        && first == comm.rank as u64
    {
        static ONCE: Once = Once::new();
        ONCE.call_once(|| eprintln!(
            "armi: warning: the {} processes on the node of process {first} cannot share memory, and talk through MPI, which is slower (ARMI_SHM=0 does so without this warning): {why}",
            node.size
        ));
    }
    Ok(shm.ok().flatten())
}

impl Paths {
    #[inline]
    fn moved(&self) -> u64 {
        self.link.moved() + self.shm.as_ref().map_or(0, |shm| shm.slots_moved)
    }

    /// Has the next poll look at MPI. For a driver that is about to sleep, and so polls seldom.
    fn poll_mpi_next(&mut self) {
        self.polls = POLLS_BETWEEN_MPI - 1;
    }
}
