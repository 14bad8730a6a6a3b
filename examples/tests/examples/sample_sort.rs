mod spilling;
mod streams;

use std::fs;
use std::path::Path;
use std::process::Command;

use armi::{Result, Runtime};
use armi_examples::random;
use pcontainers::PVector;
use pcontainers::io::{self, NpyElement};
use testkit::{Output, Program};

fn on_threads(locations: usize) -> Program {
    testkit::example!("sample_sort").env("ARMI_THREADS", locations.to_string())
}

/// The example on threads, in the simulator and under MPI.
fn launches() -> Vec<Program> {
    let mut launches = Vec::from([1, 2, 3, 5, 8].map(on_threads));
    launches.push(testkit::example!("sample_sort").env("ARMI_SIMULATE", "13:1"));
    if cfg!(feature = "mpi") {
        launches.push(testkit::example!("sample_sort").mpirun(4));
    }
    launches
}

fn sort(program: Program, input: &Path, output: &Path) -> Output {
    program.arg("--input").arg(input).arg("--output").arg(output).run()
}

/// What the program makes of a file that holds `bytes`, sorted in place.
fn sorted(program: Program, bytes: impl AsRef<[u8]>) -> Result<Vec<u8>> {
    let dir = tempfile::tempdir()?;
    let path = dir.path().join("data");
    fs::write(&path, bytes)?;
    sort(program, &path, &path).assert_success();
    assert_eq!(fs::read_dir(&dir)?.count(), 1, "no draft is left");
    Ok(fs::read(path)?)
}

#[test]
fn lines_come_out_as_from_sort_in_the_c_locale() -> Result<()> {
    let alphabet = b"\n\n\r\0\t aaab\xc3\xff";
    let mut text = b"\xef\xbb\xbf".to_vec();
    text.extend((0..40_000).map(|index| alphabet[random(1, index) as usize % alphabet.len()]));
    text.extend([b'a'; 200_000]);
    text.extend(b"\nno last newline");
    let input = tempfile::NamedTempFile::new()?;
    fs::write(&input, &text)?;
    let expected = Command::new("sort").env("LC_ALL", "C").arg(input.path()).output()?.stdout;
    for program in launches() {
        assert!(sorted(program.clone(), &text)? == expected, "{program}");
    }
    assert_eq!(sorted(on_threads(3), "")?, b"");
    Ok(())
}

#[test]
fn numbers_are_sorted_by_exact_value_and_keep_their_spelling() -> Result<()> {
    let text = "\u{feff}9007199254740993\r\n  10 \r\n\r\n-2.50\r\n9007199254740992\r\n\t1e-3\r\n\
        9007199254740992.5\r\n+9\r\n123456789012345678901234567890";
    let expected = "-2.50\n1e-3\n+9\n10\n9007199254740992\n9007199254740992.5\n9007199254740993\n\
        123456789012345678901234567890\n";
    for program in launches() {
        assert_eq!(String::from_utf8(sorted(program.arg("--numeric"), text)?)?, expected);
    }
    Ok(())
}

#[test]
fn a_line_that_is_no_number_is_named_and_nothing_is_written() -> Result<()> {
    let dir = tempfile::tempdir()?;
    let (input, output) = (dir.path().join("in"), dir.path().join("out"));
    fs::write(&input, "3\n\n1\nNaN\n2\nx\n")?;
    fs::write(&output, "old")?;
    for program in launches() {
        let run = sort(program.arg("--numeric"), &input, &output);
        assert_eq!(run.code, Some(1), "{run}");
        assert!(run.stderr.contains("in:4: \"NaN\" is not a number"), "{run}");
        assert_eq!(fs::read(&output)?, b"old");
    }
    Ok(())
}

#[test]
fn a_write_that_runs_out_of_room_leaves_the_input_whole() -> Result<()> {
    let dir = tempfile::tempdir()?;
    let (path, text) = (dir.path().join("data"), "b\na\n".repeat(10_000));
    fs::write(&path, &text)?;
    // The limit on a file's size stands in for a full disk.
    let limited = Program::new("sh").args(["-c", "trap '' XFSZ; ulimit -f 30; exec \"$@\"", "sh"]);
    let run = sort(limited.arg(on_threads(3).path()).env("ARMI_THREADS", "3"), &path, &path);
    assert_eq!(run.code, Some(1), "{run}");
    assert!(run.stderr.contains("data: cannot write: File too large"), "{run}");
    assert!(fs::read_to_string(&path)? == text && fs::read_dir(&dir)?.count() == 1);
    Ok(())
}

/// Sorts the reverse of `ascending`, as a `.npy` file. Debug text tells -0.0 from 0.0, and NaN equals NaN.
fn check_array<T: NpyElement + Send + Sync + std::fmt::Debug>(ascending: &[T]) -> Result<()> {
    let dir = tempfile::tempdir()?;
    let (path, len) = (dir.path().join("a.npy"), ascending.len());
    Runtime::threads(1).run(|world| {
        io::write_npy(&PVector::from_fn(world, len, |index| ascending[len - 1 - index])?, &path)
    })?;
    sort(on_threads(3), &path, &path).assert_success();
    let back = Runtime::threads(1).run(|world| {
        assert_eq!(io::read_npy_header(world, &path)?.element, T::TYPE);
        io::read_npy::<T>(world, &path)?.values.into_local()
    })?;
    assert_eq!(format!("{:?}", back[0]), format!("{ascending:?}"));
    Ok(())
}

#[test]
fn an_array_is_sorted_by_its_element_type() -> Result<()> {
    check_array(&[false, true, true])?;
    check_array(&[i8::MIN, -1, 0, i8::MAX])?;
    check_array(&[0, 255, 256, u16::MAX])?;
    check_array(&[i32::MIN, -1, 0, i32::MAX])?;
    check_array(&[i64::MIN, -1, 0, i64::MAX - 1, i64::MAX])?;
    check_array(&[0, 1 << 63, u64::MAX])?;
    check_array(&[f32::NEG_INFINITY, -2.0, -1.0, 0.5, f32::INFINITY, -f32::NAN])?;
    check_array(&[f64::NEG_INFINITY, -1.5, -0.0, 0.0, 5e-324, f64::INFINITY, f64::NAN, -f64::NAN])?;
    check_array::<f64>(&[])
}

#[test]
fn generated_keys_do_not_depend_on_the_launch() -> Result<()> {
    let mut keys: Vec<_> = (0..1000).map(|index| random(0, index)).collect();
    keys.sort();
    let expected: String = keys.iter().map(|key| format!("{key}\n")).collect();
    for program in launches() {
        let run = program.args(["--keys", "1000", "--output", "/dev/stdout"]).run();
        assert!(run.assert_success().stdout == expected, "{run}");
        assert_eq!(run.stderr.matches("sorted 1000 keys").count(), 1, "{run}");
    }
    Ok(())
}

#[test]
#[ignore = "slow"]
fn no_arguments_are_needed() {
    let run = testkit::example!("sample_sort").run();
    assert!(run.assert_success().stdout.starts_with("sorted 10000000 keys"), "{run}");
}

#[test]
fn the_bare_idea_runs() {
    let run =
        testkit::example!("bucket_sort").args(["--keys", "5000"]).env("ARMI_THREADS", "3").run();
    assert_eq!(run.assert_success().stdout, "sorted 5000 keys on 3 locations\n");
}
