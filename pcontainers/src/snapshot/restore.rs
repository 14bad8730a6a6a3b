//! Reading objects back from a checkpoint.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;
use std::rc::Rc;

use armi::{Error, ErrorKind, Group, Plain, Result, Wire, codec};
use bytemuck::Pod;

use super::manifest::{Form, Key, Manifest, Section, SectionId};
use super::{Snapshot, Succession};
use crate::io::on_every_member;
use crate::saved::take_item;

/// A checkpoint that is being restored: see [`Store::restore`](super::Store::restore).
///
/// A *part* is what one member wrote under one name. Each part is handed to exactly one member of the new
/// group: to the one that wrote it, or else to the new member that has taken its place, or else to any member.
/// The parts that one member wrote for one object stay together. [`Snapshot`] has an example.
#[derive(Clone)]
pub struct Restore<'a> {
    pub(super) group: &'a Group,
    pub(super) manifest: &'a Manifest,
    /// The rank that each section's first part is handed to.
    pub(super) first_keepers: &'a BTreeMap<SectionId, usize>,
    /// The parts that are handed to this member.
    pub(super) parts: &'a BTreeMap<Key, Rc<Vec<u8>>>,
    pub(super) prefix: String,
}

/// The packed items of a part, and their number, with which it ends.
fn split_count(part: &[u8]) -> (&[u8], usize) {
    let (bytes, count) = part.split_last_chunk().unwrap_or((part, &[0; 8]));
    (bytes, u64::from_le_bytes(*count).min(bytes.len() as u64) as usize)
}

fn unpack<T: Wire>(part: &[u8], mut f: impl FnMut(T)) -> Result<()> {
    let (mut bytes, count) = split_count(part);
    for _ in 0..count {
        f(take_item(&mut bytes)?);
    }
    codec::from_bytes(bytes)
}

impl<'a> Restore<'a> {
    /// The group on which the objects are made. Local.
    pub fn group(&self) -> &'a Group {
        self.group
    }

    /// Makes the object that was saved as `name`.
    ///
    /// Collective; waits.
    #[track_caller]
    pub fn load<T: Snapshot>(&self, name: &str) -> Result<T> {
        let _operation = armi::operation("Restore::load");
        T::restore(&self.within(name))
    }

    /// Returns a view of only what the object `name` saved. Give it to a function such as
    /// [`PMap::restore_with_partitioner`](crate::PMap::restore_with_partitioner). Local.
    pub fn within(&self, name: &str) -> Self {
        Restore { prefix: format!("{}{name}/", self.prefix), ..self.clone() }
    }

    /// Returns, on every member, the value that [`Checkpoint::value`](super::Checkpoint::value) added as `name`.
    ///
    /// Collective; waits.
    #[track_caller]
    pub fn value<V: Wire>(&self, name: &str) -> Result<V> {
        let _operation = armi::operation("Restore::value");
        let section = self.typed::<V>(name, Form::Value)?.id;
        let keeper = self.first_keepers[&section];
        let own = self.parts.get(&(section, 0)).map(|part| Plain(part.to_vec()));
        codec::unpack_front(&mut &self.group.broadcast(keeper, own)?[..])
    }

    /// Returns the number of items that all members together added as `name`.
    ///
    /// Collective; waits.
    #[track_caller]
    pub fn count(&self, name: &str) -> Result<usize> {
        let _operation = armi::operation("Restore::count");
        let own = self.parts(self.section(name)?).map(|(_, part)| split_count(part).1).sum();
        self.group.all_reduce(own, |a, b| a + b)
    }

    /// Returns the parts of `name` that are handed to this member, each as the rank that wrote it and its items.
    /// Local.
    #[track_caller]
    pub fn items<T: Wire>(&self, name: &str) -> Result<Vec<(usize, Vec<T>)>> {
        let read = |(origin, part)| {
            let mut items = Vec::new();
            unpack(part, |item| items.push(item)).map(|()| (origin, items))
        };
        self.parts(self.typed::<T>(name, Form::Items)?).map(read).collect()
    }

    /// Calls `f` on each item that [`items`](Self::items) would return, and keeps none. Local.
    #[track_caller]
    pub fn for_each<T: Wire>(&self, name: &str, mut f: impl FnMut(T)) -> Result<()> {
        let section = self.typed::<T>(name, Form::Items)?;
        self.parts(section).try_for_each(|(_, part)| unpack(part, &mut f))
    }

    /// Returns the parts of `name` that are handed to this member, each as the rank that wrote it and its plain
    /// data. Local.
    #[track_caller]
    pub fn plain<E: Pod + Wire>(&self, name: &str) -> Result<Vec<(usize, Cow<'a, [E]>)>> {
        let read = |(origin, part)| match bytemuck::try_cast_slice(part) {
            Ok(items) => (origin, Cow::Borrowed(items)),
            Err(_) => (origin, Cow::Owned(bytemuck::pod_collect_to_vec(part))),
        };
        Ok(self.parts(self.typed::<E>(name, Form::Plain)?).map(read).collect())
    }

    /// Returns how the group has changed since the value or the parts called `name` were written, oldest change
    /// first. There is always at least one change. Read-only data may have been written by an earlier checkpoint,
    /// and so may have more than the other data. Local.
    #[track_caller]
    pub fn successions(&self, name: &str) -> Result<&'a [Succession]> {
        Ok(&self.manifest.successions[self.section(name)?.epoch..])
    }

    /// For a container: how many members wrote a part of `name`.
    #[track_caller]
    pub(crate) fn writers(&self, name: &str) -> Result<usize> {
        let (section, changes) = (self.section(name)?, self.successions(name)?);
        Ok(if section.parts == changes[0].old_locations() { section.parts } else { 0 })
    }

    /// For a container: what this member has `read` of its parts, if no member found a fault.
    /// Checksums stop damage, so only a faulty program's file has one. Collective.
    #[track_caller]
    pub(crate) fn checked<T>(&self, read: Result<Option<T>>) -> Result<T> {
        let read = read.and_then(|value| {
            let name = self.prefix.trim_end_matches('/');
            value.ok_or_else(|| {
                Error::new(
                    ErrorKind::Io,
                    format!("the parts of {name:?} in the checkpoint do not fit together"),
                )
            })
        });
        self.group
            .first_error(read)?
            .map_err(|error| on_every_member(error.kind(), error.to_string()).with_source(error))
    }

    fn parts(&self, section: &Section) -> impl Iterator<Item = (usize, &'a [u8])> {
        let own = self.parts.range((section.id, 0)..(section.id, section.parts));
        own.map(|((_, origin), part)| (*origin, &part[..]))
    }

    #[track_caller]
    fn section(&self, name: &str) -> Result<&'a Section> {
        let name = format!("{}{name}", self.prefix);
        match self.manifest.sections.iter().find(|section| section.name == name) {
            Some(section) => Ok(section),
            None => Err(Error::misuse(format!(
                "the checkpoint has no {name:?}, only {:?}",
                Vec::from_iter(self.manifest.sections.iter().map(|section| &section.name))
            ))),
        }
    }

    #[track_caller]
    fn typed<T: Wire>(&self, name: &str, wanted: Form) -> Result<&'a Section> {
        let section @ Section { name, form, .. } = self.section(name)?;
        if !wanted.fits::<T>(form) {
            let wanted = wanted.of::<T>();
            return Err(Error::misuse(format!(
                "the checkpoint has {name:?} as `{form}`, but `{wanted}` was asked for"
            )));
        }
        Ok(section)
    }
}

impl fmt::Debug for Restore<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Restore").field(&self.manifest.number).finish()
    }
}
