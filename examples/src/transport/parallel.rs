//! The sweep in all eight octants at once, as one `PRange` over octant, x, y and z.

use armi::{Group, Plain, Result};
use palgorithms::prange::{PRange, Region, Subrange, Turn};

use super::block::{Block, Cells, Face, vacuum};
use super::quadrature::{OCTANTS, PerAngle, points_back};

/// A cube whose columns are spread over a group.
pub struct ParallelSweep {
    range: PRange<4>,
    block: Block,
}

impl ParallelSweep {
    /// A cube of `side` cells along each axis, in subranges of `grain` cells, or as many as the
    /// range picks. Collective; waits.
    pub fn new(group: &Group, side: usize, grain: Option<[usize; 3]>) -> Result<Self> {
        let range = PRange::builder(group, [OCTANTS, side, side, side])
            .spread_over([1, 2])
            .depends_on(|&subrange| (0..3).filter_map(move |axis| upstream(&subrange, axis)));
        let range = match grain {
            Some([x, y, z]) => range.grain([1, x, y, z]),
            None => range.grain_along(0, 1),
        }
        .build()?;
        let block = Block::new(side, cells(&range.local_bounds()));
        Ok(Self { range, block })
    }

    /// One sweep. Collective; waits.
    pub fn sweep(&mut self) -> Result<()> {
        self.block.scatter();
        self.range.for_each(|turn: &mut Turn<4, Plain<PerAngle>>| {
            let subrange = turn.subrange();
            let cells = cells(subrange);
            let mut entering = |axis| -> Result<Face> {
                match upstream(subrange, axis) {
                    Some(neighbor) => Ok(turn.input(neighbor)?.0),
                    None => Ok(vacuum(&cells, axis)),
                }
            };
            let mut faces = [entering(0)?, entering(1)?, entering(2)?];
            self.block.sweep(octant(subrange), &cells, &mut faces);
            for (axis, face) in faces.into_iter().enumerate() {
                if let Some(neighbor) = downstream(subrange, axis) {
                    turn.send(neighbor, Plain(face))?;
                }
            }
            Ok(())
        })
    }

    /// This location's cells. Local.
    pub fn block(&self) -> &Block {
        &self.block
    }

    /// How the work is split. Local.
    pub fn range(&self) -> &PRange<4> {
        &self.range
    }
}

fn octant(subrange: &Subrange<4>) -> usize {
    subrange.start()[0]
}

fn cells(region: &Region<4>) -> Cells {
    let [_, cells @ ..] = region.ranges();
    cells
}

fn upstream(subrange: &Subrange<4>, axis: usize) -> Option<Region<4>> {
    if points_back(octant(subrange), axis) {
        subrange.after(1 + axis)
    } else {
        subrange.before(1 + axis)
    }
}

fn downstream(subrange: &Subrange<4>, axis: usize) -> Option<Region<4>> {
    if points_back(octant(subrange), axis) {
        subrange.before(1 + axis)
    } else {
        subrange.after(1 + axis)
    }
}
