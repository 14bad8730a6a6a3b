//! `particles`.

use std::fs;

use testkit::Program;

fn particles(size: &str) -> Program {
    testkit::example!("particles").args(["--size", size, "--iterations", "20"])
}

#[test]
fn particles_end_in_the_same_cells_on_any_number_of_locations() -> std::io::Result<()> {
    let dir = tempfile::tempdir()?;
    let path = dir.path().join("counts");
    let counts_of = |program: Program| {
        let output = program.arg("--output").arg(&path).run();
        assert_eq!(output.assert_success().stdout.matches("1440 particles").count(), 1);
        let text = fs::read_to_string(&path).unwrap();
        Vec::from_iter(text.lines().map(|line| line.parse::<usize>().unwrap()))
    };
    let on_threads =
        |count: usize| counts_of(particles("12").env("ARMI_THREADS", count.to_string()));

    let alone = on_threads(1);
    assert_eq!((alone.len(), alone.iter().sum()), (144, 1440));
    assert!(alone.iter().any(|&count| count != 10), "no particle has left its cell");
    for &locations in &testkit::SIZES[1..] {
        assert_eq!(on_threads(locations), alone);
    }
    #[cfg(feature = "mpi")]
    assert_eq!(counts_of(particles("12").mpirun(3)), alone);
    Ok(())
}

#[test]
fn viscosity_damps_the_wave() {
    let output = particles("24").env("ARMI_THREADS", "2").run();
    let (_, ends) = output.assert_success().stdout.split_once(" went from ").unwrap();
    let ends = Vec::from_iter(ends.trim().split(" to ").map(|end| end.parse::<f64>().unwrap()));
    assert!((ends[0] - 0.5).abs() < 0.05, "{output}");
    assert!(0.2 < ends[1] && ends[1] < 0.9 * ends[0], "{output}");
}

#[test]
fn a_grid_beyond_the_memory_is_refused() {
    let output = particles("65535").run();
    assert!(output.code == Some(1) && output.stderr.contains("65535 needs at least"), "{output}");
}

#[test]
fn one_cell_is_enough_for_three_locations() {
    let output = particles("1").env("ARMI_THREADS", "3").run();
    assert!(output.assert_success().stdout.starts_with("10 particles in 1 x 1 cells"));
}
