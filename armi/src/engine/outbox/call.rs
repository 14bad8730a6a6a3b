//! A call on its way into a lane.

use crate::engine::messages::Method;

/// One call, whose packed arguments are `head` and then `tail`.
#[derive(Clone, Copy)]
pub(crate) struct Call<'a> {
    pub method: Method,
    pub object: u64,
    pub head: &'a [u8],
    pub tail: &'a [u8],
}
