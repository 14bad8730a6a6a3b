//! Running a range.
//!
//! Each location counts the inputs that each of its subranges lacks, and runs those that lack none.
//! A subrange that is done signals every successor once, so a location knows by counting when it
//! has finished, and no location waits for anything but its own inputs. The range has no cycle, so
//! some subrange can always run somewhere. Each run has an inbox of its own, so signals of two runs
//! cannot mix.

use std::iter::repeat_with;

use armi::{Error, Object, Result, Wire};

use super::PRange;
use super::poll_schedule::PollSchedule;
use super::scheduler::{Ready, Scheduler};
use super::turn::Turn;

/// Signals from other locations: the position of an input, and the value on it.
type Inbox<V> = Vec<(u32, Option<V>)>;

/// Runs `work` on every subrange of `range`, each on its own location and as soon as its predecessors are done.
/// `scheduler` picks among those that are ready.
///
/// Collective; waits until all subranges have run on all locations.
///
/// There is no barrier before or between subranges. `work` runs on the location's thread, outside
/// any method: it may capture, send and wait, but not call a collective. What it writes to
/// containers needs their fence as usual.
///
/// # Errors
/// If `work` fails, this returns its error at once, and only on that location. Return the error from
/// `armi::run` to end the other locations too.
///
/// ```
/// use palgorithms::prange::{ByPriority, PRange, Subrange, Turn, p_for_all};
///
/// armi::Runtime::threads(2).run(|world| {
///     // Counts the paths that go right and down across a grid.
///     let range = PRange::builder(world, [8, 8])
///         .grain([1, 1])
///         .depends_on(|cell| [cell.before(0), cell.before(1)].into_iter().flatten())
///         .build()?;
///     let count_paths = |turn: &mut Turn<2, u64>| {
///         let paths = turn.inputs().map(|(_, paths)| paths).sum::<u64>().max(1);
///         if turn.subrange().start() == [7, 7] {
///             assert_eq!(paths, 3432);
///         }
///         turn.send_to_all(paths);
///         Ok(())
///     };
///     // Lowest rows first, since the next location waits for those.
///     p_for_all(&range, count_paths, ByPriority::new(|cell: &Subrange<2>| cell.start()[0]))
/// })?;
/// # Ok::<(), armi::Error>(())
/// ```
#[track_caller]
pub fn p_for_all<const N: usize, V: Wire>(
    range: &PRange<N>,
    mut work: impl FnMut(&mut Turn<'_, N, V>) -> Result<()>,
    scheduler: impl Scheduler<N>,
) -> Result<()> {
    let _operation = armi::operation("p_for_all");
    let (mut run, mut poll_schedule) = (Run::start(range, scheduler), PollSchedule::default());
    for _ in 0..range.subranges.len() {
        if poll_schedule.is_due(|| range.group.now()) {
            run.serve()?;
        }
        let index = run.next()?;
        work(&mut run.turn(index))?;
        run.finish(index);
    }
    run.inbox.into_inner().map(drop)
}

struct Run<'a, const N: usize, V: 'static, S> {
    range: &'a PRange<N>,
    rank: u32,
    scheduler: S,
    /// How many subranges the scheduler holds.
    scheduled: usize,
    /// How many inputs each subrange lacks.
    missing: Vec<u32>,
    inputs: Vec<Option<V>>,
    /// What the running subrange has sent; all `None` between subranges.
    outputs: Vec<Option<V>>,
    inbox: Object<Inbox<V>>,
    /// Swapped with the inbox, so that neither allocates again.
    arrived: Inbox<V>,
}

impl<'a, const N: usize, V: Wire, S: Scheduler<N>> Run<'a, N, V, S> {
    #[track_caller]
    fn start(range: &'a PRange<N>, scheduler: S) -> Self {
        let (edges, rank) = (range.dependences.inputs(), range.group.rank() as u32);
        let mut run = Self {
            range,
            rank,
            scheduler,
            scheduled: 0,
            missing: range.dependences.input_counts(),
            inputs: repeat_with(|| None).take(edges.len()).collect(),
            outputs: Vec::new(),
            inbox: range.group.register(Vec::new()),
            arrived: Vec::new(),
        };
        for index in 0..range.subranges.len() {
            run.schedule_if_ready(index);
        }
        run
    }

    fn schedule_if_ready(&mut self, index: usize) {
        if self.missing[index] == 0 {
            self.scheduled += 1;
            self.scheduler.push(Ready(index as u32), &self.range.subranges[index]);
        }
    }

    fn deliver(&mut self, input: u32, value: Option<V>) {
        let index = self.range.dependences.inputs()[input as usize].task as usize;
        self.inputs[input as usize] = value;
        self.missing[index] -= 1;
        self.schedule_if_ready(index);
    }

    #[track_caller]
    fn serve(&mut self) -> Result<()> {
        self.range.group.poll()?;
        self.empty_inbox();
        Ok(())
    }

    fn empty_inbox(&mut self) {
        let mut arrived = std::mem::take(&mut self.arrived);
        std::mem::swap(&mut arrived, &mut *self.inbox.local_mut());
        for (input, value) in arrived.drain(..) {
            self.deliver(input, value);
        }
        self.arrived = arrived;
    }

    /// Waits until a subrange is ready, and asks the scheduler for one.
    #[track_caller]
    fn next(&mut self) -> Result<usize> {
        while self.scheduled == 0 {
            self.range.group.wait_until(|| !self.inbox.local().is_empty())?;
            self.empty_inbox();
        }
        match self.scheduler.pop().map(|ready| ready.local_index()) {
            Some(index) if self.missing.get(index) == Some(&0) => {
                self.scheduled -= 1;
                self.missing[index] = u32::MAX;
                Ok(index)
            }
            Some(_) => Err(Error::misuse(
                "the scheduler of p_for_all returned a subrange left over from another run",
            )),
            None => Err(Error::misuse(format!(
                "the scheduler of p_for_all returned no subrange, though it was given {} that have not run",
                self.scheduled
            ))),
        }
    }

    fn turn(&mut self, index: usize) -> Turn<'_, N, V> {
        let dependences = &self.range.dependences;
        let outputs = dependences.outputs_of(index).len();
        if self.outputs.len() < outputs {
            self.outputs.resize_with(outputs, || None);
        }
        let inputs = &mut self.inputs[dependences.inputs_of(index)];
        Turn { range: self.range, index, inputs, outputs: &mut self.outputs[..outputs] }
    }

    fn finish(&mut self, index: usize) {
        let dependences = &self.range.dependences;
        self.inputs[dependences.inputs_of(index)].fill_with(|| None);
        for (position, edge) in dependences.outputs_of(index).iter().enumerate() {
            let value = self.outputs[position].take();
            if edge.rank == self.rank {
                self.deliver(edge.input, value);
            } else {
                self.inbox.async_rmi(edge.rank as usize, Vec::push, (edge.input, value));
            }
        }
    }
}
