//! Finds reads of a local piece while this location's writes to the object have not been fenced.
//!
//! The other locations run the same program, so their writes are on their way too, and the read sees only
//! some of them. A read becomes a warning at the next collective. Until then the program may still show that it
//! knows what it does: by waiting for calls in its own way, or by fencing what it has changed in place.

use std::collections::{BTreeMap, BTreeSet};

use super::Warning;
use crate::error::Site;

/// The ids of a group and of one of its objects.
type ObjectKey = (u64, u64);

struct Writes {
    first: Site,
    /// The members that have been sent writes. `None` stands for writes that only a fence completes.
    to: BTreeSet<Option<usize>>,
}

struct Read {
    object: ObjectKey,
    is_mutable: bool,
    written_at: Site,
}

#[derive(Default)]
pub(crate) struct Unfenced {
    writes: BTreeMap<ObjectKey, Writes>,
    reads: BTreeMap<Site, Read>,
    /// Lines that have had their warning, or have turned out to be a part of the program's own waiting.
    settled: BTreeSet<Site>,
    /// Since the last fence, the program has waited for calls in its own way.
    is_muted: bool,
}

impl Unfenced {
    pub fn write(&mut self, object: ObjectKey, to: Option<usize>, site: Site) {
        if !self.is_muted {
            let new = || Writes { first: site, to: BTreeSet::new() };
            let writes = self.writes.entry(object).or_insert_with(new);
            if writes.to.is_empty() {
                writes.first = site;
            }
            writes.to.insert(to);
        }
    }

    /// Calls keep their order, so a reply shows that the earlier writes to that member have run. The entry
    /// stays, so that calls which alternate do not allocate.
    pub fn ask(&mut self, object: ObjectKey, to: usize) {
        if let Some(writes) = self.writes.get_mut(&object) {
            writes.to.remove(&Some(to));
        }
    }

    pub fn has_writes(&self, object: ObjectKey) -> bool {
        self.writes.get(&object).is_some_and(|writes| !writes.to.is_empty())
    }

    pub fn read(&mut self, object: ObjectKey, is_mutable: bool, site: Site) {
        if let Some(writes) = self.writes.get(&object)
            && !writes.to.is_empty()
            && !self.settled.contains(&site)
        {
            self.reads.entry(site).or_insert(Read { object, is_mutable, written_at: writes.first });
        }
    }

    pub fn mute(&mut self) {
        self.is_muted = true;
        self.writes.clear();
        self.settled.extend(std::mem::take(&mut self.reads).into_keys());
    }

    /// A program may change its own piece in place, call the others, and then fence it all.
    pub fn begin_fence(&mut self, covers: impl Fn(u64) -> bool) {
        self.reads.retain(|_, read| !(read.is_mutable && covers(read.object.0)));
    }

    pub fn end_fence(&mut self, covers: impl Fn(u64) -> bool) {
        self.is_muted = false;
        self.writes.retain(|&(group, _), _| !covers(group));
    }

    pub fn forget(&mut self, object: ObjectKey) {
        self.writes.remove(&object);
    }

    pub fn take_warnings(&mut self) -> Vec<Warning> {
        let reads = std::mem::take(&mut self.reads);
        self.settled.extend(reads.keys());
        let warning = |(site, Read { written_at, .. }): (Site, Read)| {
            let text = format!(
                "local data is read at {site}, but the writes made at {written_at} have not been fenced, so some \
                 may be missing. Call `fence()` before the read. A barrier is not enough."
            );
            Warning::at(site, text)
        };
        reads.into_iter().map(warning).collect()
    }
}
