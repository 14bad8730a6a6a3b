//! Both ends of a call: packing it at the caller, and the loops that run it at the callee.

use std::any::type_name;
use std::mem::MaybeUninit;
use std::rc::Rc;

use serde::Serialize;

use crate::codec::{self, Decoder, Scratch, Sink, Wire};
use crate::engine::{
    self, Address, Answerers, Call, DispatchContext, GroupInfo, Location, Method, Outcome, Run,
    ShortCall, Slot, current, method_of,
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
    pub fn slot_for(&self, location: &Location, to: usize) -> Slot {
        location.open_slot(self.group, Answerers::Member(to))
    }

    #[inline(always)]
    pub fn send(&self, to: usize, method: Method, args: &impl Serialize, site: Site) -> Result<()> {
        let mut space = MaybeUninit::uninit();
        let mut call = Scratch::new(&mut space);
        codec::encode_item(&mut call, args).map_err(|error| packing_failed(error, site))?;
        if engine::try_append(&self.address, to, method, call.written()) {
            return Ok(());
        }
        call.lend(|head| self.send_slowly(to, method, head, &[], site))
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
            return Ok(());
        }
        self.send_slowly(to, method, call.written(), &[], site)
    }

    #[cold]
    #[inline(never)]
    pub fn send_slowly(
        &self,
        to: usize,
        method: Method,
        head: &[u8],
        tail: &[u8],
        site: Site,
    ) -> Result<()> {
        if tail.is_empty() && engine::try_switch(&self.address, to, method, head) {
            return Ok(());
        }
        let (location, group) = self.resolve(site)?;
        location.send(&group, to, Call { method, object: self.address.object, head, tail }, site)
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

/// Where the replies to a run of calls go.
struct ReplyTo<'a> {
    location: &'a Location,
    group: &'a Rc<GroupInfo>,
    address: Address,
    caller: usize,
}

impl ReplyTo<'_> {
    #[inline(always)]
    pub fn send(&self, slot: Slot, value: &impl Serialize) -> Result<()> {
        let mut space = MaybeUninit::uninit();
        let mut reply = Scratch::new(&mut space);
        engine::frame_reply(&mut reply, slot, value)?;
        if engine::try_append(&self.address, self.caller, Method::REPLIES, reply.written()) {
            return Ok(());
        }
        if self.location.is_hurried()
            && let Some(short) = ShortCall::new(Method::REPLIES, 0, reply.written())
            && self.location.send_alone(self.group, self.caller, &short)
        {
            return Ok(());
        }
        reply.lend(|head| self.send_slowly(head))
    }

    #[inline(never)]
    fn send_slowly(&self, head: &[u8]) -> Result<()> {
        self.location.send(
            self.group,
            self.caller,
            Call { method: Method::REPLIES, object: 0, head, tail: &[] },
            std::panic::Location::caller(),
        )
    }
}

/// Unpacks each call of a run and hands it to `call`. Nothing may be left over.
#[inline(always)]
pub(super) fn each_call<'a, A: Wire>(
    run: Run<'a>,
    mut call: impl FnMut(A, &mut Decoder<'a>) -> Result<()>,
) -> Result<Outcome> {
    let mut calls = Decoder::new(run.bytes);
    for _ in 0..run.count {
        let args = calls.item().map_err(|error| unpacking_failed(error, type_name::<A>()))?;
        call(args, &mut calls)?;
    }
    match calls.rest().len() {
        0 => Ok(Outcome::Ran),
        bytes => Err(codec::left_over::<A>(bytes)),
    }
}

/// The same for calls that are answered with what `call` returns.
#[inline(always)]
pub(super) fn answer_each_call<'a, A: Wire, R: Wire>(
    run: Run<'a>,
    mut call: impl FnMut(A, &mut Decoder<'a>) -> Result<R>,
) -> Result<Outcome> {
    let (location, DispatchContext { group, caller, .. }) = (&*serving_location(), run.context);
    let reply_to =
        ReplyTo { location, group, address: location.outbox().address(group, 0), caller: *caller };
    location.outbox().correct_calls(-i64::from(run.count));
    each_call(run, |(slot, args): (Slot, A), rest| reply_to.send(slot, &call(args, rest)?))
}

#[cold]
fn unpacking_failed(error: Error, argument: &str) -> Error {
    Error::new(error.kind(), format_args!("cannot unpack a call's argument `{argument}`: {error}"))
}

/// The method that runs `body` with the piece borrowed mutably. The user's function names it.
#[inline(always)]
pub(super) fn writing<T: 'static, F>(
    _: F,
    body: impl Fn(&mut T, Run<'_>) -> Result<Outcome> + Copy + Send + 'static,
) -> Method {
    method_of::<F, _>(move |run| {
        run.entry
            .typed::<T>()?
            .try_borrow_mut()
            .map_or(Ok(Outcome::Blocked), |mut piece| body(&mut piece, run))
    })
}

/// The same with the piece borrowed for reading.
#[inline(always)]
pub(super) fn reading<T: 'static, F>(
    _: F,
    body: impl Fn(&T, Run<'_>) -> Result<Outcome> + Copy + Send + 'static,
) -> Method {
    method_of::<F, _>(move |run| {
        run.entry.typed::<T>()?.try_borrow().map_or(Ok(Outcome::Blocked), |piece| body(&piece, run))
    })
}
