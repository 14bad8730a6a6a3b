//! The log: what it answers for, and what it makes of damaged files.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use armi::sim::{Moment, Simulation};
use armi::task::{Pool, Shared, Tasks};
use armi::{Error, Group, Result, Runtime};

use crate::programs::{MICROSECOND, MILLISECOND, assert_mentions, sum};

fn square(tasks: &Tasks, n: u64) -> Result<u64> {
    tasks.group().charge(100 * MICROSECOND);
    Ok(n * n)
}

/// The sum of the squares below `count`, and how many of them came from the log.
fn squares(world: &Group, dir: &Path, count: u64) -> Result<(u64, u64)> {
    Pool::new().log(dir).run(world, |tasks| {
        Ok((sum((0..count).map(|n| tasks.named("square").start(square, n)))?, tasks.replayed()))
    })
}

fn squares_alone(dir: &Path, count: u64) -> Result<(u64, u64)> {
    Ok(Runtime::threads(1).run(|world| squares(world, dir, count))?[0])
}

fn a_result_is_known_by_name_and_arguments(world: &Group, dir: &Path) -> Result<()> {
    assert_eq!(squares(world, dir, 4)?, (14, 0));
    assert_eq!(squares(world, dir, 5)?, (30, 4));
    Pool::new().log(dir).run(world, |tasks| {
        // As after a rebuild: another function under the same name.
        let never = |_: &Tasks, _: u64| Result::<u64>::Err(Error::other("it ran"));
        assert_eq!(tasks.named("square").start(never, 3).wait(), Ok(9));
        assert!(tasks.named("square").start(never, 5).wait().is_err());
        assert!(tasks.named("cube").start(never, 3).wait().is_err());
        assert!(tasks.start(never, 3).wait().is_err());
        assert_eq!(tasks.named("square").start(square, 5).wait(), Ok(25), "errors are not logged");
        Ok(())
    })
}

fn shared_arguments_count_by_their_value(world: &Group, dir: &Path) -> Result<()> {
    let read = |tasks: &Tasks, outer: Shared<Shared<u64>>| Ok(*tasks.get(&*tasks.get(&outer)?)?);
    let run = |value: u64, other_cells: usize| {
        Pool::new().log(dir).run(world, |tasks| {
            let _others: Vec<Shared<u8>> = (0..other_cells).map(|_| tasks.shared()).collect();
            let inner = tasks.shared();
            let task = tasks.named("read").start(read, tasks.share(&inner)?);
            tasks.put(&inner, &value)?;
            Ok((task.wait()?, tasks.replayed()))
        })
    };
    assert_eq!([run(1, 0)?, run(2, 0)?, run(1, 3)?], [(1, 0), (2, 0), (1, 1)]);
    Ok(())
}

testkit::everywhere!(
    a_result_is_known_by_name_and_arguments,
    shared_arguments_count_by_their_value
);

#[test]
fn what_a_deleted_task_returns_is_not_logged() -> Result<()> {
    let dir = tempfile::tempdir()?;
    let hasty = |tasks: &Tasks, (): ()| Ok((0..100).take_while(|_| tasks.poll().is_ok()).count());
    Runtime::threads(1).run(|world| {
        Pool::new().log(dir.path()).run(world, |tasks| {
            let first = tasks.named("count").start(hasty, ());
            tasks.yield_now()?;
            first.delete();
            assert_eq!(tasks.named("count").start(hasty, ()).wait()?, 100);
            Ok(())
        })
    })?;
    Ok(())
}

fn files(dir: &Path) -> Result<Vec<PathBuf>> {
    fs::read_dir(dir)?.map(|entry| Ok(entry?.path())).collect()
}

const HEADER: usize = 12;
/// Two lengths, the name and the arguments with theirs, the result, and the checksum.
const RECORD: usize = 16 + (8 + 6) + (8 + 8) + 8 + 8;

#[test]
fn a_job_that_is_killed_whole_recomputes_nothing_that_was_logged() -> Result<()> {
    for seed in 0..5 {
        let dir = tempfile::tempdir()?;
        let kill = Moment::Within(MILLISECOND / 2..3 * MILLISECOND / 2);
        let killed = Simulation::new(3, seed).kill_any(kill).run(|w| squares(w, dir.path(), 100));
        assert!(killed.results.is_err());
        let sizes = files(dir.path())?.into_iter().map(|file| fs::metadata(file).unwrap().len());
        let logged: u64 = sizes.map(|size| (size - HEADER as u64) / RECORD as u64).sum();
        assert!((1..100).contains(&logged), "{logged}");
        let again = Simulation::new(5, seed).run(|world| squares(world, dir.path(), 100));
        assert_eq!(again.results?[0], (328_350, logged));
    }
    Ok(())
}

/// The bytes of a log of the first three squares.
fn sample() -> Result<Vec<u8>> {
    let dir = tempfile::tempdir()?;
    squares_alone(dir.path(), 3)?;
    Ok(fs::read(&files(dir.path())?[0])?)
}

/// How many of those squares a file with these bytes answers for.
fn replayed_from(bytes: &[u8]) -> Result<u64> {
    let dir = tempfile::tempdir()?;
    fs::write(dir.path().join("0-0.tasklog"), bytes)?;
    fs::write(dir.path().join("._0-0.tasklog"), "left by a Mac")?;
    fs::write(dir.path().join("notes.txt"), "mine")?;
    let (total, replayed) = squares_alone(dir.path(), 3)?;
    assert_eq!(total, 5);
    assert_eq!(squares_alone(dir.path(), 3)?, (5, 3));
    Ok(replayed)
}

#[test]
fn a_torn_or_damaged_record_is_ignored() -> Result<()> {
    let whole = sample()?;
    assert_eq!(whole.len(), HEADER + 3 * RECORD);
    for len in (0..whole.len()).step_by(5).chain([HEADER, whole.len() - 1, whole.len()]) {
        assert_eq!(replayed_from(&whole[..len])?, (len.saturating_sub(HEADER) / RECORD) as u64);
    }
    assert_eq!(replayed_from(&[&whole[..], &[0; 100]].concat())?, 3);
    for (at, left) in [(HEADER + 46, 2), (HEADER + RECORD + 7, 1), (whole.len() - 1, 2)] {
        let mut damaged = whole.clone();
        damaged[at] ^= 0x80;
        assert_eq!(replayed_from(&damaged)?, left);
    }
    Ok(())
}

#[test]
fn a_log_that_cannot_be_used_is_named() -> Result<()> {
    let mut newer = sample()?;
    newer[8] = 2;
    assert_mentions(&replayed_from(&newer).unwrap_err(), &["0-0.tasklog", "version 2"]);
    assert_mentions(&replayed_from(b"hello").unwrap_err(), &["0-0.tasklog", "no task log"]);
    let file = tempfile::NamedTempFile::new()?;
    let error = squares_alone(file.path(), 1).unwrap_err();
    assert_mentions(&error, &["the task log", &file.path().to_string_lossy()]);
    Ok(())
}

/// How often this thread has asked the system to read.
fn reads_so_far() -> Result<u64> {
    let counts = fs::read_to_string("/proc/thread-self/io")?;
    Ok(counts.lines().find_map(|line| line.strip_prefix("syscr: ")).expect("a count").parse()?)
}

#[test]
fn a_pool_does_not_read_again_what_earlier_pools_have_logged() -> Result<()> {
    let dir = tempfile::tempdir()?;
    Runtime::threads(1).run(|world| {
        let reads_of_pool = |n: u64| {
            let before = reads_so_far()?;
            let pool = Pool::new().log(dir.path());
            pool.run(world, |tasks| tasks.named("square").start(square, n).wait())?;
            Ok(reads_so_far()? - before)
        };
        let reads = (0..40).map(reads_of_pool).collect::<Result<Vec<_>>>()?;
        assert!(reads[39] < reads[2] + 10, "{reads:?}");
        Ok(())
    })?;
    assert_eq!(files(dir.path())?.len(), 1);
    assert_eq!(squares_alone(dir.path(), 40)?.1, 40);
    Ok(())
}

#[test]
fn a_pool_notices_what_has_been_done_to_the_log_since_the_last() -> Result<()> {
    let (dir, three_squares) = (tempfile::tempdir()?, sample()?);
    let (log, own) = (dir.path().join("log"), dir.path().join("log/0-0.tasklog"));
    Runtime::threads(1).run(|world| {
        let replayed = |count| squares(world, &log, count).map(|outcome| outcome.1);
        assert_eq!((replayed(1)?, replayed(1)?), (0, 1));
        fs::remove_dir_all(&log)?;
        assert_eq!((replayed(1)?, replayed(1)?), (0, 1));
        fs::write(&own, &three_squares)?;
        assert_eq!((replayed(4)?, replayed(4)?), (3, 4));
        fs::write(&own, &three_squares[..HEADER + RECORD + 9])?;
        assert_eq!((replayed(4)?, replayed(4)?), (2, 4));
        assert_eq!(fs::metadata(&own)?.len(), (HEADER + RECORD + 9) as u64);
        Ok(())
    })?;
    Ok(())
}

/// Starts itself again, under a limit that lets it create files but not fill them.
#[test]
fn a_full_disk_fails_the_tasks_and_leaves_no_files() -> Result<()> {
    const NAME: &str = "log::a_full_disk_fails_the_tasks_and_leaves_no_files";
    if let Some(dir) = std::env::var_os("FULL_LOG") {
        let driver = |tasks: &Tasks| {
            for n in 0..10 {
                let error = tasks.named("square").start(square, n).wait().unwrap_err();
                assert_mentions(&error, &["the task log", "too large"]);
            }
            Ok(())
        };
        return Runtime::threads(2).run(|world| Pool::new().log(&dir).run(world, driver)).map(drop);
    }
    let dir = tempfile::tempdir()?;
    let child = Command::new("sh")
        .args(["-c", &format!("trap '' XFSZ; ulimit -f 0; exec \"$0\" --exact {NAME}")])
        .arg(std::env::current_exe()?)
        .env("FULL_LOG", dir.path())
        .output()?;
    assert!(String::from_utf8_lossy(&child.stdout).contains("ok. 1 passed"), "{child:?}");
    assert_eq!(files(dir.path())?, Vec::<PathBuf>::new());
    Ok(())
}
