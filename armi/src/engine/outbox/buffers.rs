//! All of sending that the hot path leaves: opening buffers, routing, and handing them on.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::Duration;

use super::coarsening::{BufferSize, Conditions, Cost, FillRate, Verdict};
use super::held::HeldLane;
use super::lane::{Key, Lane};
use super::lane_map::LaneMap;
use super::lanes::{self, Address, Order};
use super::relay::Sorter;
use crate::engine::membership::GroupInfo;
use crate::engine::messages::{
    Account, CallsHeader, Envelope, FORWARD, Label, Method, RUN_HEADER, RunHeader, SOURCE, Source,
    Stamp, Subject,
};
use crate::error::Result;
use crate::transport::Message;
use crate::transport::machine::Machine;

/// A call of this size is a message of its own, and is not copied into a lane first.
pub(crate) const LARGE_CALL: usize = 16 << 10;
const SPARE_BUFFERS: usize = 16;
/// Beyond those, each lane in use may have a spare of up to this size.
const SMALL_SPARE: usize = 16 << 10;

/// What the outbox needs of its location. Only `post` may use the outbox again.
pub(crate) trait Carrier {
    /// For a message that is begun now.
    fn account(&self) -> Account;
    fn stamp_for(&self, world_rank: usize) -> Stamp;
    /// Whether `stamp_for` is the same for all members.
    fn has_one_stamp(&self, group: &GroupInfo) -> bool;
    fn now(&self) -> Duration;
    fn message_cost(&self, world_rank: usize) -> Duration;
    /// A seeded choice in the simulator: send a buffer before it is due?
    fn sends_early(&self) -> bool;
    /// Sends the message `head`, followed by `tail`, to the member `to`.
    fn post(&self, group: &GroupInfo, to: usize, payer: u32, head: Vec<u8>, tail: &[u8]);
}

/// Calls or replies on their way: one of this location's own, or a run that it relays.
pub(crate) struct Item<'a> {
    pub to: usize,
    pub source: Source,
    pub origin: Origin,
    pub run: RunHeader,
    pub head: &'a [u8],
    pub tail: &'a [u8],
}

#[derive(Clone, Copy)]
pub(crate) enum Origin {
    Own(Order, Method),
    Relayed,
}

impl Item<'_> {
    /// Appends the `parts` of it that are copied to a lane, with a label if it is given a `row`.
    #[inline(always)]
    fn append_to(&self, lane: &mut Lane, row: Option<usize>, [first, second]: [&[u8]; 2]) {
        let Some(row) = row else { return lane.append(self.run, &[first, second]) };
        let label = Label::new(row, self.head.len() + self.tail.len());
        let run = RunHeader { method: self.run.method | FORWARD, ..self.run };
        lane.append(run, &[&label, first, second]);
    }
}

/// A lane: its number in its group, its place in the table, and the member that it leads to.
#[derive(Clone, Copy)]
struct Hop {
    number: usize,
    place: usize,
    peer: usize,
}

pub(crate) struct Outbox {
    rank: u32,
    buffer: BufferSize,
    budget: usize,
    is_crowded: bool,
    is_simulated: bool,
    map: RefCell<LaneMap>,
    /// The lanes used since the last flush.
    used: RefCell<Vec<(Rc<GroupInfo>, Hop)>>,
    most_used: Cell<usize>,
    spare: RefCell<Vec<Vec<u8>>>,
    cost: RefCell<Cost>,
    /// What the lanes' own counts of items lack to be a count of this location's calls.
    correction: Cell<i64>,
    sorter: Cell<Sorter>,
    held: HeldLane,
}

impl Outbox {
    /// Takes over the calling thread's lanes, until [`close`](Self::close).
    pub fn new(rank: usize, buffer: BufferSize, budget: usize, machine: &Machine) -> Self {
        lanes::install();
        Self {
            rank: rank as u32,
            buffer,
            budget,
            is_crowded: machine.crowded,
            is_simulated: machine.simulated,
            map: RefCell::new(LaneMap::new()),
            used: RefCell::default(),
            most_used: Cell::new(0),
            spare: RefCell::default(),
            cost: RefCell::default(),
            correction: Cell::new(0),
            sorter: Cell::default(),
            held: HeldLane::default(),
        }
    }

    pub fn close(&self) {
        self.map.replace(LaneMap::new());
        self.used.take();
        self.spare.take();
        self.sorter.take();
        lanes::remove();
    }

    pub fn add_group(&self, group: &GroupInfo, route_from: usize) {
        self.map.borrow_mut().add_group(group, route_from);
    }

    /// Frees the lanes of a group. They are empty, after a flush.
    pub fn remove_group(&self, group: &GroupInfo) {
        let places = self.map.borrow_mut().remove_group(group).into_iter().flatten();
        let appended: u64 = lanes::with(|lanes| {
            places
                .filter_map(|place| lanes.get_mut(place)?.take())
                .map(|lane| lane.appended())
                .sum()
        });
        self.correct_calls(appended as i64);
    }

    #[inline]
    pub fn address(&self, group: &GroupInfo, object: u64) -> Address {
        self.map.borrow().address(group, object)
    }

    #[inline]
    pub fn held(&self) -> &HeldLane {
        &self.held
    }

    /// Whether a message that went straight to the member `to` now would pass no earlier call.
    #[inline]
    pub fn has_clear_way(&self, group: &GroupInfo, to: usize) -> bool {
        group.routes().is_direct()
            && self
                .map
                .borrow_mut()
                .place(group, to, 0, None)
                .is_some_and(|(place, _)| lanes::is_empty(place))
    }

    /// Adds an item to its lane. If that sent the lane off, says how large the message was.
    #[inline(always)]
    pub fn enqueue(
        &self,
        carrier: &impl Carrier,
        group: &Rc<GroupInfo>,
        item: &Item<'_>,
    ) -> Option<usize> {
        let routes = group.routes();
        let (number, row) = routes.lane_and_row(item.to)?;
        let unordered =
            if let Origin::Own(Order::Any, method) = item.origin { Some(method) } else { None };
        let (place, key) =
            self.map.borrow_mut().place(group, number, item.run.object, unordered)?;
        let (row, key) = match item.origin {
            Origin::Relayed => (None, Key::SLOW),
            Origin::Own(..) if routes.is_direct() => (None, key),
            // The hot path gives all callees behind a relay the stamp of the first.
            Origin::Own(..) if carrier.has_one_stamp(group) => (Some(row), key),
            Origin::Own(..) => (Some(row), Key::SLOW),
        };
        let hop = Hop { number, place, peer: routes.peer(number) };
        // Without a key there is no hot path, so the commonest case is seen to first.
        let fits = key == Key::SLOW
            && item.tail.is_empty()
            && lanes::with_lane(place, |lane| {
                let fits = !lane.is_empty()
                    && lane.source == item.source
                    && lane.len() + RUN_HEADER + Label::LONGEST + item.head.len() < lane.limit();
                if fits {
                    item.append_to(lane, row, [item.head, &[]]);
                }
                fits
            });
        if fits { None } else { self.enqueue_and_judge(carrier, group, item, hop, row, key) }
    }

    fn enqueue_and_judge(
        &self,
        carrier: &impl Carrier,
        group: &Rc<GroupInfo>,
        item: &Item<'_>,
        hop: Hop,
        row: Option<usize>,
        key: Key,
    ) -> Option<usize> {
        let length = item.head.len() + item.tail.len();
        let is_large =
            length >= LARGE_CALL && self.buffer.fixed().is_none_or(|bytes| length >= bytes);
        if is_large {
            dispatch(carrier, group, hop, &[]);
        }
        let bulk = if item.tail.is_empty() { [&[], item.head] } else { [item.head, item.tail] };
        let (copied, tail) = if is_large { ([bulk[0], &[]], bulk[1]) } else { (bulk, &[][..]) };

        let is_due = lanes::with_lane(hop.place, |lane| {
            if lane.is_empty() {
                // A relay, too, may still be inside a collective, such as the one that makes the group.
                let after = if hop.peer == item.to {
                    item.source.after
                } else {
                    carrier.stamp_for(group.world_rank(hop.peer))
                };
                let (account, source) = (carrier.account(), Source { after, ..item.source });
                self.begin(
                    (lane, hop.number),
                    CallsHeader { group: group.id(), account, source },
                    length,
                    is_large,
                );
                if !std::mem::replace(&mut lane.listed, true) {
                    self.used.borrow_mut().push((group.clone(), hop));
                }
            }
            if lane.source != item.source {
                lane.source = item.source;
                let run = RunHeader { method: SOURCE, object: 0, count: 1 };
                lane.append(run, &[&item.source.pack()]);
                self.correct_calls(-1);
            }
            // A large call that is for the next hop itself is read where it lies.
            item.append_to(lane, row.filter(|_| !is_large || hop.peer != item.to), copied);
            let verdict = match lane.len() {
                _ if is_large || self.is_simulated && carrier.sends_early() => Verdict::Send,
                length if length < lane.limit() => Verdict::Keep(lane.limit()),
                length => {
                    self.judge(carrier, &mut lane.fill_rate, length, group.world_rank(hop.peer))
                }
            };
            let Verdict::Keep(limit) = verdict else { return true };
            lane.keep_until(limit, key);
            false
        });
        is_due.then(|| self.dispatch_timed(carrier, group, hop, tail))
    }

    #[inline(always)]
    fn begin(
        &self,
        (lane, number): (&mut Lane, usize),
        header: CallsHeader,
        first_call: usize,
        is_large: bool,
    ) {
        (lane.payer, lane.source) = (header.account.payer, header.source);
        let envelope = Envelope { sender: self.rank, subject: Subject::Calls(header) };
        let mut bytes = self.spare_buffer();
        // A large call's data is aligned for the long form.
        if is_large {
            envelope.pack(&mut bytes)
        } else {
            envelope.pack_briefly(&mut bytes)
        }
        let limit = lane.fill_rate.begin(self.buffer, bytes.len() + RUN_HEADER, first_call);
        lane.begin(number, bytes, limit);
    }

    /// Dispatches, and now and then measures what that costs: it is far more in a debug build, or
    /// when the receiver has to be woken.
    fn dispatch_timed(
        &self,
        carrier: &impl Carrier,
        group: &GroupInfo,
        hop: Hop,
        tail: &[u8],
    ) -> usize {
        if !self.cost.borrow_mut().wants_sample() {
            return dispatch(carrier, group, hop, tail);
        }
        let began = carrier.now();
        let length = dispatch(carrier, group, hop, tail);
        self.cost.borrow_mut().sample(length, carrier.now() - began);
        length
    }

    fn judge(
        &self,
        carrier: &impl Carrier,
        rate: &mut FillRate,
        length: usize,
        peer: usize,
    ) -> Verdict {
        let conditions = Conditions {
            transport_cost: carrier.message_cost(peer),
            own_cost: self.cost.borrow().estimate,
            crowded: self.is_crowded,
            lanes: self.used.borrow().len(),
            budget: self.budget,
        };
        rate.judge(self.buffer, length, &conditions, || carrier.now())
    }

    #[inline]
    pub fn is_flushed(&self) -> bool {
        self.used.borrow().is_empty()
    }

    pub fn flush(&self, carrier: &impl Carrier) {
        let mut used = self.used.take();
        self.most_used.set(self.most_used.get().max(used.len()));
        for (group, hop) in used.drain(..) {
            lanes::with_lane(hop.place, |lane| {
                lane.listed = false;
                if !lane.is_empty() {
                    lane.fill_rate.flushed();
                }
            });
            dispatch(carrier, &group, hop, &[]);
        }
        self.used.replace(used);
        lanes::clear_ways();
    }

    /// Passes on a run of labelled calls, and gives `own` those that are for this location.
    #[inline]
    pub fn relay(
        &self,
        carrier: &impl Carrier,
        group: &Rc<GroupInfo>,
        source: Source,
        (header, bytes): (RunHeader, &[u8]),
        mut own: impl FnMut(RunHeader, &[u8]) -> Result<()>,
    ) -> Result<()> {
        let (routes, mut sorter) = (group.routes(), self.sorter.take());
        sorter.sort(routes.rows(), header.count, bytes, |row, count, head| {
            let run = RunHeader { method: header.method & !FORWARD, count, ..header };
            let to = routes.in_row(row);
            if to == group.rank() {
                return own(run, head);
            }
            if !group.is_retired() {
                let item = Item { to, source, origin: Origin::Relayed, run, head, tail: &[] };
                self.enqueue(carrier, group, &item);
                self.correct_calls(-i64::from(count));
            }
            Ok(())
        })?;
        self.sorter.set(sorter);
        Ok(())
    }

    /// A buffer that holds an envelope from this location.
    #[inline(always)]
    pub fn envelope(&self, subject: Subject) -> Vec<u8> {
        let mut bytes = self.spare_buffer();
        Envelope { sender: self.rank, subject }.pack_briefly(&mut bytes);
        bytes
    }

    #[inline]
    fn spare_buffer(&self) -> Vec<u8> {
        self.spare.borrow_mut().pop().unwrap_or_else(|| Vec::with_capacity(128))
    }

    /// Keeps a buffer that has been sent.
    #[inline]
    pub fn recycle(&self, mut bytes: Vec<u8>) {
        let mut spare = self.spare.borrow_mut();
        let for_lanes = if bytes.capacity() <= SMALL_SPARE { self.used.borrow().len() } else { 0 };
        if spare.len() < SPARE_BUFFERS.max(for_lanes)
            && (1..=2 * BufferSize::MAX_BYTES).contains(&bytes.capacity())
        {
            bytes.clear();
            spare.push(bytes);
        }
    }

    /// Keeps a buffer that has been received, unless it is a large call's.
    pub fn recycle_received(&self, message: Message) {
        if let Message::Heap(bytes) = message
            && bytes.capacity()
                <= (8 * LARGE_CALL).max(self.buffer.fixed().map_or(0, |bytes| 2 * bytes))
        {
            self.recycle(bytes);
        }
    }

    /// Notes calls that went past the lanes, or if negative, items in lanes that are no calls of ours.
    #[inline]
    pub fn correct_calls(&self, count: i64) {
        self.correction.set(self.correction.get() + count);
    }

    pub fn calls_sent(&self) -> u64 {
        let appended: u64 =
            lanes::with(|lanes| lanes.iter().flatten().map(|lane| lane.appended()).sum());
        appended.saturating_add_signed(self.correction.get())
    }

    pub fn unsent_bytes(&self) -> usize {
        self.used
            .borrow()
            .iter()
            .map(|(_, hop)| lanes::with_lane(hop.place, |lane| lane.len()))
            .sum()
    }

    pub fn most_used(&self) -> usize {
        self.most_used.get().max(self.used.borrow().len())
    }
}

/// Sends what a lane holds, if anything, and returns the size of the message.
fn dispatch(carrier: &impl Carrier, group: &GroupInfo, hop: Hop, tail: &[u8]) -> usize {
    let (bytes, payer) = lanes::with_lane(hop.place, |lane| (lane.finish(tail.len()), lane.payer));
    if bytes.is_empty() {
        return 0;
    }
    let length = bytes.len() + tail.len();
    carrier.post(group, hop.peer, payer, bytes, tail);
    length
}
