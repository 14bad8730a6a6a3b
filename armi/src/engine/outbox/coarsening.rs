//! Decides when a buffer is sent.
//!
//! A buffer goes when it is full, or when its sender polls or waits. With `auto` it also goes once
//! it is older than its *patience*: a fixed multiple of what one more message costs. So messages
//! never take more than a few percent of the time, and a slow producer does not starve the stage
//! behind it. The clock is read only at a few lengths, each predicted from the rate so far.

use std::time::Duration;

/// When a buffer of calls is sent, if its sender does not poll or wait first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum BufferSize {
    /// The runtime decides, from the rate of calls and the cost of a message.
    #[default]
    Auto,
    /// At this many bytes, from 1 to [`BufferSize::MAX_BYTES`].
    Bytes(usize),
}

impl BufferSize {
    /// The largest fixed size.
    pub const MAX_BYTES: usize = 8 << 20;

    pub(super) fn fixed(self) -> Option<usize> {
        if let Self::Bytes(bytes) = self { Some(bytes) } else { None }
    }
}

/// Past this, `auto` buffers fall out of the nearest caches and gain nothing.
const LARGEST: usize = 64 << 10;
/// The same where a message costs a system call.
const LARGEST_IF_COSTLY: usize = 256 << 10;
/// Where messages are cheap, the buffers of all lanes together should fit a core's cache. Yet a
/// buffer gets at least `SMALLEST`, which makes the cost of its message small.
const ALL_TOGETHER: usize = 512 << 10;
const SMALLEST: usize = 8 << 10;
const COSTLY: Duration = Duration::from_micros(2);
const PATIENCE_IN_MESSAGES: u32 = 32;
/// Where messages are costly, as many of them would be a long time for a pipeline to stand still.
const PATIENCE_IF_COSTLY: u32 = 16;
/// A lane that keeps sending well-filled buffers is a flood, and not a pipeline. After this many in a
/// row it waits twice as long, and so on up to `MOST_PATIENT` times.
const FILLED_IN_A_FLOOD: u8 = 4;
const MOST_PATIENT: u8 = 4;
/// Longer messages say more about bandwidth than about the cost of a message.
const LONGEST_SAMPLE: usize = 4096;
/// The most by which a buffer grows between two looks at the clock.
const GROWTH: u128 = 8;
/// A new buffer is looked at no later than this, in case the program has slowed down.
const LATEST_FIRST_LOOK: usize = 512;

/// What a lane remembers of how fast it fills.
#[derive(Default)]
pub(super) struct FillRate {
    /// When the buffer began to fill, if that is known.
    since: Option<Duration>,
    first_look: u16,
    /// The length of the buffer before its first call.
    empty: u16,
    /// How many buffers in a row went at least an eighth full.
    well_filled: u8,
}

/// A moving average of the time that this location takes to send a short message.
#[derive(Default)]
pub(super) struct Cost {
    pub estimate: Duration,
    messages: u32,
}

impl Cost {
    pub fn wants_sample(&mut self) -> bool {
        self.messages = self.messages.wrapping_add(1);
        self.messages < 8 || self.messages.is_multiple_of(8)
    }

    pub fn sample(&mut self, length: usize, time: Duration) {
        if length <= LONGEST_SAMPLE {
            // Capped, so that being descheduled once does not count for much.
            self.estimate = (3 * self.estimate + time.min(2 * self.estimate + COSTLY)) / 4;
        }
    }
}

pub(super) enum Verdict {
    Send,
    /// Keep it until it has this length.
    Keep(usize),
}

/// What the choice depends on, beside the lane's own past.
pub(super) struct Conditions {
    pub transport_cost: Duration,
    pub own_cost: Duration,
    /// Receivers wait for a core, which takes far longer than a buffer takes to fill.
    pub crowded: bool,
    /// Lanes in use. Each fills that much more slowly, so each may wait that much longer.
    pub lanes: usize,
    pub budget: usize,
}

impl FillRate {
    /// Starts a buffer of length `empty`, and returns the length at which it is first judged.
    #[inline]
    pub fn begin(&mut self, size: BufferSize, empty: usize, first_call: usize) -> usize {
        self.empty = empty as u16;
        match (size, self.since) {
            (BufferSize::Bytes(bytes), _) => bytes.min(empty + LATEST_FIRST_LOOK),
            (BufferSize::Auto, Some(_)) => empty + usize::from(self.first_look),
            // A lone call, the kind that someone waits for, never pays for the clock.
            (BufferSize::Auto, None) => empty + first_call + 1,
        }
    }

    /// The buffer went because its sender polled or waited, which says nothing of the rate.
    pub fn flushed(&mut self) {
        (self.since, self.well_filled) = (None, 0);
    }

    pub fn judge(
        &mut self,
        size: BufferSize,
        length: usize,
        conditions: &Conditions,
        now: impl FnOnce() -> Duration,
    ) -> Verdict {
        let (full, messages) = match size {
            BufferSize::Bytes(bytes) if length >= bytes => return Verdict::Send,
            BufferSize::Bytes(bytes) => return Verdict::Keep(bytes.min(length * GROWTH as usize)),
            BufferSize::Auto if conditions.transport_cost < COSTLY => {
                ((ALL_TOGETHER / conditions.lanes).clamp(SMALLEST, LARGEST), PATIENCE_IN_MESSAGES)
            }
            BufferSize::Auto => (LARGEST_IF_COSTLY, PATIENCE_IF_COSTLY),
        };
        let full = full.min(conditions.budget / (2 * conditions.lanes));
        let now = now();
        let Some(since) = self.since else {
            self.since = Some(now);
            self.first_look = 0;
            return if length >= full { Verdict::Send } else { Verdict::Keep(length + 1) };
        };
        let age = now.saturating_sub(since);
        // Receiving and serving cost about twice what sending does.
        let cost = conditions.transport_cost.max(3 * conditions.own_cost);
        let flooding = MOST_PATIENT.min(1 + self.well_filled / FILLED_IN_A_FLOOD);
        // The more locations share a core, the longer each is away from it.
        let stretch = if conditions.crowded {
            (conditions.lanes as u32).clamp(8, 128)
        } else {
            flooding.into()
        };
        let patience = cost * messages * conditions.lanes as u32 * stretch;
        let empty = usize::from(self.empty);
        let filled = (length - empty) as u128;
        let fills_in_time =
            (filled * patience.as_nanos() / age.as_nanos().max(1)).min(filled * GROWTH) as usize;
        if length >= full || age >= patience {
            (self.since, self.first_look) =
                (Some(now), fills_in_time.min(LATEST_FIRST_LOOK) as u16);
            self.well_filled =
                if length >= full / 8 { self.well_filled.saturating_add(1) } else { 0 };
            Verdict::Send
        } else {
            Verdict::Keep((empty + fills_in_time).clamp(length + 1, full))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The calls in each message, for calls of 8 bytes made after the given gaps.
    fn messages(gaps: impl Iterator<Item = Duration>) -> Vec<usize> {
        let conditions = Conditions {
            transport_cost: Duration::from_nanos(500),
            own_cost: Duration::ZERO,
            crowded: false,
            lanes: 1,
            budget: 4 << 20,
        };
        let (mut pace, mut now, mut calls, mut limit, mut sent) =
            (FillRate::default(), Duration::ZERO, 0, 0, Vec::new());
        for gap in gaps {
            now += gap;
            if calls == 0 {
                limit = pace.begin(BufferSize::Auto, 35, 8);
            }
            calls += 1;
            let length = 35 + 8 * calls;
            if length >= limit {
                match pace.judge(BufferSize::Auto, length, &conditions, || now) {
                    Verdict::Send => sent.push(std::mem::take(&mut calls)),
                    Verdict::Keep(next) => limit = next,
                }
            }
        }
        sent
    }

    #[test]
    fn a_flood_that_lasts_is_given_more_time() {
        let sent = messages(std::iter::repeat_n(Duration::from_nanos(10), 100_000));
        assert!(sent[0] < 2000 && (6000..7000).contains(&sent[sent.len() - 1]), "{sent:?}");
    }

    #[test]
    fn a_flood_fills_buffers_and_a_slow_producer_sends_each_call() {
        let flood = std::iter::repeat_n(Duration::from_nanos(1), 81_900);
        let trickle = std::iter::repeat_n(Duration::from_micros(100), 200);
        let sent = messages(flood.clone().chain(trickle).chain(flood));
        assert!(sent[..10].iter().all(|&calls| calls > 8000), "{sent:?}");
        assert!(sent.iter().filter(|&&calls| calls == 1).count() > 130, "{sent:?}");
        assert!(sent[sent.len() - 9..].iter().all(|&calls| calls > 8000), "{sent:?}");
    }
}
