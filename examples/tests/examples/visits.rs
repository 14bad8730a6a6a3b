//! The example `visits`.

use std::fs;
use std::path::Path;

use armi::{Result, Runtime};
use armi_examples::weblog;
use testkit::Program;

const CSV: &str = "\
time,user,status,bytes,page
1799,ann,200,20,/b
0,ann,200,10,/a
2000,ann,404,99,/gone
7,bob,304,0,/a
5,eve,500,1,/a
";
const JSON_LINES: &str = r#"{"user": "ann", "time": 3599, "status": 200, "bytes": 5}
{"user": "bob", "time": 7, "status": 399, "bytes": 3}
"#;
const USERS: &str = "user,country\nann,Österreich\ncy,Peru\n";
/// A gap of 1799 seconds stays in a visit, and one of 1800 ends it. A failure bridges no gap.
const VISITS: &str = "\
user,start,end,events,bytes,country
ann,0,1799,2,30,Österreich
ann,3599,3599,1,5,Österreich
bob,7,7,2,3,
";

/// The example, on the `events` and `users.csv` of this folder.
fn visits_in(folder: &Path) -> Program {
    let program = testkit::example!("visits").arg("--input").arg(folder.join("events"));
    program.arg("--users").arg(folder.join("users.csv"))
}

fn small_log(users: &str) -> Result<tempfile::TempDir> {
    let dir = tempfile::tempdir()?;
    fs::create_dir(dir.path().join("events"))?;
    fs::write(dir.path().join("events/a.csv"), CSV)?;
    fs::write(dir.path().join("events/b.jsonl"), JSON_LINES)?;
    fs::write(dir.path().join("users.csv"), users)?;
    Ok(dir)
}

#[test]
fn cuts_at_gaps_of_half_an_hour() -> Result<()> {
    let dir = small_log(USERS)?;
    let program = || visits_in(dir.path()).args(["--output", "-"]);
    for locations in testkit::SIZES {
        let output = program().env("ARMI_THREADS", locations.to_string()).run();
        assert_eq!(output.assert_success().stdout, VISITS);
        assert_eq!(output.stderr, "3 visits with 5 requests\n");
    }
    #[cfg(feature = "mpi")]
    assert_eq!(program().mpirun(3).run().assert_success().stdout, VISITS);
    Ok(())
}

#[test]
fn refuses_times_in_milliseconds() -> Result<()> {
    let dir = small_log(USERS)?;
    fs::write(
        dir.path().join("events/c.csv"),
        "user,time,status,bytes\nann,1700000000000,200,1\n",
    )?;
    let output = visits_in(dir.path()).run();
    assert!(output.stderr.contains("the column time must count seconds"), "{}", output.stderr);
    assert_eq!(output.stdout, "");
    Ok(())
}

#[test]
fn finds_the_visits_of_a_generated_folder_of_archives() -> Result<()> {
    let dir = tempfile::tempdir()?;
    let path = dir.path().join(if cfg!(feature = "parquet") { "out.parquet" } else { "out.csv" });
    Runtime::threads(2).run(|world| weblog::write(world, dir.path(), 200, 4))?;
    visits_in(dir.path())
        .arg("--output")
        .arg(&path)
        .env("ARMI_THREADS", "3")
        .run()
        .assert_success();
    let read = |world: &_| pcontainers::io::read_rows::<weblog::Visit>(world, &path)?.into_local();
    let visits = Runtime::threads(1).run(read)?.remove(0);
    assert_eq!(visits.len(), 200);
    assert_eq!(visits.iter().filter(|visit| visit.country.is_some()).count(), 180);
    assert!(visits.is_sorted_by_key(|visit| (&visit.user, visit.start)));
    Ok(())
}

#[test]
fn a_user_with_two_rows_is_an_error() -> Result<()> {
    let dir = small_log("user,country\nann,Chile\nann,Peru\n")?;
    let path = dir.path().join("out.csv");
    let output = visits_in(dir.path()).arg("--output").arg(&path).run();
    assert!(output.code == Some(1) && output.stderr.contains("listed twice"), "{output}");
    assert!(!path.exists());
    Ok(())
}

#[test]
#[ignore = "slow"]
fn runs_without_arguments() {
    let output = testkit::example!("visits").run();
    assert!(output.assert_success().stdout.starts_with("100000 visits with "), "{output}");
}

#[test]
#[ignore = "slow"]
fn agrees_with_pandas() -> Result<()> {
    const COMPARE: &str = "
import sys, pandas
read = pandas.read_parquet if sys.argv[1].endswith('.parquet') else pandas.read_csv
ours, theirs = map(read, sys.argv[1:])
assert len(theirs) > 50_000
pandas.testing.assert_frame_equal(ours, theirs, check_dtype=False, check_exact=True)
";
    let dir = tempfile::tempdir()?;
    let path = |name: &str| dir.path().join(name);
    Runtime::threads(2).run(|world| weblog::write(world, dir.path(), 50_000, 6))?;
    // The generated gaps are far from the threshold, and these are not.
    fs::write(path("events/a.csv"), CSV)?;
    fs::write(path("events/b.jsonl"), JSON_LINES)?;
    let python = || testkit::python(&["pandas", "pyarrow"]);
    for format in ["csv"].into_iter().chain(cfg!(feature = "parquet").then_some("parquet")) {
        let (ours, theirs) = (path(&format!("ours.{format}")), path(&format!("theirs.{format}")));
        let program = visits_in(dir.path()).arg("--output").arg(&ours);
        program.env("ARMI_THREADS", "3").run().assert_success();
        let job = python().args(["-c", include_str!("visits.py")]);
        job.args([&path("events"), &path("users.csv"), &theirs]).run().assert_success();
        python().args(["-c", COMPARE]).args([ours, theirs]).run().assert_success();
    }
    Ok(())
}
