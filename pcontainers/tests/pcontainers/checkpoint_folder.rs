//! Several jobs on one folder of checkpoints, and restores on many locations.

use std::fs;
use std::path::Path;
use std::sync::Barrier;
use std::thread;

use armi::{Group, Result, Runtime};
use pcontainers::PVector;
use pcontainers::snapshot::{Placement, Restore, Store};

use crate::support::{Bystander, assert_mentions};

fn store_with_step(world: &Group, dir: &Path, identity: &str, step: u32) -> Result<Store> {
    let mut store = Store::with_folder(dir, identity);
    store.checkpoint(world, |to| to.value("step", &step))?;
    Ok(store)
}

/// A whole job, which makes one checkpoint.
fn save_step(dir: &Path, step: u32) -> Result<()> {
    Runtime::threads(2).run(|world| store_with_step(world, dir, "job", step).map(drop)).map(drop)
}

fn saved_step(dir: &Path, identity: &str) -> Result<Option<u32>> {
    let restore = |world: &Group| {
        let mut store = Store::with_folder(dir, identity);
        store.restore(world, Placement::Rebalance, |from| from.value("step"))
    };
    Ok(Runtime::threads(2).run(restore)?[0])
}

fn names_in(dir: &Path) -> Result<Vec<String>> {
    fs::read_dir(dir)?.map(|entry| Ok(entry?.file_name().display().to_string())).collect()
}

#[test]
fn a_job_that_moves_to_other_ranks_keeps_its_folder() -> Result<()> {
    let dir = tempfile::tempdir()?;
    Runtime::threads(4).run(|world| {
        let (half, is_first) = (world.split(world.rank() / 2, 0)?, world.rank() < 2);
        let mut store = Store::with_folder(dir.path(), "job");
        if is_first {
            store.checkpoint(&half, |to| to.value("step", &1_u32))?;
        }
        let team = (!is_first).then_some(&half);
        let step = store
            .restore_on(world, team, Placement::Rebalance, |from| from.value::<u32>("step"))?;
        if let Some(step) = step {
            store.checkpoint(&half, |to| to.value("step", &(step + 1)))?;
        }
        world.barrier()
    })?;
    assert_eq!(saved_step(dir.path(), "job")?, Some(2));
    Ok(())
}

#[test]
fn a_checkpoint_never_deletes_a_newer_one() -> Result<()> {
    let dir = tempfile::tempdir()?;
    let dir = dir.path();
    Runtime::threads(1).run(|world| {
        let mut store = store_with_step(world, dir, "job", 1)?;
        let own = names_in(dir)?.into_iter().find(|name| name.starts_with("checkpoint")).unwrap();
        let newer = dir.join(own.replacen('1', "9", 1));
        fs::copy(dir.join(own), &newer)?;
        store.checkpoint(world, |to| to.value("step", &2_u32))?;
        assert!(newer.exists());
        Ok(())
    })?;
    Ok(())
}

#[test]
fn a_second_job_may_read_but_not_write_and_the_first_goes_on() -> Result<()> {
    let dir = tempfile::tempdir()?;
    let dir = dir.path();
    Runtime::threads(2).run(|world| {
        let mut store = store_with_step(world, dir, "job", 1)?;
        if world.rank() == 0 {
            let second = || (saved_step(dir, "job"), save_step(dir, 9));
            let (read, written) = thread::scope(|scope| scope.spawn(second).join().unwrap());
            assert_eq!(read?, Some(1));
            assert_mentions(&written.unwrap_err(), &["another job", "a folder of its own"]);
        }
        store.checkpoint(world, |to| to.value("step", &2_u32))
    })?;
    assert_eq!((saved_step(dir, "job")?, names_in(dir)?.len()), (Some(2), 2));
    save_step(dir, 3)
}

#[test]
fn one_of_several_identities_gets_an_empty_folder() -> Result<()> {
    const JOBS: usize = 4;
    for _ in 0..5 {
        let (dir, together) = (tempfile::tempdir()?, Barrier::new(JOBS));
        let job = |number: usize| {
            let claim = |world: &Group| {
                together.wait();
                let store = store_with_step(world, dir.path(), &number.to_string(), 1);
                together.wait();
                Ok(store.inspect_err(|error| assert_mentions(error, &["another job"])).is_ok())
            };
            Runtime::threads(1).run(claim).unwrap()[0].then_some(number)
        };
        let winners = thread::scope(|scope| {
            let jobs: [_; JOBS] = std::array::from_fn(|number| scope.spawn(move || job(number)));
            Vec::from_iter(jobs.into_iter().filter_map(|job| job.join().unwrap()))
        });
        assert_eq!(winners.len(), 1);
        assert_eq!(saved_step(dir.path(), &winners[0].to_string())?, Some(1));
    }
    Ok(())
}

#[test]
fn a_job_in_another_process_keeps_its_folder_until_it_is_killed() -> Result<()> {
    let dir = tempfile::tempdir()?;
    let mut first =
        Bystander::start(dir.path(), |world, dir| store_with_step(world, dir, "job", 1))?;
    assert_mentions(&save_step(dir.path(), 2).unwrap_err(), &["another job", "on this node"]);
    first.kill()?;
    save_step(dir.path(), 3)?;
    assert_eq!(saved_step(dir.path(), "job")?, Some(3));
    assert_eq!(names_in(dir.path())?, ["checkpoint-00000002.armi"]);
    Ok(())
}

#[test]
fn drafts_without_a_claim_are_removed() -> Result<()> {
    let dir = tempfile::tempdir()?;
    fs::create_dir(dir.path().join(".drafts"))?;
    fs::write(dir.path().join(".drafts/.Ab3dE9.partial"), "half")?;
    save_step(dir.path(), 1)?;
    assert_eq!(names_in(dir.path())?, ["checkpoint-00000001.armi"]);
    Ok(())
}

fn the_stores_and_groups_of_one_job_take_turns(world: &Group, dir: &Path) -> Result<()> {
    let mut first = store_with_step(world, dir, "job", 1)?;
    let _second = store_with_step(&world.split(0, world.size() - world.rank())?, dir, "job", 2)?;
    first.checkpoint(world, |to| to.value("step", &3_u32))?;
    let mut third = Store::with_folder(dir, "job");
    assert_eq!(third.restore(world, Placement::Rebalance, |from| from.value("step"))?, Some(3_u32));
    Ok(())
}

testkit::everywhere!(the_stores_and_groups_of_one_job_take_turns);

#[test]
fn read_only_data_whose_file_is_gone_is_written_again() -> Result<()> {
    let dir = tempfile::tempdir()?;
    Runtime::threads(1).run(|world| {
        let table = PVector::from_fn(world, 9, |at| at)?;
        let mut store = Store::with_folder(dir.path(), "job");
        for step in 1..=3_u32 {
            store.checkpoint(world, |to| {
                to.save_read_only("t", &table).and(to.value("step", &step))
            })?;
            if step == 2 {
                fs::remove_file(dir.path().join("read-only-00000001.armi"))?;
            }
        }
        Ok(())
    })?;
    assert_eq!(saved_step(dir.path(), "job")?, Some(3));
    Ok(())
}

/// The memory that the average location needs to restore `sections` entries, from memory and from the
/// folder.
fn memory_of_restores(locations: usize, sections: usize) -> Result<[u64; 2]> {
    let dir = tempfile::tempdir()?;
    let peaks = Runtime::simulated(locations, 0).run(|world| {
        let new_store = || Store::with_folder(dir.path(), "job");
        let mut store = new_store();
        let own = [world.rank()];
        store.checkpoint(world, |to| {
            (0..sections).try_for_each(|name| to.plain(&name.to_string(), [&own[..]]))
        })?;
        Ok([store, new_store()].map(|mut store| {
            let restore = || {
                let load = |from: &Restore<'_>| Ok(from.plain::<usize>("0")?[0].1.to_vec());
                assert_eq!(store.restore(world, Placement::KeepBlocks, load), Ok(Some(own.into())));
            };
            allocation_counter::measure(restore).bytes_max
        }))
    })?;
    Ok([0, 1].map(|source| peaks.iter().map(|peak| peak[source]).sum::<u64>() / locations as u64))
}

#[test]
fn a_restore_does_not_tell_every_location_of_every_part() -> Result<()> {
    const SECTIONS: usize = 8;
    let (few, many) = (memory_of_restores(16, SECTIONS)?, memory_of_restores(64, SECTIONS)?);
    for (few, many) in few.into_iter().zip(many) {
        // A part's key alone has 24 bytes.
        assert!(many < few + 24 * (64 - 16) * SECTIONS as u64 * 2, "{few} bytes, and then {many}");
    }
    Ok(())
}
