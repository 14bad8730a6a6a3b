//! Both ends of a call: packing it at the caller, and the loops that run it at the callee.

use std::any::type_name;
use std::mem::MaybeUninit;
use std::rc::Rc;

use serde::Serialize;

use crate::codec::{self, Bounded, Decoder, Scratch, Sink, Wire};
use crate::engine::{
    self, Address, Answerers, Call, CallKind, Detour, GroupInfo, LARGE_CALL, Location, Method,
    Outcome, Run, ShortCall, Slot, Unpack, current, method_of,
};
use crate::error::{Error, Result, Site};

/// An object of any type, as a handle knows it.
#[derive(Clone, Copy)]
pub(super) struct Target {
    pub address: Address,
    pub run: u64,
    pub group: u64,
}

impl Target {
    /// This thread's location, and the object's group on it.
    #[inline]
    pub fn resolve(&self, site: Site) -> Result<(Rc<Location>, Rc<GroupInfo>)> {
        let location = self.location(site)?;
        match location.groups().get(self.group) {
            Some(group) => Ok((location, group)),
            None => Err(Error::misuse_at(
                site,
                "only members may call an object, and this location is not in its group, or the group has been freed",
            )),
        }
    }

    #[inline]
    pub fn location(&self, site: Site) -> Result<Rc<Location>> {
        let location = current().filter(|location| location.config().run == self.run);
        location
            .ok_or_else(|| Error::misuse_at(site, "a handle is used outside the run that made it"))
    }

    /// A slot for a reply that the member `to` is to give.
    #[inline(always)]
    pub fn slot_for(&self, location: &Location, to: usize, unpack: Unpack) -> Slot {
        location.open_slot(self.group, Answerers::Member(to), unpack)
    }

    /// Sends a call that has no reply. A text or a vector of numbers is copied only once.
    #[inline(always)]
    pub fn send_value<A: Wire>(
        &self,
        kind: CallKind,
        to: usize,
        method: Method,
        args: &A,
        site: Site,
    ) -> Result<()> {
        if const { Bounded::suits::<A>() }
            && let Some(call) =
                Bounded::new().pack(args).map_err(|error| packing_failed(error, site))?
        {
            if engine::try_append(&self.address, kind.order(), to, method, [call, &[]]) {
                return Ok(());
            }
            let mut space = MaybeUninit::uninit();
            let mut head = Scratch::new(&mut space);
            head.put(call);
            return self.detour(kind, to, method, &mut head, &[], site);
        }
        let mut space = MaybeUninit::uninit();
        let (mut head, mut tail) = (Scratch::new(&mut space), &[][..]);
        if let Some((count, items)) = codec::items_of(args) {
            head.put(&(count as u64).to_le_bytes());
            tail = items;
        } else {
            codec::encode_item(&mut head, args).map_err(|error| packing_failed(error, site))?;
        }
        self.send_packed(kind, to, method, &mut head, tail, site)
    }

    /// Sends a call that has a reply.
    #[inline(always)]
    pub fn send(&self, to: usize, method: Method, args: &impl Serialize, site: Site) -> Result<()> {
        let mut space = MaybeUninit::uninit();
        let mut call = Scratch::new(&mut space);
        codec::encode_item(&mut call, args).map_err(|error| packing_failed(error, site))?;
        self.send_packed(CallKind::WithReply, to, method, &mut call, &[], site)
    }

    #[inline(always)]
    pub fn send_packed(
        &self,
        kind: CallKind,
        to: usize,
        method: Method,
        head: &mut Scratch<'_>,
        tail: &[u8],
        site: Site,
    ) -> Result<()> {
        if tail.len() < LARGE_CALL
            && engine::try_append(&self.address, kind.order(), to, method, [head.written(), tail])
        {
            return Ok(());
        }
        self.detour(kind, to, method, head, tail, site)
    }

    #[inline(always)]
    pub fn detour(
        &self,
        kind: CallKind,
        to: usize,
        method: Method,
        head: &mut Scratch<'_>,
        tail: &[u8],
        site: Site,
    ) -> Result<()> {
        engine::less_likely();
        // `unordered()` copies the handle. If that copy's address were passed on, the hot path would have
        // to build it in memory for every call. So only this rare path makes a copy in memory.
        let target = if kind == CallKind::Unordered { &{ *self } } else { self };
        head.lend(|head| target.send_by_detour(kind, to, method, head, tail, site))
    }

    /// Sends a call whose reply is about to be waited for.
    #[inline(always)]
    pub fn send_now(
        &self,
        location: &Location,
        to: usize,
        method: Method,
        args: &impl Serialize,
        site: Site,
    ) -> Result<()> {
        let mut space = MaybeUninit::uninit();
        let mut call = Scratch::new(&mut space);
        codec::encode_item(&mut call, args).map_err(|error| packing_failed(error, site))?;
        if let Some(short) = ShortCall::new(method, self.address.object, call.written())
            && location
                .groups()
                .get(self.group)
                .is_some_and(|group| location.send_alone(&group, to, &short))
        {
            self.note(CallKind::WithReply, to, Some(method), site);
            return Ok(());
        }
        self.send_by_detour(CallKind::WithReply, to, method, call.written(), &[], site)
    }

    #[inline(never)]
    fn send_by_detour(
        &self,
        kind: CallKind,
        to: usize,
        method: Method,
        head: &[u8],
        tail: &[u8],
        site: Site,
    ) -> Result<()> {
        if tail.len() < LARGE_CALL {
            match engine::try_detour(&self.address, kind.order(), to, method, [head, tail]) {
                Detour::Joined => return Ok(()),
                Detour::BeganRun => {
                    self.note(kind, to, Some(method), site);
                    return Ok(());
                }
                Detour::Refused => {}
            }
        }
        self.send_slowly(kind, to, Call { method, object: self.address.object, head, tail }, site)
    }

    #[cold]
    #[inline(never)]
    fn send_slowly(&self, kind: CallKind, to: usize, call: Call<'_>, site: Site) -> Result<()> {
        let (location, group) = self.resolve(site)?;
        self.note(kind, to, Some(call.method), site);
        location.send(&group, to, call, kind.order(), site)
    }

    /// Tells the statistics, and the check for reads before a fence, of a call.
    #[inline(always)]
    pub fn note(&self, kind: CallKind, to: usize, method: Option<Method>, site: Site) {
        if engine::is_watched() {
            self.note_for_watchers(kind, to, method, site);
        }
    }

    #[cold]
    #[inline(never)]
    fn note_for_watchers(&self, kind: CallKind, to: usize, method: Option<Method>, site: Site) {
        if let Some(location) = current() {
            location.note_calls((self.group, self.address.object), (kind, to), method, site);
        }
    }
}

#[cold]
pub(super) fn packing_failed(error: Error, site: Site) -> Error {
    Error::new(error.kind(), format_args!("{error}, at {site}"))
}

/// For calls that have no way to return an error.
#[inline(always)]
#[track_caller]
pub(super) fn or_end_run(result: Result<()>) {
    #[cold]
    #[inline(never)]
    #[track_caller]
    fn end_run(error: Error) {
        match current() {
            Some(location) => {
                location.fail(error);
                engine::panics::unwind();
            }
            None => assert!(std::thread::panicking(), "{error}"),
        }
    }
    if let Err(error) = result {
        end_run(error);
    }
}

#[inline(always)]
pub(super) fn serving_location() -> Rc<Location> {
    current().expect("methods run on a location")
}

/// Unpacks each call of a run and hands it to `call`. Nothing may be left over.
#[inline(always)]
pub(super) fn each_call<'a, A: Wire>(
    run: Run<'a>,
    mut call: impl FnMut(A, &mut Decoder<'a>) -> Result<()>,
) -> Result<Outcome> {
    let (mut calls, mut left) = (Decoder::new(run.bytes), run.count);
    if const { codec::is_record::<A>() } {
        while left > 0
            && let Some(args) = calls.record()
        {
            codec::read_ahead(calls.rest());
            call(args, &mut calls)?;
            left -= 1;
        }
    }
    for _ in 0..left {
        call(next_call(&mut calls)?, &mut calls)?;
    }
    expect_end::<A>(&calls)
}

#[inline(always)]
fn next_call<A: Wire>(calls: &mut Decoder<'_>) -> Result<A> {
    if const { size_of::<A>() >= 12 } {
        codec::read_ahead(calls.rest());
    }
    calls.item().map_err(|error| codec::unpacking_failed(error, type_name::<A>()))
}

#[inline(always)]
fn expect_end<A>(calls: &Decoder<'_>) -> Result<Outcome> {
    match calls.rest().len() {
        0 => Ok(Outcome::Ran),
        bytes => Err(codec::left_over::<A>(bytes)),
    }
}

/// The method that runs `body` with the piece borrowed mutably. The user's function names it.
///
/// Do not force `body` inline. As a function of its own, it tells the optimiser that nothing else
/// reaches the piece, whose fields can then stay in registers.
#[inline(always)]
pub(super) fn writing<T: 'static, A, F>(
    _: F,
    body: impl Fn(&mut T, Run<'_>) -> Result<Outcome> + Copy + Send + 'static,
) -> Method {
    method_of::<F, A, _>(
        #[inline(always)]
        move |run| {
            run.entry
                .typed::<T>()?
                .try_borrow_mut()
                .map_or(Ok(Outcome::Blocked), |mut piece| body(&mut piece, run))
        },
    )
}

/// The same with the piece borrowed for reading.
#[inline(always)]
pub(super) fn reading<T: 'static, A, F>(
    _: F,
    body: impl Fn(&T, Run<'_>) -> Result<Outcome> + Copy + Send + 'static,
) -> Method {
    method_of::<F, A, _>(
        #[inline(always)]
        move |run| {
            run.entry
                .typed::<T>()?
                .try_borrow()
                .map_or(Ok(Outcome::Blocked), |piece| body(&piece, run))
        },
    )
}
