//! `sweep` and `jacobi`.

use std::fs;

use armi::{Group, Result};
use armi_examples::laplace::ParallelJacobi;
use armi_examples::transport::{Block, ParallelSweep};

testkit::everywhere!(a_sweep_equals_the_serial_one, jacobi_follows_the_closed_formula);

fn a_sweep_equals_the_serial_one(world: &Group) -> Result<()> {
    for (side, grain) in [(1, None), (3, None), (4, Some([3, 2, 3]))] {
        let (mut cube, mut serial) = (ParallelSweep::new(world, side, grain)?, Block::whole(side));
        for _ in 0..2 {
            cube.sweep()?;
            serial.sweep_alone();
        }
        let mut flux = world.all_gather(Vec::from_iter(cube.block().flux()))?.concat();
        flux.sort_by_key(|&(place, _)| place);
        assert_eq!(flux, Vec::from_iter(serial.flux()));
    }
    Ok(())
}

fn jacobi_follows_the_closed_formula(world: &Group) -> Result<()> {
    for side in [1, 4, 19] {
        let mut grid = ParallelJacobi::new(world, side);
        for _ in 0..15 {
            grid.iterate()?;
        }
        assert!(grid.strip().error() < 1e-14);
        assert_eq!(world.all_reduce(grid.strip().values().count(), |a, b| a + b)?, side * side);
    }
    Ok(())
}

#[test]
fn the_programs_write_the_same_on_any_number_of_locations() -> Result<()> {
    let dir = tempfile::tempdir()?;
    let path = dir.path().join("values");
    for (name, size, lines, verdict) in
        [("sweep", "6", 216, "equals a serial"), ("jacobi", "9", 81, "closed formula")]
    {
        let written = ["1", "3"].map(|threads| {
            let program = testkit::example!(name)
                .args(["--size", size, "--iterations", "3", "--output"])
                .arg(&path);
            let out = program.env("ARMI_THREADS", threads).run();
            out.assert_success();
            assert_eq!(out.stdout.matches(verdict).count(), 1);
            fs::read_to_string(&path).unwrap()
        });
        assert_eq!(written[0].lines().count(), lines);
        assert_eq!(written[0], written[1]);
    }
    Ok(())
}

#[test]
fn a_size_beyond_the_memory_is_refused() {
    for (name, size) in [("sweep", "4096"), ("jacobi", "1048576")] {
        let out = testkit::example!(name).args(["--size", size]).run();
        assert!(out.code == Some(1) && out.stderr.contains("needs at least"), "{out}");
    }
}
