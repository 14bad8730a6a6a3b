//! Reports, warnings, statistics and traces name what the user called, and the user's line.

mod executor;
mod ghosts;
mod reports;
mod sources;
mod stats;
mod trace;
mod unfenced;

use armi::{Group, Result, Runtime};
use testkit::Program;

const IS_CHILD: &str = "TEST_IS_CHILD";

/// Runs `program` in a process of its own, and gives `check` what that printed to its standard error.
/// `test` is the name of the calling test within this module.
fn printed_by(
    test: &str,
    runtime: Runtime,
    program: impl Fn(&Group) -> Result<()> + Sync,
    check: impl FnOnce(&str),
) {
    if std::env::var_os(IS_CHILD).is_some() {
        runtime.run(program).unwrap();
    } else {
        let output = Program::this_test(&format!("observing::{test}")).env(IS_CHILD, "1").run();
        assert!(output.assert_success().stdout.contains("1 passed"), "{output}");
        check(&output.stderr);
    }
}

/// `FILE:LINE:` for the line of the calling file that ends in `// line: MARK`.
#[track_caller]
fn line(mark: &str) -> String {
    let file = std::panic::Location::caller().file();
    let source =
        std::fs::read_to_string(format!("{}/../{file}", env!("CARGO_MANIFEST_DIR"))).unwrap();
    let number = source.lines().position(|line| line.ends_with(&format!("// line: {mark}")));
    format!("{file}:{}:", number.expect("a marked line") + 1)
}

#[track_caller]
fn assert_mentions(text: &str, words: &[&str]) {
    for word in words {
        assert!(text.contains(word), "{word:?} is missing from: {text}");
    }
}
