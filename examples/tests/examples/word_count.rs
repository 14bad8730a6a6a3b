//! `word_count`.

use std::fs;
use std::path::Path;

use testkit::Program;

const TEXT: &str = "the cat and the hat\n\nand  the\tbat \nCat\n";
const RANKING: &str = "3\tthe\n2\tand\n1\tCat\n1\tbat\n1\tcat\n1\that\n";

fn counting(input: &Path) -> Program {
    testkit::example!("word_count").arg("--input").arg(input)
}

fn printed(program: Program, locations: usize) -> String {
    let output = program.env("ARMI_THREADS", locations.to_string()).run();
    output.assert_success();
    output.stdout
}

#[test]
fn ranks_by_count_and_then_by_word() -> std::io::Result<()> {
    let dir = tempfile::tempdir()?;
    let path = dir.path().join("text");
    fs::write(&path, TEXT)?;
    for locations in testkit::SIZES {
        assert_eq!(printed(counting(&path), locations), RANKING);
    }
    assert_eq!(printed(counting(&path).args(["--top", "3"]), 2), "3\tthe\n2\tand\n1\tCat\n");
    #[cfg(feature = "mpi")]
    assert_eq!(counting(&path).mpirun(3).run().stdout, RANKING);
    Ok(())
}

#[test]
fn text_as_people_save_it_counts_the_same() -> std::io::Result<()> {
    let dir = tempfile::tempdir()?;
    fs::write(dir.path().join("a"), "\u{feff}the cat\u{a0}and the hat\r\n\r\nand")?;
    fs::write(dir.path().join("b"), "\u{feff}the\u{3000}bat\rCat\x0b\x0c")?;
    fs::write(dir.path().join("empty"), "")?;
    assert_eq!(printed(counting(dir.path()), 3), RANKING);
    assert_eq!(printed(counting(&dir.path().join("empty")), 3), "");
    Ok(())
}

#[test]
fn words_that_are_no_utf8_stay_apart() -> std::io::Result<()> {
    let dir = tempfile::tempdir()?;
    fs::write(dir.path().join("latin-1"), b"d\xe9s d\xe8s d\xe9s")?;
    assert_eq!(printed(counting(dir.path()), 2), "2\td\u{fffd}s\n1\td\u{fffd}s\n");
    Ok(())
}

#[test]
fn generated_text_does_not_depend_on_the_locations() {
    let [one, three] = [1, 3].map(|locations| printed(testkit::example!("word_count"), locations));
    assert_eq!(one.lines().count(), 10);
    assert_eq!(one, three);
}

#[test]
fn a_missing_file_is_named() {
    let output = counting(Path::new("no-such-text")).run();
    assert_eq!(output.code, Some(1));
    assert!(output.stderr.contains("no-such-text"), "{}", output.stderr);
}
