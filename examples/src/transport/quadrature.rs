//! The directions of flight.

use std::array;
use std::f64::consts::FRAC_PI_2;

/// Bit `axis` of an octant is set if its directions point to lower indices along that axis.
pub const OCTANTS: usize = 8;
/// The directions in each octant.
pub const ANGLES: usize = POLAR.len() * AZIMUTHS;

/// The positive cosines of 8-point Gauss-Legendre quadrature, with their weights.
const POLAR: [(f64, f64); 4] = [
    (0.183_434_642_495_649_8, 0.362_683_783_378_362),
    (0.525_532_409_916_329, 0.313_706_645_877_887_3),
    (0.796_666_477_413_626_7, 0.222_381_034_453_374_5),
    (0.960_289_856_497_536_3, 0.101_228_536_290_376_3),
];
const AZIMUTHS: usize = 4;

/// One number for each direction of an octant.
pub(super) type PerAngle = [f64; ANGLES];

pub(super) struct Quadrature {
    /// By axis, and positive.
    pub cosines: [PerAngle; 3],
    /// Those of all octants add up to 1.
    pub weights: PerAngle,
}

impl Quadrature {
    pub fn new() -> Self {
        let direction = |angle: usize| {
            let (cosine, azimuth) = (POLAR[angle / AZIMUTHS].0, (angle % AZIMUTHS) as f64 + 0.5);
            let (sine, (y, x)) =
                ((1.0 - cosine * cosine).sqrt(), (azimuth * FRAC_PI_2 / AZIMUTHS as f64).sin_cos());
            [sine * x, sine * y, cosine]
        };
        Self {
            cosines: array::from_fn(|axis| array::from_fn(|angle| direction(angle)[axis])),
            weights: array::from_fn(|angle| {
                POLAR[angle / AZIMUTHS].1 / (AZIMUTHS * OCTANTS) as f64
            }),
        }
    }
}

pub(super) fn points_back(octant: usize, axis: usize) -> bool {
    octant >> axis & 1 == 1
}
