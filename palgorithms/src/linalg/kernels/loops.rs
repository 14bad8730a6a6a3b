//! Dense kernels as plain loops, for matrices that are small or thin.

use super::{Side, Triangle, View, ViewMut, add_scaled, dot};

pub fn add_product(mut c: ViewMut<'_>, factor: f64, (a, side): (View<'_>, Side), b: View<'_>) {
    for column in 0..c.shape.1 {
        let (c, b) = (c.column_mut(column), b.column(column));
        match side {
            Side::Plain => (0..).zip(b).for_each(|(k, b)| add_scaled(c, factor * b, a.column(k))),
            Side::Transposed => (0..).zip(c).for_each(|(k, c)| *c += factor * dot(a.column(k), b)),
        }
    }
}

pub fn solve_triangle(triangle: Triangle, (a, side): (View<'_>, Side), mut b: ViewMut<'_>) {
    let order = a.shape.0;
    for column in 0..b.shape.1 {
        let x = b.column_mut(column);
        for step in 0..order {
            let k = if triangle.is_solved_forward(side) { step } else { order - 1 - step };
            let (off_diagonal, diagonal) = match triangle {
                Triangle::UnitLower => (k + 1..order, 1.0),
                Triangle::Upper => (0..k, a.column(k)[k]),
            };
            let cells = &a.column(k)[off_diagonal.clone()];
            match side {
                Side::Plain => {
                    x[k] /= diagonal;
                    let factor = -x[k];
                    add_scaled(&mut x[off_diagonal], factor, cells);
                }
                Side::Transposed => x[k] = (x[k] - dot(cells, &x[off_diagonal])) / diagonal,
            }
        }
    }
}
