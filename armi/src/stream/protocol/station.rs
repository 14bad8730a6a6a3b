//! One stream on one location: what it does with each message.

use std::collections::{BTreeSet, VecDeque};
use std::ops::Range;
use std::rc::Rc;
use std::time::Duration;

use super::downward::{Child, Downward, EVERYTHING};
use super::ends::{Delivery, Role};
use super::layout::Layout;
use super::message::{Item, Message, Packet, Roster, Synchrony, Terms};
use super::seats::{Seat, Seats};
use super::upward::{Gathering, Upward};
use crate::stream::filter::{Bytes, Filters};
use crate::{Error, Group, Result};

/// What one location has done for the streams of a [`Network`](crate::stream::Network).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct NetworkStats {
    /// Packets that came up from its children.
    pub packets_received: u64,
    /// Packets that it passed up, each counted once.
    pub packets_sent: u64,
    /// Packets that it sent again, to a new parent.
    pub packets_resent: u64,
    /// How often a stream got a new parent here.
    pub adoptions: u64,
    /// The most packets, upward and downward, that it held at once for one stream.
    pub peak_packets: usize,
}

/// What the stations of one location share.
pub struct Context {
    pub group: Group,
    pub layout: Rc<Layout>,
    /// The deaths that the stations have been told of.
    pub lost: BTreeSet<usize>,
    pub stats: NetworkStats,
    /// What the station at work wants sent, and to whom.
    pub outbox: Vec<(usize, Message)>,
}

pub struct Station {
    pub terms: Terms,
    pub filters: Box<dyn Filters>,
    pub(super) roster: Roster,
    /// The ranks of the roster, ascending.
    back_ends: Vec<usize>,
    /// `None` on the front end.
    pub(super) parent: Option<usize>,
    pub(super) up: Upward,
    pub(super) down: Downward,
    /// What the parent has been told of the items taken here and below.
    pub(super) taken_told: u64,

    /// This location as a back end, its packets so far, and the items that wait for it.
    pub(super) role: Role,
    pub(super) sent: u64,
    pub(super) inbox: VecDeque<(u64, Bytes)>,
    /// Whether the front end sends no more.
    pub(super) is_finished: bool,
    /// On the front end, until its program lets go: the waves that wait for it.
    pub(super) deliveries: Option<VecDeque<Delivery>>,

    /// Why packets can no longer pass here.
    pub(super) failure: Option<Error>,
    pub(super) is_over: bool,
    pub(super) is_end_told: bool,
}

impl Station {
    pub fn open(
        context: &mut Context,
        parent: Option<usize>,
        terms: Terms,
        roster: Roster,
        filters: Box<dyn Filters>,
    ) -> Self {
        let (rank, layout) = (context.group.rank(), &context.layout);
        let patience = match terms.synchrony {
            Synchrony::WaitForAll => None,
            // Lower levels give up sooner, so that what they have is in time for those above.
            Synchrony::Timeout(time) => {
                Some(time - time / layout.height().max(1) * layout.depth(rank))
            }
            Synchrony::DoNotWait => Some(Duration::ZERO),
        };
        let mut back_ends: Vec<_> = roster.positions.iter().map(|p| layout.rank_at(*p)).collect();
        let is_back_end = back_ends.first() == Some(&rank);
        back_ends.sort_unstable();
        let mut station = Self {
            up: Upward::new(roster.seats(), patience),
            down: Downward::default(),
            terms,
            filters,
            roster,
            back_ends,
            parent,
            taken_told: 0,
            role: if is_back_end { Role::Offered } else { Role::Absent },
            sent: 0,
            inbox: VecDeque::new(),
            is_finished: false,
            deliveries: parent.is_none().then(VecDeque::new),
            failure: None,
            is_over: false,
            is_end_told: false,
        };
        station.attach_below(context, rank, 0);
        if context.lost.contains(&context.layout.root()) {
            station.lose(context, context.layout.root());
        }
        station
    }

    pub fn handle(&mut self, context: &mut Context, from: usize, message: Message) -> Result<()> {
        // A former parent is dead, but its last words may still arrive.
        let is_from_parent = self.parent == Some(from);
        match message {
            Message::Attach(..) => self.follow(context, from),
            Message::Item(number, item) if is_from_parent && number == self.down.next() => {
                self.pass_down(context, item)?;
            }
            Message::Received(count, seats) => self.note_received(context, count, &seats),
            Message::End(failure) if is_from_parent => self.end(context, failure),
            Message::Item(..) | Message::End(_) => {}
            Message::Packet(packet) => {
                context.stats.packets_received += 1;
                if self.is_flowing() {
                    self.up.accept(packet, context.group.now());
                }
            }
            Message::Left(seats) => seats.ranges().for_each(|seats| self.up.leave(seats)),
            Message::Taken(taken) => {
                if let Some(child) = self.remove_child(context, from) {
                    self.down.add(Child { taken: taken.max(child.taken), ..child });
                }
            }
            Message::Broken(failure) => self.fail(context, failure),
            Message::Ended => _ = self.remove_child(context, from),
        }
        Ok(())
    }

    /// Does all that has become due. It follows every change.
    pub fn advance(&mut self, context: &mut Context) -> Result<()> {
        let held = self.up.packets_held() + self.down.items_held() + self.packets_for_program();
        context.stats.peak_packets = context.stats.peak_packets.max(held);
        self.down.forget_taken();
        if self.is_flowing() {
            self.pass_up(context)?;
            let taken = self.taken();
            let stride = self.terms.stride();
            if taken / stride > self.taken_told / stride {
                self.taken_told = taken;
                self.tell_parent(context, Message::Taken(taken));
            }
        }
        if self.is_over && !self.down.has_children() && !self.is_end_told {
            self.is_end_told = true;
            self.tell_parent(context, Message::Ended);
        }
        Ok(())
    }

    /// When `advance` must run even if nothing happens.
    pub fn deadline(&self) -> Option<Duration> {
        self.up.deadline()
    }

    /// Whether neither the tree nor the program needs this station any more.
    pub fn is_spent(&self) -> bool {
        self.is_end_told && self.role == Role::Absent && self.deliveries.is_none()
    }

    pub fn is_flowing(&self) -> bool {
        !self.is_over && self.failure.is_none()
    }

    fn pass_up(&mut self, context: &mut Context) -> Result<()> {
        let now = context.group.now();
        let mut has_passed = false;
        while let Some((wave, Gathering { began, mut packets })) = self.up.take_due(now) {
            has_passed = true;
            packets.sort_by_key(Packet::first_seat);
            let seats: Seats = packets.iter().flat_map(|packet| packet.seats.ranges()).collect();
            let payloads: Vec<_> = packets.into_iter().map(|packet| packet.payload).collect();
            let payload = self.filters.merge(wave, &payloads)?;
            if let Some(deliveries) = &mut self.deliveries {
                deliveries.push_back(Delivery {
                    wave,
                    seats,
                    value: self.filters.finish(&payload)?,
                });
            } else {
                let packet = Packet { wave, seats, waited: now.saturating_sub(began), payload };
                self.up.keep(packet.clone());
                context.stats.packets_sent += 1;
                self.tell_parent(context, Message::Packet(packet));
            }
        }
        // Only at these times can the parent be waiting for them, so leavers are reduced too.
        if has_passed || self.up.all_have_left() {
            let leavers = self.up.take_leavers();
            if !leavers.is_empty() {
                self.tell_parent(context, Message::Left(leavers));
            }
        }
        Ok(())
    }

    pub fn pass_down(&mut self, context: &mut Context, item: Item) -> Result<()> {
        if !self.is_flowing() {
            return Ok(());
        }
        let item = match item {
            Item::Packet(packet) => {
                let filtered = self.filters.filter_down(packet, &self.back_ends)?;
                filtered.map_or(Item::Dropped, Item::Packet)
            }
            other => other,
        };
        let number = self.down.next();
        for child in self.down.children().filter(|child| child.taken != EVERYTHING) {
            context.outbox.push((child.rank, Message::Item(number, item.clone())));
        }
        match &item {
            Item::Packet(packet) if self.role != Role::Absent => {
                self.inbox.push_back((number, packet.clone()));
            }
            Item::Finish => self.is_finished = true,
            _ => {}
        }
        self.down.keep(item);
        Ok(())
    }

    pub(super) fn note_received(&mut self, context: &mut Context, count: u64, seats: &Seats) {
        seats.ranges().for_each(|seats| self.up.note_received(seats, count));
        for (rank, share) in self.down.shares(seats) {
            context.outbox.push((rank, Message::Received(count, share)));
        }
    }

    /// How many items every back end here and below has received.
    pub(super) fn taken(&self) -> u64 {
        let own = match self.role {
            Role::Absent => EVERYTHING,
            _ => self.inbox.front().map_or(self.down.next(), |(number, _)| *number),
        };
        own.min(self.down.taken())
    }

    pub(super) fn end(&mut self, context: &mut Context, failure: Option<Error>) {
        if !self.is_over {
            self.is_over = true;
            self.failure = self.failure.take().or(failure);
            self.up.discard_packets();
            for child in self.down.children() {
                context.outbox.push((child.rank, Message::End(self.failure.clone())));
            }
        }
    }

    pub(super) fn tell_parent(&self, context: &mut Context, message: Message) {
        context.outbox.extend(self.parent.map(|parent| (parent, message)));
    }

    pub(super) fn seats_under(&self, context: &Context, rank: usize) -> Range<Seat> {
        self.roster.seats_in(context.layout.subtree(rank))
    }

    pub(super) fn remove_child(&mut self, context: &Context, rank: usize) -> Option<Child> {
        self.down.remove(self.seats_under(context, rank).start, rank)
    }
}
