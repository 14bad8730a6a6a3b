//! The layout of messages.
//!
//! A message is an [`Envelope`], and then a body. The body of a message of calls is a series of
//! *runs*. Each is a [`RunHeader`], and then the arguments of consecutive calls of one method on one
//! object. The body of a collective's step is its value. Control messages have no body.

mod control;
mod envelope;
mod headers;
pub(crate) mod image;
mod label;
mod method;
mod runs;
mod tally;

pub(super) use control::{Decision, Echo, MismatchReport, Probe, RecoveryProposal};
pub(super) use envelope::{Envelope, Subject};
pub(crate) use headers::Stamp;
pub(super) use headers::{Account, Brief, CallsHeader, LineTag, Source, StepHeader};
pub(super) use label::Label;
pub(super) use method::Codes;
pub(crate) use method::Method;
pub(crate) use runs::is_object_id;
pub(super) use runs::{
    FORWARD, OBJECT_BITS, REPLIES, RUN_HEADER, RunHeader, SINGLE_HEADER, SOURCE, malformed,
    short_length, single_header, split_sized,
};
pub(super) use tally::{Digests, Drops, Tally};

/// Where the arguments begin in a message of one large call.
pub(crate) const LONE_CALL_OFFSET: usize = envelope::CALLS_ENVELOPE + RUN_HEADER;
