//! What a job's output looks like, and what a reader that has left does to it.

use testkit::Program;

use super::{on_four_locations, scenario};

#[test]
fn lines_come_whole_and_in_rank_order() {
    let of_rank = |rank: usize| format!("{}\nend of {rank}\n", rank.to_string().repeat(100_000));
    let expected = format!("first\n{}{}{}last\n", of_rank(0), of_rank(2), of_rank(3));
    for program in on_four_locations("printing") {
        let output = program.run();
        assert!(output.assert_success().stdout == expected, "{output}");
        assert!(output.stderr.ends_with("note\nnote 0\nnote 1\nnote 2\nnote 3\n"), "{output}");
    }
}

fn in_shell(script: &str) -> testkit::Output {
    let shell = Program::new("bash").args(["-c", script]).arg(scenario("printing").path());
    shell.env("SCENARIO", "printing").env("ARMI_THREADS", "3").run()
}

#[test]
fn a_closed_pipe_is_no_error() {
    let output = in_shell("exec 3> >(true); wait $!; $0 >&3 && $0 >&3 2>&3");
    assert_eq!(output.assert_success().stderr, "note\nnote 0\nnote 1\nnote 2\n");
}

#[test]
fn a_full_disk_is_an_error() {
    let output = in_shell("$0 >/dev/full");
    let cause = "rank 0: cannot write to standard output: No space left on device";
    assert!(output.code == Some(1) && output.stderr.contains(cause), "{output}");
}
