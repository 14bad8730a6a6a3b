//! Checkpoints that are in a folder alone.

use std::fs;
use std::path::Path;

use armi::sim::Simulation;
use armi::{Error, Group, Result, Runtime};
use pcontainers::PVector;
use pcontainers::snapshot::{Placement, Store};

use crate::support::assert_mentions;

const LEN: usize = 50;

fn save(store: &mut Store, group: &Group, step: usize) -> Result<()> {
    let fixed = PVector::from_fn(group, LEN, |i| i * i)?;
    let moving = PVector::from_fn(group, LEN, |i| i + step)?;
    store.checkpoint(group, |to| {
        to.save_read_only("fixed", &fixed)?;
        to.value("step", &step)?;
        to.save("moving", &moving)
    })
}

/// Checks the newest checkpoint, and returns its step.
fn restore(store: &mut Store, group: &Group) -> Result<Option<usize>> {
    store.restore(group, Placement::KeepBlocks, |from| {
        let fixed: PVector<usize> = from.load("fixed")?;
        let (step, moving): (usize, PVector<usize>) = (from.value("step")?, from.load("moving")?);
        assert_eq!(fixed.get_range(..)?, Vec::from_iter((0..LEN).map(|i| i * i)));
        assert_eq!(moving.get_range(..)?, Vec::from_iter(step..step + LEN));
        group.fence().map(|()| step)
    })
}

/// The numbers of the folder's files of one kind.
fn numbers(dir: &Path, kind: &str) -> Result<Vec<u64>> {
    let mut numbers = Vec::new();
    for entry in fs::read_dir(dir)? {
        let name = entry?.file_name().display().to_string();
        numbers.extend(name.strip_prefix(kind).and_then(|rest| rest[1..9].parse::<u64>().ok()));
    }
    numbers.sort();
    Ok(numbers)
}

fn nothing_stays_in_memory_and_read_only_data_is_written_twice(
    world: &Group,
    dir: &Path,
) -> Result<()> {
    let mut store = Store::disk_only(dir, "job");
    assert_eq!(restore(&mut store, world)?, None);
    for step in 1..=4 {
        save(&mut store, world, step)?;
        assert_eq!(store.bytes(), 0);
    }
    assert_eq!((numbers(dir, "checkpoint")?, numbers(dir, "read-only")?), (vec![3, 4], vec![1, 2]));
    for step in 4..=5 {
        assert_eq!((restore(&mut store, world)?, store.bytes()), (Some(step), 0));
        save(&mut store, world, step + 1)?;
    }
    Ok(())
}

testkit::everywhere!(nothing_stays_in_memory_and_read_only_data_is_written_twice);

#[test]
fn either_kind_of_store_resumes_from_the_other_on_any_number_of_ranks() -> Result<()> {
    let dir = tempfile::tempdir()?;
    for (job, size) in [3, 5, 1, 2].into_iter().enumerate() {
        Runtime::simulated(size, 0).run(|world| {
            let mut store = [Store::disk_only, Store::with_folder][job % 2](dir.path(), "job");
            assert_eq!(restore(&mut store, world)?, (job > 0).then_some(3 * job));
            (1..=3).try_for_each(|step| save(&mut store, world, 3 * job + step))
        })?;
    }
    Ok(())
}

#[test]
fn no_copy_travels_to_a_partner() -> Result<()> {
    const BYTES: u64 = 1 << 20;
    let sent_by = |new: fn(&Path) -> Store| -> Result<u64> {
        let dir = tempfile::tempdir()?;
        let report = Simulation::new(2, 0).run(|world| {
            let mut store = new(dir.path());
            store.checkpoint(world, |to| to.plain("part", [&vec![7_u8; BYTES as usize][..]]))?;
            store.restore(world, Placement::Rebalance, |from| Ok(from.plain::<u8>("part")?.len()))
        });
        assert_eq!(report.results?, [Some(1); 2]);
        Ok(report.traffic[0].bytes_sent)
    };
    assert!(sent_by(|dir| Store::with_folder(dir, "job"))? > BYTES);
    assert!(sent_by(|dir| Store::disk_only(dir, "job"))? < BYTES / 4);
    Ok(())
}

#[test]
fn a_checkpoint_that_fails_leaves_the_last_one_and_no_copies() -> Result<()> {
    let dir = tempfile::tempdir()?;
    Runtime::simulated(3, 0).run(|world| {
        let mut store = Store::disk_only(dir.path(), "job");
        save(&mut store, world, 1)?;
        let failed = store.checkpoint(world, |to| {
            to.items::<u8>("some", [1_u8, 2])?;
            Err(Error::other("on purpose"))
        });
        assert_eq!((failed, store.bytes()), (Err(Error::other("on purpose")), 0));
        assert_eq!(restore(&mut store, world)?, Some(1));
        Ok(())
    })?;
    Ok(())
}

#[test]
fn files_that_have_been_removed_are_written_again_or_missed() -> Result<()> {
    let dir = tempfile::tempdir()?;
    let remove = |world: &Group, kind: &str| -> Result<()> {
        world.barrier()?;
        for number in numbers(dir.path(), kind)?.into_iter().filter(|_| world.rank() == 0) {
            fs::remove_file(dir.path().join(format!("{kind}-{number:08}.armi")))?;
        }
        world.barrier()
    };
    Runtime::simulated(3, 0).run(|world| {
        let mut store = Store::disk_only(dir.path(), "job");
        (1..=3).try_for_each(|step| save(&mut store, world, step))?;
        remove(world, "read-only")?;
        save(&mut store, world, 4)?;
        assert_eq!(restore(&mut store, world)?, Some(4));
        remove(world, "checkpoint")?;
        assert_mentions(&restore(&mut store, world).unwrap_err(), &["removed from the folder"]);
        Ok(())
    })?;
    Ok(())
}

#[test]
fn a_folder_can_be_checked_before_the_work() -> Result<()> {
    let dir = tempfile::tempdir()?;
    fs::write(dir.path().join("file"), "")?;
    let folder = dir.path().join("new");
    Runtime::simulated(3, 0).run(|world| {
        let refusal = |path: &Path, identity: &str| {
            Store::disk_only(path, identity).check_writable(world).unwrap_err()
        };
        let in_a_file = refusal(&dir.path().join("file/below"), "job");
        assert_mentions(&in_a_file, &["below: cannot keep checkpoints", "Not a directory"]);
        assert_eq!(in_a_file.io_kind(), Some(std::io::ErrorKind::NotADirectory));
        assert_mentions(&refusal(Path::new(""), "job"), &["checkpoint folder is empty"]);

        for step in 1..=2 {
            let mut store = Store::disk_only(&folder, "job");
            store.check_writable(world)?;
            assert_eq!(restore(&mut store, world)?, Some(step - 1).filter(|&last| last > 0));
            save(&mut store, world, step)?;
        }
        assert_mentions(&refusal(&folder, "other"), &["another program"]);
        Ok(())
    })?;
    assert_eq!(numbers(&folder, "checkpoint")?.last(), Some(&2));
    Ok(())
}
