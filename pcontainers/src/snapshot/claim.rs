//! One job's right to write into a folder of checkpoints. It needs no locks, which NFS may lack.
//!
//! The holder has a folder of its own inside `.drafts`, and writes its drafts there. To claim, a job
//! prepares such a folder inside another, and renames that one to `.drafts`. A rename replaces only an
//! empty folder, so of several jobs exactly one succeeds.
//!
//! A claim whose holder has ended is moved out of `.drafts` by its name, which is never used again. So
//! a slow job cannot remove a newer claim by mistake. On the holder's node, `/proc` tells at once that
//! it has ended. Other nodes watch its heartbeat: a file that a thread of the holder keeps changing.
//!
//! A holder that is only stalled may be taken for dead. Its folder is gone then, so it cannot finish
//! another checkpoint, and gets an error. It deletes only checkpoints older than its own last one.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fs::{self, File, OpenOptions};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use armi::{Group, Result};

use crate::io::{Liveness, Owner, revalidate, unique_number};

const DRAFTS: &str = ".drafts";
/// Starts the name of a claim that is on its way into `.drafts`, or out of it.
const IN_TRANSIT: &str = ".drafts-in-transit-";
const HEARTBEAT: &str = "heartbeat";
const BEAT_INTERVAL: Duration = Duration::from_millis(500);
/// A holder on another node has ended if its heartbeat stands still for this long.
const LONGEST_SILENCE: Duration = Duration::from_secs(3);
const POLL_INTERVAL: Duration = Duration::from_millis(20);
/// Another try is needed only when a competing job claims or lets go at the same moment.
const MOST_TRIES: usize = 10;

/// Collective: the number by which the members know their job's claims on `folder`.
///
/// Every location remembers it. So a job can take over its own claim after it has lost rank 0, or
/// from another store.
#[track_caller]
pub(super) fn job_number(group: &Group, folder: &Path) -> Result<u64> {
    thread_local! {
        static JOBS: RefCell<BTreeMap<PathBuf, u64>> = const { RefCell::new(BTreeMap::new()) };
    }
    let folder = std::path::absolute(folder).unwrap_or_else(|_| folder.to_owned());
    let known = JOBS.with_borrow(|jobs| jobs.get(&folder).copied());
    let proposal = (known.is_none(), known.unwrap_or_else(unique_number));
    let (_, job) = group.all_reduce(proposal, Ord::min)?;
    JOBS.with_borrow_mut(|jobs| jobs.insert(folder, job));
    Ok(job)
}

/// Dropping it lets go of the folder.
pub(super) struct Claim {
    own: PathBuf,
    /// The thread ends when the sender is dropped.
    heartbeat: Option<(Sender<()>, JoinHandle<()>)>,
}

impl Claim {
    /// Makes the folder if there is none. Fails if another job is writing there.
    pub fn take(folder: &Path, job: u64) -> io::Result<Self> {
        let folder = std::path::absolute(folder)?;
        fs::create_dir_all(&folder)?;
        let mut tries = 1;
        let mut claim = loop {
            remove_ended_claims(&folder, job)?;
            match Claim::try_once(&folder, job) {
                Err(error) if is_contention(&error) && tries < MOST_TRIES => {
                    // Despite `revalidate`, an NFS 3 client may still believe that `.drafts` is missing.
                    // Trying to create it corrects that. If it succeeds, the empty folder blocks nobody.
                    _ = fs::create_dir(folder.join(DRAFTS));
                    tries += 1;
                }
                outcome => break outcome?,
            }
        };
        let (stop, stopped) = mpsc::channel();
        let path = claim.own.join(HEARTBEAT);
        let thread = thread::Builder::new().name("armi-claim".into()).spawn(move || {
            let mut beats = 0_u64;
            while stopped.recv_timeout(BEAT_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                beats += 1;
                // In place, which needs no free space. Closing sends it to the server.
                let file = OpenOptions::new().write(true).open(&path);
                _ = file.and_then(|mut file| file.write_all(&beats.to_le_bytes()));
            }
        })?;
        claim.heartbeat = Some((stop, thread));
        for entry in fs::read_dir(&folder)?.map_while(io::Result::ok) {
            if entry.file_name().to_string_lossy().starts_with(IN_TRANSIT) {
                remove(&entry.path());
            }
        }
        Ok(claim)
    }

    fn try_once(folder: &Path, job: u64) -> io::Result<Self> {
        let name = format!("{}{job:016x}-{:016x}", Owner::current(), unique_number());
        let prepared = in_transit(folder);
        fs::create_dir_all(prepared.join(&name))
            .and_then(|()| fs::write(prepared.join(&name).join(HEARTBEAT), [0; 8]))
            .and_then(|()| fs::rename(&prepared, folder.join(DRAFTS)))
            .inspect_err(|_| remove(&prepared))?;
        let claim = Claim { own: folder.join(DRAFTS).join(name), heartbeat: None };
        // An earlier holder may have emptied what was prepared.
        File::open(claim.own.join(HEARTBEAT)).map(|_| claim)
    }

    /// False if somebody has taken it over, or has deleted it.
    pub fn is_held(&self) -> bool {
        revalidate(&self.own);
        File::open(self.own.join(HEARTBEAT)).is_ok()
    }

    /// The folder for the holder's drafts.
    pub fn drafts(&self) -> &Path {
        &self.own
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.heartbeat.take() {
            drop(stop);
            _ = thread.join();
        }
        remove(&self.own);
        // This fails if another job has moved in.
        _ = self.own.parent().map(fs::remove_dir);
    }
}

fn in_transit(folder: &Path) -> PathBuf {
    folder.join(format!("{IN_TRANSIT}{:016x}", unique_number()))
}

/// What cannot be removed is left to the next job.
fn remove(path: &Path) {
    _ = fs::remove_dir_all(path).or_else(|_| fs::remove_file(path));
}

fn is_gone(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::StaleNetworkFileHandle)
}

fn is_contention(error: &io::Error) -> bool {
    is_gone(error)
        || matches!(error.kind(), ErrorKind::DirectoryNotEmpty | ErrorKind::AlreadyExists)
}

fn unless_gone<T>(outcome: io::Result<T>) -> io::Result<Option<T>> {
    match outcome {
        Err(error) if is_gone(&error) => Ok(None),
        outcome => outcome.map(Some),
    }
}

/// Empties `.drafts`, or fails if it has the claim of another job that still runs.
fn remove_ended_claims(folder: &Path, job: u64) -> io::Result<()> {
    let drafts = folder.join(DRAFTS);
    revalidate(&drafts);
    let entries = fs::read_dir(&drafts).and_then(Iterator::collect::<io::Result<Vec<_>>>);
    for entry in unless_gone(entries)?.unwrap_or_default() {
        if let Some((owner, rest)) = Owner::parse(&entry.file_name().to_string_lossy())
            && !rest.starts_with(&format!("{job:016x}"))
            && is_running(owner, &entry.path().join(HEARTBEAT))?
        {
            let node = if owner.liveness() == Liveness::Unknown { "another" } else { "this" };
            return Err(io::Error::other(format!(
                "another job is writing its checkpoints here (process {} on {node} node). Give each \
                 job a folder of its own",
                owner.pid()
            )));
        }
        let aside = in_transit(folder);
        unless_gone(fs::rename(entry.path(), &aside))?;
        remove(&aside);
    }
    Ok(())
}

/// A process on this node is watched too, because one that has just been killed takes time to end.
fn is_running(owner: Owner, heartbeat: &Path) -> io::Result<bool> {
    let read = || unless_gone(fs::read(heartbeat));
    let (first, start) = (read()?, Instant::now());
    loop {
        let is_overdue = start.elapsed() > LONGEST_SILENCE;
        match (owner.liveness(), read()?) {
            (Liveness::Ended, _) | (_, None) => return Ok(false),
            (Liveness::ThisProcess, _) => return Ok(true),
            (_, beat) if beat != first => return Ok(true),
            (liveness, _) if is_overdue => return Ok(liveness == Liveness::Running),
            _ => thread::sleep(POLL_INTERVAL),
        }
    }
}
