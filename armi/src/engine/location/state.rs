//! A location's parts, its life on a thread, and its groups and objects coming and going.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::mem::ManuallyDrop;
use std::rc::{Rc, Weak};
use std::sync::Arc;
use std::time::Duration;

use super::context::{Context, Mode};
use crate::engine::abort::{AbortState, Liveness};
use crate::engine::collectives::call_order::CallOrder;
use crate::engine::collectives::{Phase, Steps};
use crate::engine::config::Config;
use crate::engine::dispatch::{Dispatch, Freeing, Name, RUNTIME_OBJECT};
use crate::engine::membership::{Depth, GroupInfo, GroupKind, Groups, Losses, Members};
use crate::engine::observe::{Blocking, Counters, Observer, Stats, Unfenced};
use crate::engine::outbox::Outbox;
use crate::engine::protocols::containment::Containment;
use crate::engine::protocols::credit::Ledger;
use crate::engine::protocols::deadlock::{Detector, Explain, Explanations, Traffic};
use crate::engine::protocols::recovery::Recovery;
use crate::engine::protocols::termination::Counts;
use crate::engine::user_call::Operations;
use crate::engine::{locals, panics};
use crate::transport::machine::Machine;
use crate::transport::{Closed, Transport};

thread_local! {
    // With no destructor, reaching it needs no check. `leave` empties it.
    static CURRENT: ManuallyDrop<Cell<Option<Rc<Location>>>> =
        const { ManuallyDrop::new(Cell::new(None)) };
    static IS_WATCHED: Cell<bool> = const { Cell::new(false) };
}

/// Whether the calling thread's location wants to be told of the calls that it makes.
#[inline(always)]
pub(crate) fn is_watched() -> bool {
    IS_WATCHED.get()
}

/// The location that the calling thread is.
#[inline]
pub(crate) fn current() -> Option<Rc<Location>> {
    CURRENT.with(|current| {
        let location = current.take()?;
        std::mem::forget(current.replace(Some(location.clone())));
        Some(location)
    })
}

pub(super) struct Protocols {
    pub credit: RefCell<Ledger>,
    pub termination: RefCell<Counts>,
    /// By the id of the group that each searches.
    pub detectors: RefCell<BTreeMap<u64, Detector>>,
    pub traffic: RefCell<Traffic>,
    pub explanations: RefCell<Explanations>,
    pub recovery: RefCell<Recovery>,
    pub containment: Containment,
}

pub(super) struct Collectives {
    pub phase: Phase,
    pub steps: RefCell<Steps>,
    pub call_order: RefCell<CallOrder>,
}

pub(crate) struct Location {
    /// The rank in the world.
    pub(super) rank: usize,
    pub(super) config: Config,
    pub(super) machine: Machine,
    pub(super) transport: RefCell<Box<dyn Transport>>,
    pub(super) liveness: Rc<Liveness>,
    pub(super) context: Cell<Context>,
    pub(super) groups: Groups,
    pub(super) losses: Losses,
    pub(super) protocols: Protocols,
    pub(super) outbox: Outbox,
    pub(super) dispatch: Dispatch,
    pub(super) collectives: Collectives,
    pub(super) counters: Counters,
    pub(super) operations: Operations,
    pub(super) unfenced: RefCell<Unfenced>,
    pub(super) blocking: RefCell<Blocking>,
    observer: Option<RefCell<Observer>>,
}

impl Location {
    /// Makes the calling thread a location, until [`Location::leave`].
    pub fn enter(
        rank: usize,
        config: Config,
        machine: Machine,
        transport: Box<dyn Transport>,
        run: Arc<AbortState>,
    ) -> Rc<Self> {
        let Config { size, near_limits, .. } = config;
        let location = Rc::new(Self {
            rank,
            liveness: Rc::new(Liveness::new(run, transport.alarm())),
            context: Cell::new(Context::main(rank)),
            groups: Groups::new(rank, size, config.route_from, near_limits),
            losses: Losses::default(),
            protocols: Protocols {
                credit: RefCell::new(Ledger::new(rank, size, config.budget)),
                termination: RefCell::new(Counts::new(near_limits)),
                detectors: RefCell::default(),
                traffic: RefCell::new(Traffic::new(config.resilient)),
                explanations: RefCell::default(),
                recovery: RefCell::default(),
                containment: Containment::default(),
            },
            outbox: Outbox::new(rank, config.buffer, config.budget, &machine),
            dispatch: Dispatch::new(near_limits, transport.alarm()),
            collectives: Collectives {
                phase: Phase::new(near_limits),
                steps: RefCell::default(),
                call_order: RefCell::default(),
            },
            counters: Counters::default(),
            operations: Operations::default(),
            unfenced: RefCell::default(),
            blocking: RefCell::default(),
            observer: (config.stats || config.trace)
                .then(|| RefCell::new(Observer::new(config.trace, size))),
            transport: RefCell::new(transport),
            machine,
            config,
        });
        CURRENT.with(|current| current.set(Some(location.clone())));
        IS_WATCHED.set(location.checks_usage() || location.is_observed());
        panics::set_location(Some(location.liveness.clone()));
        location.introduce(location.groups.first_world());
        location
    }

    /// Drops all that the program left here, which may refer back to this location.
    pub fn leave(&self) {
        self.give_warnings(None);
        loop {
            while let remains = self.dispatch.abandon_all()
                && !remains.is_empty()
            {
                self.drop_like_a_method(remains);
            }
            // After the pieces, whose `drop` may read them.
            let values = locals::take_all();
            if values.is_empty() {
                break;
            }
            self.drop_like_a_method(values);
        }
        // Messages may lie in memory that is about to be unmapped.
        self.dispatch.inbox().clear();
        self.collectives.steps.take();
        self.outbox.close();
        self.context.set(Context { mode: Mode::Ended, ..self.context.get() });
        CURRENT.with(|current| current.set(None));
        panics::set_location(None);
        self.transport.replace(Box::new(Closed));
    }

    #[inline]
    pub fn rank(&self) -> usize {
        self.rank
    }

    #[inline]
    pub fn config(&self) -> &Config {
        &self.config
    }

    pub fn machine(&self) -> &Machine {
        &self.machine
    }

    #[inline]
    pub fn groups(&self) -> &Groups {
        &self.groups
    }

    #[inline]
    pub fn losses(&self) -> &Losses {
        &self.losses
    }

    #[inline]
    pub fn outbox(&self) -> &Outbox {
        &self.outbox
    }

    #[inline]
    pub fn dispatch(&self) -> &Dispatch {
        &self.dispatch
    }

    pub fn phase(&self) -> &Phase {
        &self.collectives.phase
    }

    /// How many calls of `contain` the running code lies in.
    #[inline]
    pub fn depth(&self) -> Depth {
        self.context.get().depth
    }

    pub fn now(&self) -> Duration {
        self.transport.borrow_mut().now()
    }

    pub fn uses_shared_memory(&self) -> bool {
        self.transport.borrow().uses_shared_memory()
    }

    pub fn has_simulated_stop_signal(&self) -> bool {
        self.transport.borrow().has_simulated_stop_signal()
    }

    pub fn charge(&self, work: Duration) {
        self.transport.borrow_mut().charge(work);
    }

    pub fn add_explanation(&self, explain: Weak<Explain>) {
        self.protocols.explanations.borrow_mut().add(explain);
    }

    /// Joins a group whose members have all been given these arguments.
    pub fn join(
        &self,
        id: u64,
        members: Members,
        parent: &Rc<GroupInfo>,
        kind: GroupKind,
    ) -> Rc<GroupInfo> {
        let group = self.groups.add(id, members, Some(parent), kind);
        self.introduce(&group);
        group
    }

    /// Tells the parts of a new group.
    pub(super) fn introduce(&self, group: &GroupInfo) {
        self.protocols.termination.borrow_mut().add_group(group);
        self.outbox.add_group(group, self.config.route_from);
        self.dispatch.objects().add_group(group);
        self.collectives.phase.add_group(group);
    }

    /// The program no longer owns this piece, or for the runtime's object, this group.
    pub fn mark_dropped(&self, group: &Rc<GroupInfo>, object: u64, freeing: Freeing) {
        if freeing != Freeing::AtFence {
            let mut counts = self.protocols.termination.borrow_mut();
            group.covering().for_each(|group| counts.set_new_drops(group, true));
        }
        self.dispatch.dropped().add((group.clone(), object), freeing);
    }

    /// Stops serving calls on the objects, and drops our share of their pieces.
    pub fn free(&self, names: &[Name]) {
        for (group, _) in names.iter().filter(|(_, object)| *object == RUNTIME_OBJECT) {
            self.groups.retire(group);
            self.outbox.remove_group(group);
        }
        if self.checks_usage() {
            let mut unfenced = self.unfenced.borrow_mut();
            names.iter().for_each(|(group, object)| unfenced.forget((group.id(), *object)));
        }
        self.drop_like_a_method(self.dispatch.free(names));
    }

    /// Frees what the program has dropped of broken groups, since no call can reach it.
    pub(super) fn free_broken(&self) {
        self.flush();
        let broken = self.dispatch.dropped().take(|group, _| self.losses.is_broken(group));
        self.free(&broken);
    }

    /// Forgets the retired groups that `is_over` picks.
    pub(super) fn forget_groups(&self, is_over: impl Fn(&GroupInfo) -> bool) {
        for group in self.groups.forget(is_over) {
            self.dispatch.objects().remove_group(&group);
        }
    }

    pub fn stats(&self) -> Stats {
        let counted = self.counters.stats();
        Stats {
            calls_sent: self.outbox.calls_sent(),
            peak_buffered_bytes: counted.peak_buffered_bytes.max(self.outbox.unsent_bytes() as u64),
            peak_buffers: self.outbox.most_used() as u64,
            ..counted
        }
    }

    /// Whether to look for mistakes that give wrong results without an error.
    #[inline(always)]
    pub(super) fn checks_usage(&self) -> bool {
        cfg!(debug_assertions) || self.machine.simulated
    }

    /// Gives `f` the time, if anyone is observing. Looking does not change the course of a simulation.
    #[inline(always)]
    pub(super) fn observe<R>(&self, f: impl FnOnce(&mut Observer, Duration) -> R) -> Option<R> {
        let observer = self.observer.as_ref()?;
        Some(f(&mut observer.borrow_mut(), self.transport.borrow_mut().peek_time()))
    }

    #[inline(always)]
    pub(super) fn is_observed(&self) -> bool {
        self.observer.is_some()
    }
}
