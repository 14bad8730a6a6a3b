//! Matrices that are badly scaled, and those whose factors grow.

use armi::{ErrorKind, Group, Result, Runtime};
use palgorithms::linalg::{self, Lu, Solver};
use pcontainers::matrix::{Dense, Sparse};
use pcontainers::{DupMatrix, DupVector, PMatrix, PVector};

use super::{blocked, grids, ones, random};

/// Its factors double with each column.
fn growing(order: usize) -> impl Fn(usize, usize) -> f64 + Copy {
    move |i, j| if i == j || j == order - 1 { 1.0 } else { -f64::from(i > j) }
}

/// As [`growing`], with factors that are not exact either.
fn growing_roughly(order: usize) -> impl Fn(usize, usize) -> f64 + Copy {
    move |i, j| growing(order)(i, j) * if i > j { 0.95 + random(i, j) / 10.0 } else { 1.0 }
}

fn times(order: usize, cell: impl Fn(usize, usize) -> f64, x: impl Fn(usize) -> f64) -> Vec<f64> {
    (0..order).map(|i| (0..order).map(|j| cell(i, j) * x(j)).sum()).collect()
}

#[track_caller]
fn assert_near(x: &[f64], expected: impl Fn(usize) -> f64) {
    let is_near = |(at, value): (usize, &f64)| (value / expected(at) - 1.0).abs() < 1e-9;
    assert!(x.iter().enumerate().all(is_near), "{x:?}");
}

fn small_systems_of_mixed_scales_are_solved(world: &Group) -> Result<()> {
    for (cells, x, condition) in [
        ([[1e8, 0.0], [0.0, 1e-8]], [1e-8, 1e8], 1e16),
        ([[1e30, -1.0], [-1.0, 2.0]], [1.5e-30, 0.5], 5e29),
        ([[0.0, 1e-120], [1e120, 1.0]], [-1.0, 1e120], 1e240),
    ] {
        let a = PMatrix::from_fn(world, (2, 2), |i, j| cells[i][j])?;
        let solution = Solver::new().solve(&a, &ones(world, 2)?)?;
        assert_near(&solution.x, |at| x[at]);
        assert!((0.1..1.001).contains(&(solution.condition / condition)), "{solution:?}");
        assert!(solution.scaled_condition < 100.0, "{solution:?}");
    }
    Ok(())
}

fn rows_and_columns_may_have_any_scales(world: &Group) -> Result<()> {
    let (order, scale) = (20, |at, seed| 10_f64.powf(60.0 * random(at, seed)));
    let cell = |i, j| scale(i, 100) * random(i, j) * scale(j, 101);
    let x = |at| (1.0 + random(at, 102)) / scale(at, 101);
    let a = PMatrix::from_fn(world, (order, order), cell)?;
    let b = DupVector::new(world, times(order, cell, x))?.to_distributed()?;
    assert_near(&Solver::new().ranks(0..world.size()).solve(&a, &b)?.x.get_range(..)?, x);
    Ok(())
}

testkit::everywhere!(
    small_systems_of_mixed_scales_are_solved,
    rows_and_columns_may_have_any_scales
);

fn on_one_and_four(program: fn(&Group) -> Result<()>) -> Result<()> {
    [1, 4].into_iter().try_for_each(|size| Runtime::simulated(size, 0).run(program).map(drop))
}

#[test]
fn scaling_does_not_hide_a_singular_matrix() -> Result<()> {
    on_one_and_four(|world| {
        let cell = |i, j| (3 * i + j + 1) as f64 * 1e20_f64.powi(i as i32 - j as i32);
        let solved = linalg::solve(&PMatrix::from_fn(world, (3, 3), cell)?, &ones(world, 3)?);
        assert!(solved.unwrap_err().to_string().contains("the matrix is singular"));
        Ok(())
    })
}

#[test]
fn growth_is_cured_by_refinement() -> Result<()> {
    on_one_and_four(|world| {
        let (order, x) = (64, |at| 1.0 + random(at, 100));
        let (a, b) = (growing(order), times(order, growing(order), x));
        let a = PMatrix::from_fn(world, (order, order), a)?;
        let duplicated = DupVector::new(world, b.clone())?;
        let solution = Solver::new().ranks(0..world.size()).solve(&a, &duplicated)?;
        assert!(solution.refinements > 0);
        assert!(linalg::scaled_residual(&a, &solution.x, &duplicated)? < 16.0);
        assert_near(&solution.x, x);

        let sparse = a.convert::<Sparse>()?;
        let distributed = PVector::from_fn(world, order, |at| b[at])?;
        assert_near(&linalg::solve(&sparse, &distributed)?.get_range(..)?, x);

        // One column is solved wrongly, and it is tiny beside the others, which are solved exactly.
        let cell = |i: usize, j| if j == 5 { 1e-40 * b[i] } else { j as f64 };
        let many = DupMatrix::new(world, Dense::from_fn((order, 9), cell))?;
        let a = DupMatrix::new(world, Dense::from_fn((order, order), growing(order)))?;
        assert_near(linalg::solve(&a, &many)?.column(5), |at| 1e-40 * x(at));
        Ok(())
    })
}

#[test]
fn a_huge_row_does_not_hide_growth() -> Result<()> {
    on_one_and_four(|world| {
        // The row of another, separate unknown dwarfs the residual of all the rest.
        let (order, x) = (41, |at| 1.0 + random(at, 100));
        let cell = |i: usize, j: usize| match (i, j) {
            (40, 40) => 1e40,
            (40, _) | (_, 40) => 0.0,
            _ => growing(40)(i, j),
        };
        let a = PMatrix::from_fn(world, (order, order), cell)?;
        assert_near(&linalg::solve(&a, &DupVector::new(world, times(order, cell, x))?)?, x);
        Ok(())
    })
}

#[test]
fn a_solution_is_accurate_or_refused() -> Result<()> {
    let program = |world: &Group| {
        let mut refusals = Vec::new();
        for order in [20, 45, 70, 85, 100] {
            let a = PMatrix::from_fn(world, (order, order), growing_roughly(order))?;
            let b = DupVector::from_fn(world, order, |at| random(at, 200))?;
            match linalg::solve(&a, &b) {
                Ok(x) => assert!(linalg::scaled_residual(&a, &x, &b)? < 16.0, "order {order}"),
                Err(error) => refusals.push(error),
            }
        }
        assert!(refusals.iter().all(|error| error.kind() == ErrorKind::Numeric), "{refusals:?}");
        let is_inaccurate = |error: &armi::Error| error.to_string().contains("is inaccurate");
        assert!(refusals.iter().any(is_inaccurate), "{refusals:?}");
        Ok(())
    };
    Runtime::simulated(2, 0).run(program).map(drop)
}

#[test]
fn factors_in_place_refuse_a_solution_that_growth_has_spoilt() -> Result<()> {
    on_one_and_four(|world| {
        for grid in grids(world.size()) {
            let lu = Lu::factor(PMatrix::from_layout(world, blocked(64, 8, grid)?, growing(64))?)?;
            let error = lu.solve(&PVector::from_fn(world, 64, |at| random(at, 200))?).unwrap_err();
            assert!(error.to_string().contains("the solution is inaccurate"), "{error}");
            assert_eq!(lu.solve(&ones(world, 64)?)?[63], 1.0, "this one is exact");
        }
        Ok(())
    })
}

#[test]
fn an_ordinary_system_is_neither_scaled_nor_refined() -> Result<()> {
    let program = |world: &Group| {
        for (order, count) in [(1, 1), (2, 3000), (3, 1), (9, 300), (60, 2)] {
            let a = PMatrix::from_fn(world, (order, order), random)?;
            let b = PMatrix::from_fn(world, (order, count), |i, j| random(i + 100, j))?;
            let solution = Solver::new().solve(&a, &b)?;
            assert_eq!((solution.refinements, solution.condition), (0, solution.scaled_condition));
        }
        // A solution that underflows is as good as it can be.
        let a = PMatrix::from_fn(world, (5, 5), |i, j| 1e200 * random(i, j))?;
        linalg::solve(&a, &DupVector::from_fn(world, 5, |_| 1e-120)?).map(drop)
    };
    Runtime::threads(2).run(program).map(drop)
}
