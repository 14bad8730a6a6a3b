//! Writing objects into a checkpoint.

use std::cell::RefCell;
use std::fmt;
use std::rc::Rc;

use armi::{Error, Group, Result, Wire};
use bytemuck::Pod;
use serde::Serialize;

use super::Snapshot;
use super::manifest::{Form, Key, Manifest, Section};
use super::replicas::{PIECE, ReplicaSender, ReplicaStore};
use crate::saved::append_item;

/// A checkpoint that is being written: see [`Store::checkpoint`](super::Store::checkpoint). [`Snapshot`] has an
/// example.
///
/// All members must add the same names in the same order.
pub struct Checkpoint<'a> {
    pub(super) group: &'a Group,
    pub(super) manifest: Manifest,
    /// The sections of the last checkpoint that this one can share.
    pub(super) earlier: &'a [Section],
    pub(super) targets: PartTargets<'a>,
    /// The names of the objects that are being saved, each with a slash.
    pub(super) prefix: String,
    pub(super) is_read_only: bool,
    /// Whether the parts of the `earlier` sections are still in memory.
    pub(super) has_earlier_parts: bool,
}

/// Where this member's parts go.
#[derive(Clone, Copy)]
pub(super) struct PartTargets<'a> {
    pub replicas: &'a RefCell<ReplicaStore>,
    pub sender: &'a ReplicaSender,
    pub partner: Option<usize>,
}

/// Both copies of a part, as they grow.
struct Part<'a> {
    targets: PartTargets<'a>,
    key: Key,
    own: Vec<u8>,
}

impl Part<'_> {
    #[track_caller]
    fn append(&mut self, bytes: &[u8]) {
        for piece in bytes.chunks(PIECE) {
            self.own.extend_from_slice(piece);
            if let Some(partner) = self.targets.partner {
                self.targets.sender.append(partner, self.key, piece);
            }
        }
    }

    #[track_caller]
    fn pack<T: Wire>(mut self, items: impl IntoIterator<Item: Serialize>) -> Result<()> {
        let (mut bytes, mut count) = (Vec::new(), 0_u64);
        for item in items {
            append_item::<T>(&mut bytes, &item, count == 0)?;
            count += 1;
            if bytes.len() >= PIECE / 2 {
                self.append(&bytes);
                bytes.clear();
            }
        }
        bytes.extend(count.to_le_bytes());
        self.append(&bytes);
        self.end();
        Ok(())
    }

    #[track_caller]
    fn end(self) {
        if let Some(partner) = self.targets.partner {
            self.targets.sender.end(partner, self.key);
        }
        self.targets.replicas.borrow_mut().copies.insert(self.key, Rc::new(self.own));
    }
}

impl<'a> Checkpoint<'a> {
    /// The group whose objects are saved. Local.
    pub fn group(&self) -> &'a Group {
        self.group
    }

    /// Adds an object under `name`. Collective; waits.
    #[track_caller]
    pub fn save(&mut self, name: &str, object: &impl Snapshot) -> Result<()> {
        let _operation = armi::operation("Checkpoint::save");
        let outer = self.prefix.len();
        self.prefix = self.new_name(name)? + "/";
        let saved = object.snapshot(self);
        self.prefix.truncate(outer);
        saved
    }

    /// Adds an object that never changes. It is copied only once: later checkpoints that add the same name in this
    /// way share that copy. Collective; waits.
    ///
    /// A [disk-only](super::Store::disk_only) store has no copy to share. It packs the object each time,
    /// but does not write it again while the folder has it.
    #[track_caller]
    pub fn save_read_only(&mut self, name: &str, object: &impl Snapshot) -> Result<()> {
        let _operation = armi::operation("Checkpoint::save_read_only");
        let prefix = self.new_name(name)? + "/";
        let earlier = self.earlier.iter().filter(|section| section.name.starts_with(&prefix));
        if self.has_earlier_parts
            && earlier.clone().count() > 0
            && earlier.clone().all(|section| section.is_read_only)
        {
            self.manifest.sections.extend(earlier.cloned());
            return Ok(());
        }
        let outer = std::mem::replace(&mut self.is_read_only, true);
        let saved = self.save(name, object);
        self.is_read_only = outer;
        saved
    }

    /// Adds a value that is the same on all members. Only the value of rank 0 is kept. Collective; does not wait.
    #[track_caller]
    pub fn value<V: Wire>(&mut self, name: &str, value: &V) -> Result<()> {
        let _operation = armi::operation("Checkpoint::value");
        let key = self.add_section(name, Form::Value.of::<V>(), 1)?;
        if self.group.rank() == 0 { self.begin(key, 0).pack::<V>([value]) } else { Ok(()) }
    }

    /// Adds this member's own `items`, to be read back as `T`. They may be of any type that serialises as `T` does,
    /// such as `&T`. Collective; does not wait.
    #[track_caller]
    pub fn items<T: Wire>(
        &mut self,
        name: &str,
        items: impl IntoIterator<Item: Serialize>,
    ) -> Result<()> {
        let _operation = armi::operation("Checkpoint::items");
        let key = self.add_section(name, Form::Items.of::<T>(), self.group.size())?;
        self.begin(key, 0).pack::<T>(items)
    }

    /// Adds this member's own plain data, which is the `slices` joined end to end. It is copied at the speed of
    /// `memcpy`. Collective; does not wait.
    #[track_caller]
    pub fn plain<'s, E: Pod + Wire>(
        &mut self,
        name: &str,
        slices: impl IntoIterator<Item = &'s [E]>,
    ) -> Result<()> {
        let _operation = armi::operation("Checkpoint::plain");
        let key = self.add_section(name, Form::Plain.of::<E>(), self.group.size())?;
        let slices: Vec<&[u8]> = slices.into_iter().map(bytemuck::cast_slice).collect();
        let mut part = self.begin(key, slices.iter().map(|slice| slice.len()).sum());
        for slice in slices {
            part.append(slice);
        }
        part.end();
        Ok(())
    }

    /// For a container: checks that it is on the group of the checkpoint.
    #[track_caller]
    pub(crate) fn check_group(&self, group: &Group) -> Result<()> {
        if group != self.group {
            let name = self.prefix.trim_end_matches('/');
            return Err(Error::misuse(format!("{name:?} is on another group than the checkpoint")));
        }
        Ok(())
    }

    #[track_caller]
    fn new_name(&self, name: &str) -> Result<String> {
        let full = format!("{}{name}", self.prefix);
        let is_taken = |section: &Section| {
            section.name.strip_prefix(&full).is_some_and(|rest| matches!(rest.get(..1), Some("/")))
                || section.name == full
        };
        if name.contains('/') {
            return Err(Error::misuse(format!("the name {name:?} in a checkpoint has a slash")));
        } else if self.manifest.sections.iter().any(is_taken) {
            return Err(Error::misuse(format!("the checkpoint has {full:?} already")));
        }
        Ok(full)
    }

    /// Returns the key of this member's part.
    #[track_caller]
    fn add_section(&mut self, name: &str, form: String, parts: usize) -> Result<Key> {
        let (name, is_read_only) = (self.new_name(name)?, self.is_read_only);
        let Manifest { number, successions, sections, .. } = &mut self.manifest;
        let epoch = successions.len();
        // Read-only data that is packed again keeps its id, by which the folder knows that it has it.
        let is_same = |old: &&Section| {
            old.is_read_only && (&old.name, &old.form, old.epoch) == (&name, &form, epoch)
        };
        let same =
            self.earlier.iter().filter(|_| is_read_only && !self.has_earlier_parts).find(is_same);
        let id = same.map_or((*number, sections.len()), |old| old.id);
        sections.push(Section { name, form, id, parts, epoch, is_read_only });
        Ok((id, self.group.rank()))
    }

    #[track_caller]
    fn begin(&self, key: Key, capacity: usize) -> Part<'a> {
        if let Some(partner) = self.targets.partner {
            self.targets.sender.begin(partner, key, capacity);
        }
        let own = self.targets.replicas.borrow_mut().empty_buffer(key, capacity);
        Part { targets: self.targets, key, own }
    }
}

impl fmt::Debug for Checkpoint<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Checkpoint").field(&self.manifest.number).finish()
    }
}
