//! A line on the terminal that shows what a long run is doing.

use std::time::Duration;

use armi::Group;
use indicatif::{ProgressBar, ProgressStyle};

const TICK: Duration = Duration::from_millis(100);

/// Shows the stage of the work, from rank 0 and only if stderr is a terminal. The line is cleared
/// when this is dropped, so short work leaves no trace. Nothing here communicates.
pub struct Progress(ProgressBar);

impl Progress {
    /// Starts the clock.
    pub fn new(group: &Group) -> Self {
        let bar =
            if group.rank() == 0 { ProgressBar::new_spinner() } else { ProgressBar::hidden() };
        if !bar.is_hidden() {
            bar.enable_steady_tick(TICK);
        }
        Progress(bar)
    }

    /// Begins a stage of unknown length.
    pub fn stage(&self, name: &str) {
        self.show(name, "{spinner} {elapsed} {msg}");
    }

    /// Begins a stage of `total` steps, which [`advance`](Self::advance) counts.
    pub fn counted(&self, name: &str, total: u64) {
        self.0.set_length(total);
        self.0.set_position(0);
        self.show(name, "{spinner} {elapsed} {msg} {bar:30} {pos}/{len}");
    }

    /// Counts `steps` more as done.
    pub fn advance(&self, steps: u64) {
        self.0.inc(steps);
    }

    fn show(&self, name: &str, template: &str) {
        self.0.set_style(ProgressStyle::with_template(template).expect("a valid template"));
        self.0.set_message(name.to_owned());
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}
