//! A container's contents in a checkpoint.

use std::any::Any;

use armi::{Group, Result, Wire};
use bytemuck::Pod;
use serde::Serialize;

use super::traits::{Contents, Positioned, SealedSink, SealedSource, SectionSink, SectionSource};
use crate::parcel::for_each_number;
use crate::snapshot::{Checkpoint, Restore, Snapshot};

impl<C: Contents> Snapshot for C {
    fn snapshot(&self, to: &mut Checkpoint<'_>) -> Result<()> {
        let _operation = armi::operation("Snapshot::snapshot");
        to.check_group(self.group())?;
        self.write_contents(to)
    }

    fn restore(from: &Restore<'_>) -> Result<Self> {
        let _operation = armi::operation("Snapshot::restore");
        C::read_contents(from)
    }
}

impl SectionSink for Checkpoint<'_> {
    fn value<V: Wire>(&mut self, name: &str, value: &V) -> Result<()> {
        Checkpoint::value(self, name, value)
    }

    fn items<T: Wire>(
        &mut self,
        name: &str,
        items: impl IntoIterator<Item: Serialize>,
    ) -> Result<()> {
        Checkpoint::items::<T>(self, name, items)
    }
}

impl SealedSink for Checkpoint<'_> {
    fn is_file(&self) -> bool {
        false
    }

    fn elements<T: Wire>(&mut self, name: &str, elements: &Vec<T>) -> Result<()> {
        for_each_number!(Number => {
            if let Some(numbers) = (elements as &dyn Any).downcast_ref::<Vec<Number>>() {
                return self.plain(name, [&numbers[..]]);
            }
        });
        self.items::<T>(name, elements)
    }

    fn plain<'s, E: Pod + Wire>(
        &mut self,
        name: &str,
        slices: impl IntoIterator<Item = &'s [E]>,
    ) -> Result<()> {
        Checkpoint::plain(self, name, slices)
    }
}

impl SectionSource for Restore<'_> {
    fn group(&self) -> &Group {
        Restore::group(self)
    }

    fn value<V: Wire>(&self, name: &str) -> Result<V> {
        Restore::value(self, name)
    }

    fn count(&self, name: &str) -> Result<usize> {
        Restore::count(self, name)
    }

    fn for_each<T: Wire>(&self, name: &str, f: impl FnMut(T)) -> Result<()> {
        self.checked(Restore::for_each(self, name, f).map(Some))
    }
}

impl SealedSource for Restore<'_> {
    fn is_file(&self) -> bool {
        false
    }

    fn needs_rebalance(&self, name: &str) -> Result<bool> {
        Ok(self.successions(name)?.iter().any(|change| change.rebalances()))
    }

    fn positioned<C: Positioned>(&self) -> Result<C> {
        C::from_checkpoint(self)
    }
}
