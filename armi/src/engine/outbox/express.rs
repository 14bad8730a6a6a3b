//! The short way out for a call or a reply that someone is waiting for: past the lanes.

use crate::engine::messages::{Brief, Method, single_header};
use crate::transport::Short;

/// The words of a short message that its envelope and a single header leave.
const WORDS: usize = Short::WORDS - size_of::<Brief>() / 8 - 1;

/// A call or reply that fits a short message.
pub(crate) struct ShortCall {
    method: Method,
    header: u64,
    words: [u64; WORDS],
    length: usize,
}

impl ShortCall {
    #[inline(always)]
    pub fn new(method: Method, object: u64, packed: &[u8]) -> Option<Self> {
        let mut words = [0; WORDS];
        bytemuck::bytes_of_mut(&mut words).get_mut(..packed.len())?.copy_from_slice(packed);
        let header = u64::from_ne_bytes(single_header(method.code() as u32, object, packed.len())?);
        Some(Self { method, header, words, length: packed.len() })
    }

    #[inline(always)]
    pub(in crate::engine) fn method(&self) -> Method {
        self.method
    }

    /// The whole message, and its length in bytes.
    #[inline(always)]
    pub(in crate::engine) fn in_envelope(&self, [a, b, c]: Brief) -> ([u64; Short::WORDS], usize) {
        let [d, e, f] = self.words;
        ([a, b, c, self.header, d, e, f], Short::BYTES - 8 * WORDS + self.length)
    }
}
