//! The owner of a local piece.

use std::cell::{Cell, RefCell};
use std::fmt;
use std::ops::Deref;
use std::panic::Location as Site;
use std::rc::Rc;

use super::calls::or_end_run;
use super::{Group, Guard, GuardMut, Handle};
use crate::engine::{Cover, Entry, Freeing, GuardMark, Operation, Wait};
use crate::error::{Error, Result};

/// An object that has one piece on every member of a group. This value owns the local piece.
///
/// It derefs to a [`Handle`], which makes the calls. Dropping it never waits: the piece goes on serving calls until
/// a fence finds that every member has dropped the object.
///
/// ```
/// # armi::Runtime::threads(3).run(|world| {
/// let inbox = world.register(Vec::<usize>::new());
/// inbox.async_rmi((world.rank() + 1) % 3, Vec::push, world.rank());
/// inbox.fence()?;
/// inbox.local_mut().push(7); // the guard ends with the statement
/// assert_eq!(inbox.into_inner()?, [(world.rank() + 2) % 3, 7]);
/// # Ok(()) })?; Ok::<(), armi::Error>(())
/// ```
pub struct Object<T: 'static> {
    handle: Handle<T>,
    entry: Rc<Entry<RefCell<T>>>,
    claim: Claim,
}

/// Tells the engine when the program lets go of the object.
struct Claim {
    group: Group,
    /// `None` once the object has been freed.
    object: Option<u64>,
    frees_early: bool,
    /// Whether the program has taken the object's handle.
    is_shared: Cell<bool>,
}

impl Drop for Claim {
    fn drop(&mut self) {
        if let Some(object) = self.object {
            let freeing = match (self.frees_early, self.is_shared.get()) {
                (false, _) => Freeing::AtFence,
                (true, false) => Freeing::Early,
                (true, true) => Freeing::Shared,
            };
            self.group.location().mark_dropped(self.group.state(), object, freeing);
        }
    }
}

impl Group {
    /// Makes an object, with `piece` as this location's part. Collective; does not wait.
    ///
    /// Calls that arrive before this location has registered the object are held for it.
    ///
    /// ```
    /// # armi::Runtime::threads(2).run(|world| {
    /// let name = world.register(format!("piece {}", world.rank()));
    /// assert_eq!(name.sync_rmi(1, |name, ()| name.clone(), ())?, "piece 1");
    /// # Ok(()) })?; Ok::<(), armi::Error>(())
    /// ```
    #[track_caller]
    pub fn register<T: 'static>(&self, piece: T) -> Object<T> {
        self.register_with(|_| piece)
    }

    /// Like [`register`](Self::register), for a piece that keeps the handle of its own object. `make` gets that
    /// handle and returns the piece. Collective; does not wait.
    ///
    /// ```
    /// struct Node(armi::Handle<Node>);
    /// # armi::Runtime::threads(2).run(|world| {
    /// let node = world.register_with(Node);
    /// assert_eq!(node.local().0, node.handle());
    /// # Ok(()) })?; Ok::<(), armi::Error>(())
    /// ```
    #[track_caller]
    pub fn register_with<T: 'static>(&self, make: impl FnOnce(Handle<T>) -> T) -> Object<T> {
        let (location, site) = (self.location(), Site::caller());
        or_end_run(location.check_collective(self.state(), Wait::new("making an object", site)));
        let within = location.operation_around(site);
        let registration = location.dispatch().objects().reserve::<T>(self.state(), site, within);
        let handle = Handle::new(location, self.state(), registration.id);
        let entry = Entry::new(registration, make(handle));
        location.dispatch().install(self.state(), entry.clone());
        let claim = Claim {
            group: self.clone(),
            object: Some(registration.id),
            frees_early: false,
            is_shared: Cell::new(false),
        };
        Object { handle, entry, claim }
    }
}

impl<T: 'static> Object<T> {
    /// Lets any collective free the object, and not only a fence, once every member has dropped it
    /// and its calls have run. Every member calls it. Local; does not wait.
    ///
    /// This is for containers, whose users make and drop them in loops that may have no fence. If
    /// any member has called [`handle`](Self::handle), the object still waits for a fence. A handle
    /// that was copied through `Deref`, or given by [`register_with`](Group::register_with), does
    /// not count. After the drop, only the object's own methods and hooks may use such a handle.
    ///
    /// ```
    /// # use std::rc::Rc;
    /// # armi::Runtime::threads(3).run(|world| {
    /// let data = Rc::new([0_u8; 1000]);
    /// drop(world.register(data.clone()).freed_early());
    /// world.barrier()?;
    /// assert_eq!(Rc::strong_count(&data), 1);
    /// # Ok(()) })?; Ok::<(), armi::Error>(())
    /// ```
    #[must_use]
    pub fn freed_early(mut self) -> Self {
        self.claim.frees_early = true;
        self
    }

    /// A handle for the object, which can be copied, stored and sent. Local; does not wait.
    #[inline]
    pub fn handle(&self) -> Handle<T> {
        self.claim.is_shared.set(true);
        self.handle
    }

    /// The group that the object lives on. Local; does not wait.
    #[inline]
    pub fn group(&self) -> &Group {
        &self.claim.group
    }

    /// Within the group.
    fn number(&self) -> u64 {
        self.entry.registration.id
    }

    /// Borrows the local piece for reading. Local; does not wait, and runs no methods.
    ///
    /// Calls that have not been fenced may not have run. The simulator and debug builds print a warning
    /// if this location has itself made such one-way calls on the object.
    ///
    /// ```
    /// # armi::Runtime::threads(2).run(|world| {
    /// let items = world.register(vec![1, 2]);
    /// items.local_mut().push(3);
    /// assert_eq!(items.local().len(), 3);
    /// # Ok(()) })?; Ok::<(), armi::Error>(())
    /// ```
    ///
    /// # Panics
    /// If the piece is borrowed for writing, by a guard or by the method that is running.
    #[track_caller]
    pub fn local(&self) -> Guard<'_, T> {
        self.group().location().note_read(
            self.group().state(),
            self.number(),
            false,
            Site::caller(),
        );
        let Ok(piece) = self.entry.piece().try_borrow() else { self.already_borrowed() };
        Guard { piece, mark: self.mark() }
    }

    /// Borrows the local piece for writing. Local; does not wait, and runs no methods.
    ///
    /// It gets the same warning as [`local`](Self::local), unless the next collective is a fence.
    ///
    /// # Panics
    /// If the piece is borrowed, by a guard or by the method that is running.
    #[track_caller]
    pub fn local_mut(&self) -> GuardMut<'_, T> {
        self.group().location().note_read(
            self.group().state(),
            self.number(),
            true,
            Site::caller(),
        );
        self.local_mut_unfenced()
    }

    /// For a piece that is meant to be changed while calls are in flight.
    #[track_caller]
    pub(super) fn local_mut_unfenced(&self) -> GuardMut<'_, T> {
        let Some(guard) = self.try_local_mut() else { self.already_borrowed() };
        guard
    }

    /// Like [`local_mut`](Self::local_mut), but returns `None` if the piece is borrowed, and never warns about
    /// unfenced calls. Local; does not wait.
    #[track_caller]
    pub fn try_local_mut(&self) -> Option<GuardMut<'_, T>> {
        Some(GuardMut { piece: self.entry.piece().try_borrow_mut().ok()?, mark: self.mark() })
    }

    #[track_caller]
    fn mark(&self) -> GuardMark<'_> {
        self.group().location().dispatch().mark_guard(
            self.group().state(),
            self.number(),
            Site::caller(),
        )
    }

    #[cold]
    #[track_caller]
    fn already_borrowed(&self) -> ! {
        let guard = self
            .group()
            .location()
            .dispatch()
            .guards()
            .site_on(self.group().state().id(), self.number());
        match guard {
            Some(site) => panic!(
                "the piece is already borrowed, by the guard taken at {site}: drop that first"
            ),
            None => panic!(
                "the piece is already borrowed, by the method that is running on it: use that method's first parameter"
            ),
        }
    }

    /// Runs `f` on the local piece in every fence that covers the object. It runs like a method, before the fence
    /// counts the calls in flight. Local; does not wait.
    ///
    /// This is for a piece that gathers calls in a cache of its own: `f` sends them, and the fence waits for them
    /// too. `f` may run several times in one fence. Each fence runs all such hooks, so if there may be many
    /// objects, [`Handle::before_next_fence`] costs less.
    pub fn before_fence(&self, f: impl Fn(&mut T) + 'static) {
        let hook = move |entry: &Entry| {
            // A guard can be in the way only in a fence that does not cover the object.
            if let Ok(mut piece) = entry.typed::<T>()?.try_borrow_mut() {
                f(&mut piece);
            }
            Ok(true)
        };
        self.group().location().dispatch().hooks().add(
            self.group().state().clone(),
            self.number(),
            Box::new(hook),
        );
    }

    /// Waits until every call on this object has run. Collective; waits.
    ///
    /// Like [`Group::fence`], it also waits for the other calls that are in flight in the group and in the groups
    /// split from it. Unlike `Group::fence`, it allows guards on other objects, and does not wait for the calls
    /// that those guards hold back.
    #[track_caller]
    pub fn fence(&self) -> Result<()> {
        self.fence_as("Object::fence")
    }

    #[track_caller]
    fn fence_as(&self, name: &'static str) -> Result<()> {
        let operation = Operation::new(name).on_object::<T>(self.number());
        self.group().location().fence(
            self.group().state(),
            Cover::Object(self.number()),
            operation,
            None,
        )
    }

    /// Fences the object, frees it, and returns the local piece. Collective; waits.
    ///
    /// ```
    /// # armi::Runtime::threads(2).run(|world| {
    /// let total = world.register(0);
    /// total.async_rmi(1 - world.rank(), |total, more: i32| *total += more, 5);
    /// assert_eq!(total.into_inner()?, 5);
    /// # Ok(()) })?; Ok::<(), armi::Error>(())
    /// ```
    #[track_caller]
    pub fn into_inner(self) -> Result<T> {
        self.fence_as("into_inner")?;
        let Self { entry, mut claim, .. } = self;
        claim.object = None;
        claim.group.location().free(&[(claim.group.state().clone(), entry.registration.id)]);
        Rc::into_inner(entry)
            .map(Entry::into_piece)
            .ok_or_else(|| Error::other("the piece is still in use"))
    }
}

impl<T: 'static> Deref for Object<T> {
    type Target = Handle<T>;

    #[inline(always)]
    fn deref(&self) -> &Handle<T> {
        &self.handle
    }
}

impl<T: 'static> fmt::Debug for Object<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Object").field(&self.handle).finish()
    }
}
