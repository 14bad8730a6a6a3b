use std::fs;
use std::path::Path;
use std::process::Command;

use armi::sim::Simulation;
use armi::survey::Survey;
use armi::{ErrorKind, Group, Result, Runtime};
use testkit::fuzz::{Fuzzer, in_linear_time};

use crate::support::{Shares, assert_near};

const SAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/survey-version-1.json");

/// The nodes of the sample.
fn machine() -> Runtime {
    Runtime::simulation(Simulation::new(3, 0).nodes(|rank| rank / 2).memory(2, 5 << 30))
}

#[test]
fn a_survey_of_version_1_opens_with_todays_memory() -> Result<()> {
    let survey = &machine().run(|world| Survey::load(world, SAMPLE))?[2];
    assert_eq!((survey.location(2).speed, survey.location(2).free_memory), (0.25, 5 << 30));
    assert_eq!((survey.link(0, 1).latency, survey.link(2, 1).bandwidth), (1e-6, 5e7));
    assert_eq!(survey.team(&[0, 1]).least_rate("product"), 3e9);
    assert_eq!(survey.plan(&Shares::of(1.0))?.ranks, [0, 1]);
    Ok(())
}

#[test]
fn a_saved_survey_is_loaded_as_it_was() -> Result<()> {
    let dir = tempfile::tempdir()?;
    let path = dir.path().join("survey.json");
    let program = |world: &Group| {
        let survey = Survey::measure(world)?;
        survey.save(world, &path)?;
        let kept = Survey::load(world, &path)?;
        assert_eq!(kept.to_string(), survey.to_string());
        assert_near(kept.link(0, 2).latency, survey.link(0, 2).latency, 1e-12);
        assert_eq!(survey.save(world, dir.path()).unwrap_err().kind(), ErrorKind::Io);
        Ok(())
    };
    machine().run(program).map(drop)
}

/// Starts itself again, under a limit on the size of files.
#[test]
fn a_full_disk_leaves_the_old_file_or_none_and_a_longer_one_is_replaced() -> Result<()> {
    const NAME: &str =
        "keeping::a_full_disk_leaves_the_old_file_or_none_and_a_longer_one_is_replaced";
    let save = |path: &Path| machine().run(|world| Survey::load(world, SAMPLE)?.save(world, path));
    if let Some(dir) = std::env::var_os("FULL_DISK") {
        for name in ["old", "new"] {
            let error = save(&Path::new(&dir).join(name)).unwrap_err();
            assert!(error.to_string().contains("too large"), "{error}");
        }
        return Ok(());
    }
    let dir = tempfile::tempdir()?;
    let old = dir.path().join("old");
    fs::write(&old, "{}")?;
    let child = Command::new("sh")
        .args(["-c", &format!("trap '' XFSZ; ulimit -f 1; exec \"$0\" --exact {NAME}")])
        .arg(std::env::current_exe()?)
        .env("FULL_DISK", dir.path())
        .output()?;
    assert!(String::from_utf8_lossy(&child.stdout).contains("ok. 1 passed"), "{child:?}");
    assert_eq!((fs::read_to_string(&old)?, fs::read_dir(&dir)?.count()), ("{}".into(), 1));
    fs::write(&old, "x".repeat(100_000))?;
    save(&old)?;
    machine().run(|world| Survey::load(world, &old)).map(drop)
}

#[test]
fn a_file_that_does_not_fit_is_refused_on_every_member() -> Result<()> {
    let dir = tempfile::tempdir()?;
    let (path, sample) = (dir.path().join("kept"), fs::read_to_string(SAMPLE)?);
    for (old, new, words) in [
        (
            r#""version": 1,"#,
            r#""version": 2, "locations": 7,"#,
            "has version 2, but this build reads 1",
        ),
        (r#""node": 1"#, r#""node": 4"#, "has rank 2 on node 4, but it is on node 1"),
        (r#""speed": 0.25"#, r#""speed": 0"#, "locations are damaged"),
        (r#""pool": 1"#, r#""pool": 2"#, "locations are damaged"),
        ("[0, 1], \"links\"", "[0, 1, 1], \"links\"", "nodes are damaged"),
        (r#"[{"latency": 0.002, "bandwidth": 5e7}]"#, "[]", "links between nodes are damaged"),
        ("[2.0, 1.0]", "[2.0, -1.0]", "pools are damaged"),
        (", 1e9]", "]", "rates are damaged"),
        (&sample, "", "EOF while parsing"),
    ] {
        fs::write(&path, sample.replace(old, new))?;
        for error in
            machine().run(|world| Ok(Survey::load(world, &path).unwrap_err().to_string()))?
        {
            assert!(error.contains("kept: ") && error.contains(words), "{error}");
        }
    }
    Ok(())
}

#[test]
fn any_text_gives_a_survey_that_can_be_used_or_an_error() -> Result<()> {
    let words = &["0", "1", "2", "3", "-1", "1e308", "1e-308", "18446744073709551615", "[]", ","];
    Fuzzer::new([fs::read(SAMPLE)?], words).run(0..20_000, |bytes, _| {
        in_linear_time(bytes.len(), || {
            let Ok(survey) = serde_json::from_slice::<Survey>(bytes) else { return false };
            assert!(survey.to_string().contains("free memory"));
            survey.plan(&Shares { exchanges: 1.0, ..Shares::of(1.0) }).is_ok()
        })
    });
    Ok(())
}
