//! What the program does at the two ends of a stream.

use std::any::Any;
use std::collections::VecDeque;

use super::message::Packet;
use super::seats::Seats;
use super::station::{Context, Station};
use crate::stream::filter::Bytes;
use crate::{Error, Result};

/// A location's part as a back end.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// It is none, or has closed.
    Absent,
    /// The program has yet to accept the stream.
    Offered,
    Accepted,
}

/// A wave, or a part of one, for the program on the front end.
pub struct Delivery {
    pub wave: u64,
    pub seats: Seats,
    pub value: Box<dyn Any>,
}

impl Station {
    /// The death that has ended the stream, if one has.
    pub fn outcome(&self) -> Result<(), Error> {
        self.failure.clone().map_or(Ok(()), Err)
    }

    pub(super) fn packets_for_program(&self) -> usize {
        self.inbox.len() + self.deliveries.as_ref().map_or(0, VecDeque::len)
    }
}

/// The back end.
impl Station {
    pub fn role(&self) -> Role {
        self.role
    }

    pub fn accept(&mut self) {
        self.role = Role::Accepted;
    }

    pub fn can_send_up(&self) -> bool {
        !self.is_flowing()
            || self.sent.saturating_sub(self.up.received().get(self.roster.first_seat))
                < self.terms.window
    }

    pub fn send_up(&mut self, context: &Context, payload: Bytes) {
        let seat = self.roster.first_seat;
        let (wave, seats) = (self.sent, (seat..seat + 1).into());
        self.sent += 1;
        let packet = Packet { wave, seats, waited: Default::default(), payload };
        self.up.accept(packet, context.group.now());
    }

    pub fn can_take_item(&self) -> bool {
        !self.inbox.is_empty() || self.is_finished || !self.is_flowing()
    }

    pub fn take_item(&mut self) -> Option<Bytes> {
        self.inbox.pop_front().map(|(_, packet)| packet)
    }

    pub fn close_back_end(&mut self) {
        let seat = self.roster.first_seat;
        self.role = Role::Absent;
        self.inbox.clear();
        self.up.leave(seat..seat + 1);
    }
}

/// The front end.
impl Station {
    pub fn is_finished(&self) -> bool {
        self.is_finished
    }

    pub fn can_send_down(&self) -> bool {
        !self.is_flowing() || self.down.next().saturating_sub(self.taken()) < self.terms.window
    }

    pub fn can_take_wave(&self) -> bool {
        self.deliveries.as_ref().is_some_and(|waves| !waves.is_empty())
            || self.up.all_have_left()
            || !self.is_flowing()
    }

    pub fn take_wave(&mut self, context: &mut Context) -> Option<Delivery> {
        let delivery = self.deliveries.as_mut()?.pop_front()?;
        let count = delivery.wave + 1;
        if count.is_multiple_of(self.terms.stride()) {
            self.note_received(context, count, &delivery.seats);
        }
        Some(delivery)
    }

    pub fn close_front_end(&mut self, context: &mut Context) {
        self.deliveries = None;
        self.end(context, None);
    }
}
