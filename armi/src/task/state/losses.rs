//! What a location does about lost ones, and how a task that kills its locations is found.

use super::job::Stage;
use super::{Message, State};
use crate::task::slab::Key;
use crate::{Error, ErrorKind};

/// A task is given up at this many deaths. The first makes it a rerun, which is then watched.
const MOST_DEATHS: usize = 3;

impl State {
    fn living(&self) -> impl Iterator<Item = usize> {
        (0..self.size).filter(|&rank| !self.losses.has(rank))
    }

    /// Whether this location is to run the driver.
    pub fn is_driver(&self) -> bool {
        self.losses.is_settled() && self.living().next() == Some(self.rank)
    }

    pub fn lose(&mut self, lost: usize) {
        if self.is_stopped || !self.losses.lost.insert(lost) {
            return;
        }
        self.has_news = true;
        self.hunger.lose(lost, self.rank, &self.living().collect::<Vec<_>>());
        self.cells.lose(lost);

        let borrowed = self.borrowed.iter().filter(|((lender, _), _)| *lender == lost);
        let orphans: Vec<Key> = borrowed.map(|(_, &job)| job).collect();
        orphans.into_iter().for_each(|job| self.delete_job(job));

        let lent =
            self.jobs.iter().filter(|(_, job)| matches!(job.stage, Stage::Lent(to) if to == lost));
        for key in lent.map(|(key, _)| key).collect::<Vec<_>>() {
            let job = &mut self.jobs[key];
            (job.stage, job.spec.is_rerun, job.spec.is_placed) = (Stage::Queued, true, false);
            self.losses.returned.push(key);
        }

        let running = self.losses.witnessed.remove(&lost);
        self.post_to_others(|| Message::Noticed { lost, running });
        self.accept_notice(self.rank, lost, running);
    }

    pub(super) fn accept_notice(&mut self, from: usize, lost: usize, running: Option<u64>) {
        let losses = &mut self.losses;
        if let Some(task) = running {
            losses.deaths.entry(task).or_default().insert(lost);
        }
        losses.noticed.entry(lost).or_default().insert(from);
        let living = self.size - losses.lost.len();
        losses.is_unsettled = losses.noticed.values().any(|noticed| {
            noticed.len() < living || noticed.difference(&losses.lost).count() < living
        });
        if losses.is_settled() {
            losses.returned.drain(..).for_each(|job| self.queues.push(job, false));
        }
    }

    /// Tells the next living rank, if there is one, that `task` is about to run here.
    pub fn announce(&mut self, task: u64) -> Option<usize> {
        let others = (1..self.size).map(|far| (self.rank + far) % self.size);
        let witness = others.into_iter().find(|&rank| !self.losses.has(rank))?;
        *self.losses.unanswered.entry(witness).or_default() += 1;
        self.post(witness, Message::Running(Some(task)));
        Some(witness)
    }

    pub(super) fn witness(&mut self, rank: usize, task: Option<u64>) {
        match task {
            Some(task) => {
                self.losses.witnessed.insert(rank, task);
                self.post(rank, Message::Witnessed);
            }
            None => _ = self.losses.witnessed.remove(&rank),
        }
    }

    /// Ends a queued job with an error if it has been at too many deaths, and says whether it did.
    pub fn give_up(&mut self, job: Key) -> bool {
        let spec = &self.jobs[job].spec;
        let deaths = self.losses.deaths.get(&spec.id);
        let Some(deaths) = deaths.filter(|watched| 1 + watched.len() >= MOST_DEATHS) else {
            return false;
        };
        let ranks: Vec<String> = deaths.iter().map(usize::to_string).collect();
        let message = format!(
            "task `{}` is given up: it was lost with one location, and then running when ranks {} \
             of its pool died",
            self.name_of(spec),
            ranks.join(" and ")
        );
        self.end_job(job, Err(Error::new(ErrorKind::Limit, message)));
        true
    }
}
