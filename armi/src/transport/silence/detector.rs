//! One process's side of the heartbeat, as a state machine with no clock and no transport.

use std::collections::BTreeMap;

use super::{Ring, TICKS};

/// A ping is answered at this many ticks, so that the answers leave no gap if one ping is late.
const ANSWERS: u32 = 2;

/// What has come from a process. Each kind says more than the one before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Heard {
    #[default]
    Nothing,
    /// Only answers, which are not answered in turn.
    Answer,
    /// A ping, or anything that a ping could be queued behind.
    Request,
}

/// What has passed between this process and another since the last tick.
#[derive(Clone, Copy, Default)]
pub(crate) struct Contact {
    pub heard: Heard,
    /// A location has sent it a message.
    pub was_sent_to: bool,
    /// A message to it has not left yet.
    pub is_sending: bool,
    /// The locations have given up on it.
    pub is_lost: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Action {
    Ping(usize),
    Answer(usize),
    ReportSilent(usize),
}

pub(crate) struct Detector {
    ring: Ring,
    ticks: u64,
    /// The processes from which a sign of life is due, and how many pings each has been sent.
    awaited: BTreeMap<usize, u32>,
    /// The processes that are owed answers, and how many.
    owed: BTreeMap<usize, u32>,
    /// Those that are lost, or have been reported as silent. Ascending.
    lost: Vec<usize>,
}

impl Detector {
    pub fn new(ring: Ring) -> Self {
        let (ticks, awaited, owed, lost) = Default::default();
        Self { ring, ticks, awaited, owed, lost }
    }

    /// One tick has passed. `contact` is called once for each other process.
    pub fn tick(&mut self, mut contact: impl FnMut(usize) -> Contact) -> Vec<Action> {
        let (Ring { own, size }, mut actions) = (self.ring, Vec::new());
        for process in (0..size).filter(|&process| process != own) {
            let contact = contact(process);
            if contact.is_lost {
                self.give_up_on(process);
                self.owed.remove(&process);
            } else {
                self.answer(process, contact, &mut actions);
                self.judge(process, contact, &mut actions);
            }
        }
        let in_turn = self.ring.in_turn(self.ticks).filter(|&process| !self.is_lost(process));
        for process in self.ring.partners(&self.lost).chain(in_turn) {
            let pings = self.awaited.entry(process).or_default();
            *pings = (*pings).max(1);
        }
        self.ticks += 1;
        let due = self.awaited.iter().filter(|(_, pings)| **pings > 0);
        actions.extend(due.map(|(&process, _)| Action::Ping(process)));
        actions
    }

    fn answer(&mut self, process: usize, contact: Contact, actions: &mut Vec<Action>) {
        if contact.heard == Heard::Request {
            self.owed.insert(process, ANSWERS);
        }
        let Some(owed) = self.owed.get_mut(&process) else { return };
        *owed -= 1;
        if *owed == 0 {
            self.owed.remove(&process);
        }
        // A message that has left is as good as an answer.
        if !contact.was_sent_to || contact.is_sending {
            actions.push(Action::Answer(process));
        }
    }

    fn judge(&mut self, process: usize, contact: Contact, actions: &mut Vec<Action>) {
        if contact.heard != Heard::Nothing {
            self.awaited.remove(&process);
        } else if let Some(pings) = self.awaited.get_mut(&process) {
            *pings += 1;
            // The first ping may wait a tick for its answer, which leaves a whole heartbeat time.
            if *pings > TICKS + 1 {
                actions.push(Action::ReportSilent(process));
                self.give_up_on(process);
            }
        }
        // What was heard in this tick may be older than the message, so it does not count.
        if (contact.was_sent_to || contact.is_sending) && !self.is_lost(process) {
            self.awaited.entry(process).or_default();
        }
    }

    fn is_lost(&self, process: usize) -> bool {
        self.lost.binary_search(&process).is_ok()
    }

    fn give_up_on(&mut self, process: usize) {
        self.awaited.remove(&process);
        if let Err(at) = self.lost.binary_search(&process) {
            self.lost.insert(at, process);
        }
    }
}
