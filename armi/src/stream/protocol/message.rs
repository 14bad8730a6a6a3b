//! What neighbours in the tree say to each other about one stream.

use std::ops::Range;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::layout::Position;
use super::seats::{Seat, Seats};
use crate::stream::filter::Bytes;
use crate::{Error, Plain};

/// How long each location gathers the packets of a wave before it passes them on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Synchrony {
    /// Until every back end below it has sent its packet, closed or died. Each wave arrives once.
    #[default]
    WaitForAll,
    /// Like `WaitForAll`, but with a time limit. About this long after the first packet was sent, the front end
    /// gets what there is, however deep the tree is. Late packets follow as further parts of the wave.
    Timeout(Duration),
    /// No packets are gathered, so each reaches the front end by itself.
    DoNotWait,
}

/// What the front end fixes when it opens a stream.
#[derive(Clone, Serialize, Deserialize)]
pub struct Terms {
    pub name: String,
    pub synchrony: Synchrony,
    pub window: u64,
    pub filters: Bytes,
}

impl Terms {
    /// Room is given back in steps of this many packets.
    pub fn stride(&self) -> u64 {
        self.window.div_ceil(2)
    }
}

/// The back ends of one subtree.
#[derive(Clone, Serialize, Deserialize)]
pub struct Roster {
    pub first_seat: Seat,
    /// By seat, and so ascending.
    pub positions: Plain<Position>,
}

impl Roster {
    pub fn seats(&self) -> Range<Seat> {
        self.first_seat..self.first_seat + self.positions.len() as Seat
    }

    pub fn seats_in(&self, positions: Range<Position>) -> Range<Seat> {
        let seat = |from| self.first_seat + self.positions.partition_point(|p| *p < from) as Seat;
        seat(positions.start)..seat(positions.end)
    }

    pub fn part(&self, seats: Range<Seat>) -> Self {
        let skipped = (seats.start - self.first_seat) as usize;
        let positions = Plain(self.positions[skipped..][..seats.len()].to_vec());
        Self { first_seat: seats.start, positions }
    }
}

/// The packets that the back ends in `seats` sent for one wave, filtered into one.
#[derive(Clone, Serialize, Deserialize)]
pub struct Packet {
    pub wave: u64,
    pub seats: Seats,
    /// How much of a time-out its oldest part has used up.
    pub waited: Duration,
    pub payload: Bytes,
}

impl Packet {
    pub fn first_seat(&self) -> Seat {
        self.seats.first().expect("a packet has a sender")
    }
}

/// One step of what the front end multicasts.
#[derive(Clone, Serialize, Deserialize)]
pub enum Item {
    Packet(Bytes),
    /// A filter has dropped the packet, which still counts against the window.
    Dropped,
    /// The front end sends no more.
    Finish,
}

#[derive(Serialize, Deserialize)]
pub enum Message {
    /// Down: the sender is now your parent. It opens the stream, or adopts an orphan.
    Attach(Terms, Roster),
    /// Down: the item with this number.
    Item(u64, Item),
    /// Down: the program on the front end has received this many waves from these seats.
    Received(u64, Seats),
    /// Down: the stream is over.
    End(Option<Error>),
    /// Up.
    Packet(Packet),
    /// Up: these back ends have closed or died, and all that they sent has gone before.
    Left(Seats),
    /// Up: every back end of the subtree has received this many items.
    Taken(u64),
    /// Up: the stream cannot recover from a death.
    Broken(Error),
    /// Up: the whole subtree knows that the stream is over.
    Ended,
}
