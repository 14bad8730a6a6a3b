//! Messages between processes over nonblocking point-to-point MPI.
//!
//! The tag names the receiving thread. MPI matches one sender's messages in order, but may complete
//! them in any, so each sender's are handed on in the order matched. A message too long for MPI's
//! counts is announced by its length, and follows in parts on a second communicator.

use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, Instant};

use super::Failures;
use super::comm::{Arrival, Comm, MOST_BYTES};
use super::request::Pending;
use crate::error::{Error, Result};
use crate::transport::message::Delivery;
use crate::transport::{Message, Outgoing};

/// Longer messages say more about bandwidth than about the cost of a message.
const LONGEST_SAMPLE: usize = 4096;

/// An error of MPI's, and the process that the operation was with.
struct Fault(Option<usize>, Error);

impl Fault {
    fn with(peer: usize) -> impl Fn(Error) -> Self {
        move |error| Self(Some(peer), error)
    }
}

/// For each peer, operations in the order started, each with a note.
struct Queues<N>(BTreeMap<usize, VecDeque<(Pending<u8>, N)>>);

impl<N> Queues<N> {
    fn push(&mut self, peer: usize, pending: Pending<u8>, note: N) {
        self.0.entry(peer).or_default().push_back((pending, note));
    }

    /// Takes an operation that is complete, and first in its queue.
    fn pop_complete(&mut self) -> Result<Option<(usize, Vec<u8>, N)>, Fault> {
        for (&peer, queue) in &mut self.0 {
            if queue[0].0.test().map_err(Fault::with(peer))? {
                let first = queue.pop_front().map(|(pending, note)| (peer, pending.finish(), note));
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
    /// If this MPI outlives a death.
    failures: Option<Failures>,
    /// Processes found dead, for the owner to take.
    pub dead: Vec<usize>,
    has_seen_death: bool,
    pub awaited: usize,
    /// Messages, to tell when none is left in MPI.
    pub sent: u64,
    pub received: u64,
    /// A moving average of the time that a short send takes.
    pub send_time: Duration,
}

impl Link {
    /// Collective.
    pub fn new(comm: &Comm, failures: Option<Failures>) -> Result<Self> {
        let (sending, receiving) = (Queues(BTreeMap::new()), Queues(BTreeMap::new()));
        let send_time = Duration::from_micros(2);
        Ok(Self {
            comm: comm.duplicate()?,
            bulk: comm.duplicate()?,
            sending,
            receiving,
            failures,
            dead: Vec::new(),
            has_seen_death: false,
            awaited: 0,
            sent: 0,
            received: 0,
            send_time,
        })
    }

    pub fn send(&mut self, process: usize, thread: usize, message: Outgoing<'_>) -> Result<()> {
        self.try_send(process, thread, message)
            .or_else(|error| self.survive(Fault(Some(process), error)))
    }

    /// Moves sends along, and returns a message if one has come.
    pub fn receive(&mut self) -> Result<Option<Delivery>> {
        self.try_receive().or_else(|fault| self.survive(fault).map(|()| None))
    }

    /// Takes an error for a death, if deaths are survived and one explains it.
    fn survive(&mut self, Fault(peer, error): Fault) -> Result<()> {
        self.look_for_deaths()?;
        match peer {
            Some(peer) if self.failures.is_some() => self.found_dead(peer),
            _ if !self.has_seen_death => return Err(error),
            _ => {}
        }
        Ok(())
    }

    /// Probes and tests sometimes miss a death, so this is called now and then as well.
    pub fn look_for_deaths(&mut self) -> Result<()> {
        let dead = self.failures.as_mut().map(|failures| failures.poll(&self.comm)).transpose()?;
        dead.into_iter().flatten().for_each(|process| self.found_dead(process));
        Ok(())
    }

    fn found_dead(&mut self, process: usize) {
        self.has_seen_death = true;
        self.dead.push(process);
        self.forget(process);
    }

    /// Gives up on the operations with a process.
    pub fn forget(&mut self, process: usize) {
        self.awaited -= self
            .sending
            .0
            .remove(&process)
            .into_iter()
            .flatten()
            .filter(|(_, awaited)| *awaited)
            .count();
        self.receiving.0.remove(&process);
    }

    pub fn is_sending(&self) -> bool {
        !self.sending.0.is_empty()
    }

    fn try_send(&mut self, process: usize, thread: usize, message: Outgoing<'_>) -> Result<()> {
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

    fn try_receive(&mut self) -> Result<Option<Delivery>, Fault> {
        while let Some((.., awaited)) = self.sending.pop_complete()? {
            self.awaited -= usize::from(awaited);
        }
        loop {
            if let Some((from, bytes, thread)) = self.receiving.pop_complete()? {
                self.received += 1;
                return Ok(Some(Delivery { from, thread, message: Message::Heap(bytes) }));
            }
            let arrival = self.comm.receive_any().map_err(|error| Fault(None, error))?;
            let Some(Arrival { source, tag, mut bytes }) = arrival else { return Ok(None) };
            if tag % 2 == 1 {
                let length = bytes
                    .wait(&mut || Ok(false))
                    .map(|length| bytemuck::pod_read_unaligned(&length));
                bytes = length
                    .and_then(|length| self.bulk.receive(source, 0, length))
                    .map_err(Fault::with(source))?;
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
