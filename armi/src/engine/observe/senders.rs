//! Remembers which line sent each method's calls, since a message does not say.
//!
//! All locations run one program, so the line that a location used last for a method and an object is
//! most likely the one that the others use for the calls that it receives.

use std::collections::BTreeMap;

use super::record::MethodKey;
use crate::engine::user_call::is_part_of;
use crate::error::Site;

/// Where calls are made.
#[derive(Clone, Copy)]
pub(crate) enum Sender {
    /// The program's own code, or a library that the program has called at this line.
    Program(Site),
    /// A method, on an object that was made at this line.
    Method(Site),
}

/// The user's latest lines for an object.
struct ObjectLines {
    object: (u64, u64),
    latest: Site,
    /// The line that has put calls into the object's cache.
    cached: Option<Site>,
}

#[derive(Default)]
pub(crate) struct Senders {
    methods: BTreeMap<MethodKey, Site>,
    /// By slot, as in a `MethodKey`.
    objects: BTreeMap<u8, ObjectLines>,
}

impl Senders {
    /// Calls on `object` are made at `site`, or with no `method`, put into a cache.
    ///
    /// A container that sends from its cache, or from a method, does so from a line of its own. An earlier
    /// line of the user's then stands for it.
    pub fn add(&mut self, object: (u64, u64), method: Option<u32>, site: Site, sender: Sender) {
        let slot = MethodKey::slot_of(object);
        let known = self.objects.get(&slot).filter(|lines| lines.object == object);
        let cached = known.and_then(|lines| lines.cached);
        let or_users = |users: Site| if is_part_of(users, site) { users } else { site };
        let line = match (cached.filter(|&cached| is_part_of(cached, site)), sender) {
            (Some(cached), _) => cached,
            (None, Sender::Program(line)) => line,
            (None, Sender::Method(made_at)) => {
                or_users(known.map_or(made_at, |lines| lines.latest))
            }
        };
        if let Sender::Program(_) = sender {
            let cached = if method.is_none() { Some(line) } else { cached };
            self.objects.insert(slot, ObjectLines { object, latest: line, cached });
        }
        if let Some(method) = method {
            self.methods.insert(MethodKey::new(method, object), line);
        }
    }

    pub(super) fn line_of(&self, method: MethodKey) -> Option<Site> {
        self.methods.get(&method).copied()
    }

    pub(super) fn finish(self) -> BTreeMap<MethodKey, String> {
        self.methods.into_iter().map(|(method, line)| (method, line.to_string())).collect()
    }
}
