//! Files of lines, and the two programs that are timed on them: `sample_sort` and GNU sort.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use armi::Result;
use xxhash_rust::xxh3::Xxh3;

use crate::{Mode, Random, Scratch, Trial, example_on_two, output_of, outside_program};

/// Adds a random line, without its newline.
pub type MakeLine = fn(&mut Random, &mut Vec<u8>) -> io::Result<()>;

/// 30 to 68 letters.
pub fn letters(random: &mut Random, line: &mut Vec<u8>) -> io::Result<()> {
    let len = 30 + random.bits() % 39;
    line.extend((0..len).map(|_| b'a' + (random.bits() % 26) as u8));
    Ok(())
}

/// The first 22 bytes are the same in all, and the digits after them tell little apart.
pub fn log_entry(random: &mut Random, line: &mut Vec<u8>) -> io::Result<()> {
    let mut below = |limit: u64| random.bits() % limit;
    let level = ["INFO", "INFO", "WARN", "DEBUG"][below(4) as usize];
    let (hour, minute, second, milli) = (below(24), below(60), below(60), below(1000));
    write!(line, "web-server 2024-03-15T{hour:02}:{minute:02}:{second:02}.{milli:03}Z")?;
    write!(line, " {level} id={}", below(100_000))
}

/// Writes a file of at least this many `bytes`.
pub fn generate(path: &Path, bytes: usize, make_line: MakeLine) -> Result<Scratch> {
    Scratch::write(path, |file| {
        let (mut random, mut line, mut written) = (Random::new(0), Vec::new(), 0);
        while written < bytes {
            line.clear();
            make_line(&mut random, &mut line)?;
            line.push(b'\n');
            file.write_all(&line)?;
            written += line.len();
        }
        Ok(())
    })
}

/// The example on two locations.
pub fn sample_sort(mode: Mode, input: &Path, output: &Path) -> Result<Command> {
    let mut command = example_on_two("sample_sort", mode)?;
    command.arg("--input").arg(input).arg("--output").arg(output);
    Ok(command)
}

/// GNU sort on two threads, with this size for its buffer.
pub fn gnu_sort(buffer: &str, input: &Path, output: &Path) -> Command {
    let mut sort = outside_program("sort");
    sort.env("LC_ALL", "C").args(["--parallel=2", "-S", buffer, "-o"]).args([output, input]);
    sort
}

/// Times the whole process. The answer is a hash of its `output`, which is then deleted.
pub fn time(mut command: Command, output: Scratch) -> Result<Trial> {
    let start = Instant::now();
    output_of(&mut command)?;
    Ok(Trial::new(start.elapsed(), hash(&output.0)?))
}

fn hash(path: &Path) -> Result<u64> {
    let mut file = BufReader::with_capacity(1 << 18, File::open(path)?);
    let mut hash = Xxh3::new();
    while let bytes @ [_, ..] = file.fill_buf()? {
        hash.update(bytes);
        let len = bytes.len();
        file.consume(len);
    }
    Ok(hash.digest())
}
