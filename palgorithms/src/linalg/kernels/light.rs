//! Dense kernels for a build without faer. They take seconds to build, and not minutes.

use super::{Side, Triangle, View, ViewMut, gemm, loops};

/// Thinner products are not worth packing.
const THINNEST: usize = 4;
/// A larger triangle is halved, so that most of its work is a product.
const SMALL: usize = 8;

#[cfg(not(feature = "faer"))]
pub const TRAITS: super::Traits = super::Traits {
    name: "matrixmultiply",
    tile: (1024, 512),
    probe: (480, 192),
    typical_rate: 35e9,
};

pub fn add_product(c: ViewMut<'_>, factor: f64, a: (View<'_>, Side), b: View<'_>) {
    match c.shape.0.min(c.shape.1).min(b.shape.0) {
        ..THINNEST => loops::add_product(c, factor, a, b),
        _ => gemm::add_product(c, factor, a, b),
    }
}

pub fn solve_triangle(triangle: Triangle, (a, side): (View<'_>, Side), mut b: ViewMut<'_>) {
    let (order, width) = b.shape;
    if order <= SMALL || width < THINNEST {
        return loops::solve_triangle(triangle, (a, side), b);
    }
    let middle = (order / 2).next_multiple_of(SMALL);
    let (first, second) = match triangle.is_solved_forward(side) {
        true => (0..middle, middle..order),
        false => (middle..order, 0..middle),
    };
    let mut solved = b.part_mut(first.clone(), 0..width);
    solve_triangle(triangle, (a.part(first.clone(), first.clone()), side), solved.view_mut());
    // The two halves of `b` share its columns, so they cannot be borrowed together.
    let solved = solved.to_vec();
    let (solved, mut rest) =
        (View::new(&solved, (first.len(), width)), b.part_mut(second.clone(), 0..width));
    let (columns, rows) = side.order(second.clone(), first);
    add_product(rest.view_mut(), -1.0, (a.part(rows, columns), side), solved);
    solve_triangle(triangle, (a.part(second.clone(), second), side), rest);
}
