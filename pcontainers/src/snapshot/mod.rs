//! Checkpoints in memory, which outlive a lost location.
//!
//! A [`Store`] keeps each member's part of each object twice: on that member, and on a partner, on
//! another node where there is one. After a loss it makes the objects again on another group. It can
//! also write its checkpoints [to a folder](Store::with_folder), or [only there](Store::disk_only).
//!
//! ```
//! use pcontainers::PVector;
//! use pcontainers::snapshot::{Placement, Store};
//!
//! armi::Runtime::threads(3).resilient(true).run(|world| {
//!     let mut store = Store::new();
//!     let squares = PVector::from_fn(world, 100, |i| i * i)?;
//!     store.checkpoint(world, |to| to.save("squares", &squares))?;
//!     world.recover()?; // Everyone has come this far.
//!     if world.rank() == 1 {
//!         world.die();
//!     }
//!     let survivors = world.recover()?;
//!     let restored = store.restore(&survivors, Placement::Rebalance, |from| from.load("squares"))?;
//!     let squares: PVector<usize> = restored.expect("there is a checkpoint");
//!     assert_eq!(squares.get(50)?, 2500);
//!     Ok(())
//! })?;
//! # Ok::<(), armi::Error>(())
//! ```

// Why a checkpoint is atomic. A copy of a part counts only once all of it has arrived, and a part's
// key names its checkpoint, whose number is never used again. A restore takes the newest manifest
// that any survivor has and whose parts all exist among the survivors. Rank 0 chooses for all,
// from a gathered inventory, so it does not matter whose last fence succeeded. The parts of the
// previous checkpoint are given up only after a fence has shown that every copy of the new one has
// arrived; a restore gives up nothing before its own fence, so it can be interrupted and repeated.

mod checkpoint;
mod claim;
mod folder;
mod inventory;
mod manifest;
mod partners;
mod parts;
mod recovery;
mod replicas;
mod restore;
mod store;
mod succession;
mod team;

use armi::Result;

pub use checkpoint::Checkpoint;
pub use restore::Restore;
pub use store::Store;
pub use succession::{Placement, Succession};

/// A distributed object that can go into a checkpoint, and be made again from it on another group.
///
/// Every container is one, and so is whatever implements [`Contents`](crate::contents::Contents).
/// Another type of your own saves its containers, the values that all members have alike, and each
/// member's own part:
///
/// ```
/// use armi::Result;
/// use pcontainers::PVector;
/// use pcontainers::snapshot::{Checkpoint, Restore, Snapshot};
///
/// struct Swarm {
///     field: PVector<f64>,
///     time: f64,
///     walkers_here: Vec<u64>,
/// }
///
/// impl Snapshot for Swarm {
///     fn snapshot(&self, to: &mut Checkpoint<'_>) -> Result<()> {
///         to.save("field", &self.field)?;
///         to.value("time", &self.time)?;
///         to.plain("walkers", [&self.walkers_here[..]])
///     }
///
///     fn restore(from: &Restore<'_>) -> Result<Self> {
///         // A survivor may be handed the parts of lost members beside its own.
///         let parts = from.plain::<u64>("walkers")?;
///         let walkers_here = parts.iter().flat_map(|(_, part)| part.iter().copied()).collect();
///         Ok(Swarm { field: from.load("field")?, time: from.value("time")?, walkers_here })
///     }
/// }
/// ```
pub trait Snapshot: Sized {
    /// Adds the object to a checkpoint. A container fences itself first. Collective; may wait.
    #[track_caller]
    fn snapshot(&self, to: &mut Checkpoint<'_>) -> Result<()>;

    /// Makes the object again, on `from.group()`. Collective; waits.
    #[track_caller]
    fn restore(from: &Restore<'_>) -> Result<Self>;
}
