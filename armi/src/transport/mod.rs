//! Moves byte messages between locations, and knows nothing of what they mean.
//!
//! Every transport delivers the messages from one location to another exactly once and in order,
//! unless one of the two is lost. What the sender wrote is visible to the receiver that gets it.
//! `README.md` beside this file is a map of the transports.

mod bulk;
pub(crate) mod idle;
pub(crate) mod machine;
mod message;
#[cfg(feature = "mpi")]
pub(crate) mod mpi;
pub(crate) mod process;
#[cfg(feature = "mpi")]
pub(crate) mod remote;
#[cfg(feature = "mpi")]
pub(crate) mod shm;
mod silence;
pub(crate) mod sim;

use std::sync::Arc;
use std::time::Duration;

pub(crate) use message::{Message, Outgoing, Short};

use crate::error::Error;

/// What a location hears from its transport.
pub(crate) enum Event {
    Message(Message),
    /// The location of this world rank is dead.
    Lost(usize),
    /// Nothing has been heard of this world rank for the heartbeat time. It may still be running.
    Silent(usize),
    /// This location is to stop dead.
    Killed,
    /// The transport cannot go on.
    #[cfg_attr(not(feature = "mpi"), allow(dead_code))]
    Failed(Error),
}

/// Ends a location's [`Transport::sleep`] from any thread. If it is awake, its next sleep ends at once.
pub(crate) type Alarm = Arc<dyn Fn() + Send + Sync>;

/// One location's end of the network. Locations are named by world rank.
pub(crate) trait Transport {
    /// Sends to another location without blocking.
    fn send(&mut self, to: usize, message: Outgoing<'_>);

    /// Moves unfinished sends along, and returns the next event if there is one.
    fn receive(&mut self) -> Option<Event>;

    /// Whether a message marked [`Outgoing::awaited`] needs more calls of `receive` to get away.
    fn owes_awaited(&mut self) -> bool {
        false
    }

    /// Watches for news for an instant, after `rounds` fruitless polls in a row. If the next event
    /// is a short message, it may put that into `news` instead of leaving it to `receive`, and say so.
    fn watch(&mut self, _rounds: u32, _news: &mut Short) -> bool {
        false
    }

    /// Idles for an instant after `rounds` fruitless polls in a row. False once it is time to sleep.
    fn pause(&mut self, rounds: u32) -> bool;

    /// Lets others have the core, if they may need it. For the program's own polling loops.
    fn relax(&mut self) {}

    /// Sleeps until an event, the alarm or the deadline. It may return sooner. `has_waker` says
    /// that a thread outside the run may sound the alarm.
    fn sleep(&mut self, deadline: Option<Duration>, has_waker: bool);

    fn alarm(&self) -> Alarm;

    /// Time since the run began.
    fn now(&mut self) -> Duration;

    /// The same, but where time is virtual, looking takes none.
    fn peek_time(&mut self) -> Duration {
        self.now()
    }

    /// About how much processor time one more message to `to` costs.
    fn message_cost(&self, to: usize) -> Duration;

    /// Whether the other processes of this node are reached through shared memory.
    fn uses_shared_memory(&self) -> bool {
        false
    }

    /// Accounts for computing, where time is virtual.
    fn charge(&mut self, _work: Duration) {}

    /// Whether a simulation has asked this location to stop by now.
    fn has_simulated_stop_signal(&self) -> bool {
        false
    }

    /// A seeded choice in a simulation that explores schedules: send a buffer before it is due?
    fn sends_early(&mut self) -> bool {
        false
    }

    /// Gives up on what is still to be sent to a lost location.
    fn forget(&mut self, _lost: usize) {}

    /// Makes this location dead to all others.
    fn die(&mut self);
}

/// Stands in once a run is over, for values that outlive it.
pub(crate) struct Closed;

impl Transport for Closed {
    fn send(&mut self, _: usize, _: Outgoing<'_>) {}

    fn receive(&mut self) -> Option<Event> {
        None
    }

    fn pause(&mut self, _: u32) -> bool {
        false
    }

    fn sleep(&mut self, _: Option<Duration>, _: bool) {}

    fn alarm(&self) -> Alarm {
        Arc::new(|| ())
    }

    fn now(&mut self) -> Duration {
        Duration::ZERO
    }

    fn message_cost(&self, _: usize) -> Duration {
        Duration::ZERO
    }

    fn die(&mut self) {}
}
