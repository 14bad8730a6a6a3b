//! How jobs are started, lent, ended and deleted.

use super::job::{Interest, Job, Output, Owner, Spec, Stage};
use super::{Message, Outgoing, State};
use crate::Result;
use crate::task::packed::Packed;
use crate::task::slab::Key;

impl State {
    /// Adds a child to `frame`. If its `spec` is an error, it ends with that at once.
    pub fn start_job(&mut self, frame: Key, spec: Result<Spec>, place: Option<usize>) -> Key {
        let (mut spec, error) = match spec {
            Ok(spec) => (spec, None),
            Err(error) => (Spec::default(), Some(error)),
        };
        let place = place.filter(|&rank| !self.losses.has(rank));
        let parent = &mut self.frames[frame];
        let number = parent.started;
        parent.started += 1;
        spec.id = xxhash_rust::xxh3::xxh3_64_with_seed(&number.to_le_bytes(), parent.id);
        (spec.depth, spec.is_rerun) = (parent.depth + 1, parent.is_rerun);
        spec.is_placed = place.is_some();
        let owner = Owner::Parent { frame, number, interest: Interest::Held };
        let job = self.jobs.insert(Job { spec, owner, stage: Stage::Queued, place: 0 });
        parent.children.push(number, job);
        match (error, place) {
            (Some(error), _) => self.end_job(job, Err(error)),
            (None, Some(rank)) if rank != self.rank => self.lend(rank, [job]),
            (None, _) => self.queues.push(job, place.is_some()),
        }
        job
    }

    pub(super) fn lend(&mut self, to: usize, jobs: impl IntoIterator<Item = Key>) {
        let mut loan: Vec<(Key, Spec)> = Vec::new();
        for key in jobs {
            let job = &mut self.jobs[key];
            job.stage = Stage::Lent(to);
            // Only after a loss are the arguments needed again.
            let args = match self.is_resilient {
                true => job.spec.args.clone(),
                false => std::mem::take(&mut job.spec.args),
            };
            if loan.last().is_none_or(|(_, last)| last.function != job.spec.function)
                && self.introduced.insert((job.spec.function, to))
            {
                self.outbox.push_back((to, Outgoing::Introduction(job.spec.function)));
            }
            loan.push((key, Spec { args, name: job.spec.name.clone(), ..job.spec }));
        }
        self.post(to, Message::Lend(loan));
    }

    pub(super) fn borrow(&mut self, lender: usize, jobs: Vec<(Key, Spec)>) {
        for (key, spec) in jobs {
            let is_placed = spec.is_placed;
            let owner = Owner::Lender { rank: lender, key };
            let job = self.jobs.insert(Job { spec, owner, stage: Stage::Queued, place: 0 });
            self.borrowed.insert((lender, key), job);
            self.queues.push(job, is_placed);
            if !is_placed {
                self.hunger.was_fed_by(lender);
            }
        }
    }

    pub fn job(&self, job: Key) -> Option<&Job> {
        self.jobs.get(job)
    }

    /// The name that the user gave a job, or else that of its function.
    pub fn name_of<'a>(&'a self, spec: &'a Spec) -> &'a str {
        spec.name.as_ref().map_or_else(|| self.function_names[&spec.function], |n| &n.text)
    }

    /// Hands a result to the job's owner, unless the job has been deleted.
    pub fn end_job(&mut self, key: Key, outcome: Result<Output>) {
        let Some(job) = self.jobs.get_mut(key) else { return };
        match job.owner {
            Owner::Lender { rank, key: theirs } => {
                self.jobs.remove(key);
                self.borrowed.remove(&(rank, theirs));
                self.post(rank, Message::Ended(theirs, outcome));
            }
            Owner::Parent { frame, number, interest } => {
                self.results += 1;
                self.frames[frame].replayed +=
                    u64::from(outcome.as_ref().is_ok_and(|output| output.is_from_log));
                job.spec.args = Packed::default();
                job.stage = Stage::Ended { order: self.results, outcome };
                self.note_result(frame, self.results, key);
                self.child_is_gone(frame, number);
                match interest {
                    Interest::Held => {}
                    Interest::Awaited => self.wake(frame),
                    Interest::Dropped => self.drop_job(key),
                }
            }
        }
    }

    /// If the job has ended, a number that is lower the sooner its result came.
    pub fn end_order(&self, job: Key) -> Option<u64> {
        match self.jobs[job].stage {
            Stage::Ended { order, .. } => Some(order),
            _ => None,
        }
    }

    /// Removes a job that has ended, and returns its result.
    pub fn take_result(&mut self, job: Key) -> Option<Result<Output>> {
        self.end_order(job)?;
        self.forget_result_of(job);
        match self.jobs.remove(job)?.stage {
            Stage::Ended { outcome, .. } => Some(outcome),
            _ => None,
        }
    }

    #[inline]
    fn remove_job(&mut self, key: Key) -> Option<Job> {
        self.forget_result_of(key);
        self.jobs.remove(key)
    }

    /// Looks at the job where it lies, since a job is costly to move.
    #[inline]
    fn forget_result_of(&mut self, key: Key) {
        if let Some(&Job {
            owner: Owner::Parent { frame, .. },
            stage: Stage::Ended { order, .. },
            ..
        }) = self.jobs.get(key)
        {
            self.forget_result(frame, order);
        }
    }

    fn set_interest(&mut self, job: Key, new: Interest) {
        if let Owner::Parent { interest, .. } = &mut self.jobs[job].owner {
            *interest = new;
        }
    }

    /// Says whether the job's end is to wake its parent.
    pub fn set_awaited(&mut self, job: Key, is_awaited: bool) {
        self.set_interest(job, if is_awaited { Interest::Awaited } else { Interest::Held });
    }

    /// The parent has let go of its handle: the result is thrown away, but not an error.
    pub fn drop_job(&mut self, job: Key) {
        let Some(&Job { owner: Owner::Parent { frame, .. }, .. }) = self.jobs.get(job) else {
            return;
        };
        match self.take_result(job) {
            None => self.set_interest(job, Interest::Dropped),
            Some(Ok(_)) => {}
            Some(Err(error)) => self.interrupt(frame, error),
        }
    }

    pub fn delete_job(&mut self, key: Key) {
        let Some(job) = self.remove_job(key) else { return };
        match job.stage {
            Stage::Queued => self.queues.forget(key),
            Stage::Lent(rank) => self.post(rank, Message::Delete(key)),
            Stage::Started { frame } => self.delete_frame(frame),
            Stage::Ended { .. } => {}
        }
        match job.owner {
            Owner::Parent { frame, number, .. } => self.child_is_gone(frame, number),
            Owner::Lender { rank, key } => _ = self.borrowed.remove(&(rank, key)),
        }
    }

    pub(super) fn delete_borrowed(&mut self, lender: usize, theirs: Key) {
        if let Some(&job) = self.borrowed.get(&(lender, theirs)) {
            self.delete_job(job);
        }
    }
}
