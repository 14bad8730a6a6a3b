//! How often a run polls, which sends its signals off and takes in those of others.
//!
//! A successor may be all that its location has to do, so a run polls between any two subranges.
//! Only where that has long taken more time than the subranges do, several go between two polls.

use std::time::Duration;

/// Subranges that together take less than this are not worth a message of their own.
const BRIEF: Duration = Duration::from_micros(8);
/// One more subrange goes between two polls after this many brief stretches in a row.
const STRETCHES_PER_STEP: u32 = 8;
const MOST_BETWEEN_POLLS: u32 = 64;

#[derive(Default)]
pub(super) struct PollSchedule {
    polled_at: Duration,
    brief_stretches: u32,
    until_poll: u32,
}

impl PollSchedule {
    /// Whether to poll before the next subrange.
    pub fn is_due(&mut self, now: impl FnOnce() -> Duration) -> bool {
        if self.until_poll > 0 {
            self.until_poll -= 1;
            return false;
        }
        let stretch = now().saturating_sub(self.polled_at);
        self.polled_at += stretch;
        self.brief_stretches = if stretch < BRIEF {
            (self.brief_stretches + 1).min((MOST_BETWEEN_POLLS - 1) * STRETCHES_PER_STEP)
        } else {
            // The longer it took, the further back.
            (self.brief_stretches as f32 * 0.9 * BRIEF.div_duration_f32(stretch)) as u32
        };
        self.until_poll = self.brief_stretches / STRETCHES_PER_STEP;
        true
    }
}

#[cfg(test)]
mod tests {
    use std::iter::repeat_n;

    use super::*;

    #[test]
    fn only_brief_subranges_share_a_poll() {
        let (brief, long) = (Duration::from_nanos(50), Duration::from_micros(100));
        let (mut poll_schedule, mut now) = (PollSchedule::default(), Duration::ZERO);
        let mut polls = |count, each| {
            let is_due = |time: &Duration| {
                now += *time;
                poll_schedule.is_due(|| now)
            };
            repeat_n(each, count).filter(is_due).count()
        };
        assert_eq!(polls(100, long), 100);
        assert_eq!(polls(8, brief), 8);
        assert!(polls(100_000, brief) < 2000);
        polls(MOST_BETWEEN_POLLS as usize + 8, long);
        assert_eq!(polls(100, long), 100);
    }
}
