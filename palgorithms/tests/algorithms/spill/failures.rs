use std::fs;
use std::path::Path;

use armi::{ErrorKind, Group, Result, Runtime};
use serde::{Deserialize, Serialize};
use testkit::Program;

use super::{LEAST_MEMORY, within};

fn a_missing_folder_is_an_error_at_the_start(world: &Group, dir: &Path) -> Result<()> {
    let last = world.size() - 1;
    let folder = dir.join(if world.rank() == last { "missing" } else { "" });
    let error = within(1 << 20).temp_dir(folder).lines(world).unwrap_err();
    let text = error.to_string();
    assert_eq!(error.kind(), ErrorKind::Io);
    assert!(text.contains("missing: cannot make the sort's temporary file: No such"), "{text}");
    assert!(last == 0 || text.ends_with(&format!("on rank {last}")), "{text}");
    Ok(())
}

fn a_row_that_cannot_be_packed_fails_the_sort_everywhere(world: &Group) -> Result<()> {
    #[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
    enum Row {
        Good,
        #[serde(skip)]
        Bad,
    }
    let mut sorter = within(LEAST_MEMORY).rows(world)?;
    if world.rank() == 0 {
        sorter.push(Row::Bad)?;
        assert!((0..LEAST_MEMORY).any(|_| sorter.push(Row::Good).is_err()));
        assert!(sorter.push(Row::Good).is_err());
    }
    let error = sorter.finish().unwrap_err().to_string();
    assert!(error.contains("Bad"), "{error}");
    Ok(())
}

testkit::everywhere!(
    a_missing_folder_is_an_error_at_the_start,
    a_row_that_cannot_be_packed_fails_the_sort_everywhere
);

/// Runs the test `name` again with a disk of 1 MiB, and there gives `test` that disk's folder.
fn with_small_disk(name: &str, test: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    const DISK: &str = "TEST_SMALL_DISK";
    if let Some(disk) = std::env::var_os(DISK) {
        return test(disk.as_ref());
    }
    let disk = tempfile::tempdir()?;
    let mount = format!("mount -t tmpfs -o size=1m none \"${DISK}\" && exec \"$@\"");
    let unshare = Program::new("unshare").env(DISK, disk.path());
    let unshare = unshare.args(["--map-root-user", "--mount", "sh", "-c", &mount, "sh"]);
    if unshare.clone().arg("true").run().code != Some(0) {
        assert!(std::env::var_os("CI").is_none(), "a mount namespace is needed");
        eprintln!("skipped: this user cannot make a mount namespace");
        return Ok(());
    }
    let name = format!("spill::failures::{name}");
    let run = unshare.arg(std::env::current_exe()?).args([&name, "--exact"]).run();
    assert!(run.assert_success().stdout.contains("1 passed"), "{run}");
    Ok(())
}

#[test]
fn a_full_disk_is_the_same_error_on_every_member() -> Result<()> {
    with_small_disk("a_full_disk_is_the_same_error_on_every_member", |disk| {
        let roomy = tempfile::tempdir()?;
        let (path, text) = (roomy.path().join("lines"), ("x".repeat(999) + "\n").repeat(6000));
        fs::write(&path, &text)?;
        let errors = Runtime::threads(3).run(|world| {
            let spill =
                within(256 << 10).temp_dir([roomy.path(), disk, roomy.path()][world.rank()]);
            Ok(spill.sort_lines(world, &path, &path).unwrap_err().to_string())
        })?;
        let cause = "cannot write the sort's temporary file: No space left on device (os error 28)";
        assert_eq!(errors, vec![format!("{}: {cause}, on rank 1", disk.display()); 3]);
        assert!(fs::read_to_string(&path)? == text && fs::read_dir(&roomy)?.count() == 1);
        // All the room is free again.
        Ok(fs::write(disk.join("probe"), vec![1; 1 << 20])?)
    })
}

#[test]
fn later_passes_reuse_the_room_of_earlier_ones() -> Result<()> {
    with_small_disk("later_passes_reuse_the_room_of_earlier_ones", |disk| {
        let bytes = Runtime::threads(1).run(|world| {
            // 500 KB go through three passes, which together write more than the disk holds.
            let mut sorter = within(64 << 10).temp_dir(disk).lines(world)?;
            (0..125).try_for_each(|index| sorter.push(&[b'a' + index % 26; 3999]))?;
            sorter.finish()?.map(|batch| Ok(batch?.byte_len())).sum::<Result<usize>>()
        })?;
        assert_eq!(bytes, [500_000]);
        Ok(())
    })
}
