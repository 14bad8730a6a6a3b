//! One-sided calls on all members, over a tree.
//!
//! A member is in charge of a range of ranks around its own, and passes each side of it to the
//! member in the middle of that side. The tree travels on the group's own object, so a guard on the
//! way holds back only its own member's call. That call is queued as though the root had sent it.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ops::Range;
use std::panic::Location as Site;
use std::rc::Rc;

use serde::{Deserialize, Serialize};

use super::calls::{each_call, or_end_run, packing_failed, serving_location, writing};
use super::{Handle, Reply, Responder, assert_captures_nothing};
use crate::codec::{self, Plain, Wire};
use crate::engine::{
    Answerers, Call, CallKind, GroupInfo, Location, Method, RUNTIME_OBJECT, Stamp,
};
use crate::error::Result;

/// The name of the tree's own calls in statistics.
struct Tree;

/// What every member of the tree is told.
#[derive(Clone, Serialize, Deserialize)]
struct TreeCall {
    root: usize,
    /// The collectives that the root had left.
    left: Vec<Stamp>,
    object: u64,
    args: Plain<u8>,
}

/// The members that this one hands parts of `ranks` to, in order, each with its part.
fn children(ranks: Range<usize>, group: &GroupInfo) -> impl Iterator<Item = (usize, Range<usize>)> {
    // A tolerant group has no inner nodes, whose loss would cut survivors off.
    let most = if group.is_tolerant() { 1 } else { group.size() };
    let parts = move |side: Range<usize>| {
        side.clone().step_by(most).map(move |start| start..side.end.min(start + most))
    };
    parts(ranks.start..group.rank())
        .chain(parts(group.rank() + 1..ranks.end))
        .map(|part| (part.start + part.len() / 2, part))
}

/// The method that passes a broadcast on, and queues `f` for this member.
fn spreading<T: 'static, A: Wire, F>(f: F) -> Method
where
    F: Fn(&mut T, A) + Copy + Send + 'static,
{
    writing::<(), (), _>(Tree, move |(), run| {
        each_call(run, |(ranks, call): (Range<usize>, TreeCall), _| {
            let location = serving_location();
            let tree = Handle::<()>::new(&location, run.context.group, RUNTIME_OBJECT);
            for (child, ranks) in children(ranks, run.context.group) {
                tree.target.send(child, spreading(f), &(ranks, &call), Site::caller())?;
            }
            queue_here(&location, run.context.group, &call, Handle::one_way(f), &[]);
            Ok(())
        })
    })
}

/// The method that passes a reduction on, and answers for its range once all of that has.
fn reducing<T: 'static, A: Wire, R: Wire, F, Op>(f: F, op: Op) -> Method
where
    F: Fn(&mut T, A) -> R + Copy + Send + 'static,
    Op: Fn(R, R) -> R + Copy + Send + 'static,
{
    writing::<(), (), _>(Tree, move |(), run| {
        each_call(run, |(ranks, call, responder): (Range<usize>, TreeCall, Responder<R>), _| {
            let location = serving_location();
            let tree = Handle::<()>::new(&location, run.context.group, RUNTIME_OBJECT);
            let mut parts = BTreeMap::new();
            let mut promise = |rank| {
                let (responder, reply) =
                    Responder::<R>::new(&location, run.context.group, Answerers::AllMembers);
                parts.insert(rank, reply);
                responder
            };
            for (child, ranks) in children(ranks, run.context.group) {
                tree.target.send(
                    child,
                    reducing(f, op),
                    &(ranks, &call, promise(child)),
                    Site::caller(),
                )?;
            }
            let own_responder = promise(run.context.group.rank());
            let answer = writing::<T, (), _>(f, move |piece, run| {
                each_call(run, |responder: Responder<R>, rest| {
                    responder.try_respond(&f(piece, rest.item()?), Site::caller())
                })
            });
            queue_here(
                &location,
                run.context.group,
                &call,
                answer,
                &codec::to_bytes(&own_responder)?,
            );
            combine(parts.into_values().collect(), op, responder);
            Ok(())
        })
    })
}

fn queue_here(
    location: &Location,
    group: &GroupInfo,
    call: &TreeCall,
    method: Method,
    prefix: &[u8],
) {
    location.deliver_here(
        group,
        call.root,
        &call.left,
        Call { method, object: call.object, head: prefix, tail: &call.args },
    );
}

/// Answers with the parts folded in order, once all have come.
fn combine<R: Wire>(
    parts: Vec<Reply<R>>,
    op: impl Fn(R, R) -> R + Copy + 'static,
    responder: Responder<R>,
) {
    let values: Vec<Option<R>> = parts.iter().map(|_| None).collect();
    let state = Rc::new(RefCell::new((values, Some(responder))));
    for (index, part) in parts.into_iter().enumerate() {
        let state = state.clone();
        part.then(move |value| {
            let (values, responder) = &mut *state.borrow_mut();
            values[index] = Some(value);
            if values.iter().all(Option::is_some)
                && let Some((total, responder)) =
                    values.drain(..).flatten().reduce(op).zip(responder.take())
            {
                responder.respond(total);
            }
        });
    }
}

impl<T: 'static> Handle<T> {
    /// Runs `f(piece, args)` on every member, this one too. One-sided; does not wait.
    ///
    /// It spreads over a tree, so it may overtake this member's direct calls, or fall behind them.
    /// The next fence covers it.
    ///
    /// ```
    /// # armi::Runtime::threads(3).run(|world| {
    /// let limit = world.register(0);
    /// if world.rank() == 0 {
    ///     limit.broadcast_rmi(|limit, new| *limit = new, 7);
    /// }
    /// world.fence()?;
    /// assert_eq!(*limit.local(), 7);
    /// # Ok(()) })?; Ok::<(), armi::Error>(())
    /// ```
    #[track_caller]
    pub fn broadcast_rmi<A: Wire>(&self, f: impl Fn(&mut T, A) + Copy + Send + 'static, args: A) {
        assert_captures_nothing!(f);
        self.target.note(CallKind::Unordered, 0, Some(Self::one_way(f)), Site::caller());
        or_end_run(self.start_tree(spreading(f), &args, &(), Site::caller()));
    }

    /// Runs `f(piece, args)` on every member, and folds the results with `op` in rank order.
    /// One-sided; does not wait.
    ///
    /// `op` is associative. It runs on the members of a tree, so like a method it captures nothing.
    ///
    /// ```
    /// # armi::Runtime::threads(3).run(|world| {
    /// let load = world.register(10 * world.rank());
    /// let highest = load.reduce_rmi(|load, ()| *load, (), usize::max);
    /// assert_eq!(highest.value()?, 20);
    /// # Ok(()) })?; Ok::<(), armi::Error>(())
    /// ```
    #[track_caller]
    pub fn reduce_rmi<A: Wire, R: Wire>(
        &self,
        f: impl Fn(&mut T, A) -> R + Copy + Send + 'static,
        args: A,
        op: impl Fn(R, R) -> R + Copy + Send + 'static,
    ) -> Reply<R> {
        assert_captures_nothing!(f);
        assert_captures_nothing!(op);
        let (responder, reply) = match self.target.resolve(Site::caller()) {
            Ok((location, group)) => Responder::<R>::new(&location, &group, Answerers::AllMembers),
            Err(error) => super::fail(error),
        };
        or_end_run(self.start_tree(reducing(f, op), &args, &responder, Site::caller()));
        reply
    }

    fn start_tree(
        &self,
        method: Method,
        args: &impl Serialize,
        extra: &impl Serialize,
        site: crate::error::Site,
    ) -> Result<()> {
        let (location, group) = self.target.resolve(site)?;
        let mut packed = Vec::new();
        codec::encode_item(&mut packed, args).map_err(|error| packing_failed(error, site))?;
        let call = TreeCall {
            root: group.rank(),
            left: location.phase().stamps(),
            object: self.target.address.object,
            args: Plain(packed),
        };
        let tree = Handle::<()>::new(&location, &group, RUNTIME_OBJECT);
        tree.target.send(group.rank(), method, &(0..group.size(), call, extra), site)
    }
}
