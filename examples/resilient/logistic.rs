//! Logistic regression by Newton's method, each step solved by conjugate gradients.

use armi::{Error, Group, Result};
use palgorithms::linalg;
use palgorithms::prelude::*;
use pcontainers::matrix::Storage;
use pcontainers::snapshot::{Checkpoint, Restore, Snapshot};
use pcontainers::{DupVector, PVector};

use crate::Options;
use crate::job::Model;
use crate::linear::ConjugateGradients;
use crate::samples::Samples;

const MOST_INNER_STEPS: usize = 200;
const MOST_HALVINGS: usize = 40;
/// A loss is known no better than this.
const ROUNDING: f64 = 1e-12;

pub struct Logistic<S: Storage> {
    /// The labels are 0 or 1.
    samples: Samples<S>,
    weights: DupVector,
}

impl<S: Storage> Logistic<S> {
    fn loss(&self, weights: &DupVector) -> Result<f64> {
        let mut terms = self.samples.predict(weights)?;
        let term = |z: f64, label| z.max(0.0) - label * z + (-z.abs()).exp().ln_1p();
        linalg::zip_cells(&mut terms, &self.samples.labels, term)?;
        Ok(linalg::sum(&terms)? + self.samples.ridge * linalg::dot(weights, weights)? / 2.0)
    }

    fn chances(&self, weights: &DupVector) -> Result<PVector<f64>> {
        let mut chances = self.samples.predict(weights)?;
        linalg::map_cells(&mut chances, |z| 1.0 / (1.0 + (-z).exp())).map(|()| chances)
    }

    fn gradient(&self, weights: &DupVector) -> Result<DupVector> {
        let mut errors = self.chances(weights)?;
        linalg::add_scaled(&mut errors, -1.0, &self.samples.labels)?;
        self.samples.gradient(&errors, weights)
    }
}

impl<S: Storage> Model for Logistic<S> {
    fn new(workers: &Group, options: &Options) -> Result<Self> {
        let mut samples = Samples::new(workers, options, 1.0)?;
        let is_within = |low: f64| samples.labels.all(move |&label| label == low || label == 1.0);
        if !is_within(0.0)? && !is_within(-1.0)? {
            return Err(Error::other("the labels of logreg must be 0 and 1, or -1 and 1"));
        }
        linalg::map_cells(&mut samples.labels, |label| label.max(0.0))?;
        Ok(Logistic { weights: samples.zeros(), samples })
    }

    fn step(&mut self) -> Result<()> {
        let (samples, chances) = (&self.samples, self.chances(&self.weights)?);
        let times_hessian = |v: &DupVector| {
            let mut bent = samples.predict(v)?;
            linalg::zip_cells(&mut bent, &chances, |value, p| value * p * (1.0 - p))?;
            samples.gradient(&bent, v)
        };
        let mut newton = ConjugateGradients::new(samples, 0.25, self.gradient(&self.weights)?)?;
        for _ in 0..MOST_INNER_STEPS {
            if !newton.step(times_hessian)? {
                break;
            }
        }
        let bound = self.loss(&self.weights)? * (1.0 + ROUNDING);
        for halvings in 0..MOST_HALVINGS {
            let mut next = self.weights.clone();
            linalg::add_scaled(&mut next, -0.5_f64.powi(halvings as i32), &newton.solution)?;
            if self.loss(&next)? <= bound {
                self.weights = next;
                break;
            }
        }
        Ok(())
    }

    fn check(&self) -> Result<String> {
        let zeros = self.samples.zeros();
        let (loss, first_loss) = (self.loss(&self.weights)?, self.loss(&zeros)?);
        if !(0.0..=first_loss * (1.0 + 1e-9)).contains(&loss) {
            let cause = format!("the loss has gone from {first_loss} to {loss}");
            return Err(Error::other(format!("the weights are no fit: {cause}")));
        }
        self.samples.summary(&self.gradient(&self.weights)?, &self.gradient(&zeros)?)
    }

    fn result(&self) -> &DupVector {
        &self.weights
    }
}

impl<S: Storage> Snapshot for Logistic<S> {
    fn snapshot(&self, to: &mut Checkpoint<'_>) -> Result<()> {
        to.save_read_only("samples", &self.samples)?;
        to.save("weights", &self.weights)
    }

    fn restore(from: &Restore<'_>) -> Result<Self> {
        Ok(Logistic { samples: from.load("samples")?, weights: from.load("weights")? })
    }
}
