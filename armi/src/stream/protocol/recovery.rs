//! How a station gets its children, and what it does when one of them, or its parent, is replaced.

use std::ops::Range;

use super::downward::{Child, Downward, EVERYTHING};
use super::message::Message;
use super::seats::Seat;
use super::station::{Context, Station};
use crate::Error;

impl Station {
    /// Reacts to a death. Only that of a child or of the front end matters here.
    pub fn lose(&mut self, context: &mut Context, rank: usize) {
        let name = &self.terms.name;
        if rank == context.layout.root() {
            let why = format!("it was the front end of the stream `{name}`");
            self.down = Downward::default();
            return self.end(context, Some(context.group.loss_of(rank, why)));
        }
        let Some(child) = self.remove_child(context, rank) else { return };
        if let Some(filter) = self.filter_broken_by(context, &child) {
            let why = format!(
                "it was an inner location of the stream `{}`, whose filter `{filter}` is not recoverable",
                self.terms.name
            );
            self.fail(context, context.group.loss_of(rank, why));
        }
        self.attach_below(context, rank, child.taken);
    }

    /// The name of a filter whose state the back ends below the dead child still depended on.
    fn filter_broken_by(&self, context: &Context, dead: &Child) -> Option<&'static str> {
        if dead.seats == self.own_seat(context, dead.rank) {
            return None;
        }
        let is_sending = !self.is_over && !self.up.have_left(dead.seats.clone());
        let up = self.filters.fragile_up().filter(|_| is_sending);
        up.or(self.filters.fragile_down().filter(|_| dead.taken != EVERYTHING))
    }

    /// The seat of `rank` alone: none unless it is a back end.
    fn own_seat(&self, context: &Context, rank: usize) -> Range<Seat> {
        let position = context.layout.position(rank);
        self.roster.seats_in(position..position + 1)
    }

    /// Stops all packets here, and has the front end end the stream.
    pub(super) fn fail(&mut self, context: &mut Context, failure: Error) {
        if self.failure.is_some() {
            return;
        }
        self.failure = Some(failure.clone());
        self.up.discard_packets();
        self.down.discard_items();
        match self.parent {
            Some(_) => self.tell_parent(context, Message::Broken(failure)),
            None => self.end(context, None),
        }
    }

    /// Takes as children the nearest living locations below `top`, which is this one or a dead
    /// child. Their back ends have received at least `taken` items.
    pub(super) fn attach_below(&mut self, context: &mut Context, top: usize, taken: u64) {
        let layout = context.layout.clone();
        let mut passed = vec![top];
        while let Some(above) = passed.pop() {
            let seat = self.own_seat(context, above);
            if above != context.group.rank() && !seat.is_empty() {
                self.up.leave(seat);
            }
            for rank in layout.children(above) {
                let seats = self.seats_under(context, rank);
                if seats.is_empty() {
                    continue;
                }
                if context.lost.contains(&rank) {
                    passed.push(rank);
                } else {
                    self.attach(context, Child { rank, seats, taken });
                }
            }
        }
    }

    /// Tells a new child all that it may have missed.
    fn attach(&mut self, context: &mut Context, child: Child) {
        let mut tell = |message| context.outbox.push((child.rank, message));
        tell(Message::Attach(self.terms.clone(), self.roster.part(child.seats.clone())));
        for (seats, count) in self.up.received().within(child.seats.clone()) {
            if count > 0 {
                tell(Message::Received(count, seats.into()));
            }
        }
        for (number, item) in self.down.kept_from(child.taken) {
            tell(Message::Item(number, item.clone()));
        }
        if self.is_over {
            tell(Message::End(self.failure.clone()));
        }
        self.down.add(child);
    }

    /// Is adopted, and tells the new parent all that it may have missed.
    pub(super) fn follow(&mut self, context: &mut Context, adopter: usize) {
        let depth = |rank| context.layout.depth(rank);
        // Whoever is below the present parent is dead.
        if self.parent.is_none_or(|parent| depth(adopter) >= depth(parent)) {
            return;
        }
        self.parent = Some(adopter);
        (self.taken_told, self.is_end_told) = (0, false);
        context.stats.adoptions += 1;
        for packet in self.up.kept() {
            context.stats.packets_resent += 1;
            self.tell_parent(context, Message::Packet(packet.clone()));
        }
        match &self.failure {
            Some(failure) => self.tell_parent(context, Message::Broken(failure.clone())),
            None if self.up.left().is_empty() => {}
            None => self.tell_parent(context, Message::Left(self.up.left().clone())),
        }
    }
}
