//! Takes messages from the transport. Control traffic is handled at once, and so passes calls.

use std::collections::VecDeque;

use super::Location;
use super::collective::Letter;
use super::format::{CallsHeader, Envelope, Subject, malformed};

use crate::transport::{Event, Message};

/// The most events to take in a round.
#[derive(Clone, Copy)]
pub(super) enum Intake {
    /// For a location that was idle: someone is waiting for what it does with the first.
    First = 1,
    /// Enough for all that has arrived, and an end however fast others send.
    All = 1024,
}

/// A message of calls, of which those from `offset` on have yet to run.
pub(super) struct Batch {
    pub header: CallsHeader,
    pub offset: usize,
    pub message: Message,
}

#[derive(Default)]
pub(super) struct Inbox {
    batches: VecDeque<Batch>,
    pub bytes: usize,
    /// The first batch was made after the collective that this location is still inside.
    pub paused: bool,
}

impl Inbox {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.batches.is_empty()
    }

    #[inline]
    pub fn runnable(&self) -> usize {
        if self.paused { 0 } else { self.batches.len() }
    }

    #[inline]
    pub fn next(&mut self) -> Option<Batch> {
        self.batches.pop_front().inspect(|batch| self.bytes -= batch.message.len())
    }

    pub fn pause_at(&mut self, batch: Batch) {
        self.bytes += batch.message.len();
        self.batches.push_front(batch);
        self.paused = true;
    }
}

impl Location {
    /// Whether anything arrived.
    #[inline]
    pub(super) fn receive(&self, intake: Intake) -> bool {
        for count in 0..intake as usize {
            let event = self.transport.borrow_mut().receive();
            match event {
                None => return count > 0,
                Some(Event::Message(message)) => {
                    self.accept(message);
                    // Otherwise a location that was busy would take in the budgets of all senders.
                    if self.inbox.borrow().bytes > self.config.budget {
                        break;
                    }
                }
                Some(Event::Lost(rank)) => self.learn_of_death(rank),
                Some(Event::Silent(rank)) => self.learn_of_silence(rank),
                Some(Event::Killed) => {
                    self.die();
                    break;
                }
                Some(Event::Failed(error)) => self.fail(error),
            }
        }
        true
    }

    #[inline]
    pub(super) fn note_arrival(&self, sender: usize) {
        self.counters.message_received();
        self.count_traffic(sender, 0, 1);
        self.observe_receive(sender);
    }

    pub(super) fn accept(&self, message: Message) {
        let mut body = &*message;
        let Envelope { sender, subject } = match Envelope::take(&mut body) {
            Ok(envelope) => envelope,
            Err(error) => return self.fail(error),
        };
        let (sender, offset) = (sender as usize, message.len() - body.len());
        let also_named = match subject {
            Subject::Calls(CallsHeader { account, .. }) | Subject::Credit { account, .. } => {
                account.payer as usize
            }
            Subject::Silent(rank) => rank,
            _ => sender,
        };
        if sender.max(also_named) >= self.config.size {
            return self.fail(malformed("it names a rank outside the run"));
        }
        if self.is_lost(sender) || self.is_dead() {
            return;
        }
        if !matches!(subject, Subject::Probe { .. } | Subject::Echo(_)) {
            self.note_arrival(sender);
        }
        match subject {
            Subject::Calls(header) => {
                let length = message.len();
                let mut inbox = self.inbox.borrow_mut();
                inbox.bytes += length;
                inbox.batches.push_back(Batch { header, offset, message });
                drop(inbox);
                self.note_buffered(length);
            }
            Subject::Letter(header) => {
                // It may wait here for long, and meanwhile keep the sender's memory from being reused.
                let message = if self.inside().is_some() { message } else { message.into_owned() };
                self.letters.borrow_mut().push_back(Letter { header, offset, message });
            }
            Subject::Credit { account, amount } => self.accept_credit(account, amount),
            Subject::Dispute(theirs) => self.settle_dispute(&theirs),
            Subject::Abort(error) => _ = self.fate.set(error, false),
            Subject::Probe { describe, lost } => self.accept_probe(describe, lost),
            Subject::Silent(rank) => self.learn_of_silence(rank),
            Subject::Standing(standing) => self.accept_standing(sender, *standing),
            Subject::Decision(decision) => self.accept_decision(*decision),
            Subject::Echo(echo) => self.accept_echo(*echo),
        }
    }
}
