//! Finds waits for a reply inside the futures of `map_async` and its like, which hold up all the other futures.

use std::collections::BTreeSet;

use super::Warning;
use crate::engine::user_call::UserCall;
use crate::error::Site;

#[derive(Default)]
pub(crate) struct Blocking {
    /// The call that is running many futures.
    driver: Option<UserCall>,
    seen: BTreeSet<Site>,
    due: Vec<Warning>,
}

impl Blocking {
    /// Returns the driver before.
    pub fn set_driver(&mut self, driver: Option<UserCall>) -> Option<UserCall> {
        std::mem::replace(&mut self.driver, driver)
    }

    pub fn wait_for_reply(&mut self, call: UserCall) {
        if let Some(driver) = self.driver
            && self.seen.insert(call.site)
        {
            let text = format!(
                "{call} blocks all the futures of the {driver}, so their calls are not batched. Await a reply \
                 instead, as in `fetch(key).await`."
            );
            self.due.push(Warning::at(call.site, text));
        }
    }

    pub fn take_warnings(&mut self) -> Vec<Warning> {
        std::mem::take(&mut self.due)
    }
}
