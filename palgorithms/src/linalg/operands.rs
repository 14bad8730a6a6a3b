//! How the factors of a product reach the locations that multiply them, and the result its owners.

use std::borrow::Cow;

use armi::{Plain, Result};
use pcontainers::matrix::{Indices, Panel, Run, Shape, Storage};
use pcontainers::{DupMatrix, DupVector, PMatrix, PVector};

use super::Cells;

/// A `PVector<f64>` or a [`DupVector`].
pub trait Vector: Cells + VectorAccess {}

impl<T: Cells + VectorAccess> Vector for T {}

/// A [`PMatrix`] or a [`DupMatrix`].
pub trait Matrix: Cells + MatrixAccess {}

impl<T: Cells + MatrixAccess> Matrix for T {}

/// Nothing outside this crate can name it.
pub trait VectorAccess: Sized {
    fn length(&self) -> usize;

    /// Collective: zeros that lie as this does.
    #[track_caller]
    fn zeros_like(&self) -> Result<Self>;

    /// Collective: the elements for those of `wanted` that name this member's rank, in order.
    #[track_caller]
    fn spread(&self, wanted: &[(usize, &Indices)]) -> Result<Vec<Cow<'_, [f64]>>>;

    /// Collective: becomes the sum of all members' `terms`, each of which has some elements.
    #[track_caller]
    fn assign_sum(&mut self, terms: &[(&Indices, Vec<f64>)]) -> Result<()>;

    /// Becomes a vector that every member has.
    #[track_caller]
    fn assign(&mut self, whole: &[f64]);
}

fn at<'a>(values: &'a [f64], run: &Run) -> &'a [f64] {
    &values[run.from..][..run.len]
}

fn add_to(sums: &mut [f64], terms: &[f64]) {
    sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
}

/// Values for one member, and for each run of them the array, offset and length where it goes.
type Parcel = (Vec<(usize, usize, usize)>, Plain<f64>);

fn put(parcel: &mut Parcel, array: usize, offset: usize, values: &[f64]) {
    parcel.0.push((array, offset, values.len()));
    parcel.1.extend(values);
}

fn unpack(parcels: Vec<Parcel>, mut f: impl FnMut(usize, usize, &[f64])) {
    for (places, values) in parcels {
        places.into_iter().fold(0, |start, (array, offset, len)| {
            f(array, offset, &values[start..start + len]);
            start + len
        });
    }
}

impl VectorAccess for PVector<f64> {
    fn length(&self) -> usize {
        self.len()
    }

    fn zeros_like(&self) -> Result<Self> {
        Self::from_distribution(self.group(), self.distribution().clone(), |_| 0.0)
    }

    fn spread(&self, wanted: &[(usize, &Indices)]) -> Result<Vec<Cow<'_, [f64]>>> {
        let group = self.group();
        let (own, values) = (Indices::new(self.distribution().ranges(group.rank())), self.local());
        let (mut parcels, mut arrays) = (vec![Parcel::default(); group.size()], Vec::new());
        let mut counts = vec![0; group.size()];
        for &(rank, indices) in wanted {
            for run in own.overlap(indices) {
                put(&mut parcels[rank], counts[rank], run.to, at(&values, &run));
            }
            counts[rank] += 1;
            if rank == group.rank() {
                arrays.push(vec![0.0; indices.len()]);
            }
        }
        unpack(group.all_to_all(parcels)?, |array, offset, values| {
            arrays[array][offset..][..values.len()].copy_from_slice(values);
        });
        Ok(arrays.into_iter().map(Cow::Owned).collect())
    }

    fn assign_sum(&mut self, terms: &[(&Indices, Vec<f64>)]) -> Result<()> {
        let mut parcels = vec![Parcel::default(); self.group().size()];
        for (indices, values) in terms {
            let runs =
                indices.ranges().iter().flat_map(|all| self.distribution().runs(all.clone()));
            runs.fold(0, |start, (place, run)| {
                put(&mut parcels[place.owner], 0, place.offset, &values[start..][..run.len()]);
                start + run.len()
            });
        }
        let arrived = self.group().all_to_all(parcels)?;
        let mut sums = self.local_mut();
        sums.fill(0.0);
        unpack(arrived, |_, offset, values| add_to(&mut sums[offset..], values));
        Ok(())
    }

    fn assign(&mut self, whole: &[f64]) {
        self.local_mut().indexed_mut().for_each(|(index, value)| *value = whole[index]);
    }
}

impl VectorAccess for DupVector {
    fn length(&self) -> usize {
        self.len()
    }

    fn zeros_like(&self) -> Result<Self> {
        let mut zeros = self.clone();
        zeros.fill(0.0);
        Ok(zeros)
    }

    fn spread(&self, wanted: &[(usize, &Indices)]) -> Result<Vec<Cow<'_, [f64]>>> {
        let own = wanted.iter().filter(|wanted| wanted.0 == self.group().rank());
        let select = |indices: &Indices| match indices.ranges() {
            [range] => Cow::Borrowed(&self[range.clone()]),
            ranges => ranges.iter().flat_map(|range| &self[range.clone()]).copied().collect(),
        };
        Ok(own.map(|wanted| select(wanted.1)).collect())
    }

    fn assign_sum(&mut self, terms: &[(&Indices, Vec<f64>)]) -> Result<()> {
        self.fill(0.0);
        for (indices, values) in terms {
            for run in indices.overlap(&(0..self.len()).into()) {
                add_to(&mut self[run.to..], at(values, &run));
            }
        }
        self.sum_copies()
    }

    fn assign(&mut self, whole: &[f64]) {
        self.copy_from_slice(whole);
    }
}

/// Nothing outside this crate can name it.
pub trait MatrixAccess {
    type Storage: Storage;

    fn sides(&self) -> Shape;

    /// All members' panels. Each has the whole of a duplicated matrix.
    fn all_panels(&self) -> Cow<'_, [Panel]>;

    /// `f` of the cells of this member's panels.
    #[track_caller]
    fn with_cells<R>(&self, f: impl FnOnce(&[Self::Storage]) -> R) -> R;

    /// Collective: the cells of this member's panels among `wanted`.
    #[track_caller]
    fn copies(&self, wanted: &[Panel]) -> Result<Vec<Self::Storage>>;
}

impl<S: Storage> MatrixAccess for PMatrix<S> {
    type Storage = S;

    fn sides(&self) -> Shape {
        self.shape()
    }

    fn all_panels(&self) -> Cow<'_, [Panel]> {
        self.layout().panels().into()
    }

    fn with_cells<R>(&self, f: impl FnOnce(&[S]) -> R) -> R {
        f(&self.local())
    }

    fn copies(&self, wanted: &[Panel]) -> Result<Vec<S>> {
        self.copy_panels(wanted)
    }
}

impl<S: Storage> MatrixAccess for DupMatrix<S> {
    type Storage = S;

    fn sides(&self) -> Shape {
        self.shape()
    }

    fn all_panels(&self) -> Cow<'_, [Panel]> {
        let (rows, columns) = self.shape();
        let whole = |owner| Panel { owner, rows: (0..rows).into(), columns: (0..columns).into() };
        (0..self.group().size()).map(whole).collect()
    }

    fn with_cells<R>(&self, f: impl FnOnce(&[S]) -> R) -> R {
        f(std::slice::from_ref(self))
    }

    fn copies(&self, wanted: &[Panel]) -> Result<Vec<S>> {
        let own = wanted.iter().filter(|panel| panel.owner == self.group().rank());
        Ok(own.map(|panel| self.select(&panel.rows, &panel.columns)).collect())
    }
}
