//! What differs between lines and rows.

use std::cmp::Ordering;

use armi::{Group, Result, Wire};

/// Takes a packed block and its [weight](super::budget).
pub(super) type WriteBlock<'a> = dyn FnMut(&[u8], usize) -> Result<()> + 'a;

/// A kind of item, with its order and its form in a run.
pub(super) trait Items {
    type Item: ?Sized + ToOwned<Owned: Wire> + 'static;
    /// Any number of items.
    type Batch: Default;
    /// A few items in order, as they are read from a run.
    type Block;

    fn compare(&self, a: &Self::Item, b: &Self::Item) -> Ordering;

    /// Collective: a stable sort of the members' batches, joined in rank order.
    fn sort(&self, group: &Group, batch: Self::Batch) -> Result<Self::Batch>;

    /// Empties `batch` into blocks of about `block_weight`, none of them empty.
    fn pack(
        &self,
        batch: &mut Self::Batch,
        block_weight: usize,
        write: &mut WriteBlock<'_>,
    ) -> Result<()>;

    fn unpack(bytes: Vec<u8>) -> Result<Self::Block>;

    /// The last item, unless the block is empty.
    fn last(block: &Self::Block) -> Option<&Self::Item>;

    /// Moves the first items of `block` to the end of `batch`, as far as they are `ready`.
    fn move_ready(
        block: &mut Self::Block,
        batch: &mut Self::Batch,
        ready: impl Fn(&Self::Item) -> bool,
    );
}
