//! Reads a saved file on any number of locations.

use std::fmt;
use std::ops::Range;
use std::path::{Path, PathBuf};

use armi::{Error, ErrorKind, Group, Result, Wire};

use super::file::{Cursor, SavedFile};
use super::format::{Section, TableOfContents};
use super::shape::{has_shape, shape_of};
use crate::distribution::Distribution;
use crate::io::{about, everywhere, on_every_member, unfit};

/// A saved file that every member has opened for reading. The [module](super) has an example.
pub struct Reader {
    group: Group,
    path: PathBuf,
    saved: SavedFile,
    contents: TableOfContents,
}

impl Reader {
    /// Opens a file that must hold a `kind`, such as `"PVector"`.
    ///
    /// Collective; waits.
    #[track_caller]
    pub fn open(group: &Group, path: impl AsRef<Path>, kind: &str) -> Result<Self> {
        let _operation = armi::operation("Reader::open");
        let path = path.as_ref();
        group.agree("the file's path", path.to_string_lossy().into_owned())?;
        let opened = SavedFile::open(path).map_err(|cause| in_file(path, cause));
        let (saved, header, contents) = everywhere(group, opened)?;
        let same = |a: Option<u64>, b| a.filter(|_| a == b);
        let problem = if group.all_reduce(Some(header.checksum), same)?.is_none() {
            "the locations see different files under this path".to_owned()
        } else if contents.kind != kind {
            format!("the file holds a {}, not a {kind}", contents.kind.escape_debug())
        } else {
            return Ok(Reader { group: group.clone(), path: path.into(), saved, contents });
        };
        Err(on_every_member(ErrorKind::Io, about(path, problem)))
    }

    /// The number of items in the section `name`. Local.
    pub fn count(&self, name: &str) -> Result<usize> {
        Ok(self.section(name)?.items as usize)
    }

    /// Reads a section that [`Writer::value`](super::Writer::value) added, and returns the value on every member.
    ///
    /// Collective; waits.
    #[track_caller]
    pub fn value<V: Wire>(&self, name: &str) -> Result<V> {
        let _operation = armi::operation("Reader::value");
        let mut values = Vec::new();
        self.for_each_in(name, std::iter::once(0..self.count(name)?.min(2)), |v| values.push(v))?;
        match <[V; 1]>::try_from(values) {
            Ok([value]) => Ok(value),
            Err(_) => Err(self.error(format!("the section {name:?} is not one value"))),
        }
    }

    /// This member's share of the section `name`, cut into balanced blocks.
    ///
    /// Collective; waits.
    #[track_caller]
    pub fn share<T: Wire>(&self, name: &str) -> Result<Vec<T>> {
        let _operation = armi::operation("Reader::share");
        let mut items = Vec::new();
        self.for_each(name, |item| items.push(item))?;
        items.shrink_to_fit();
        Ok(items)
    }

    /// Calls `f` on each item of this member's [`share`](Self::share), and keeps none.
    ///
    /// Collective; waits.
    #[track_caller]
    pub fn for_each<T: Wire>(&self, name: &str, f: impl FnMut(T)) -> Result<()> {
        let _operation = armi::operation("Reader::for_each");
        let shares = Distribution::block(self.count(name)?, self.group.size());
        self.for_each_in(name, shares.ranges(self.group.rank()), f)
    }

    /// Calls `f` on the items at `ranges`, which each member chooses for itself. Ascending ranges
    /// take one pass. Damage is noticed in the blocks that some member reads.
    ///
    /// Collective; waits.
    #[track_caller]
    pub fn for_each_in<T: Wire>(
        &self,
        name: &str,
        ranges: impl IntoIterator<Item = Range<usize>>,
        mut f: impl FnMut(T),
    ) -> Result<()> {
        let _operation = armi::operation("Reader::for_each_in");
        let section = self.section(name)?;
        if !has_shape::<T>(&section.shape) {
            let shape = shape_of::<T>();
            return Err(self.error(format!(
                "its {name} have the type `{}`, but `{shape}` was asked for",
                section.shape.escape_debug()
            )));
        }
        let mut cursor = Cursor::new(&self.saved, section);
        let mut ranges = ranges.into_iter().map(|range| range.start as u64..range.end as u64);
        let read = ranges.try_for_each(|range| cursor.read(range, &mut f));
        everywhere(&self.group, read.map_err(|cause| in_file(&self.path, cause)))
    }

    /// Makes an error that names this file. Use it for a fault that every member finds in the file. Local.
    pub fn error(&self, cause: impl fmt::Display) -> Error {
        on_every_member(ErrorKind::Io, about(&self.path, cause))
    }

    pub(crate) fn group(&self) -> &Group {
        &self.group
    }

    fn section(&self, name: &str) -> Result<&Section> {
        let found = self.contents.sections.iter().find(|section| section.name == name);
        found.ok_or_else(|| self.error(format!("the file has no section {name:?}")))
    }
}

fn in_file(path: &Path, cause: Error) -> Error {
    unfit(path, cause.message()).with_source(cause)
}

impl fmt::Debug for Reader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Reader").field("path", &self.path).finish_non_exhaustive()
    }
}
