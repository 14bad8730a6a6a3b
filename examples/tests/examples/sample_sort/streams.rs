//! Archives, folders, patterns and pipes, as a shell gives them.

use armi::Result;
use testkit::{Output, Program};

use super::on_threads;

/// Runs `script` in an empty folder, where `ours` is the example on three locations.
fn shell(script: &str) -> Result<Output> {
    let dir = tempfile::tempdir()?;
    let start = r#"set -eo pipefail; cd "$1"; ours() { "$0" "$@"; }; export LC_ALL=C"#;
    let bash = Program::new("bash").args(["-c", &format!("{start}; {script}")]);
    let run = bash.arg(on_threads(3).path()).arg(dir.path()).env("ARMI_THREADS", "3").run();
    run.assert_success();
    Ok(run)
}

#[test]
fn an_archive_that_is_sorted_onto_itself_stays_an_archive() -> Result<()> {
    let run = shell(
        r"printf 'pear\nfig\napple\nfig\n' | gzip > words.txt.gz
        ours --input words.txt.gz --output words.txt.gz
        gzip -dc words.txt.gz; ls -A",
    )?;
    assert_eq!(run.stdout, "apple\nfig\nfig\npear\nwords.txt.gz\n");
    Ok(())
}

#[test]
fn an_array_may_be_compressed() -> Result<()> {
    shell(
        "ours --keys 500 --output keys.npy; gzip -k keys.npy
        ours --input keys.npy.gz --output again.npy.gz
        gzip -dc again.npy.gz | cmp - keys.npy",
    )
    .map(drop)
}

#[test]
fn a_cut_archive_is_an_error_and_stays_as_it_is() -> Result<()> {
    let run = shell(
        "seq 9000 | gzip > whole.gz; head -c 5000 whole.gz | tee copy > cut.gz
        ours --input cut.gz --output cut.gz || echo $?
        cmp copy cut.gz",
    )?;
    assert!(run.stdout == "1\n" && run.stderr.contains("cut.gz"), "{run}");
    Ok(())
}

#[test]
fn folders_patterns_and_pipes_are_read() -> Result<()> {
    let run = shell(
        r"mkdir parts; printf '30\n4' > parts/a.txt; printf '100\n' | gzip > parts/b.txt.gz
        for numeric in '' --numeric; do
            ours $numeric --input parts --output - | paste -s
            ours $numeric --input 'parts/*.txt' --output - | paste -s
            seq 9 10 | ours $numeric --input - --output - | paste -s
            ours $numeric --input <(seq 9 10) --output - | paste -s
        done; ls",
    )?;
    let expected = "100 30 4\n30 4\n10 9\n10 9\n4 30 100\n4 30\n9 10\n9 10\nparts\n";
    assert_eq!(run.stdout.replace('\t', " "), expected);
    Ok(())
}

#[test]
fn a_pipe_and_an_archive_may_be_larger_than_the_memory() -> Result<()> {
    let run = shell(
        "seq -f %0100g 50000 -1 1 > in
        cat in | ours --memory 1M --input - --output out.gz
        ours --memory 1M --input out.gz --output - | cmp - <(sort in)",
    )?;
    assert_eq!(run.stderr.matches("runs on disk").count(), 2, "{run}");
    Ok(())
}

#[test]
fn the_result_and_the_summary_can_share_a_file() -> Result<()> {
    let run = shell("seq 9 10 > in; ours --input in --output /dev/stdout > out 2>&1; cat out")?;
    assert!(run.stdout.starts_with("10\n9\nsorted 2 lines on 3 locations"), "{run}");
    Ok(())
}

#[test]
fn a_reader_that_has_gone_ends_the_job_in_silence() -> Result<()> {
    let run = shell(
        "seq 100000 > in
        ours --input in --output - | head -n 2
        ours --input in --numeric --output /dev/stdout | head -n 2
        ours --keys 1000 | true",
    )?;
    assert_eq!((&*run.stdout, &*run.stderr), ("1\n10\n1\n2\n", ""));
    Ok(())
}
