//! What is refused, on every member, and that the group can go on afterwards.

use std::fmt::Debug;

use armi::sim::Simulation;
use armi::survey::Survey;
use armi::{ErrorKind, Group, Result, Runtime};
use palgorithms::linalg::{self, Lu, Solver};
use pcontainers::matrix::{Layout, Sparse};
use pcontainers::{DupVector, PMatrix};

use super::{assert_counts, blocked, counting_system, grids, ones, random};

#[track_caller]
fn assert_refused(result: Result<impl Debug>, words: &str) {
    let error = result.unwrap_err();
    assert!(matches!(error.kind(), ErrorKind::Numeric | ErrorKind::Misuse), "{:?}", error.kind());
    assert!(error.to_string().contains(words), "{error}");
}

fn one_to_nine_is_refused_on_every_grid(world: &Group) -> Result<()> {
    let cell = |i, j| (3 * i + j + 1) as f64;
    for (grid, block) in grids(world.size()).flat_map(|grid| [1, 2, 3].map(|block| (grid, block))) {
        let a = PMatrix::from_layout(world, blocked(3, block, grid)?, cell)?;
        assert_refused(Lu::factor(a), "the matrix is singular");
    }
    let a = PMatrix::from_fn(world, (3, 3), cell)?;
    assert_refused(linalg::solve(&a, &ones(world, 3)?), "the matrix is singular");
    Ok(())
}

fn bad_numbers_are_named(world: &Group) -> Result<()> {
    let square = |cell: &dyn Fn(usize, usize) -> f64| PMatrix::from_fn(world, (9, 9), cell);
    let spoiled = |value| move |i, j| if (i, j) == (7, 4) { value } else { random(i, j) };
    let (a, b) = (square(&random)?, ones(world, 9)?);
    assert_refused(
        linalg::solve(&square(&spoiled(f64::NAN))?, &b),
        "matrix has NaN in row 7, column 4",
    );
    assert_refused(Lu::factor(square(&spoiled(f64::NEG_INFINITY))?), "has -inf in row 7, column 4");
    assert_refused(
        linalg::solve(&a, &square(&spoiled(f64::NAN))?),
        "side has NaN in row 7, column 4",
    );
    let bad = DupVector::from_fn(world, 9, |at| 1.0 / (at as f64 - 5.0))?;
    assert_refused(linalg::solve(&a, &bad), "the right-hand side has inf in row 5");
    let no_column = square(&|i, j| if j == 6 { 0.0 } else { random(i, j) })?;
    assert_refused(linalg::solve(&no_column, &b), "column 6, counting from 0, has no pivot");
    assert_refused(
        linalg::solve(&square(&|_, _| 0.0)?, &b),
        "column 0, counting from 0, has no pivot",
    );
    Ok(())
}

testkit::everywhere!(one_to_nine_is_refused_on_every_grid, bad_numbers_are_named);

#[test]
fn rounding_does_not_hide_a_dependent_row() -> Result<()> {
    let program = |world: &Group| {
        for (order, grid) in [5, 30, 61].into_iter().zip(grids(world.size())) {
            let mixed = |j| (1..order).map(|i| random(i, 99) * random(i, j)).sum();
            let cell = |i, j| if i == 0 { mixed(j) } else { random(i, j) };
            let a = PMatrix::from_layout(world, blocked(order, 4, grid)?, cell)?;
            assert_refused(Lu::factor(a), "the matrix is singular");
        }
        // No pivot is small here, yet the inverse has cells of 2⁵⁸.
        let kahan = |i, j| if i == j { 1.0 } else { -f64::from(i < j) };
        assert_refused(Lu::factor(PMatrix::from_fn(world, (60, 60), kahan)?), "about 3.5e19");
        Ok(())
    };
    Runtime::threads(4).run(program).map(drop)
}

#[test]
fn scale_matters_only_at_the_ends_of_the_range() -> Result<()> {
    let program = |world: &Group| {
        let scaled = |scale: f64| PMatrix::from_fn(world, (9, 9), |i, j| scale * random(i, j));
        for scale in [1e-280, 1e280] {
            let b = DupVector::new(world, counting_system(9, |i, j| scale * random(i, j)))?;
            assert_counts(&linalg::solve(&scaled(scale)?, &b)?);
        }
        for scale in [1e-310, f64::MAX] {
            assert_refused(linalg::solve(&scaled(scale)?, &ones(world, 9)?), "scale it to within");
        }
        let huge = DupVector::from_fn(world, 9, |_| 1e300)?;
        assert_refused(linalg::solve(&scaled(1e-20)?, &huge), "the solution overflows");
        Ok(())
    };
    Runtime::threads(2).run(program).map(drop)
}

#[test]
fn misuse_names_both_shapes_and_the_line() -> Result<()> {
    let program = |world: &Group| {
        let [a, wide] = [3, 4].map(|columns| PMatrix::from_fn(world, (3, columns), random));
        let (a, wide, b) = (a?, wide?, ones(world, 3)?);
        let here = format!("at {}", file!());
        assert_refused(
            linalg::solve(&wide, &b),
            &format!("3 x 4 matrix: it is not square, {here}"),
        );
        let words =
            format!("a 3 x 3 matrix does not fit the right-hand side, a vector of 4, {here}");
        assert_refused(linalg::solve(&a, &ones(world, 4)?), &words);
        assert_refused(Solver::new().ranks([0, 5]).solve(&a, &b), &here);
        let alone = world.split(world.rank(), 0)?;
        assert_refused(linalg::solve(&a, &ones(&alone, 3)?), "on different groups");
        assert_refused(Solver::new().with_survey(Survey::assume(&alone)?).solve(&a, &b), &here);
        assert_refused(Lu::factor(a)?.solve(&ones(world, 4)?), &words);
        Ok(())
    };
    Runtime::threads(2).run(program).map(drop)
}

#[test]
fn a_system_that_fits_nowhere_is_refused_with_the_memory_it_needs() -> Result<()> {
    let program = |world: &Group| {
        let order = 100_000;
        let layout = Layout::by_rows((order, order), world.size())?;
        let a = PMatrix::<Sparse>::from_entries(world, layout, [(0, 0, 1.0)])?;
        for mut solver in [Solver::new(), Solver::new().ranks([0, 1])] {
            let error = solver.solve(&a, &ones(world, order)?).unwrap_err();
            assert_eq!(error.kind(), ErrorKind::Limit);
            // The dense matrix alone has 74.5 GiB.
            let words = ["it needs 74.", "it needs 75."];
            assert!(words.iter().any(|words| error.to_string().contains(words)), "{error}");
        }
        Ok(())
    };
    Simulation::new(3, 0).run(program).results.map(drop)
}

/// Of 7.6 MiB when dense.
fn nearly_empty(world: &Group) -> Result<(PMatrix<Sparse>, DupVector)> {
    let layout = Layout::by_rows((1000, 1000), world.size())?;
    Ok((PMatrix::from_entries(world, layout, [(0, 0, 1.0)])?, ones(world, 1000)?))
}

#[test]
fn a_worker_without_room_for_its_part_is_named() -> Result<()> {
    let program = |world: &Group| {
        let (a, b) = nearly_empty(world)?;
        let error = Solver::new().ranks([0, 1]).solve(&a, &b).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Limit);
        assert!(error.to_string().contains("on rank 0, whose share is 1 MiB"), "{error}");
        Ok(())
    };
    Simulation::new(3, 0).memory(0, 1 << 20).run(program).results.map(drop)
}

#[test]
fn a_kept_survey_is_not_trusted_on_memory() -> Result<()> {
    let roomy = Runtime::simulated(1, 0).run(Survey::measure)?.remove(0);
    let program = |world: &Group| {
        let (a, b) = nearly_empty(world)?;
        let error = Solver::new().with_survey(roomy.clone()).solve(&a, &b).unwrap_err();
        assert!(error.to_string().contains("where 8.0 MiB is free"), "{error}");
        Ok(())
    };
    Simulation::new(1, 0).memory(0, 8 << 20).run(program).results.map(drop)
}

#[test]
fn a_survey_that_one_member_finds_wrong_is_refused_by_all() -> Result<()> {
    let of_one_node = Runtime::simulated(2, 0).run(Survey::measure)?.remove(0);
    let program = |world: &Group| {
        let (a, b) = (PMatrix::from_fn(world, (3, 3), random)?, ones(world, 3)?);
        let solved = Solver::new().with_survey(of_one_node.clone()).solve(&a, &b);
        assert_refused(solved, "rank 1 on node 0, but it is on node 1");
        world.barrier()
    };
    Simulation::new(2, 0).nodes(|rank| rank).run(program).results.map(drop)
}
