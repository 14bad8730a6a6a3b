//! The messages that MPI has yet to take from this process.
//!
//! MPI ships short messages unasked, and keeps them at the receiver for as long as that does not
//! want them. So where a receiver may call MPI without wanting them, sends are *paced*. After every
//! [`STRIDE`] bytes to a location, one send is a *mark*: a synchronous send, which completes only
//! once the receiver has started on it. While two marks are out, later messages wait here.

use std::collections::{BTreeMap, VecDeque};

use super::transfer::{Address, Fault, Mode, Transfer};
use super::wire::Wire;

const STRIDE: usize = 256 << 10;
/// Of a longer message, MPI ships no more than about this unasked.
const MOST_UNASKED: usize = 64 << 10;
/// What MPI keeps for a message beside its bytes.
const OVERHEAD: usize = 256;

pub(super) struct Unsent {
    pub bytes: Vec<u8>,
    pub awaited: bool,
}

/// What is on its way to one location. Each list is in the order sent.
#[derive(Default)]
struct Queue {
    waiting: VecDeque<Unsent>,
    /// With whether they are awaited.
    started: VecDeque<(Transfer, bool)>,
    marks: VecDeque<Transfer>,
    /// How many of those that wait or are started are awaited.
    awaited: usize,
    /// How many of those that wait may go whatever marks are out.
    hurried: usize,
}

#[derive(Default)]
pub(super) struct Sends {
    /// None of these is empty.
    queues: BTreeMap<Address, Queue>,
    /// If sends are paced: the bytes to each location since its last mark.
    unmarked: Option<BTreeMap<Address, usize>>,
    /// Counts progress that takes more calls of `advance` to keep up.
    pub steps: u64,
}

impl Sends {
    pub fn pace(&mut self) {
        self.unmarked.get_or_insert_default();
    }

    pub fn is_empty(&self) -> bool {
        self.queues.is_empty()
    }

    pub fn is_sending_to(&self, process: usize) -> bool {
        let first = |process| Address { process, thread: 0 };
        self.queues.range(first(process)..first(process + 1)).next().is_some()
    }

    /// See [`Link::owes_awaited`](super::Link::owes_awaited).
    pub fn hurry_awaited(&mut self) -> bool {
        let mut is_owed = false;
        for queue in self.queues.values_mut().filter(|queue| queue.awaited > 0) {
            queue.hurried =
                queue.waiting.iter().rposition(|unsent| unsent.awaited).map_or(0, |last| last + 1);
            is_owed = true;
        }
        is_owed
    }

    pub fn forget(&mut self, process: usize) {
        self.queues.retain(|to, _| to.process != process);
    }

    pub fn send(&mut self, wire: &Wire, to: Address, unsent: Unsent) -> Result<(), Fault> {
        let mut queue = self.queues.remove(&to).unwrap_or_default();
        let unmarked = self.unmarked.as_mut().map(|unmarked| unmarked.entry(to).or_default());
        queue.awaited += usize::from(unsent.awaited);
        // A heartbeat passes what waits.
        if unsent.bytes.is_empty() {
            queue.start(wire, to, unsent, None)?;
        } else if queue.waiting.is_empty() && queue.marks.len() < 2 {
            queue.start(wire, to, unsent, unmarked)?;
        } else {
            queue.waiting.push_back(unsent);
            queue.advance(wire, to, unmarked)?;
        }
        if !queue.is_empty() {
            self.queues.insert(to, queue);
        }
        Ok(())
    }

    /// Moves all sends along. An error comes with the process that it was with.
    #[inline]
    pub fn advance(&mut self, wire: &Wire) -> Result<(), (usize, Fault)> {
        if self.queues.is_empty() {
            return Ok(());
        }
        let mut outcome = Ok(());
        self.queues.retain(|&to, queue| {
            if outcome.is_ok() {
                let unmarked = self.unmarked.as_mut().and_then(|unmarked| unmarked.get_mut(&to));
                match queue.advance(wire, to, unmarked) {
                    Ok(steps) => self.steps += steps as u64,
                    Err(fault) => outcome = Err((to.process, fault)),
                }
            }
            !queue.is_empty()
        });
        outcome
    }
}

impl Queue {
    fn is_empty(&self) -> bool {
        self.waiting.is_empty() && self.started.is_empty() && self.marks.is_empty()
    }

    /// Hands a message to MPI. `unmarked` is given if it is paced.
    fn start(
        &mut self,
        wire: &Wire,
        to: Address,
        Unsent { bytes, awaited }: Unsent,
        unmarked: Option<&mut usize>,
    ) -> Result<(), Fault> {
        if wire.is_long(bytes.len()) {
            let [announcement, mut parts] = wire.send_long(to, bytes);
            // Only the first of the list is advanced, which keeps the parts of two messages apart.
            let is_first = self.started.is_empty();
            self.launch(announcement, false)?;
            if is_first {
                parts.advance()?;
            }
            self.started.push_back((parts, awaited));
            return Ok(());
        }
        if let Some(unmarked) = unmarked {
            *unmarked += bytes.len().min(MOST_UNASKED) + OVERHEAD;
            // The sender would wait for an awaited mark, whose receiver may have left the run.
            if *unmarked >= STRIDE && !awaited {
                *unmarked = 0;
                let mut mark = wire.send_whole(to, Mode::SynchronousSend, bytes);
                if !mark.advance()? {
                    self.marks.push_back(mark);
                }
                return Ok(());
            }
        }
        self.launch(wire.send_whole(to, Mode::Send, bytes), awaited)
    }

    fn launch(&mut self, mut transfer: Transfer, awaited: bool) -> Result<(), Fault> {
        if transfer.advance()? {
            self.awaited -= usize::from(awaited);
        } else {
            self.started.push_back((transfer, awaited));
        }
        Ok(())
    }

    /// Returns how many parts have left, and waiting messages have started.
    fn advance(
        &mut self,
        wire: &Wire,
        to: Address,
        mut unmarked: Option<&mut usize>,
    ) -> Result<usize, Fault> {
        let mut steps = 0;
        while let Some((transfer, awaited)) = self.started.front_mut() {
            let before = transfer.parts_finished();
            if !transfer.advance()? {
                steps += transfer.parts_finished() - before;
                break;
            }
            self.awaited -= usize::from(*awaited);
            self.started.pop_front();
        }
        while let Some(mark) = self.marks.front_mut()
            && mark.advance()?
        {
            self.marks.pop_front();
        }
        while (self.marks.len() < 2 || self.hurried > 0)
            && let Some(unsent) = self.waiting.pop_front()
        {
            self.hurried = self.hurried.saturating_sub(1);
            self.start(wire, to, unsent, unmarked.as_deref_mut())?;
            steps += 1;
        }
        Ok(steps)
    }
}
