//! One location's engine: coarsening, routing, flow control, dispatch and termination.
//!
//! The engine is single-threaded, and the same on every transport. `README.md` beside this file
//! says why its protocols are right. No `RefCell` here stays borrowed while user code runs.

mod butterfly;
mod call_order;
mod coarsening;
mod collective;
mod credit;
mod current;
mod deadlock;
mod dispute;
mod dropped;
mod express;
mod failure;
mod fence;
mod format;
#[cfg(test)]
mod fuzz;
mod groups;
mod held;
pub(crate) mod image;
mod lanes;
mod ledger;
mod losses;
mod method;
mod objects;
pub(crate) mod observe;
mod operation;
pub(crate) mod panics;
mod phase;
mod piece;
mod receive;
mod recovery;
mod replies;
mod routes;
mod send;
mod serve;
mod sweep;
mod tally;
mod timers;
mod wait;

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

pub(crate) use butterfly::Stage;
pub use coarsening::BufferSize;
pub(crate) use collective::Collective;
pub(crate) use current::current;
pub(crate) use deadlock::Explain;
pub(crate) use dropped::Freeing;
pub(crate) use express::Lone;
pub(crate) use failure::{Cause, Fate};
pub(crate) use fence::Cover;
pub(crate) use format::{LONE_CALL_OFFSET, Stamp, is_object_id};
pub(crate) use groups::{GroupState, RUNTIME_OBJECT};
pub(crate) use lanes::{Address, try_append, try_switch};
pub(crate) use method::{Method, Outcome, Run, Scene};
pub(crate) use objects::GuardMark;
pub(crate) use operation::Operation;
pub(crate) use piece::Entry;
pub(crate) use replies::{Answerers, Slot, frame_reply};
pub(crate) use send::Call;
pub(crate) use timers::{TimerKey, WakeState};
pub(crate) use wait::Wait;

use crate::transport::Transport;
use crate::transport::machine::Machine;

/// The name of the fence with which a run ends.
const END_OF_RUN: &str = "the final fence of the run";

/// What every location of a run is told.
#[derive(Clone)]
pub(crate) struct Config {
    /// Tells this run's handles from another's. The same in all its processes.
    pub run: u64,
    pub size: usize,
    pub buffer: BufferSize,
    /// The budget for calls in flight, in bytes.
    pub budget: usize,
    /// Groups of this size or more send through relays.
    pub route_from: usize,
    pub resilient: bool,
    pub stats: bool,
    pub trace: bool,
    /// Start every counter just short of where it wraps. For tests.
    pub near_limits: bool,
}

pub(crate) struct Location {
    /// The rank in the world.
    pub rank: usize,
    pub config: Config,
    pub machine: Machine,
    transport: RefCell<Box<dyn Transport>>,
    fate: Arc<Fate>,
    dead: Cell<bool>,
    context: Cell<serve::Context>,
    /// The calls that are running came alone, to an idle location.
    hurried: Cell<bool>,
    groups: RefCell<groups::Groups>,
    lifetimes: RefCell<objects::Lifetimes>,
    outbox: RefCell<send::Outbox>,
    inbox: RefCell<receive::Inbox>,
    held: RefCell<held::Held>,
    credit: RefCell<credit::Credit>,
    replies: RefCell<replies::Replies>,
    /// Callbacks that are due, to be run like methods.
    callbacks: RefCell<VecDeque<serve::Callback>>,
    letters: RefCell<VecDeque<collective::Letter>>,
    phase: phase::Phase,
    call_order: RefCell<call_order::CallOrder>,
    timers: RefCell<timers::Timers>,
    wakes: Arc<WakeState>,
    detector: RefCell<deadlock::Detector>,
    explanations: RefCell<Vec<std::rc::Weak<Explain>>>,
    losses: RefCell<losses::Losses>,
    /// How many locations are known to be lost.
    lost_count: Cell<usize>,
    /// There are groups whose replies do not simply fail at the next loss.
    replies_need_watching: Cell<bool>,
    recovery: RefCell<recovery::Recovery>,
    counters: observe::Counters,
    observer: Option<RefCell<observe::Observer>>,
}

impl Location {
    /// Makes the calling thread a location, until [`Location::leave`].
    pub fn enter(
        rank: usize,
        config: Config,
        machine: Machine,
        transport: Box<dyn Transport>,
        fate: Arc<Fate>,
    ) -> Rc<Self> {
        fate.enrol(transport.alarm());
        let location = Rc::new(Self {
            rank,
            machine,
            wakes: WakeState::new(transport.alarm()),
            transport: RefCell::new(transport),
            fate,
            dead: Cell::new(false),
            hurried: Cell::new(false),
            context: Cell::new(serve::Context::main(rank)),
            groups: RefCell::new(groups::Groups::new(&config)),
            lifetimes: RefCell::default(),
            outbox: RefCell::default(),
            inbox: RefCell::default(),
            held: RefCell::default(),
            credit: RefCell::new(credit::Credit::new(rank, &config)),
            replies: RefCell::new(replies::Replies::new(&config)),
            callbacks: RefCell::default(),
            letters: RefCell::default(),
            phase: phase::Phase::default(),
            call_order: RefCell::default(),
            timers: RefCell::default(),
            detector: RefCell::default(),
            explanations: RefCell::default(),
            losses: RefCell::default(),
            lost_count: Cell::new(0),
            replies_need_watching: Cell::new(false),
            recovery: RefCell::default(),
            counters: observe::Counters::default(),
            observer: observe::Observer::new(&config).map(RefCell::new),
            config,
        });
        lanes::install();
        current::set(Some(location.clone()));
        location.create_world();
        location
    }

    /// Drops all that the program left here, which may refer back to this location.
    pub fn leave(&self) {
        loop {
            let callbacks = (
                self.take_replies(),
                self.take_timers(),
                self.take_watches(),
                self.callbacks.take(),
            );
            let left = (self.take_pieces(), callbacks);
            let (pieces, (thens, timers, watches, due)) = &left;
            if pieces.len() + thens.len() + timers.len() + watches.len() + due.len() == 0 {
                break;
            }
            self.like_a_method(|| {
                drop(left);
                Ok(())
            });
        }
        // Messages may lie in memory that is about to be unmapped.
        self.inbox.take();
        self.letters.take();
        self.phase.clear();
        self.outbox.take();
        current::set(None);
        lanes::remove();
        self.transport.replace(Box::new(crate::transport::Closed));
    }

    pub fn now(&self) -> Duration {
        self.transport.borrow_mut().now()
    }

    pub fn uses_shared_memory(&self) -> bool {
        self.transport.borrow().uses_shared_memory()
    }

    pub fn charge(&self, work: Duration) {
        self.transport.borrow_mut().charge(work);
    }
}
