//! [`PObjects`]: many objects that are called by key, and that move to balance the load.

mod balance;
mod calls;
mod directory;
mod moves;
mod piece;

use std::cell::{Cell, RefCell};
use std::fmt;
use std::hash::Hash;
use std::path::Path;
use std::rc::Rc;

use armi::{Attachment, Group, Guard, Object, Result, Wire};

pub use balance::{Balanced, Balancer, Curve, Loads, Shed, Strategy};
pub use calls::ObjectsHandle;

use crate::Distribution;
use crate::contents::{self, Contents, SectionSink, SectionSource};
use calls::Listed;
use directory::{Directory, Keys};
use piece::Piece;

/// A collection of objects of type `T`, each with a key of type `K`. Make many more objects than there are
/// locations, and [`balance`](Self::balance) can even out the work by moving some.
///
/// You call an object by its key, and never need to know where it lives. Each call runs exactly once. Calls
/// from one location, or from one object, to another object run in the order in which they were made, also
/// across a move.
///
/// Every location keeps a list of all keys, which takes about 30 bytes and two copies of the key for each
/// object. So a collection suits up to some millions of objects.
///
/// ```
/// use pcontainers::objects::{Balancer, PObjects};
///
/// armi::Runtime::threads(2).run(|world| {
///     // Each of 100 queues is a list of jobs, and all jobs go to the first ten.
///     let mut queues = PObjects::from_fn(world, 100, |_| Vec::<u32>::new())?;
///     for job in 0..50 {
///         queues.async_rmi(&(job as usize % 10), Vec::push, job);
///     }
///     let report = queues.balance_with(&Balancer::new().load(|_, jobs: &Vec<u32>| jobs.len() as f64))?;
///     assert_eq!((report.before, report.after, report.moved), (2.0, 1.0, 5));
///     assert_eq!(queues.sync_rmi(&3, |jobs, ()| jobs.len(), ())?, 10);
///     Ok(())
/// })?;
/// # Ok::<(), armi::Error>(())
/// ```
pub struct PObjects<K: 'static, T: 'static> {
    /// The one that holds the objects, and the one that will after the next move. `README.md` says why.
    current: Object<Piece<K, T>>,
    spare: Object<Piece<K, T>>,
    directory: Rc<Directory<K, T>>,
    /// What handles name. It keeps `listed` attached.
    anchor: Object<Attachment>,
    listed: Rc<Listed<K, T>>,
}

impl<T: Wire> PObjects<usize, T> {
    /// Objects with the keys `0..len`, in balanced blocks. Each location calls `make` on its own keys.
    /// Collective; waits.
    #[track_caller]
    pub fn from_fn(group: &Group, len: usize, mut make: impl FnMut(usize) -> T) -> Result<Self> {
        let _operation = armi::operation("PObjects::from_fn");
        group.agree("the number of objects", len)?;
        let own = Distribution::block(len, group.size()).indices(group.rank());
        Self::from_local(group, own.map(|key| (key, make(key))))
    }
}

impl<K: Wire + Hash + Eq + Clone, T: Wire> PObjects<K, T> {
    /// The objects that the members bring, each with its key. They start where they were given. Collective;
    /// waits.
    ///
    /// # Errors
    /// If two objects have the same key.
    #[track_caller]
    pub fn from_local(group: &Group, objects: impl IntoIterator<Item = (K, T)>) -> Result<Self> {
        let _operation = armi::operation("PObjects::from_local");
        let (current, spare) =
            (group.register(Piece::new(group)), group.register(Piece::new(group)));
        let directory =
            Rc::new(Directory::new(*current, Rc::new(Keys::new(Vec::new())?), Vec::new()));
        let listed = Rc::new(Listed {
            directory: RefCell::new(directory.clone()),
            was_used: Cell::new(false),
        });
        let anchor = group.register_with(|anchor| anchor.attach(listed.clone()));
        let mut collection = Self { current, spare, directory, anchor, listed };
        collection.extend(objects).map(|()| collection)
    }

    /// The group that shares the objects. Local.
    pub fn group(&self) -> &Group {
        self.current.group()
    }

    /// A handle for use inside methods. Local.
    pub fn handle(&self) -> ObjectsHandle<K, T> {
        ObjectsHandle::new(self.anchor.handle())
    }

    /// Completes all earlier calls on the objects, and the calls on them that those have made. Collective;
    /// waits.
    #[track_caller]
    pub fn fence(&self) -> Result<()> {
        let _operation = armi::operation("PObjects::fence");
        self.current.fence()
    }

    /// The objects that live here now. While the guard lives, calls that would change them are held back.
    /// Local.
    #[track_caller]
    pub fn local(&self) -> LocalObjects<'_, K, T> {
        LocalObjects { piece: self.current.local() }
    }

    /// Runs `f` on each object that lives here now, and counts the time as that object's load. Unlike a
    /// method, `f` may capture. Calls on the objects are held back meanwhile. Local.
    #[track_caller]
    pub fn for_each_local(&self, f: impl FnMut(&K, &mut T)) {
        self.current.local_mut().run_all(f);
    }

    /// Writes the keys and the objects to one file, atomically. Collective; fences the collection.
    #[track_caller]
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let _operation = armi::operation("PObjects::save");
        contents::save(self, path)
    }

    /// Reads objects that any number of locations saved. Each location gets about as many. Collective; waits.
    #[track_caller]
    pub fn load(group: &Group, path: impl AsRef<Path>) -> Result<Self> {
        let _operation = armi::operation("PObjects::load");
        contents::load(group, path)
    }
}

/// From a checkpoint, a member gets the objects that it had, and perhaps those of lost members. The measured
/// loads start at 0.
impl<K: Wire + Hash + Eq + Clone, T: Wire> Contents for PObjects<K, T> {
    const KIND: &'static str = "PObjects";

    fn group(&self) -> &Group {
        self.current.group()
    }

    fn write_contents(&self, to: &mut impl SectionSink) -> Result<()> {
        let _operation = armi::operation("PObjects::write_contents");
        self.fence()?;
        to.items::<(K, T)>("objects", self.local().iter())
    }

    fn read_contents(from: &impl SectionSource) -> Result<Self> {
        let _operation = armi::operation("PObjects::read_contents");
        Self::from_local(from.group(), from.share("objects")?)
    }
}

impl<K, T> fmt::Debug for PObjects<K, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("PObjects").field(&self.anchor.id()).finish()
    }
}

/// A guard on the objects of a [`PObjects`] that live on this location. Its methods are local.
pub struct LocalObjects<'a, K: 'static, T: 'static> {
    piece: Guard<'a, Piece<K, T>>,
}

impl<K, T> LocalObjects<'_, K, T> {
    /// Returns the number of objects on this location.
    pub fn len(&self) -> usize {
        self.iter().len()
    }

    /// Returns whether this location has no object.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Returns each object with its key, in the order in which they were added to the collection.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&K, &T)> {
        self.piece.iter()
    }

    /// Each key with the seconds that its object's methods have taken since the load was last balanced.
    pub fn loads(&self) -> impl ExactSizeIterator<Item = (&K, f64)> {
        self.piece.loads()
    }
}
