//! What a container implements, and what it writes to and reads from.

use armi::{Group, Result, Wire};
use bytemuck::Pod;
use serde::Serialize;

use crate::saved::Reader;
use crate::snapshot::Restore;

/// A container that can go into a saved file and into a checkpoint. The [module](super) has an
/// example.
///
/// It implements [`Snapshot`](crate::snapshot::Snapshot) through this trait. Implement that one
/// instead for a type that is made of other containers, or that needs to know who wrote each part.
pub trait Contents: Sized {
    /// The kind that a saved file records, such as `"PVector"`. [`load`](super::load) refuses a file
    /// of another kind.
    const KIND: &'static str;

    /// The group that holds the container. Local.
    fn group(&self) -> &Group;

    /// Fences the container, and adds its sections. All members add the same names in the same order.
    ///
    /// Take the guard on the local piece straight after the fence. Adding a section may run methods,
    /// and the guard holds back those that would change the piece.
    ///
    /// Collective.
    #[track_caller]
    fn write_contents(&self, to: &mut impl SectionSink) -> Result<()>;

    /// Makes the container again on `from.group()`, which may have another size than the group that
    /// wrote it.
    ///
    /// Collective; waits.
    #[track_caller]
    fn read_contents(from: &impl SectionSource) -> Result<Self>;
}

/// A saved file or a checkpoint that is being written. Only this crate implements it.
pub trait SectionSink: SealedSink {
    /// Adds a value that all members have alike. Rank 0's is the one that is kept.
    ///
    /// Collective; may wait.
    #[track_caller]
    fn value<V: Wire>(&mut self, name: &str, value: &V) -> Result<()>;

    /// Adds this member's own `items`, to be read back as `T`. They may be of any type that
    /// serialises as `T` does, such as `&T`, or `(&K, &V)` for `(K, V)`.
    ///
    /// Collective; may wait.
    #[track_caller]
    fn items<T: Wire>(
        &mut self,
        name: &str,
        items: impl IntoIterator<Item: Serialize>,
    ) -> Result<()>;
}

/// A saved file or a checkpoint that is being read. Only this crate implements it.
///
/// Each item goes to exactly one member. A file deals them out in balanced blocks. A checkpoint
/// gives a member the items that it wrote, and perhaps those of lost members. A section that is
/// missing, damaged or of another type is an error on every member.
pub trait SectionSource: SealedSource {
    /// The group on which the container is made. Local.
    fn group(&self) -> &Group;

    /// What [`SectionSink::value`] added, on every member.
    ///
    /// Collective; waits.
    #[track_caller]
    fn value<V: Wire>(&self, name: &str) -> Result<V>;

    /// The number of items that all members together added.
    ///
    /// Collective; may wait.
    #[track_caller]
    fn count(&self, name: &str) -> Result<usize>;

    /// Calls `f` on each item that goes to this member, and keeps none.
    ///
    /// Collective; waits.
    #[track_caller]
    fn for_each<T: Wire>(&self, name: &str, f: impl FnMut(T)) -> Result<()>;

    /// The items that go to this member.
    ///
    /// Collective; waits.
    #[track_caller]
    fn share<T: Wire>(&self, name: &str) -> Result<Vec<T>> {
        let _operation = armi::operation("SectionSource::share");
        let mut items = Vec::new();
        self.for_each(name, |item| items.push(item))?;
        items.shrink_to_fit();
        Ok(items)
    }
}

/// For this crate's containers, where the two formats differ.
pub trait SealedSink {
    fn is_file(&self) -> bool;

    /// As [`SectionSink::items`], but a checkpoint keeps numbers as plain data.
    #[track_caller]
    #[allow(clippy::ptr_arg, reason = "`Any` finds out the type of a `Vec`, but not of a slice")]
    fn elements<T: Wire>(&mut self, name: &str, elements: &Vec<T>) -> Result<()>;

    /// Adds the `slices` end to end: as items in a file, and as plain data in a checkpoint.
    #[track_caller]
    fn plain<'s, E: Pod + Wire>(
        &mut self,
        name: &str,
        slices: impl IntoIterator<Item = &'s [E]>,
    ) -> Result<()>;
}

/// For this crate's containers, where the two formats differ.
pub trait SealedSource {
    fn is_file(&self) -> bool;

    /// Whether the members' shares of `name` are uneven, and the program wants them balanced.
    #[track_caller]
    fn needs_rebalance(&self, name: &str) -> Result<bool>;

    /// Reads a container whose items have positions, in the way that suits the format.
    #[track_caller]
    fn positioned<C: Positioned>(&self) -> Result<C>;
}

/// A container that must know where each item was. A file lets any member read any range of items,
/// while a checkpoint hands out whole parts, so each has its own way to move them into place.
pub trait Positioned: Sized {
    #[track_caller]
    fn from_file(group: &Group, file: &Reader) -> Result<Self>;

    #[track_caller]
    fn from_checkpoint(from: &Restore<'_>) -> Result<Self>;
}
