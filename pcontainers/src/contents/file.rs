//! A container's contents in a saved file.

use std::path::Path;

use armi::{Group, Result, Wire};
use bytemuck::Pod;
use serde::Serialize;

use super::traits::{Contents, Positioned, SealedSink, SealedSource, SectionSink, SectionSource};
use crate::saved::{Reader, Writer};

/// Writes a container to one file, atomically: after a failure or a kill, an earlier file at `path`
/// is whole.
///
/// Collective; fences the container.
#[track_caller]
pub fn save<C: Contents>(container: &C, path: impl AsRef<Path>) -> Result<()> {
    let _operation = armi::operation("contents::save");
    let (group, path) = (container.group(), path.as_ref());
    let mut file = FileSink { group, path, kind: C::KIND, writer: None };
    container.write_contents(&mut file)?;
    file.take_writer()?.commit()
}

/// Reads a container that any number of locations saved.
///
/// Collective; waits.
#[track_caller]
pub fn load<C: Contents>(group: &Group, path: impl AsRef<Path>) -> Result<C> {
    let _operation = armi::operation("contents::load");
    C::read_contents(&Reader::open(group, path, C::KIND)?)
}

struct FileSink<'a> {
    group: &'a Group,
    path: &'a Path,
    kind: &'a str,
    /// Made for the first section, so that a container whose fence fails touches no disk.
    writer: Option<Writer>,
}

impl FileSink<'_> {
    #[track_caller]
    fn take_writer(&mut self) -> Result<Writer> {
        match self.writer.take() {
            Some(writer) => Ok(writer),
            None => Writer::create(self.group, self.path, self.kind),
        }
    }

    #[track_caller]
    fn writer(&mut self) -> Result<&mut Writer> {
        let writer = self.take_writer()?;
        Ok(self.writer.insert(writer))
    }
}

impl SectionSink for FileSink<'_> {
    fn value<V: Wire>(&mut self, name: &str, value: &V) -> Result<()> {
        self.writer()?.value(name, value)
    }

    fn items<T: Wire>(
        &mut self,
        name: &str,
        items: impl IntoIterator<Item: Serialize>,
    ) -> Result<()> {
        self.writer()?.items::<T>(name, items)
    }
}

impl SealedSink for FileSink<'_> {
    fn is_file(&self) -> bool {
        true
    }

    fn elements<T: Wire>(&mut self, name: &str, elements: &Vec<T>) -> Result<()> {
        self.items::<T>(name, elements)
    }

    fn plain<'s, E: Pod + Wire>(
        &mut self,
        name: &str,
        slices: impl IntoIterator<Item = &'s [E]>,
    ) -> Result<()> {
        self.items::<E>(name, slices.into_iter().flatten())
    }
}

impl SectionSource for Reader {
    fn group(&self) -> &Group {
        Reader::group(self)
    }

    fn value<V: Wire>(&self, name: &str) -> Result<V> {
        Reader::value(self, name)
    }

    fn count(&self, name: &str) -> Result<usize> {
        Reader::count(self, name)
    }

    fn for_each<T: Wire>(&self, name: &str, f: impl FnMut(T)) -> Result<()> {
        Reader::for_each(self, name, f)
    }
}

impl SealedSource for Reader {
    fn is_file(&self) -> bool {
        true
    }

    fn needs_rebalance(&self, _name: &str) -> Result<bool> {
        Ok(false)
    }

    fn positioned<C: Positioned>(&self) -> Result<C> {
        C::from_file(Reader::group(self), self)
    }
}
