//! The threads that one location may compute on.

use std::sync::{Arc, Mutex};

use armi::{Error, Group, Local, Result};
use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

/// Kept between algorithms. Its threads end with the run.
static KEPT: Local<Workers> = Local::new();

/// A rayon pool as large as the location's own share of the cores, or just its thread. Rayon's
/// global pool would give every process of a node a thread for every core.
pub(crate) struct Workers(Option<Arc<ThreadPool>>);

impl Workers {
    /// Only the calling thread, for work that is already one job of many.
    pub const ALONE: Self = Self(None);

    pub fn of(group: &Group) -> Result<Self> {
        if KEPT.try_get().is_none_or(|kept| kept.count() != group.cores()) {
            KEPT.set(Self::new(group.cores())?);
        }
        Ok(Self(KEPT.get().0.clone()))
    }

    pub fn new(threads: usize) -> Result<Self> {
        if threads <= 1 {
            return Ok(Self(None));
        }
        let pool = ThreadPoolBuilder::new().num_threads(threads).build().map_err(Error::other)?;
        Ok(Self(Some(Arc::new(pool))))
    }

    pub fn count(&self) -> usize {
        self.0.as_ref().map_or(1, |pool| pool.current_num_threads())
    }

    /// The pool, if there are several cores.
    pub fn pool(&self) -> Option<&ThreadPool> {
        self.0.as_deref()
    }

    /// The results of `work` on each of a few large `jobs`, in their order.
    pub fn map<J: Send, R: Send>(
        &self,
        jobs: impl IntoIterator<Item = J>,
        work: impl Fn(J) -> R + Sync,
    ) -> Vec<R> {
        let jobs: Vec<J> = jobs.into_iter().collect();
        let Some(pool) = self.pool().filter(|_| jobs.len() > 1) else {
            return jobs.into_iter().map(work).collect();
        };
        let slots = Vec::from_iter(jobs.into_iter().map(|job| Mutex::new((Some(job), None))));
        for_each_index(pool, slots.len(), &|index| {
            let (job, result) = &mut *slots[index].lock().expect("only one thread takes a slot");
            *result = job.take().map(&work);
        });
        let result = |slot: Mutex<(_, Option<R>)>| slot.into_inner().ok()?.1;
        slots.into_iter().map(|slot| result(slot).expect("every job has run")).collect()
    }
}

/// Not generic, because rayon's iterators take long to compile for each type of job.
fn for_each_index(pool: &ThreadPool, len: usize, work: &(dyn Fn(usize) + Sync)) {
    pool.install(|| (0..len).into_par_iter().for_each(work));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn work_runs_on_as_many_threads_as_the_location_has_cores() -> Result<()> {
        let here = std::thread::current().id();
        assert_eq!(Workers::new(1)?.map(0..2, |_| std::thread::current().id()), [here; 2]);
        for cores in [3, 2] {
            let seen = Workers::new(cores)?.map(0..4, |job| (job, rayon::current_num_threads()));
            assert_eq!(seen, [0, 1, 2, 3].map(|job| (job, cores)));
        }
        Ok(())
    }
}
