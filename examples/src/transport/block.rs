//! A box of cells, and the serial sweep through it by diamond differences.

use std::array;
use std::ops::Range;

use super::quadrature::{ANGLES, OCTANTS, PerAngle, Quadrature, points_back};

/// Cross sections and source, for a cell of width 1.
struct Material {
    total: f64,
    scattering: f64,
    source: f64,
}

/// A moderator, and the core in the middle of it.
const MATERIALS: [Material; 2] = [
    Material { total: 0.2, scattering: 0.1, source: 0.01 },
    Material { total: 0.5, scattering: 0.25, source: 1.0 },
];

/// Octants reach a cell in an order that differs from run to run. Their fluxes are added as
/// integers of this unit, whose sum does not depend on the order. There is room up to 128; the
/// source over the absorption, 4, bounds the flux.
const TALLY_UNIT: f64 = 1.0 / (1_u64 << 56) as f64;

/// The flux of each direction through each cell of one side of a box, in row-major order.
pub(super) type Face = Vec<PerAngle>;
pub(super) type Cells = [Range<usize>; 3];

/// A box of the cube's cells.
pub struct Block {
    cells: Cells,
    materials: Vec<u8>,
    /// What each cell emits in this sweep.
    emission: Vec<f64>,
    tally: Vec<i64>,
    quadrature: Quadrature,
    /// By material: how much of what streams into a cell is its flux.
    attenuation: [PerAngle; 2],
}

impl Block {
    /// All of a cube of `side` cells along each axis.
    pub fn whole(side: usize) -> Self {
        Self::new(side, [0..side, 0..side, 0..side])
    }

    pub(super) fn new(side: usize, cells: Cells) -> Self {
        let core = side / 4..side - side / 4;
        let materials: Vec<u8> =
            places(&cells).map(|place| place.iter().all(|at| core.contains(at)).into()).collect();
        let quadrature = Quadrature::new();
        let streaming = |angle: usize| {
            2.0 * quadrature.cosines.iter().map(|cosines| cosines[angle]).sum::<f64>()
        };
        let attenuation = MATERIALS
            .map(|material| array::from_fn(|angle| 1.0 / (material.total + streaming(angle))));
        let (emission, tally) = (vec![0.0; materials.len()], vec![0; materials.len()]);
        Self { cells, materials, emission, tally, quadrature, attenuation }
    }

    /// Each cell's place in the cube, and its scalar flux after the last sweep.
    pub fn flux(&self) -> impl Iterator<Item = ([usize; 3], f64)> {
        places(&self.cells).zip(self.tally.iter().map(|&tally| tally as f64 * TALLY_UNIT))
    }

    /// A hash of every cell's place and exact flux. Those of the parts of a cube add up, wrapping,
    /// to the whole's.
    pub fn digest(&self) -> u64 {
        let hash = |(place, flux): ([usize; 3], f64)| {
            place.iter().fold(flux.to_bits(), |h, &at| crate::random(h, at as u64))
        };
        self.flux().map(hash).fold(0, u64::wrapping_add)
    }

    /// One sweep on this thread, with nothing coming in from outside the block.
    pub fn sweep_alone(&mut self) {
        self.scatter();
        let cells = self.cells.clone();
        let mut faces = array::from_fn(|axis| vacuum(&cells, axis));
        for octant in 0..OCTANTS {
            faces.iter_mut().for_each(|face| face.fill([0.0; ANGLES]));
            self.sweep(octant, &cells, &mut faces);
        }
    }

    /// Starts a sweep: turns the last one's flux into this one's emission.
    pub(super) fn scatter(&mut self) {
        for ((emission, tally), &material) in
            self.emission.iter_mut().zip(&mut self.tally).zip(&self.materials)
        {
            let Material { scattering, source, .. } = MATERIALS[usize::from(material)];
            *emission = source + scattering * (std::mem::take(tally) as f64 * TALLY_UNIT);
        }
    }

    /// Carries one octant through `cells`. Each of `faces` holds what enters across its axis, and
    /// then what leaves.
    pub(super) fn sweep(&mut self, octant: usize, cells: &Cells, faces: &mut [Face; 3]) {
        let [x_len, y_len, z_len] = cells.each_ref().map(Range::len);
        let downstream = |axis, len: usize| {
            (0..len).map(move |at| if points_back(octant, axis) { len - 1 - at } else { at })
        };
        let [x_face, y_face, z_face] = faces;
        let [cx, cy, cz] =
            self.quadrature.cosines.map(|cosines| cosines.map(|cosine| 2.0 * cosine));
        let weights = self.quadrature.weights.map(|weight| weight / TALLY_UNIT);
        for x in downstream(0, x_len) {
            for y in downstream(1, y_len) {
                let first = self.offset([cells[0].start + x, cells[1].start + y, cells[2].start]);
                let (x_row, y_row) =
                    (&mut x_face[y * z_len..][..z_len], &mut y_face[x * z_len..][..z_len]);
                let mut along_z = z_face[x * y_len + y];
                for z in downstream(2, z_len) {
                    let (cell, along_x, along_y) = (first + z, &mut x_row[z], &mut y_row[z]);
                    let (emission, attenuation) =
                        (self.emission[cell], &self.attenuation[usize::from(self.materials[cell])]);
                    let flux: PerAngle = array::from_fn(|a| {
                        (emission + cx[a] * along_x[a] + cy[a] * along_y[a] + cz[a] * along_z[a])
                            * attenuation[a]
                    });
                    for across in [along_x, along_y, &mut along_z] {
                        *across = array::from_fn(|a| 2.0 * flux[a] - across[a]);
                    }
                    self.tally[cell] += weighted_sum(&flux, &weights) as i64;
                }
                z_face[x * y_len + y] = along_z;
            }
        }
    }

    fn offset(&self, place: [usize; 3]) -> usize {
        self.cells
            .iter()
            .zip(place)
            .fold(0, |offset, (range, at)| offset * range.len() + at - range.start)
    }
}

/// Adds in four lanes, which the compiler may then run side by side.
#[inline]
fn weighted_sum(values: &PerAngle, weights: &PerAngle) -> f64 {
    let mut lanes = [0.0; 4];
    (0..ANGLES).for_each(|angle| lanes[angle % 4] += values[angle] * weights[angle]);
    (lanes[0] + lanes[2]) + (lanes[1] + lanes[3])
}

/// A side of `cells` across `axis` through which nothing comes.
pub(super) fn vacuum(cells: &Cells, axis: usize) -> Face {
    vec![[0.0; ANGLES]; cells[(axis + 1) % 3].len() * cells[(axis + 2) % 3].len()]
}

fn places(cells: &Cells) -> impl Iterator<Item = [usize; 3]> + use<> {
    palgorithms::prange::Region::from(cells.clone()).indices()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_emitted_collides_or_leaks() {
        let mut block = Block::whole(7);
        block.sweep_alone();
        block.scatter();
        let (cells, mut leaked) = (block.cells.clone(), 0.0);
        for octant in 0..OCTANTS {
            let mut faces = array::from_fn(|axis| vacuum(&cells, axis));
            block.sweep(octant, &cells, &mut faces);
            for (face, cosines) in faces.iter().zip(block.quadrature.cosines) {
                let currents =
                    array::from_fn(|angle| cosines[angle] * block.quadrature.weights[angle]);
                leaked += face.iter().map(|flux| weighted_sum(flux, &currents)).sum::<f64>();
            }
        }
        let collisions = |((_, flux), &material): (([usize; 3], f64), &u8)| {
            flux * MATERIALS[usize::from(material)].total
        };
        let collided: f64 = block.flux().zip(&block.materials).map(collisions).sum();
        let emitted: f64 = block.emission.iter().sum();
        assert!(leaked > 0.1 * emitted);
        assert!(
            (collided + leaked - emitted).abs() < 1e-12 * emitted,
            "{collided} + {leaked} != {emitted}"
        );
    }

    #[test]
    fn the_flux_is_as_symmetric_as_the_cube() {
        let mut block = Block::whole(6);
        block.sweep_alone();
        let flux: Vec<f64> = block.flux().map(|(_, flux)| flux).collect();
        for ([x, y, z], here) in block.flux() {
            for image in [[5 - x, y, z], [x, 5 - y, z], [x, y, 5 - z], [y, x, z]] {
                assert!((flux[block.offset(image)] - here).abs() < 1e-13);
            }
        }
    }
}
