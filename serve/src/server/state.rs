//! Saves the named data at a clean stop, and loads it at the next start, on any number of ranks.
//!
//! The file is in armi's saved format. Its section `catalog` has the name, the version and the form of each array and
//! table. A section `data N` then has the pieces of the Nth, in order.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use armi::{Error, ErrorKind, Group, Result};
use pcontainers::saved::{Reader, Writer};
use rustix::fs::{FlockOperation, flock};
use rustix::io::Errno;

use super::store::Store;
use crate::data::{Data, Form, Part};

/// It changes when the sections do.
const KIND: &str = "armi-serve data 1";

/// The name, the version and the form.
pub(super) type Entry = (String, String, Form);

fn file_in(folder: &Path) -> PathBuf {
    folder.join("data.armi")
}

/// Collective. Each entry comes with its number in the store.
pub(super) fn save(
    group: &Group,
    folder: &Path,
    store: &Store,
    entries: Vec<(u64, Entry)>,
) -> Result<()> {
    let (numbers, entries): (Vec<u64>, Vec<Entry>) = entries.into_iter().unzip();
    let mut file = Writer::create(group, file_in(folder), KIND)?;
    file.value("catalog", &entries)?;
    for (at, number) in numbers.into_iter().enumerate() {
        let (part, mut fault) = (store.get(number).map_err(Error::other)?, Ok(()));
        let pieces = (0..part.size().pieces)
            .map_while(|piece| part.piece(piece).map_err(|cause| fault = Err(cause)).ok());
        file.items::<Vec<u8>>(&format!("data {at}"), pieces)?;
        group.first_error(fault)?.map_err(Error::other)?;
    }
    file.commit()
}

/// What rank 0 finds out about the folder. Collective.
fn on_first_rank<T>(
    group: &Group,
    folder: &Path,
    look: impl FnOnce() -> io::Result<T>,
) -> Result<Option<T>> {
    let found = (group.rank() == 0).then(look).transpose().map_err(|cause| cause.to_string());
    group.first_error(found)?.map_err(|cause| {
        Error::new(ErrorKind::Setup, format!("--state {}: {cause}", folder.display()))
            .on_every_member()
    })
}

/// Makes the folder if there is none, and keeps other servers out of it while the result lives. Collective.
pub(super) fn lock(group: &Group, folder: &Path) -> Result<Option<File>> {
    on_first_rank(group, folder, || {
        std::fs::create_dir_all(folder)?;
        let file = File::create(folder.join("server.lock"))?;
        match flock(&file, FlockOperation::NonBlockingLockExclusive) {
            Err(Errno::WOULDBLOCK) => Err(io::Error::other("another server is using this folder")),
            // Some network file systems have no locks.
            _ => Ok(file),
        }
    })
}

/// Collective. The name and the version of each, with the data.
pub(super) fn load(group: &Group, folder: &Path) -> Result<Vec<(String, String, Data)>> {
    let path = file_in(folder);
    let exists = group.broadcast(0, on_first_rank(group, folder, || path.try_exists())?)?;
    // It is too late to find this out at the stop.
    pcontainers::io::check_writable(group, &path)?;
    if !exists {
        return Ok(Vec::new());
    }
    let (file, mut all) = (Reader::open(group, &path, KIND)?, Vec::new());
    for (at, (name, version, form)) in file.value::<Vec<Entry>>("catalog")?.into_iter().enumerate()
    {
        let mut part = Part::new(&form, 0, false);
        file.for_each(&format!("data {at}"), |piece: Vec<u8>| {
            if let Some(cause) = part.as_mut().ok().and_then(|part| part.append(&piece).err()) {
                part = Err(cause);
            }
        })?;
        let part = group.first_error(part)?.map_err(|cause| file.error(cause))?;
        all.push((name, version, Data::new(group, form, part)?));
    }
    Ok(all)
}
