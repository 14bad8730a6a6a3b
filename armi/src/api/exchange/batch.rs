//! Items that have arrived, and are not yet unpacked.

use std::borrow::Cow;
use std::fmt;

use super::numbers::Casts;
use crate::api::fail;
use crate::codec::{self, Wire};

/// Some items that one member has sent with one tag, in an [`Exchange`](crate::Exchange).
///
/// They still lie in the message that brought them, so that they can be put straight where they
/// belong. Everything here is local. An item that cannot be unpacked ends the run, as the argument of a
/// call would.
///
/// ```
/// # armi::Runtime::threads(2).run(|world| {
/// // The tag is the position of the batch in the receiver's table.
/// let mut exchange = armi::Exchange::new(world, [0.0; 4], |table, batch| {
///     table[batch.tag()..][..batch.count()].copy_from_slice(&batch.items());
/// });
/// for to in 0..2 {
///     exchange.send_batch(to, 2 * world.rank(), &[world.rank() as f64; 2])?;
/// }
/// assert_eq!(exchange.finish()?, [0.0, 0.0, 1.0, 1.0]);
/// # Ok(()) })?; Ok::<(), armi::Error>(())
/// ```
pub struct Batch<'a, T: 'static> {
    sender: usize,
    tag: usize,
    count: usize,
    bytes: &'a [u8],
    casts: Option<&'static Casts<T>>,
}

impl<'a, T: Wire> Batch<'a, T> {
    pub(super) fn new(
        sender: usize,
        tag: usize,
        count: usize,
        bytes: &'a [u8],
        casts: Option<&'static Casts<T>>,
    ) -> Self {
        Batch { sender, tag, count, bytes, casts }
    }

    /// The rank of the member that sent the items.
    pub fn sender(&self) -> usize {
        self.sender
    }

    /// The tag that the items were sent with.
    pub fn tag(&self) -> usize {
        self.tag
    }

    /// The number of items.
    pub fn count(&self) -> usize {
        self.count
    }

    /// Unpacks the items onto the end of `items`.
    pub fn append_to(&self, items: &mut Vec<T>) {
        if let Some(casts) = self.casts {
            return (casts.append)(items, self.bytes);
        }
        let mut bytes = self.bytes;
        items.reserve(self.count);
        for _ in 0..self.count {
            items.push(codec::unpack_front(&mut bytes).unwrap_or_else(|error| fail(error)));
        }
        if !bytes.is_empty() {
            fail(codec::left_over::<T>(bytes.len()));
        }
    }

    /// The items as a slice. Numbers are borrowed from the message if they are aligned there, as those
    /// of a long batch are. Anything else is unpacked.
    pub fn items(&self) -> Cow<'a, [T]>
    where
        T: Clone,
    {
        if let Some(numbers) = self.casts.and_then(|casts| (casts.from_bytes)(self.bytes)) {
            return Cow::Borrowed(numbers);
        }
        let mut items = Vec::new();
        self.append_to(&mut items);
        Cow::Owned(items)
    }
}

impl<T> fmt::Debug for Batch<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Batch { sender, tag, count, .. } = self;
        let mut fields = f.debug_struct("Batch");
        fields.field("sender", sender).field("tag", tag).field("count", count);
        fields.finish_non_exhaustive()
    }
}
