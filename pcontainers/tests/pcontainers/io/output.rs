use std::fs;
use std::os::unix::fs::{FileTypeExt, PermissionsExt, symlink};
use std::path::Path;
use std::time::Duration;

use armi::sim::{Moment, Simulation};
use armi::{Error, Group, Result, Runtime};
use pcontainers::io;

use super::{assert_refused, file};

fn ranks(size: usize) -> String {
    (0..size).map(|rank| format!("{rank}\n").repeat(rank)).collect()
}

fn write_ranks(world: &Group, path: &Path) -> Result<()> {
    io::write_lines(world, path, std::iter::repeat_n(world.rank(), world.rank()))
}

fn parts_are_joined_in_rank_order(world: &Group, dir: &Path) -> Result<()> {
    io::check_writable(world, dir.join("never"))?;
    write_ranks(world, &dir.join("out"))?;
    assert_eq!(fs::read_to_string(dir.join("out"))?, ranks(world.size()));
    assert_eq!(fs::read_dir(dir)?.count(), 1, "no draft is left");
    Ok(())
}

fn a_replaced_file_keeps_its_links_and_permissions(world: &Group, dir: &Path) -> Result<()> {
    let (path, link) = (file(world, dir, "data", "b\na")?, dir.join("link"));
    if world.rank() == 0 {
        fs::set_permissions(&path, fs::Permissions::from_mode(0o640))?;
        symlink("data", &link)?;
    }
    io::read_lines(world, &link)?.write_file(&link)?;
    assert!(link.is_symlink());
    assert_eq!(fs::read_to_string(&path)?, "b\na\n");
    assert_eq!(fs::metadata(&path)?.permissions().mode() & 0o777, 0o640);
    Ok(())
}

fn what_cannot_be_written_is_named(world: &Group, dir: &Path) -> Result<()> {
    let nowhere = dir.join("missing/out");
    assert_refused(io::check_writable(world, &nowhere), &nowhere, None, "No such file");
    assert_refused(write_ranks(world, dir), dir, None, "is a directory");
    Ok(())
}

testkit::everywhere!(
    parts_are_joined_in_rank_order,
    a_replaced_file_keeps_its_links_and_permissions,
    what_cannot_be_written_is_named
);

#[test]
fn a_location_that_fails_in_the_middle_leaves_the_old_file() -> Result<()> {
    /// Fails once its length has been taken, when the other locations are writing.
    struct Treacherous(std::cell::Cell<bool>, bool);
    impl AsRef<[u8]> for Treacherous {
        fn as_ref(&self) -> &[u8] {
            if self.0.replace(true) && self.1 {
                armi::fail(Error::other("out of luck"));
            }
            b"new\n"
        }
    }
    let dir = tempfile::tempdir()?;
    let path = dir.path().join("out");
    fs::write(&path, "old\n")?;
    for victim in 0..3 {
        let part = |world: &Group| Treacherous(false.into(), world.rank() == victim);
        let run = Runtime::threads(3).run(|world| io::write_bytes(world, &path, &[part(world)]));
        assert!(run.unwrap_err().to_string().contains("out of luck"));
        assert_eq!(fs::read_to_string(&path)?, "old\n");
        assert_eq!(fs::read_dir(&dir)?.count(), 1, "no draft is left");
    }
    Ok(())
}

#[test]
fn a_pipe_is_written_in_order_and_stays_a_pipe() -> Result<()> {
    let dir = tempfile::tempdir()?;
    let pipe = dir.path().join("pipe");
    assert!(std::process::Command::new("mkfifo").arg(&pipe).status()?.success());
    let reader = std::thread::spawn({
        let pipe = pipe.clone();
        || fs::read_to_string(pipe)
    });
    Runtime::threads(5).run(|world| write_ranks(world, &pipe))?;
    assert_eq!(reader.join().unwrap()?, ranks(5));
    assert!(fs::metadata(&pipe)?.file_type().is_fifo());
    Ok(())
}

#[test]
fn a_draft_that_goes_with_a_lost_rank_is_reported_as_that_loss() -> Result<()> {
    let mut losses = 0;
    for seed in 0..300 {
        let (size, dir) = (2 + seed as usize % 3, tempfile::tempdir()?);
        let moment = Moment::Within(Duration::ZERO..Duration::from_micros(20));
        let machine = Simulation::new(size, seed).speed(size - 1, 0.1).kill(0, moment);
        let outcomes = Runtime::simulation(machine)
            .resilient(true)
            .run(|world| Ok(write_ranks(world, &dir.path().join("out"))))?;
        for error in outcomes.into_iter().filter_map(Result::err) {
            assert_eq!(error.lost_ranks(), [0], "seed {seed}: {error}");
            losses += 1;
        }
    }
    assert!(losses > 100, "{losses}");
    Ok(())
}
