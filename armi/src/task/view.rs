//! The live view of a pool.

use std::cell::Cell;
use std::fmt;
use std::io::Write;
use std::rc::Rc;

use super::context::LocalPool;
use super::load::Load;
use super::meter::REPORT_INTERVAL;
use super::state::Message;
use crate::Timer;

/// With more locations than this, neighbouring ranks share a row.
const MOST_ROWS: usize = 16;
const BAR_WIDTH: usize = 20;

/// How busy a pool's locations are, as [`Pool::watch`](super::Pool::watch) reports it. It prints as a table.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Overview {
    /// The load of each location, by rank.
    pub loads: Vec<Load>,
}

impl fmt::Display for Overview {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (rank, load, width) = ("rank", "load", BAR_WIDTH + 5);
        writeln!(f, "{rank:>9}  {load:<width$}   waiting running       done")?;
        for loads in self.loads.chunks(self.loads.len().div_ceil(MOST_ROWS).max(1)) {
            match loads {
                [first, .., last] => row(f, &format!("{}-{}", first.rank, last.rank), loads)?,
                _ => row(f, &loads[0].rank.to_string(), loads)?,
            }
        }
        row(f, "all", &self.loads)
    }
}

fn row(f: &mut fmt::Formatter<'_>, ranks: &str, loads: &[Load]) -> fmt::Result {
    let living = loads.iter().filter(|load| !load.is_lost).count();
    let bar = if living == 0 {
        "lost".to_owned()
    } else {
        let busy = loads.iter().map(|load| load.busy).sum::<f64>() / living as f64;
        let filled = "#".repeat((busy * BAR_WIDTH as f64).round() as usize);
        format!("{filled:.<BAR_WIDTH$} {:3.0}%", 100.0 * busy)
    };
    let waiting: usize = loads.iter().map(|load| load.waiting).sum();
    let running: usize = loads.iter().map(|load| load.running).sum();
    let done: u64 = loads.iter().map(|load| load.done).sum();
    let width = BAR_WIDTH + 5;
    writeln!(f, "{ranks:>9}  {bar:<width$} {waiting:>9} {running:>7} {done:>10}")
}

pub(super) type Show = Rc<dyn Fn(&Overview)>;

/// Draws below the cursor and leaves that where it was, so the program's own lines are never erased.
pub(super) fn draw_on_terminal(overview: &Overview) {
    let table = overview.to_string();
    let lines = table.lines().count() + 1;
    _ = std::io::stderr().write_all(format!("\x1b[J\n{table}\x1b[{lines}A").as_bytes());
}

pub(super) fn clear_terminal() {
    _ = std::io::stderr().write_all(b"\x1b[J");
}

/// Shows the loads at an interval, on the driver's location, until it is dropped.
pub(super) struct Watcher(Rc<Cell<Option<Timer>>>);

impl Watcher {
    pub fn new(pool: &Rc<LocalPool>, show: Show) -> Self {
        pool.node.update(|state| (0..state.size).for_each(|to| state.post(to, Message::Watch)));
        let timer = Rc::default();
        Self::show_later(pool.clone(), show, Rc::clone(&timer));
        Self(timer)
    }

    fn show_later(pool: Rc<LocalPool>, show: Show, timer: Rc<Cell<Option<Timer>>>) {
        let (group, slot) = (pool.group.clone(), timer.clone());
        let tick = move || {
            show(&overview(&pool));
            Self::show_later(pool, show, timer);
        };
        slot.set(Some(group.after(REPORT_INTERVAL, tick).background()));
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        self.0.take().map(Timer::cancel);
    }
}

fn overview(pool: &LocalPool) -> Overview {
    let state = pool.node.state();
    let load = |rank| {
        let last = state.loads.get(&rank).copied().unwrap_or(Load { rank, ..Load::default() });
        match state.losses.has(rank) {
            true => Load { rank, done: last.done, is_lost: true, ..Load::default() },
            false => last,
        }
    };
    Overview { loads: (0..state.size).map(load).collect() }
}
