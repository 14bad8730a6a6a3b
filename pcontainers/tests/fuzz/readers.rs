//! Mutated text and `.npy` files. Each must also give the same on one location and on several.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::ops::Range;
use std::path::Path;

use armi::{Group, Result};
use pcontainers::PVector;
use pcontainers::io::{self, Csv, Decimal, GraphPart, Number};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use testkit::fuzz::Fuzzer;

use crate::read_within_bounds;

crate::quick_and_slow!(80, 3000: lines, integers, decimals, csv_structs, csv_rows, csv_maps,
    edge_lists, named_edge_lists, adjacency_lists, named_adjacency_lists, dimacs, metis,
    real_matrices, integer_matrices, arrays);

#[rustfmt::skip]
const WORDS: &[&str] = &[
    "\n", "\r", "\r\n", "\n\n", " ", "\t", ",", ";", ":", "\"", "\"\"", "'", "#", "%", " # ", "\0",
    "\u{feff}", "\u{a0}", "é", "sep=;\n", "-", "+", ".", "e", "0", "1", "7 ", "1,5", "1,234", "nan",
    "inf", "1e400", "1e-999999999999999999999999999999999999999999", "4294967297",
    "18446744073709551615", "18446744073709551616", "-9223372036854775808", "symmetric",
    "skew-symmetric", "array", "pattern", "weight", "True", "(", ")", "'>f4'", "'|b1'",
];

fn texts(samples: &[&str]) -> Fuzzer {
    Fuzzer::new(samples.iter().copied(), WORDS)
}

/// Long inputs take a second each in a debug build.
fn stretching(fuzzer: Fuzzer) -> Fuzzer {
    if cfg!(debug_assertions) { fuzzer } else { fuzzer.stretching(100) }
}

/// As text, in which NaN equals itself.
fn shown(items: impl IntoIterator<Item: Debug>) -> Vec<String> {
    items.into_iter().map(|item| format!("{item:?}")).collect()
}

fn fuzz<R>(
    fuzzer: Fuzzer,
    seeds: Range<u64>,
    read: impl Fn(&Group, &Path) -> Result<R> + Sync,
    parts: impl Fn(R) -> Vec<String> + Sync,
) {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("input");
    fuzzer.run(seeds, |bytes, dice| {
        std::fs::write(&path, bytes).unwrap();
        let [alone, shared] = [1, dice.pick(&[2, 3, 5, 8])]
            .map(|locations| read_within_bounds(&path, locations, &read, &parts));
        assert!(
            alone == shared,
            "the number of locations matters: {:?}",
            (alone.err(), shared.err())
        );
        alone.is_ok()
    });
}

fn lines(seeds: Range<u64>) {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("input");
    stretching(texts(&["one\n\ntwo\r\nthree"])).run(seeds, |bytes, dice| {
        std::fs::write(&path, bytes).unwrap();
        let read = |world: &Group, path: &Path| io::read_lines(world, path);
        let text =
            |lines: io::Lines| lines.local().flat_map(|line| [line, b"\n"].concat()).collect();
        let found: Vec<u8> = read_within_bounds(&path, 1 + dice.below(5), read, text).unwrap();
        let is_whole = bytes.last().is_none_or(|&last| last == b'\n');
        assert!(found == [bytes, if is_whole { b"" } else { b"\n" }].concat());
        is_whole
    });
}

fn numbers<T: Number + Debug>(seeds: Range<u64>, sample: &str) {
    let read = |world: &Group, path: &Path| io::read_numbers::<T>(world, path);
    fuzz(stretching(texts(&[sample])), seeds, read, |all: PVector<T>| shown(all.local().iter()));
}

fn integers(seeds: Range<u64>) {
    numbers::<i64>(seeds, "# counts\n1\n-20\r\n 3.0e2 \n\n\"123456789012\";\n4");
}

fn decimals(seeds: Range<u64>) {
    numbers::<Decimal>(seeds, "0.5\n-1e-7 % small\ninf\n12345678901234567890.250\n");
}

fn csv<T: DeserializeOwned + Debug>(fuzzer: Fuzzer, seeds: Range<u64>) {
    fuzz(fuzzer, seeds, |world, path| Csv::new().read_local::<T>(world, path), shown);
}

const SALES: &[&str] = &[
    "item,price,count,paid\ntea,2.5,3,true\n\"6\"\" nail,\nlong\",0.125,,FALSE\n# end\n",
    "sep=;\r\n# Paid;Item;Price\r\ntrue;\"'=a\";2,5\r\nfalse; b ;1e3\r\n;;\r\n",
    "a\t1\t2\ttrue\rb\t3\t4\tfalse\r",
];

fn csv_structs(seeds: Range<u64>) {
    #[derive(Debug, Deserialize)]
    #[expect(dead_code, reason = "the fields are only shown")]
    struct Sale {
        item: String,
        price: f64,
        count: Option<u8>,
        paid: bool,
    }
    csv::<Sale>(stretching(texts(SALES)), seeds);
}

fn csv_rows(seeds: Range<u64>) {
    let samples = ["x;y;z\n1,5;2,5;\n3;\"4\";5\n", "1,2,3.5,4\n", "1\n2\n"];
    csv::<Vec<Option<f32>>>(stretching(texts(&samples)), seeds);
}

/// Not stretched: a map has the names again in every row.
fn csv_maps(seeds: Range<u64>) {
    csv::<BTreeMap<String, String>>(texts(SALES), seeds);
}

fn edge_lists(seeds: Range<u64>) {
    let samples =
        ["# roads\n1 2\n2 30\n30 1\n", "weight;to;from\n0,5;1;2\n7;2;3\n", "1,2,.5,9\r\n"];
    let read = |world: &Group, path: &Path| io::read_edge_list(world, path);
    fuzz(stretching(texts(&samples)), seeds, read, |part| shown(part.edges));
}

fn adjacency_lists(seeds: Range<u64>) {
    let samples = ["1 2 3\n2\n3 1\n", "vertex: others\n1: 2, 3\r\n2 : 1\r\n"];
    let read = |world: &Group, path: &Path| io::read_adjacency_list(world, path);
    fuzz(stretching(texts(&samples)), seeds, read, |part: GraphPart| shown(part.edges));
}

/// Fuzzes a reader that hands its records to a closure.
fn fuzz_streaming(
    samples: &[&str],
    seeds: Range<u64>,
    read: fn(&Group, &Path, &mut Vec<String>) -> Result<()>,
) {
    let read = |world: &Group, path: &Path| {
        let mut records = Vec::new();
        read(world, path, &mut records).map(|()| records)
    };
    fuzz(stretching(texts(samples)), seeds, read, |records| records);
}

fn named_edge_lists(seeds: Range<u64>) {
    let samples = [
        "# map\nann bo\n\"b c\" é\n",
        ",from,to,weight\n0,\"a,\"\"b\",c,1.5\n1,#d,e,2\r\n",
        "a b {'weight': 2}\n",
    ];
    fuzz_streaming(&samples, seeds, |world, path, all| {
        io::EdgeList::new()
            .for_each_named(world, path, |u, v, weight| all.push(format!("{u:?} {v:?} {weight}")))
            .map(drop)
    });
}

fn named_adjacency_lists(seeds: Range<u64>) {
    fuzz_streaming(&["a b \"c d\"\nb\n", "a: b, c\r\né:\r\n"], seeds, |world, path, all| {
        io::for_each_named_adjacency(world, path, |vertex, others| {
            all.push(format!("{vertex:?} {others:?}"))
        })
        .map(drop)
    });
}

fn dimacs(seeds: Range<u64>) {
    fuzz_streaming(
        &["c map\np sp 70 2\na 1 2 7\nc more\na 3 1 0.5\n", "p edge 9 1\r\ne 1 2\r\n"],
        seeds,
        |world, path, all| {
            io::for_each_dimacs_edge(world, path, |edge| all.push(format!("{edge:?}"))).map(drop)
        },
    );
}

fn metis(seeds: Range<u64>) {
    let samples = [
        "% a mesh, with some words before it\n4 2\n2 \n1  3\n2\n\n",
        "2 1 111 2\n3 4 5 2 9\n% more of them\n3 4 5 1 9\n",
    ];
    fuzz_streaming(&samples, seeds, |world, path, all| {
        io::for_each_metis(world, path, |_| (), |edge| all.push(format!("{edge:?}"))).map(drop)
    });
}

fn matrices<T: Number + Debug>(seeds: Range<u64>) {
    let samples = [
        "%%MatrixMarket matrix coordinate real general\n% c\n3 4 4\n1 1 4\n2 1 5e1\n3 4 -1\n1 2 7\n",
        "%%MatrixMarket matrix coordinate pattern symmetric\n3 3 3\n1 1\n2 1\n3 2\n",
        "%%MatrixMarket matrix array integer skew-symmetric\n4 4\n1\n2\n3\n4\n5\n-6\n",
        "%%MatrixMarket matrix array real general\n2 3\n1\n2\n3\n4\n5\n6\n",
    ];
    let read = |world: &Group, path: &Path| {
        // The mirror images come in an order that depends on the number of locations.
        io::read_matrix_market::<T>(world, path)?;
        io::read_matrix_market_stored::<T>(world, path)
    };
    fuzz(stretching(texts(&samples)), seeds, read, |io::MatrixPart { header, entries, .. }| {
        assert!(entries.iter().all(|at| at.row < header.rows && at.column < header.columns));
        shown(entries)
    });
}

fn real_matrices(seeds: Range<u64>) {
    matrices::<f64>(seeds);
}

fn integer_matrices(seeds: Range<u64>) {
    matrices::<i64>(seeds);
}

pub fn npy(descr: &str, fortran_order: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let text =
        format!("{{'descr': '{descr}', 'fortran_order': {fortran_order}, 'shape': {shape}}}");
    [b"\x93NUMPY\x02\0", &(text.len() as u32).to_le_bytes()[..], text.as_bytes(), data].concat()
}

fn arrays(seeds: Range<u64>) {
    let samples = [
        npy("<f8", "False", "(6,)", &[1.5_f64.to_le_bytes(); 6].concat()),
        npy(">i2", "True", "(2, 3, 4)", &Vec::from_iter(0..48)),
        npy("|b1", "True", "(3, 0, 9999999999)", &[]),
    ];
    let read = |world: &Group, path: &Path| io::read_npy::<f32>(world, path);
    let fuzzer = stretching(Fuzzer::new(samples, WORDS));
    fuzz(fuzzer, seeds, read, |array| shown(array.values.local().iter()));
}
