//! The whole `graph pagerank` process on a text file, beside a serial program that does the same.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use armi::{Error, Result};
use armi_benches::{
    Bench, Scratch, Side, Trial, Work, beside_program, example_on_two, output_of, peak_bytes,
};

use crate::Input;
use crate::pagerank::{DAMPING, ITERATIONS, digest, sum};

pub fn compare(bench: &Bench<'_>) -> Result<()> {
    with_file(bench, |input, output, _| {
        let timed = |run: &dyn Fn() -> Result<()>| {
            let (output, start) = (Scratch(output.to_owned()), Instant::now());
            run()?;
            Ok(Trial::new(start.elapsed(), digest_of_file(&output.0)?))
        };
        let ours = Side::alone("graph", || {
            timed(&|| output_of(&mut graph(bench, input, output)?).map(drop))
        });
        let serial = Side::alone("serial program", || timed(&|| serial(input, output)));
        bench.compare(Work::WHOLE, ours, [serial.at_most(0.7)])
    })
}

/// The peaks of all processes, the launcher's included, added up.
pub fn memory(bench: &Bench<'_>) -> Result<()> {
    with_file(bench, |input, output, edges| {
        let _output = Scratch(output.to_owned());
        let peak = bench.alone(|| peak_bytes(graph(bench, input, output)?))?;
        bench.measure("a byte for each edge", 28.0, |world| {
            Ok(world.broadcast(0, peak)? / edges as f64)
        })
    })
}

/// `run` is given the input's and the output's path, and the number of edges.
fn with_file(bench: &Bench<'_>, run: impl FnOnce(&Path, &Path, usize) -> Result<()>) -> Result<()> {
    let (path, rmat) = (beside_program("edges.txt")?, Input::rmat(bench)?);
    let _input = bench.alone(|| {
        let mut edges = (0..rmat.edge_count()).map(|index| rmat.edge(index));
        Scratch::write(&path, |file| edges.try_for_each(|(u, v)| writeln!(file, "{u} {v}")))
    })?;
    run(&path, &beside_program("ranks.txt")?, rmat.edge_count())
}

fn graph(bench: &Bench<'_>, input: &Path, output: &Path) -> Result<Command> {
    let mut command = example_on_two("graph", bench.mode())?;
    command.arg("pagerank").arg("--input").arg(input).arg("--output").arg(output);
    Ok(command)
}

fn digest_of_file(path: &Path) -> Result<f64> {
    let text = fs::read_to_string(path)?;
    let parse = |line: &str| {
        let (id, rank) = line.split_once(' ')?;
        Some((id.parse().ok()?, rank.parse().ok()?))
    };
    let ranks: Option<Vec<_>> = text.lines().map(parse).collect();
    Ok(digest(ranks.ok_or_else(|| Error::other("a line is not a vertex and a rank"))?.into_iter()))
}

/// It knows that ids are small, that a line is two of them, and that it needs only incoming rows.
fn serial(input: &Path, output: &Path) -> Result<()> {
    let edges = parse(input)?;
    let len = edges.as_flattened().iter().max().map_or(0, |&most| most as usize + 1);
    let (starts, sources) = incoming_rows(edges, len);
    let row = |id: usize| &sources[starts[id] as usize..starts[id + 1] as usize];
    let mut degrees = vec![0_u32; len];
    sources.iter().for_each(|&source| degrees[source as usize] += 1);
    let ids = Vec::from_iter((0..len).filter(|&id| degrees[id] > 0 || !row(id).is_empty()));

    let vertices = ids.len() as f64;
    let (mut ranks, mut shares) = (vec![1.0 / vertices; ids.len()], vec![0.0; len]);
    for _ in 0..ITERATIONS {
        let mut dangling = 0.0;
        for (&id, rank) in ids.iter().zip(&ranks) {
            shares[id] = rank / f64::from(degrees[id].max(1));
            dangling += if degrees[id] == 0 { *rank } else { 0.0 };
        }
        let base = (1.0 - DAMPING + DAMPING * dangling) / vertices;
        ids.iter()
            .zip(&mut ranks)
            .for_each(|(&id, rank)| *rank = base + DAMPING * sum(row(id), &shares));
    }

    let mut text = Vec::new();
    for (&id, &rank) in ids.iter().zip(&ranks) {
        text.extend_from_slice(itoa::Buffer::new().format(id).as_bytes());
        text.push(b' ');
        text.extend_from_slice(ryu::Buffer::new().format(rank).as_bytes());
        text.push(b'\n');
    }
    Ok(fs::write(output, text)?)
}

fn parse(path: &Path) -> Result<Vec<[u32; 2]>> {
    let mut file = BufReader::with_capacity(1 << 18, File::open(path)?);
    let (mut edges, mut source, mut number) = (Vec::new(), 0, 0);
    while let bytes @ [_, ..] = file.fill_buf()? {
        for &byte in bytes {
            match byte {
                b'0'.. => number = 10 * number + u32::from(byte - b'0'),
                b' ' => source = std::mem::take(&mut number),
                _ => edges.push([source, std::mem::take(&mut number)]),
            }
        }
        let len = bytes.len();
        file.consume(len);
    }
    Ok(edges)
}

/// Sorted, and without repeats.
fn incoming_rows(edges: Vec<[u32; 2]>, len: usize) -> (Vec<u32>, Vec<u32>) {
    let mut ends = vec![0_u32; len + 1];
    edges.iter().for_each(|&[_, target]| ends[target as usize + 1] += 1);
    (0..len).for_each(|id| ends[id + 1] += ends[id]);
    let mut sources = vec![0; edges.len()];
    for [source, target] in edges {
        sources[ends[target as usize] as usize] = source;
        ends[target as usize] += 1;
    }
    let (mut starts, mut start, mut kept) = (vec![0], 0, 0);
    for &end in &ends[..len] {
        sources[start..end as usize].sort_unstable();
        let mut last = None;
        for at in start..end as usize {
            let source = sources[at];
            sources[kept] = source;
            kept += usize::from(last.replace(source) != Some(source));
        }
        start = end as usize;
        starts.push(kept as u32);
    }
    sources.truncate(kept);
    (starts, sources)
}
