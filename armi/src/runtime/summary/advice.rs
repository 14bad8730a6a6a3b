//! Says what to do about the usual slow spots.

use std::time::Duration;

use super::lines::Line;
use crate::engine::observe::{Awaited, Record};

/// A line gets advice if it takes this share of the run.
const LEAST_SHARE: f64 = 0.1;
/// A location that makes a call this often makes it in a loop.
const MANY_CALLS: u64 = 200;
/// A longer wait is for another location's computing, and not for messages to travel.
const SHORT_WAIT: Duration = Duration::from_millis(1);

/// One paragraph for each slow spot. `total` is the time of all locations together.
pub(super) fn advice(records: &[Record], lines: &[Line], total: Duration) -> Vec<String> {
    let is_large = |time: Duration| !time.is_zero() && time >= total.mul_f64(LEAST_SHARE);
    let advise = |line: &Line| {
        let Line { site, what, .. } = line;
        let (calls, callers) = (line.calls?, line.waits_for_members.len().max(1) as u64);
        let is_in_loop = calls / callers >= MANY_CALLS;
        let [replies, members, receivers] = [Awaited::Reply, Awaited::Members, Awaited::Receivers]
            .map(|awaited| line.waiting_for(awaited));
        let is_short = |time: Duration| time.div_f64(calls.max(1) as f64) < SHORT_WAIT;
        if is_large(receivers) {
            let busiest = records.iter().max_by_key(|record| record.stats.calls_run)?.rank;
            Some(format!(
                "{site} sends calls faster than they are run, so it is slowed. Rank {busiest} runs the most calls. \
                 Spread the calls more evenly, or send fewer: `PMap::accumulate` combines the values for one key \
                 before it sends them. A receiver that computes for long should call `poll`."
            ))
        } else if is_large(line.time()) && is_in_loop && !replies.is_zero() && is_short(replies) {
            Some(format!(
                "{site} calls {what} {calls} times, and waits for a round trip each time. Ask for many values at \
                 once: use a container's `gather`, or make all the requests first (`fetch`, `future_rmi`) and \
                 then call `Reply::wait_all`. If each request depends on the last, await them in `map_async`."
            ))
        } else if is_large(replies) && !is_short(replies) && replies > 4 * line.running {
            Some(format!(
                "{site} waits long for its replies. A location answers only while it is inside armi, so one that \
                 computes for long should call `poll` now and then. A slow method, or a guard from `local` or \
                 `local_mut`, also delays the answer."
            ))
        } else if is_large(line.time()) && is_in_loop && !members.is_zero() && is_short(members) {
            Some(format!(
                "{site} calls {what} {} times on each location, and all members wait for each other every time. \
                 Move it out of the loop, or do more work between two calls.",
                calls / callers
            ))
        } else if is_large(members) && !is_short(members) {
            let (last, least) = line.waits_for_members.iter().min_by_key(|(_, time)| **time)?;
            let mean = members.div_f64(callers as f64);
            (*least < mean / 2).then(|| format!(
                "At {site}, the other locations wait for rank {last}, which has more to do in this call or before \
                 it. Spread the work more evenly, for example with a container's `rebalance`."
            ))
        } else {
            None
        }
    };
    lines.iter().filter_map(advise).collect()
}
