//! Checkpoints on disk.
//!
//! `checkpoint-N.armi` has a manifest and the parts that change. Its read-only parts are in a
//! `read-only-M.armi`, which it takes over from the checkpoint that it pushes out. So those are
//! written twice in a job, and yet the two checkpoints of a folder share no file that could spoil
//! both. A file gets its name only when it is whole, and old ones are deleted only after that.
//!
//! `docs/checkpoints.md` gives the format. Any change to it, or to what a container's `snapshot`
//! writes, needs a new version.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::PathBuf;
use std::rc::Rc;
use std::{io, iter};

use armi::{Error, Group, Plain, Result};
use serde::{Serialize, Serializer};

use super::manifest::{Key, Manifest, OnDisk, Section};
use super::shelf::Shelf;
use super::{Placement, Succession};
use crate::io::{about, everywhere};
use crate::saved::{Reader, Writer};

const VERSION: u64 = 1;
const CHECKPOINT: &str = "checkpoint";
const READ_ONLY: &str = "read-only";
/// What a killed job leaves half written is in here, where it is safe to delete.
const DRAFTS: &str = ".drafts";
const PIECE: usize = 256 << 10;

type Parts = Vec<(Key, Rc<Vec<u8>>)>;

pub(super) struct Folder {
    pub path: PathBuf,
    pub identity: String,
}

/// Packs as a `Plain<u8>` does.
struct Piece<'a>(&'a [u8]);

impl Serialize for Piece<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(self.0)
    }
}

fn file_name(kind: &str, number: u64) -> String {
    format!("{kind}-{number:08}.armi")
}

/// Sets a file's damage apart from a loss, which is not the file's fault.
fn unless_lost<T>(outcome: Result<T>) -> Result<Result<T>> {
    match outcome {
        Err(error) if !error.lost_ranks().is_empty() => Err(error),
        outcome => Ok(outcome),
    }
}

impl Folder {
    /// Collective: does `work` on rank 0, and gives all members its failure.
    #[track_caller]
    fn on_root<V: Default>(
        &self,
        group: &Group,
        work: impl FnOnce() -> io::Result<V>,
    ) -> Result<V> {
        let outcome = if group.rank() == 0 { work() } else { Ok(V::default()) };
        everywhere(group, outcome.map_err(|cause| about(&self.path, cause)))
    }

    fn numbers_here(&self, kind: &str) -> io::Result<BTreeSet<u64>> {
        let mut numbers = BTreeSet::new();
        for entry in fs::read_dir(&self.path)? {
            let name = entry?.file_name().to_string_lossy().into_owned();
            let digits: String = name.chars().filter(char::is_ascii_digit).collect();
            let is_ours = |&number: &u64| number < 1 << 62 && file_name(kind, number) == name;
            numbers.extend(digits.parse().ok().filter(is_ours));
        }
        Ok(numbers)
    }

    /// Collective: the numbers of the checkpoints. Makes the folder if there is none.
    #[track_caller]
    fn numbers(&self, group: &Group) -> Result<BTreeSet<u64>> {
        let list = || fs::create_dir_all(&self.path).and_then(|()| self.numbers_here(CHECKPOINT));
        let numbers = self.on_root(group, list)?;
        group.broadcast(0, (group.rank() == 0).then_some(numbers))
    }

    /// Collective: a file, or its damage. One of another version or program is an error.
    #[track_caller]
    fn open(&self, group: &Group, kind: &str, number: u64) -> Result<Result<Reader>> {
        let opened = Reader::open(group, self.path.join(file_name(kind, number)), kind);
        let opened = opened.and_then(|file| Ok((file.value::<(u64, String)>("label")?, file)));
        match unless_lost(opened)? {
            Ok(((version, _), file)) if version != VERSION => Err(file.error(format!(
                "this checkpoint has version {version}, and this program reads version {VERSION}"
            ))),
            Ok(((_, identity), file)) if identity != self.identity => Err(file.error(format!(
                "this checkpoint is from another program or input: it is of {identity:?}, and this \
                 run is of {:?}. Give another folder, or empty this one",
                self.identity
            ))),
            opened => Ok(opened.map(|(_, file)| file)),
        }
    }

    /// Collective: checks that the folder is nobody else's, and returns its highest number.
    #[track_caller]
    pub fn claim(&self, group: &Group) -> Result<u64> {
        let numbers = self.numbers(group)?;
        for &number in &numbers {
            self.open(group, CHECKPOINT, number).map(drop)?;
        }
        Ok(numbers.last().copied().unwrap_or(0))
    }

    /// Collective: writes a checkpoint, whose `parts` the members bring between them, and notes that
    /// in `manifest`.
    #[track_caller]
    pub fn write(&self, group: &Group, manifest: &mut Manifest, parts: Parts) -> Result<()> {
        let number = manifest.number;
        let earlier = group.broadcast(0, (group.rank() == 0).then(|| manifest.on_disk.clone()))?;
        let sections = manifest.sections.iter().filter(|section| section.is_read_only);
        let ids: Vec<_> = sections.map(|section| section.id).collect();
        let (constant, changing): (Parts, _) =
            parts.into_iter().partition(|it| ids.contains(&it.0.0));
        self.on_root(group, || fs::create_dir_all(self.path.join(DRAFTS)))?;
        let read_only = match &earlier[..] {
            [older, _] if older.read_only.0 == ids => older.read_only.clone(),
            _ if ids.is_empty() => (ids, number),
            _ => self.write_file(group, READ_ONLY, manifest, &constant).map(|()| (ids, number))?,
        };
        let previous = earlier.last().cloned();
        manifest.on_disk = previous.into_iter().chain([OnDisk { number, read_only }]).collect();
        self.write_file(group, CHECKPOINT, manifest, &changing)?;
        self.on_root(group, || self.delete_all_but(&manifest.on_disk))
    }

    #[track_caller]
    fn write_file(&self, group: &Group, kind: &str, of: &Manifest, parts: &Parts) -> Result<()> {
        let name = file_name(kind, of.number);
        let draft = self.path.join(DRAFTS).join(&name);
        let mut file = Writer::create(group, &draft, kind)?;
        file.value("label", &(VERSION, self.identity.clone()))?;
        if kind == CHECKPOINT {
            file.value("manifest", of)?;
        }
        file.items::<(Key, usize)>("parts", parts.iter().map(|(key, part)| (key, part.len())))?;
        let pieces = parts.iter().flat_map(|(_, part)| part.chunks(PIECE));
        file.items::<Plain<u8>>("bytes", pieces.map(Piece))?;
        file.commit()?;
        self.on_root(group, || {
            fs::rename(&draft, self.path.join(&name))?;
            File::open(&self.path)?.sync_all()
        })
    }

    fn delete_all_but(&self, kept: &[OnDisk]) -> io::Result<()> {
        for kind in [CHECKPOINT, READ_ONLY] {
            let its_number =
                |of: &OnDisk| if kind == CHECKPOINT { of.number } else { of.read_only.1 };
            for number in &self.numbers_here(kind)? - &kept.iter().map(its_number).collect() {
                fs::remove_file(self.path.join(file_name(kind, number)))?;
            }
        }
        fs::remove_dir_all(self.path.join(DRAFTS))
    }

    /// Collective: puts the newest sound checkpoint on the shelves of `team`, in which this member
    /// has `rank`. Returns its manifest, and the folder's highest number.
    #[track_caller]
    pub fn read(
        &self,
        all: &Group,
        team: &[usize],
        rank: Option<usize>,
        shelf: &RefCell<Shelf>,
    ) -> Result<(Option<Manifest>, u64)> {
        let (numbers, mut damage) = (self.numbers(all)?, Vec::new());
        for &number in numbers.iter().rev() {
            let file = self.open(all, CHECKPOINT, number)?;
            let read = file.and_then(|file| self.read_checkpoint(all, &file, number, team, rank));
            match unless_lost(read)? {
                Err(error) => damage.push(error.to_string()),
                Ok((manifest, parts)) => {
                    for cause in damage.iter().filter(|_| all.rank() == 0) {
                        eprintln!("armi: warning: {cause}; falling back to an older checkpoint");
                    }
                    shelf.borrow_mut().copies.extend(parts);
                    return Ok((Some(manifest), numbers.last().copied().unwrap_or(0)));
                }
            }
        }
        if damage.is_empty() {
            return Ok((None, 0));
        }
        let cause = format!("no checkpoint here is sound: {}", damage.join("; "));
        Err(Error::other(about(&self.path, cause)))
    }

    #[track_caller]
    fn read_checkpoint(
        &self,
        all: &Group,
        file: &Reader,
        number: u64,
        team: &[usize],
        rank: Option<usize>,
    ) -> Result<(Manifest, Parts)> {
        let mut manifest: Manifest = file.value("manifest")?;
        if manifest.number != number || !manifest.is_sound() {
            return Err(file.error("its manifest does not fit itself or the file's name"));
        }
        // Nothing says that the files of the checkpoint before it are still sound.
        manifest.on_disk.retain(|entry| entry.number == number);
        let last = Succession::new(&manifest.team, team, Placement::Rebalance);
        let is_own = |section: &Section, origin: usize| {
            let heir = manifest.heir(section, origin).and_then(|heir| last.heir(heir));
            rank == Some(heir.unwrap_or(origin % team.len()))
        };
        let (constant, changing): (Vec<_>, _) =
            manifest.sections.iter().partition(|it| it.is_read_only);
        let mut parts = read_parts(all, file, &changing, is_own)?;
        if !constant.is_empty() {
            let entry = manifest.on_disk.first();
            let entry =
                entry.ok_or_else(|| file.error("it names no file for its read-only parts"))?;
            let file = self.open(all, READ_ONLY, entry.read_only.1)??;
            parts.extend(read_parts(all, &file, &constant, is_own)?);
        }
        Ok((manifest, parts))
    }
}

/// Collective: this member's parts of the `sections` that a file holds.
#[track_caller]
fn read_parts(
    all: &Group,
    file: &Reader,
    sections: &[&Section],
    is_own: impl Fn(&Section, usize) -> bool,
) -> Result<Parts> {
    let mut listed = Vec::<(Key, usize)>::new();
    file.for_each_in("parts", iter::once(0..file.count("parts")?), |part| listed.push(part))?;
    let keys = BTreeSet::from_iter(listed.iter().map(|part| part.0));
    let pieces =
        listed.iter().fold(0, |sum: usize, part| sum.saturating_add(part.1.div_ceil(PIECE)));
    if sections.iter().map(|section| section.parts).sum::<usize>() != listed.len()
        || !sections.iter().flat_map(|section| section.keys()).all(|key| keys.contains(&key))
        || pieces != file.count("bytes")?
    {
        return Err(file.error("it lacks parts of the checkpoint"));
    }
    let own = sections.iter().flat_map(|of| of.keys().filter(|key| is_own(of, key.1)));
    let (mut wanted, mut next) = (BTreeSet::from_iter(own), 0);
    let (mut ranges, mut parts) = (Vec::new(), Vec::new());
    for (key, len) in listed {
        let pieces = next..next + len.div_ceil(PIECE);
        next = pieces.end;
        if wanted.remove(&key) {
            ranges.push(pieces);
            // No length is believed before its bytes have come.
            parts.push((key, len, Vec::new()));
        }
    }
    let mut owners =
        (0_usize..).zip(&ranges).flat_map(|(at, pieces)| pieces.clone().map(move |_| at));
    file.for_each_in("bytes", ranges.iter().cloned(), |piece: Plain<u8>| {
        parts[owners.next().expect("a piece that was asked for")].2.extend_from_slice(&piece);
    })?;
    if all.all_reduce(parts.iter().any(|part| part.2.len() != part.1), |a, b| a || b)? {
        return Err(file.error("a part of the checkpoint has another length than is listed"));
    }
    let finish = |(key, _, mut bytes): (Key, usize, Vec<u8>)| {
        bytes.shrink_to_fit();
        (key, Rc::new(bytes))
    };
    Ok(parts.into_iter().map(finish).collect())
}
