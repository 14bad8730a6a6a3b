//! Files as pandas, R, NetworkX, NumPy and SciPy write them, given to the programs.

use std::fs;

use testkit::{Output, Program, example};

fn run(program: Program, arguments: &str, name: &str, bytes: impl AsRef<[u8]>) -> Output {
    let dir = tempfile::tempdir().unwrap();
    fs::write(dir.path().join(name), bytes).unwrap();
    let program = program.args(arguments.split_whitespace()).arg("--input");
    program.arg(dir.path().join(name)).env("ARMI_THREADS", "3").run()
}

#[track_caller]
fn assert_numbers(output: &Output, expected: &[f64]) {
    let lines = output.assert_success().stdout.lines();
    let found: Vec<f64> = lines.map(|line| line.parse().unwrap()).collect();
    let is_close =
        |(a, b): (&f64, &f64)| (a - b).abs() <= 1e-9 * if *b == 0.0 { 1.0 } else { b.abs() };
    assert!(found.len() == expected.len() && found.iter().zip(expected).all(is_close), "{output}");
}

#[test]
fn edge_lists_give_the_right_graph_without_a_note() {
    let cases = [
        ("sssp", "source\ttarget\tlanes\tweight\tyear\n1\t2\t\t5\t2020\n", "1 0.0\n2 5.0\n"),
        ("sssp", "source\ttarget\tkind\tweight\n1\t2\tmain road\t5\n", "1 0.0\n2 5.0\n"),
        ("sssp", "0 1 {'weight': 2.5}\n", "0 0.0\n1 2.5\n"),
        ("sssp", "1|2|7\n", "1 0.0\n2 7.0\n"),
        ("triangles", ",u,v\n0,10,20\n1,20,30\n2,30,10\n", "1\n"),
        ("components", "\"from\" \"to\"\n\"1\" 10 20\n\"2\" 20 30\n", "10 10\n20 10\n30 10\n"),
        ("components", "0 1 {}\n1 2 {}\n", "0 0\n1 0\n2 0\n"),
        ("components", "u,v,kind\n1,2,friend\n", "1 1\n2 1\n"),
    ];
    for (algorithm, text, expected) in cases {
        let output = run(example!("graph"), algorithm, "g", text);
        assert!(output.stdout == expected && !output.stderr.contains("note"), "{text:?}: {output}");
    }
    let banner = "%%matrixmarket matrix coordinate real general\n3 3 2\n2 1 1\n3 1 1\n";
    let output = run(example!("graph"), "bfs", "g.txt", banner);
    assert!(output.code == Some(1) && output.stderr.contains("Matrix Market"), "{output}");
}

#[test]
fn a_guessed_weight_is_noted_and_can_be_chosen() {
    let text = "source,target,timestamp,km\n1,2,1700000000,4\n";
    let output = run(example!("graph"), "sssp", "g.csv", text);
    assert_eq!(output.stdout, "1 0.0\n2 1700000000.0\n");
    assert!(output.stderr.contains("(timestamp) is the weight; choose with --weight"), "{output}");
    for (flags, distance) in
        [("--weight km", "4.0"), ("--weight 4", "4.0"), ("--unweighted", "1.0")]
    {
        let output = run(example!("graph"), &format!("sssp {flags}"), "g.csv", text);
        assert_eq!(output.stdout, format!("1 0.0\n2 {distance}\n"));
        assert!(!output.stderr.contains("note"), "{output}");
    }
    let output = run(example!("graph"), "bfs --ends target,1", "g.csv", text);
    assert_eq!(output.stdout, "1 0\n2 9223372036854775807\n");
    let output = run(example!("graph"), "sssp --weight 3", "g.adj", "1 2 3\n");
    assert!(output.code == Some(1) && output.stderr.contains("are for edge lists"), "{output}");
}

#[test]
fn bad_edges_can_be_skipped() {
    let output = run(example!("graph"), "bfs --skip-bad-records", "g", "1 2\n2 x\n2 3\n");
    assert_eq!(output.stdout, "1 0\n2 1\n3 2\n");
    assert!(
        output.stderr.contains("skipped 1 bad record") && output.stderr.contains("g:2"),
        "{output}"
    );
}

#[test]
fn systems_are_solved_however_they_are_scaled_and_saved() {
    let diagonal = "%%MatrixMarket matrix array real general\n2 2\n1e8\n0\n0\n1e-8\n";
    assert_numbers(&run(example!("solve"), "", "a.mtx", diagonal), &[1e-8, 1e8]);
    let saved = "2.000000000000000000e+00 0.000000000000000000e+00\n\
                 1.000000000000000000e+00 4.000000000000000000e+00\n";
    assert_numbers(&run(example!("solve"), "", "a.txt", saved), &[0.5, 0.125]);
}

#[test]
fn samples_are_read_as_numpy_and_pandas_save_them() {
    let fit =
        |flags: &str, text| run(example!("resilient"), &format!("linreg {flags}"), "a.csv", text);
    for text in
        ["1.0e+00 1.0e+00 1.0e+01\n1.0e+00 2.0e+00 2.0e+01\n", ",one,x,y\n0,1,1,10\n1,1,2,20\n"]
    {
        assert_numbers(&fit("", text), &[0.0, 10.0]);
    }
    let numbered = "0,1,2\n1,1,10\n1,2,20\n1,3,30\n";
    let output = fit("", numbered);
    assert!(
        output.stderr.contains("4 samples") && output.stderr.contains("pass --header"),
        "{output}"
    );
    assert_numbers(&fit("--header", numbered), &[0.0, 10.0]);
}

#[test]
fn words_in_another_encoding_get_a_warning() {
    let utf16: Vec<u8> = "fig fig\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let output = run(example!("word_count"), "", "a", utf16);
    assert!(output.assert_success().stderr.contains("not UTF-8"), "{output}");
    assert_eq!(run(example!("word_count"), "", "a", "fig é\n").stderr, "");
}
