//! `solve`.

use std::path::{Path, PathBuf};
use std::{fs, io};

use testkit::{Output, Program};

/// Its first pivot is zero.
const MATRIX: &str =
    "%%MatrixMarket matrix coordinate real general\n3 3 4\n1 2 2\n2 1 4\n3 1 2\n3 3 1\n";

fn file(dir: &Path, name: &str, text: &str) -> io::Result<PathBuf> {
    fs::write(dir.join(name), text).map(|()| dir.join(name))
}

fn solve(locations: usize) -> Program {
    testkit::example!("solve").env("ARMI_THREADS", locations.to_string())
}

fn numbers(output: &Output) -> Vec<f64> {
    output.assert_success().stdout.lines().map(|line| line.parse().unwrap()).collect()
}

#[track_caller]
fn assert_refused(program: Program, words: &str) {
    let output = program.run();
    assert!(output.code == Some(1) && output.stdout.is_empty(), "{output}");
    assert!(output.stderr.contains(words), "{output}");
}

#[test]
fn prints_x_for_ones_or_for_a_given_b() -> io::Result<()> {
    let dir = tempfile::tempdir()?;
    let a = file(dir.path(), "a.mtx", MATRIX)?;
    for locations in testkit::SIZES {
        assert_eq!(numbers(&solve(locations).arg("--input").arg(&a).run()), [0.25, 0.5, 0.5]);
    }
    let array = "%%MatrixMarket matrix array real general\n3 1\n4\n4\n5\n";
    for (name, text) in
        [("b", "4\n4\n5\n"), ("b.txt", "\u{feff}4.0\r\n 4e0\r\n5"), ("b.mtx", array)]
    {
        let program =
            solve(2).arg("--input").arg(&a).arg("--rhs").arg(file(dir.path(), name, text)?);
        assert_eq!(numbers(&program.run()), [1.0, 2.0, 3.0]);
    }
    #[cfg(feature = "mpi")]
    assert_eq!(numbers(&solve(1).arg("--input").arg(&a).mpirun(3).run()), [0.25, 0.5, 0.5]);
    Ok(())
}

#[test]
fn a_badly_scaled_system_is_solved() -> io::Result<()> {
    let dir = tempfile::tempdir()?;
    let text = "%%MatrixMarket matrix array real general\n2 2\n1e30\n-1\n-1\n2\n";
    let x = numbers(&solve(2).arg("--input").arg(file(dir.path(), "a.mtx", text)?).run());
    assert!((x[0] / 1.5e-30 - 1.0).abs() < 1e-14 && (x[1] - 0.5).abs() < 1e-14, "{x:?}");
    Ok(())
}

#[test]
fn what_it_writes_it_reads_again() -> io::Result<()> {
    let dir = tempfile::tempdir()?;
    let program = solve(2).arg("--input").arg(file(dir.path(), "a.mtx", MATRIX)?);
    for x in ["x.txt", "x.npy", "x.mtx"].map(|name| dir.path().join(name)) {
        assert!(numbers(&program.clone().arg("--output").arg(&x).run()).is_empty());
        assert_eq!(numbers(&program.clone().arg("--rhs").arg(&x).run()), [0.125, 0.125, 0.25]);
    }
    assert_eq!(fs::read_to_string(dir.path().join("x.txt"))?, "0.25\n0.5\n0.5\n");
    Ok(())
}

#[test]
fn explains_itself_and_keeps_its_survey() -> io::Result<()> {
    let dir = tempfile::tempdir()?;
    let kept = dir.path().join("survey.json");
    let program =
        |locations| solve(locations).args(["--size", "40", "--explain", "--survey"]).arg(&kept);
    let [first, second] = [3, 3].map(|locations| program(locations).run());
    let alone = numbers(&solve(1).args(["--size", "40"]).run());
    assert_eq!(alone.len(), 40);
    for output in [&first, &second] {
        assert!(numbers(output).iter().zip(&alone).all(|(a, b)| (a - b).abs() < 1e-9), "{output}");
        for words in ["free memory", "bandwidth", "chosen", "predicted time", "actual time"] {
            assert!(output.stderr.contains(words), "{output}");
        }
    }
    let bandwidth =
        |output: &Output| output.stderr.lines().find(|it| it.contains("MB/s")).map(String::from);
    assert_eq!(bandwidth(&first), bandwidth(&second));
    assert_refused(program(2), "survey.json: the survey is of 3 locations");
    Ok(())
}

#[test]
fn bad_systems_are_refused_with_the_cause() -> io::Result<()> {
    let dir = tempfile::tempdir()?;
    let array = |rest: &str| {
        let text =
            format!("%%MatrixMarket matrix array real general\n{}\n", rest.replace(',', "\n"));
        file(dir.path(), "a.mtx", &text).map(|a| solve(3).arg("--input").arg(a))
    };
    assert_refused(array("3 3,1,4,7,2,5,8,3,6,9")?, "the matrix is singular");
    assert_refused(array("2 2,1,NaN,3,4")?, "NaN in row 1, column 0");
    assert_refused(array("1 2,1,2")?, "1 x 2 matrix: it is not square");
    assert_refused(array("4000 0")?, "4000 x 0 matrix: it is not square");
    let b = file(dir.path(), "b", "1\n2\n3\n")?;
    assert_refused(array("2 2,1,2,3,4")?.arg("--rhs").arg(b), "a vector of 3");
    assert_refused(solve(2).args(["--input", "no-such.mtx"]), "no-such.mtx");
    assert_refused(solve(2).args(["--size", "3000000"]), "needs at least 130.97 TiB");
    Ok(())
}

#[test]
fn public_matrices_are_solved_or_refused() {
    let Some(data) = testkit::reference_data() else { return };
    let program = |name| solve(3).arg("--input").arg(data.join(format!("suitesparse/{name}.mtx")));
    assert_eq!(numbers(&program("west0067").run()).len(), 67);
    assert_eq!(numbers(&program("LFAT5").run()).len(), 14);
    assert_refused(program("karate"), "singular");
}
