//! LU, and the solver that plans it.

mod accuracy;
mod errors;
mod memory;
mod planning;

use armi::{Group, Result, Runtime};
use palgorithms::linalg::{self, Lu, Norm, Solver};
use pcontainers::matrix::{Dense, Layout, Shape, Sparse, Storage};
use pcontainers::{Distribution, DupMatrix, DupVector, PMatrix, PVector};

use crate::layouts::bits;

fn random(row: usize, column: usize) -> f64 {
    (bits(row << 20 | column) >> 11) as f64 / (1u64 << 53) as f64 - 0.5
}

fn grids(size: usize) -> impl Iterator<Item = Shape> {
    (1..=size).filter(move |&rows| size.is_multiple_of(rows)).map(move |rows| (rows, size / rows))
}

fn blocked(order: usize, block: usize, grid: Shape) -> Result<Layout> {
    Layout::block_cyclic((order, order), (block, block), grid)
}

fn ones(world: &Group, len: usize) -> Result<DupVector> {
    DupVector::from_fn(world, len, |_| 1.0)
}

/// `b` is such that the solution is 1, 2, 3 and so on.
fn counting_system(order: usize, cell: impl Fn(usize, usize) -> f64) -> Vec<f64> {
    (0..order).map(|i| (0..order).map(|j| cell(i, j) * (j + 1) as f64).sum()).collect()
}

#[track_caller]
fn assert_counts(x: &[f64]) {
    let is_near = |(value, count): (&f64, u32)| (value - f64::from(count)).abs() < 1e-8;
    assert!(x.iter().zip(1..).all(is_near), "{x:?}");
}

fn the_factors_multiply_to_the_permuted_matrix_on_every_grid(world: &Group) -> Result<()> {
    for grid in grids(world.size()) {
        for (order, block) in [(1, 4), (5, 1), (14, 3)] {
            let lu =
                Lu::factor(PMatrix::from_layout(world, blocked(order, block, grid)?, random)?)?;
            assert_counts(&lu.solve(&DupVector::new(world, counting_system(order, random))?)?);
            let (rows, factors) = (lu.permutation(), lu.into_factors().to_whole()?);
            let lower = |i, k| if i == k { 1.0 } else { factors[(i, k)] };
            for (i, j, value) in factors.entries() {
                let product: f64 = (0..=i.min(j)).map(|k| lower(i, k) * factors[(k, j)]).sum();
                assert!((product - random(rows[i], j)).abs() < 1e-13, "{grid:?}: ({i}, {j})");
                assert!(i <= j || value.abs() <= 1.0, "each pivot is the greatest in its column");
            }
        }
    }
    Ok(())
}

fn the_data_may_lie_anyhow_and_x_lies_as_b_does(world: &Group) -> Result<()> {
    let (order, size) = (19, world.size());
    let (shape, b) = ((order, order), counting_system(order, random));
    let by_rows = PMatrix::from_layout(world, Layout::by_rows(shape, size)?, random)?;
    let cyclic = PVector::from_distribution(world, Distribution::cyclic(order, size), |at| b[at])?;
    let x = linalg::solve(&by_rows, &cyclic)?;
    assert_eq!(x.distribution(), cyclic.distribution());
    assert_counts(&x.get_range(..)?);

    let mut everywhere = Solver::new().ranks((0..size).rev());
    let sparse = PMatrix::from_fn(world, shape, random)?.convert::<Sparse>()?;
    assert_counts(&everywhere.solve(&sparse, &DupVector::new(world, b.clone())?)?.x);
    let duplicated = DupMatrix::new(world, Dense::from_fn(shape, random))?;
    let columns = DupMatrix::new(world, Dense::from_fn((order, 2), |i, _| b[i]))?;
    assert_counts(Solver::new().ranks([size - 1]).solve(&duplicated, &columns)?.x.column(1));
    assert_counts(&Lu::factor(by_rows)?.solve(&cyclic)?.get_range(..)?);
    Ok(())
}

fn earlier_writes_are_seen(world: &Group) -> Result<()> {
    let size = world.size();
    let a = PMatrix::from_fn(world, (size, size), |_, _| 0.0)?;
    let b = PVector::from_fn(world, size, |_| f64::NAN)?;
    let row = size - 1 - world.rank();
    a.set(row, world.rank(), 2.0);
    b.set(row, 2.0 * (world.rank() + 1) as f64);
    assert_counts(&linalg::solve(&a, &b)?.get_range(..)?);
    Ok(())
}

fn a_system_may_be_empty(world: &Group) -> Result<()> {
    assert!(linalg::solve(&PMatrix::from_fn(world, (0, 0), random)?, &ones(world, 0)?)?.is_empty());
    let none = PMatrix::from_fn(world, (3, 0), random)?;
    assert_eq!(linalg::solve(&PMatrix::from_fn(world, (3, 3), random)?, &none)?.shape(), (3, 0));
    Ok(())
}

testkit::everywhere!(
    the_factors_multiply_to_the_permuted_matrix_on_every_grid,
    the_data_may_lie_anyhow_and_x_lies_as_b_does,
    earlier_writes_are_seen,
    a_system_may_be_empty,
);

#[test]
fn many_right_hand_sides_go_in_batches_on_every_grid() -> Result<()> {
    let program = |world: &Group| {
        let (order, count) = (14, 530);
        let expected = PMatrix::from_fn(world, (order, count), |i, j| (i * 1000 + j) as f64)?;
        for grid in grids(world.size()) {
            let a = PMatrix::from_layout(world, blocked(order, 3, grid)?, random)?;
            let b = linalg::product(&a, &expected)?;
            for mut x in [linalg::solve(&a, &b)?, Lu::factor(a)?.solve(&b)?] {
                assert_eq!(x.layout(), b.layout());
                linalg::add_scaled(&mut x, -1.0, &expected)?;
                assert!(linalg::norm(&x, Norm::Max)? < 1e-7, "{grid:?}");
            }
        }
        Ok(())
    };
    Runtime::simulated(6, 3).run(program).map(drop)
}

#[test]
fn the_condition_estimate_is_a_near_lower_bound() -> Result<()> {
    let order = 24;
    let cells: [fn(usize, usize) -> f64; 4] = [
        random,
        |i, j| random(i, j) * 0.4f64.powi(i as i32),
        |i, j| if i == j { 1.0 } else { -f64::from(i < j) },
        |i, j| 1.0 / (i + j + 1) as f64 + 1e-11 * f64::from(i == j),
    ];
    let program = |world: &Group| {
        let identity = PMatrix::from_fn(world, (order, order), |i, j| f64::from(i == j))?;
        for cell in cells {
            let a = PMatrix::from_layout(world, blocked(order, 5, (2, 3))?, cell)?;
            let (norm, lu) = (linalg::max_column_sum(&a)?, Lu::factor(a)?);
            let share = lu.condition() / (norm * linalg::max_column_sum(&lu.solve(&identity)?)?);
            assert!((0.1..1.001).contains(&share), "{share} of the condition number");
        }
        Ok(())
    };
    Runtime::threads(6).run(program).map(drop)
}

/// Large enough for several tiles, letters in pieces, and a small budget that senders run into.
fn assert_small_residual(runtime: Runtime, order: usize, block: usize) -> Result<()> {
    let program = |world: &Group| {
        let (a, b) = (PMatrix::from_fn(world, (order, order), random)?, ones(world, order)?);
        for grid in grids(world.size()) {
            let x = Lu::factor(a.redistributed(blocked(order, block, grid)?)?)?.solve(&b)?;
            let residual = linalg::scaled_residual(&a, &x, &b)?;
            assert!(residual < 16.0, "{residual} on {grid:?}");
        }
        assert!(linalg::scaled_residual(&a, &b, &b)? > 1e9, "the measure sees a wrong solution");
        Ok(())
    };
    runtime.run(program).map(drop)
}

#[test]
fn the_residual_is_small() -> Result<()> {
    assert_small_residual(Runtime::simulated(3, 5).memory(16 << 10), 230, 100)?;
    assert_small_residual(Runtime::threads(1), 150, 128)
}

#[test]
#[ignore = "slow"]
fn the_residual_of_a_large_system_is_small() -> Result<()> {
    assert_small_residual(Runtime::threads(1), 2300, 192)?;
    assert_small_residual(Runtime::threads(6), 2300, 96)
}

#[test]
fn public_matrices_are_solved_or_refused_on_every_grid() -> Result<()> {
    let Some(data) = testkit::reference_data() else { return Ok(()) };
    let program = |world: &Group| {
        for name in ["west0067", "LFAT5", "karate"] {
            let a =
                PMatrix::<Dense>::read_file(world, data.join(format!("suitesparse/{name}.mtx")))?;
            let (order, b) = (a.shape().0, ones(world, a.shape().0)?);
            let mut solutions = vec![linalg::solve(&a, &b)];
            for (grid, block) in grids(world.size()).flat_map(|grid| [(grid, 4), (grid, 15)]) {
                let lu = Lu::factor(a.redistributed(blocked(order, block, grid)?)?);
                solutions.push(lu.and_then(|lu| lu.solve(&b)));
            }
            for x in solutions {
                match name {
                    "karate" => assert!(x.unwrap_err().to_string().contains("singular")),
                    _ => assert!(linalg::scaled_residual(&a, &x?, &b)? < 16.0, "{name}"),
                }
            }
        }
        Ok(())
    };
    testkit::SIZES.into_iter().try_for_each(|size| Runtime::threads(size).run(program).map(drop))
}
