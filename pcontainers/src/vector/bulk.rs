//! Operations on many elements.

use std::collections::VecDeque;
use std::ops::{Bound, Range, RangeBounds};

use armi::{Error, Reply, Result, Wire};
use bytemuck::Pod;

use super::PVector;
use super::element::out_of_bounds;
use crate::lookup::Lookups;
use crate::parcel::{parcel_len, parcels};

/// Parcels of a range that are asked for before the first of them is awaited.
const WINDOW: usize = 16;

impl<T: Wire> PVector<T> {
    /// Sets the element at `indices[i]` to the `i`th of `values`. Of several values for one index
    /// the last stays. After an error nothing has been written.
    ///
    /// One-sided; does not wait.
    #[track_caller]
    pub fn scatter(
        &self,
        indices: &[usize],
        values: impl IntoIterator<Item = T, IntoIter: ExactSizeIterator>,
    ) -> Result<()> {
        let _operation = armi::operation("PVector::scatter");
        let values = values.into_iter();
        if values.len() != indices.len() {
            let (indices, values) = (indices.len(), values.len());
            return Err(Error::misuse(format!(
                "scatter got {indices} indices but {values} values"
            )));
        }
        if let Some(&index) = indices.iter().find(|&&index| index >= self.len()) {
            return Err(out_of_bounds(index, self.len()));
        }
        for (&index, value) in indices.iter().zip(values) {
            self.set(index, value);
        }
        Ok(())
    }

    /// Replaces the elements from `start` on with `values`. After an error nothing has been written.
    ///
    /// One-sided; does not wait.
    #[track_caller]
    pub fn set_range(
        &self,
        start: usize,
        values: impl IntoIterator<Item = T, IntoIter: ExactSizeIterator>,
    ) -> Result<()> {
        let _operation = armi::operation("PVector::set_range");
        let mut values = values.into_iter();
        let range = self.checked(start..start.saturating_add(values.len()))?;
        for (place, run) in self.distribution().runs(range) {
            if run.len() == 1 {
                values.next().into_iter().for_each(|value| self.set(run.start, value));
                continue;
            }
            let mut offset = place.offset;
            for parcel in parcels(values.by_ref().take(run.len())) {
                let first = offset;
                offset += parcel.len();
                self.object.async_rmi(
                    place.owner,
                    |piece, (first, parcel): (usize, Vec<T>)| {
                        let slots = &mut piece.items[first..first + parcel.len()];
                        slots.iter_mut().zip(parcel).for_each(|(slot, value)| *slot = value);
                    },
                    (first, parcel),
                );
            }
        }
        Ok(())
    }

    #[track_caller]
    fn checked(&self, range: impl RangeBounds<usize>) -> Result<Range<usize>> {
        let len = self.len();
        let start = match range.start_bound() {
            Bound::Included(&start) => start,
            Bound::Excluded(&before) => before.saturating_add(1),
            Bound::Unbounded => 0,
        };
        let end = match range.end_bound() {
            Bound::Included(&last) => last.saturating_add(1),
            Bound::Excluded(&end) => end,
            Bound::Unbounded => len,
        };
        if start > end || end > len {
            return Err(Error::misuse(format!(
                "range {start}..{end} is out of bounds for a vector of length {len}"
            )));
        }
        Ok(start..end)
    }
}

impl<T: Wire + Clone> PVector<T> {
    /// The elements at `indices`, in that order. Indices may repeat.
    ///
    /// One-sided; waits.
    #[track_caller]
    pub fn gather(&self, indices: &[usize]) -> Result<Vec<T>> {
        let _operation = armi::operation("PVector::gather");
        if u32::try_from(self.len()).is_ok() {
            self.gather_by(indices, |slot| slot as u32, |slot| slot as usize)
        } else {
            self.gather_by(indices, |slot| slot, |slot| slot)
        }
    }

    #[track_caller]
    fn gather_by<Slot: Pod>(
        &self,
        indices: &[usize],
        pack: impl Fn(usize) -> Slot,
        unpack: impl Fn(Slot) -> usize + Copy + Send + 'static,
    ) -> Result<Vec<T>> {
        let mut lookups = Lookups::new(self.group().size(), indices.len());
        for batch in indices.chunks(lookups.batch_len()) {
            let mut bad_index = None;
            lookups.extend(batch.iter().map(|&index| match self.routing.route(index) {
                Some(route) => (route.owner, pack(route.slot)),
                None => (0, pack(*bad_index.get_or_insert(index))),
            }));
            if let Some(index) = bad_index {
                return Err(out_of_bounds(index, self.len()));
            }
            lookups.send(|owner, slots| {
                self.object.slice_read_rmi(
                    owner,
                    move |piece, (), slots: &[Slot]| {
                        slots.iter().map(|&slot| piece.at(unpack(slot)).clone()).collect()
                    },
                    (),
                    slots,
                )
            })?;
        }
        lookups.finish()
    }

    /// The elements in `range`. `get_range(..)` copies the whole vector here.
    ///
    /// One-sided; waits.
    #[track_caller]
    pub fn get_range(&self, range: impl RangeBounds<usize>) -> Result<Vec<T>> {
        let _operation = armi::operation("PVector::get_range");
        let range = self.checked(range)?;
        let holders = self.distribution().holders(&range);
        let mut parts: Vec<(usize, Vec<T>)> = (holders.iter())
            .map(|(rank, offsets)| (*rank, Vec::with_capacity(offsets.len())))
            .collect();
        let mut in_flight: VecDeque<(usize, Reply<Vec<T>>)> = VecDeque::new();
        let window = WINDOW.max(holders.len());
        for (part, (rank, offsets)) in holders.into_iter().enumerate() {
            for first in offsets.clone().step_by(parcel_len::<T>()) {
                if in_flight.len() == window
                    && let Some((part, reply)) = in_flight.pop_front()
                {
                    parts[part].1.append(&mut reply.value()?);
                }
                let parcel = first..offsets.end.min(first + parcel_len::<T>());
                let reply = self.object.read_rmi(
                    rank,
                    |piece, parcel: Range<usize>| piece.items[parcel].to_vec(),
                    parcel,
                );
                in_flight.push_back((part, reply));
            }
        }
        for (part, reply) in in_flight {
            parts[part].1.append(&mut reply.value()?);
        }
        Ok(self.distribution().interleave(std::iter::once(range), parts))
    }
}
