//! How messages are put on MPI's communicators.
//!
//! A message has twice its receiving thread as its tag. A long one is announced by its length, with
//! the odd tag above that, and follows in parts on a second communicator. An empty one is a heartbeat.

use super::super::Comm;
use super::transfer::{Address, Fault, Matched, Mode, Transfer};
use crate::error::Result;

pub(super) struct Wire {
    pub comm: Comm,
    bulk: Comm,
    /// The longest message that travels whole. It is the same in all processes.
    part: usize,
}

/// What a probe has found.
pub(super) enum Arrival {
    Whole(Matched),
    /// A message of this length follows in parts.
    Announced(usize),
}

impl Wire {
    /// Collective.
    pub fn new(comm: &Comm, part: usize) -> Result<Self> {
        Ok(Self { comm: comm.duplicate()?, bulk: comm.duplicate()?, part })
    }

    pub fn is_long(&self, length: usize) -> bool {
        length > self.part
    }

    pub fn send_whole(&self, to: Address, mode: Mode, bytes: Vec<u8>) -> Transfer {
        Transfer::send(&self.comm, mode, (to.process, 2 * to.thread), bytes, self.part)
    }

    /// The announcement and the parts. Those must not start before all of an earlier message's have.
    pub fn send_long(&self, to: Address, bytes: Vec<u8>) -> [Transfer; 2] {
        let (Address { process, thread }, length) = (to, bytes.len().to_ne_bytes().into());
        [
            Transfer::send(&self.comm, Mode::Send, (process, 2 * thread + 1), length, self.part),
            Transfer::send(&self.bulk, Mode::Send, (process, thread), bytes, self.part),
        ]
    }

    pub fn is_heartbeat(matched: &Matched, kind: usize) -> bool {
        matched.length() == 0 && matched.tag == 2 * kind
    }

    /// For which of our threads a match is, and what it is. `None` for a heartbeat.
    pub fn read(matched: Matched) -> Result<Option<(Address, Arrival)>, Fault> {
        let from = Address { process: matched.source, thread: matched.tag / 2 };
        Ok(if matched.length() == 0 {
            matched.take_word()?;
            None
        } else if matched.tag % 2 == 1 {
            Some((from, Arrival::Announced(matched.take_word()?)))
        } else {
            Some((from, Arrival::Whole(matched)))
        })
    }

    pub fn receive(&self, from: Address, arrival: Arrival) -> Result<Transfer, Fault> {
        match arrival {
            Arrival::Whole(matched) => matched.start(),
            Arrival::Announced(length) => {
                Ok(Transfer::receive(&self.bulk, (from.process, from.thread), length, self.part))
            }
        }
    }

    /// Collective.
    pub fn free(self) -> Result<()> {
        self.comm.free()?;
        self.bulk.free()
    }
}
