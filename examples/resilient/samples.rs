//! The data of a regression.

use std::path::Path;

use armi::{Error, Group, Result};
use armi_examples::{format_extension, note_assumptions, random};
use palgorithms::linalg::{self, Norm};
use pcontainers::io::Source;
use pcontainers::matrix::{Layout, Storage};
use pcontainers::snapshot::{Checkpoint, Restore, Snapshot};
use pcontainers::{DupVector, PMatrix, PVector};

use crate::{Algorithm, Options};

const GENERATED_FEATURES: usize = 12;

pub struct Samples<S: Storage> {
    /// A row for each sample.
    features: PMatrix<S>,
    pub labels: PVector<f64>,
    /// Each feature's sum of squares.
    pub squares: DupVector,
    pub ridge: f64,
}

/// From -1 to 1.
fn uniform(seed: usize, index: usize) -> f64 {
    (random(seed as u64, index as u64) >> 11) as f64 / (1_u64 << 52) as f64 - 1.0
}

/// The last column is the label: a noisy sum in which feature `j` has the weight `j / 4 - 1`.
fn generate<S: Storage>(workers: &Group, options: &Options) -> Result<PMatrix<S>> {
    let label = |row| {
        let terms = (0..GENERATED_FEATURES).map(|j| (j as f64 / 4.0 - 1.0) * uniform(j, row));
        let (sum, noise): (f64, _) = (terms.sum(), uniform(GENERATED_FEATURES, row));
        match options.algorithm {
            Algorithm::Logreg => f64::from((sum / 2.0).tanh() > noise),
            _ => sum + noise / 10.0,
        }
    };
    let layout = Layout::by_rows((options.size as usize, GENERATED_FEATURES + 1), workers.size())?;
    let cell = |row, j| if j < GENERATED_FEATURES { uniform(j, row) } else { label(row) };
    PMatrix::from_layout(workers, layout, cell)?.convert()
}

fn read<S: Storage>(workers: &Group, path: &Path, options: &Options) -> Result<PMatrix<S>> {
    if ["mtx", "npy"].contains(&format_extension(path).as_str()) {
        return PMatrix::read_file_with(workers, path, Layout::by_rows);
    }
    let source = Source::new(path);
    let table = options.reading.table.number_table().read(workers, &source)?;
    note_assumptions(workers, &source, &table.assumptions, false);
    PMatrix::from_entries(
        workers,
        Layout::by_rows(table.shape, workers.size())?,
        table.into_cells(),
    )
}

/// A cell that is NaN or infinite, with its row and column. Collective.
fn first_not_finite<S: Storage>(table: &PMatrix<S>) -> Result<Option<(usize, usize, f64)>> {
    let rows = &table.local_panels()[0].rows;
    let found = table.local()[0].entries().find(|entry| !entry.2.is_finite());
    let found = found.map(|(row, column, value)| (rows.index_at(row), column, value));
    table.group().all_reduce(found, Option::or)
}

impl<S: Storage> Samples<S> {
    pub fn new(workers: &Group, options: &Options, default_ridge: f64) -> Result<Self> {
        let name = options.input.as_deref().unwrap_or(Path::new("the input")).display();
        let table: PMatrix<S> = match &options.input {
            Some(path) => read(workers, path, options)?,
            None => generate(workers, options)?,
        };
        let (rows, columns) = table.shape();
        let count = columns.saturating_sub(options.labels.is_none().into());
        if rows == 0 || count == 0 {
            let cause =
                format!("{rows} x {columns} leaves no sample, or no feature beside the label");
            return Err(Error::other(format!("{name}: {cause}")));
        }
        if let Some((row, column, value)) = first_not_finite(&table)? {
            let (row, column) = (row + 1, column + 1);
            return Err(Error::other(format!(
                "{name}: sample {row} has {value} in column {column}"
            )));
        }
        let by_rows = table.layout().row_distribution()?;
        let mut labels = PVector::from_distribution(workers, by_rows, |_| 0.0)?;
        if let Some(path) = &options.labels {
            let all = DupVector::read_file(workers, path)?;
            if all.len() != rows {
                let (path, len) = (path.display(), all.len());
                return Err(Error::other(format!(
                    "{path} has {len} labels, but {name} {rows} rows"
                )));
            }
            labels.local_mut().indexed_mut().for_each(|(row, label)| *label = all[row]);
        } else {
            let last = DupVector::from_fn(workers, columns, |j| f64::from(j == count))?;
            linalg::multiply(&table, &last, &mut labels)?;
        }
        if !(linalg::dot(&table, &table)? + linalg::norm(&labels, Norm::Max)?.powi(2)).is_finite() {
            let cause = "a label is not finite, or a number is too large to square";
            return Err(Error::other(format!("{name}: {cause}")));
        }

        // Both have the same rows in their one panel.
        let own = table.into_local()?.swap_remove(0);
        let own = own.select(&(0..own.shape().0).into(), &(0..count).into());
        let mut squares = vec![0.0; count];
        own.entries().for_each(|(_, j, value)| squares[j] += value * value);
        let mut squares = DupVector::new(workers, squares)?;
        squares.sum_copies()?;
        let layout = Layout::by_rows((rows, count), workers.size())?;
        let features = PMatrix::from_panels(workers, layout, |_| own.clone())?;
        Ok(Samples { features, labels, squares, ridge: options.ridge.unwrap_or(default_ridge) })
    }

    /// A zero for each feature.
    pub fn zeros(&self) -> DupVector {
        let mut zeros = self.squares.clone();
        zeros.fill(0.0);
        zeros
    }

    /// `X weights`, distributed like the labels.
    pub fn predict(&self, weights: &DupVector) -> Result<PVector<f64>> {
        let (group, distribution) = (self.labels.group(), self.labels.distribution().clone());
        let mut sums = PVector::from_distribution(group, distribution, |_| 0.0)?;
        linalg::multiply(&self.features, weights, &mut sums).map(|()| sums)
    }

    /// `Xᵀ errors + ridge * weights`.
    pub fn gradient(&self, errors: &PVector<f64>, weights: &DupVector) -> Result<DupVector> {
        let mut gradient = self.zeros();
        linalg::multiply_transposed(&self.features, errors, &mut gradient)?;
        linalg::add_scaled(&mut gradient, self.ridge, weights).map(|()| gradient)
    }

    /// A line on how far a fit has come, by its gradient now and at zero.
    pub fn summary(&self, gradient: &DupVector, at_zero: &DupVector) -> Result<String> {
        let (rows, columns) = self.features.shape();
        let first = linalg::norm(at_zero, Norm::Euclidean)?.max(f64::MIN_POSITIVE);
        let share = linalg::norm(gradient, Norm::Euclidean)? / first;
        let advice = if share > 1e-6 { ": give it more --iterations" } else { "" };
        Ok(format!(
            "{rows} samples, {columns} features; {share:.1e} of the gradient is left{advice}"
        ))
    }
}

impl<S: Storage> Snapshot for Samples<S> {
    fn snapshot(&self, to: &mut Checkpoint<'_>) -> Result<()> {
        to.save("features", &self.features)?;
        to.save("labels", &self.labels)?;
        to.save("squares", &self.squares)?;
        to.value("ridge", &self.ridge)
    }

    fn restore(from: &Restore<'_>) -> Result<Self> {
        Ok(Samples {
            features: from.load("features")?,
            labels: from.load("labels")?,
            squares: from.load("squares")?,
            ridge: from.value("ridge")?,
        })
    }
}
