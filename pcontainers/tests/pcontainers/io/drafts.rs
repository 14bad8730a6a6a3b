//! Who writes which part of a draft, and what becomes of the drafts of killed jobs.

use std::fs::{self, File};
use std::os::unix::fs::{MetadataExt, chown};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use armi::{Group, Result, Runtime};
use pcontainers::saved::Writer;
use pcontainers::{PVector, io};

use crate::support::Bystander;

const PAGE: u64 = 64 << 10;

/// The bytes that this thread writes to files during `work`.
fn bytes_written(work: impl FnOnce() -> Result<()>) -> Result<u64> {
    let so_far = || -> Result<u64> {
        let counts = fs::read_to_string("/proc/thread-self/io")?;
        Ok(counts
            .lines()
            .find_map(|line| line.strip_prefix("wchar: "))
            .expect("a count")
            .parse()?)
    };
    let before = so_far()?;
    work()?;
    Ok(so_far()? - before)
}

#[test]
fn locations_write_whole_pages_and_rank_0_the_last() -> Result<()> {
    const SAVED_HEADER: u64 = 48;
    let dir = tempfile::tempdir()?;
    let (array, saved) = (dir.path().join("array.npy"), dir.path().join("saved"));
    // A simulation writes as the nodes of a cluster do, also to a local disk.
    Runtime::simulated(3, 0).run(|world| {
        let vector = PVector::from_fn(world, 27_001, |at| at as u64)?;
        let written = bytes_written(|| io::write_npy(&vector, &array))?;
        assert_eq!(
            written,
            PAGE + if world.rank() == 0 { array.metadata()?.len() % PAGE } else { 0 }
        );
        let written = bytes_written(|| vector.save(&saved))?;
        let extra =
            if world.rank() == 0 { saved.metadata()?.len() % PAGE + SAVED_HEADER } else { 0 };
        assert_eq!(written, PAGE + extra);
        assert_eq!(*io::read_npy::<u64>(world, &array)?.values.local(), *vector.local());
        assert_eq!(*PVector::<u64>::load(world, &saved)?.local(), *vector.local());
        Ok(())
    })?;
    Ok(())
}

fn drafts_in(dir: &Path) -> Result<Vec<PathBuf>> {
    let mut paths =
        fs::read_dir(dir)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "partial"));
    paths.sort();
    Ok(paths)
}

fn write_into(dir: &Path) -> Result<()> {
    Runtime::threads(2).run(|world| io::write_lines(world, dir.join("other"), [1])).map(drop)
}

#[test]
fn later_writes_remove_the_draft_of_a_killed_job_but_not_of_a_running_one() -> Result<()> {
    let job = |world: &Group, dir: &Path| Writer::create(world, dir.join("out"), "Unfinished");
    let dir = tempfile::tempdir()?;
    let mut other_job = Bystander::start(dir.path(), job)?;
    write_into(dir.path())?;
    assert_eq!(drafts_in(dir.path())?.len(), 1);
    other_job.kill()?;
    (0..10).try_for_each(|_| write_into(dir.path()))?;
    assert_eq!(drafts_in(dir.path())?.len(), 0);
    Ok(())
}

#[test]
fn a_draft_from_another_node_is_removed_after_a_day() -> Result<()> {
    let dir = tempfile::tempdir()?;
    let leave = |name: &str, hours: u64| -> Result<PathBuf> {
        let changed = SystemTime::now() - Duration::from_secs(hours * 3600);
        File::create(dir.path().join(name))?.set_modified(changed)?;
        Ok(dir.path().join(name))
    };
    leave(".0123456789abcdef-00000001-000000000001-oldone.partial", 25)?;
    let recent = leave(".0123456789abcdef-00000001-000000000001-recent.partial", 23)?;
    let not_ours = leave(".backup.partial", 1000)?;
    write_into(dir.path())?;
    assert_eq!(drafts_in(dir.path())?, [recent, not_ours]);
    Ok(())
}

/// Only root can give a file away. Anybody else checks that the file stays theirs.
#[test]
fn a_replaced_file_keeps_its_owner_and_group() -> Result<()> {
    let dir = tempfile::tempdir()?;
    let path = dir.path().join("other");
    fs::write(&path, "old")?;
    _ = chown(&path, Some(1234), Some(5678));
    let owner = || path.metadata().map(|file| (file.uid(), file.gid()));
    let before = owner()?;
    write_into(dir.path())?;
    assert_eq!((owner()?, fs::read_to_string(&path)?), (before, "1\n1\n".into()));
    Ok(())
}
