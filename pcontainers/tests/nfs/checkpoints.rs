//! Checkpoints, and the claim on their folder.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Command, ExitCode, Stdio};

use armi::{Group, Result, Runtime};
use pcontainers::PVector;
use pcontainers::snapshot::{Placement, Restore, Store};

use crate::writers::{bytes_in_try, texts};
use crate::{Cluster, names_in};

const TABLE_BYTES: usize = 6_001;

pub fn save(world: &Group, store: &mut Store, bytes: usize) -> Result<()> {
    store.checkpoint(world, |to| {
        to.save_read_only("table", &texts(world, TABLE_BYTES)?)?;
        to.save("texts", &texts(world, bytes)?)?;
        to.value("bytes", &bytes)
    })
}

/// Checks the folder's newest sound checkpoint, and returns the `bytes` that it was saved with.
pub fn restore(world: &Group, folder: &Path) -> Result<Option<usize>> {
    let load = |from: &Restore<'_>| {
        let bytes = from.value("bytes")?;
        for (name, bytes) in [("table", TABLE_BYTES), ("texts", bytes)] {
            let (found, expected) = (from.load::<PVector<String>>(name)?, texts(world, bytes)?);
            assert!(*found.local() == *expected.local());
        }
        Ok(bytes)
    };
    Store::with_folder(folder, "job").restore(world, Placement::Rebalance, load)
}

pub fn every_checkpoint_is_restored_by_other_clients(cluster: &Cluster) -> Result<()> {
    let (shared, stored) = cluster.large_disk()?;
    cluster.run(|world| {
        let turned = world.split(0, (world.rank() + 1) % world.size())?;
        let mut store = Store::with_folder(&shared, "job");
        for number in 0..cluster.tries {
            let bytes = bytes_in_try(number, world.size());
            // Now and then the claim moves to another client.
            save(if number / 7 % 2 == 0 { world } else { &turned }, &mut store, bytes)?;
            let reversed = world.split(0, world.size() - world.rank())?;
            assert_eq!(restore(&reversed, &shared)?, Some(bytes));
        }
        Ok(())
    })?;
    let names = names_in(&stored)?;
    assert!(names.len() == 2 * cluster.tries.min(2), "{names:?}");
    Ok(())
}

/// Every client is a job of its own, with an identity of its own.
pub fn one_of_several_jobs_gets_an_empty_folder(cluster: &Cluster) -> Result<()> {
    let (shared, _) = cluster.large_disk()?;
    cluster.run(|world| {
        let alone = world.split(world.rank(), 0)?;
        // Many tries, because an NFS 3 client only rarely keeps an outdated view of the folder.
        for number in 0..4 * cluster.tries {
            let folder = shared.join(number.to_string());
            let mut store = Store::with_folder(folder, world.rank().to_string());
            world.barrier()?;
            let outcome = store.checkpoint(&alone, |to| to.value("rank", &world.rank()));
            if let Err(error) = &outcome {
                assert!(error.to_string().contains("another job"), "{error}");
            }
            assert_eq!(world.all_reduce(usize::from(outcome.is_ok()), |a, b| a + b)?, 1);
        }
        Ok(())
    })?;
    Ok(())
}

/// The other job of the next case. It makes a checkpoint for each line of its input.
pub fn hold(cluster: &Cluster, folder: &Path) -> Result<ExitCode> {
    Runtime::threads(1).run(|world| {
        cluster.become_client(cluster.clients - 1)?;
        let mut store = Store::with_folder(folder, "job");
        for line in std::io::stdin().lines() {
            save(world, &mut store, line?.parse()?)?;
            println!("saved");
        }
        Ok(())
    })?;
    Ok(ExitCode::SUCCESS)
}

/// The other job has a `/proc` of its own, so only its heartbeat tells whether it runs.
pub fn a_job_on_another_node_keeps_its_folder_until_it_is_killed(cluster: &Cluster) -> Result<()> {
    let (shared, stored) = cluster.large_disk()?;
    let mut other = Command::new("unshare")
        .args(["--mount", "sh", "-c", "mount -t proc proc /proc && exec cases \"$@\"", "sh"])
        .args([&cluster.version, &cluster.clients.to_string()])
        .arg(&shared)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()?;
    let mut orders = other.stdin.take().expect("a pipe");
    let mut answers = BufReader::new(other.stdout.take().expect("a pipe")).lines();
    let mut other_saves = || -> Result<()> {
        writeln!(orders, "100")?;
        assert_eq!(answers.next().transpose()?.as_deref(), Some("saved"));
        Ok(())
    };
    let second_job =
        || cluster.run(|world| save(world, &mut Store::with_folder(&shared, "job"), 200));

    other_saves()?;
    let refusal = second_job().unwrap_err().to_string();
    assert!(refusal.contains("another job") && refusal.contains("on another node"), "{refusal}");
    other_saves()?;
    other.kill()?;
    other.wait()?;
    second_job()?;
    assert_eq!(cluster.run(|world| restore(world, &shared))?[0], Some(200));
    assert_eq!(names_in(&stored)?, ["checkpoint-00000003.armi", "read-only-00000003.armi"]);
    Ok(())
}
