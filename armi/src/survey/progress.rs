//! One location's progress against the prediction, with the noise taken out.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

/// How many times the predicted time counts as slow.
pub(super) const TOLERANCE: f64 = 1.5;
/// In how many windows in a row. An interruption, however long, spoils only the one that it is in.
const PATIENCE: usize = 5;
/// The windows that tell how slow a location is now.
const RECENT: usize = 3;

#[derive(Clone, Copy, Debug, Default)]
struct Times {
    predicted: f64,
    actual: f64,
}

impl Times {
    fn ratio(self) -> Option<f64> {
        (self.predicted > 0.0).then(|| self.actual / self.predicted)
    }
}

#[derive(Clone, Debug)]
pub(super) struct ProgressFilter {
    /// The seconds of actual time that close a window.
    window: f64,
    open: Times,
    total: Times,
    /// The ratios of the last windows, the latest first.
    ratios: VecDeque<f64>,
    /// The least that the total's ratio has been at the end of a window.
    at_best: Option<f64>,
}

/// Actual over predicted time.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Ratios {
    pub at_best: f64,
    pub recent: f64,
    pub lasting: f64,
}

impl ProgressFilter {
    pub fn new(window: f64) -> Self {
        let none = Times::default();
        ProgressFilter { window, open: none, total: none, ratios: VecDeque::new(), at_best: None }
    }

    pub fn record(&mut self, predicted: f64, actual: f64) {
        // A stall must not swallow the good progress before it.
        if actual >= self.window && self.open.actual >= self.window / 2.0 {
            self.close_window();
        }
        for times in [&mut self.open, &mut self.total] {
            times.predicted += predicted;
            times.actual += actual;
        }
        if self.open.actual >= self.window {
            self.close_window();
        }
    }

    fn close_window(&mut self) {
        if let Some(ratio) = self.open.ratio() {
            self.open = Times::default();
            self.ratios.push_front(ratio);
            self.ratios.truncate(PATIENCE);
            self.at_best = Some(self.ratios().at_best);
        }
    }

    pub fn ratios(&self) -> Ratios {
        let least = |windows| match self.ratios.len() >= windows {
            true => self.ratios.iter().take(windows).copied().fold(f64::INFINITY, f64::min),
            false => 0.0,
        };
        let at_best = self.at_best.into_iter().chain(self.total.ratio());
        Ratios {
            at_best: at_best.fold(f64::INFINITY, f64::min),
            recent: least(RECENT),
            lasting: least(PATIENCE),
        }
    }

    /// Starts the count again, with longer windows, so that fruitless alarms become rare.
    pub fn back_off(&mut self) {
        self.ratios.clear();
        self.window *= 1.5;
    }
}
