//! Messages between processes over nonblocking point-to-point MPI.

mod incoming;
mod outgoing;
mod peers;
mod transfer;
mod wire;

use std::time::{Duration, Instant};

use incoming::Receives;
use outgoing::{Sends, Unsent};
use peers::{Peers, State};
use transfer::{Address, Fault, Matched};
use wire::{Arrival, Wire};

use super::Failures;
use super::comm::{Comm, MOST_BYTES};
use crate::error::Result;
use crate::transport::idle::Idle;
use crate::transport::message::{ANSWER, Delivery};
use crate::transport::silence::Heard;
use crate::transport::{Message, Outgoing};

/// Longer messages say more about bandwidth than about the cost of a message.
const LONGEST_SAMPLE: usize = 4096;
/// A heartbeat can queue behind all that MPI has been given, and only a finished part shows that its
/// sender is alive. So with a heartbeat, parts are short.
const PART_WITH_HEARTBEAT: usize = 1 << 20;
/// A message of at most this length has come whole by the time that it is matched.
const LONGEST_LEFT_BEHIND: usize = 2048;

pub(crate) struct Link {
    wire: Wire,
    sends: Sends,
    receives: Receives,
    peers: Peers,
    /// Messages, to tell when none is left in MPI.
    pub sent: u64,
    pub received: u64,
    /// A moving average of the time that a short send takes.
    pub send_time: Duration,
}

impl Link {
    /// Collective.
    pub fn new(comm: &Comm, failures: Option<Failures>, has_heartbeat: bool) -> Result<Self> {
        Ok(Self {
            wire: Wire::new(comm, if has_heartbeat { PART_WITH_HEARTBEAT } else { MOST_BYTES })?,
            sends: Sends::default(),
            receives: Receives::new(comm.size),
            peers: Peers::new(comm.size, failures),
            sent: 0,
            received: 0,
            send_time: Duration::from_micros(2),
        })
    }

    /// Bounds what MPI keeps for a receiver that calls it without having room for more.
    pub fn pace_sends(&mut self) {
        self.sends.pace();
    }

    /// An empty message is a heartbeat, which keeps no order and is not delivered.
    pub fn send(&mut self, process: usize, thread: usize, message: Outgoing<'_>) -> Result<()> {
        let length = message.len();
        match self.peers.state(process) {
            State::Reachable => {}
            // It must not take us for silent while we wait for an explanation.
            State::Suspect if length == 0 => {}
            _ => return Ok(()),
        }
        let began = (length <= LONGEST_SAMPLE && (self.sent < 16 || self.sent.is_multiple_of(16)))
            .then(Instant::now);
        let unsent = Unsent { awaited: message.awaited, bytes: message.into_vec() };
        self.sent += 1;
        if let Err(fault) = self.sends.send(&self.wire, Address { process, thread }, unsent) {
            return self.failed_with(process, fault);
        }
        if let Some(began) = began {
            // Capped, so that being descheduled once does not count for much.
            self.send_time = (3 * self.send_time + began.elapsed().min(2 * self.send_time)) / 4;
        }
        Ok(())
    }

    /// Moves sends along, and returns a message if one has come. No new message is brought in for
    /// a thread that has no room.
    pub fn receive(&mut self, has_room: impl Fn(usize) -> bool) -> Result<Option<Delivery>> {
        if self.peers.has_unexplained_error() {
            self.look_for_deaths()?;
        }
        if let Err((process, fault)) = self.sends.advance(&self.wire) {
            self.failed_with(process, fault)?;
        }
        loop {
            let mut found = self.receives.advance(&self.wire, &has_room);
            if let Ok(None) = found {
                let Some(matched) = self.probe()? else { return Ok(None) };
                let source = matched.source;
                found = self.accept(matched, &has_room).map_err(|fault| (source, fault));
            }
            match found {
                Ok(None) => {}
                Ok(Some((Address { thread, .. }, bytes))) => {
                    self.received += 1;
                    return Ok(Some(Delivery { thread, message: Message::Heap(bytes) }));
                }
                Err((process, fault)) => {
                    self.receives.cut_off(process);
                    self.failed_with(process, fault)?;
                }
            }
        }
    }

    #[inline]
    fn probe(&mut self) -> Result<Option<Matched>> {
        match Matched::probe(&self.wire.comm) {
            Ok(matched) => {
                self.peers.probe_succeeded();
                Ok(matched)
            }
            Err(fault) => {
                self.peers.probe_failed(fault)?;
                self.look_for_deaths().map(|()| None)
            }
        }
    }

    fn accept(
        &mut self,
        matched: Matched,
        has_room: impl Fn(usize) -> bool,
    ) -> Result<Option<(Address, Vec<u8>)>, Fault> {
        let source = matched.source;
        let is_reachable = self.peers.state(source) == State::Reachable;
        // What a lost process has left behind is still read, as far as that needs no help from it.
        if !is_reachable
            && (self.receives.is_cut_off(source) || matched.length() > LONGEST_LEFT_BEHIND)
        {
            self.receives.cut_off(source);
            return Ok(None);
        }
        let is_answer = Wire::is_heartbeat(&matched, ANSWER);
        self.receives.hear(source, if is_answer { Heard::Answer } else { Heard::Request });
        let Some((from, arrival)) = Wire::read(matched)? else {
            self.received += 1;
            return Ok(None);
        };
        let may_start =
            has_room(from.thread) && (is_reachable || matches!(arrival, Arrival::Whole(_)));
        let bytes = self.receives.accept(&self.wire, from, arrival, may_start)?;
        if !is_reachable {
            self.receives.forget(source);
        }
        Ok(bytes.map(|bytes| (from, bytes)))
    }

    #[cold]
    fn failed_with(&mut self, process: usize, fault: Fault) -> Result<()> {
        self.sends.forget(process);
        self.receives.forget(process);
        self.peers.failed_with(process, fault)?;
        self.look_for_deaths()
    }

    /// Probes and tests sometimes miss a death, so this is called now and then as well.
    pub fn look_for_deaths(&mut self) -> Result<()> {
        self.peers.look_for_deaths(&self.wire.comm)
    }

    /// A process that has been found dead. Each is returned once, and is then to be forgotten.
    #[inline]
    pub fn take_dead(&mut self) -> Option<usize> {
        self.peers.newly_dead.pop()
    }

    /// Gives up on the operations with a process, and starts no more.
    pub fn forget(&mut self, process: usize) {
        self.peers.forget(process);
        self.sends.forget(process);
        self.receives.forget(process);
    }

    /// What has come from a process since this was last asked. One that we are not listening to
    /// may be pinging us.
    pub fn take_heard(&mut self, process: usize, has_room: impl Fn(usize) -> bool) -> Heard {
        let heard = self.receives.take_heard(process, has_room);
        if self.peers.state(process) == State::Suspect { Heard::Request } else { heard }
    }

    /// Whether an awaited message has yet to get away. Pacing then holds it back no longer: its
    /// receiver is either polling or has left the run, and in that case would confirm no mark.
    pub fn owes_awaited(&mut self) -> bool {
        self.sends.hurry_awaited()
    }

    pub fn is_sending(&self) -> bool {
        !self.sends.is_empty()
    }

    pub fn is_sending_to(&self, process: usize) -> bool {
        self.sends.is_sending_to(process)
    }

    /// Whether messages are under way that move only while MPI is called.
    pub fn is_busy(&self) -> bool {
        self.is_sending() || self.receives.is_receiving()
    }

    /// A count that grows with all progress, so that whoever drives can tell work from idling.
    #[inline]
    pub fn moved(&self) -> u64 {
        self.received + self.sends.steps + self.receives.steps
    }

    /// Once every message has been received. Collective.
    pub fn close(mut self) -> Result<()> {
        let (mut idle, mut rounds) = (Idle::new(true), 0);
        while self.is_sending() {
            self.sends.advance(&self.wire).map_err(|(_, fault)| fault.error)?;
            idle.rest(&mut rounds, false);
        }
        self.wire.free()
    }
}
