//! `sweep`, `jacobi` and `pic`.

use std::fs;

use armi::{Group, Result};
use armi_examples::pic::{Cloud, Settings};
use armi_examples::transport::{Block, ParallelSweep};

testkit::everywhere!(a_sweep_equals_the_serial_one, particles_end_in_their_places);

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

fn particles_end_in_their_places(world: &Group) -> Result<()> {
    for (k, m, ratio) in [(0, 1, 0.8), (3, 0, 1.3), (20, 45, 1.0)] {
        let settings = Settings { side: 30, tile_side: 4, particles: 500, ratio, k, m };
        let mut cloud = Cloud::new(world, settings)?;
        let outcome = cloud.run(7, Some(2), || ())?;
        cloud.check()?;
        assert!(ratio == 1.0 || world.size() == 1 || outcome.tiles_moved > 0, "{outcome:?}");
    }
    Ok(())
}

#[test]
fn pic_follows_its_cloud_unless_told_not_to() {
    let imbalance = |flags: &[&str]| {
        let args = "--columns 100 --particles 5000 --ratio 0.9 --steps 20 --tile 4".split(' ');
        let out = testkit::example!("pic").args(args).args(flags).env("ARMI_THREADS", "3").run();
        out.assert_success();
        out.stdout.split_once("mean: ").unwrap().1[..4].parse::<f64>().unwrap()
    };
    assert!(imbalance(&["--balance-every", "1"]) < 1.1 && imbalance(&["--no-balance"]) > 2.0);
    let odd = testkit::example!("pic").args(["--columns", "7"]).run();
    assert!(odd.code == Some(1) && odd.stderr.contains("must be even"), "{odd}");
}

#[test]
#[ignore = "slow"]
fn pic_stays_balanced_on_256_locations() -> Result<()> {
    let outcome = armi::Runtime::simulated(256, 1).run(|world| {
        let settings = Settings {
            side: 1000,
            tile_side: Settings::usual_tile_side(1000, world.size()),
            particles: 500_000,
            ratio: 0.99,
            k: 0,
            m: 1,
        };
        let mut cloud = Cloud::new(world, settings)?;
        let outcome = cloud.run(100, Some(4), || ())?;
        cloud.check().map(|()| outcome)
    })?[0];
    println!("{outcome:?}");
    assert!(outcome.imbalance <= 1.2, "{outcome:?}");
    Ok(())
}

#[test]
fn jacobi_follows_the_closed_formula_on_any_grid() {
    for (size, threads) in [("1", "3"), ("4", "5"), ("19", "6")] {
        let program = testkit::example!("jacobi").args(["--size", size, "--iterations", "15"]);
        let out = program.env("ARMI_THREADS", threads).run();
        assert!(out.code == Some(0) && out.stdout.contains("closed formula"), "{out}");
    }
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
