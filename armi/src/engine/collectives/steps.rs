//! The steps of collectives that have arrived before they were asked for.

use std::collections::VecDeque;

use crate::engine::messages::StepHeader;
use crate::transport::Message;

pub(crate) struct CollectiveStep {
    pub header: StepHeader,
    /// Where the value begins.
    pub offset: usize,
    pub message: Message,
}

#[derive(Default)]
pub(crate) struct Steps(VecDeque<CollectiveStep>);

impl Steps {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    #[inline]
    pub fn push(&mut self, step: CollectiveStep) {
        self.0.push_back(step);
    }

    #[inline]
    pub fn has(&self, group: u64, from: usize) -> bool {
        self.0.iter().any(|step| step.header.is_from(group, from))
    }

    /// The earliest from this member.
    #[inline]
    pub fn take(&mut self, group: u64, from: usize) -> Option<CollectiveStep> {
        self.0.remove(self.0.iter().position(|step| step.header.is_from(group, from))?)
    }

    /// How many are for the groups whose ids `is_meant` picks.
    pub fn count(&self, is_meant: impl Fn(u64) -> bool) -> u64 {
        self.0.iter().filter(|step| is_meant(step.header.group)).count() as u64
    }

    pub fn discard(&mut self, is_meant: impl Fn(u64) -> bool) {
        self.0.retain(|step| !is_meant(step.header.group));
    }
}
