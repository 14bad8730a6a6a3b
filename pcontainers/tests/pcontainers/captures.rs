//! A closure that captures is refused at the user's line, which takes a real build to see.

use std::fs;

use testkit::{Build, Program};

const START: &str = "use pcontainers::*;
pub fn calls(v: PVector<u8>, m: PMap<u8, u8>, g: PGraph<u8, u8>, n: u8) {
";

const CALLS: [&str; 21] = [
    "v.update(0, move |x, ()| *x = n, ());",
    "v.visit(0, move |_, ()| n, ());",
    "v.read(0, move |_, ()| n, ());",
    "v.handle().update(0, move |x, ()| *x = n, ());",
    "v.handle().visit(0, move |_, ()| n, ());",
    "v.handle().read(0, move |_, ()| n, ());",
    "m.upsert(0, move |x, ()| *x = n, ());",
    "m.update(0, move |x, ()| *x = n, ());",
    "m.update_entry(0, move |entry, ()| *entry.or_default() = n, ());",
    "m.accumulate(0, 0, move |_, _| n);",
    "m.accumulate_ref(&0, 0, move |_, _| n);",
    "m.handle().visit(0, move |_, ()| n, ());",
    "m.handle().read(&0, move |_, ()| n, ());",
    "g.upsert_vertex(0, move |x, ()| *x = n, ());",
    "g.update_vertex(0, move |x, ()| *x = n, ());",
    "g.visit_vertex(0, move |_, ()| n, ());",
    "g.read_vertex(0, move |_, ()| n, ());",
    "g.update_edge(0, 0, move |x, ()| *x = n, ());",
    "g.visit_edge(0, 0, move |_, ()| n, ());",
    "g.read_edge(0, 0, move |_, ()| n, ());",
    "g.update_neighbors(0, move |x, _, ()| *x = n, ());",
];

#[test]
fn every_operation_names_the_line_of_a_capturing_closure() -> std::io::Result<()> {
    let dir = tempfile::tempdir()?;
    let source = dir.path().join("user.rs");
    fs::write(&source, format!("{START}{}\n}}", CALLS.join("\n")))?;

    let build = Build::of("--test", "pcontainers", cfg!(feature = "mpi"));
    let output = Program::new("rustc")
        .args(["--edition=2024", "--error-format=short", "--crate-type=lib", "--emit=obj"])
        .arg(format!("--extern=pcontainers={}", build.library("pcontainers").display()))
        .arg(format!("-Ldependency={}", build.library("serde").parent().unwrap().display()))
        .arg("--out-dir")
        .args([dir.path(), &source])
        .run();
    assert!(output.stderr.contains("a method must capture nothing"), "{output}");
    for (call, line) in CALLS.iter().zip(START.lines().count() + 1..) {
        let place = format!("{}:{line}:", source.display());
        let is_named = output.stderr.lines().any(|message| message.starts_with(&place));
        assert!(is_named, "nothing points to `{call}`: {output}");
    }
    Ok(())
}
