//! Measures a location's load and reports it, while somebody watches.
//!
//! Reports go out at an interval for as long as the location works. The first that finds it idle
//! throughout is the last, so a parked location sends nothing.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use super::context::LocalPool;
use super::state::Message;
use crate::Timer;

pub(super) const REPORT_INTERVAL: Duration = Duration::from_millis(200);

pub(super) struct Meter(Rc<Gauge>);

struct Gauge {
    pool: Rc<LocalPool>,
    period: RefCell<Option<Period>>,
}

/// The time since the last report.
struct Period {
    timer: Timer,
    start: Duration,
    busy: Duration,
    busy_since: Option<Duration>,
}

impl Meter {
    pub fn new(pool: Rc<LocalPool>) -> Self {
        Self(Rc::new(Gauge { pool, period: RefCell::new(None) }))
    }

    pub fn set_idle(&self, is_idle: bool) {
        let Gauge { pool, period } = &*self.0;
        if pool.node.state().watcher.is_none() {
            return;
        }
        if let Some(period) = &mut *period.borrow_mut() {
            match (period.busy_since, is_idle) {
                (None, false) => period.busy_since = Some(pool.group.now()),
                (Some(since), true) => {
                    period.busy += pool.group.now() - since;
                    period.busy_since = None;
                }
                _ => {}
            }
            return;
        }
        if !is_idle {
            // At once, since no timer fires during a long task.
            self.0.begin_period(true);
            self.0.report(1.0, true);
        }
    }
}

impl Gauge {
    fn begin_period(self: &Rc<Self>, is_busy: bool) {
        let (gauge, start) = (self.clone(), self.pool.group.now());
        let timer = self.pool.group.after(REPORT_INTERVAL, move || gauge.end_period()).background();
        let busy_since = is_busy.then_some(start);
        self.period.replace(Some(Period { timer, start, busy: Duration::ZERO, busy_since }));
    }

    fn end_period(self: &Rc<Self>) {
        let Some(Period { start, busy, busy_since, .. }) = self.period.take() else { return };
        let now = self.pool.group.now();
        let busy = busy + busy_since.map_or(Duration::ZERO, |since| now - since);
        if !busy.is_zero() {
            self.begin_period(busy_since.is_some());
        }
        self.report(busy.div_duration_f64(now - start), busy_since.is_some());
    }

    fn report(&self, busy: f64, is_running: bool) {
        self.pool.node.update(|state| {
            if let Some(watcher) = state.watcher {
                state.post(watcher, Message::Load(state.load(busy, is_running)));
            }
        });
    }
}

impl Drop for Meter {
    fn drop(&mut self) {
        if let Some(period) = self.0.period.take() {
            period.timer.cancel();
        }
    }
}
