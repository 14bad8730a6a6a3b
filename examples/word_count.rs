//! Counts words with a `PMap`. Each location reads its own part of the text, and `accumulate` keeps
//! the commonest words from drowning their owners.

#![forbid(unsafe_code)]

use std::io::{self, Write};
use std::path::PathBuf;

use armi::{Error, Group, Result};
use armi_examples::{Progress, print_with, random, say};
use clap::Parser;
use pcontainers::{Distribution, PMap};

const GENERATED_LINES: usize = 20_000;
const GENERATED_TOP: usize = 10;

/// Prints `count<TAB>word` lines, most frequent first and ties by word. Words end at white space.
#[derive(Parser)]
struct Options {
    /// UTF-8 text: a file, which may be compressed, a folder, a pattern, or - for standard input
    /// [default: generated text]
    #[arg(long, value_name = "FILE")]
    input: Option<PathBuf>,
    /// How many words to print [default: all of an input, or 10 of the generated text]
    #[arg(long, value_name = "K")]
    top: Option<usize>,
}

fn main() -> Result<()> {
    let options = Options::parse();
    armi::run(|world| {
        let ranking = most_frequent(world, &options)?;
        if world.rank() == 0 {
            print_with(|out| print(out, &ranking))?;
        }
        Ok(())
    })
}

fn most_frequent(world: &Group, options: &Options) -> Result<Vec<(Vec<u8>, u64)>> {
    let progress = Progress::new(world);
    progress.stage("counting");
    let counts = PMap::<Vec<u8>, u64>::new(world);
    let mut words_read = 0_i64;
    let mut count_line = |line: &[u8]| {
        for_each_word(line, |word| {
            counts.accumulate_ref(word, 1, |a, b| a + b);
            words_read += 1;
        });
    };
    match &options.input {
        Some(path) => pcontainers::io::for_each_line(world, path, count_line)?,
        None => Distribution::block(GENERATED_LINES, world.size())
            .indices(world.rank())
            .for_each(|number| count_line(&generated_line(number as u64))),
    }
    counts.fence()?;

    let words_counted = counts.local().values().sum::<u64>() as i64;
    let missing = world.all_reduce(words_read - words_counted, |a, b| a + b)?;
    if missing != 0 {
        return Err(Error::other(format!("the counts are off by {missing} words")));
    }
    progress.stage("ranking");
    let default_top = if options.input.is_some() { usize::MAX } else { GENERATED_TOP };
    let ranking = counts.top_k(options.top.unwrap_or(default_top))?;
    drop(progress);
    warn_unless_text(&counts)?;
    Ok(ranking)
}

/// Words in another encoding are counted as the bytes that they are, which is seldom what is wanted.
fn warn_unless_text(counts: &PMap<Vec<u8>, u64>) -> Result<()> {
    // Most of UTF-16 passes for UTF-8, but for its zero bytes.
    let is_text = |word: &[u8]| !word.contains(&0) && str::from_utf8(word).is_ok();
    let odd =
        counts.local().iter().filter(|(word, _)| !is_text(word)).map(|(_, count)| count).sum();
    if let Some(odd @ 1_u64..) = counts.group().reduce(0, odd, |a, b| a + b)? {
        say!(
            "warning: the input is not UTF-8 text, in {odd} of its words. If it is UTF-16 or \
             Latin-1, convert it first, such as with `iconv -f UTF-16 -t UTF-8`"
        );
    }
    Ok(())
}

/// Splits at Unicode's white space and at byte order marks. Bytes that are no UTF-8 stay in their word.
fn for_each_word(line: &[u8], mut f: impl FnMut(&[u8])) {
    let mut emit = |word: &[u8]| {
        if !word.is_empty() {
            f(word);
        }
    };
    let (mut word_start, mut chunk_start) = (0, 0);
    for chunk in line.utf8_chunks() {
        for (at, gap) in chunk.valid().match_indices(|c: char| c.is_whitespace() || c == '\u{feff}')
        {
            emit(&line[word_start..chunk_start + at]);
            word_start = chunk_start + at + gap.len();
        }
        chunk_start += chunk.valid().len() + chunk.invalid().len();
    }
    emit(&line[word_start..]);
}

/// Ten words, of which short ones are common and long ones rare, as in real text.
fn generated_line(number: u64) -> Vec<u8> {
    const SYLLABLES: [&[u8]; 8] = [b"ka", b"lo", b"mi", b"nu", b"pe", b"ra", b"si", b"to"];
    let mut line = Vec::new();
    for position in 0..10 {
        let bits = random(number, position);
        for syllable in 0..=bits.trailing_zeros().min(6) {
            line.extend(SYLLABLES[(bits >> (8 + 3 * syllable)) as usize % 8]);
        }
        line.push(b' ');
    }
    line
}

fn print(out: &mut dyn Write, ranking: &[(Vec<u8>, u64)]) -> io::Result<()> {
    for (word, count) in ranking {
        write!(out, "{count}\t")?;
        out.write_all(word)?;
        out.write_all(b"\n")?;
    }
    Ok(())
}
