//! A lane: the buffer that calls for one group and one next hop are packed into.

#![allow(unsafe_code)]

use super::coarsening::FillRate;
use crate::codec::prefetch;
use crate::engine::messages::{
    Codes, Method, RUN_HEADER, RunHeader, SINGLE_HEADER, Source, single_header,
};

/// An owner and an object in one word, so that one comparison checks both. An *owner* is a number,
/// not zero, for one group on one location of one run.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Key(u64);

impl Key {
    /// Of a lane that the hot path may not use. No other module can make this one.
    const CLOSED: Self = Self(0);
    /// Of an address whose numbers are too large. No lane has it.
    pub const SLOW: Self = Self(u64::MAX);

    #[inline]
    pub fn of(owner: u64, object: u64) -> Self {
        let fits = (1..i32::MAX as u64).contains(&owner) && object < u32::MAX.into();
        if fits { Self(owner << 32 | object) } else { Self::SLOW }
    }

    /// Of a lane of the same owner that is *mixed*: its methods keep changing, so each call is a
    /// run of its own until the lane is next judged. Whether a call could join the last would be a
    /// branch that no processor predicts.
    #[inline(always)]
    fn mixed(self) -> Self {
        Self(self.0 | u64::from(u32::MAX))
    }

    /// Of a lane for unordered calls on the same object.
    #[inline(always)]
    pub fn unordered(self) -> Self {
        Self(self.0 | 1 << 63)
    }

    #[inline(always)]
    pub fn has_owner_of(self, other: Self) -> bool {
        self.mixed() == other.mixed()
    }

    #[inline(always)]
    pub fn hash(self) -> u32 {
        (self.0.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 48) as u32
    }
}

/// A lane's key and its open run's method.
#[derive(Clone, Copy)]
struct Tag {
    key: Key,
    method: usize,
}

impl Tag {
    #[inline(always)]
    fn is(&self, key: Key, method: usize) -> bool {
        // SAFETY: it reads through a reference. Being volatile, it keeps the compiler from merging the
        // two comparisons, which would take twice the instructions.
        self.key == key && unsafe { (&raw const self.method).read_volatile() } == method
    }
}

/// All that the hot path touches lies in the first cache line.
#[repr(C, align(64))]
pub(super) struct Lane {
    tag: Tag,
    /// The hot path keeps the length below this. Never above the capacity, unless the key is closed.
    limit: usize,
    bytes: Vec<u8>,
    /// Calls in closed runs, ever.
    closed: u64,
    /// Calls in the open run; zero if none is open.
    count: u32,
    /// Its number among the lanes of its group.
    number: u32,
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

/// Keeps the branch that calls it out of the straight line.
#[cold]
#[inline(always)]
pub(crate) fn less_likely() {}

#[inline(always)]
fn length_of<const N: usize>(parts: [&[u8]; N]) -> usize {
    let mut length = 0;
    for part in parts {
        length += part.len();
    }
    length
}

/// Copies a few bytes without a call of `memcpy`, as two pieces that may overlap.
///
/// # Safety
/// `to` is valid for a write of `from`'s length, outside `from`.
#[inline(always)]
unsafe fn copy(from: &[u8], to: *mut u8) {
    /// # Safety
    /// The same, and `from` has at least `N` bytes.
    #[inline(always)]
    unsafe fn both_ends<const N: usize>(from: &[u8], to: *mut u8) {
        let (start, last) = (from.as_ptr(), from.len() - N);
        // SAFETY: by the contract above.
        unsafe {
            to.cast::<[u8; N]>().write(start.cast::<[u8; N]>().read());
            to.add(last).cast::<[u8; N]>().write(start.add(last).cast::<[u8; N]>().read());
        }
    }
    // SAFETY: by the contract above.
    unsafe {
        match from.len() {
            0 => {}
            4..8 => both_ends::<4>(from, to),
            8..=16 => both_ends::<8>(from, to),
            length => to.copy_from_nonoverlapping(from.as_ptr(), length),
        }
    }
}

impl Default for Lane {
    fn default() -> Self {
        Self {
            tag: Tag { key: Key::CLOSED, method: 0 },
            limit: 0,
            bytes: Vec::new(),
            closed: 0,
            count: 0,
            number: 0,
            header_at: 0,
            object: 0,
            source: Source::default(),
            fill_rate: FillRate::default(),
            payer: 0,
            short_runs: 0,
            listed: false,
        }
    }
}

/// The hot path. It only compares and copies.
impl Lane {
    /// Adds a call to the open run, or to a mixed lane as a run of its own, if that is all it takes.
    #[inline(always)]
    pub fn try_add(
        &mut self,
        (key, object): (Key, u64),
        method: Method,
        codes: &Codes,
        call: [&[u8]; 2],
    ) -> bool {
        let (mut end, length) = (self.bytes.len(), length_of(call));
        if self.tag.is(key, method.code()) {
            if end + length >= self.limit {
                return false;
            }
            self.count += 1;
        } else {
            less_likely();
            let Some(header) = single_header(method.code() as u32, object, length) else {
                return false;
            };
            if self.tag.key != key.mixed()
                || end + SINGLE_HEADER + length >= self.limit
                || !codes.has(method.code())
            {
                return false;
            }
            self.closed += 1;
            // SAFETY: this ends below `limit`, and the key is not closed.
            unsafe { self.bytes.as_mut_ptr().add(end).cast::<[u8; SINGLE_HEADER]>().write(header) };
            end += SINGLE_HEADER;
        }
        // SAFETY: the same, and the bytes before `end` are written.
        unsafe { self.finish_call(end, call) };
        true
    }

    /// Adds a call to the open run, if that is of this object and method, in the lane of this number.
    #[inline(always)]
    pub fn try_join(&mut self, key: Key, number: usize, method: usize, call: [&[u8]; 2]) -> bool {
        let end = self.bytes.len();
        let fits = self.has_run(key, number, method) && end + length_of(call) < self.limit;
        if fits {
            self.count += 1;
            // SAFETY: this ends below `limit`, and the key is not closed.
            unsafe { self.finish_call(end, call) };
        }
        fits
    }

    /// How many bytes the hot path can add to the open run, if that is of this object and method.
    #[inline(always)]
    pub fn room_in_run(&self, key: Key, method: Method) -> usize {
        if self.tag.is(key, method.code()) { self.limit.saturating_sub(self.len()) } else { 0 }
    }

    /// As `try_join`, for a call that has a label for a relay, and whose length is no constant.
    #[inline(always)]
    pub fn try_join_labelled(
        &mut self,
        key: Key,
        number: usize,
        method: usize,
        call: [&[u8]; 3],
    ) -> bool {
        let (start, mut end) = (self.bytes.as_mut_ptr(), self.bytes.len());
        let fits = self.has_run(key, number, method) && end + length_of(call) < self.limit;
        if fits {
            self.count += 1;
            // SAFETY: this ends below `limit`, and the key is not closed. The length grows only over
            // bytes that have just been written.
            unsafe {
                for part in call {
                    copy(part, start.add(end));
                    end += part.len();
                }
                self.bytes.set_len(end);
            }
        }
        fits
    }

    #[inline(always)]
    fn has_run(&self, key: Key, number: usize, method: usize) -> bool {
        self.tag.is(key, method) && self.number as usize == number
    }

    /// # Safety
    /// The bytes before `end` are initialised, and the capacity has room for the call after them.
    #[inline(always)]
    unsafe fn finish_call(&mut self, end: usize, [head, tail]: [&[u8]; 2]) {
        // SAFETY: by the contract above.
        unsafe {
            let to = self.bytes.as_mut_ptr().add(end);
            // The processor cannot foresee the writes to hundreds of lanes.
            prefetch(to.wrapping_add(if head.len() > 16 { 512 } else { 128 }));
            self.bytes.set_len(end + head.len() + tail.len());
            to.copy_from_nonoverlapping(head.as_ptr(), head.len());
            to.add(head.len()).copy_from_nonoverlapping(tail.as_ptr(), tail.len());
        }
    }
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

    /// Whether the hot path may use it, for some object of this key's owner.
    #[inline(always)]
    pub fn is_open_to(&self, key: Key) -> bool {
        self.tag.key.has_owner_of(key)
    }

    /// How many calls, replies and other items were ever appended.
    pub fn appended(&self) -> u64 {
        self.closed + u64::from(self.count)
    }

    /// Starts a message with the envelope in `bytes`.
    pub fn begin(&mut self, number: usize, bytes: Vec<u8>, limit: usize) {
        self.set_key(Key::CLOSED);
        (self.count, self.bytes, self.limit) = (0, bytes, limit);
        self.number = number as u32;
    }

    /// Ends the run, and begins another with this call, if the lane is open and has room.
    /// With `may_mix`, a lane whose runs keep being short becomes mixed.
    pub fn try_switch(&mut self, key: Key, run: RunHeader, call: &[&[u8]], may_mix: bool) -> bool {
        let length: usize = call.iter().map(|part| part.len()).sum();
        if !self.is_open_to(key) || self.len() + RUN_HEADER + length >= self.limit {
            return false;
        }
        self.short_runs =
            if self.count < SHORT_RUNS.into() { SHORT_RUNS.min(self.short_runs + 1) } else { 0 };
        self.append(run, call);
        if may_mix
            && self.short_runs == SHORT_RUNS
            && single_header(0, run.object, length).is_some()
        {
            self.close_run(0);
            self.set_key(key.mixed());
        } else {
            self.set_key(key);
        }
        true
    }

    /// Adds items, made of `parts`, to the open run if it is of their method and object, else to a new one.
    #[inline(always)]
    pub fn append(&mut self, RunHeader { method, object, count }: RunHeader, parts: &[&[u8]]) {
        if self.count == 0 || self.tag.method != method as usize || self.object != object {
            self.close_run(0);
            (self.tag, self.object, self.header_at) = (
                Tag { key: Key::CLOSED, method: method as usize },
                object,
                self.bytes.len().try_into().expect("a full lane is sent"),
            );
            self.bytes.extend_from_slice(&[0; RUN_HEADER]);
        }
        self.count += count;
        for part in parts {
            // The commonest size needs no call of `memcpy`.
            match <&[u8; 8]>::try_from(*part) {
                Ok(word) => self.bytes.extend_from_slice(word),
                Err(_) if part.is_empty() => {}
                Err(_) => self.bytes.extend_from_slice(part),
            }
        }
    }

    /// Sets the length at which to look at this lane again. Until then, the hot path may add to the
    /// open run if it has `key`.
    #[inline]
    pub fn keep_until(&mut self, limit: usize, key: Key) {
        if self.bytes.capacity() < limit {
            // The call that passes the limit should not make the buffer double.
            self.bytes.reserve_exact((limit + limit / 16).saturating_sub(self.bytes.len()));
        }
        self.limit = limit;
        self.set_key(if self.count > 0 && key != Key::SLOW { key } else { Key::CLOSED });
    }

    /// Keeps the hot path out.
    #[inline]
    pub fn close(&mut self) {
        self.set_key(Key::CLOSED);
    }

    /// Ends the message, whose last call goes on for `tail` more bytes.
    #[inline]
    pub fn finish(&mut self, tail: usize) -> Vec<u8> {
        self.close_run(tail);
        std::mem::take(&mut self.bytes)
    }

    #[inline(always)]
    fn set_key(&mut self, key: Key) {
        self.tag.key = key;
    }

    #[inline]
    fn close_run(&mut self, tail: usize) {
        self.set_key(Key::CLOSED);
        if self.count > 0 {
            let (method, object, at) =
                (self.tag.method as u32, self.object, self.header_at as usize);
            let header = RunHeader { method, object, count: self.count };
            let header = header.pack(self.bytes.len() - at - RUN_HEADER + tail);
            self.bytes[at..][..RUN_HEADER].copy_from_slice(&header);
            self.closed += u64::from(std::mem::take(&mut self.count));
        }
    }
}
