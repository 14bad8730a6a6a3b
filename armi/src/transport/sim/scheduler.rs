//! Passes the turn from thread to thread, in the order of virtual time.
//!
//! A location keeps the turn while its clock is less than one latency ahead of every other that
//! could run: nothing that they have yet to send could have reached it by then.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use parking_lot::{Condvar, Mutex, MutexGuard};

use super::network::Network;
use super::silence::{Heartbeats, Silence};
use super::{Simulation, Traffic, nanos};
use crate::error::{Error, ErrorKind};
use crate::transport::{Event, Message, Short};

/// What may end a sleep, beside mail.
#[derive(Clone, Copy)]
pub(super) struct Until {
    pub deadline: Option<u64>,
    pub has_waker: bool,
}

/// A time, a seeded tie-breaker, and a rank.
type Turn = (u64, u64, usize);

/// One location, as the scheduler sees it.
#[derive(Default)]
struct Process {
    clock: u64,
    /// By arrival, then in the order sent.
    mail: BTreeMap<(u64, u64), Event>,
    next_turn: Option<Turn>,
    asleep: Option<Until>,
    alarmed: bool,
    is_dead: bool,
    has_finished: bool,
}

pub(super) struct State {
    pub network: Network,
    processes: Vec<Process>,
    turns: BTreeSet<Turn>,
    running: Option<usize>,
    /// The time of the latest turn.
    now: u64,
    lookahead: u64,
    posted: u64,
    /// If silence is noticed.
    heartbeats: Option<Heartbeats>,
}

type Fail = Box<dyn Fn(Error) + Send + Sync>;

pub(crate) struct Simulator {
    state: Mutex<State>,
    your_turn: Vec<Condvar>,
    /// Ends the run. It sounds alarms, so it is called without the lock.
    fail: OnceLock<Fail>,
}

impl State {
    pub fn clock(&self, rank: usize) -> u64 {
        self.processes[rank].clock
    }

    /// Gives `rank` a turn at `time`, unless it has an earlier one.
    fn schedule(&mut self, rank: usize, time: u64) {
        let process = &mut self.processes[rank];
        let time = time.max(process.clock);
        if process.next_turn.is_none_or(|(scheduled, ..)| time < scheduled) {
            let turn = (time, self.network.random.next(), rank);
            process.next_turn.replace(turn).map(|old| self.turns.remove(&old));
            self.turns.insert(turn);
        }
    }

    fn post(&mut self, to: usize, arrival: u64, event: Event) {
        let process = &mut self.processes[to];
        if !process.is_dead && !process.has_finished {
            self.posted += 1;
            process.mail.insert((arrival, self.posted), event);
            if process.asleep.is_some() {
                self.schedule(to, arrival);
            }
        }
    }

    pub fn send(&mut self, from: usize, to: usize, message: Message) {
        if self.network.dies_at_next_message(from) {
            self.kill(from);
        }
        if !self.processes[from].is_dead {
            let (overhead, arrival) = self.network.carry(from, to, message.len(), self.clock(from));
            self.processes[from].clock = self.clock(from).saturating_add(overhead);
            if let Some(arrival) = arrival {
                self.post(to, arrival, Event::Message(message));
            }
            if arrival.is_none() || self.processes[to].is_dead && self.network.goes_silently(to) {
                let (silence, now) = (Silence { listener: from, silent: to }, self.clock(from));
                let time = self.heartbeats.as_mut().and_then(|it| it.send_in_vain(silence, now));
                self.report(silence, time);
            }
            for pair in self.network.cuts_after_message(from) {
                self.notice_cut(pair, self.clock(from));
            }
        }
    }

    pub fn receive(&mut self, rank: usize) -> Option<Event> {
        let process = &mut self.processes[rank];
        if process.is_dead {
            return Some(Event::Killed);
        }
        let event =
            process.mail.first_entry().filter(|first| first.key().0 <= process.clock)?.remove();
        if let Event::Message(message) = &event {
            self.network.count_received(rank, message.len());
        }
        Some(event)
    }

    /// Receives the next event only if it is a short message.
    pub fn receive_short(&mut self, rank: usize) -> Option<Short> {
        let process = &self.processes[rank];
        let Event::Message(Message::Short(short)) = *process.mail.values().next()? else {
            return None;
        };
        matches!(self.receive(rank)?, Event::Message(_)).then_some(short)
    }

    pub fn kill(&mut self, rank: usize) {
        if !std::mem::replace(&mut self.processes[rank].is_dead, true) {
            for to in 0..self.processes.len() {
                let arrival = self.network.notice_of_death(rank, to, self.clock(rank));
                if self.network.goes_silently(rank) {
                    self.notice_silence(rank, to, arrival);
                } else if !self.network.is_cut(rank, to, self.clock(rank)) {
                    self.post(to, arrival, Event::Lost(rank));
                }
            }
            let now = self.clock(rank);
            if let Some(heartbeats) = &mut self.heartbeats
                && !self.network.goes_silently(rank)
            {
                for (silence, time) in heartbeats.note_death(rank, now) {
                    self.report(silence, Some(time));
                }
            }
        }
    }

    fn notice_silence(&mut self, silent: usize, listener: usize, since: u64) {
        let (silence, random) = (Silence { listener, silent }, &mut self.network.random);
        let time = self.heartbeats.as_mut().and_then(|it| it.begin(silence, since, random));
        self.report(silence, time);
    }

    fn report(&mut self, Silence { listener, silent }: Silence, time: Option<u64>) {
        if let Some(time) = time {
            self.post(listener, time, Event::Silent(silent));
        }
    }

    fn notice_cut(&mut self, (a, b): (usize, usize), time: u64) {
        self.notice_silence(a, b, time);
        self.notice_silence(b, a, time);
    }

    fn death_ahead(&self, rank: usize) -> Option<u64> {
        self.network.dies_at(rank).filter(|_| !self.processes[rank].is_dead)
    }

    /// Why nobody has a turn, unless all have finished or another thread may yet wake someone.
    fn stall(&self) -> Option<Error> {
        let sleepers: Vec<Until> =
            self.processes.iter().filter_map(|process| process.asleep).collect();
        (!sleepers.is_empty() && !sleepers.iter().any(|until| until.has_waker)).then(|| {
            let cuts: String = self
                .network
                .cut_links(self.now)
                .take(8)
                .map(|(a, b)| format!("; the link between ranks {a} and {b} is cut"))
                .collect();
            let is_frozen =
                |rank: &usize| self.processes[*rank].is_dead && self.network.goes_silently(*rank);
            let frozen: String = (0..self.processes.len())
                .filter(is_frozen)
                .map(|rank| format!("; rank {rank} is frozen"))
                .collect();
            Error::new(
                ErrorKind::Deadlock,
                format_args!(
                    "deadlock: every location waits, and no message can arrive{cuts}{frozen}"
                ),
            )
        })
    }
}

/// Linux sizes a process's table of sleeping threads by its cores, and searches a bucket at every wake.
#[allow(unsafe_code)]
fn make_room_for_sleepers(threads: usize) {
    #[cfg(target_os = "linux")]
    if threads >= 256 {
        const PR_FUTEX_HASH: libc::c_int = 78;
        const SET_SLOTS: libc::c_ulong = 1;
        // SAFETY: this call takes only numbers. Kernels without such a table refuse it.
        unsafe {
            libc::prctl(
                PR_FUTEX_HASH,
                SET_SLOTS,
                8192 as libc::c_ulong,
                0 as libc::c_ulong,
                0 as libc::c_ulong,
            )
        };
    }
}

impl Simulator {
    pub fn new(model: Simulation, heartbeat: Option<Duration>) -> Arc<Self> {
        let (size, lookahead) = (model.locations(), model.least_latency());
        make_room_for_sleepers(size);
        let processes = (0..size).map(|_| Process::default()).collect();
        let mut state = State {
            network: Network::new(model),
            processes,
            turns: BTreeSet::new(),
            running: None,
            now: 0,
            lookahead,
            posted: 0,
            heartbeats: heartbeat.map(|time| Heartbeats::new(nanos(time), size)),
        };
        for (pair, time) in state.network.timed_cuts() {
            state.notice_cut(pair, time);
        }
        for rank in 0..size {
            let start = state.network.hiccup();
            state.schedule(rank, start);
        }
        Arc::new(Self {
            state: Mutex::new(state),
            your_turn: (0..size).map(|_| Condvar::new()).collect(),
            fail: OnceLock::new(),
        })
    }

    /// Gives out the first turn.
    pub fn start(&self, fail: impl Fn(Error) + Send + Sync + 'static) {
        self.fail.get_or_init(|| Box::new(fail));
        self.pass_turn(&mut self.lock());
    }

    /// Waits for a location's first turn.
    pub fn enter(&self, rank: usize) {
        drop(self.await_turn(self.lock(), rank));
    }

    /// Ends a location's last turn, and says whether it was killed.
    pub fn finish(&self, rank: usize) -> bool {
        let mut state = self.lock();
        state.processes[rank].has_finished = true;
        state.processes[rank].mail.clear();
        self.pass_turn(&mut state);
        state.processes[rank].is_dead
    }

    /// The virtual time at the end, each location's traffic, and who was killed.
    pub fn outcome(&self) -> (Duration, Vec<Traffic>, Vec<usize>) {
        let state = self.lock();
        let time = state.processes.iter().map(|process| process.clock).max().unwrap_or(0);
        let killed =
            (0..state.processes.len()).filter(|&rank| state.processes[rank].is_dead).collect();
        (Duration::from_nanos(time), state.network.traffic(), killed)
    }

    pub(super) fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock()
    }

    /// Lets `time` pass on the running location, and others run who are behind it.
    pub(super) fn spend<'a>(
        &'a self,
        mut state: MutexGuard<'a, State>,
        rank: usize,
        time: u64,
    ) -> MutexGuard<'a, State> {
        let death = state.death_ahead(rank);
        let until = state
            .clock(rank)
            .saturating_add(time)
            .min(death.unwrap_or(u64::MAX))
            .max(state.clock(rank));
        state.processes[rank].clock = until;
        let is_ahead = state
            .turns
            .first()
            .is_some_and(|&(next, ..)| until >= next.saturating_add(state.lookahead));
        if is_ahead || until > nanos(state.network.model.time_limit) {
            state.schedule(rank, until);
            self.pass_turn(&mut state);
            state = self.await_turn(state, rank);
        }
        if death.is_some_and(|death| until >= death) {
            state.kill(rank);
        }
        state
    }

    pub(super) fn sleep(&self, rank: usize, until: Until) {
        let mut state = self.lock();
        let process = &mut state.processes[rank];
        if std::mem::take(&mut process.alarmed) || process.is_dead {
            return;
        }
        process.asleep = Some(until);
        let mail = process.mail.first_key_value().map(|(key, _)| key.0);
        if let Some(time) =
            [mail, until.deadline, state.death_ahead(rank)].into_iter().flatten().min()
        {
            state.schedule(rank, time);
        }
        self.pass_turn(&mut state);
        drop(self.await_turn(state, rank));
    }

    pub(super) fn sound_alarm(&self, rank: usize) {
        let mut state = self.lock();
        if state.processes[rank].asleep.is_none() {
            state.processes[rank].alarmed = true;
            return;
        }
        let now = state.now;
        state.schedule(rank, now);
        if state.running.is_none() {
            self.pass_turn(&mut state);
        }
    }

    fn await_turn<'a>(
        &self,
        mut state: MutexGuard<'a, State>,
        rank: usize,
    ) -> MutexGuard<'a, State> {
        while state.running != Some(rank) {
            self.your_turn[rank].wait(&mut state);
        }
        state
    }

    fn pass_turn(&self, state: &mut MutexGuard<'_, State>) {
        let limit = state.network.model.time_limit;
        let trouble = match state.turns.first() {
            None => state.stall(),
            Some(&(time, ..)) if time > nanos(limit) && state.now <= nanos(limit) => {
                state.now = nanos(limit);
                Some(Error::new(
                    ErrorKind::Limit,
                    format_args!("the simulation passed its limit of {limit:?} of virtual time"),
                ))
            }
            Some(_) => None,
        };
        if let Some((error, fail)) = trouble.zip(self.fail.get()) {
            // Keeps the alarms from handing out turns themselves.
            state.running = Some(usize::MAX);
            MutexGuard::unlocked(state, || fail(error));
        }
        state.running = state.turns.pop_first().map(|(time, _, rank)| {
            state.now = state.now.max(time);
            let process = &mut state.processes[rank];
            (process.clock, process.next_turn, process.asleep) = (time, None, None);
            self.your_turn[rank].notify_one();
            rank
        });
    }
}
