//! Checkpoints on disk.
//!
//! `checkpoint-N.armi` has a manifest and the parts that change. Its read-only parts are in a
//! `read-only-M.armi`, which it takes over from the checkpoint that it pushes out. So those are
//! written twice in a job, and yet the two checkpoints of a folder share no file that could spoil
//! both. A file gets its name only when it is synced and, on a network, has been read back. Old ones
//! are deleted only after that, and only by the job that has the folder's [claim](super::claim).
//!
//! `docs/checkpoint-format.md` gives the format. Any change to it, or to what a container's `snapshot`
//! writes, needs a new version.

use std::cell::{LazyCell, RefCell};
use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use armi::{Error, ErrorKind, Group, Result};

use super::claim::{Claim, job_number};
use super::manifest::{Manifest, OnDisk, Section};
use super::parts::{self, Parts};
use super::replicas::ReplicaStore;
use super::{Placement, Succession};
use crate::io::{
    about, drop_cached_pages, everywhere, is_local, on_every_member, revalidate, sync_folder,
};
use crate::saved::{Reader, Writer};

const VERSION: u64 = 1;
const CHECKPOINT: &str = "checkpoint";
const READ_ONLY: &str = "read-only";

pub(super) struct Folder {
    path: PathBuf,
    identity: String,
    /// On rank 0 of the group that last wrote here.
    claim: Option<Claim>,
    /// The claim's folder, on every member.
    drafts: PathBuf,
    /// A file server may store something else than it was sent. A local disk is not read back, since
    /// the bytes would come from the same cache that they were written to.
    reads_back: bool,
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
    pub fn new(path: PathBuf, identity: String) -> Self {
        Folder { path, identity, claim: None, drafts: PathBuf::new(), reads_back: false }
    }

    /// Collective: does `work` on rank 0, and gives all members its failure.
    #[track_caller]
    fn on_root<V: Default>(
        &self,
        group: &Group,
        work: impl FnOnce() -> io::Result<V>,
    ) -> Result<V> {
        let outcome = if group.rank() == 0 { work() } else { Ok(V::default()) };
        everywhere(group, outcome.map_err(|cause| self.failure(cause)))
    }

    fn failure(&self, cause: io::Error) -> Error {
        let message = if self.path.as_os_str().is_empty() {
            "the path of the checkpoint folder is empty".to_owned()
        } else {
            about(&self.path, format_args!("cannot keep checkpoints in this folder: {cause}"))
        };
        Error::new(ErrorKind::Io, message).with_source(cause)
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
        let list = || {
            revalidate(&self.path);
            fs::create_dir_all(&self.path).and_then(|()| self.numbers_here(CHECKPOINT))
        };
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

    /// Collective: lets any of the members take over the claim that one of them has for this job.
    #[track_caller]
    pub fn share_claim(&self, group: &Group) -> Result<()> {
        job_number(group, &self.path).map(drop)
    }

    /// Collective: makes sure that this job may write here. If others may have written since its last
    /// checkpoint, returns the folder's highest number, and otherwise 0.
    #[track_caller]
    pub fn claim(&mut self, group: &Group) -> Result<u64> {
        let job = job_number(group, &self.path)?;
        let mut new = None;
        let found = self.on_root(group, || {
            let (claim, is_new) = match &self.claim {
                Some(claim) if claim.is_held() => (claim, false),
                _ => (&*new.insert(Claim::take(&self.path, job)?), true),
            };
            let is_remote = !is_local(&File::open(claim.drafts())?);
            Ok(Some((OsString::from(claim.drafts()), is_remote, is_new)))
        })?;
        let (drafts, is_remote, is_new) = group.broadcast(0, found)?;
        (self.drafts, self.reads_back) = (drafts.into(), is_remote);
        if !is_new {
            return Ok(0);
        }
        let highest = self.check_identity(group)?;
        self.claim = new;
        Ok(highest)
    }

    /// Collective: checks that no checkpoint is another program's, and returns the highest number.
    #[track_caller]
    fn check_identity(&self, group: &Group) -> Result<u64> {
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
        let still_opens = |number| self.open(group, READ_ONLY, number).map(|file| file.is_ok());
        let read_only = match &earlier[..] {
            _ if ids.is_empty() => (ids, number),
            [older, _] if older.read_only.0 == ids && still_opens(older.read_only.1)? => {
                older.read_only.clone()
            }
            _ => self.write_file(group, READ_ONLY, manifest, &constant).map(|()| (ids, number))?,
        };
        let previous = earlier.last().cloned();
        manifest.on_disk = previous.into_iter().chain([OnDisk { number, read_only }]).collect();
        self.write_file(group, CHECKPOINT, manifest, &changing)?;
        self.on_root(group, || self.delete_older_than(number, &manifest.on_disk))
    }

    #[track_caller]
    fn write_file(&self, group: &Group, kind: &str, of: &Manifest, parts: &Parts) -> Result<()> {
        let name = file_name(kind, of.number);
        let draft = self.drafts.join(&name);
        let mut file = Writer::create(group, &draft, kind)?;
        file.value("label", &(VERSION, self.identity.clone()))?;
        if kind == CHECKPOINT {
            file.value("manifest", of)?;
        }
        parts::write(&mut file, parts)?;
        file.commit()?;
        self.publish(group, kind, &draft, &self.path.join(name))
    }

    /// Collective: gives a finished draft its name, unless it reads back damaged.
    #[track_caller]
    fn publish(&self, group: &Group, kind: &str, draft: &Path, name: &Path) -> Result<()> {
        if self.reads_back
            && let Err(damage) = unless_lost(read_back(group, draft, kind))?
        {
            self.on_root(group, || fs::remove_file(draft))?;
            let cause = format!("it did not read back as it was written: {damage}");
            return Err(on_every_member(ErrorKind::Io, about(name, cause)));
        }
        self.on_root(group, || fs::rename(draft, name).and_then(|()| sync_folder(&self.path)))
    }

    /// Newer ones are those of a job that has taken over while this one was stalled.
    fn delete_older_than(&self, written: u64, kept: &[OnDisk]) -> io::Result<()> {
        for kind in [CHECKPOINT, READ_ONLY] {
            let its_number =
                |of: &OnDisk| if kind == CHECKPOINT { of.number } else { of.read_only.1 };
            let unwanted = &self.numbers_here(kind)? - &kept.iter().map(its_number).collect();
            for &number in unwanted.range(..written) {
                fs::remove_file(self.path.join(file_name(kind, number)))?;
            }
        }
        Ok(())
    }

    /// Collective: puts the newest sound checkpoint in the replica stores of `team`, given as ranks of
    /// `all`. Returns its manifest, and the folder's highest number.
    #[track_caller]
    pub fn read(
        &self,
        all: &Group,
        team: &[usize],
        replicas: &RefCell<ReplicaStore>,
    ) -> Result<(Option<Manifest>, u64)> {
        let (numbers, mut damage) = (self.numbers(all)?, Vec::new());
        for &number in numbers.iter().rev() {
            let file = self.open(all, CHECKPOINT, number)?;
            let read = file.and_then(|file| self.read_checkpoint(all, &file, number, team));
            match unless_lost(read)? {
                Err(error) => damage.push(error.to_string()),
                Ok((manifest, parts)) => {
                    for cause in damage.iter().filter(|_| all.rank() == 0) {
                        eprintln!("armi: warning: {cause}; falling back to an older checkpoint");
                    }
                    replicas.borrow_mut().copies.extend(parts);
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
    ) -> Result<(Manifest, Parts)> {
        let mut manifest: Manifest = file.value("manifest")?;
        if manifest.number != number || !manifest.is_sound() {
            return Err(file.error("its manifest does not fit itself or the file's name"));
        }
        // Nothing says that the files of the checkpoint before it are still sound.
        manifest.on_disk.retain(|entry| entry.number == number);
        let last = LazyCell::new(|| {
            let world_ranks = Vec::from_iter(team.iter().map(|&rank| all.world_rank(rank)));
            Succession::new(&manifest.team.to_vec(), &world_ranks, Placement::Rebalance)
        });
        let reader_of = |section: &Section, origin: usize| {
            let heir = manifest.heir(section, origin).and_then(|heir| last.heir(heir));
            team[heir.unwrap_or(origin % team.len())]
        };
        let (constant, changing): (Vec<_>, _) =
            manifest.sections.iter().partition(|it| it.is_read_only);
        let mut parts = parts::read(all, file, &changing, reader_of)?;
        if !constant.is_empty() {
            let entry = manifest.on_disk.first();
            let entry =
                entry.ok_or_else(|| file.error("it names no file for its read-only parts"))?;
            let file = self.open(all, READ_ONLY, entry.read_only.1)??;
            parts.extend(parts::read(all, &file, &constant, reader_of)?);
        }
        drop(last);
        Ok((manifest, parts))
    }
}

/// Collective: checks every block of a file, as the server has it, against its checksum.
#[track_caller]
fn read_back(group: &Group, path: &Path, kind: &str) -> Result<()> {
    if let Ok(file) = File::open(path) {
        drop_cached_pages(&file);
    }
    let file = Reader::open(group, path, kind)?;
    file.for_each("label", |_: (u64, String)| ())?;
    if kind == CHECKPOINT {
        file.for_each("manifest", |_: Manifest| ())?;
    }
    parts::verify(&file)
}

#[cfg(test)]
mod tests {
    use std::rc::Rc;

    use armi::Runtime;

    use super::*;

    #[test]
    fn a_file_that_reads_back_damaged_does_not_get_its_name() -> Result<()> {
        let dir = tempfile::tempdir()?;
        let [draft, name] = ["draft", "name"].map(|name| dir.path().join(name));
        let folder = || Folder { reads_back: true, ..Folder::new(dir.path().into(), "job".into()) };
        Runtime::threads(2).run(|world| {
            let folder = Folder { drafts: dir.path().into(), ..folder() };
            let parts = vec![(((0, 0), world.rank()), Rc::new(vec![7; 20]))];
            folder.write_file(world, CHECKPOINT, &Manifest::default(), &parts)
        })?;
        let sound = fs::read(dir.path().join(file_name(CHECKPOINT, 0)))?;
        Runtime::threads(1).run(|world| {
            for at in (0..sound.len()).step_by(11) {
                let mut bytes = sound.clone();
                bytes[at] ^= 1;
                fs::write(&draft, bytes)?;
                let error = folder().publish(world, CHECKPOINT, &draft, &name).unwrap_err();
                assert!(error.to_string().contains("did not read back"), "{error}");
                assert!(!name.exists() && !draft.exists());
            }
            Ok(())
        })?;
        Ok(())
    }
}
