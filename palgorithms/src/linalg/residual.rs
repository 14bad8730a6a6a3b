//! The terms in which the accuracy of a solution is judged. They are HPL's.

use crate::random::draw;

/// A sound solution has a scaled residual below this.
pub const MOST_RESIDUAL: f64 = 16.0;

/// A smaller vector loses digits to underflow, whatever a solver does, so it counts as this large.
pub const TINY: f64 = f64::MIN_POSITIVE / f64::EPSILON;

/// The relative residual that is a scaled residual of 1, in a system of this order.
pub fn unit(order: usize) -> f64 {
    f64::EPSILON / 2.0 * order as f64
}

/// A patternless weight of either sign and a magnitude from 1 to 2, the same in every run.
pub fn weight(index: usize) -> f64 {
    let random = draw(0, index) as i64 as f64 / 2_f64.powi(63);
    random + random.signum()
}
