//! What each piece of computing costs. The simulator charges this, and the planner predicts it.

use std::ops::{Add, Mul};
use std::time::Duration;

use armi::Group;

/// The seconds in which a location of speed 1 streams one cell from memory.
const SECONDS_A_CELL: f64 = 1e-9;
/// The flops a second of a simulated location of speed 1, whatever the kernels.
pub const SIMULATED_RATE: f64 = 10e9;

#[derive(Clone, Copy, Default)]
pub struct Work {
    /// At the rate of a large product.
    flops: f64,
    /// At the rate of a stream from memory.
    cells: f64,
}

/// How fast a location is.
#[derive(Clone, Copy)]
pub struct Pace {
    /// The flops a second in a large product.
    pub rate: f64,
    /// As the survey measures it.
    pub speed: f64,
}

impl Work {
    pub fn flops(flops: f64) -> Self {
        Work { flops, cells: 0.0 }
    }

    pub fn read(cells: f64) -> Self {
        Work { flops: 0.0, cells }
    }

    /// Into new memory, whose pages the system has to find, and later to take back.
    pub fn copy(cells: f64) -> Self {
        Self::read(10.0 * cells)
    }

    /// From and to scattered rows, each of which misses the cache.
    pub fn shuffle(cells: f64) -> Self {
        Self::read(6.0 * cells)
    }

    pub fn product(rows: f64, inner: f64, columns: f64) -> Self {
        Work { flops: 2.0 * rows * inner * columns, cells: 0.8 * rows * columns + rows * inner }
    }

    /// Substitution runs at half the rate of a product.
    pub fn triangle(order: f64, columns: f64) -> Self {
        Work { flops: 2.0 * order * order * columns, cells: 2.0 * order * columns }
    }

    pub fn panel(rows: f64, width: f64) -> Self {
        Work { flops: 1.3 * rows * width * width, cells: 5.0 * rows * width }
    }

    pub fn seconds(self, pace: Pace) -> f64 {
        self.flops / pace.rate + self.cells * SECONDS_A_CELL / pace.speed
    }

    /// Lets the time pass in the simulator.
    pub fn charge(self, group: &Group) {
        let seconds = self.seconds(Pace { rate: SIMULATED_RATE, speed: 1.0 });
        group.charge(Duration::from_secs_f64(seconds));
    }
}

impl Add for Work {
    type Output = Work;

    fn add(self, other: Work) -> Work {
        Work { flops: self.flops + other.flops, cells: self.cells + other.cells }
    }
}

impl Mul<f64> for Work {
    type Output = Work;

    fn mul(self, times: f64) -> Work {
        Work { flops: self.flops * times, cells: self.cells * times }
    }
}
