//! The futures whose replies have come, in a set for each executor that is running.

use std::task::Waker;

/// One future of one executor. A stale one causes no more than a needless poll.
#[derive(Clone, Copy)]
pub(crate) struct Task {
    pub executor: u16,
    pub number: u16,
}

/// Numbers of tasks. It gives them in ascending order, which is also their order in memory.
#[derive(Default)]
pub(crate) struct TaskSet {
    words: Vec<u64>,
}

impl TaskSet {
    #[inline(always)]
    pub fn insert(&mut self, number: u16) {
        let (word, bit) = (usize::from(number / 64), 1 << (number % 64));
        match self.words.get_mut(word) {
            Some(word) => *word |= bit,
            None => self.grow(word, bit),
        }
    }

    #[cold]
    fn grow(&mut self, word: usize, bit: u64) {
        self.words.resize(word, 0);
        self.words.push(bit);
    }

    pub fn is_empty(&self) -> bool {
        self.words.iter().all(|&word| word == 0)
    }

    /// Moves the numbers to the end of `numbers`.
    pub fn drain_into(&mut self, numbers: &mut Vec<u16>) {
        for (first, word) in (0..).step_by(64).zip(&mut self.words) {
            while *word != 0 {
                numbers.push(first + word.trailing_zeros() as u16);
                *word &= *word - 1;
            }
        }
    }
}

#[derive(Default)]
pub(crate) struct Tasks {
    /// By executor.
    ready: Vec<Option<TaskSet>>,
    /// The task that was polled last, and the address that tells its waker from all others.
    polled: Option<(usize, Task)>,
}

impl Tasks {
    pub fn add_executor(&mut self) -> u16 {
        let executor = self.ready.iter().position(Option::is_none).unwrap_or_else(|| {
            self.ready.push(None);
            self.ready.len() - 1
        });
        self.ready[executor] = Some(TaskSet::default());
        executor.try_into().expect("a location runs at most 65,536 executors at once")
    }

    pub fn remove_executor(&mut self, executor: u16) {
        (self.ready[usize::from(executor)], self.polled) = (None, None);
    }

    pub fn has_executor(&self) -> bool {
        self.ready.iter().any(Option::is_some)
    }

    #[inline(always)]
    pub fn begin_poll(&mut self, task: Task, waker: &Waker) {
        self.polled = Some((waker.data().addr(), task));
    }

    /// The task that is being polled, if this is its own waker.
    #[inline(always)]
    pub(super) fn of_waker(&self, waker: &Waker) -> Option<Task> {
        self.polled.filter(|(address, _)| *address == waker.data().addr()).map(|(_, task)| task)
    }

    #[inline(always)]
    pub(super) fn wake(&mut self, task: Task) {
        if let Some(Some(ready)) = self.ready.get_mut(usize::from(task.executor)) {
            ready.insert(task.number);
        }
    }

    /// The tasks of a running executor that have been woken.
    pub fn ready(&mut self, executor: u16) -> &mut TaskSet {
        self.ready[usize::from(executor)].as_mut().expect("it is running")
    }
}
