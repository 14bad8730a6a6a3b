//! Write-once data that tasks share.

use std::fmt;
use std::marker::PhantomData;
use std::panic::Location;
use std::rc::Rc;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use xxhash_rust::xxh3::xxh3_128;

use super::node::Node;
use super::slab::Key;
use super::state::{Awaited, CellId, Site, Value};
use super::{Tasks, shared_refs};
use crate::{Error, Plain, Result, Wire, codec};

/// Refers to a value that is [put](Tasks::put) once, and that any number of tasks can [get](Tasks::get).
///
/// It is small and [`Wire`], so pass clones of it in the arguments of the tasks that you start. It cannot travel
/// the other way: neither in a task's result, nor inside shared data that was made higher up in the tree of tasks.
///
/// The value is freed everywhere when the task that made the `Shared` has dropped it, and the tasks that it had
/// started by then have ended. If other shared data holds the `Shared`, the value lasts until the task that made it
/// ends.
///
/// ```
/// # use armi::task::{self, Shared, Tasks};
/// fn length(tasks: &Tasks, text: Shared<String>) -> armi::Result<usize> {
///     Ok(tasks.get(&text)?.len())
/// }
/// # armi::Runtime::threads(2).run(|world| task::run(world, |tasks| {
/// let text = tasks.shared::<String>();
/// let reader = tasks.start(length, text.clone());
/// tasks.put(&text, &"four".to_owned())?;
/// assert_eq!(reader.wait()?, 4);
/// # Ok(()) }))?; Ok::<(), armi::Error>(())
/// ```
pub struct Shared<T> {
    cell: CellId,
    /// Only in the maker's own handles.
    lease: Option<Rc<Lease>>,
    value: PhantomData<fn(T) -> T>,
}

struct Lease {
    node: Rc<Node>,
    frame: Key,
    cell: Key,
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.node.state().release_cell(self.frame, self.cell);
    }
}

impl Tasks<'_> {
    /// Makes shared data that has no value yet. Local; does not wait.
    pub fn shared<T: Wire>(&self) -> Shared<T> {
        let node = self.pool.node.clone();
        let cell = node.state().make_cell(self.frame);
        let lease = Lease { node, frame: self.frame, cell: cell.key };
        Shared { cell, lease: Some(Rc::new(lease)), value: PhantomData }
    }

    /// Makes shared data that has `value` from the start. Local; does not wait.
    ///
    /// ```
    /// # use armi::task::Shared;
    /// # armi::Runtime::threads(2).run(|world| armi::task::run(world, |tasks| {
    /// let table = tasks.share(&vec![10, 20, 30])?;
    /// let reader = tasks.start(|tasks, table: Shared<Vec<u32>>| Ok(tasks.get(&table)?[1]), table.clone());
    /// assert_eq!(reader.wait()?, 20);
    /// # Ok(()) }))?; Ok::<(), armi::Error>(())
    /// ```
    #[track_caller]
    pub fn share<T: Wire>(&self, value: &T) -> Result<Shared<T>> {
        let shared = self.shared();
        self.put(&shared, value).map(|()| shared)
    }

    /// Gives shared data its value. One-sided; waits until the value has reached the location that made the
    /// `Shared`.
    ///
    /// A second `put` is an error, except in a task that runs again after a loss. There the first value is kept.
    #[track_caller]
    pub fn put<T: Wire>(&self, shared: &Shared<T>, value: &T) -> Result<()> {
        self.check()?;
        let (bytes, shared_refs) = shared_refs::pack(value)?;
        if shared_refs.iter().any(|inner| inner.depth > shared.cell.depth) {
            return Err(Error::misuse(
                "shared data cannot hold a `Shared` that was made further down, and ends sooner",
            ));
        }
        let digest = match self.pool.log {
            None => 0,
            Some(_) if shared_refs.is_empty() => xxh3_128(&bytes),
            Some(_) => xxh3_128(&shared_refs::pack_blanked(value)?.0),
        };
        let value = Value { bytes: Plain(bytes), shared_refs, digest };
        self.pool.node.update(|state| state.put(self.frame, shared.cell, value));
        self.group().flush();
        self.wait_for_answer("Tasks::put", Awaited::Put, Some(Location::caller()))
    }

    /// Returns the value of shared data. Each location fetches and unpacks it only once. One-sided; waits until the
    /// value has been put.
    #[track_caller]
    pub fn get<T: Wire>(&self, shared: &Shared<T>) -> Result<Rc<T>> {
        self.fetch(shared.cell, Awaited::Data, Some(Location::caller()))?;
        let mut state = self.pool.node.state();
        let content = state.content(shared.cell).expect("it has just been fetched");
        let unpacked = match &content.unpacked {
            Some(unpacked) => unpacked.clone(),
            None => {
                let unpacked = Rc::new(codec::unpack_quietly::<T>(&content.value.bytes)?);
                content.value.bytes = Plain::default();
                content.unpacked.insert(unpacked).clone()
            }
        };
        match unpacked.downcast() {
            Ok(value) => Ok(value),
            Err(_) => Err(Error::misuse("this shared data has been read as another type")),
        }
    }

    /// Waits until this location has a copy of the cell.
    #[track_caller]
    pub(super) fn fetch(&self, cell: CellId, awaited: Awaited, site: Option<Site>) -> Result<()> {
        self.check()?;
        while self.pool.node.state().content(cell).is_none() {
            self.pool.node.update(|state| state.fetch(self.frame, cell));
            self.wait_for_answer("Tasks::get", awaited, site)?;
        }
        Ok(())
    }

    #[track_caller]
    fn wait_for_answer(
        &self,
        name: &'static str,
        awaited: Awaited,
        site: Option<Site>,
    ) -> Result<()> {
        let answer =
            self.wait_for(name, awaited, site, |state| state.frames[self.frame].answer.take())?;
        answer.map_err(|error| match site {
            Some(site) => Error::new(error.kind(), format_args!("{error}, at {site}")),
            None => error,
        })
    }
}

impl<T> Clone for Shared<T> {
    fn clone(&self) -> Self {
        Self { cell: self.cell, lease: self.lease.clone(), value: PhantomData }
    }
}

impl<T> fmt::Debug for Shared<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Shared<{}>", std::any::type_name::<T>())
    }
}

impl<T> Serialize for Shared<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        shared_refs::note(self.cell).serialize(serializer)
    }
}

impl<'de, T> Deserialize<'de> for Shared<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self { cell: CellId::deserialize(deserializer)?, lease: None, value: PhantomData })
    }
}
