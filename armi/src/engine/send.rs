//! All of sending that the hot path leaves: opening buffers, routing, and handing them on.

use std::rc::Rc;

use super::coarsening::{BufferSize, Conditions, Cost, Pace, Verdict};
use super::format::{
    CallsHeader, Envelope, FORWARD, RUN_HEADER, RunHeader, SOURCE, Source, Subject, short_length,
};
use super::lanes::Lane;
use super::objects::FREED;
use super::{GroupState, Location, Method, Stamp, lanes};

use crate::error::{Error, Result, Site};
use crate::transport::{Message, Outgoing};

/// A call of this size is a message of its own, and is not copied into a lane first.
const LARGE_CALL: usize = 16 << 10;
/// What a relay is told of each call: where it goes, and how long it is.
const LABEL: usize = 8;
const SPARE_BUFFERS: usize = 16;

/// One call, whose packed arguments are `head` and then `tail`.
#[derive(Clone, Copy)]
pub(crate) struct Call<'a> {
    pub method: Method,
    pub object: u64,
    pub head: &'a [u8],
    pub tail: &'a [u8],
}

/// A call or reply on its way, whoever made it.
pub(super) struct Item<'a> {
    pub to: usize,
    pub source: Source,
    pub method: u32,
    pub object: u64,
    pub head: &'a [u8],
    pub tail: &'a [u8],
}

impl Item<'_> {
    /// Appends the `parts` of it that are copied to a lane that leads to `peer`.
    #[inline(always)]
    fn append_to(&self, lane: &mut Lane, peer: usize, [first, second]: [&[u8]; 2]) {
        if peer == self.to {
            lane.append(self.method, self.object, &[first, second]);
        } else {
            let length = short_length(self.head.len() + self.tail.len());
            let label: [u8; LABEL] = bytemuck::cast([self.to as u32, length].map(u32::to_le));
            lane.append(self.method | FORWARD, self.object, &[&label, first, second]);
        }
    }
}

#[derive(Default)]
pub(super) struct Outbox {
    /// The lanes used since the last flush.
    used: Vec<(Rc<GroupState>, usize)>,
    most_used: usize,
    spare: Vec<Vec<u8>>,
    cost: Cost,
}

impl Outbox {
    pub fn is_flushed(&self) -> bool {
        self.used.is_empty()
    }

    pub fn most_used(&self) -> usize {
        self.most_used.max(self.used.len())
    }

    pub fn recycle(&mut self, mut bytes: Vec<u8>) {
        if self.spare.len() < SPARE_BUFFERS
            && (1..=2 * BufferSize::MAX_BYTES).contains(&bytes.capacity())
        {
            bytes.clear();
            self.spare.push(bytes);
        }
    }
}

impl Location {
    /// Sends a call of the program's. Outside methods this may serve, and wait for credit.
    pub fn send(
        &self,
        group: &Rc<GroupState>,
        to: usize,
        call: Call<'_>,
        site: Site,
    ) -> Result<()> {
        if to >= group.size {
            return Err(Error::misuse_at(
                site,
                format_args!("there is no rank {to} to call in a group of {}", group.size),
            ));
        }
        if group.retired.get() {
            if self.is_broken(group) {
                return Ok(());
            }
            return Err(Error::misuse_at(site, format_args!("a call on {FREED}")));
        }
        if call.method != Method::REPLIES && !lanes::codes().has(call.method.code()) {
            return Err(Error::misuse_at(
                site,
                "the method lies in another executable or shared library than armi",
            ));
        }
        let source =
            Source { caller: group.rank as u32, after: self.stamp_for(group.world_rank(to)) };
        let item = Item {
            to,
            source,
            method: call.method.code() as u32,
            object: call.object,
            head: call.head,
            tail: call.tail,
        };
        match self.enqueue(group, &item) {
            Some(bytes) => self.after_sending(bytes, site),
            None => Ok(()),
        }
    }

    /// Adds an item to its lane. If that sent the lane off, says how large the message was.
    #[inline(always)]
    pub(super) fn enqueue(&self, group: &Rc<GroupState>, item: &Item<'_>) -> Option<usize> {
        let index = group.routes.lane(item.to);
        let peer = group.routes.peer(index);
        // A routed group has no hot path, so the commonest case is seen to first.
        let fits = !group.routes.is_direct()
            && item.tail.is_empty()
            && lanes::with(|lanes| {
                let lane = &mut lanes[group.lanes.start + index];
                let fits = !lane.is_empty()
                    && lane.source == item.source
                    && lane.len() + RUN_HEADER + LABEL + item.head.len() < lane.limit();
                if fits {
                    item.append_to(lane, peer, [item.head, &[]]);
                }
                fits
            });
        if fits { None } else { self.enqueue_and_judge(group, item, index, peer) }
    }

    fn enqueue_and_judge(
        &self,
        group: &Rc<GroupState>,
        item: &Item<'_>,
        index: usize,
        peer: usize,
    ) -> Option<usize> {
        let length = item.head.len() + item.tail.len();
        let is_large = length >= LARGE_CALL
            && !matches!(self.config.buffer, BufferSize::Bytes(bytes) if length < bytes);
        if is_large {
            self.dispatch(group, index, &[]);
        }
        let bulk = if item.tail.is_empty() { [&[], item.head] } else { [item.head, item.tail] };
        let (copied, tail) = if is_large { ([bulk[0], &[]], bulk[1]) } else { (bulk, &[][..]) };

        let is_due = lanes::with(|lanes| {
            let lane = &mut lanes[group.lanes.start + index];
            if lane.is_empty() {
                // A relay, too, may still be inside a collective, such as the one that makes the group.
                let after = if peer == item.to {
                    item.source.after
                } else {
                    self.stamp_for(group.world_rank(peer))
                };
                (lane.payer, lane.source) =
                    (self.context.get().payer, Source { after, ..item.source });
                let account = self.account_of(lane.payer);
                let header = CallsHeader { group: group.id, account, source: lane.source };
                let envelope =
                    Envelope { sender: self.rank as u32, subject: Subject::Calls(header) };
                let mut bytes = self.spare_buffer();
                if is_large {
                    envelope.pack(&mut bytes)
                } else {
                    envelope.pack_briefly(&mut bytes)
                }
                let limit = lane.pace.begin(self.config.buffer, bytes.len() + RUN_HEADER, length);
                lane.begin(bytes, limit);
                if !std::mem::replace(&mut lane.listed, true) {
                    self.outbox.borrow_mut().used.push((group.clone(), index));
                }
            }
            if lane.source != item.source {
                lane.source = item.source;
                lane.append(SOURCE, 0, &[&item.source.pack()]);
                self.counters.not_calls(1);
            }
            item.append_to(lane, peer, copied);
            let verdict = match lane.len() {
                _ if is_large
                    || self.machine.simulated && self.transport.borrow_mut().sends_early() =>
                {
                    Verdict::Send
                }
                length if length < lane.limit() => Verdict::Keep(lane.limit()),
                length => self.judge(&mut lane.pace, length, group.world_rank(peer)),
            };
            let Verdict::Keep(limit) = verdict else { return true };
            lane.keep_until(limit, group.routes.is_direct().then_some(group.owner));
            false
        });
        is_due.then(|| self.dispatch_timed(group, index, tail))
    }

    /// Dispatches, and now and then measures what that costs: it is far more in a debug build, or
    /// when the receiver has to be woken.
    fn dispatch_timed(&self, group: &GroupState, index: usize, tail: &[u8]) -> usize {
        if !self.outbox.borrow_mut().cost.wants_sample() {
            return self.dispatch(group, index, tail);
        }
        let began = self.now();
        let length = self.dispatch(group, index, tail);
        let time = self.now() - began;
        self.outbox.borrow_mut().cost.sample(length, time);
        length
    }

    fn judge(&self, pace: &mut Pace, length: usize, peer: usize) -> Verdict {
        let mut transport = self.transport.borrow_mut();
        let outbox = self.outbox.borrow();
        let conditions = Conditions {
            transport_cost: transport.message_cost(peer),
            own_cost: outbox.cost.estimate,
            crowded: self.machine.crowded,
            lanes: outbox.used.len(),
            budget: self.config.budget,
        };
        pace.judge(self.config.buffer, length, &conditions, || transport.now())
    }

    /// Sends what a lane holds, if anything, and returns the size of the message.
    fn dispatch(&self, group: &GroupState, index: usize, tail: &[u8]) -> usize {
        let (bytes, payer) = lanes::with(|lanes| {
            let lane = &mut lanes[group.lanes.start + index];
            (lane.finish(tail.len()), lane.payer)
        });
        if bytes.is_empty() {
            return 0;
        }
        let length = bytes.len() + tail.len();
        self.post_calls(group, group.routes.peer(index), payer, bytes, tail);
        length
    }

    fn post_calls(&self, group: &GroupState, to: usize, payer: u32, bytes: Vec<u8>, tail: &[u8]) {
        if self.is_cut_off(group, to) {
            return;
        }
        let length = bytes.len() + tail.len();
        self.transmit(group.world_rank(to), bytes, tail, false);
        group.count_sent();
        self.debit(group, payer, length);
    }

    /// Queues a call here as though `caller` had sent it, after the collectives that `left` names.
    pub fn deliver_here(&self, group: &GroupState, caller: usize, left: &[Stamp], call: Call<'_>) {
        let after = self.inside().filter(|stamp| left.contains(stamp)).unwrap_or_default();
        let payer = self.context.get().payer;
        let (account, source) = (self.account_of(payer), Source { caller: caller as u32, after });
        let mut bytes =
            self.envelope(Subject::Calls(CallsHeader { group: group.id, account, source }));
        let header = RunHeader { method: call.method.code() as u32, object: call.object, count: 1 };
        bytes.extend_from_slice(&header.pack(call.head.len() + call.tail.len()));
        bytes.extend_from_slice(call.head);
        self.post_calls(group, group.rank, payer, bytes, call.tail);
    }

    #[inline]
    pub fn flush(&self) {
        if !self.outbox.borrow().is_flushed() {
            self.flush_used_lanes();
        }
    }

    fn flush_used_lanes(&self) {
        let mut used = std::mem::take(&mut self.outbox.borrow_mut().used);
        let count = used.len();
        for (group, index) in used.drain(..) {
            lanes::with(|lanes| {
                let lane = &mut lanes[group.lanes.start + index];
                lane.listed = false;
                if !lane.is_empty() {
                    lane.pace.flushed();
                }
            });
            self.dispatch(&group, index, &[]);
        }
        let mut outbox = self.outbox.borrow_mut();
        (outbox.most_used, outbox.used) = (outbox.most_used.max(count), used);
    }

    /// Bytes in lanes that have not been sent.
    pub(super) fn unsent_bytes(&self) -> usize {
        let outbox = self.outbox.borrow();
        lanes::with(|lanes| {
            outbox.used.iter().map(|(group, index)| lanes[group.lanes.start + index].len()).sum()
        })
    }

    /// A buffer that holds an envelope from this location.
    #[inline(always)]
    pub(super) fn envelope(&self, subject: Subject) -> Vec<u8> {
        let mut bytes = self.spare_buffer();
        Envelope { sender: self.rank as u32, subject }.pack_briefly(&mut bytes);
        bytes
    }

    #[inline]
    fn spare_buffer(&self) -> Vec<u8> {
        self.outbox.borrow_mut().spare.pop().unwrap_or_else(|| Vec::with_capacity(128))
    }

    pub(super) fn send_control(&self, to: usize, subject: Subject) {
        self.transmit(to, self.envelope(subject), &[], false);
    }

    /// Sends a message to a world rank, and counts it.
    pub(super) fn transmit(&self, to: usize, mut head: Vec<u8>, tail: &[u8], awaited: bool) {
        if self.is_lost(to) {
            return;
        }
        let length = head.len() + tail.len();
        let message = Outgoing { head: &mut head, tail, awaited };
        if to == self.rank {
            self.accept(message.into_message());
        } else {
            self.observe_send(to);
            self.hand_over(to, message);
        }
        self.note_departure(to, length);
        self.outbox.borrow_mut().recycle(head);
    }

    #[inline]
    pub(super) fn note_departure(&self, to: usize, length: usize) {
        self.counters.message_sent(length);
        self.count_traffic(to, 1, 0);
    }

    #[inline]
    pub(super) fn hand_over(&self, to: usize, message: Outgoing<'_>) {
        if !self.dead.get() {
            self.transport.borrow_mut().send(to, message);
        }
    }

    pub(super) fn recycle(&self, message: Message) {
        // A large call's buffer is not worth keeping.
        if let Message::Heap(bytes) = message
            && bytes.capacity()
                <= (8 * LARGE_CALL).max(self.config.buffer.fixed().map_or(0, |bytes| 2 * bytes))
        {
            self.outbox.borrow_mut().recycle(bytes);
        }
    }
}
