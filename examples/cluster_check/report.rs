//! Findings, and how they print. A bad one cannot be made without its cure.

use std::io::Write;

pub struct Finding {
    topic: &'static str,
    text: String,
    pub verdict: Verdict,
}

#[derive(Debug, PartialEq)]
pub enum Verdict {
    Good,
    /// Something could not be checked or compared.
    Skipped,
    /// It costs speed.
    Warning {
        cure: String,
    },
    /// It can lose data, or give a wrong answer.
    Failed {
        cure: String,
    },
}

impl Finding {
    pub fn good(topic: &'static str, text: impl Into<String>) -> Self {
        Self { topic, text: text.into(), verdict: Verdict::Good }
    }

    pub fn skipped(topic: &'static str, text: impl Into<String>) -> Self {
        Self { topic, text: text.into(), verdict: Verdict::Skipped }
    }

    pub fn warning(topic: &'static str, text: impl Into<String>, cure: impl Into<String>) -> Self {
        Self { topic, text: text.into(), verdict: Verdict::Warning { cure: cure.into() } }
    }

    pub fn failed(topic: &'static str, text: impl Into<String>, cure: impl Into<String>) -> Self {
        Self { topic, text: text.into(), verdict: Verdict::Failed { cure: cure.into() } }
    }
}

pub struct Report {
    prints: bool,
    warnings: usize,
    failures: usize,
}

impl Report {
    pub fn new(prints: bool) -> Self {
        Self { prints, warnings: 0, failures: 0 }
    }

    pub fn add(&mut self, finding: Finding) {
        let (label, cure) = match &finding.verdict {
            Verdict::Good => ("ok", None),
            Verdict::Skipped => ("skipped", None),
            Verdict::Warning { cure } => {
                self.warnings += 1;
                ("WARNING", Some(cure))
            }
            Verdict::Failed { cure } => {
                self.failures += 1;
                ("FAILED", Some(cure))
            }
        };
        self.print(&format!("{label:<8} {:<14} {}", finding.topic, finding.text));
        if let Some(cure) = cure {
            self.print(&format!("{:<23} Cure: {cure}", ""));
        }
    }

    pub fn extend(&mut self, findings: Vec<Finding>) {
        for finding in findings {
            self.add(finding);
        }
    }

    /// Prints the totals, and returns the number of failures.
    pub fn finish(self) -> usize {
        let [failures, warnings] =
            [counted(self.failures, "failure"), counted(self.warnings, "warning")];
        self.print(&format!("{failures}, {warnings}"));
        self.failures
    }

    fn print(&self, line: &str) {
        if self.prints {
            // If nobody reads on, as after `| head`, the checks still finish and remove their files.
            _ = writeln!(std::io::stdout(), "{line}");
        }
    }
}

/// Such as "1 node" or "2 nodes".
pub fn counted(count: usize, noun: &str) -> String {
    let ending = if noun.ends_with('s') { "es" } else { "s" };
    format!("{count} {noun}{}", if count == 1 { "" } else { ending })
}

/// A time, in the unit that suits it.
pub fn time(seconds: f64) -> String {
    let units = [(1.0, "s"), (1e-3, "ms"), (1e-6, "µs"), (1e-9, "ns")];
    let (size, name) = units.into_iter().find(|unit| seconds >= unit.0).unwrap_or(units[3]);
    format!("{:.1} {name}", seconds / size)
}
