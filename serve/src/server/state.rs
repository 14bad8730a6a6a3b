//! Saves the named data at a clean stop, and loads it at the next start, on any number of ranks.
//!
//! The file is in armi's saved format. Its section `catalog` has the name, the version and the form of each array and
//! table. A section `data N` then has the pieces of the Nth, in order.

use std::path::{Path, PathBuf};

use armi::{Error, ErrorKind, Group, Result};
use pcontainers::saved::{Reader, Writer};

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

/// Collective. The name and the version of each, with the data. It makes the folder if there is none.
pub(super) fn load(group: &Group, folder: &Path) -> Result<Vec<(String, String, Data)>> {
    let path = file_in(folder);
    let look = || {
        std::fs::create_dir_all(folder)
            .and_then(|()| path.try_exists())
            .map_err(|cause| cause.to_string())
    };
    let exists = group.broadcast(0, (group.rank() == 0).then(look))?;
    let exists = exists.map_err(|cause| {
        Error::new(ErrorKind::Setup, format!("--state {}: {cause}", folder.display()))
            .on_every_member()
    })?;
    // It is too late to find this out at the stop.
    pcontainers::io::check_writable(group, &path)?;
    if !exists {
        return Ok(Vec::new());
    }
    let (file, mut all) = (Reader::open(group, &path, KIND)?, Vec::new());
    for (at, (name, version, form)) in file.value::<Vec<Entry>>("catalog")?.into_iter().enumerate()
    {
        let mut part = Part::new(&form, 0);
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
