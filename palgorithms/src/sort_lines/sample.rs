//! Samples of lines, weighted by their length.

use memchr::{memchr, memrchr};
use pcontainers::io::LineBuffer;

use crate::random::draw;

/// A line, and how many bytes of its buffer come before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Sample<'a> {
    pub line: &'a [u8],
    pub position: usize,
}

/// The lines that hold one random byte of every `stride`, sorted. A long line comes several times,
/// and is cut off after `longest` bytes.
pub(super) fn sorted_sample(
    lines: &LineBuffer,
    stride: usize,
    longest: usize,
    seed: u64,
) -> Vec<Sample<'_>> {
    let byte = |number: usize| number * stride + (draw(seed, number) % stride as u64) as usize;
    let mut bytes = (0..).map(byte).peekable();
    let mut counted = Vec::new();
    let mut before = 0;
    for block in lines.blocks() {
        while let Some(byte) = bytes.next_if(|&byte| byte < before + block.len()) {
            let at = byte - before;
            let start = memrchr(b'\n', &block[..at]).map_or(0, |newline| newline + 1);
            let end = at + memchr(b'\n', &block[at..]).expect("a block ends with a newline");
            let repeats =
                std::iter::from_fn(|| bytes.next_if(|&byte| byte <= before + end)).count();
            counted.push((
                Sample { line: &block[start..end.min(start + longest)], position: before + start },
                1 + repeats,
            ));
        }
        before += block.len();
    }
    counted.sort_unstable();
    counted.into_iter().flat_map(|(sample, count)| std::iter::repeat_n(sample, count)).collect()
}
