//! Many lookups at once: sorted by owner, asked in batches, and answered in the order asked.

use std::collections::VecDeque;

use armi::{Reply, Result};

/// Batches in flight: owners work on later ones while this location collects an earlier one.
const WINDOW: usize = 4;

/// Lookups in progress. `Q` is a question, as its owner receives it, and `R` an answer.
pub(crate) struct Lookups<Q, R> {
    /// The batch that is being filled, by owner, and the owner of each of its questions.
    questions: Vec<Vec<Q>>,
    owners: Vec<u32>,
    in_flight: VecDeque<Batch<R>>,
    parts: Vec<std::vec::IntoIter<R>>,
    answers: Vec<R>,
}

struct Batch<R> {
    owners: Vec<u32>,
    replies: Vec<(usize, Reply<Vec<R>>)>,
}

impl<Q, R: 'static> Lookups<Q, R> {
    pub(crate) fn new(locations: usize, count: usize) -> Self {
        Lookups {
            questions: (0..locations).map(|_| Vec::new()).collect(),
            owners: Vec::new(),
            in_flight: VecDeque::new(),
            parts: (0..locations).map(|_| Vec::new().into_iter()).collect(),
            answers: Vec::with_capacity(count),
        }
    }

    /// How many questions make a batch that stays in cache and still gives each owner a good many.
    pub(crate) fn batch_len(&self) -> usize {
        (256 * self.questions.len()).max(8192)
    }

    /// Adds questions to the batch, each with its owner.
    #[inline(always)]
    pub(crate) fn extend(&mut self, questions: impl Iterator<Item = (usize, Q)>) {
        let by_owner = &mut self.questions[..];
        self.owners.extend(questions.map(|(owner, question)| {
            by_owner[owner].push(question);
            owner as u32
        }));
    }

    /// Sends the batch. `ask` gets each owner's questions, and must answer each, in order.
    #[track_caller]
    pub(crate) fn send(
        &mut self,
        mut ask: impl FnMut(usize, &mut Vec<Q>) -> Reply<Vec<R>>,
    ) -> Result<()> {
        let mut replies = Vec::new();
        for (owner, questions) in self.questions.iter_mut().enumerate() {
            if !questions.is_empty() {
                replies.push((owner, ask(owner, questions)));
                questions.clear();
            }
        }
        self.in_flight.push_back(Batch { owners: std::mem::take(&mut self.owners), replies });
        self.collect_down_to(WINDOW)
    }

    /// Waits for every batch that was sent.
    #[track_caller]
    pub(crate) fn finish(mut self) -> Result<Vec<R>> {
        self.collect_down_to(0)?;
        Ok(self.answers)
    }

    #[track_caller]
    fn collect_down_to(&mut self, in_flight: usize) -> Result<()> {
        while self.in_flight.len() > in_flight
            && let Some(Batch { mut owners, replies }) = self.in_flight.pop_front()
        {
            for (owner, reply) in replies {
                self.parts[owner] = reply.value()?.into_iter();
            }
            let parts = &mut self.parts[..];
            let answer =
                |&owner: &u32| parts[owner as usize].next().expect("one for each question");
            self.answers.extend(owners.iter().map(answer));
            owners.clear();
            self.owners = owners;
        }
        Ok(())
    }
}
