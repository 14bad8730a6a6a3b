//! Calls on one member's piece.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::marker::PhantomData;
use std::panic::Location as Site;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::answers::answer_each_call;
use super::calls::{Target, each_call, or_end_run, reading, writing};
use super::ticket::unpack_of;
use super::{Reply, assert_captures_nothing};
use crate::codec::Wire;
use crate::engine::{Address, CallKind, Entry, GroupInfo, Location, Method, Slot, current};
use crate::error::Result;

/// Refers to an object, and makes calls on its pieces.
///
/// A handle is `Copy` and [`Wire`], so it can be stored in a piece or passed as an argument. It is not `Send`, and
/// it does not keep the object alive.
///
/// A call runs a *method*, which takes the piece and one [`Wire`] value. A method is a function, or a closure that
/// captures nothing. Anything else fails to build, although `cargo check` does not notice. Instead of capturing a
/// value, pass it as the argument.
///
/// Every call is one-sided. Calls from one member to another run in the order in which they were made. Outside a
/// method, making a call may run methods that have arrived, and is slowed if too much is in flight. Calling a rank
/// that is out of range, or an object of another group or run, ends the run.
///
/// ```
/// # use armi::Runtime;
/// Runtime::threads(3).run(|world| {
///     let counter = world.register(0u64);
///     counter.async_rmi(0, |count, n: u64| *count += n, 5);
///     world.fence()?;
///     assert_eq!(counter.sync_rmi(0, |count, ()| *count, ())?, 15);
///     Ok(())
/// })?;
/// # Ok::<(), armi::Error>(())
/// ```
pub struct Handle<T> {
    pub(super) target: Target,
    /// `u32::MAX` on a location that is not a member.
    rank: u32,
    size: u32,
    /// Invariant in `T`, and tied to its thread.
    piece: PhantomData<*mut T>,
}

/// The identity of an object. It is the same on all members, and no two objects of a process share one.
///
/// Its hash is the same in every run of a program, so it can seed a hash table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ObjectId {
    object: u64,
    group: u64,
    run: u64,
}

impl Hash for ObjectId {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        (self.object, self.group).hash(hasher);
    }
}

impl<T: 'static> Handle<T> {
    pub(super) fn new(location: &Location, group: &GroupInfo, object: u64) -> Self {
        let (address, run) = (location.outbox().address(group, object), location.config().run);
        let target = Target { address, run, group: group.id() };
        Self { target, rank: group.rank() as u32, size: group.size() as u32, piece: PhantomData }
    }

    /// This location's rank in the object's group. Local; does not wait.
    ///
    /// # Panics
    /// If this location is not a member.
    #[inline]
    #[track_caller]
    pub fn rank(&self) -> usize {
        if self.rank != u32::MAX {
            return self.rank as usize;
        }
        match self.target.resolve(Site::caller()) {
            Ok((_, group)) => group.rank(),
            Err(error) => panic!("{error}"),
        }
    }

    /// The size of the object's group. Local; does not wait.
    #[inline]
    pub fn size(&self) -> usize {
        self.size as usize
    }

    /// The identity of the object. Local; does not wait.
    #[inline]
    pub fn id(&self) -> ObjectId {
        ObjectId {
            run: self.target.run,
            group: self.target.group,
            object: self.target.address.object,
        }
    }

    /// Runs `f(piece, args)` on the member `to`, at some time before the next fence returns. One-sided; does not
    /// wait.
    ///
    /// ```
    /// # armi::Runtime::threads(2).run(|world| {
    /// let inbox = world.register(Vec::<usize>::new());
    /// inbox.async_rmi(1 - world.rank(), Vec::push, world.rank());
    /// world.fence()?;
    /// assert_eq!(*inbox.local(), [1 - world.rank()]);
    /// # Ok(()) })?; Ok::<(), armi::Error>(())
    /// ```
    #[inline(always)]
    #[track_caller]
    pub fn async_rmi<A: Wire>(
        &self,
        to: usize,
        f: impl Fn(&mut T, A) + Copy + Send + 'static,
        args: A,
    ) {
        assert_captures_nothing!(f);
        or_end_run(self.target.send_value(
            CallKind::OneWay,
            to,
            Self::one_way(f),
            &args,
            Site::caller(),
        ));
    }

    /// Like [`async_rmi`](Self::async_rmi), but an `Err` from `f` ends the run. One-sided; does not wait.
    #[inline(always)]
    #[track_caller]
    pub fn try_rmi<A: Wire>(
        &self,
        to: usize,
        f: impl Fn(&mut T, A) -> Result<()> + Copy + Send + 'static,
        args: A,
    ) {
        assert_captures_nothing!(f);
        let method =
            writing::<T, A, _>(f, move |piece, run| each_call(run, |args, _| f(piece, args)));
        or_end_run(self.target.send_value(CallKind::OneWay, to, method, &args, Site::caller()));
    }

    /// Runs `f(piece, args)` on the member `to`, and returns its result. One-sided; waits.
    ///
    /// ```
    /// # armi::Runtime::threads(2).run(|world| {
    /// let squares = world.register(vec![0, 1, 4, 9]);
    /// assert_eq!(squares.sync_rmi(1, |squares, at: usize| squares[at], 3)?, 9);
    /// # Ok(()) })?; Ok::<(), armi::Error>(())
    /// ```
    #[inline]
    #[track_caller]
    pub fn sync_rmi<A: Wire, R: Wire>(
        &self,
        to: usize,
        f: impl Fn(&mut T, A) -> R + Copy + Send + 'static,
        args: A,
    ) -> Result<R> {
        assert_captures_nothing!(f);
        let location = self.target.location(Site::caller())?;
        let wait = crate::engine::Wait::here("sync_rmi");
        location.may_wait(wait)?;
        let slot = self.target.slot_for(&location, to, unpack_of::<R>());
        let reply = Reply::in_slot(location.clone(), slot);
        self.target.send_now(&location, to, Self::answering(f), &(slot, args), Site::caller())?;
        reply.wait_and_take("sync_rmi", Site::caller())
    }

    /// Runs `f(piece, args)` on the member `to`. The result comes later, in the [`Reply`]. One-sided; does not
    /// wait.
    ///
    /// ```
    /// # armi::Runtime::threads(3).run(|world| {
    /// let tickets = world.register(0);
    /// let ticket = tickets.future_rmi(0, |next, ()| { *next += 1; *next }, ());
    /// // Other work can go here.
    /// assert!((1..=3).contains(&ticket.value()?));
    /// # Ok(()) })?; Ok::<(), armi::Error>(())
    /// ```
    #[inline(always)]
    #[track_caller]
    pub fn future_rmi<A: Wire, R: Wire>(
        &self,
        to: usize,
        f: impl Fn(&mut T, A) -> R + Copy + Send + 'static,
        args: A,
    ) -> Reply<R> {
        assert_captures_nothing!(f);
        let site = Site::caller();
        self.request(to, |slot| self.target.send(to, Self::answering(f), &(slot, args), site))
    }

    /// Like [`future_rmi`](Self::future_rmi), for a method that only reads the piece. Such a call can run while the
    /// receiver holds a guard from [`local`](crate::Object::local). One-sided; does not wait.
    ///
    /// ```
    /// # armi::Runtime::threads(2).run(|world| {
    /// let number = world.register(10 * world.rank());
    /// let own = number.local();
    /// let theirs = number.read_rmi(1 - world.rank(), |number, ()| *number, ());
    /// assert_eq!(*own + theirs.value()?, 10);
    /// # Ok(()) })?; Ok::<(), armi::Error>(())
    /// ```
    #[inline(always)]
    #[track_caller]
    pub fn read_rmi<A: Wire, R: Wire>(
        &self,
        to: usize,
        f: impl Fn(&T, A) -> R + Copy + Send + 'static,
        args: A,
    ) -> Reply<R> {
        assert_captures_nothing!(f);
        let method =
            reading::<T, A, _>(f, move |piece, run| answer_each_call(run, |args| f(piece, args)));
        let site = Site::caller();
        self.request(to, |slot| self.target.send(to, method, &(slot, args), site))
    }

    /// Runs `f` once on this location's piece, during the next fence that covers the object. It runs like a method,
    /// before the fence counts the calls in flight. Local; does not wait.
    ///
    /// This is for a piece that gathers calls in a cache of its own. Call this when the cache gets its first entry,
    /// and send the cached calls in `f`. The fence then waits for them too. If `f` asks for another hook, that one
    /// also runs before the fence counts. Until `f` has run, the warning about reads before a fence treats the
    /// cache as unfenced writes.
    #[track_caller]
    pub fn before_next_fence(&self, f: impl FnOnce(&mut T) + 'static) {
        let mut waiting = Some(f);
        let hook = move |entry: &Entry| {
            // A guard can be in the way only in a fence that does not cover the object.
            if let Ok(mut piece) = entry.typed::<T>()?.try_borrow_mut()
                && let Some(f) = waiting.take()
            {
                f(&mut piece);
            }
            Ok(waiting.is_some())
        };
        or_end_run(self.target.resolve(Site::caller()).map(|(location, group)| {
            location.dispatch().hooks().add(group, self.target.address.object, Box::new(hook));
        }));
        self.target.note(CallKind::Unordered, 0, None, Site::caller());
    }

    #[inline(always)]
    pub(super) fn one_way<A: Wire, F>(f: F) -> Method
    where
        F: Fn(&mut T, A) + Copy + Send + 'static,
    {
        writing::<T, A, _>(f, move |piece, run| {
            each_call(run, |args, _| {
                f(piece, args);
                Ok(())
            })
        })
    }

    #[inline(always)]
    fn answering<A: Wire, R: Wire, F>(f: F) -> Method
    where
        F: Fn(&mut T, A) -> R + Copy + Send + 'static,
    {
        writing::<T, A, _>(f, move |piece, run| answer_each_call(run, |args| f(piece, args)))
    }

    /// Makes a reply, and sends the call that will answer it.
    #[inline(always)]
    #[track_caller]
    pub(super) fn request<R: Wire>(
        &self,
        to: usize,
        send: impl FnOnce(Slot) -> Result<()>,
    ) -> Reply<R> {
        let location = match self.target.location(Site::caller()) {
            Ok(location) => location,
            Err(error) => super::fail(error),
        };
        let slot = self.target.slot_for(&location, to, unpack_of::<R>());
        or_end_run(send(slot).inspect_err(|_| drop(location.dispatch().replies().close(slot))));
        // Made last, so that it need not lie in memory in case sending unwinds.
        Reply::in_slot(location, slot)
    }
}

impl<T> Clone for Handle<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Handle<T> {}

impl<T> PartialEq for Handle<T> {
    fn eq(&self, other: &Self) -> bool {
        self.name() == other.name()
    }
}

impl<T> Eq for Handle<T> {}

impl<T> fmt::Debug for Handle<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "Handle<{}>(object {} of group {})",
            std::any::type_name::<T>(),
            self.target.address.object,
            self.target.group
        )
    }
}

impl<T> Handle<T> {
    /// What is the same on every location.
    fn name(&self) -> (u64, u64, u64, u32) {
        (self.target.run, self.target.group, self.target.address.object, self.size)
    }
}

impl<T> Serialize for Handle<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.name().serialize(serializer)
    }
}

impl<'de, T: 'static> Deserialize<'de> for Handle<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (run, group, object, size): (u64, u64, u64, u32) =
            Deserialize::deserialize(deserializer)?;
        if !crate::engine::is_object_id(object) {
            return Err(serde::de::Error::custom("these bytes are no handle"));
        }
        let here = current()
            .filter(|location| location.config().run == run)
            .and_then(|location| Some((location.groups().get(group)?, location)));
        Ok(here.map_or_else(
            || Self {
                target: Target { address: Address::nowhere(object), run, group },
                rank: u32::MAX,
                size,
                piece: PhantomData,
            },
            |(group, location)| Self::new(&location, &group, object),
        ))
    }
}
