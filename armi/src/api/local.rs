//! Values that a location keeps for its methods: for a whole run, or for as long as an object lives.

use std::any::{Any, type_name};
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fmt;
use std::marker::PhantomData;
use std::rc::Rc;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::{Handle, ObjectId, fail};
use crate::engine::{current, locals};
use crate::error::Error;

/// A `static` that has a value of its own on each location, until the run ends.
///
/// Methods capture nothing, so this is how they read a parameter that is known only at run time.
/// Set it before you make the objects whose methods read it: no method runs on a piece before
/// that piece is registered. Nothing here communicates or waits.
///
/// ```
/// static LIMIT: armi::Local<u64> = armi::Local::new();
///
/// # let limit_from_the_command_line = 5;
/// armi::Runtime::threads(3).run(|world| {
///     LIMIT.set(limit_from_the_command_line);
///     let total = world.register(0_u64);
///     total.async_rmi(0, |total, more: u64| *total = (*total + more).min(*LIMIT.get()), 2);
///     world.fence()?;
///     assert_eq!(*total.local(), if world.rank() == 0 { 5 } else { 0 });
///     Ok(())
/// })?;
/// # Ok::<(), armi::Error>(())
/// ```
///
/// Every run begins with no value, which a `thread_local!` cannot promise. The value is dropped
/// at the end of the run, after the pieces. Threads that a location starts do not see it. For a
/// value that belongs to one object, see [`Handle::attach`].
pub struct Local<T> {
    /// Into each location's table. It is chosen by the first `set` in the process.
    index: OnceLock<usize>,
    value: PhantomData<fn(T) -> T>,
}

impl<T: 'static> Local<T> {
    /// Makes a `Local` that has no value on any location yet.
    #[expect(clippy::new_without_default, reason = "only a static is of use")]
    pub const fn new() -> Self {
        Self { index: OnceLock::new(), value: PhantomData }
    }

    /// Sets or replaces this location's value.
    ///
    /// # Panics
    /// Outside a run.
    #[track_caller]
    pub fn set(&'static self, value: T) {
        static NEXT_INDEX: AtomicUsize = AtomicUsize::new(0);
        assert!(current().is_some(), "a `Local` can be set only on a location, inside a run");
        let index = *self.index.get_or_init(|| NEXT_INDEX.fetch_add(1, Ordering::Relaxed));
        locals::replace(index, Rc::new(value));
    }

    /// This location's value. If it has none, the run ends with an error that names this line.
    ///
    /// # Panics
    /// Outside a run.
    #[inline]
    #[track_caller]
    pub fn get(&'static self) -> Rc<T> {
        match self.try_get() {
            Some(value) => value,
            None => fail(Error::misuse(format_args!(
                "a `Local<{}>` is read where it has not been set",
                type_name::<T>()
            ))),
        }
    }

    /// This location's value, if it has one.
    #[inline]
    pub fn try_get(&'static self) -> Option<Rc<T>> {
        locals::get(*self.index.get()?)?.downcast().ok()
    }
}

impl<T> fmt::Debug for Local<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Local<{}>", type_name::<T>())
    }
}

thread_local! {
    /// An id is never used twice in a process, so runs cannot see each other's entries.
    static ATTACHED: RefCell<BTreeMap<ObjectId, Rc<dyn Any>>> =
        const { RefCell::new(BTreeMap::new()) };
}

impl<T: 'static> Handle<T> {
    /// Lets every handle of this object find `value` on this location, until the result is dropped.
    /// Local; does not wait.
    ///
    /// A handle is `Copy`, so it cannot carry a container's table of owners or its cache. Nor can it
    /// borrow them from the piece, on which a method may be running. Attach them instead, and keep
    /// the result in the piece. An object has one value at a time: a second one ends the run.
    ///
    /// ```
    /// # use std::rc::Rc;
    /// # armi::Runtime::threads(2).run(|world| {
    /// let owners = Rc::new(vec![1_usize, 0, 1]);
    /// let object = world.register_with(|handle| handle.attach(owners));
    /// let owner_of = |_: &mut _, (handle, item): (armi::Handle<armi::Attachment>, usize)| {
    ///     handle.attached::<Vec<usize>>().map(|owners| owners[item])
    /// };
    /// assert_eq!(object.sync_rmi(0, owner_of, (object.handle(), 2))?, Some(1));
    /// # Ok(()) })?; Ok::<(), armi::Error>(())
    /// ```
    #[track_caller]
    pub fn attach<V: 'static>(&self, value: Rc<V>) -> Attachment {
        Attachment::new(self.id(), value)
    }

    /// The value that is [attached](Self::attach) to this object on this location, if there is one
    /// and it is a `V`. Local; does not wait.
    #[inline]
    pub fn attached<V: 'static>(&self) -> Option<Rc<V>> {
        ATTACHED.with_borrow(|attached| attached.get(&self.id()).cloned())?.downcast().ok()
    }
}

/// Keeps a value [attached](Handle::attach) to an object.
#[derive(Debug)]
#[must_use = "the value is detached when this is dropped"]
pub struct Attachment {
    object: ObjectId,
    on_one_thread: PhantomData<Rc<()>>,
}

impl Attachment {
    #[track_caller]
    fn new(object: ObjectId, value: Rc<dyn Any>) -> Self {
        if ATTACHED.with_borrow(|attached| attached.contains_key(&object)) {
            fail(Error::misuse("this object already has a value attached"));
        }
        ATTACHED.with_borrow_mut(|attached| attached.insert(object, value));
        Self { object, on_one_thread: PhantomData }
    }
}

impl Drop for Attachment {
    fn drop(&mut self) {
        // The value is dropped after the borrow ends, since it may own other attachments.
        let _value = ATTACHED.try_with(|attached| attached.borrow_mut().remove(&self.object));
    }
}
