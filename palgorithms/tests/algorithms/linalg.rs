//! All values are small integers, so every sum is exact in any order.

use armi::{Error, Group, Result, Runtime};
use palgorithms::linalg::{self, Matrix, Norm};
use pcontainers::matrix::{Dense, Layout, Shape, Sparse, Storage};
use pcontainers::{Distribution, DupMatrix, DupVector, PMatrix, PVector};

fn cell(row: usize, column: usize) -> f64 {
    if (row * 7 + column) % 3 == 1 { 0.0 } else { ((row * 5 + column * 3) % 11) as f64 - 4.0 }
}

fn element(index: usize) -> f64 {
    (index % 5) as f64 - 1.0
}

fn matrix<S: Storage>(world: &Group, layout: Layout) -> Result<PMatrix<S>> {
    PMatrix::from_layout(world, layout, cell)?.convert()
}

fn duplicate<S: Storage>(world: &Group, shape: Shape) -> Result<DupMatrix<S>> {
    DupMatrix::new(world, Dense::from_fn(shape, cell).convert())
}

fn cyclic(world: &Group, len: usize) -> Result<PVector<f64>> {
    PVector::from_distribution(world, Distribution::cyclic(len, world.size()), element)
}

fn check_with_vectors(world: &Group, a: &impl Matrix, (rows, columns): Shape) -> Result<()> {
    let plain = |i| (0..columns).map(|j| cell(i, j) * element(j)).sum::<f64>();
    let turned = |j| (0..rows).map(|i| cell(i, j) * element(i)).sum::<f64>();
    let (mut spread, mut copied) =
        (cyclic(world, rows)?, DupVector::from_fn(world, rows, element)?);
    let mut result = PVector::from_fn(world, columns, |_| f64::NAN)?;
    linalg::multiply_transposed(a, &spread, &mut result)?;
    assert_eq!(result.get_range(..)?, Vec::from_iter((0..columns).map(turned)));
    linalg::multiply(a, &DupVector::from_fn(world, columns, element)?, &mut spread)?;
    linalg::multiply(a, &cyclic(world, columns)?, &mut copied)?;
    assert_eq!(*copied, Vec::from_iter((0..rows).map(plain)));
    assert_eq!(spread.get_range(..)?, *copied);
    let row_sums = (0..rows).map(|i| (0..columns).map(|j| cell(i, j).abs()).sum());
    let column_sums = (0..columns).map(|j| (0..rows).map(|i| cell(i, j).abs()).sum());
    assert_eq!(linalg::max_row_sum(a)?, row_sums.fold(0.0, f64::max));
    assert_eq!(linalg::max_column_sum(a)?, column_sums.fold(0.0, f64::max));
    Ok(())
}

fn matrices_multiply_vectors(world: &Group) -> Result<()> {
    let (shape, size) = ((13, 9), world.size());
    check_with_vectors(world, &matrix::<Dense>(world, Layout::new(shape, size)?)?, shape)?;
    check_with_vectors(world, &matrix::<Sparse>(world, Layout::new(shape, size)?)?, shape)?;
    check_with_vectors(world, &matrix::<Dense>(world, Layout::by_rows((3, 0), size)?)?, (3, 0))?;
    check_with_vectors(world, &duplicate::<Dense>(world, shape)?, shape)
}

fn serial_product(rows: usize, inner: usize, columns: usize) -> Dense {
    Dense::from_fn((rows, columns), |i, j| (0..inner).map(|k| cell(i, k) * cell(k, j)).sum())
}

fn check_product<A: Storage, B: Storage>(world: &Group, inner: usize) -> Result<()> {
    let a = matrix::<A>(world, Layout::new((7, inner), world.size())?)?;
    let b = matrix::<B>(world, Layout::by_rows((inner, 5), world.size())?)?;
    let (mut c, mut expected) = (linalg::product(&a, &b)?, serial_product(7, inner, 5));
    assert_eq!(c.to_whole()?.convert::<Dense>(), expected);
    linalg::add_product(&mut c, -3.0, &a, &duplicate::<B>(world, (inner, 5))?)?;
    expected.values_mut().iter_mut().for_each(|value| *value *= -2.0);
    assert_eq!(c.to_whole()?.convert::<Dense>(), expected);
    Ok(())
}

fn matrices_multiply_matrices(world: &Group) -> Result<()> {
    check_product::<Dense, Dense>(world, 530)?;
    check_product::<Dense, Sparse>(world, 6)?;
    check_product::<Sparse, Dense>(world, 6)?;
    check_product::<Sparse, Sparse>(world, 530)
}

fn cells_combine_across_distributions(world: &Group) -> Result<()> {
    let (mut a, b) = (PVector::from_fn(world, 10, |i| i as f64)?, cyclic(world, 10)?);
    assert_eq!(linalg::dot(&a, &b)?, 65.0);
    linalg::add_scaled(&mut a, -2.0, &b)?;
    assert_eq!(a.get_range(..)?, [2.0, 1.0, 0.0, -1.0, -2.0, 7.0, 6.0, 5.0, 4.0, 3.0]);
    assert_eq!((linalg::sum(&a)?, linalg::norm(&a, Norm::Sum)?), (25.0, 31.0));

    let (shape, size) = ((6, 5), world.size());
    let mut a = matrix::<Sparse>(world, Layout::new(shape, size)?)?;
    let corner = (world.rank() == 0).then_some([(0, 0, 2.0), (0, 1, 10.0)]).into_iter().flatten();
    let b = PMatrix::from_entries(world, Layout::by_rows(shape, size)?, corner)?;
    assert_eq!(linalg::dot(&a, &b)?, -8.0);
    linalg::zip_cells(&mut a, &b, |a, b| a - b)?;
    linalg::scale(&mut a, 0.5)?;
    assert_eq!([a.get(0, 0)?, a.get(0, 1)?, a.get(0, 2)?], [-3.0, -5.0, 1.0]);
    Ok(())
}

fn norms_neither_overflow_nor_hide_a_nan(world: &Group) -> Result<()> {
    for unit in [0.0, 1.0, 2f64.powi(700), 2f64.powi(-700)] {
        let vector = PVector::from_fn(world, 2, |i| [3.0, -4.0][i] * unit)?;
        assert_eq!(linalg::norm(&vector, Norm::Euclidean)?, 5.0 * unit);
        assert_eq!(linalg::norm(&DupVector::from_distributed(&vector)?, Norm::Max)?, 4.0 * unit);
    }
    let matrix = PMatrix::from_fn(world, (3, 3), |i, j| if i + j == 1 { f64::NAN } else { 1.0 })?;
    for norm in [Norm::Sum, Norm::Euclidean, Norm::Max] {
        assert!(linalg::norm(&matrix, norm)?.is_nan());
    }
    Ok(())
}

fn shapes_that_do_not_fit_are_both_named(world: &Group) -> Result<()> {
    let check = |error: Error, phrases: [&str; 2]| {
        let text = error.to_string();
        assert!(phrases.iter().chain(&[file!()]).all(|phrase| text.contains(phrase)), "{text}");
    };
    let (mut a, b) =
        (PMatrix::from_fn(world, (3, 4), cell)?, PMatrix::from_fn(world, (5, 3), cell)?);
    let (x, mut y) = (cyclic(world, 6)?, cyclic(world, 3)?);
    check(linalg::product(&a, &b).unwrap_err(), ["3 x 4", "5 x 3"]);
    check(linalg::add_scaled(&mut a, 1.0, &b).unwrap_err(), ["3 x 4", "5 x 3"]);
    check(linalg::multiply(&a, &x, &mut y).unwrap_err(), ["3 x 4", "vector of 6"]);
    check(linalg::dot(&x, &y).unwrap_err(), ["vector of 6", "vector of 3"]);
    let elsewhere = cyclic(&world.split(0, 0)?, 6)?;
    check(linalg::dot(&x, &elsewhere).unwrap_err(), ["vector of 6", "different groups"]);
    Ok(())
}

testkit::everywhere!(
    matrices_multiply_vectors,
    matrices_multiply_matrices,
    cells_combine_across_distributions,
    norms_neither_overflow_nor_hide_a_nan,
    shapes_that_do_not_fit_are_both_named
);

#[test]
fn one_location_shares_large_products_among_its_cores() -> Result<()> {
    let checked = Runtime::threads(1).run(|world| {
        let shape = (701, 601);
        check_with_vectors(world, &duplicate::<Dense>(world, shape)?, shape)?;
        check_with_vectors(world, &duplicate::<Sparse>(world, shape)?, shape)?;
        let (a, b) = (duplicate::<Dense>(world, (70, 80))?, duplicate::<Dense>(world, (80, 61))?);
        assert!(linalg::product(&a, &b)?.to_whole()? == serial_product(70, 80, 61));
        Ok(())
    });
    checked.map(drop)
}
