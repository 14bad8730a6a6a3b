//! The store, and how it commits a checkpoint.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::fmt;
use std::path::PathBuf;
use std::rc::Rc;

use armi::{Group, Result};

use super::checkpoint::{Checkpoint, PartTargets};
use super::folder::Folder;
use super::manifest::{Key, Manifest};
use super::partners::own_partner;
use super::replicas::{ReplicaSender, ReplicaStore};

/// Keeps this location's share of a job's checkpoints. A store belongs to no group, so it can still be used
/// after its group has lost a member.
///
/// The [module](super) shows a recovery from a lost location. Here a later run resumes from a folder, on
/// another number of locations:
///
/// ```
/// use pcontainers::snapshot::{Placement, Store};
///
/// # let dir = tempfile::tempdir()?;
/// # let folder = dir.path();
/// armi::Runtime::threads(3).run(|world| {
///     Store::with_folder(folder, "my job").checkpoint(world, |to| to.value("step", &40_u32))
/// })?;
/// armi::Runtime::threads(2).run(|world| {
///     let mut store = Store::with_folder(folder, "my job");
///     let step = store.restore(world, Placement::Rebalance, |from| from.value::<u32>("step"))?;
///     assert_eq!(step, Some(40));
///     Ok(())
/// })?;
/// # Ok::<(), armi::Error>(())
/// ```
#[derive(Default)]
pub struct Store {
    pub(super) replicas: Rc<RefCell<ReplicaStore>>,
    /// The last checkpoint that is known here to be whole.
    pub(super) latest: Option<Manifest>,
    /// A later one, all of whose own parts this location has written.
    pub(super) pending: Option<Manifest>,
    /// The parts of `latest` that this location writes to the folder.
    pub(super) kept: BTreeSet<Key>,
    /// No checkpoint that this location has heard of has a higher number.
    pub(super) last_number: u64,
    /// Whether a caller here has been promised a checkpoint.
    pub(super) has_committed: bool,
    pub(super) folder: Option<Folder>,
    /// Parts have no second copy, and are in memory only while they are written or read.
    pub(super) is_disk_only: bool,
}

impl Store {
    /// Creates a store that keeps its checkpoints in memory only. Local.
    pub fn new() -> Self {
        Self::default()
    }

    /// Creates a store that also writes each checkpoint to `folder`. It restores from the folder if memory has no
    /// whole checkpoint. Local.
    ///
    /// The folder keeps the last two checkpoints. `identity` names the program and its input, for example by a
    /// hash. A folder that was written under another identity is refused. All members must see the folder under the
    /// same path.
    ///
    /// From its first checkpoint until it is dropped, the store claims the folder. A checkpoint of
    /// another job is refused during that time, but another job may restore from the folder.
    pub fn with_folder(folder: impl Into<PathBuf>, identity: impl Into<String>) -> Self {
        let folder = Folder::new(folder.into(), identity.into());
        Store { folder: Some(folder), ..Self::default() }
    }

    /// Like [`with_folder`](Self::with_folder), but keeps no copies in memory and sends none to a
    /// partner. Local.
    ///
    /// A member holds one copy of its own part while a checkpoint is written or restored, and nothing
    /// in between. Every restore reads the folder, and so cuts the blocks anew, whatever its
    /// [`Placement`](super::Placement) says. The files are the same, so either kind of store can resume
    /// from the other's.
    ///
    /// ```
    /// use pcontainers::PVector;
    /// use pcontainers::snapshot::{Placement, Store};
    ///
    /// # let dir = tempfile::tempdir()?;
    /// # let folder = dir.path();
    /// armi::Runtime::threads(3).run(|world| {
    ///     let mut store = Store::disk_only(folder, "squares of 0..100");
    ///     let squares = PVector::from_fn(world, 100, |i| i * i)?;
    ///     store.checkpoint(world, |to| to.save("squares", &squares))?;
    ///     assert_eq!(store.bytes(), 0);
    ///
    ///     let restored = store.restore(world, Placement::Rebalance, |from| from.load("squares"))?;
    ///     let squares: PVector<usize> = restored.expect("there is a checkpoint");
    ///     assert_eq!(squares.get(50)?, 2500);
    ///     Ok(())
    /// })?;
    /// # Ok::<(), armi::Error>(())
    /// ```
    pub fn disk_only(folder: impl Into<PathBuf>, identity: impl Into<String>) -> Self {
        Store { is_disk_only: true, ..Self::with_folder(folder, identity) }
    }

    /// Returns the size in bytes of all the copies that this location holds in memory. Local.
    pub fn bytes(&self) -> usize {
        self.replicas.borrow().copies.values().map(|copy| copy.len()).sum()
    }

    /// Fails if a checkpoint could not be written into the folder, because the folder is not writable or belongs to
    /// another job. Call it at the start, so that you do not learn of that only after hours of work. It makes the
    /// folder if there is none, and claims it as a first checkpoint would.
    ///
    /// Collective; waits.
    #[track_caller]
    pub fn check_writable(&mut self, group: &Group) -> Result<()> {
        let _operation = armi::operation("Store::check_writable");
        self.claim_folder(group)
    }

    #[track_caller]
    fn claim_folder(&mut self, group: &Group) -> Result<()> {
        if let Some(folder) = &mut self.folder {
            self.last_number = self.last_number.max(folder.claim(group)?);
        }
        Ok(())
    }

    /// Makes a checkpoint of all that `save` adds to it, atomically: after an error or a loss, a
    /// restore finds either all of it or the previous one.
    ///
    /// Collective; waits.
    #[track_caller]
    pub fn checkpoint(
        &mut self,
        group: &Group,
        save: impl FnOnce(&mut Checkpoint<'_>) -> Result<()>,
    ) -> Result<()> {
        let _operation = armi::operation("Store::checkpoint");
        let outcome = self.commit(group, save);
        self.drop_copies_if_disk_only();
        outcome
    }

    pub(super) fn drop_copies_if_disk_only(&mut self) {
        if self.is_disk_only {
            self.replicas.take();
            self.kept.clear();
            self.pending = None;
        }
    }

    #[track_caller]
    fn commit(
        &mut self,
        group: &Group,
        save: impl FnOnce(&mut Checkpoint<'_>) -> Result<()>,
    ) -> Result<()> {
        let sender = ReplicaSender::new(group, &self.replicas);
        let (manifest, partner) = self.begin(group)?;
        let continued = self.latest.as_ref().filter(|_| !manifest.sections.is_empty());
        let mut checkpoint = Checkpoint {
            group,
            earlier: continued.map_or(&[], |latest| &latest.sections),
            manifest: Manifest { sections: Vec::new(), ..manifest },
            targets: PartTargets { replicas: &self.replicas, sender: &sender, partner },
            prefix: String::new(),
            is_read_only: false,
            has_earlier_parts: !self.is_disk_only,
        };
        save(&mut checkpoint)?;
        let mut manifest = checkpoint.manifest;
        let contents = manifest.sections.iter().map(|it| format!("{}: {}", it.name, it.form));
        group.agree("the contents of a checkpoint", Vec::from_iter(contents))?;
        self.pending = Some(manifest.clone());
        sender.finish()?;

        self.replicas.borrow_mut().free_unused();
        self.adopt_pending(group);
        if let Some(folder) = &self.folder {
            folder.write(group, &mut manifest, self.kept_parts().collect())?;
            self.latest = Some(manifest);
        }
        self.has_committed = true;
        Ok(())
    }

    /// Collective: agrees on the new checkpoint's number, and on what it goes on from. Returns that
    /// under the new number, and this member's partner.
    #[track_caller]
    fn begin(&mut self, group: &Group) -> Result<(Manifest, Option<usize>)> {
        let team = (0..group.size()).map(|rank| group.world_rank(rank)).collect();
        let version = |of: &Manifest| (of.number, of.successions.len(), of.team == team);
        let own_version = self.latest.as_ref().map(version);
        let own = (self.last_number, own_version, own_version);
        let (last_number, oldest, newest) =
            group.all_reduce(own, |a, b| (a.0.max(b.0), a.1.min(b.1), a.2.max(b.2)))?;
        let partner = if self.is_disk_only { None } else { own_partner(group)? };
        // Only the fence of some members may have seen the last checkpoint through.
        if self.pending.as_ref().is_some_and(|it| Some(it.number) == newest.map(|it| it.0)) {
            self.adopt_pending(group);
        }
        self.last_number = last_number;
        self.pending = None;
        self.replicas.borrow_mut().keep_only(self.latest.as_ref().unwrap_or(&Manifest::default()));
        self.claim_folder(group)?;
        self.last_number += 1;

        let goes_on = oldest == newest;
        let base = match self.latest.clone() {
            Some(latest) if goes_on && latest.team == team => latest,
            other => {
                let on_disk = other.map(|latest| latest.on_disk).unwrap_or_default();
                Manifest { team, on_disk, ..Manifest::default() }
            }
        };
        Ok((Manifest { number: self.last_number, ..base }, partner))
    }

    pub(super) fn kept_parts(&self) -> impl Iterator<Item = (Key, Rc<Vec<u8>>)> {
        self.kept.iter().map(|key| (*key, self.replicas.borrow().copies[key].clone()))
    }

    fn adopt_pending(&mut self, group: &Group) {
        let Some(manifest) = self.pending.take() else { return };
        self.replicas.borrow_mut().keep_only(&manifest);
        self.kept.retain(|key| manifest.has(key));
        let world_rank = group.world_rank(group.rank());
        let own = manifest.team.iter().position(|member| member == world_rank);
        let is_new = |number| number == manifest.number || self.is_disk_only;
        let is_own = |&((number, _), origin): &Key| is_new(number) && Some(origin) == own;
        self.kept.extend(manifest.keys().filter(is_own));
        self.latest = Some(manifest);
    }
}

impl fmt::Debug for Store {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let latest = self.latest.as_ref().map(|latest| latest.number);
        f.debug_struct("Store").field("latest", &latest).finish_non_exhaustive()
    }
}
