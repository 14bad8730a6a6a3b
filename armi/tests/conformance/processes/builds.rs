//! What must not build, and builds that must not run together.
//!
//! These call `rustc` on the library that the tests have already built. Unlike `cargo check` it gets as far as
//! generating code, which is where a capturing closure fails.

use std::fs;
use std::path::{Path, PathBuf};

use testkit::{Build, Program};

fn source(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests").join(path)
}

fn rustc(source: &Path, out_dir: &Path) -> Program {
    let build = Build::of("--test", "scenarios", false);
    let armi = build.library("armi");
    Program::new("rustc")
        .args([
            "--edition=2024",
            "--error-format=short",
            "--extern",
            &format!("armi={}", armi.display()),
        ])
        .arg(format!("-Ldependency={}", build.library("serde").parent().unwrap().display()))
        .arg("--out-dir")
        .args([out_dir, source])
}

/// Each file has one or more lines that end in `//~ TEXT`, and must fail with as many errors, which contain those texts.
#[test]
fn misuse_does_not_build() {
    let out_dir = tempfile::tempdir().unwrap();
    let files = Vec::from_iter(
        fs::read_dir(source("compile_fail")).unwrap().map(|entry| entry.unwrap().path()),
    );
    assert!(!files.is_empty());
    for file in files {
        let output = rustc(&file, out_dir.path()).args(["--crate-type=lib", "--emit=obj"]).run();
        assert_eq!(output.code, Some(1), "{output}");
        let mut errors = Vec::from_iter(
            output
                .stderr
                .lines()
                .filter(|line| line.contains("error[E") || line.contains(": error")),
        );
        for (index, line) in fs::read_to_string(&file).unwrap().lines().enumerate() {
            let Some((_, text)) = line.split_once("//~ ") else { continue };
            let here = format!("{}:{}:", file.display(), index + 1);
            // An error in generating code has no place of its own, and a note after it gives the line.
            let in_place = |error: &str| {
                error.starts_with(&here)
                    || error.starts_with("error") && output.stderr.contains(&here)
            };
            let before = errors.len();
            errors.retain(|error| !(in_place(error) && error.contains(text)));
            assert!(errors.len() < before, "no error at {here} says {text:?}: {output}");
        }
        assert!(errors.is_empty(), "unexpected: {errors:#?}");
    }
}

#[test]
fn a_method_outside_the_runtimes_image_is_refused_at_the_sender() {
    let dir = tempfile::tempdir().unwrap();
    let compile = |file| {
        rustc(&source(file), dir.path()).args(["-Cprefer-dynamic", "-Crpath", "-L"]).arg(dir.path())
    };
    compile("scenarios/split_image/runtime.rs").arg("--crate-type=dylib").run().assert_success();
    compile("scenarios/split_image/program.rs")
        .args(["--extern", "runtime"])
        .run()
        .assert_success();

    let output = Program::new(dir.path().join("program")).env("ARMI_THREADS", "2").run();
    assert!(output.code == Some(1) && output.stdout.is_empty(), "{output}");
    crate::support::assert_mentions(&output.stderr, &["rank 0", "image"]);
}

#[cfg(feature = "mpi")]
#[test]
fn under_mpirun_different_builds_refuse_each_other_and_a_copy_is_accepted() {
    let beside =
        |other: &Path| super::scenario("census").mpirun(2).args([":", "-n", "1"]).arg(other).run();

    let output = beside(Build::of("--test", "other_build", true).program().path());
    assert!(output.code == Some(1) && output.stdout.is_empty(), "{output}");
    assert!(output.stderr.contains("different build"), "{output}");

    let dir = tempfile::tempdir().unwrap();
    let copy = dir.path().join("copy");
    // By another process: a file that this one has had open for writing may be busy in a child that it is starting.
    Program::new("cp").args([super::scenario("census").path(), &copy]).run().assert_success();
    assert!(beside(&copy).assert_success().stdout.starts_with("3 locations"));
}
