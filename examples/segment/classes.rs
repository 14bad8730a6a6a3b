//! Gives each pixel to the likeliest of some Gaussian classes.

use serde::Deserialize;

pub type Pixel = [u8; 3];

/// As in the file of classes.
#[derive(Clone, Deserialize, serde::Serialize)]
#[serde(deny_unknown_fields)]
pub struct Class {
    pub name: String,
    /// What its pixels become in the output.
    pub colour: Pixel,
    pub mean: [f64; 3],
    pub covariance: [[f64; 3]; 3],
    pub prior: f64,
}

/// A class, with its covariance C factored into L L'.
struct Density {
    mean: [f64; 3],
    lower: [[f64; 3]; 3],
    /// ln p - (ln det C) / 2.
    offset: f64,
}

pub struct Classifier(Vec<Density>);

impl Classifier {
    pub fn new(classes: &[Class]) -> Result<Self, String> {
        if !(1..=256).contains(&classes.len()) {
            return Err(format!("there must be 1 to 256 classes, not {}", classes.len()));
        }
        let prepare = |class: &Class| {
            Density::new(class).map_err(|fault| format!("the class {:?} {fault}", class.name))
        };
        classes.iter().map(prepare).collect::<Result<_, _>>().map(Self)
    }

    /// The number of the pixel's class. The first wins a tie.
    pub fn classify(&self, pixel: Pixel) -> u8 {
        let scores = (0..=u8::MAX).zip(&self.0).map(|(number, class)| (number, class.score(pixel)));
        scores
            .fold((0, f64::NEG_INFINITY), |best, next| if next.1 > best.1 { next } else { best })
            .0
    }
}

impl Density {
    fn new(class: &Class) -> Result<Self, &'static str> {
        let (covariance, mut lower) = (class.covariance, [[0.0; 3]; 3]);
        for (i, j) in (0..3).flat_map(|i| (0..=i).map(move |j| (i, j))) {
            if (covariance[i][j] - covariance[j][i]).abs()
                > 1e-9 * (covariance[i][i] + covariance[j][j]).abs()
            {
                return Err("has a covariance that is not symmetric");
            }
            let rest = covariance[i][j] - (0..j).map(|k| lower[i][k] * lower[j][k]).sum::<f64>();
            if i == j && rest <= 1e-12 * covariance[i][i].abs() {
                return Err(
                    "has a covariance that is not positive definite: add a little to its diagonal",
                );
            }
            lower[i][j] = if i == j { rest.sqrt() } else { rest / lower[j][j] };
        }
        if class.prior < 0.0 {
            return Err("has a negative prior");
        }
        let offset = class.prior.ln() - (0..3).map(|i| lower[i][i].ln()).sum::<f64>();
        Ok(Self { mean: class.mean, lower, offset })
    }

    /// (x - m)' inv(C) (x - m) is the squared length of the y that solves L y = x - m.
    fn score(&self, pixel: Pixel) -> f64 {
        let mut y = [0.0; 3];
        for i in 0..3 {
            let known: f64 = (0..i).map(|k| self.lower[i][k] * y[k]).sum();
            y[i] = (f64::from(pixel[i]) - self.mean[i] - known) / self.lower[i][i];
        }
        self.offset - y.iter().map(|y| y * y).sum::<f64>() / 2.0
    }
}
