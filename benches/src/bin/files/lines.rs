//! The whole `sample_sort` process, its check included, against GNU sort.

use std::io::Write;
use std::process::Command;

use armi::Result;
use armi_benches::line_sorts::{
    MakeLine, generate, gnu_sort, letters, log_entry, sample_sort, time,
};
use armi_benches::{Bench, Mode, Scratch, Side, Work, beside_program, peak_bytes};

use crate::BYTES;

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

fn against_gnu_sort(bench: &Bench<'_>, make: MakeLine, replace: bool, target: f64) -> Result<()> {
    let (input, output) = (beside_program("lines.txt")?, beside_program("sorted.txt")?);
    let _input = bench.alone(|| generate(&input, bench.scaled(BYTES), make))?;
    let trial = |command: Command| {
        let output = match replace {
            true => Scratch::write(&output, |file| file.write_all(b"an earlier result\n"))?,
            false => Scratch(output.clone()),
        };
        time(command, output)
    };
    let ours = Side::alone("sample_sort", || trial(sample_sort(bench.mode(), &input, &output)?));
    let gnu = Side::alone("GNU sort", || trial(gnu_sort("50%", &input, &output)));
    bench.compare(Work::WHOLE, ours, [gnu.at_most_in(bench.mode(), target)])
}
