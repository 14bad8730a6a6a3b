//! Least squares, by conjugate gradients on the normal equations.

use armi::{Error, Group, Result};
use palgorithms::linalg;
use pcontainers::DupVector;
use pcontainers::matrix::Storage;
use pcontainers::snapshot::{Checkpoint, Restore, Snapshot};

use crate::Options;
use crate::job::Model;
use crate::samples::Samples;

/// Once the squared residual has fallen by this much, further steps would only follow rounding.
const SETTLED: f64 = 1e-28;

/// Solves `A x = b` for a symmetric `A` that is known by its products and, roughly, its diagonal.
pub struct ConjugateGradients {
    pub solution: DupVector,
    residual: DupVector,
    direction: DupVector,
    diagonal: DupVector,
    /// The residual's square, scaled by the diagonal: at first, and now.
    squares: [f64; 2],
}

fn divided(vector: &DupVector, diagonal: &DupVector) -> Result<DupVector> {
    let mut scaled = vector.clone();
    let divide = |value, by: f64| if by > 0.0 { value / by } else { 0.0 };
    linalg::zip_cells(&mut scaled, diagonal, divide).map(|()| scaled)
}

impl ConjugateGradients {
    /// For `XᵀW X + ridge`, where `W` is about `weight`.
    pub fn new<S: Storage>(samples: &Samples<S>, weight: f64, b: DupVector) -> Result<Self> {
        let mut diagonal = samples.squares.clone();
        linalg::map_cells(&mut diagonal, |squares| weight * squares + samples.ridge)?;
        let direction = divided(&b, &diagonal)?;
        let squares = [linalg::dot(&b, &direction)?; 2];
        Ok(Self { solution: samples.zeros(), residual: b, direction, diagonal, squares })
    }

    /// Returns whether there was anything left to do.
    pub fn step(&mut self, times_a: impl FnOnce(&DupVector) -> Result<DupVector>) -> Result<bool> {
        let [first, old] = self.squares;
        if old <= SETTLED * first {
            return Ok(false);
        }
        let image = times_a(&self.direction)?;
        let length = old / linalg::dot(&self.direction, &image)?;
        if !length.is_finite() {
            return Ok(false);
        }
        linalg::add_scaled(&mut self.solution, length, &self.direction)?;
        linalg::add_scaled(&mut self.residual, -length, &image)?;
        let scaled = divided(&self.residual, &self.diagonal)?;
        let new = linalg::dot(&self.residual, &scaled)?;
        linalg::zip_cells(&mut self.direction, &scaled, |last, scaled| scaled + new / old * last)?;
        self.squares = [first, new];
        Ok(true)
    }
}

pub struct Linear<S: Storage> {
    samples: Samples<S>,
    solver: ConjugateGradients,
}

impl<S: Storage> Linear<S> {
    /// The squared errors with the ridge's term, and the gradient of half of that.
    fn loss(&self, weights: &DupVector) -> Result<(f64, DupVector)> {
        let mut errors = self.samples.predict(weights)?;
        linalg::add_scaled(&mut errors, -1.0, &self.samples.labels)?;
        let penalty = self.samples.ridge * linalg::dot(weights, weights)?;
        Ok((linalg::dot(&errors, &errors)? + penalty, self.samples.gradient(&errors, weights)?))
    }
}

impl<S: Storage> Model for Linear<S> {
    fn new(workers: &Group, options: &Options) -> Result<Self> {
        let samples = Samples::new(workers, options, 0.0)?;
        let b = samples.gradient(&samples.labels, &samples.zeros())?;
        Ok(Linear { solver: ConjugateGradients::new(&samples, 1.0, b)?, samples })
    }

    fn step(&mut self) -> Result<()> {
        let samples = &self.samples;
        self.solver.step(|v| samples.gradient(&samples.predict(v)?, v)).map(drop)
    }

    fn check(&self) -> Result<String> {
        let (loss, gradient) = self.loss(&self.solver.solution)?;
        let (first_loss, first_gradient) = self.loss(&self.samples.zeros())?;
        // Each step goes to the least loss along its direction, so the gradient is square to the way.
        let along = linalg::dot(&gradient, &self.solver.solution)?;
        if !(loss <= first_loss * (1.0 + 1e-9) && along.abs() <= 1e-3 * first_loss) {
            let cause = format!("the loss is {loss} from {first_loss}, with a slope of {along}");
            return Err(Error::other(format!("the weights are no fit: {cause}")));
        }
        self.samples.summary(&gradient, &first_gradient)
    }

    fn result(&self) -> &DupVector {
        &self.solver.solution
    }
}

impl<S: Storage> Snapshot for Linear<S> {
    fn snapshot(&self, to: &mut Checkpoint<'_>) -> Result<()> {
        to.save_read_only("samples", &self.samples)?;
        to.save_read_only("diagonal", &self.solver.diagonal)?;
        to.save("solution", &self.solver.solution)?;
        to.save("residual", &self.solver.residual)?;
        to.save("direction", &self.solver.direction)?;
        to.value("squares", &self.solver.squares)
    }

    fn restore(from: &Restore<'_>) -> Result<Self> {
        let solver = ConjugateGradients {
            solution: from.load("solution")?,
            residual: from.load("residual")?,
            direction: from.load("direction")?,
            diagonal: from.load("diagonal")?,
            squares: from.value("squares")?,
        };
        Ok(Linear { samples: from.load("samples")?, solver })
    }
}
