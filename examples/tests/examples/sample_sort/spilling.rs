//! Input that is larger than `--memory`.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use armi::{Result, Runtime};
use armi_examples::random;
use pcontainers::{PVector, io};
use testkit::{Output, Program};

use super::{on_threads, sort};

/// Runs its arguments, and then prints the last high-water mark that the kernel had for them.
const WATCH: &str = r#""$@" & while mark=$(grep VmHWM /proc/$!/status); do peak=$mark; sleep 0.01; done
    echo $peak; wait $!"#;

fn lines(count: u64, len: usize) -> String {
    (0..count).map(|index| format!("{:x<len$.len$}\n", random(2, index).to_string())).collect()
}

fn numbers(count: u64) -> String {
    let number = |bits: u64| format!("{}.{}\n", bits as i8, "0".repeat(1 + (bits >> 59) as usize));
    (0..count).map(|index| number(random(3, index))).collect()
}

fn write_floats(path: &Path, count: usize) -> Result<()> {
    let float = |index| f64::from_bits(random(4, index as u64));
    Runtime::threads(1)
        .run(|world| io::write_npy(&PVector::from_fn(world, count, float)?, path))?;
    Ok(())
}

#[track_caller]
fn assert_spilled(run: &Output) {
    assert!(run.assert_success().stderr.contains("runs on disk"), "{run}");
}

#[test]
fn every_kind_of_input_comes_out_as_it_does_from_memory() -> Result<()> {
    let dir = tempfile::tempdir()?;
    let path = |name: &str| dir.path().join(name).display().to_string();
    fs::write(path("lines"), lines(20_000, 200))?;
    fs::write(path("numbers"), numbers(50_000))?;
    write_floats(path("floats.npy").as_ref(), 200_000)?;
    let mut spilling = on_threads(2);
    if cfg!(feature = "mpi") {
        spilling = on_threads(1).mpirun(2);
    }
    for (arguments, output) in [
        (vec!["--input", &path("lines")], path("out")),
        (vec!["--numeric", "--input", &path("numbers")], path("out")),
        (vec!["--input", &path("floats.npy")], path("out.npy")),
        (vec!["--keys", "150000"], path("out")),
    ] {
        let run = |program: Program| program.args(&arguments).args(["--output", &output]).run();
        let in_memory = run(on_threads(1));
        assert!(!in_memory.assert_success().stderr.contains("runs"), "{in_memory}");
        let expected = fs::read(&output)?;
        fs::remove_file(&output)?;
        let spilled = run(spilling.clone().args(["--memory", "1M", "--temp-dir", &path("")]));
        assert_spilled(&spilled);
        assert_eq!(spilled.stderr.matches("warning: --memory is 1.00 MiB").count(), 1, "{spilled}");
        assert!(fs::read(&output)? == expected, "{spilled}");
    }
    assert_eq!(fs::read_dir(&dir)?.count(), 5);
    Ok(())
}

/// Sorts within this many MiB for each process, on threads, with worker threads, and under MPI.
fn check_peaks(mebibytes: u64, arguments: &[&str], output: &Path) {
    let watched = Program::new("sh").args(["-c", WATCH, "sh"]).arg(on_threads(1).path());
    let mut launches = vec![(watched.clone().env("ARMI_THREADS", "2"), 1)];
    launches.push((watched.clone().env("ARMI_THREADS", "1"), 1));
    if cfg!(feature = "mpi") {
        launches.push((watched.mpirun(2), 2));
    }
    for (program, processes) in launches {
        let program = program.arg(format!("--memory={mebibytes}M")).args(arguments);
        let run = program.arg("--output").arg(output).run();
        assert_spilled(&run);
        let peaks: Vec<u64> = run.stdout.split(' ').filter_map(|word| word.parse().ok()).collect();
        assert_eq!(peaks.len(), processes, "{run}");
        assert!(peaks.iter().all(|&kibibytes| kibibytes <= mebibytes << 10), "{run}");
    }
}

#[test]
fn the_peak_memory_stays_within_the_limit() -> Result<()> {
    let dir = tempfile::tempdir()?;
    let input = dir.path().join("in");
    fs::write(&input, lines(13_000, 4000))?;
    check_peaks(48, &["--input", &input.to_string_lossy()], &dir.path().join("out"));
    Ok(())
}

#[test]
#[ignore = "slow"]
fn the_peak_memory_stays_within_the_limit_for_every_kind_of_input() -> Result<()> {
    let dir = tempfile::tempdir()?;
    let path = |name: &str| dir.path().join(name).display().to_string();
    fs::write(path("lines"), lines(6_000_000, 50))?;
    fs::write(path("short"), lines(40_000_000, 1))?;
    fs::write(path("long"), lines(600, 60_000).replace('x', "xxxxxxxxxx"))?;
    fs::write(path("numbers"), numbers(6_000_000))?;
    write_floats(path("floats.npy").as_ref(), 25_000_000)?;
    for mebibytes in [48, 128] {
        for (arguments, output) in [
            (vec!["--input", &path("lines")], "out.gz"),
            (vec!["--input", &path("out.gz")], "out"),
            (vec!["--input", &path("short")], "out"),
            (vec!["--input", &path("long")], "out"),
            (vec!["--numeric", "--input", &path("numbers")], "out"),
            (vec!["--input", &path("floats.npy")], "out.npy"),
            (vec!["--keys", "15000000"], "out"),
        ] {
            check_peaks(mebibytes, &arguments, path(output).as_ref());
        }
    }
    Ok(())
}

#[test]
fn without_a_limit_it_spills_what_its_share_of_memory_cannot_hold() -> Result<()> {
    let dir = tempfile::tempdir()?;
    let path = dir.path().join("data");
    fs::write(&path, lines(25_000, 4000))?;
    let limited = Program::new("sh").args(["-c", "ulimit -d 80000; exec \"$@\"", "sh"]);
    assert_spilled(&sort(limited.arg(on_threads(2).path()).env("ARMI_THREADS", "2"), &path, &path));
    let sorted = fs::read_to_string(&path)?;
    assert!(sorted.len() == 25_000 * 4001 && sorted.lines().is_sorted());
    Ok(())
}

#[test]
fn a_temporary_file_that_runs_out_of_room_is_named_and_the_input_stays_whole() -> Result<()> {
    let (dir, text) = (tempfile::tempdir()?, numbers(200_000));
    let path = dir.path().join("data");
    fs::write(&path, &text)?;
    let limited = Program::new("sh").args(["-c", "trap '' XFSZ; ulimit -f 30; exec \"$@\"", "sh"]);
    let limited = limited.arg(on_threads(2).path()).env("ARMI_THREADS", "2");
    let limited = limited.args(["--memory", "1M", "--temp-dir"]).arg(dir.path());
    for program in [limited.clone(), limited.arg("--numeric")] {
        let run = sort(program, &path, &path);
        let cause = "cannot write the sort's temporary file: File too large";
        assert!(run.code == Some(1) && run.stderr.contains(cause), "{run}");
        assert!(!run.stderr.contains("data:"), "the input is not blamed: {run}");
        assert!(fs::read_to_string(&path)? == text && fs::read_dir(&dir)?.count() == 1);
    }
    Ok(())
}

#[test]
fn a_job_that_is_killed_leaves_no_temporary_file() -> Result<()> {
    let dir = tempfile::tempdir()?;
    let mut job = Command::new(on_threads(2).path());
    job.args(["--keys", "30000000", "--memory", "1M", "--temp-dir"]).arg(dir.path());
    let mut job = job.env("ARMI_THREADS", "2").stderr(Stdio::null()).spawn()?;
    let descriptors = format!("/proc/{}/fd", job.id());
    let holds_a_run = |descriptor: &Path| {
        fs::read_link(descriptor).is_ok_and(|file| file.starts_with(&dir))
            && fs::metadata(descriptor).is_ok_and(|file| file.len() > 0)
    };
    while !fs::read_dir(&descriptors)?.flatten().any(|entry| holds_a_run(&entry.path())) {
        assert_eq!(job.try_wait()?, None, "the job has ended without a run");
        std::thread::sleep(std::time::Duration::from_millis(5));
    }
    job.kill()?;
    assert_eq!(job.wait()?.code(), None);
    assert_eq!(fs::read_dir(&dir)?.count(), 0);
    Ok(())
}

#[test]
fn sizes_and_folders_are_checked_at_the_start() {
    let run = |arguments: [&str; 2]| on_threads(2).args(["--keys", "9"]).args(arguments).run();
    for size in ["1g", "1.5GiB", "512MB", "900000K", "1000000000"] {
        assert_eq!(run(["--memory", size]).assert_success().stderr, "");
    }
    for size in ["0", "", "lots", "12Q", "1GG", "nan"] {
        let run = run(["--memory", size]);
        assert!(run.code == Some(2) && run.stderr.contains("such as 512M"), "{run}");
    }
    let run = run(["--temp-dir", "no-such-folder"]);
    assert!(run.code == Some(1) && run.stderr.contains("no-such-folder: cannot make"), "{run}");
}
