//! Flow control: every message of calls counts against one location's budget until it has run.

#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use crate::engine::messages::Account;

/// What a message of this length is charged.
#[inline]
pub(crate) fn cost_of(length: usize) -> i64 {
    /// What a message costs beside its bytes.
    const OVERHEAD: usize = 192;
    (length + OVERHEAD) as i64
}

/// The books, as one location keeps them.
pub(crate) struct Ledger {
    own: Account,
    /// A balance of this size, either way, is reported to its payer.
    threshold: u64,
    /// Bytes charged to the location's own account that it has not heard the end of.
    in_flight: i64,
    /// For other accounts: bytes that ended here, less those that started here, not yet reported.
    balances: BTreeMap<Account, i64>,
}

impl Ledger {
    pub fn new(rank: usize, locations: usize, budget: usize) -> Self {
        Self {
            own: Account { epoch: 0, payer: rank as u32 },
            // All locations together then withhold less than half of anyone's budget.
            threshold: budget.div_ceil(2 * locations) as u64,
            in_flight: 0,
            balances: BTreeMap::new(),
        }
    }

    #[inline]
    pub fn in_flight(&self) -> i64 {
        self.in_flight
    }

    /// The account for a message that is begun now.
    #[inline]
    pub fn account_of(&self, payer: u32) -> Account {
        Account { payer, ..self.own }
    }

    /// Enters a refund, or if negative a charge. Returns a sum that is now due to the payer.
    #[inline]
    pub fn enter(&mut self, account: Account, amount: i64) -> Option<i64> {
        if account == self.own {
            self.in_flight -= amount;
            return None;
        }
        if account.epoch < self.own.epoch {
            return None;
        }
        let balance = self.balances.entry(account).or_default();
        *balance += amount;
        let is_due = account.payer != self.own.payer && balance.unsigned_abs() >= self.threshold;
        is_due.then(|| std::mem::take(balance))
    }

    /// Writes off all that was sent without knowledge of one more loss.
    pub fn begin_next_epoch(&mut self) {
        self.own.epoch += 1;
        self.balances.retain(|account, _| account.epoch >= self.own.epoch);
        // Others may have learned of the loss first, and have reported on this epoch already.
        self.in_flight = -self.balances.remove(&self.own).unwrap_or(0);
    }
}
