//! Who moves a process's traffic: its locations themselves, or a communication thread.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::Thread;
use std::time::Duration;

use crossbeam_channel::{Receiver, Sender};

use parking_lot::{ArcMutexGuard, RawMutex};

use super::{POLLS_BETWEEN_MPI, Paths, Remote, SHM_COST};
use crate::error::Result;
use crate::transport::idle::Idle;
use crate::transport::process::{RemoteLink, Sleep};
use crate::transport::{Event, Outgoing, Short};

/// Bulk data from this length on is copied into a buffer on every path, which takes a while.
const LONG_TAIL: usize = 4 << 20;

/// For a location that drives the process's traffic itself, when it sends, polls or waits.
pub(crate) fn driving(remote: &Arc<Remote>) -> Box<dyn RemoteLink> {
    let kept = remote.has_one_receiver.then(|| remote.paths.lock_arc());
    Box::new(Driving { remote: remote.clone(), kept, moved: 0 })
}

struct Driving {
    remote: Arc<Remote>,
    /// A location that is alone keeps the lock.
    kept: Option<ArcMutexGuard<RawMutex, Paths>>,
    moved: u64,
}

impl Driving {
    #[inline(always)]
    fn locked<R>(&mut self, f: impl FnOnce(&Remote, &mut Paths) -> R) -> R {
        let mut taken = None;
        let paths = match &mut self.kept {
            Some(paths) => &mut **paths,
            None => &mut **taken.insert(self.remote.paths.lock()),
        };
        f(&self.remote, paths)
    }
}

impl RemoteLink for Driving {
    fn send(&mut self, to: usize, message: Outgoing<'_>) {
        if message.tail.len() >= LONG_TAIL {
            // Copied outside the lock, where it does not hold up the heartbeat.
            let awaited = message.awaited;
            return self.send(to, Outgoing { head: &mut message.into_vec(), tail: &[], awaited });
        }
        self.locked(|remote, paths| remote.send(paths, remote.locate(to), message));
    }

    fn drive(&mut self) -> Option<Event> {
        if let Some(paths) = &mut self.kept {
            return self.remote.receive(paths).map(|delivery| Event::Message(delivery.message));
        }
        self.remote.deliver(&mut *self.remote.paths.try_lock()?);
        None
    }

    fn watch(&mut self, looks: usize, news: &mut Short) -> bool {
        let Some(paths) = self.kept.as_deref_mut().filter(|_| !self.remote.needs_mpi) else {
            return false;
        };
        // MPI gets its turn, however many messages come this way.
        if paths.polls.wrapping_add(1).is_multiple_of(POLLS_BETWEEN_MPI) {
            return false;
        }
        paths.polls += 1;
        paths.shm.as_mut().is_some_and(|shm| shm.watch(looks, news))
    }

    fn sleep(&mut self) -> Sleep {
        let moved = self.locked(|_, paths| {
            paths.poll_mpi_next();
            paths.moved()
        });
        if std::mem::replace(&mut self.moved, moved) == moved {
            Sleep::Briefly
        } else {
            Sleep::NotYet
        }
    }

    fn owes_awaited(&mut self) -> bool {
        self.locked(|_, paths| {
            paths.link.owes_awaited() || paths.shm.as_ref().is_some_and(|shm| shm.awaited > 0)
        })
    }

    fn message_cost(&self, to: usize) -> Duration {
        self.remote.message_cost(to)
    }

    fn uses_shared_memory(&self) -> bool {
        !self.remote.neighbours.is_empty()
    }

    fn forget(&mut self, lost: usize) {
        self.locked(|remote, paths| remote.forget(paths, remote.locate(lost).0));
    }
}

enum Command {
    Send(usize, Vec<u8>),
    Forget(usize),
}

/// A location whose process has a communication thread.
#[derive(Clone)]
pub(crate) struct Delegating {
    remote: Arc<Remote>,
    commands: Sender<Command>,
    thread: Thread,
}

impl Delegating {
    fn command(&self, command: Command) {
        self.commands.send(command).expect("the communication thread outlives the locations");
        self.thread.unpark();
    }
}

impl RemoteLink for Delegating {
    fn send(&mut self, to: usize, message: Outgoing<'_>) {
        self.command(Command::Send(to, message.into_vec()));
    }

    fn drive(&mut self) -> Option<Event> {
        None
    }

    fn sleep(&mut self) -> Sleep {
        Sleep::UntilMail
    }

    fn owes_awaited(&mut self) -> bool {
        false
    }

    fn message_cost(&self, to: usize) -> Duration {
        self.remote.message_cost(to) + SHM_COST
    }

    fn uses_shared_memory(&self) -> bool {
        !self.remote.neighbours.is_empty()
    }

    fn forget(&mut self, lost: usize) {
        self.command(Command::Forget(lost));
    }
}

/// Runs `main` beside a thread that runs `helper`, which returns once its flag is set.
pub(super) fn beside<R>(
    name: &str,
    helper: impl FnOnce(&AtomicBool) + Send,
    main: impl FnOnce(&Thread) -> R,
) -> Result<R> {
    struct StopOnDrop<'a>(&'a AtomicBool, Thread);
    impl Drop for StopOnDrop<'_> {
        fn drop(&mut self) {
            self.0.store(true, Ordering::Release);
            self.1.unpark();
        }
    }
    let stop = AtomicBool::new(false);
    std::thread::scope(|scope| {
        let thread =
            std::thread::Builder::new().name(name.into()).spawn_scoped(scope, || helper(&stop))?;
        Ok(main(&StopOnDrop(&stop, thread.thread().clone()).1))
    })
}

/// Runs `locations` while a thread of its own sends and receives for them.
pub(crate) fn with_communication_thread<R>(
    remote: &Arc<Remote>,
    crowded: bool,
    locations: impl FnOnce(&Delegating) -> R,
) -> Result<R> {
    remote.paths.lock().link.pace_sends();
    let (commands, received) = crossbeam_channel::unbounded();
    beside(
        "communication",
        |stop| communicate(remote, &received, stop, crowded),
        |thread| {
            locations(&Delegating { remote: remote.clone(), commands, thread: thread.clone() })
        },
    )
}

fn communicate(remote: &Remote, commands: &Receiver<Command>, stop: &AtomicBool, crowded: bool) {
    let (mut idle, mut rounds) = (Idle::new(crowded), 0);
    while !(stop.load(Ordering::Acquire) && commands.is_empty()) {
        let mut paths = remote.paths.lock();
        let mut busy = false;
        for command in commands.try_iter().take(64) {
            match command {
                Command::Send(to, mut bytes) => remote.send(
                    &mut paths,
                    remote.locate(to),
                    Outgoing { head: &mut bytes, tail: &[], awaited: false },
                ),
                Command::Forget(lost) => remote.forget(&mut paths, remote.locate(lost).0),
            }
            busy = true;
        }
        if rounds % 16 == 15 {
            paths.poll_mpi_next();
        }
        busy |= remote.deliver(&mut paths);
        drop(paths);
        idle.rest(&mut rounds, busy);
    }
}
