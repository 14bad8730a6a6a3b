//! The whole `sample_sort` process, its check included, against GNU sort.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use armi::{Error, Result};
use armi_benches::{
    Bench, Mode, Random, Scratch, Side, Trial, Work, beside_program, example, output_of,
    outside_program,
};
use xxhash_rust::xxh3::Xxh3;

use crate::BYTES;

type MakeLine = fn(&mut Random, &mut Vec<u8>) -> io::Result<()>;

pub fn random(bench: &Bench<'_>) -> Result<()> {
    against_gnu_sort(bench, letters, false, 0.25)
}

pub fn shared_prefix(bench: &Bench<'_>) -> Result<()> {
    against_gnu_sort(bench, log_entry, false, 0.5)
}

/// The output exists already, so `sample_sort` waits for the disk before it lets go of the old one.
pub fn replacing(bench: &Bench<'_>) -> Result<()> {
    against_gnu_sort(bench, letters, true, 0.25)
}

pub fn memory(bench: &Bench<'_>) -> Result<()> {
    let bytes = bench.scaled(BYTES);
    let path = beside_program("lines.txt")?;
    let _input = bench.alone(|| generate(&path, bytes, letters))?;
    bench.measure("the file's size", 2.5, |world| {
        if world.rank() > 0 {
            return Ok(0.0);
        }
        let output = Scratch(beside_program("sorted.txt")?);
        Ok(peak_bytes(sample_sort(Mode::Threads, &path, &output.0)?)? / bytes as f64)
    })
}

/// 30 to 68 letters.
fn letters(random: &mut Random, line: &mut Vec<u8>) -> io::Result<()> {
    let len = 30 + random.bits() % 39;
    line.extend((0..len).map(|_| b'a' + (random.bits() % 26) as u8));
    Ok(())
}

/// The first 22 bytes are the same in all, and the digits after them tell little apart.
fn log_entry(random: &mut Random, line: &mut Vec<u8>) -> io::Result<()> {
    let mut below = |limit: u64| random.bits() % limit;
    let level = ["INFO", "INFO", "WARN", "DEBUG"][below(4) as usize];
    let (hour, minute, second, milli) = (below(24), below(60), below(60), below(1000));
    write!(line, "web-server 2024-03-15T{hour:02}:{minute:02}:{second:02}.{milli:03}Z")?;
    write!(line, " {level} id={}", below(100_000))
}

fn generate(path: &Path, bytes: usize, make_line: MakeLine) -> Result<Scratch> {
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

fn against_gnu_sort(bench: &Bench<'_>, make: MakeLine, replace: bool, target: f64) -> Result<()> {
    let (input, output) = (beside_program("lines.txt")?, beside_program("sorted.txt")?);
    let _input = bench.alone(|| generate(&input, bench.scaled(BYTES), make))?;
    let trial = |mut command: Command| {
        let output = match replace {
            true => Scratch::write(&output, |file| file.write_all(b"an earlier result\n"))?,
            false => Scratch(output.clone()),
        };
        let start = Instant::now();
        output_of(&mut command)?;
        Ok(Trial::new(start.elapsed(), hash(&output.0)?))
    };
    let ours = Side::alone("sample_sort", || trial(sample_sort(bench.mode(), &input, &output)?));
    let gnu = Side::alone("GNU sort", || {
        let mut sort = outside_program("sort");
        sort.env("LC_ALL", "C").args(["--parallel=2", "-S", "50%", "-o"]).args([&output, &input]);
        trial(sort)
    });
    bench.compare(Work::WHOLE, ours, [gnu.at_most_in(bench.mode(), target)])
}

fn sample_sort(mode: Mode, input: &Path, output: &Path) -> Result<Command> {
    let program = example("sample_sort")?;
    let mut command =
        outside_program(if mode == Mode::Threads { &program } else { Path::new("mpirun") });
    match mode {
        Mode::Threads => command.env("ARMI_THREADS", "2"),
        _ => command.args(["--allow-run-as-root", "-n", "2"]).arg(&program),
    };
    command.arg("--input").arg(input).arg("--output").arg(output);
    Ok(command)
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

/// The most memory that the process has had resident, by the kernel's own high-water mark.
fn peak_bytes(mut command: Command) -> Result<f64> {
    let mut child = command.stderr(Stdio::null()).spawn()?;
    let mut peak = None;
    let status = loop {
        let report = fs::read_to_string(format!("/proc/{}/status", child.id()))?;
        if let Some(mark) = report.lines().find_map(|line| line.strip_prefix("VmHWM:")) {
            peak = Some(1024.0 * mark.trim_end_matches("kB").trim().parse::<f64>()?);
        }
        match child.try_wait()? {
            Some(status) => break status,
            None => std::thread::sleep(Duration::from_millis(1)),
        }
    };
    peak.filter(|_| status.success()).ok_or_else(|| Error::other(format!("{command:?}: {status}")))
}
