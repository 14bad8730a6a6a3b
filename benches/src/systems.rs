//! The linear system that the solver's benchmarks share.

use std::time::Duration;

use armi::survey::Survey;
use armi::{Group, Result};
use palgorithms::linalg::{self, Lu, Solution, Solver};
use pcontainers::matrix::{DupVector, Layout, PMatrix};

use crate::{Trial, mix};

/// The best block size for a caller who does without the planner.
const BLOCK: usize = 192;

/// A random matrix, and a right-hand side of ones.
pub struct System {
    /// The matrix.
    pub a: PMatrix,
    /// The right-hand side.
    pub b: DupVector,
}

impl System {
    /// In the usual layout, which is not the one that a solver wants. Collective.
    pub fn new(world: &Group, order: usize) -> Result<Self> {
        Self::in_layout(world, Layout::new((order, order), world.size())?)
    }

    /// Collective.
    pub fn in_layout(world: &Group, layout: Layout) -> Result<Self> {
        // `pdgesv.c` makes the same cells.
        let bits = |i, j| mix(((i as u64) << 32 | j as u64).wrapping_add(0x9e37_79b9_7f4a_7c15));
        let cell = |i, j| (bits(i, j) >> 11) as f64 / (1u64 << 53) as f64 - 0.5;
        let b = DupVector::from_fn(world, layout.shape().0, |_| 1.0)?;
        Ok(System { a: PMatrix::from_layout(world, layout, cell)?, b })
    }

    /// The time of the whole call, from a barrier. Collective.
    pub fn solve(&self, solver: &mut Solver) -> Result<(Trial, Solution<DupVector>)> {
        self.a.group().barrier()?;
        let solution = solver.solve(&self.a, &self.b)?;
        let residual = linalg::scaled_residual(&self.a, &solution.x, &self.b)?;
        assert!(residual < 16.0, "the scaled residual is {residual}");
        Ok((trial(solution.planning + solution.time, &solution.x), solution))
    }
}

/// The layout of a caller who does without the planner.
pub fn layout_by_hand(world: &Group, order: usize) -> Result<Layout> {
    Layout::block_cyclic((order, order), (BLOCK, BLOCK), (1, world.size()))
}

/// What a solver does, but for planning and watching. Collective.
pub fn solve_by_hand(System { a, b }: &System) -> Result<DupVector> {
    let lu = Lu::factor(a.redistributed(layout_by_hand(a.group(), b.len())?)?)?;
    let x = lu.solve(b)?;
    lu.into_factors().into_local().map(|_| x)
}

/// A solver that has solved before, and so keeps a survey. Collective.
pub fn kept_solver(world: &Group) -> Result<Solver> {
    let mut solver = Solver::new().with_survey(Survey::measure(world)?);
    System::new(world, 200)?.solve(&mut solver)?;
    Ok(solver)
}

/// The answer is the sum of the magnitudes in `x`, which the first rank gives.
pub fn trial(time: Duration, x: &DupVector) -> Trial {
    let own = x.iter().filter(|_| x.group().rank() == 0);
    Trial::new(time, own.map(|value| value.abs()).sum::<f64>())
}
