//! What the control messages carry.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::engine::membership::{Depth, Members};

/// Asks a subtree to answer once all of it is stuck.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Probe {
    /// The group that is searched: the first world, or a contained group.
    pub group: u64,
    /// Whether the answer is to have the lines of a report.
    pub describe: bool,
    /// The losses that the root knows of, which shape the tree.
    pub lost: Vec<usize>,
}

/// What a subtree answers once all of it has been found stuck.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Echo {
    pub group: u64,
    /// How many losses the wave began with.
    pub epoch: usize,
    pub sent: u64,
    pub received: u64,
    /// The ranks that each line of the report is true of.
    pub waits: BTreeMap<String, Vec<usize>>,
    pub notes: BTreeMap<String, Vec<usize>>,
    /// Some location waits neither in a collective nor in an operation of a library.
    pub has_own_wait: bool,
    /// The contained groups that locations are stuck in, each with the world rank of one such location.
    pub contained: BTreeMap<(Depth, u64), usize>,
}

/// The outcome of one agreement on losses.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Decision {
    /// The id of the group whose members have agreed.
    pub among: u64,
    /// 0 before the first agreement.
    pub number: u32,
    /// World ranks, also of locations outside the group.
    pub lost: Vec<usize>,
    /// The surviving members that have not returned from the program.
    pub going_on: Members,
    /// An id for a group of those.
    pub offer: u64,
}

/// What a location tells the coordinator of an agreement.
#[derive(Serialize, Deserialize)]
pub(crate) struct RecoveryProposal {
    pub last: Decision,
    pub lost: Vec<usize>,
    /// If it has entered the next agreement, whether it goes on with the program after it.
    pub goes_on: Option<bool>,
}

/// One member's side of a disagreement on a collective.
#[derive(Serialize, Deserialize)]
pub(crate) struct MismatchReport {
    pub group: u64,
    /// The member's world rank.
    pub rank: usize,
    pub operation: String,
    /// The library operation that the user called, if the collective is a part of one.
    pub within: Option<String>,
    pub site: String,
    /// The type of each recent registration, and the words for where it was made.
    pub objects: Vec<(String, String)>,
}
