//! What a location's tasks wait for, in the words of a deadlock report.

use std::collections::BTreeMap;

use super::job::Stage;
use super::{Awaited, Frame, State};

impl State {
    pub fn explain(&self) -> Vec<String> {
        let waits = self.frames.iter().filter_map(|(_, frame)| self.explain_wait(frame));
        // A task that failed before its `put` is the likeliest cause of all.
        let failures = self.jobs.iter().filter_map(|(_, job)| match &job.stage {
            Stage::Ended { outcome: Err(error), .. } => {
                Some(format!("a task has failed, and nobody has waited for it: {error}"))
            }
            _ => None,
        });
        let mut counts = BTreeMap::<String, usize>::new();
        waits.chain(failures).for_each(|line| *counts.entry(line).or_default() += 1);
        let counted = |(line, count)| match count {
            1 => line,
            _ => format!("{line} ({count} times)"),
        };
        let mut lines: Vec<String> = counts.into_iter().map(counted).collect();
        if self.is_out_of_stacks && self.has_queued() {
            lines.push(
                "tasks cannot begin, since those that wait hold all the stacks that this process \
                 can map (see vm.max_map_count and Pool::stack)"
                    .to_owned(),
            );
        }
        lines
    }

    fn explain_wait(&self, frame: &Frame) -> Option<String> {
        let (awaited, site) = frame.wait?;
        let who = match frame.job {
            Some(job) => format!("task `{}`", self.name_of(&self.jobs[job].spec)),
            None => "the driver".to_owned(),
        };
        let what = match awaited {
            Awaited::Task | Awaited::AnyTask => "waits for a task",
            Awaited::Children => "has returned, and waits for the tasks that it started",
            Awaited::Data => "waits for shared data",
            Awaited::Inputs => "is named, so it waits for all shared data in its arguments",
            Awaited::Put => "waits in put",
        };
        Some(site.map_or_else(|| format!("{who} {what}"), |at| format!("{who} {what} at {at}")))
    }
}
