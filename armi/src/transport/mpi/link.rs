//! Messages between processes over nonblocking point-to-point MPI.
//!
//! The tag names the receiving thread. MPI matches one sender's messages in order, but may complete
//! them in any, so each sender's are handed on in the order matched. A message too long for MPI's
//! counts is announced by its length, and follows in parts on a second communicator.

use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, Instant};

use super::comm::{Arrival, Comm, MOST_BYTES};
use super::request::Pending;
use crate::error::Result;
use crate::transport::{Message, Outgoing};

/// Longer messages say more about bandwidth than about the cost of a message.
const LONGEST_SAMPLE: usize = 4096;

/// For each peer, operations in the order started, each with a note.
struct Queues<N>(BTreeMap<usize, VecDeque<(Pending<u8>, N)>>);

impl<N> Queues<N> {
    fn push(&mut self, peer: usize, pending: Pending<u8>, note: N) {
        self.0.entry(peer).or_default().push_back((pending, note));
    }

    /// Takes an operation that is complete, and first in its queue.
    fn pop_complete(&mut self) -> Result<Option<(Vec<u8>, N)>> {
        for (&peer, queue) in &mut self.0 {
            if queue[0].0.test()? {
                let first = queue.pop_front().map(|(pending, note)| (pending.finish(), note));
                if queue.is_empty() {
                    self.0.remove(&peer);
                }
                return Ok(first);
            }
        }
        Ok(None)
    }
}

pub(crate) struct Link {
    comm: Comm,
    bulk: Comm,
    /// Noted with whether they are awaited.
    sending: Queues<bool>,
    /// Noted with their thread.
    receiving: Queues<usize>,
    pub awaited: usize,
    /// Messages, to tell when none is left in MPI.
    pub sent: u64,
    pub received: u64,
    /// A moving average of the time that a short send takes.
    pub send_time: Duration,
}

impl Link {
    /// Collective.
    pub fn new(comm: &Comm) -> Result<Self> {
        let (sending, receiving) = (Queues(BTreeMap::new()), Queues(BTreeMap::new()));
        let send_time = Duration::from_micros(2);
        Ok(Self {
            comm: comm.duplicate()?,
            bulk: comm.duplicate()?,
            sending,
            receiving,
            awaited: 0,
            sent: 0,
            received: 0,
            send_time,
        })
    }

    pub fn send(&mut self, process: usize, thread: usize, message: Outgoing<'_>) -> Result<()> {
        let (length, awaited) = (message.len(), message.awaited);
        let began = (length <= LONGEST_SAMPLE && (self.sent < 16 || self.sent.is_multiple_of(16)))
            .then(Instant::now);
        let mut pending = if length <= MOST_BYTES {
            self.comm.send(process, 2 * thread, message.into_vec())?
        } else {
            self.sending.push(
                process,
                self.comm.send(process, 2 * thread + 1, length.to_ne_bytes().into())?,
                false,
            );
            self.bulk.send(process, 0, message.into_vec())?
        };
        self.sent += 1;
        if !pending.test()? {
            self.awaited += usize::from(awaited);
            self.sending.push(process, pending, awaited);
        }
        if let Some(began) = began {
            // Capped, so that being descheduled once does not count for much.
            self.send_time = (3 * self.send_time + began.elapsed().min(2 * self.send_time)) / 4;
        }
        Ok(())
    }

    /// Moves sends along, and returns a message with the thread that it is for.
    pub fn receive(&mut self) -> Result<Option<(usize, Message)>> {
        while let Some((_, awaited)) = self.sending.pop_complete()? {
            self.awaited -= usize::from(awaited);
        }
        loop {
            if let Some((bytes, thread)) = self.receiving.pop_complete()? {
                self.received += 1;
                return Ok(Some((thread, Message::Heap(bytes))));
            }
            let Some(Arrival { source, tag, mut bytes }) = self.comm.receive_any()? else {
                return Ok(None);
            };
            if tag % 2 == 1 {
                bytes = self.bulk.receive(
                    source,
                    0,
                    bytemuck::pod_read_unaligned(&bytes.wait(&mut || Ok(false))?),
                )?;
            }
            self.receiving.push(source, bytes, tag / 2);
        }
    }

    /// Once every message has been received. Collective.
    pub fn close(self) -> Result<()> {
        for (pending, _) in self.sending.0.into_values().flatten() {
            pending.wait(&mut || Ok(false))?;
        }
        self.comm.free()?;
        self.bulk.free()
    }
}
