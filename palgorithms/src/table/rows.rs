//! Where the rows of a table come from.

use std::cell::RefCell;
use std::fmt;
use std::rc::Rc;

use armi::{Error, Group, Result};

use super::Table;
use crate::standard::{Elements, agreed};

/// Makes a [`Table`] of any container that the standard algorithms run on.
pub trait Tabular: Elements<Item: Clone> {
    /// The elements as rows, in the container's order. A row is `&T`, or `(&K, &V)` for a map.
    ///
    /// The result is a guard, as that of `local()` is: while it lives, writes to the container are
    /// held back, and the container cannot be fenced. It can be used any number of times, also on
    /// both sides of a join.
    ///
    /// Collective; fences this container.
    #[track_caller]
    fn rows(&self) -> Result<LocalRows<'_, Self>> {
        let _operation = armi::operation("Tabular::rows");
        Ok(LocalRows { group: self.members(), view: self.view_in_order()? })
    }
}

impl<C: Elements<Item: Clone>> Tabular for C {}

/// A guard on one location's elements of a container. A reference to it is a [`Table`].
pub struct LocalRows<'a, C: Elements> {
    group: &'a Group,
    view: C::View<'a>,
}

impl<'a, C: Elements> Table for &'a LocalRows<'_, C> {
    type Row = C::Ref<'a>;
    type Iter = C::Iter<'a>;

    fn into_rows(self) -> Rows<C::Iter<'a>> {
        Rows::new(self.group, C::iterate(&self.view))
    }
}

/// A [`Table`] whose rows on each location come from an iterator.
#[must_use = "rows are lazy, and nothing happens until they are collected, grouped or joined"]
pub struct Rows<I> {
    origin: Origin,
    iter: I,
}

/// The group that shares some rows, and the first error that making them has met here.
pub(super) struct Origin {
    group: Group,
    /// `None` unless a step can fail, which is the same on every member.
    error: Option<Rc<RefCell<Option<Error>>>>,
}

impl<I: Iterator> Rows<I> {
    /// Makes a table of the `rows` that each member gives, in rank order. Local.
    pub fn new(group: &Group, rows: impl IntoIterator<IntoIter = I>) -> Self {
        Rows { origin: Origin { group: group.clone(), error: None }, iter: rows.into_iter() }
    }

    /// The group that shares the rows. Local.
    pub fn group(&self) -> &Group {
        &self.origin.group
    }

    pub(super) fn adapt<J>(self, adapt: impl FnOnce(I) -> J) -> Rows<J> {
        Rows { origin: self.origin, iter: adapt(self.iter) }
    }

    pub(super) fn until_error<U>(
        mut self,
        mut f: impl FnMut(I::Item) -> Result<U>,
    ) -> Rows<impl Iterator<Item = U>> {
        let first = self.origin.error.get_or_insert_default().clone();
        let note = move |error| _ = first.borrow_mut().get_or_insert(error);
        self.adapt(|rows| rows.map_while(move |row| f(row).map_err(&note).ok()).fuse())
    }

    /// Whoever takes the rows must call [`Origin::check`] after the last.
    pub(super) fn split(self) -> (Origin, I) {
        (self.origin, self.iter)
    }

    /// Collective. The group, and this member's rows.
    #[track_caller]
    pub(super) fn into_vec(self) -> Result<(Group, Vec<I::Item>)> {
        let rows = self.iter.collect();
        self.origin.check()?;
        Ok((self.origin.group, rows))
    }
}

impl<I: Iterator> Table for Rows<I> {
    type Row = I::Item;
    type Iter = I;

    fn into_rows(self) -> Self {
        self
    }
}

impl Origin {
    pub fn group(&self) -> &Group {
        &self.group
    }

    /// Collective. The error of the lowest rank on which a step has failed.
    #[track_caller]
    pub fn check(&self) -> Result<()> {
        match &self.error {
            Some(error) => agreed(&self.group, error.take().map_or(Ok(()), Err)),
            None => Ok(()),
        }
    }
}

impl<C: Elements> fmt::Debug for LocalRows<'_, C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LocalRows").finish_non_exhaustive()
    }
}

impl<I> fmt::Debug for Rows<I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Rows").finish_non_exhaustive()
    }
}
