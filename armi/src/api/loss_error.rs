//! The error with which a service on a tolerant group reports a loss that it cannot survive.

use std::fmt::Display;

use super::Group;
use crate::error::Error;

impl Group {
    /// An error of kind [`Lost`](crate::ErrorKind::Lost) that names the member `rank`, and says `why`
    /// its loss matters. Does not wait.
    ///
    /// # Panics
    /// If there is no such member.
    #[track_caller]
    pub fn loss_of(&self, rank: usize, why: impl Display) -> Error {
        Error::lost(vec![self.world_rank(rank)]).because(&why.to_string())
    }
}
