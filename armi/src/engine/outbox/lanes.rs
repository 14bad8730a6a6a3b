//! The buffers that calls are packed into, and the hot path that does it.
//!
//! A lane is the buffer for one group and one next hop. The lanes lie in thread-local storage, so
//! that a `Copy` handle reaches them with no pointer of its own. A lane is made when it is first used.

#![allow(unsafe_code)]

use std::cell::{Cell, UnsafeCell};

use std::mem::ManuallyDrop;

use super::coarsening::FillRate;
use crate::engine::messages::{
    Codes, Method, RUN_HEADER, RunHeader, SINGLE_HEADER, Source, single_header,
};

/// All that the hot path needs to know of an object. A stale or foreign one matches no lane.
#[derive(Clone, Copy)]
pub(crate) struct Address {
    key: Key,
    first_lane: usize,
    pub object: u64,
}

impl Address {
    #[inline]
    pub(super) fn new(owner: u64, first_lane: usize, object: u64) -> Self {
        Self { key: Key::of(owner, object).unwrap_or(Key::SLOW), first_lane, object }
    }

    /// For an object whose group has no lanes here.
    pub fn nowhere(object: u64) -> Self {
        Self { key: Key::SLOW, first_lane: 0, object }
    }
}

/// An owner and an object in one word, so that one comparison checks both.
#[derive(Clone, Copy, Default, PartialEq)]
struct Key(u64);

impl Key {
    /// Of a lane that the hot path may not use. No address has it.
    const CLOSED: Self = Self(0);
    /// Of an address whose numbers are too large. No lane has it.
    const SLOW: Self = Self(u64::MAX);

    #[inline]
    fn of(owner: u64, object: u64) -> Option<Self> {
        (owner.max(object) < u32::MAX.into()).then_some(Self(owner << 32 | object))
    }

    /// Of a lane of the same owner that is *mixed*: its methods keep changing, so each call is a
    /// run of its own until the lane is next judged. Whether a call could join the last would be a
    /// branch that no processor predicts.
    #[inline(always)]
    fn mixed(self) -> Self {
        Self(self.0 | u64::from(u32::MAX))
    }
}

/// A number, not zero, for one group on one location of one run. This thread has never used it, and
/// handles cannot leave a thread.
pub(super) fn new_owner() -> u64 {
    thread_local!(static LAST: Cell<u64> = const { Cell::new(0) });
    LAST.set(LAST.get() + 1);
    LAST.get()
}

#[derive(Default)]
#[repr(C, align(128))]
pub(super) struct Lane {
    key: Key,
    /// The open run's method.
    method: usize,
    /// The hot path keeps the length below this. Never above the capacity, unless the key is closed.
    limit: usize,
    bytes: Vec<u8>,
    /// Calls in closed runs, ever.
    closed: u64,
    /// Calls in the open run; zero if none is open.
    count: u32,
    /// Where the open run's header belongs. That range lies within `bytes`.
    header_at: u32,
    object: u64,
    pub source: Source,
    pub fill_rate: FillRate,
    pub payer: u32,
    /// How many runs in a row were short.
    short_runs: u8,
    /// It is on the list of lanes to flush.
    pub listed: bool,
}

/// A lane counts as mixed after this many runs in a row of fewer than this many calls.
const SHORT_RUNS: u8 = 6;

type Lanes = Vec<Option<Box<Lane>>>;

struct Table {
    lanes: Lanes,
    codes: Codes,
}

thread_local! {
    // With no destructor, reaching it needs no check. `remove` frees the lanes.
    static TABLE: UnsafeCell<ManuallyDrop<Table>> =
        const { UnsafeCell::new(ManuallyDrop::new(Table { lanes: Vec::new(), codes: Codes::NONE })) };
}

/// # Safety
/// `f` must not come back here: it may call no code from outside this module, and not allocate.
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
pub(crate) fn try_append(address: &Address, to: usize, method: Method, call: &[u8]) -> bool {
    // SAFETY: the closure only compares and copies. Each write ends below `limit`, so within the
    // capacity, because the key is not closed; and the length grows only over bytes just written.
    unsafe {
        table(
            #[inline(always)]
            |table| {
                // A rank out of range finds no lane, or one with another owner.
                let Some(Some(lane)) = table.lanes.get_mut(address.first_lane.wrapping_add(to))
                else {
                    return false;
                };
                let (start, mut end) = (lane.bytes.as_mut_ptr(), lane.bytes.len());
                if lane.key == address.key && lane.method == method.code() {
                    if end + call.len() >= lane.limit {
                        return false;
                    }
                    lane.count += 1;
                } else {
                    less_likely();
                    let Some(header) =
                        single_header(method.code() as u32, address.object, call.len())
                    else {
                        return false;
                    };
                    if lane.key != address.key.mixed()
                        || end + SINGLE_HEADER + call.len() >= lane.limit
                        || !table.codes.has(method.code())
                    {
                        return false;
                    }
                    lane.closed += 1;
                    start.add(end).cast::<[u8; SINGLE_HEADER]>().write(header);
                    end += SINGLE_HEADER;
                }
                start.add(end).copy_from_nonoverlapping(call.as_ptr(), call.len());
                lane.bytes.set_len(end + call.len());
                true
            },
        )
    }
}

/// Keeps the branch that calls it out of the straight line.
#[cold]
#[inline(always)]
fn less_likely() {}

/// The next best path: ends the lane's run, and begins another with this call, if there is room.
pub(crate) fn try_switch(address: &Address, to: usize, method: Method, call: &[u8]) -> bool {
    // SAFETY: only compares.
    let is_open = unsafe {
        table(|table| {
            table
                .lanes
                .get(address.first_lane.wrapping_add(to))
                .and_then(Option::as_deref)
                .is_some_and(|lane| lane.key.mixed() == address.key.mixed())
        })
    };
    let is_known = codes().has(method.code()) || method == Method::REPLIES;
    is_open
        && is_known
        && with_lane(address.first_lane.wrapping_add(to), |lane| {
            if lane.len() + RUN_HEADER + call.len() >= lane.limit {
                return false;
            }
            lane.short_runs = if lane.count < SHORT_RUNS.into() {
                SHORT_RUNS.min(lane.short_runs + 1)
            } else {
                0
            };
            lane.append(method.code() as u32, address.object, &[call]);
            if lane.short_runs == SHORT_RUNS
                && method != Method::REPLIES
                && single_header(0, address.object, call.len()).is_some()
            {
                lane.close_run(0);
                lane.key = address.key.mixed();
            } else {
                lane.key = address.key;
            }
            true
        })
}

impl Lane {
    pub fn len(&self) -> usize {
        self.bytes.len()
    }

    pub fn is_empty(&self) -> bool {
        self.bytes.is_empty()
    }

    pub fn limit(&self) -> usize {
        self.limit
    }

    /// How many calls, replies and other items were ever appended.
    pub fn appended(&self) -> u64 {
        self.closed + u64::from(self.count)
    }

    /// Starts a message with the envelope in `bytes`.
    pub fn begin(&mut self, bytes: Vec<u8>, limit: usize) {
        (self.key, self.count, self.bytes, self.limit) = (Key::CLOSED, 0, bytes, limit);
    }

    /// Adds one item, made of `parts`, to the open run if it is of this method and object, else to a new one.
    #[inline(always)]
    pub fn append(&mut self, method: u32, object: u64, parts: &[&[u8]]) {
        if self.count == 0 || self.method != method as usize || self.object != object {
            self.close_run(0);
            (self.method, self.object, self.header_at) = (
                method as usize,
                object,
                self.bytes.len().try_into().expect("a full lane is sent"),
            );
            self.bytes.extend_from_slice(&[0; RUN_HEADER]);
        }
        self.count += 1;
        for part in parts {
            // The commonest size needs no call of `memcpy`.
            match <&[u8; 8]>::try_from(*part) {
                Ok(word) => self.bytes.extend_from_slice(word),
                Err(_) if part.is_empty() => {}
                Err(_) => self.bytes.extend_from_slice(part),
            }
        }
    }

    /// Sets the length at which to look at this lane again, and lets `owner` use the hot path until then.
    #[inline]
    pub fn keep_until(&mut self, limit: usize, owner: Option<u64>) {
        self.bytes.reserve_exact(limit.saturating_sub(self.bytes.len()));
        self.limit = limit;
        let key = owner.filter(|_| self.count > 0).and_then(|owner| Key::of(owner, self.object));
        self.key = key.unwrap_or(Key::CLOSED);
    }

    /// Ends the message, whose last call goes on for `tail` more bytes.
    #[inline]
    pub fn finish(&mut self, tail: usize) -> Vec<u8> {
        self.close_run(tail);
        std::mem::take(&mut self.bytes)
    }

    #[inline(always)]
    fn header(&self) -> RunHeader {
        RunHeader { method: self.method as u32, object: self.object, count: self.count }
    }

    #[inline]
    fn close_run(&mut self, tail: usize) {
        self.key = Key::CLOSED;
        if self.count > 0 {
            let at = self.header_at as usize;
            let header = self.header().pack(self.bytes.len() - at - RUN_HEADER + tail);
            self.bytes[at..][..RUN_HEADER].copy_from_slice(&header);
            self.closed += u64::from(std::mem::take(&mut self.count));
        }
    }
}
