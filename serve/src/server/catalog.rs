//! The names of the data, and the account of its memory.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde_json::Value;

use super::commands::Commands;
use crate::data::Description;
use crate::http::Refusal;
use crate::problem::show_bytes;

const MOST_NAMES: usize = 100_000;
const LONGEST_NAME: usize = 200;

/// The right to a number in the ranks' stores, and to some memory. Dropping it frees both.
pub(super) struct Claim {
    number: u64,
    bytes: u64,
    used: Arc<AtomicU64>,
    commands: Commands,
}

impl Claim {
    pub fn number(&self) -> u64 {
        self.number
    }

    pub fn add(&mut self, bytes: u64) {
        self.bytes += bytes;
        self.used.fetch_add(bytes, SeqCst);
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        self.used.fetch_sub(self.bytes, SeqCst);
        self.commands.free(self.number);
    }
}

/// Data that is whole. It never changes.
pub(super) struct Stored {
    claim: Claim,
    pub description: Description,
    /// It starts with the id of the server's run that made the data, and no other data has it.
    pub version: String,
}

impl Stored {
    pub fn number(&self) -> u64 {
        self.claim.number
    }

    /// As a client is told. It can give this as an input.
    pub fn to_json(&self, name: &str) -> Value {
        let mut shown = self.description.to_json();
        (shown["data"], shown["version"]) = (name.into(), self.version.clone().into());
        shown
    }
}

struct Entry {
    data: Arc<Stored>,
    /// When temporary data was last used. `None` for data that stays.
    used_at: Option<Instant>,
}

pub(super) struct Catalog {
    /// Of this run of the server.
    run: String,
    entries: Mutex<BTreeMap<String, Entry>>,
    commands: Commands,
    next_number: AtomicU64,
    used: Arc<AtomicU64>,
    capacity: u64,
}

impl Catalog {
    pub fn new(run: String, commands: Commands, capacity: u64, first_number: u64) -> Self {
        Self {
            run,
            entries: Mutex::default(),
            commands,
            next_number: first_number.into(),
            used: Arc::default(),
            capacity,
        }
    }

    pub fn check_name(name: &str) -> Result<(), Refusal> {
        let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c));
        match is_plain && (1..=LONGEST_NAME).contains(&name.len()) && !name.starts_with('.') {
            true => Ok(()),
            false => Err(Refusal::bad_request(format_args!(
                "a name has 1 to {LONGEST_NAME} ASCII letters, digits, `.`, `_` and `-`, and does not start with `.`"
            ))),
        }
    }

    pub fn used_bytes(&self) -> u64 {
        self.used.load(SeqCst)
    }

    pub fn free_bytes(&self) -> u64 {
        self.capacity.saturating_sub(self.used_bytes())
    }

    /// Fails unless `what` can have so many more bytes, and a name. A running job needs `job_bytes`.
    pub fn check_room(&self, what: &str, bytes: u64, job_bytes: u64) -> Result<(), Refusal> {
        let free = self.free_bytes().saturating_sub(job_bytes);
        if bytes > free {
            let [needed, free, all] = [bytes, free, self.capacity].map(show_bytes);
            let beside = if job_bytes > 0 { " beside the running job" } else { "" };
            return Err(Refusal::memory(format_args!(
                "{what} needs {needed} of memory, but {free} of {all} is free{beside}"
            )));
        }
        match self.entries.lock().len() < MOST_NAMES {
            true => Ok(()),
            false => Err(Refusal::memory(format_args!(
                "the server has {MOST_NAMES} arrays and tables: delete some"
            ))),
        }
    }

    /// A new number, or the given one.
    pub fn claim(&self, number: Option<u64>) -> Claim {
        let number = number.unwrap_or_else(|| self.next_number.fetch_add(1, SeqCst));
        Claim { number, bytes: 0, used: self.used.clone(), commands: self.commands.clone() }
    }

    /// Gives the claim's data a name, which other data loses. `version` is for data that an earlier run has saved.
    pub fn insert(
        &self,
        name: String,
        mut claim: Claim,
        description: Description,
        version: Option<String>,
        is_temporary: bool,
    ) -> Value {
        self.used.fetch_add(description.bytes(), SeqCst);
        self.used.fetch_sub(std::mem::replace(&mut claim.bytes, description.bytes()), SeqCst);
        let version = version.unwrap_or_else(|| format!("{}-{}", self.run, claim.number));
        let data = Arc::new(Stored { claim, description, version });
        let shown = data.to_json(&name);
        self.entries.lock().insert(name, Entry { data, used_at: is_temporary.then(Instant::now) });
        shown
    }

    /// The data of this name. If a `version` is given, it must still be that.
    pub fn find(&self, name: &str, version: Option<&str>) -> Result<Arc<Stored>, Refusal> {
        Self::check_name(name)?;
        let mut entries = self.entries.lock();
        match (entries.get_mut(name), version) {
            (Some(entry), _) if version.is_none_or(|version| version == entry.data.version) => {
                entry.used_at = entry.used_at.map(|_| Instant::now());
                Ok(entry.data.clone())
            }
            (None, Some(version)) if !version.starts_with(&self.run) => {
                Err(Refusal::gone(format_args!(
                    "the data {name:?} is from before a restart of the server, and is gone"
                )))
            }
            (Some(_), _) => Err(Refusal::gone(format_args!(
                "the name {name:?} has been given to other data since"
            ))),
            (None, _) => Err(Refusal::not_found(format_args!(
                "there is no data called {name:?}: it was never made, was deleted, has expired, or is from before a restart"
            ))),
        }
    }

    pub fn remove(&self, name: &str, version: Option<&str>) -> Result<(), Refusal> {
        let found = self.find(name, version)?;
        let mut entries = self.entries.lock();
        if entries.get(name).is_some_and(|entry| Arc::ptr_eq(&entry.data, &found)) {
            entries.remove(name);
        }
        Ok(())
    }

    /// The data that is not temporary.
    pub fn named(&self) -> Vec<(String, Arc<Stored>)> {
        let entries = self.entries.lock();
        entries
            .iter()
            .filter(|(_, entry)| entry.used_at.is_none())
            .map(|(name, entry)| (name.clone(), entry.data.clone()))
            .collect()
    }

    /// Forgets the temporary data that nothing holds, and that nobody has used for so long.
    pub fn expire(&self, age: Duration) {
        self.entries.lock().retain(|_, entry| {
            Arc::strong_count(&entry.data) > 1 || entry.used_at.is_none_or(|at| at.elapsed() < age)
        });
    }
}
