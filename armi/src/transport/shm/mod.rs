//! Messages between the processes of one node, through shared memory.
//!
//! Each pair has a ring. A short message travels in a slot; a longer one lies in the sender's arena,
//! where the receiver reads it in place. When a message is very long, or the arena is full, it goes
//! in parts, through slots if need be. So one slow receiver never blocks messages to another.

mod memory;
mod ring;

use std::collections::{BTreeMap, VecDeque};

pub(crate) use memory::Lease;
use memory::Memory;
use ring::{Consumer, PAYLOAD, Producer};

use super::idle::spin_until;
use super::message::{ANSWER, Delivery};
use super::mpi::Comm;
use super::silence::Heard;
use super::{Message, Outgoing, Short};
use crate::error::Result;

const PART: usize = 256 << 10;
/// The most parts of one message that are moved in one go, so that it cannot hold up all else.
const PARTS_IN_A_ROW: usize = 128;

/// A slot's label is the receiving thread, and these flags above it.
const THREAD_MASK: u32 = (1 << 16) - 1;
/// The payload names a block of the arena.
const IN_ARENA: u32 = 1 << 16;
/// The payload is the length of a message that follows in parts.
const ANNOUNCEMENT: u32 = 1 << 17;

struct Unsent {
    thread: usize,
    bytes: Vec<u8>,
    awaited: bool,
    /// How much has gone, once it has been announced.
    gone: Option<usize>,
}

#[derive(Default)]
struct Peer {
    producer: Producer,
    consumer: Consumer,
    reading: Reading,
    /// The consumer's position when `take_heard` last asked.
    heard_up_to: u64,
    /// How many of the slots since then were answers to our pings.
    answers: u64,
}

/// What the next slot from a peer is taken for.
#[derive(Default)]
enum Reading {
    #[default]
    Messages,
    /// The parts so far of an announced message, and its length.
    Parts(Vec<u8>, usize),
    /// A message is missing, so none after it may be handed on.
    Nothing,
}

/// Processes are named by their rank on the node.
pub(crate) struct Shm {
    memory: Memory,
    own: usize,
    peers: Vec<Peer>,
    unsent: BTreeMap<usize, VecDeque<Unsent>>,
    /// The peer that `receive` looks at first, in turn.
    next: usize,
    /// Whether rings may be closed. It is the same in all processes.
    closes_rings: bool,
    /// Processes that are lost but may be running, and whose rings are still open.
    to_close: Vec<usize>,
    pub awaited: usize,
    /// Slots written and read, so that whoever drives can tell work from idling.
    pub slots_moved: u64,
}

impl Shm {
    /// Collective over `node`. The inner error says why the node has to do without.
    ///
    /// Only with a heartbeat can a process be lost that is not dead, so only then are rings closed.
    pub fn new(node: &Comm, has_heartbeat: bool) -> Result<Result<Self>> {
        Ok(Memory::new(node)?.map(|memory| Self {
            memory,
            own: node.rank,
            peers: (0..node.size).map(|_| Peer::default()).collect(),
            unsent: BTreeMap::new(),
            next: 0,
            closes_rings: has_heartbeat,
            to_close: Vec::new(),
            awaited: 0,
            slots_moved: 0,
        }))
    }

    #[inline]
    pub fn send(&mut self, to: usize, thread: usize, message: Outgoing<'_>) {
        if self.unsent.contains_key(&to)
            || !self.try_push(to, thread as u32, [message.head, message.tail])
        {
            self.awaited += usize::from(message.awaited);
            let unsent =
                Unsent { thread, awaited: message.awaited, bytes: message.into_vec(), gone: None };
            self.unsent.entry(to).or_default().push_back(unsent);
            self.push_unsent();
        }
    }

    /// Writes one slot that holds the bytes or names them, if there is room.
    #[inline]
    fn try_push(&mut self, to: usize, label: u32, [head, tail]: [&[u8]; 2]) -> bool {
        let (producer, length) = (&mut self.peers[to].producer, head.len() + tail.len());
        if !producer.has_room(self.memory.ring(self.own, to)) || length > self.memory.longest() {
            return false;
        }
        if length <= PAYLOAD && (head.is_empty() || tail.is_empty()) {
            let payload = if tail.is_empty() { head } else { tail };
            producer.push(self.memory.ring(self.own, to), label, payload);
        } else if let Some(offset) = self.memory.lend(to, producer.position(), [head, tail]) {
            producer.push(
                self.memory.ring(self.own, to),
                label | IN_ARENA,
                bytemuck::bytes_of(&[offset, length]),
            );
        } else {
            return false;
        }
        self.slots_moved += 1;
        true
    }

    /// Moves along the messages that have found no room.
    #[cold]
    pub fn push_unsent(&mut self) {
        // Not sooner than room is short, since a closed ring cannot tell its reader that it is lost.
        for lost in self.to_close.drain(..) {
            let unread = self.peers[lost].producer.close(self.memory.ring(self.own, lost));
            self.memory.recall(lost, unread);
        }
        let mut unsent = std::mem::take(&mut self.unsent);
        unsent.retain(|&to, queue| {
            while queue.front_mut().is_some_and(|message| self.push_some_of(to, message)) {
                self.awaited -= queue.pop_front().map_or(0, |message| message.awaited.into());
            }
            !queue.is_empty()
        });
        self.unsent = unsent;
    }

    /// Whether all of the message has now gone.
    fn push_some_of(&mut self, to: usize, Unsent { thread, bytes, gone, .. }: &mut Unsent) -> bool {
        let label = *thread as u32;
        let gone = match gone {
            Some(gone) => gone,
            None if self.try_push(to, label, [bytes, &[]]) => return true,
            None if self.try_push(to, label | ANNOUNCEMENT, [&bytes.len().to_ne_bytes(), &[]]) => {
                gone.insert(0)
            }
            None => return false,
        };
        for _ in 0..PARTS_IN_A_ROW {
            let rest = &bytes[*gone..];
            if rest.is_empty() {
                break;
            }
            let mut parts = [PART, PAYLOAD].into_iter().map(|most| &rest[..most.min(rest.len())]);
            let Some(part) = parts.find(|part| self.try_push(to, label, [part, &[]])) else {
                return false;
            };
            *gone += part.len();
        }
        *gone == bytes.len()
    }

    /// Looks at the rings up to `looks` times, until one has news. It takes that if it is a whole
    /// short message for the first thread.
    #[inline]
    pub fn watch(&mut self, looks: usize, news: &mut Short) -> bool {
        if self.is_sending() {
            return false;
        }
        let (own, count) = (self.own, self.peers.len());
        let after = |peer: usize| if peer + 1 == count { 0 } else { peer + 1 };
        let has_news =
            |from: usize| self.peers[from].consumer.has_news(self.memory.ring(from, own));
        let mut from = self.next;
        let found = spin_until(looks, || {
            (0..count).any(|_| {
                let found = from != own && has_news(from);
                from = if found { from } else { after(from) };
                found
            })
        });
        let Peer { consumer, reading, .. } = &mut self.peers[from];
        let is_taken = found
            && matches!(reading, Reading::Messages)
            && consumer.pop_short(self.memory.ring(from, own), news);
        self.next = if is_taken { after(from) } else { from };
        self.slots_moved += u64::from(is_taken);
        is_taken
    }

    /// Moves sends along, and returns a message if one has come.
    #[inline]
    pub fn receive(&mut self) -> Option<Delivery> {
        if !self.unsent.is_empty() {
            self.push_unsent();
        }
        for _ in 0..self.peers.len() {
            let from = self.next;
            self.next = if from + 1 == self.peers.len() { 0 } else { from + 1 };
            if from != self.own
                && let Some(found) = self.receive_from(from)
            {
                return Some(found);
            }
        }
        None
    }

    #[inline]
    fn receive_from(&mut self, from: usize) -> Option<Delivery> {
        let Peer { consumer, reading, answers, .. } = &mut self.peers[from];
        let ring = self.memory.ring(from, self.own);
        for _ in 0..PARTS_IN_A_ROW {
            let (label, mut message) = consumer.pop(ring)?;
            self.slots_moved += 1;
            let thread = (label & THREAD_MASK) as usize;
            if label & IN_ARENA != 0 && self.closes_rings && consumer.is_closed(ring) {
                *reading = Reading::Nothing;
            }
            if let Reading::Nothing = reading {
                continue;
            }
            if label & ANNOUNCEMENT != 0 {
                let length = bytemuck::pod_read_unaligned(&message);
                *reading = Reading::Parts(Vec::with_capacity(length), length);
                continue;
            }
            if label & IN_ARENA != 0 {
                let [offset, length]: [usize; 2] = bytemuck::pod_read_unaligned(&message);
                message = Message::Shared(self.memory.borrow(from, offset, length));
            }
            if let Reading::Parts(so_far, length) = reading {
                so_far.extend_from_slice(&message);
                if so_far.len() < *length {
                    continue;
                }
                message = Message::Heap(std::mem::take(so_far));
                *reading = Reading::Messages;
            }
            if message.is_empty() && thread == ANSWER {
                *answers += 1;
            }
            return Some(Delivery { thread, message });
        }
        None
    }

    /// What a process has written since this was last asked. A slot that is still unread counts.
    pub fn take_heard(&mut self, process: usize) -> Heard {
        let Peer { consumer, reading, heard_up_to, answers, .. } = &mut self.peers[process];
        let slots = consumer.position() - std::mem::replace(heard_up_to, consumer.position());
        let answers = std::mem::take(answers);
        if matches!(reading, Reading::Nothing) {
            Heard::Nothing
        } else if slots > answers || consumer.has_news(self.memory.ring(process, self.own)) {
            Heard::Request
        } else if answers > 0 {
            Heard::Answer
        } else {
            Heard::Nothing
        }
    }

    pub fn is_sending_to(&self, process: usize) -> bool {
        self.unsent.contains_key(&process)
    }

    /// Takes back all that a dead process has been lent.
    pub fn recall_from_dead(&mut self, process: usize) {
        self.memory.recall(process, 0);
    }

    /// Gives up on what is still to be sent to a process, which may be running, and on a message
    /// that it has half sent. The whole ones that it has left behind are still read.
    pub fn forget(&mut self, process: usize) {
        if let reading @ Reading::Parts(..) = &mut self.peers[process].reading {
            *reading = Reading::Nothing;
        }
        if !self.closes_rings {
            // It is dead. Another process may have said so long before MPI tells this one.
            self.recall_from_dead(process);
        } else if !self.to_close.contains(&process) {
            self.to_close.push(process);
        }
        self.awaited -= self
            .unsent
            .remove(&process)
            .into_iter()
            .flatten()
            .filter(|message| message.awaited)
            .count();
    }

    pub fn is_sending(&self) -> bool {
        !self.unsent.is_empty()
    }

    /// Once no message from here is alive. Collective.
    pub fn close(self) -> Result<()> {
        self.memory.close()
    }
}
