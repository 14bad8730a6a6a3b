//! How each container shows its elements to the standard algorithms.

use std::collections::{HashMap, hash_map};
use std::hash::Hash;
use std::ops::Deref;
use std::slice;

use armi::{Group, Guard, Result, Wire};
use pcontainers::{Distribution, FixedState, LocalSet, LocalSlice, PBag, PMap, PSet, PVector};

use super::elements::{Elements, Sealed};
use super::entries::Entries;

/// Some of a vector's elements.
pub enum Part<'a, T: Wire> {
    Own(LocalSlice<'a, T>),
    Copied(Vec<T>),
}

impl<'a, T: Wire + Clone> Part<'a, T> {
    /// The elements of a fenced `vector` that `distribution` gives this location.
    #[track_caller]
    pub(super) fn under(
        vector: &'a PVector<T>,
        distribution: &Distribution,
        rank: usize,
    ) -> Result<Self> {
        if vector.distribution() == distribution && vector.group().rank() == rank {
            return Ok(Self::Own(vector.local()));
        }
        Ok(Self::Copied(if distribution.is_contiguous() {
            vector.get_range(distribution.ranges(rank).next().unwrap_or(0..0))?
        } else {
            vector.gather(&distribution.indices(rank).collect::<Vec<_>>())?
        }))
    }
}

impl<T: Wire> Deref for Part<'_, T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        match self {
            Self::Own(guard) => guard,
            Self::Copied(items) => items,
        }
    }
}

/// The distribution of a vector's `view_in_order`.
pub(super) fn in_order(distribution: &Distribution) -> Distribution {
    if distribution.is_contiguous() {
        distribution.clone()
    } else {
        Distribution::block(distribution.len(), distribution.locations())
    }
}

/// The part of [`Elements`] that containers share whose closures see `&T`.
macro_rules! elements_by_reference {
    () => {
        type Item = T;
        type Ref<'a> = &'a T;

        fn fence_elements(&self) -> Result<()> {
            self.fence()
        }

        fn members(&self) -> &Group {
            self.group()
        }

        fn lend(item: &T) -> &T {
            item
        }

        fn own(element: &T) -> T
        where
            T: Clone,
        {
            element.clone()
        }
    };
}

impl<T: Wire> Sealed for PVector<T> {}

impl<T: Wire> Elements for PVector<T> {
    type Collected<U: Wire> = PVector<U>;
    type Iter<'a> = slice::Iter<'a, T>;
    type View<'a> = Part<'a, T>;

    elements_by_reference!();

    fn guard_elements(&self) -> Part<'_, T> {
        Part::Own(self.local())
    }

    fn guard_elements_in_order(&self) -> Result<Part<'_, T>>
    where
        T: Clone,
    {
        // Not `Part::under`, which would compile a `gather` that blocks never need.
        if self.distribution().is_contiguous() {
            return Ok(Part::Own(self.local()));
        }
        let own = in_order(self.distribution()).ranges(self.group().rank()).next();
        Ok(Part::Copied(self.get_range(own.unwrap_or(0..0))?))
    }

    fn iterate<'a>(view: &'a Part<'_, T>) -> slice::Iter<'a, T> {
        view.iter()
    }

    fn as_slice<'a>(view: &'a Part<'_, T>) -> Option<&'a [T]> {
        Some(view)
    }

    fn order_of(&self, offset: usize) -> usize {
        let index = self.distribution().index_at(self.group().rank(), offset);
        index.expect("the offset is that of a local element")
    }

    fn collect<U: Wire>(&self, items: Vec<U>) -> Result<PVector<U>> {
        PVector::from_local(self.group(), items)
    }

    fn collect_alike<U: Wire>(&self, items: Vec<U>) -> Result<PVector<U>> {
        PVector::from_parts(self.group(), self.distribution().clone(), items)
    }
}

impl<T: Wire> Sealed for PBag<T> {}

impl<T: Wire> Elements for PBag<T> {
    type Collected<U: Wire> = PBag<U>;
    type Iter<'a> = slice::Iter<'a, T>;
    type View<'a> = Guard<'a, Vec<T>>;

    elements_by_reference!();

    fn guard_elements(&self) -> Self::View<'_> {
        self.local()
    }

    fn iterate<'a>(view: &'a Self::View<'_>) -> slice::Iter<'a, T> {
        view.iter()
    }

    fn as_slice<'a>(view: &'a Self::View<'_>) -> Option<&'a [T]> {
        Some(view)
    }

    fn collect<U: Wire>(&self, items: Vec<U>) -> Result<PBag<U>> {
        Ok(PBag::from_local(self.group(), items))
    }
}

impl<T: Wire> Sealed for PSet<T> {}

impl<T: Wire + Hash + Eq> Elements for PSet<T> {
    type Collected<U: Wire> = PBag<U>;
    type Iter<'a> = Entries<hash_map::Keys<'a, T, ()>, &'a T>;
    type View<'a> = LocalSet<'a, T>;

    elements_by_reference!();

    fn guard_elements(&self) -> Self::View<'_> {
        self.local()
    }

    fn iterate<'a>(view: &'a Self::View<'_>) -> Self::Iter<'a> {
        Entries::by_hash(view.iter(), |key| key)
    }

    fn iterate_in_any_order<'a>(view: &'a Self::View<'_>) -> Self::Iter<'a> {
        Entries::AsStored(view.iter())
    }

    fn collect<U: Wire>(&self, items: Vec<U>) -> Result<PBag<U>> {
        Ok(PBag::from_local(self.group(), items))
    }
}

impl<K: Wire, V: Wire> Sealed for PMap<K, V> {}

impl<K: Wire + Hash + Eq + Clone, V: Wire + Clone> Elements for PMap<K, V> {
    type Item = (K, V);
    type Ref<'a> = (&'a K, &'a V);
    type Collected<U: Wire> = PBag<U>;
    type Iter<'a> = Entries<hash_map::Iter<'a, K, V>, (&'a K, &'a V)>;
    type View<'a> = Guard<'a, HashMap<K, V, FixedState>>;

    fn guard_elements(&self) -> Self::View<'_> {
        self.local()
    }

    fn iterate<'a>(view: &'a Self::View<'_>) -> Self::Iter<'a> {
        Entries::by_hash(view.iter(), |(key, _)| key)
    }

    fn iterate_in_any_order<'a>(view: &'a Self::View<'_>) -> Self::Iter<'a> {
        Entries::AsStored(view.iter())
    }

    fn fence_elements(&self) -> Result<()> {
        self.fence()
    }

    fn members(&self) -> &Group {
        self.group()
    }

    fn lend((key, value): &(K, V)) -> (&K, &V) {
        (key, value)
    }

    fn own((key, value): (&K, &V)) -> (K, V) {
        (key.clone(), value.clone())
    }

    fn collect<U: Wire>(&self, items: Vec<U>) -> Result<PBag<U>> {
        Ok(PBag::from_local(self.group(), items))
    }
}
