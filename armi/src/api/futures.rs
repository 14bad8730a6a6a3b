//! Drives futures, and serves while they wait.
//!
//! A *task* is one future with a waker of its own. A reply that is polled with that waker notes only
//! the task's number, and its answer puts the number into the executor's set. Any other use of the
//! waker goes through a lock, since it may come from any thread. The order in which tasks are polled
//! depends only on their numbers and their past, so the simulator replays them.

use std::collections::VecDeque;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, ThreadId};

use parking_lot::Mutex;

use super::Group;
use crate::codec::prefetch;
use crate::engine::{Bell, Location, Task, TaskSet, Wait};
use crate::error::Result;

/// Enough futures that their calls fill messages, and few enough that they stay in the cache.
const MOST_IN_FLIGHT: u16 = 2048;

/// The tasks of one executor that their wakers have woken.
struct Woken {
    tasks: Mutex<TaskSet>,
    has_any: AtomicBool,
    thread: ThreadId,
    bell: Arc<Bell>,
}

struct TaskWaker(u16, Arc<Woken>);

impl Wake for TaskWaker {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        let Self(number, woken) = &**self;
        woken.tasks.lock().insert(*number);
        // The location's own thread looks at the flag before it sleeps.
        if !woken.has_any.swap(true, SeqCst) && thread::current().id() != woken.thread {
            woken.bell.ring();
        }
    }
}

struct Executor<'a> {
    location: &'a Location,
    wait: Wait,
    id: u16,
    woken: Arc<Woken>,
}

impl<'a> Executor<'a> {
    fn new(group: &'a Group, wait: Wait) -> Result<Self> {
        let (location, wait) = (&**group.location(), wait.in_group(group.state()));
        location.may_wait(wait)?;
        let woken = Arc::new(Woken {
            tasks: Mutex::default(),
            has_any: AtomicBool::new(false),
            thread: thread::current().id(),
            bell: location.dispatch().wakers().bell(),
        });
        Ok(Self { location, wait, id: location.dispatch().replies().tasks().add_executor(), woken })
    }

    fn waker(&self, number: u16) -> Waker {
        Arc::new(TaskWaker(number, self.woken.clone())).into()
    }

    #[inline(always)]
    fn poll<F: Future>(&self, number: u16, waker: &Waker, future: Pin<&mut F>) -> Poll<F::Output> {
        let task = Task { executor: self.id, number };
        self.location.dispatch().replies().tasks().begin_poll(task, waker);
        future.poll(&mut Context::from_waker(waker))
    }

    /// Serves until tasks can go on, and replaces `ready` by their numbers.
    fn wait(&self, ready: &mut Vec<u16>) -> Result<()> {
        let replies = || self.location.dispatch().replies();
        self.location.wait_for(self.wait, || {
            Ok(!replies().tasks().ready(self.id).is_empty() || self.woken.has_any.load(SeqCst))
        })?;
        ready.clear();
        replies().tasks().ready(self.id).drain_into(ready);
        if self.woken.has_any.swap(false, SeqCst) {
            self.woken.tasks.lock().drain_into(ready);
        }
        Ok(())
    }
}

impl Drop for Executor<'_> {
    fn drop(&mut self) {
        let mut replies = self.location.dispatch().replies();
        replies.tasks().remove_executor(self.id);
        // Another executor would wait for these in vain, unless it polls their replies again.
        let wakers =
            if replies.tasks().has_executor() { Vec::new() } else { replies.take_wakers() };
        drop(replies);
        wakers.into_iter().for_each(Waker::wake);
    }
}

/// The place of a task, which one future after another takes.
struct Seat<F> {
    future: Pin<Box<Option<F>>>,
    waker: Waker,
    /// The position of the future's item in the iterator.
    item: usize,
    /// How often the future has been polled.
    polls: u8,
}

/// Futures that have been polled equally often are mostly at the same `.await`. They are polled one
/// after another, so that the processor can predict where each goes on.
const STAGES: usize = 8;

/// Runs the futures, many at a time, and gives `finish` each one's position and result.
#[inline]
fn drive<R, F: Future<Output = Result<R>>>(
    executor: &Executor<'_>,
    futures: impl Iterator<Item = F>,
    mut finish: impl FnMut(usize, R),
) -> Result<()> {
    let _driving = executor.location.begin_driving(executor.wait);
    let (mut futures, mut seats, mut ready) = (futures.fuse().enumerate(), Vec::new(), Vec::new());
    for (number, (item, future)) in (0..MOST_IN_FLIGHT).zip(futures.by_ref()) {
        let (future, waker) = (Box::pin(Some(future)), executor.waker(number));
        seats.push(Seat { future, waker, item, polls: 0 });
        ready.push(number);
    }
    let mut running = seats.len();
    let mut by_stage: [Vec<u16>; STAGES] = Default::default();
    loop {
        for &number in &ready {
            let Some(seat) = seats.get_mut(usize::from(number)) else { continue };
            prefetch(std::ptr::from_ref(&*seat.future).cast());
            by_stage[usize::from(seat.polls) % STAGES].push(number);
            seat.polls = seat.polls.wrapping_add(1);
        }
        for number in by_stage.iter_mut().flat_map(|stage| stage.drain(..)) {
            let seat = &mut seats[usize::from(number)];
            while let Some(future) = seat.future.as_mut().as_pin_mut()
                && let Poll::Ready(result) = executor.poll(number, &seat.waker, future)
            {
                finish(seat.item, result?);
                match futures.next() {
                    Some((item, future)) => {
                        seat.future.set(Some(future));
                        (seat.item, seat.polls) = (item, 1);
                    }
                    None => {
                        seat.future.set(None);
                        running -= 1;
                    }
                }
            }
        }
        if running == 0 {
            executor.location.flush();
            return Ok(());
        }
        executor.wait(&mut ready)?;
    }
}

impl Group {
    /// Runs a future to its end, and serves calls while it waits. The future may borrow. Local; waits.
    ///
    /// A [`Reply`](crate::Reply) is a future, and combinators such as `join_all` and `select` work on
    /// replies. For a deadlock to be found, armi assumes that only it wakes the future. While the future
    /// awaits anything else, such as a channel from another thread, keep a [`waker`](Self::waker) alive.
    /// It must not block on a reply with another executor, since then nothing would serve.
    ///
    /// ```
    /// # armi::Runtime::threads(2).run(|world| {
    /// let next = world.register(1 - world.rank());
    /// let there_and_back = async {
    ///     let there = next.read_rmi(0, |next, ()| *next, ()).await?;
    ///     next.read_rmi(there, |next, ()| *next, ()).await
    /// };
    /// assert_eq!(world.block_on(there_and_back)??, 0);
    /// # Ok(()) })?; Ok::<(), armi::Error>(())
    /// ```
    #[track_caller]
    pub fn block_on<F: Future>(&self, future: F) -> Result<F::Output> {
        let executor = Executor::new(self, Wait::here("block_on"))?;
        let (waker, mut future, mut ready) = (executor.waker(0), pin!(future), Vec::new());
        loop {
            match executor.poll(0, &waker, future.as_mut()) {
                Poll::Ready(output) => {
                    executor.location.flush();
                    return Ok(output);
                }
                Poll::Pending => executor.wait(&mut ready)?,
            }
        }
    }

    /// Runs `f` on each item, with up to 2,048 of them in flight, so that their calls travel together.
    /// They start in order, and end in any order. Local; waits.
    ///
    /// The first error is returned, and the futures that have not ended are dropped. The futures are
    /// driven as by [`block_on`](Self::block_on).
    ///
    /// ```
    /// # armi::Runtime::threads(2).run(|world| {
    /// let (factor, sum) = (world.register(10_usize), std::cell::Cell::new(0));
    /// world.for_each_async(0..4, async |n: usize| {
    ///     let product = factor.read_rmi(n % 2, |factor, n: usize| factor * n, n).await?;
    ///     sum.set(sum.get() + product);
    ///     Ok(())
    /// })?;
    /// assert_eq!(sum.get(), 60);
    /// # Ok(()) })?; Ok::<(), armi::Error>(())
    /// ```
    #[track_caller]
    pub fn for_each_async<I: IntoIterator>(
        &self,
        items: I,
        f: impl AsyncFn(I::Item) -> Result<()>,
    ) -> Result<()> {
        let executor = Executor::new(self, Wait::here("for_each_async"))?;
        drive(&executor, items.into_iter().map(|item| f(item)), |_, ()| ())
    }

    /// Like [`for_each_async`](Self::for_each_async), and returns the results in the order of the items.
    /// Local; waits.
    ///
    /// ```
    /// # armi::Runtime::threads(2).run(|world| {
    /// // Node n lives on rank n % 2, and its parent is n / 2.
    /// let parents = world.register(Vec::from_iter((world.rank()..100).step_by(2).map(|n| n / 2)));
    /// let parent = |n: usize| parents.read_rmi(n % 2, |own, at: usize| own[at], n / 2);
    /// let grandparents = world.map_async(0..100, async |n| parent(parent(n).await?).await)?;
    /// assert_eq!(grandparents[99], 24);
    /// # Ok(()) })?; Ok::<(), armi::Error>(())
    /// ```
    #[track_caller]
    pub fn map_async<I: IntoIterator, R>(
        &self,
        items: I,
        f: impl AsyncFn(I::Item) -> Result<R>,
    ) -> Result<Vec<R>> {
        let (executor, items) = (Executor::new(self, Wait::here("map_async"))?, items.into_iter());
        // The results that follow one which has not come yet.
        let (mut results, mut early) = (Vec::with_capacity(items.size_hint().0), VecDeque::new());
        drive(&executor, items.map(|item| f(item)), |item, result| {
            let at = item - results.len();
            if early.len() <= at {
                early.resize_with(at + 256, || None);
            }
            early[at] = Some(result);
            while let Some(result) = early.front_mut().and_then(Option::take) {
                early.pop_front();
                results.push(result);
            }
        })?;
        Ok(results)
    }
}
