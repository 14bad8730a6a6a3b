//! Arrays that the members of a grid send each other, and take when they need them.

use std::collections::{BTreeMap, VecDeque};

use armi::{GuardMut, Handle, Object, Result};
use serde::{Deserialize, Serialize};

use super::grid::{Axis, Grid};

/// Values in one call. A ring passes each on while the next is still on its way.
pub const PIECE: usize = 16 << 10;

/// Letters with one topic and one sender are taken in the order that they were sent.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Topic {
    Panel,
    MovedRows,
    Solved,
    Sums,
}

#[derive(Default)]
pub struct Letter {
    pub values: Vec<f64>,
    /// Only panels have one.
    pub heading: Heading,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Heading {
    /// For each column of the panel, the row that was exchanged with the diagonal's.
    pub pivots: Vec<usize>,
    /// All members pause after this panel.
    pub is_last: bool,
}

#[derive(Serialize, Deserialize)]
struct Label {
    topic: Topic,
    sender: usize,
    /// Which ring passes it on, if any.
    ring: Option<usize>,
    /// On the first piece, with the number of values in all.
    heading: Option<(Heading, usize)>,
}

struct Mailbox {
    handle: Handle<Mailbox>,
    /// The next ranks down this member's column of the grid, and along its row.
    next: [usize; 2],
    /// Each with the length at which it is whole.
    letters: BTreeMap<(Topic, usize), VecDeque<(Letter, usize)>>,
    has_alarm: bool,
}

impl Mailbox {
    fn accept(&mut self, label: Label, values: &[f64]) {
        let queue = self.letters.entry((label.topic, label.sender)).or_default();
        if let Some((heading, len)) = label.heading.clone() {
            queue.push_back((Letter { values: Vec::with_capacity(len), heading }, len));
        }
        let (letter, _) = queue.back_mut().expect("a letter's first piece comes first");
        letter.values.extend_from_slice(values);
        if let Some(next) = label.ring.map(|ring| self.next[ring]).filter(|&to| to != label.sender)
        {
            self.handle.slice_rmi(next, Self::accept, label, values);
        }
    }

    fn take_whole(&mut self, topic: Topic, sender: usize) -> Option<Letter> {
        let queue = self.letters.get_mut(&(topic, sender))?;
        queue.front().filter(|(letter, len)| letter.values.len() == *len)?;
        queue.pop_front().map(|(letter, _)| letter)
    }
}

/// Each method names a peer by its line on one axis; on the other it is on this member's line.
pub struct Mail(Object<Mailbox>);

impl Mail {
    /// Collective; does not wait.
    #[track_caller]
    pub fn new(grid: &Grid) -> Self {
        let next = [grid.rows, grid.columns].map(|axis| next_rank(axis, grid.group.rank()));
        let letters = BTreeMap::new();
        Mail(grid.group.register_with(|handle| Mailbox { handle, next, letters, has_alarm: false }))
    }

    #[track_caller]
    pub fn send(&self, topic: Topic, (axis, line): (Axis, usize), values: &[f64]) {
        self.post(topic, axis.rank_on(line, self.rank()), None, Heading::default(), values);
    }

    /// Sends to all other lines, round a ring.
    #[track_caller]
    pub fn broadcast(&self, topic: Topic, axis: Axis, letter: &Letter) {
        if axis.lines > 1 {
            let next = next_rank(axis, self.rank());
            let ring = self.piece().next.iter().position(|&rank| rank == next);
            self.post(topic, next, ring, letter.heading.clone(), &letter.values);
        }
    }

    /// Waits for the next letter.
    #[track_caller]
    pub fn take(&self, topic: Topic, (axis, line): (Axis, usize)) -> Result<Letter> {
        let (sender, mut letter) = (axis.rank_on(line, self.rank()), None);
        self.0.group().wait_until(|| {
            letter = letter.take().or_else(|| self.piece().take_whole(topic, sender));
            letter.is_some()
        })?;
        // What has arrived for others must not lie here while this member computes.
        self.0.group().flush();
        Ok(letter.expect("the wait ends with a letter"))
    }

    /// Asks for a pause, of whoever makes the next panel.
    #[track_caller]
    pub fn raise_alarm(&self) {
        if !std::mem::replace(&mut self.piece().has_alarm, true) {
            for rank in 0..self.0.group().size() {
                self.0.async_rmi(rank, |mailbox, ()| mailbox.has_alarm = true, ());
            }
        }
    }

    pub fn has_alarm(&self) -> bool {
        self.piece().has_alarm
    }

    /// Mail is read while more is in flight, so this avoids the warning about unfenced calls.
    fn piece(&self) -> GuardMut<'_, Mailbox> {
        self.0.try_local_mut().expect("no guard on the mailbox is kept")
    }

    fn rank(&self) -> usize {
        self.0.group().rank()
    }

    #[track_caller]
    fn post(&self, topic: Topic, to: usize, ring: Option<usize>, heading: Heading, values: &[f64]) {
        let mut heading = Some((heading, values.len()));
        for piece in values.chunks(PIECE).chain(values.is_empty().then_some(values)) {
            let label = Label { topic, sender: self.rank(), ring, heading: heading.take() };
            self.0.slice_rmi(to, Mailbox::accept, label, piece);
        }
        self.0.group().flush();
    }
}

fn next_rank(axis: Axis, rank: usize) -> usize {
    axis.rank_on((axis.own + 1) % axis.lines, rank)
}
