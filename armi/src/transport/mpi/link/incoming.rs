//! The messages that have been matched, and not yet handed on.
//!
//! MPI matches one sender's messages in order, but may complete them in any, so each sender's are
//! handed on in the order matched. A message is matched at once, but gets its buffer only when its
//! thread has room for it. The first of each sender then always starts, so a sender that has stalled
//! in the middle of a message holds up no other.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use super::transfer::{Address, Fault, Transfer};
use super::wire::{Arrival, Wire};
use crate::transport::silence::Heard;

/// A whole message, and where it comes from.
type Received = (Address, Vec<u8>);

/// While this many bytes are being received, a sender gets to move one message at a time.
const MOST_STARTED: usize = 4 << 20;

/// What is on its way from one process to one thread. Those that are started come first.
#[derive(Default)]
struct Queue {
    started: VecDeque<Transfer>,
    waiting: VecDeque<Arrival>,
}

pub(super) struct Receives {
    /// None of these is empty.
    queues: BTreeMap<Address, Queue>,
    /// The queue that is looked at first. They take turns, so that no sender starves.
    next: Address,
    started_bytes: usize,
    /// For each process, what has come from it since `take_heard` last asked.
    heard: Vec<Heard>,
    /// The processes of which a message is missing, so that none after it may be handed on.
    cut_off: BTreeSet<usize>,
    /// Counts the parts of unfinished messages that have come.
    pub steps: u64,
}

impl Receives {
    pub fn new(processes: usize) -> Self {
        let (queues, next, started_bytes, cut_off, steps) = Default::default();
        Self { queues, next, started_bytes, heard: vec![Heard::Nothing; processes], cut_off, steps }
    }

    pub fn is_receiving(&self) -> bool {
        self.started_bytes > 0
    }

    pub fn hear(&mut self, process: usize, heard: Heard) {
        self.heard[process] = self.heard[process].max(heard);
    }

    /// See [`Link::take_heard`](super::Link::take_heard).
    pub fn take_heard(&mut self, process: usize, has_room: impl Fn(usize) -> bool) -> Heard {
        let first = |process| Address { process, thread: 0 };
        let mut queues = self.queues.range(first(process)..first(process + 1));
        if queues.any(|(from, queue)| !queue.waiting.is_empty() && !has_room(from.thread)) {
            self.hear(process, Heard::Request);
        }
        std::mem::take(&mut self.heard[process])
    }

    pub fn cut_off(&mut self, process: usize) {
        self.cut_off.insert(process);
        self.forget(process);
    }

    pub fn is_cut_off(&self, process: usize) -> bool {
        self.cut_off.contains(&process)
    }

    /// Gives up on the unfinished messages from a process.
    pub fn forget(&mut self, process: usize) {
        self.queues.retain(|from, queue| {
            if from.process == process {
                self.cut_off.insert(process);
                self.started_bytes -= queue.started.iter().map(Transfer::length).sum::<usize>();
            }
            from.process != process
        });
    }

    /// Takes in a new match, and returns its message if that can be handed on at once.
    pub fn accept(
        &mut self,
        wire: &Wire,
        from: Address,
        arrival: Arrival,
        has_room: bool,
    ) -> Result<Option<Vec<u8>>, Fault> {
        if !has_room || self.queues.contains_key(&from) {
            self.queues.entry(from).or_default().waiting.push_back(arrival);
            return Ok(None);
        }
        let mut transfer = wire.receive(from, arrival)?;
        if transfer.advance()? {
            return Ok(Some(transfer.finish()));
        }
        self.started_bytes += transfer.length();
        self.queues.entry(from).or_default().started.push_back(transfer);
        Ok(None)
    }

    /// Moves receives along until one can be handed on. An error comes with its process.
    #[inline]
    pub fn advance(
        &mut self,
        wire: &Wire,
        has_room: impl Fn(usize) -> bool,
    ) -> Result<Option<Received>, (usize, Fault)> {
        for _ in 0..self.queues.len() {
            let mut in_turn = self.queues.range(self.next..).chain(&self.queues);
            let from = *in_turn.next().expect("there is a queue").0;
            self.next = Address { thread: from.thread + 1, ..from };
            let found = self.advance_queue(wire, from, has_room(from.thread));
            if let Some(bytes) = found.map_err(|fault| (from.process, fault))? {
                return Ok(Some((from, bytes)));
            }
        }
        Ok(None)
    }

    fn advance_queue(
        &mut self,
        wire: &Wire,
        from: Address,
        has_room: bool,
    ) -> Result<Option<Vec<u8>>, Fault> {
        let queue = self.queues.get_mut(&from).expect("the queue in turn");
        while has_room
            && (queue.started.is_empty() || self.started_bytes < MOST_STARTED)
            && let Some(arrival) = queue.waiting.pop_front()
        {
            let transfer = wire.receive(from, arrival)?;
            self.started_bytes += transfer.length();
            queue.started.push_back(transfer);
        }
        // Only the first is advanced, which keeps the parts of two long messages apart.
        let Some(first) = queue.started.front_mut() else { return Ok(None) };
        let before = first.parts_finished();
        let is_complete = first.advance()?;
        if first.parts_finished() > before {
            self.heard[from.process] = Heard::Request;
            self.steps += 1;
        }
        if !is_complete {
            return Ok(None);
        }
        self.started_bytes -= first.length();
        let bytes = queue.started.pop_front().map(Transfer::finish);
        if queue.started.is_empty() && queue.waiting.is_empty() {
            self.queues.remove(&from);
        }
        Ok(bytes)
    }
}
