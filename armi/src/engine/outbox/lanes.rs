//! The table of a thread's lanes, and the hot path that finds a call's lane in it.
//!
//! The table lies in thread-local storage, so that a `Copy` handle reaches it with no pointer of its
//! own. A lane is made when it is first used.

#![allow(unsafe_code)]

use std::cell::{Cell, UnsafeCell};
use std::mem::ManuallyDrop;

use super::lane::{Key, Lane};
use super::ways::{Found, Ways};
use crate::engine::membership::Routes;
use crate::engine::messages::{Codes, FORWARD, Label, Method, RunHeader};

/// Whether a call must run after its sender's earlier ones.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Order {
    Kept,
    Any,
}

/// Marks the first lane of a routed group, so that [`try_append`] looks past the table's end.
const ROUTED: usize = 1 << (usize::BITS - 2);

/// All that the hot path needs to know of an object. A stale or foreign one matches no lane.
#[derive(Clone, Copy)]
pub(crate) struct Address {
    key: Key,
    first_lane: usize,
    pub object: u64,
    routes: Routes,
    hash_of_key: u32,
}

impl Address {
    #[inline]
    pub(super) fn new(key: Key, first_lane: usize, object: u64, routes: Routes) -> Self {
        let first_lane = if routes.is_direct() { first_lane } else { first_lane | ROUTED };
        Self { key, first_lane, object, routes, hash_of_key: key.hash() }
    }

    /// For an object whose group has no lanes here.
    pub fn nowhere(object: u64) -> Self {
        Self { key: Key::SLOW, first_lane: 0, object, routes: Routes::NONE, hash_of_key: 0 }
    }
}

/// An owner that this thread has never used. Handles cannot leave a thread.
pub(super) fn new_owner() -> u64 {
    thread_local!(static LAST: Cell<u64> = const { Cell::new(0) });
    LAST.set(LAST.get() + 1);
    LAST.get()
}

type Lanes = Vec<Option<Box<Lane>>>;

struct Table {
    lanes: Lanes,
    codes: Codes,
    ways: Ways,
}

thread_local! {
    // With no destructor, reaching it needs no check. `remove` frees the lanes.
    static TABLE: UnsafeCell<ManuallyDrop<Table>> = const {
        let table = Table { lanes: Vec::new(), codes: Codes::NONE, ways: Ways::NONE };
        UnsafeCell::new(ManuallyDrop::new(table))
    };
}

/// # Safety
/// `f` must not come back here: it may call no code from outside the outbox, and not allocate.
#[inline(always)]
unsafe fn table<R>(f: impl FnOnce(&mut Table) -> R) -> R {
    // SAFETY: the table is this thread's, and by the contract above this is the only reference.
    f(unsafe { &mut *TABLE.with(UnsafeCell::get) })
}

fn swap_lanes(lanes: Lanes) -> Lanes {
    // SAFETY: only moves a vector.
    unsafe { table(|table| std::mem::replace(&mut table.lanes, lanes)) }
}

pub(super) fn install() {
    let codes = Codes::of_image();
    // SAFETY: only stores a value.
    unsafe { table(|table| table.codes = codes) }
}

pub(super) fn remove() {
    swap_lanes(Vec::new());
    clear_ways();
}

#[inline]
pub(crate) fn codes() -> Codes {
    // SAFETY: only loads a value.
    unsafe { table(|table| table.codes) }
}

#[inline]
pub(super) fn is_empty(lane: usize) -> bool {
    // SAFETY: only loads a value.
    unsafe {
        table(|table| table.lanes.get(lane).and_then(Option::as_deref).is_none_or(Lane::is_empty))
    }
}

/// The place of the first lane of the way for these unordered calls, unless they get none. `make`
/// gives that of the group's way with some number.
pub(super) fn way(key: Key, method: Method, make: impl FnOnce(usize) -> usize) -> Option<usize> {
    // SAFETY: only compares and stores.
    match unsafe { table(|table| table.ways.find(key, method)) } {
        Found::At(first_lane) => Some(first_lane),
        Found::Vacant(number) => {
            let first_lane = make(number);
            // SAFETY: only stores.
            unsafe { table(|table| table.ways.add(key, method, first_lane)) };
            Some(first_lane)
        }
        Found::Full => None,
    }
}

#[inline]
pub(super) fn clear_ways() {
    // SAFETY: only stores a value.
    unsafe { table(|table| table.ways.clear()) }
}

/// Lends out the lanes. Meanwhile the hot path finds none.
#[inline]
pub(super) fn with<R>(f: impl FnOnce(&mut Lanes) -> R) -> R {
    let mut lanes = swap_lanes(Vec::new());
    let result = f(&mut lanes);
    swap_lanes(lanes);
    result
}

/// Lends out one lane, and makes it if it is new.
#[inline(always)]
pub(super) fn with_lane<R>(index: usize, f: impl FnOnce(&mut Lane) -> R) -> R {
    with(|lanes| {
        if index >= lanes.len() {
            lanes.resize_with(index + 1, || None);
        }
        f(lanes[index].get_or_insert_default())
    })
}

/// The hot path: adds a call to its lane, unless anything more than copying is called for.
#[inline(always)]
pub(crate) fn try_append(
    address: &Address,
    order: Order,
    to: usize,
    method: Method,
    call: [&[u8]; 2],
) -> bool {
    // SAFETY: the closure only compares and copies.
    unsafe {
        table(
            #[inline(always)]
            |Table { lanes, codes, ways }| {
                let Address { key, object, .. } = *address;
                let first = match order {
                    Order::Kept => address.first_lane,
                    Order::Any => ways.hint(address.hash_of_key, method),
                };
                // A rank out of range finds no lane, or one with another key or number.
                let Some(Some(lane)) = lanes.get_mut(first.wrapping_add(to)) else { return false };
                match order {
                    Order::Kept => lane.try_add((key, object), method, codes, call),
                    Order::Any => lane.try_join(key.unordered(), to, method.code(), call),
                }
            },
        )
    }
}

/// How many bytes of replies the hot path would take now.
#[inline]
pub(crate) fn room_for_replies(address: &Address, to: usize) -> usize {
    // SAFETY: only compares.
    unsafe {
        table(|table| match table.lanes.get(address.first_lane.wrapping_add(to)) {
            Some(Some(lane)) => lane.room_in_run(address.key, Method::REPLIES),
            _ => 0,
        })
    }
}

/// Keeps the hot path out of a lane that has room for replies.
#[inline]
pub(crate) fn close_lane(address: &Address, to: usize) {
    with_lane(address.first_lane + to, Lane::close);
}

/// Undoes [`close_lane`]. A lane that has been sent meanwhile stays closed.
#[inline]
pub(crate) fn reopen_lane(address: &Address, to: usize) {
    with_lane(address.first_lane + to, |lane| {
        if !lane.is_empty() {
            lane.keep_until(lane.limit(), address.key);
        }
    });
}

/// What became of a call in [`try_detour`].
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Detour {
    Refused,
    Joined,
    BeganRun,
}

/// The next best path, which is not inlined: for a call that needs a label for its relay, or that
/// begins a new run, or whose way the hint has missed.
#[inline(always)]
pub(crate) fn try_detour(
    address: &Address,
    order: Order,
    to: usize,
    method: Method,
    [head, tail]: [&[u8]; 2],
) -> Detour {
    let Address { mut key, object, routes, .. } = *address;
    let mut first = address.first_lane & !ROUTED;
    if order == Order::Any {
        // SAFETY: only compares and stores.
        match unsafe { table(|table| table.ways.find(key, method)) } {
            Found::At(first_lane) => (key, first) = (key.unordered(), first_lane),
            Found::Vacant(_) => return Detour::Refused,
            Found::Full => {}
        }
    }
    let Some((number, row)) = routes.lane_and_row(to) else { return Detour::Refused };
    let (place, code) = (first + number, method.code());
    if routes.is_direct() {
        let run = RunHeader { method: code as u32, object, count: 1 };
        // SAFETY: only compares and copies.
        let is_added = unsafe {
            table(|Table { lanes, codes, .. }| {
                let Some(Some(lane)) = lanes.get_mut(place) else { return false };
                lane.try_add((key, object), method, codes, [head, tail])
            })
        };
        return if is_added {
            Detour::Joined
        } else {
            try_switch(place, key, method, run, &[head, tail])
        };
    }
    let Some(label) = Label::short(row, head.len() + tail.len()) else { return Detour::Refused };
    // SAFETY: only compares and copies.
    let is_added = unsafe {
        table(|table| {
            let Some(Some(lane)) = table.lanes.get_mut(place) else { return false };
            lane.try_join_labelled(key, number, code ^ FORWARD as usize, [&label, head, tail])
        })
    };
    let run = RunHeader { method: code as u32 | FORWARD, object, count: 1 };
    if is_added {
        Detour::Joined
    } else {
        try_switch(place, key, method, run, &[&label, head, tail])
    }
}

#[inline(never)]
fn try_switch(place: usize, key: Key, method: Method, run: RunHeader, call: &[&[u8]]) -> Detour {
    let is_known = codes().has(method.code()) || method == Method::REPLIES;
    let may_mix = codes().has(run.method as usize);
    let has_begun = is_known
        && with(|lanes| {
            let lane = lanes.get_mut(place).and_then(Option::as_deref_mut);
            lane.is_some_and(|lane| lane.try_switch(key, run, call, may_mix))
        });
    if has_begun { Detour::BeganRun } else { Detour::Refused }
}
