//! The programs in a shell's pipelines.

use std::fs;

use testkit::{Output, Program, example};

/// Runs a shell's `script` in a new folder, with the program as `$0`.
fn shell(program: &Program, script: &str) -> Output {
    let dir = tempfile::tempdir().unwrap();
    let script = format!("set -o pipefail; cd \"$1\"; {script}");
    let shell = Program::new("bash").args(["-c", &script]).arg(program.path()).arg(dir.path());
    let output = shell.env("ARMI_THREADS", "3").run();
    assert!(!fs::exists(dir.path().join("-")).unwrap(), "{output}");
    output
}

#[test]
fn a_graph_comes_from_a_pipe_an_archive_or_a_folder() {
    let banner = "%%%%MatrixMarket matrix coordinate pattern general";
    let scripts = [
        r"printf '1 2\n2 3\n' | $0 bfs --input - --output -".to_owned(),
        r"$0 bfs --input <(printf 'a,b\n1,2\n2,3\n')".to_owned(),
        r"mkdir g; echo 1 2 > g/a; echo 2 3 | gzip > g/b.gz; echo ok > g/_SUCCESS; $0 bfs --input g".to_owned(),
        r"printf '1 2\n2 3\n' | gzip > g.e.gz; echo 1 | gzip > g.v.gz; $0 bfs --input g.v.gz".to_owned(),
        format!(r"printf '{banner}\n3 3 2\n1 2\n2 3\n' | gzip > g.mtx.gz; $0 bfs --input g.mtx.gz"),
    ];
    for script in scripts {
        assert_eq!(shell(&example!("graph"), &script).assert_success().stdout, "1 0\n2 1\n3 2\n");
    }
}

#[test]
fn the_other_programs_read_standard_input_and_write_standard_output() {
    let cases = [
        (example!("solve"), r"printf '2 0\n0 4\n' | $0 --input - --output -", "0.5\n0.25\n"),
        (example!("resilient"), r"printf '1 2\n' | $0 linreg --input - --output -", "2.0\n"),
        (example!("word_count"), "echo a b a | $0 --input -", "2\ta\n1\tb\n"),
        (example!("word_count"), "$0 --input /dev/null", ""),
        (example!("jacobi"), "$0 --size 2 --output - | wc -l", "4\n"),
    ];
    for (program, script, expected) in cases {
        assert_eq!(shell(&program, script).assert_success().stdout, expected, "{script}");
    }
    let output = shell(&example!("resilient"), "echo 1 2 | $0 --input - --checkpoint-dir c");
    assert!(output.code == Some(1) && output.stderr.contains("only once"), "{output}");
}

#[test]
fn a_reader_that_has_left_is_no_error() {
    let programs = [
        (example!("bucket_sort"), "--keys 10"),
        (example!("determinant"), "--input a.mtx"),
        (example!("graph"), "--scale 4"),
        (example!("jacobi"), "--size 4"),
        (example!("jacobi"), "--size 4 --output -"),
        (example!("monitor"), "--waves 1000000 --interval 1"),
        (example!("particles"), "--size 4 --iterations 1"),
        (example!("resilient"), "--size 20"),
        (example!("solve"), "--size 4"),
        (example!("sweep"), "--size 2"),
        (example!("word_count"), "--input a.mtx"),
    ];
    for (program, arguments) in programs {
        // The pipe's reader is gone before the program starts.
        let script = format!(
            r"printf '%%%%MatrixMarket matrix array integer general\n1 1\n5\n' > a.mtx
              exec 3> >(true); wait $!; $0 {arguments} >&3 && $0 {arguments} >&3 2>&3"
        );
        let output = shell(&program, &script);
        assert!(output.code == Some(0) && !output.stderr.contains("pipe"), "{output}");
    }
}
