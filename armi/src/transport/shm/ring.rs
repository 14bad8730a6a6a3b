//! A ring of fixed slots from one process to another, made only of atomic words.
//!
//! The first word of a slot says at which position it was written, so the consumer needs no shared
//! index, and a short message costs it one cache miss. The producer writes that word last, with
//! `Release`: a producer that is killed half-way has published nothing. The consumer publishes how
//! many slots it has read, with `Release`, and the producer reuses a slot only after it has seen
//! that, with `Acquire`.
//!
//! The producer can *close* the ring, to take back what its unread slots refer to. It sets a flag and
//! then reads the consumer's count. The consumer, before it follows such a reference, publishes its
//! count and then reads the flag. Each has a `SeqCst` fence between the two, so either the producer
//! sees that the slot has been read, or the consumer sees that the ring is closed.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
#[cfg(not(loom))]
use std::sync::atomic::{AtomicU64, fence};

#[cfg(loom)]
use loom::sync::atomic::{AtomicU64, fence};

use crate::transport::message::{Message, Short};

const SLOT_WORDS: usize = 16;
pub(super) const PAYLOAD: usize = (SLOT_WORDS - 1) * 8;

pub(super) type Slot = [AtomicU64; SLOT_WORDS];

/// A header that has a slot's room to itself, and then a power of two of slots. All start as zero.
pub(super) type Ring = [Slot];

/// The words of the header.
const READ: usize = 0;
const CLOSED: usize = 1;

/// The slot at a position, and the mark of that position. The slot's last mark was another.
#[inline(always)]
fn slot(ring: &Ring, position: u64) -> (&Slot, u16) {
    (&ring[1 + (position as usize & (ring.len() - 2))], (position + 1) as u16)
}

#[derive(Default)]
pub(super) struct Producer {
    written: u64,
    /// The consumer's count, when we last looked.
    read: u64,
}

impl Producer {
    #[inline]
    pub fn has_room(&mut self, ring: &Ring) -> bool {
        let slots = ring.len() as u64 - 1;
        if self.written - self.read == slots {
            self.read = ring[0][READ].load(Acquire);
        }
        self.written - self.read < slots
    }

    /// The position of the next slot.
    #[inline]
    pub fn position(&self) -> u64 {
        self.written
    }

    /// Returns the position from which the consumer will find that the ring [is closed](Consumer::is_closed).
    pub fn close(&self, ring: &Ring) -> u64 {
        ring[0][CLOSED].store(1, Relaxed);
        fence(SeqCst);
        ring[0][READ].load(Relaxed)
    }

    /// After `has_room` said yes.
    #[inline]
    pub fn push(&mut self, ring: &Ring, label: u32, payload: &[u8]) {
        let (slot, mark) = slot(ring, self.written);
        let (words, rest) = payload.as_chunks();
        for (word, bytes) in slot[1..].iter().zip(words) {
            word.store(u64::from_ne_bytes(*bytes), Relaxed);
        }
        if !rest.is_empty() {
            let last = rest.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte));
            slot[1 + words.len()].store(last.to_le(), Relaxed);
        }
        slot[0].store(
            u64::from(label) << 32 | (payload.len() as u64) << 16 | u64::from(mark),
            Release,
        );
        self.written += 1;
    }
}

#[derive(Default)]
pub(super) struct Consumer {
    read: u64,
}

impl Consumer {
    #[inline(always)]
    pub fn has_news(&self, ring: &Ring) -> bool {
        let (slot, mark) = slot(ring, self.read);
        slot[0].load(Relaxed) as u16 == mark
    }

    /// How many slots have been read.
    pub fn position(&self) -> u64 {
        self.read
    }

    /// Whether the producer may have taken back what the slot that was just read refers to.
    #[inline]
    pub fn is_closed(&self, ring: &Ring) -> bool {
        fence(SeqCst);
        ring[0][CLOSED].load(Relaxed) != 0
    }

    /// The next slot's label and payload.
    #[inline(always)]
    pub fn pop(&mut self, ring: &Ring) -> Option<(u32, Message)> {
        let (slot, mark) = slot(ring, self.read);
        let first = slot[0].load(Acquire);
        if first as u16 != mark {
            return None;
        }
        let length = (first >> 16) as u8;
        let payload = if usize::from(length) <= Short::BYTES {
            Message::Short(Short { words: words(slot), length })
        } else {
            Message::Heap(
                bytemuck::cast_slice(&words::<{ PAYLOAD / 8 }>(slot))[..length.into()].to_vec(),
            )
        };
        self.advance(ring);
        Some(((first >> 32) as u32, payload))
    }

    /// Takes the next slot only if it holds a short payload, with a label of zero.
    #[inline(always)]
    pub fn pop_short(&mut self, ring: &Ring, short: &mut Short) -> bool {
        let (slot, mark) = slot(ring, self.read);
        let first = slot[0].load(Acquire);
        let is_short = first as u16 == mark && first >> 16 <= Short::BYTES as u64;
        if is_short {
            *short = Short { words: words(slot), length: (first >> 16) as u8 };
            self.advance(ring);
        }
        is_short
    }

    #[inline(always)]
    fn advance(&mut self, ring: &Ring) {
        self.read += 1;
        ring[0][READ].store(self.read, Release);
    }
}

#[inline(always)]
fn words<const N: usize>(slot: &Slot) -> [u64; N] {
    std::array::from_fn(|index| slot[1 + index].load(Relaxed))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn empty_ring(slots: usize) -> Vec<Slot> {
        (0..=slots).map(|_| std::array::from_fn(|_| AtomicU64::new(0))).collect()
    }

    #[cfg(not(loom))]
    #[test]
    fn a_ring_of_any_size_fills_and_drains_across_the_wrap_of_its_marks() {
        for slots in [2, 16, 128] {
            let (ring, start) = (empty_ring(slots), (1 << 16) - 3 * slots as u64);
            ring[0][READ].store(start, Relaxed);
            let (mut producer, mut consumer) =
                (Producer { written: start, read: start }, Consumer { read: start });
            for lap in 0..5 {
                for index in 0..slots {
                    assert!(producer.has_room(&ring));
                    producer.push(&ring, lap, &[index as u8; PAYLOAD][..index % (PAYLOAD + 1)]);
                }
                assert!(!producer.has_room(&ring));
                for index in 0..slots {
                    let (label, payload) = consumer.pop(&ring).unwrap();
                    assert_eq!(
                        (label, &*payload),
                        (lap, &[index as u8; PAYLOAD][..index % (PAYLOAD + 1)])
                    );
                }
                assert!(consumer.pop(&ring).is_none());
            }
        }
    }

    #[cfg(loom)]
    #[test]
    fn loom_finds_no_slot_that_is_both_followed_and_taken_back() {
        loom::model(|| {
            let ring = loom::sync::Arc::new(empty_ring(2));
            let mut producer = Producer::default();
            (0..2).for_each(|_| producer.push(&ring, 0, &[]));
            let theirs = ring.clone();
            let reader = loom::thread::spawn(move || {
                let mut consumer = Consumer::default();
                let follows =
                    |_: &u64| consumer.pop(&theirs).is_some() && !consumer.is_closed(&theirs);
                (0..2).take_while(follows).count() as u64
            });
            let taken_back_from = producer.close(&ring);
            assert!(reader.join().unwrap() <= taken_back_from);
        });
    }

    #[cfg(loom)]
    #[test]
    fn loom_finds_no_torn_lost_or_reordered_slot() {
        loom::model(|| {
            let ring = loom::sync::Arc::new(empty_ring(2));
            let theirs = ring.clone();
            let writer = loom::thread::spawn(move || {
                let mut producer = Producer::default();
                for number in 1..=3 {
                    while !producer.has_room(&theirs) {
                        loom::thread::yield_now();
                    }
                    producer.push(&theirs, 0, &[number; 16]);
                }
            });
            let mut consumer = Consumer::default();
            for number in 1..=3 {
                let mut short = Short::default();
                // Either way to take a slot, in turn.
                let payload = loop {
                    if number == 2 {
                        if let Some((_, payload)) = consumer.pop(&ring) {
                            break payload;
                        }
                    } else if consumer.pop_short(&ring, &mut short) {
                        break Message::Short(short);
                    }
                    loom::thread::yield_now();
                };
                assert_eq!(*payload, [number; 16]);
            }
            writer.join().unwrap();
        });
    }
}
