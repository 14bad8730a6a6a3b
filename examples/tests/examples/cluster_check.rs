//! `cluster_check`. How it judges times and damaged files is tested beside its code.

use std::path::Path;

use testkit::{Output, Program};

fn check(folder: &Path) -> Program {
    testkit::example!("cluster_check").arg("--folder").arg(folder)
}

/// The check, after a line of shell that spoils something.
fn check_after(line: &str, folder: impl AsRef<Path>) -> Program {
    let script = format!("{line}; exec \"$0\" --folder \"$1\"");
    let example = testkit::example!("cluster_check");
    Program::new("sh").args(["-c", &script]).arg(example.path()).arg(folder.as_ref())
}

/// Asserts that a finding with this verdict has the text, and that the cure follows it.
#[track_caller]
fn assert_finds(output: &Output, verdict: &str, text: &str, cure: &str) {
    let is_it = |line: &&str| line.starts_with(verdict) && line.contains(text);
    let mut lines = output.stdout.lines().skip_while(|line| !is_it(line));
    assert!(lines.next().is_some(), "nothing is {verdict} with {text:?}: {output}");
    let next = lines.next().unwrap().trim_start();
    assert_eq!(next.starts_with("Cure:"), !cure.is_empty(), "{output}");
    assert!(next.contains(cure), "{output}");
}

#[track_caller]
fn assert_empty(folder: &Path) {
    assert_eq!(std::fs::read_dir(folder).unwrap().count(), 0, "something is left behind");
}

#[test]
fn on_threads_it_passes_and_says_what_it_could_not_compare() {
    let folder = tempfile::tempdir().unwrap();
    let output = check(folder.path()).env("ARMI_THREADS", "3").env("SLURM_NTASKS", "4").run();
    output.assert_success();
    for text in ["3 locations in 1 process", "checkpoint", "in order", "a deadlock", "a sort of"] {
        assert_finds(&output, "ok", text, "");
    }
    assert_finds(&output, "skipped", "no comparison with MPI", "");
    assert_finds(&output, "WARNING", "Slurm has allocated several tasks", "srun");
    assert_empty(folder.path());
}

#[test]
fn a_missing_folder_fails() {
    let folder = tempfile::tempdir().unwrap();
    let output = check(&folder.path().join("missing")).env("ARMI_THREADS", "1").run();
    assert_eq!(output.code, Some(1), "{output}");
    assert_finds(&output, "FAILED", "missing", "--folder");
    assert_empty(folder.path());
}

#[test]
fn a_full_disk_fails_and_nothing_is_left_behind() {
    let folder = tempfile::tempdir().unwrap();
    let limited = check_after("trap '' XFSZ; ulimit -f 8", folder.path());
    let output = limited.env("ARMI_THREADS", "2").run();
    assert_eq!(output.code, Some(1), "{output}");
    for format in ["text: ", ".npy: ", "save: ", "checkpoint: "] {
        assert_finds(&output, "FAILED", format, "full disk");
    }
    assert_empty(folder.path());
}

#[cfg(feature = "mpi")]
#[test]
fn under_mpirun_it_passes_and_compares_with_mpi() {
    let folder = tempfile::tempdir().unwrap();
    let output = check(folder.path()).mpirun(3).run();
    output.assert_success();
    for text in ["3 locations in 3 processes", "talk through it", "checkpoint", "a deadlock"] {
        assert_finds(&output, "ok", text, "");
    }
    for baseline in ["MPI_Alltoallv", "send and receive", "MPI_Barrier", "a sample sort"] {
        assert_eq!(output.stdout.matches(baseline).count(), 1, "{output}");
    }
    assert_empty(folder.path());
}

#[cfg(feature = "mpi")]
#[test]
fn under_mpirun_each_fault_of_a_job_comes_with_its_cure() {
    let folder = tempfile::tempdir().unwrap();
    // Each process has a folder of its own under the same name, and one core for its two threads.
    let spoil = r#"cd "$(mktemp -d -p "$PARENT")"
        taskset -cp "$(taskset -cp $$ | sed 's/.*[ ,-]//')" $$ >/dev/null"#;
    let program = check_after(spoil, ".").env("PARENT", folder.path());
    let output = program.env("ARMI_THREADS", "2").env("ARMI_SHM", "0").mpirun(2).run();
    assert_eq!(output.code, Some(1), "{output}");
    assert_finds(&output, "FAILED", "2 ranks cannot see", "all nodes mount");
    assert_finds(&output, "WARNING", "threads take turns at cores in 2 processes", "--bind-to");
    assert_finds(&output, "WARNING", "talk through MPI", "unset ARMI_SHM");
    assert_eq!(output.stderr.matches("1 of the checks failed").count(), 1, "{output}");
    std::fs::read_dir(folder.path()).unwrap().for_each(|own| assert_empty(&own.unwrap().path()));
}
