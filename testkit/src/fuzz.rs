//! Seeded mutation of good inputs, for code that reads bytes.

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::time::Duration;

use cpu_time::ThreadTime;

use crate::{Dice, Watchdog};

/// Long enough that work which grows with the square of the length cannot pass [`in_linear_time`].
pub const LONG: usize = 1 << 20;

const EDGES: [u64; 10] = [0, 1, 2, 255, 1 << 16, 1 << 24, 1 << 31, 1 << 32, 1 << 62, 1 << 63];

/// Makes inputs from samples.
pub struct Fuzzer {
    samples: Vec<Vec<u8>>,
    words: &'static [&'static str],
    stretches_one_in: Option<usize>,
}

impl Fuzzer {
    /// `words` mean something in the format, and are put in at random.
    pub fn new(
        samples: impl IntoIterator<Item: Into<Vec<u8>>>,
        words: &'static [&'static str],
    ) -> Self {
        let samples = samples.into_iter().map(Into::into).collect();
        Fuzzer { samples, words, stretches_one_in: None }
    }

    /// Makes one in so many inputs [`LONG`], by repeating one or two short parts of it.
    pub fn stretching(self, one_in: usize) -> Self {
        Fuzzer { stretches_one_in: Some(one_in), ..self }
    }

    /// Calls `accepts` on the input of each seed, or only on that of `TEST_SEED`. It says whether
    /// the input was a good one, and panics at a fault.
    pub fn run(&self, seeds: Range<u64>, mut accepts: impl FnMut(&[u8], &mut Dice) -> bool) {
        let name = std::thread::current().name().unwrap_or("a test").to_owned();
        let replayed = std::env::var("TEST_SEED").ok().map(|seed| seed.parse().expect("TEST_SEED"));
        let (watchdog, mut verdicts) = (Watchdog::new(name.clone()), [0, 0]);
        for seed in replayed.map_or(seeds, |seed| seed..seed + 1) {
            watchdog.begin(seed);
            let mut dice = Dice::new(seed);
            let input = self.input(&mut dice);
            match catch_unwind(AssertUnwindSafe(|| accepts(&input, &mut dice))) {
                Ok(is_accepted) => verdicts[usize::from(is_accepted)] += 1,
                Err(panic) => {
                    let (len, start) = (input.len(), input[..input.len().min(600)].escape_ascii());
                    eprintln!("TEST_SEED={seed} replays this input of {len} bytes: {start}");
                    resume_unwind(panic);
                }
            }
        }
        let [refused, accepted] = verdicts;
        println!("{name}: {accepted} inputs accepted, {refused} refused");
        // Inputs that all fail the first check would test nothing behind it.
        assert!(replayed.is_some() || accepted > 0 && refused > 0, "the inputs are all alike");
    }

    fn input(&self, dice: &mut Dice) -> Vec<u8> {
        let mut input = self.samples[dice.below(self.samples.len())].clone();
        for _ in 0..=dice.size(3) {
            self.mutate(&mut input, dice);
        }
        if self.stretches_one_in.is_some_and(|chances| dice.one_in(chances)) {
            for _ in 0..2 {
                let part = span(&input, dice, 5);
                let long = input[part.clone()].repeat(LONG / 2 / part.len().max(1));
                // The second lies at an end, or it would nearly always fall inside the first.
                let at = if input.len() < LONG / 4 { part.start } else { input.len() };
                input.splice(at..at, long);
            }
        }
        input
    }

    /// Changes `input` in one place.
    pub fn mutate(&self, input: &mut Vec<u8>, dice: &mut Dice) {
        let part = span(input, dice, 4);
        let overwritten = |len: usize| part.start..input.len().min(part.start + len);
        let (replaced, new) = match dice.below(12) {
            0 => (part.start..input.len(), vec![]),
            1 => (part, vec![]),
            2 => (part.clone(), input[part].repeat(2 + dice.size(4))),
            3 => {
                let other = &self.samples[dice.below(self.samples.len())];
                (part, other[span(other, dice, 6)].to_vec())
            }
            4 | 5 => {
                let number = dice.pick(&EDGES).wrapping_sub(dice.below(2) as u64);
                let width = dice.pick(&[4, 8]);
                (overwritten(width), number.to_le_bytes()[..width].to_vec())
            }
            6..=9 if !self.words.is_empty() => {
                let replaced = if dice.one_in(2) { overwritten(0) } else { part };
                (replaced, dice.pick(self.words).into())
            }
            _ => {
                let byte = input.get(part.start).copied().unwrap_or(0);
                let near = [byte.wrapping_add(1), byte.wrapping_sub(1), byte ^ 1 << dice.below(8)];
                (overwritten(1), vec![dice.pick(&near)])
            }
        };
        input.splice(replaced, new);
    }
}

/// A range of fewer than `2^bits` bytes.
fn span(bytes: &[u8], dice: &mut Dice, bits: usize) -> Range<usize> {
    let start = dice.below(bytes.len() + 1);
    start..bytes.len().min(start + 1 + dice.size(bits))
}

/// Runs `f`, and panics if that takes this thread far more processor time than any one pass over
/// `len` bytes could. Other work on the machine does not count.
#[track_caller]
pub fn in_linear_time<R>(len: usize, f: impl FnOnce() -> R) -> R {
    let a_byte = Duration::from_micros(if cfg!(debug_assertions) { 30 } else { 3 });
    let began = ThreadTime::now();
    let result = f();
    let time = began.elapsed();
    assert!(time < Duration::from_secs(2) + a_byte * len as u32, "{len} bytes took {time:?}");
    result
}

/// Panics if a `peak` of so many bytes is more than buffers and 128 bytes for each one of the input.
#[track_caller]
pub fn assert_in_proportion(len: usize, peak: u64) {
    assert!(peak <= (1 << 20) + 128 * len as u64, "{len} bytes took {peak} bytes of memory");
}
