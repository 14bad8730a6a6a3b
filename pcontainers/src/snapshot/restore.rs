//! Reading objects back from a checkpoint.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;
use std::rc::Rc;

use armi::{Error, Group, Plain, Result, Wire, codec};
use bytemuck::Pod;

use super::manifest::{Form, Key, Manifest, Section};
use super::{Snapshot, Succession};

/// A checkpoint that is being restored: see [`Store::restore`](super::Store::restore).
///
/// Each saved part is handed to exactly one member: the one that wrote it, or the newcomer in its
/// place, or else any. The parts that one member wrote for one object stay together.
#[derive(Clone)]
pub struct Restore<'a> {
    pub(super) group: &'a Group,
    pub(super) manifest: &'a Manifest,
    /// The rank that each part is handed to.
    pub(super) keepers: &'a BTreeMap<Key, usize>,
    pub(super) copies: &'a BTreeMap<Key, Rc<Vec<u8>>>,
    pub(super) prefix: String,
}

/// The items of a part, which ends with their number.
fn unpack<T: Wire>(part: &[u8], mut f: impl FnMut(T)) -> Result<()> {
    let (mut bytes, count) = part.split_at(part.len().saturating_sub(size_of::<u64>()));
    for _ in 0..codec::from_bytes::<u64>(count)? {
        f(codec::take(&mut bytes)?);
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
        T::restore(&self.within(name))
    }

    /// What the object `name` saved, for a function such as
    /// [`PMap::restore_with_partitioner`](crate::PMap::restore_with_partitioner). Local.
    pub fn within(&self, name: &str) -> Self {
        Restore { prefix: format!("{}{name}/", self.prefix), ..self.clone() }
    }

    /// A value that all members shared.
    ///
    /// Collective; waits.
    #[track_caller]
    pub fn shared<V: Wire>(&self, name: &str) -> Result<V> {
        let section = self.typed(name, Form::Shared.of::<V>())?;
        let own = self.parts(section).next().map(|(_, part)| Plain(part.to_vec()));
        let part = self.group.broadcast(self.keepers[&(section.id, 0)], own)?;
        codec::take(&mut &part[..])
    }

    /// The items of each part that is handed to this member, after the rank that wrote it. Local.
    #[track_caller]
    pub fn items<T: Wire>(&self, name: &str) -> Result<Vec<(usize, Vec<T>)>> {
        let read = |(origin, part)| {
            let mut items = Vec::new();
            unpack(part, |item| items.push(item)).map(|()| (origin, items))
        };
        self.parts(self.typed(name, Form::Items.of::<T>())?).map(read).collect()
    }

    /// Calls `f` on each of the same items, and keeps none. Local.
    #[track_caller]
    pub fn for_each<T: Wire>(&self, name: &str, mut f: impl FnMut(T)) -> Result<()> {
        let section = self.typed(name, Form::Items.of::<T>())?;
        self.parts(section).try_for_each(|(_, part)| unpack(part, &mut f))
    }

    /// The plain data of each part that is handed to this member, after the rank that wrote it.
    /// Local.
    #[track_caller]
    pub fn plain<E: Pod + Wire>(&self, name: &str) -> Result<Vec<(usize, Cow<'a, [E]>)>> {
        let read = |(origin, part)| match bytemuck::try_cast_slice(part) {
            Ok(items) => (origin, Cow::Borrowed(items)),
            Err(_) => (origin, Cow::Owned(bytemuck::pod_collect_to_vec(part))),
        };
        Ok(self.parts(self.typed(name, Form::Plain.of::<E>())?).map(read).collect())
    }

    /// The changes of group since the value or the parts `name` were written, oldest first. There is
    /// at least one, and read-only data has seen more than the rest. Local.
    #[track_caller]
    pub fn successions(&self, name: &str) -> Result<&'a [Succession]> {
        Ok(&self.manifest.successions[self.section(name)?.epoch..])
    }

    fn parts(&self, section: &Section) -> impl Iterator<Item = (usize, &'a [u8])> {
        let own = section.keys().filter(|key| self.keepers[key] == self.group.rank());
        own.map(|key| (key.1, &self.copies[&key][..]))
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
    fn typed(&self, name: &str, wanted: String) -> Result<&'a Section> {
        let section @ Section { name, form, .. } = self.section(name)?;
        if *form != wanted {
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
