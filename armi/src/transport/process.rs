//! The transport of a real location: mailboxes between the threads of a process, and a
//! [`RemoteLink`] for everyone else.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::thread::Thread;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender};

use super::idle::{Idle, spin_until};
use super::{Alarm, Event, Message, Outgoing, Short, Transport};

/// Handing a buffer to another thread, and picking it up there.
const HANDOVER_COST: Duration = Duration::from_nanos(400);

/// A round of the engine's is long, so news is awaited in a loop that does nothing else.
const LOOKS: usize = 32;

/// The mailboxes of one process's locations.
pub(crate) struct Mailboxes {
    pub ranks: Range<usize>,
    boxes: Vec<Mailbox>,
    started: Instant,
}

struct Mailbox {
    sender: Sender<Event>,
    receiver: Receiver<Event>,
    owner: OnceLock<Thread>,
    taken: Taken,
}

/// How many events the owner has received. Only it writes this, on cache lines that senders leave alone.
#[derive(Default)]
#[repr(align(128))]
struct Taken(AtomicU64);

impl Mailboxes {
    pub fn new(ranks: Range<usize>) -> Arc<Self> {
        let mailbox = |_| {
            let (sender, receiver) = crossbeam_channel::unbounded();
            Mailbox { sender, receiver, owner: OnceLock::new(), taken: Taken::default() }
        };
        Arc::new(Self {
            boxes: ranks.clone().map(mailbox).collect(),
            ranks,
            started: Instant::now(),
        })
    }

    /// Delivers to the process's `thread`-th location.
    pub fn post(&self, thread: usize, event: Event) {
        let mailbox = &self.boxes[thread];
        mailbox.sender.send(event).expect("a mailbox keeps its receiver");
        // An owner that is not yet known looks into its mailbox before it first sleeps.
        if let Some(owner) = mailbox.owner.get() {
            owner.unpark();
        }
    }

    pub fn post_to_all(&self, mut event: impl FnMut() -> Event) {
        (0..self.boxes.len()).for_each(|thread| self.post(thread, event()));
    }
}

#[cfg(feature = "mpi")]
impl Mailboxes {
    /// How many events a location has taken from its mailbox, if it has a [`RemoteLink`].
    pub fn taken(&self, thread: usize) -> u64 {
        self.boxes[thread].taken.0.load(Ordering::Acquire)
    }

    /// What `taken` will have reached, at least, once the present mail has been taken.
    pub fn posted(&self, thread: usize) -> u64 {
        // In this order, an event that is taken meanwhile is not counted twice.
        self.taken(thread) + self.boxes[thread].sender.len() as u64
    }
}

/// The way to the locations of other processes.
pub(crate) trait RemoteLink {
    fn send(&mut self, to: usize, message: Outgoing<'_>);

    /// Moves traffic. What arrives is returned, or posted to the mailboxes.
    fn drive(&mut self) -> Option<Event>;

    /// See [`Transport::watch`]. It looks up to `looks` times, if looking is cheap.
    fn watch(&mut self, _looks: usize, _news: &mut Short) -> bool {
        false
    }

    /// How long an idle location may sleep.
    fn sleep(&mut self) -> Sleep;

    fn owes_awaited(&mut self) -> bool;

    fn message_cost(&self, to: usize) -> Duration;

    fn uses_shared_memory(&self) -> bool;

    fn forget(&mut self, lost: usize);
}

#[cfg_attr(not(feature = "mpi"), allow(dead_code))]
pub(crate) enum Sleep {
    /// Parts of a message are moving.
    NotYet,
    /// Nothing wakes it when traffic comes.
    Briefly,
    UntilMail,
}

pub(crate) struct Endpoint {
    rank: usize,
    mailboxes: Arc<Mailboxes>,
    mail: Receiver<Event>,
    /// Taken from the mailbox, and not yet handed on.
    opened: Option<Event>,
    remote: Option<Box<dyn RemoteLink>>,
    idle: Idle,
}

impl Endpoint {
    /// Opens the mailbox of `rank` for the calling thread.
    pub fn new(
        rank: usize,
        mailboxes: Arc<Mailboxes>,
        remote: Option<Box<dyn RemoteLink>>,
        crowded: bool,
    ) -> Self {
        let mailbox = &mailboxes.boxes[rank - mailboxes.ranks.start];
        mailbox.owner.get_or_init(std::thread::current);
        // Pairs with the sender's queue operation: it sees the owner, or we see its mail.
        std::sync::atomic::fence(Ordering::SeqCst);
        let mail = mailbox.receiver.clone();
        Self { rank, mailboxes, mail, opened: None, remote, idle: Idle::new(crowded) }
    }
}

impl Transport for Endpoint {
    fn send(&mut self, to: usize, message: Outgoing<'_>) {
        match &mut self.remote {
            Some(remote) if !self.mailboxes.ranks.contains(&to) => remote.send(to, message),
            _ => self
                .mailboxes
                .post(to - self.mailboxes.ranks.start, Event::Message(message.into_mail())),
        }
    }

    fn receive(&mut self) -> Option<Event> {
        if self.opened.is_some() {
            return self.opened.take();
        }
        if let Some(event) = self.remote.as_mut().and_then(|remote| remote.drive()) {
            return Some(event);
        }
        // `is_empty` is two loads, where a fruitless `try_recv` costs a memory fence.
        if self.mail.is_empty() {
            return None;
        }
        let event = self.mail.try_recv().ok();
        if self.remote.is_some() && event.is_some() {
            let Taken(taken) = &self.mailboxes.boxes[self.rank - self.mailboxes.ranks.start].taken;
            taken.store(taken.load(Ordering::Relaxed) + 1, Ordering::Release);
        }
        event
    }

    fn owes_awaited(&mut self) -> bool {
        self.remote.as_mut().is_some_and(|remote| remote.owes_awaited())
    }

    fn watch(&mut self, rounds: u32, news: &mut Short) -> bool {
        let looks = if self.idle.spins(rounds) { LOOKS } else { 1 };
        if self.opened.is_some() {
            return false;
        }
        if let Some(remote) = &mut self.remote {
            return self.mail.is_empty() && remote.watch(looks, news);
        }
        if spin_until(looks, || !self.mail.is_empty()) {
            match self.mail.try_recv() {
                Ok(Event::Message(Message::Short(short))) => {
                    *news = short;
                    return true;
                }
                other => self.opened = other.ok(),
            }
        }
        false
    }

    fn pause(&mut self, rounds: u32) -> bool {
        self.idle.pause(rounds)
    }

    fn relax(&mut self) {
        if self.idle.crowded {
            std::thread::yield_now();
        }
    }

    fn sleep(&mut self, deadline: Option<Duration>, _: bool) {
        // The program's own code may have parked, and so used up the wake that came with mail.
        if self.opened.is_some() || !self.mail.is_empty() {
            return;
        }
        let nap = match self.remote.as_mut().map_or(Sleep::UntilMail, |remote| remote.sleep()) {
            Sleep::NotYet => return self.idle.restart(),
            Sleep::Briefly => Some(self.idle.nap()),
            Sleep::UntilMail => None,
        };
        let left = deadline.map(|deadline| deadline.saturating_sub(self.now()));
        match nap.into_iter().chain(left).min() {
            Some(time) => std::thread::park_timeout(time),
            None => std::thread::park(),
        }
    }

    fn alarm(&self) -> Alarm {
        let owner = std::thread::current();
        Arc::new(move || owner.unpark())
    }

    fn now(&mut self) -> Duration {
        self.mailboxes.started.elapsed()
    }

    fn message_cost(&self, to: usize) -> Duration {
        match &self.remote {
            Some(remote) if !self.mailboxes.ranks.contains(&to) => remote.message_cost(to),
            _ => HANDOVER_COST,
        }
    }

    fn uses_shared_memory(&self) -> bool {
        self.remote.as_ref().is_some_and(|remote| remote.uses_shared_memory())
    }

    fn forget(&mut self, lost: usize) {
        self.remote.iter_mut().for_each(|remote| remote.forget(lost));
    }

    #[allow(unsafe_code)]
    fn die(&mut self) {
        if self.remote.is_some() {
            // SAFETY: raising a signal touches no memory.
            unsafe { libc::raise(libc::SIGKILL) };
        }
        self.mailboxes.post_to_all(|| Event::Lost(self.rank));
    }
}
