//! `determinant`.

use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};

use num_bigint::BigInt;
use testkit::{Output, Program};

fn of_file(input: &Path) -> Program {
    testkit::example!("determinant").arg("--input").arg(input)
}

fn of_text(text: &str, locations: usize) -> Output {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, text).unwrap();
    of_file(file.path()).env("ARMI_THREADS", locations.to_string()).run()
}

/// Writes the matrix of `points[i]^j`, whose determinant is the product of their differences.
fn vandermonde(dir: &Path, order: i64) -> (PathBuf, String) {
    let points: Vec<i64> = (0..order).map(|i| (i * 37 % 101 - 50) * 1_000_003).collect();
    let mut text = format!("%%MatrixMarket matrix array integer general\n{order} {order}\n");
    let mut determinant = BigInt::from(1);
    for (j, later) in points.iter().enumerate() {
        for (i, &point) in points.iter().enumerate() {
            writeln!(text, "{}", BigInt::from(point).pow(j as u32)).unwrap();
            determinant *= if i < j { later - point } else { 1 };
        }
    }
    let path = dir.join(format!("{order}.mtx"));
    fs::write(&path, text).unwrap();
    (path, format!("{determinant}\n"))
}

/// The number of primes, and of those that the log answered for.
fn primes(output: &Output) -> (u64, u64) {
    let words: Vec<_> = output.stderr.split_whitespace().collect();
    let at = words.iter().position(|&word| word == "primes,").expect("a summary");
    (words[at - 1].parse().unwrap(), words[at + 1].parse().unwrap())
}

#[test]
fn is_exact_on_any_number_of_locations() {
    let dir = tempfile::tempdir().unwrap();
    for (locations, order) in testkit::SIZES.into_iter().zip([12, 9, 2, 10, 11]) {
        let (path, expected) = vandermonde(dir.path(), order);
        let output = of_file(&path).env("ARMI_THREADS", locations.to_string()).run();
        assert_eq!(output.assert_success().stdout, expected);
        #[cfg(feature = "mpi")]
        if locations == 3 {
            assert_eq!(of_file(&path).mpirun(3).run().stdout, expected);
        }
    }
}

#[test]
fn reads_every_kind_of_integer_matrix() {
    for (text, expected) in [
        ("coordinate integer general\n2 2 2\n1 2 3\n2 1 5\n", "-15"),
        ("coordinate integer general\n1 1 2\n1 1 3\n1 1 -10\n", "-7"),
        ("coordinate integer symmetric\n2 2 3\n1 1 1\n2 1 2\n2 2 4\n", "0"),
        ("coordinate integer skew-symmetric\n2 2 1\n2 1 7\n", "49"),
        ("coordinate integer general\n3 3 1\n2 2 9\n", "0"),
        ("coordinate integer general\n0 0 0\n", "1"),
        ("coordinate pattern general\n2 2 2\n1 2\n2 1\n", "-1"),
        ("array real general\r\n2 2\r\n-1.20e+01\r\n-0.0\r\n+.5e1\r\n3000e-2\r\n", "-360"),
        // The first prime itself, and the largest value that one prime's range would get wrong.
        ("array integer general\n1 1\n4611686018427387847\n", "4611686018427387847"),
        ("array integer general\n1 1\n-2305843009213693951\n", "-2305843009213693951"),
    ] {
        let output = of_text(&format!("%%MatrixMarket matrix {text}"), 2);
        assert_eq!(output.assert_success().stdout.trim_end(), expected, "{text}");
    }
}

#[test]
fn bad_input_is_named() {
    for (text, cause) in [
        ("coordinate real general\n2 2 1\n2 1 0.5\n", "0.5 in row 2, column 1 is not an integer"),
        ("array real general\n1 1\ninf\n", "inf in row 1, column 1 is not an integer"),
        ("array real general\n1 1\n1e999999999\n", "at most 100000 digits"),
        ("coordinate integer general\n2 3 0\n", "2 x 3 matrix is not square"),
        ("coordinate integer general\n9000000 9000000 0\n", "the limit is 8192"),
    ] {
        let output = of_text(&format!("%%MatrixMarket matrix {text}"), 2);
        assert!(output.code == Some(1) && output.stderr.contains(cause), "{output}");
    }
    let output = testkit::example!("determinant").args(["--kill", "9999@1"]).run();
    assert!(output.code == Some(1) && output.stderr.contains("the last rank is"), "{output}");
}

#[test]
fn a_killed_job_goes_on_from_its_log_and_only_for_the_same_matrix() {
    let dir = tempfile::tempdir().unwrap();
    let (path, expected) = vandermonde(dir.path(), 12);
    let logged = |path| of_file(path).env("ARMI_THREADS", "3").arg("--log").arg(dir.path());
    let killed = logged(&path).args(["--kill", "0@10"]).run();
    assert!(killed.code == Some(1) && killed.stdout.is_empty(), "{killed}");
    for least in [10, primes(&of_file(&path).run()).0] {
        let again = logged(&path).run();
        assert_eq!(again.assert_success().stdout, expected);
        assert!(primes(&again).1 >= least, "{again}");
    }
    let (other, expected) = vandermonde(dir.path(), 11);
    let output = logged(&other).run();
    assert_eq!((primes(&output).1, output.stdout), (0, expected));
}

/// Kills a worker, the driver, and both, in runs that `launch` puts on four resilient locations.
fn survives_kills(launch: impl Fn(Program) -> Program) {
    for kills in [&["2@0"][..], &["0@10"], &["0@5", "3@0"]] {
        let dir = tempfile::tempdir().unwrap();
        let (path, expected) = vandermonde(dir.path(), 16);
        let program = of_file(&path).arg("--log").arg(dir.path());
        let output = launch(program.args(kills.iter().flat_map(|kill| ["--kill", kill]))).run();
        assert_eq!(output.assert_success().stdout, expected, "{output}");
        for kill in kills {
            let line = format!("lost rank {}", &kill[..1]);
            let printed = output.stderr.matches(&line).count();
            assert!((1..=kills.len()).contains(&printed), "{output}");
        }
        assert!(kills != ["0@10"] || primes(&output).1 >= 10, "{output}");
    }
}

#[test]
fn survives_kills_on_threads_and_in_the_simulator() {
    survives_kills(|program| program.env("ARMI_RESILIENT", "1").env("ARMI_THREADS", "4"));
    survives_kills(|program| program.env("ARMI_RESILIENT", "1").env("ARMI_SIMULATE", "4:7"));
}

#[test]
#[cfg(feature = "mpi")]
#[ignore = "needs Open MPI 5"]
fn survives_real_kills() {
    survives_kills(|program| program.mpirun_ulfm(4));
}

#[test]
#[cfg(feature = "mpi")]
#[ignore = "needs Open MPI 5"]
fn goes_on_from_its_log_after_real_kills_of_every_rank() {
    let dir = tempfile::tempdir().unwrap();
    let (path, expected) = vandermonde(dir.path(), 16);
    let logged = of_file(&path).arg("--log").arg(dir.path());
    let killed = logged.clone().args(["--kill", "0@10", "--kill", "1@10"]).mpirun_ulfm(2).run();
    assert!(killed.stdout.is_empty(), "{killed}");
    let again = logged.mpirun_ulfm(3).run();
    assert!(again.assert_success().stdout == expected && primes(&again).1 >= 10, "{again}");
}
