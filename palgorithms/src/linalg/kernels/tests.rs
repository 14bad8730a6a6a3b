//! The light kernels, which a build with faer does not otherwise run, beside this build's kernels.

use pcontainers::matrix::Dense;

use super::{Side, Triangle, View, ViewMut, dense, light, loops};

const ORDER: usize = 21;
const COLUMNS: usize = 9;

/// Small integers and a diagonal of powers of two, so that every result is exact.
fn cell(row: usize, column: usize) -> f64 {
    if row == column { [2.0, -4.0][row % 2] } else { ((row * 5 + column * 3) % 7) as f64 - 3.0 }
}

fn turned(side: Side, cell: impl Fn(usize, usize) -> f64) -> impl Fn(usize, usize) -> f64 {
    move |i, j| if side == Side::Plain { cell(i, j) } else { cell(j, i) }
}

/// `a` times the first columns of `cell`, above two rows that no kernel may touch.
fn times_cells(a: impl Fn(usize, usize) -> f64) -> Dense {
    let sum = |i, j| (0..ORDER).map(|k| a(i, k) * cell(k, j)).sum();
    Dense::from_fn((ORDER + 2, COLUMNS), |i, j| if i < ORDER { sum(i, j) } else { 7.0 })
}

#[test]
fn products_of_parts_are_exact() {
    let cells = Dense::from_fn((ORDER + 3, ORDER), cell);
    let cells = View::from(&cells);
    let (a, b) = (cells.part(0..ORDER, 0..ORDER), cells.part(0..ORDER, 0..COLUMNS));
    for add_product in [loops::add_product, light::add_product, dense::add_product] {
        for side in [Side::Plain, Side::Transposed] {
            let mut c = times_cells(turned(side, cell));
            add_product(ViewMut::from(&mut c).part_mut(0..ORDER, 0..COLUMNS), 2.0, (a, side), b);
            assert_eq!(c, times_cells(turned(side, |i, j| 3.0 * cell(i, j))));
        }
    }
}

#[test]
fn triangles_are_solved_exactly() {
    let cells = Dense::from_fn((ORDER + 3, ORDER), cell);
    let cells = View::from(&cells);
    for solve in [loops::solve_triangle, light::solve_triangle, dense::solve_triangle] {
        for triangle in [Triangle::UnitLower, Triangle::Upper] {
            let within = |i, j| match triangle {
                Triangle::UnitLower if i == j => 1.0,
                _ if (i > j) == (triangle == Triangle::UnitLower) => cell(i, j),
                _ => 0.0,
            };
            for side in [Side::Plain, Side::Transposed] {
                let (a, mut b) =
                    (cells.part(0..ORDER, 0..ORDER), times_cells(turned(side, within)));
                solve(triangle, (a, side), ViewMut::from(&mut b).part_mut(0..ORDER, 0..COLUMNS));
                assert_eq!(b, times_cells(|i, j| f64::from(i == j)));
            }
        }
    }
}
