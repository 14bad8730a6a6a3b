//! Vectors and matrices, seen as no more than their cells.

use std::fmt;
use std::ops::Range;

use armi::{Error, Group, Result};
use pcontainers::matrix::{Storage, Stored};
use pcontainers::{DupMatrix, DupVector, PMatrix, PVector};

use super::kernels;
use crate::pairwise;

/// A `PVector<f64>`, [`DupVector`], [`PMatrix`] or [`DupMatrix`].
pub trait Cells: Access {}

impl<T: Access> Cells for T {}

/// A shape, as an error shows it.
#[derive(Clone, Copy, PartialEq)]
pub enum Extent {
    Vector(usize),
    Matrix((usize, usize)),
}

impl Extent {
    /// A vector is one column.
    pub fn shape(self) -> (usize, usize) {
        match self {
            Extent::Vector(len) => (len, 1),
            Extent::Matrix(shape) => shape,
        }
    }
}

impl fmt::Display for Extent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Extent::Vector(len) => write!(f, "a vector of {len}"),
            Extent::Matrix((rows, columns)) => write!(f, "a {rows} x {columns} matrix"),
        }
    }
}

/// Nothing outside this crate can name it.
pub trait Access: Sized {
    const IS_DUPLICATED: bool;

    fn members(&self) -> &Group;

    fn extent(&self) -> Extent;

    /// Collective: completes earlier writes.
    #[track_caller]
    fn settle(&self) -> Result<()> {
        Ok(())
    }

    /// Collective: a copy whose cells lie as those of `model` do, unless its own do.
    #[track_caller]
    fn aligned_with(&self, _model: &Self) -> Result<Option<Self>> {
        Ok(None)
    }

    #[track_caller]
    fn visit(&self, f: impl FnMut(&[f64]));

    #[track_caller]
    fn visit_mut(&mut self, f: impl FnMut(&mut [f64]));

    #[track_caller]
    fn zip_here(&mut self, aligned: &Self, f: impl FnMut(f64, f64) -> f64);

    #[track_caller]
    fn dot_here(&self, aligned: &Self) -> f64;
}

#[track_caller]
pub(super) fn check_same_group(a: &impl Access, b: &impl Access) -> Result<()> {
    if a.members() != b.members() {
        let (a, b) = (a.extent(), b.extent());
        return Err(Error::misuse(format!("{a} and {b} are on different groups")));
    }
    Ok(())
}

fn zip_slices(a: &mut [f64], b: &[f64], mut f: impl FnMut(f64, f64) -> f64) {
    a.iter_mut().zip(b).for_each(|(a, &b)| *a = f(*a, b));
}

fn dot_matrices<S: Storage>(a: &S, b: &S) -> f64 {
    match a.stored() {
        Stored::Dense(_) => kernels::dot(a.values(), b.values()),
        Stored::Sparse(a) => {
            let mut terms = a.entries().map(|(i, j, value)| value * b.get(i, j));
            let of_run = |run: Range<usize>| terms.by_ref().take(run.len()).sum();
            pairwise::over_ranges(a.values().len(), pairwise::RUN, of_run, |a: f64, b| a + b)
        }
    }
}

impl Access for PVector<f64> {
    const IS_DUPLICATED: bool = false;

    fn members(&self) -> &Group {
        self.group()
    }

    fn extent(&self) -> Extent {
        Extent::Vector(self.len())
    }

    fn settle(&self) -> Result<()> {
        self.fence()
    }

    fn aligned_with(&self, model: &Self) -> Result<Option<Self>> {
        if self.distribution() == model.distribution() {
            return Ok(None);
        }
        let own = self.local().to_vec();
        let mut copy = Self::from_parts(self.group(), self.distribution().clone(), own)?;
        copy.redistribute(model.distribution().clone())?;
        Ok(Some(copy))
    }

    fn visit(&self, mut f: impl FnMut(&[f64])) {
        f(&self.local());
    }

    fn visit_mut(&mut self, mut f: impl FnMut(&mut [f64])) {
        f(&mut self.local_mut());
    }

    fn zip_here(&mut self, aligned: &Self, f: impl FnMut(f64, f64) -> f64) {
        zip_slices(&mut self.local_mut(), &aligned.local(), f);
    }

    fn dot_here(&self, aligned: &Self) -> f64 {
        kernels::dot(&self.local(), &aligned.local())
    }
}

impl Access for DupVector {
    const IS_DUPLICATED: bool = true;

    fn members(&self) -> &Group {
        self.group()
    }

    fn extent(&self) -> Extent {
        Extent::Vector(self.len())
    }

    fn visit(&self, mut f: impl FnMut(&[f64])) {
        f(self);
    }

    fn visit_mut(&mut self, mut f: impl FnMut(&mut [f64])) {
        f(self);
    }

    fn zip_here(&mut self, aligned: &Self, f: impl FnMut(f64, f64) -> f64) {
        zip_slices(self, aligned, f);
    }

    fn dot_here(&self, aligned: &Self) -> f64 {
        kernels::dot(self, aligned)
    }
}

impl<S: Storage> Access for PMatrix<S> {
    const IS_DUPLICATED: bool = false;

    fn members(&self) -> &Group {
        self.group()
    }

    fn extent(&self) -> Extent {
        Extent::Matrix(self.shape())
    }

    fn settle(&self) -> Result<()> {
        self.fence()
    }

    fn aligned_with(&self, model: &Self) -> Result<Option<Self>> {
        if self.layout() == model.layout() {
            return Ok(None);
        }
        self.redistributed(model.layout().clone()).map(Some)
    }

    fn visit(&self, f: impl FnMut(&[f64])) {
        self.local().iter().map(S::values).for_each(f);
    }

    fn visit_mut(&mut self, f: impl FnMut(&mut [f64])) {
        self.local_mut().iter_mut().map(S::values_mut).for_each(f);
    }

    fn zip_here(&mut self, aligned: &Self, mut f: impl FnMut(f64, f64) -> f64) {
        for (a, b) in self.local_mut().iter_mut().zip(aligned.local().iter()) {
            a.zip_with(b, &mut f);
        }
    }

    fn dot_here(&self, aligned: &Self) -> f64 {
        self.local().iter().zip(aligned.local().iter()).map(|(a, b)| dot_matrices(a, b)).sum()
    }
}

impl<S: Storage> Access for DupMatrix<S> {
    const IS_DUPLICATED: bool = true;

    fn members(&self) -> &Group {
        self.group()
    }

    fn extent(&self) -> Extent {
        Extent::Matrix(self.shape())
    }

    fn visit(&self, mut f: impl FnMut(&[f64])) {
        f(self.values());
    }

    fn visit_mut(&mut self, mut f: impl FnMut(&mut [f64])) {
        f(self.values_mut());
    }

    fn zip_here(&mut self, aligned: &Self, f: impl FnMut(f64, f64) -> f64) {
        self.zip_with(aligned, f);
    }

    fn dot_here(&self, aligned: &Self) -> f64 {
        dot_matrices::<S>(self, aligned)
    }
}
