//! Finds the first task to end in a long list, without reading the whole list each time.
//!
//! A frame that selects from a long list keeps its ended children in order, and each job remembers
//! where in the list it was seen last. If the earliest of *all* the frame's ended children is in the
//! list, it is the answer. A remembered place is only a hint, and is checked before it is used.

use super::State;
use super::frame::Selection;
use crate::task::slab::Key;

/// A list of up to this many tasks is simply read whole.
const SHORT: usize = 16;

pub(in crate::task) enum Guess {
    At(usize),
    /// None of the frame's children has ended, whether in the list or not.
    NoneHasEnded,
    /// The list has to be read.
    Unknown,
}

impl State {
    /// The first to end of the `len` jobs that `job_at` gives, if that is quick to tell. `job_at`
    /// gives `None` for a task that is not a child of `frame`.
    pub fn guess_first_ended(
        &mut self,
        frame: Key,
        len: usize,
        job_at: impl Fn(usize) -> Option<Key>,
    ) -> Guess {
        let frame = &mut self.frames[frame];
        let (untaken, has_children) = (frame.untaken, frame.has_children());
        let is_complete = |it: &&mut Selection| len > SHORT && it.ended.len() == untaken;
        let Some(selection) = frame.selection.as_deref_mut().filter(is_complete) else {
            return Guess::Unknown;
        };
        let Some((_, &first)) = selection.ended.first_key_value() else {
            let is_own = has_children && job_at(0).is_some();
            return if is_own { Guess::NoneHasEnded } else { Guess::Unknown };
        };
        // These are the places that `swap_remove` of the last answer and `push` have changed.
        let (last_len, last_answer) = selection.last;
        for place in (last_len - 1..len).chain((last_answer < len).then_some(last_answer)) {
            if let Some(job) = job_at(place) {
                self.jobs[job].place = place as u32;
            }
        }
        // `remove` shifts tasks towards the front.
        let hint = (self.jobs[first].place as usize).min(len - 1);
        let Some(place) = (0..=hint).rfind(|&place| job_at(place) == Some(first)) else {
            return Guess::Unknown;
        };
        selection.last = (len, place);
        Guess::At(place)
    }

    /// Reads the whole list. If none of its jobs has ended, the first to end will wake `frame`.
    pub fn find_first_ended(
        &mut self,
        frame: Key,
        jobs: impl ExactSizeIterator<Item = Key> + Clone,
    ) -> Option<usize> {
        let ended = jobs.clone().zip(0..).filter_map(|(job, at)| Some((self.end_order(job)?, at)));
        let first = ended.min().map(|(_, place)| place);
        jobs.clone().for_each(|job| self.set_awaited(job, first.is_none()));
        if jobs.len() > SHORT {
            let mut selection = self.frames[frame].selection.take().unwrap_or_default();
            selection.last = (jobs.len(), first.unwrap_or(0));
            for (job, place) in jobs.zip(0..) {
                self.jobs[job].place = place;
                selection.ended.extend(self.end_order(job).map(|order| (order, job)));
            }
            self.frames[frame].selection = Some(selection);
        }
        first
    }

    pub(super) fn note_result(&mut self, frame: Key, order: u64, job: Key) {
        let frame = &mut self.frames[frame];
        frame.untaken += 1;
        if let Some(selection) = &mut frame.selection {
            selection.ended.insert(order, job);
        }
    }

    pub(super) fn forget_result(&mut self, frame: Key, order: u64) {
        let Some(frame) = self.frames.get_mut(frame) else { return };
        frame.untaken -= 1;
        if let Some(selection) = &mut frame.selection {
            selection.ended.remove(&order);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;
    use crate::task::packed::Packed;
    use crate::task::state::{Output, Spec};

    const TASKS: usize = 1000;

    /// Ends the jobs in a scattered order, a few at a time, and takes each answer out of the list
    /// with `remove`. Returns how many entries of the list were read.
    fn reads(with_one_outside: bool, remove: fn(&mut Vec<Key>, usize) -> Key) -> usize {
        let mut state = State::new(0, 0, 1, false);
        let frame = state.begin_driver();
        let start = |state: &mut State| state.start_job(frame, Ok(Spec::default()), None);
        let end = |state: &mut State, job| {
            state.end_job(job, Ok(Output { bytes: Packed::default(), is_from_log: false }));
        };
        if with_one_outside {
            let outside = start(&mut state);
            end(&mut state, outside);
        }
        let mut list = Vec::from_iter((0..TASKS).map(|_| start(&mut state)));
        let order = Vec::from_iter((0..TASKS).map(|at| list[at * 377 % TASKS]));
        let reads = Cell::new(0);
        for batch in order.chunks(7) {
            batch.iter().for_each(|&job| end(&mut state, job));
            for &expected in batch {
                let job_at = |place: usize| {
                    reads.set(reads.get() + 1);
                    list[place]
                };
                let place = match state.guess_first_ended(frame, list.len(), |at| Some(job_at(at)))
                {
                    Guess::At(place) => place,
                    Guess::NoneHasEnded => panic!("one has ended"),
                    Guess::Unknown => {
                        state.find_first_ended(frame, (0..list.len()).map(job_at)).unwrap()
                    }
                };
                assert_eq!(remove(&mut list, place), expected);
                assert!(state.take_result(expected).is_some());
            }
        }
        reads.get()
    }

    #[test]
    fn draining_a_list_reads_each_entry_a_few_times() {
        let reads = reads(false, Vec::swap_remove);
        assert!(reads < 10 * TASKS, "{reads}");
    }

    #[test]
    fn the_answer_is_the_first_to_end_however_the_list_changes() {
        reads(true, Vec::swap_remove);
        reads(false, Vec::remove);
        reads(false, |list, place| {
            let job = list.remove(place);
            list.reverse();
            job
        });
    }
}
