//! A disk that fills up. A client takes the data into its cache, and hears of the failure only later.

use std::fmt::Debug;
use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use armi::survey::Survey;
use armi::{Group, Result, Runtime};
use pcontainers::snapshot::Store;

use crate::checkpoints::{restore, save};
use crate::writers::{WRITERS, log_texts};
use crate::{Cluster, names_in};

const PAGE: u64 = 4096;
const DISK: u64 = 1 << 20;

/// The space that the files below `path` take for good.
fn bytes_in(path: &Path) -> Result<u64> {
    if path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b".nfs")) {
        // A client has deleted it, and would otherwise free its space in the middle of a try.
        _ = fs::remove_file(path);
        Ok(0)
    } else if path.is_dir() {
        fs::read_dir(path)?.map(|entry| bytes_in(&entry?.path())).sum()
    } else {
        Ok(path.metadata()?.blocks() * 512)
    }
}

/// Collective: leaves so many pages free on the server's disk.
fn fill(world: &Group, stored: &Path, free_pages: u64) -> Result<()> {
    world.barrier()?;
    if world.rank() == 0 {
        let mut filler = File::options().create(true).append(true).open(stored.join("filler"))?;
        // The server keeps files open for a while, and with them the space of deleted ones.
        while bytes_in(stored)? < DISK {
            fs::write("/proc/net/rpc/nfsd.fh/flush", "1\n")?;
            _ = filler.write_all(&vec![0; DISK as usize]);
        }
        filler.set_len(filler.metadata()?.len() - free_pages * PAGE)?;
    }
    world.barrier()
}

#[track_caller]
fn assert_no_space(outcome: Result<impl Debug>) {
    let error = outcome.unwrap_err().to_string();
    assert!(error.contains("No space left"), "{error}");
}

/// The writers take turns over the tries.
pub fn a_write_fails_and_leaves_the_old_file(cluster: &Cluster) -> Result<()> {
    let (shared, stored) = cluster.small_disk()?;
    let survey = &Runtime::simulated(2, 0).run(Survey::measure)?[0];
    fs::write(stored.join("old"), "old")?;
    fs::write(stored.join("old.npy"), "old")?;
    cluster.run(|world| {
        for number in 0..cluster.share_of_tries().max(WRITERS.len()) {
            let (name, write) = WRITERS[number % WRITERS.len()];
            let old = if name.ends_with(".npy") { "old.npy" } else { "old" };
            let (free_pages, bytes) = if number % 4 == 3 { (20, 140_000) } else { (1, 12_000) };
            fill(world, &stored, free_pages)?;
            for name in [name, old] {
                assert_no_space(write(world, &shared.join(name), bytes / world.size()));
            }
            assert_eq!(fs::read(stored.join(old))?, b"old");
        }
        fill(world, &stored, 0)?;
        assert_no_space(survey.save(world, shared.join("survey.json")));
        Ok(())
    })?;
    assert_eq!(names_in(&stored)?, ["filler", "old", "old.npy"]);
    Ok(())
}

pub fn checkpoints_and_logs_fail_and_keep_what_they_have(cluster: &Cluster) -> Result<()> {
    let (shared, stored) = cluster.small_disk()?;
    let (folder, log) = (shared.join("checkpoints"), shared.join("log"));
    cluster.run(|world| {
        let mut store = Store::with_folder(&folder, "job");
        save(world, &mut store, 100)?;
        save(world, &mut store, 200)?;
        log_texts(world, &log, 0..4, 100)?;
        for number in 0..cluster.share_of_tries() {
            fill(world, &stored, number as u64 % 2)?;
            assert_no_space(save(world, &mut store, 9_000));
            // The driver may have returned before a write fails, and then only its writer hears of it.
            let failure = log_texts(world, &log, 4..8, 9_000).err();
            assert_no_space(world.all_reduce(failure, Option::or)?.map_or(Ok(()), Err));
        }
        assert_eq!(restore(world, &folder)?, Some(200));
        assert_eq!(log_texts(world, &log, 0..4, 100)?, 4);

        fill(world, &stored, 100)?;
        save(world, &mut store, 9_000)?;
        assert_eq!(restore(world, &folder)?, Some(9_000));
        assert_eq!(log_texts(world, &log, 4..8, 9_000)?, 0);
        assert_eq!(log_texts(world, &log, 4..8, 9_000)?, 4);
        Ok(())
    })?;
    let logs = names_in(&stored.join("log"))?;
    assert!(logs.len() <= 2 * cluster.clients, "{logs:?}");
    Ok(())
}
