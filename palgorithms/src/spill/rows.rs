//! Values of any type, which a run holds as the codec packs them.

use std::cmp::Ordering;
use std::fmt;
use std::path::Path;

use armi::{Group, Result, Wire, codec};
use pcontainers::PVector;

use super::batches::Batches;
use super::budget::Budget;
use super::items::{Items, WriteBlock};
use super::sorter::Sorter;

type Compare<'a, T> = Box<dyn Fn(&T, &T) -> Ordering + 'a>;
type Sort<'a, T> = Box<dyn Fn(&mut PVector<T>) -> Result<()> + 'a>;

/// Sorts any number of rows. [`Spill::rows`](super::Spill::rows) makes one, and so do the methods of `Spill`
/// whose names start with `rows_by`.
///
/// The sort is stable: equal rows come out in the order of their ranks, and those of one rank in the order in
/// which they were pushed.
///
/// ```
/// # armi::Runtime::threads(2).run(|world| {
/// let mut sorter = palgorithms::spill::Spill::new().rows::<u64>(world)?;
/// for row in [[7, 1], [5, 3]][world.rank()] {
///     sorter.push(row)?;
/// }
/// let mut sorted = Vec::new();
/// for batch in sorter.finish()? {
///     sorted.extend(world.all_gather(batch?)?.concat());
/// }
/// assert_eq!(sorted, [1, 3, 5, 7]);
/// # Ok(()) })?;
/// # Ok::<(), armi::Error>(())
/// ```
pub struct RowSorter<'a, T: Wire + Clone> {
    sorter: Sorter<Rows<'a, T>>,
    /// Where a row is packed to learn its size.
    packed: Vec<u8>,
}

impl<'a, T: Wire + Clone> RowSorter<'a, T> {
    /// `sort` is stable, and goes by `compare`.
    #[track_caller]
    pub(super) fn new(
        group: &Group,
        budget: Budget,
        folder: Option<&Path>,
        compare: Compare<'a, T>,
        sort: Sort<'a, T>,
    ) -> Result<Self> {
        let sorter = Sorter::new(group, Rows { compare, sort, heap_bytes: None }, budget, folder)?;
        Ok(RowSorter { sorter, packed: Vec::new() })
    }

    /// Tells the sorter how many bytes a row owns on the heap, such as in its strings and vectors. Local.
    ///
    /// The default is three times the row's packed size, or zero for a type without a destructor. Set this if
    /// rows own far more, so that the sort stays within its memory, or far less, so that it makes longer runs.
    #[must_use]
    pub fn heap_bytes(mut self, heap_bytes: fn(&T) -> usize) -> Self {
        self.sorter.items().heap_bytes = Some(heap_bytes);
        self
    }

    /// Adds a row. Local; waits while it writes a run.
    ///
    /// # Errors
    /// If a row cannot be packed, or a run cannot be written. [`finish`](Self::finish) then fails on
    /// every member.
    #[inline]
    pub fn push(&mut self, row: T) -> Result<()> {
        self.packed.clear();
        if self.sorter.items().weighs_by_packing() {
            codec::append(&mut self.packed, &row).map_err(|error| self.sorter.fail(error))?;
        }
        let weight = self.sorter.items().weight(&row, self.packed.len());
        self.sorter.room_for(weight)?.push(row);
        Ok(())
    }

    /// Returns an error on every member if a [`push`](Self::push) has failed on any. Collective; waits.
    ///
    /// When a closure of a file reader fails, the reader reports that as a fault in its input. So if the
    /// closure pushes, call this after the reader to get the original error.
    #[track_caller]
    pub fn check(&self) -> Result<()> {
        let _operation = armi::operation("RowSorter::check");
        self.sorter.check()
    }

    /// Sorts all members' rows. Collective; waits.
    #[track_caller]
    pub fn finish(self) -> Result<Batches<'a, Vec<T>>> {
        let _operation = armi::operation("RowSorter::finish");
        self.sorter.finish()
    }
}

impl<T: Wire + Clone> fmt::Debug for RowSorter<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RowSorter").finish_non_exhaustive()
    }
}

struct Rows<'a, T: Wire> {
    compare: Compare<'a, T>,
    sort: Sort<'a, T>,
    heap_bytes: Option<fn(&T) -> usize>,
}

impl<T: Wire> Rows<'_, T> {
    fn weighs_by_packing(&self) -> bool {
        std::mem::needs_drop::<T>() && self.heap_bytes.is_none()
    }

    /// A sort has room for each row three times, and copies what it owns once.
    #[inline]
    fn weight(&self, row: &T, packed_bytes: usize) -> usize {
        let heap = match self.heap_bytes {
            Some(heap_bytes) => heap_bytes(row),
            None if self.weighs_by_packing() => 3 * packed_bytes,
            None => 0,
        };
        3 * size_of::<T>().max(1) + 2 * heap
    }
}

impl<T: Wire + Clone> Items for Rows<'_, T> {
    type Item = T;
    type Batch = Vec<T>;
    type Block = Vec<T>;

    fn compare(&self, a: &T, b: &T) -> Ordering {
        (self.compare)(a, b)
    }

    fn sort(&self, group: &Group, batch: Vec<T>) -> Result<Vec<T>> {
        let mut rows = PVector::from_local(group, batch)?;
        (self.sort)(&mut rows)?;
        rows.into_local()
    }

    fn pack(
        &self,
        batch: &mut Vec<T>,
        block_weight: usize,
        write: &mut WriteBlock<'_>,
    ) -> Result<()> {
        let (mut rest, mut bytes, mut packed) = (&batch[..], Vec::new(), Vec::new());
        while !rest.is_empty() {
            let (mut count, mut weight) = (0, 0);
            while let Some(row) = rest.get(count).filter(|_| weight < block_weight) {
                packed.clear();
                if self.weighs_by_packing() {
                    codec::append(&mut packed, row)?;
                }
                (count, weight) = (count + 1, weight + self.weight(row, packed.len()));
            }
            bytes.clear();
            codec::append(&mut bytes, &rest[..count])?;
            write(&bytes, weight)?;
            rest = &rest[count..];
        }
        batch.clear();
        Ok(())
    }

    fn unpack(bytes: Vec<u8>) -> Result<Vec<T>> {
        codec::unpack(&bytes)
    }

    fn last(block: &Vec<T>) -> Option<&T> {
        block.last()
    }

    fn move_ready(block: &mut Vec<T>, batch: &mut Vec<T>, ready: impl Fn(&T) -> bool) {
        batch.extend(block.drain(..block.partition_point(ready)));
    }
}
