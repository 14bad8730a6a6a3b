//! The containers that are written as rows.

use std::hash::Hash;
use std::ops::Deref;

use armi::{Group, Result, Wire};
use serde::Serialize;

use super::in_order::in_order;
use crate::{PBag, PMap, PSet, PVector};

/// A container that is written as rows: a [`PVector`], a [`PBag`], a [`PSet`], a [`PMap`], or a pointer
/// to one of them.
///
/// A vector is written in the order of its indices, and the others in no promised order. A map is
/// written as a vector of `(key, value)` pairs would be.
///
/// You need its methods only to write a file format of your own.
///
/// ```
/// use pcontainers::PBag;
/// use pcontainers::io::{RowVisitor, Rows};
///
/// struct Count;
///
/// impl RowVisitor for Count {
///     type Output = usize;
///
///     fn visit(self, rows: impl ExactSizeIterator<Item: serde::Serialize>) -> usize {
///         rows.len()
///     }
/// }
///
/// armi::Runtime::threads(3).run(|world| {
///     let bag = PBag::from_local(world, vec![7, 8]);
///     assert_eq!(bag.visit_rows(Count)?, 2);
///     Ok(())
/// })?;
/// # Ok::<(), armi::Error>(())
/// ```
pub trait Rows {
    /// The type as which a row is read back.
    type Row: Wire;

    /// The group over which the rows are spread. Local.
    fn group(&self) -> &Group;

    /// Shows `visitor` this location's rows, under a guard. The locations' rows, joined in rank order,
    /// are the container's. Collective; fences the container and waits.
    fn visit_rows<V: RowVisitor>(&self, visitor: V) -> Result<V::Output>;
}

/// A function that [`Rows::visit_rows`] calls with one location's rows. It is a trait because each container
/// has its own type of iterator.
pub trait RowVisitor {
    /// The result of the function.
    type Output;

    /// Takes this location's `rows`. Each of them serialises as a [`Rows::Row`] does. Local.
    fn visit(self, rows: impl ExactSizeIterator<Item: Serialize>) -> Self::Output;
}

impl<T: Wire + Clone> Rows for PVector<T> {
    type Row = T;

    fn group(&self) -> &Group {
        PVector::group(self)
    }

    #[track_caller]
    fn visit_rows<V: RowVisitor>(&self, visitor: V) -> Result<V::Output> {
        Ok(visitor.visit(in_order(self)?.iter()))
    }
}

macro_rules! unordered {
    ($container:ident<$($parameter:ident),*> as $row:ty where $($bounds:tt)*) => {
        impl<$($parameter: Wire),*> Rows for $container<$($parameter),*> where $($bounds)* {
            type Row = $row;

            fn group(&self) -> &Group {
                $container::group(self)
            }

            #[track_caller]
            fn visit_rows<R: RowVisitor>(&self, visitor: R) -> Result<R::Output> {
                self.fence()?;
                Ok(visitor.visit(self.local().iter()))
            }
        }
    };
}

unordered!(PBag<T> as T where);
unordered!(PSet<K> as K where K: Hash + Eq);
unordered!(PMap<K, V> as (K, V) where K: Hash + Eq);

/// [`Rows`] that are single elements: those of a [`PVector`], a [`PBag`] or a [`PSet`].
pub trait ElementRows: Rows {
    /// Calls `f` on this location's rows, as [`Rows::visit_rows`] shows them. Collective; fences the
    /// container and waits.
    fn visit_elements(&self, f: impl FnMut(&Self::Row)) -> Result<()>;
}

impl<T: Wire + Clone> ElementRows for PVector<T> {
    #[track_caller]
    fn visit_elements(&self, f: impl FnMut(&T)) -> Result<()> {
        in_order(self).map(|stretch| stretch.iter().for_each(f))
    }
}

impl<T: Wire> ElementRows for PBag<T> {
    #[track_caller]
    fn visit_elements(&self, f: impl FnMut(&T)) -> Result<()> {
        self.fence().map(|()| self.local().iter().for_each(f))
    }
}

impl<K: Wire + Hash + Eq> ElementRows for PSet<K> {
    #[track_caller]
    fn visit_elements(&self, f: impl FnMut(&K)) -> Result<()> {
        self.fence().map(|()| self.local().iter().for_each(f))
    }
}

impl<P: Deref<Target: ElementRows>> ElementRows for P {
    #[track_caller]
    fn visit_elements(&self, f: impl FnMut(&Self::Row)) -> Result<()> {
        P::Target::visit_elements(self, f)
    }
}

impl<P: Deref<Target: Rows>> Rows for P {
    type Row = <P::Target as Rows>::Row;

    fn group(&self) -> &Group {
        P::Target::group(self)
    }

    #[track_caller]
    fn visit_rows<V: RowVisitor>(&self, visitor: V) -> Result<V::Output> {
        P::Target::visit_rows(self, visitor)
    }
}
