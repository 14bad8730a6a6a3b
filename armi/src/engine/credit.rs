//! Flow control: every message of calls counts against one location's budget until it has run.

use super::format::Subject;
use super::ledger::{Account, Ledger};
use super::receive::Intake;
use super::{Config, GroupState, Location, Wait};
use crate::error::{Error, ErrorKind, Result, Site};

/// What a message costs beside its bytes.
const OVERHEAD: usize = 192;

pub(super) struct Credit {
    ledger: Ledger,
    /// The largest message so far, which the hard limit leaves out.
    largest: usize,
}

impl Credit {
    pub fn new(rank: usize, config: &Config) -> Self {
        Self { ledger: Ledger::new(rank, config.size, config.budget), largest: 0 }
    }
}

impl Location {
    /// The account for a message of `payer`'s that is begun now.
    #[inline]
    pub(super) fn account_of(&self, payer: u32) -> Account {
        self.credit.borrow().ledger.account_of(payer)
    }

    /// Charges a message that is being sent.
    pub(super) fn debit(&self, group: &GroupState, payer: u32, length: usize) {
        self.book(group, self.account_of(payer), -((length + OVERHEAD) as i64));
        self.note_buffered(length);
    }

    /// Gives back the charge of a message whose calls have all run, been held, or been passed on.
    pub(super) fn refund(&self, group: &GroupState, account: Account, length: usize) {
        self.book(group, account, (length + OVERHEAD) as i64);
    }

    fn book(&self, group: &GroupState, account: Account, amount: i64) {
        let due = self.credit.borrow_mut().ledger.enter(account, amount);
        let Some(amount) = due else { return };
        // In an epoch that we have not reached, any relay might be the one that is lost.
        let may_relay = account == self.account_of(account.payer) && !self.is_broken(group);
        let payer = account.payer as usize;
        let hop = group
            .rank_of(payer)
            .filter(|_| may_relay)
            .map(|to| group.world_rank(group.routes.peer(group.routes.lane(to))));
        self.send_control(hop.unwrap_or(payer), Subject::Credit { account, amount });
    }

    /// After a loss: what was in flight may never be heard of again.
    pub(super) fn write_off_credit(&self) {
        // The open buffers name the old epoch, so they must be charged to it.
        self.flush();
        self.credit.borrow_mut().ledger.begin_next_epoch();
    }

    pub(super) fn accept_credit(&self, account: Account, amount: i64) {
        if account.payer as usize == self.rank {
            self.credit.borrow_mut().ledger.enter(account, amount);
            self.note_buffered(0);
        } else {
            self.send_control(account.payer as usize, Subject::Credit { account, amount });
        }
    }

    /// After the program's call sent a message of `length` bytes off: serves, and slows it if need be.
    pub(super) fn after_sending(&self, length: usize, site: Site) -> Result<()> {
        if std::thread::panicking() {
            return Ok(());
        }
        if self.context.get().in_method {
            return self.check();
        }
        self.serve(Intake::All);
        // The last message is left out, so that one call of any size passes without waiting.
        let is_within = |budget: usize| {
            self.credit.borrow().ledger.in_flight() <= (budget + length + OVERHEAD) as i64
        };
        if !is_within(self.config.budget) {
            let wait = Wait::new("a call that is slowed by its receivers", site);
            self.wait_for(wait, || Ok(is_within(self.config.budget / 4 * 3)))?;
        }
        self.check()
    }

    /// Tracks the peak of buffered bytes, and ends the run past the hard limit.
    #[inline]
    pub(super) fn note_buffered(&self, added: usize) {
        let (in_flight, largest) = {
            let mut credit = self.credit.borrow_mut();
            credit.largest = credit.largest.max(added);
            (credit.ledger.in_flight().max(0) as usize, credit.largest)
        };
        let (queued, held) = (self.inbox.borrow().bytes, self.held.borrow().bytes());
        // Calls to oneself are both in flight and queued.
        let buffered = in_flight.max(queued) + held;
        if buffered > self.counters.peak_buffered() {
            self.raise_peak(buffered, largest, held);
        }
    }

    #[cold]
    fn raise_peak(&self, buffered: usize, largest: usize, held: usize) {
        self.counters.set_peak_buffered(buffered);
        let limit = (self.machine.memory / 4).max(2 * self.config.budget as u64);
        if buffered.saturating_sub(2 * largest) as u64 > limit && !self.is_over() {
            let why = match self.describe_held().into_iter().next().filter(|_| held > buffered / 2)
            {
                Some(held) => format!("there are {held}"),
                None => "methods make calls faster than they can be run".to_owned(),
            };
            let message = format!(
                "buffered calls have passed the hard limit of {} MiB, a quarter of this location's share of memory: {why}",
                limit >> 20
            );
            self.fail(Error::new(ErrorKind::Limit, message));
        }
    }
}
