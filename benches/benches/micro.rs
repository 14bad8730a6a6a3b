//! Microbenchmarks on two threads: `cargo bench -p armi-benches`.

use std::hint::black_box;
use std::time::{Duration, Instant};

use armi::{Group, Plain, Result, Runtime, Wire, codec};
use armi_benches::{Random, mix};
use criterion::{Bencher, Criterion, Throughput};
use pcontainers::PVector;

/// Times `run` on both locations, which is told how often to repeat its work. The slower counts.
fn on_two_threads(bencher: &mut Bencher<'_>, run: impl Fn(&Group, u64) -> Result<Duration> + Sync) {
    bencher.iter_custom(|repeats| {
        let times = Runtime::threads(2).run(|world| run(world, repeats));
        times.expect("the run succeeds").into_iter().fold(Duration::ZERO, Duration::max)
    });
}

fn timed(world: &Group, work: impl FnOnce() -> Result<()>) -> Result<Duration> {
    world.barrier()?;
    let start = Instant::now();
    work().map(|()| start.elapsed())
}

fn call(world: &Group, repeats: u64) -> Result<Duration> {
    let sum = world.register(0u64);
    let mut random = Random::new(world.rank());
    timed(world, || {
        for _ in 0..repeats {
            let (owner, value) = random.entry(world.size(), 100);
            sum.async_rmi(owner, |sum, value: u32| *sum += u64::from(value), value);
        }
        world.fence()
    })
}

fn round_trip(world: &Group, repeats: u64) -> Result<Duration> {
    let echo = world.register(());
    timed(world, || {
        for trip in (0..repeats).filter(|_| world.rank() == 0) {
            black_box(echo.sync_rmi(1, |(), value: u64| value, trip)?);
        }
        world.fence()
    })
}

fn fence(world: &Group, repeats: u64) -> Result<Duration> {
    timed(world, || (0..repeats).try_for_each(|_| world.fence()))
}

fn sort(world: &Group, repeats: u64) -> Result<Duration> {
    let once = |_| {
        let mut keys = PVector::from_fn(world, 1_000_000, |index| mix(index as u64))?;
        timed(world, || palgorithms::sort(&mut keys))
    };
    (0..repeats).map(once).sum()
}

fn pack_and_unpack<V: Wire>(criterion: &mut Criterion, name: &str, value: V) {
    let bytes = codec::to_bytes(&value).expect("the value packs");
    let mut group = criterion.benchmark_group(format!("codec/{name}"));
    group.throughput(Throughput::Bytes(bytes.len() as u64));
    let mut packed = Vec::new();
    group.bench_function("pack", |bencher| {
        bencher.iter(|| {
            packed.clear();
            codec::append(black_box(&mut packed), black_box(&value))
        });
    });
    group.bench_function("unpack", |bencher| {
        bencher.iter(|| codec::from_bytes::<V>(black_box(&bytes)));
    });
}

fn main() {
    let mut criterion = Criterion::default().configure_from_args();
    criterion.bench_function("call", |bencher| on_two_threads(bencher, call));
    criterion.bench_function("round trip", |bencher| on_two_threads(bencher, round_trip));
    criterion.bench_function("fence", |bencher| on_two_threads(bencher, fence));
    criterion.bench_function("sort a million", |bencher| on_two_threads(bencher, sort));
    let numbers: Vec<u64> = (0..1000).map(mix).collect();
    pack_and_unpack(&mut criterion, "tuple", (1u32, 2u64, 3f64));
    pack_and_unpack(
        &mut criterion,
        "strings",
        numbers.iter().map(u64::to_string).collect::<Vec<_>>(),
    );
    pack_and_unpack(&mut criterion, "numbers", numbers.clone());
    pack_and_unpack(&mut criterion, "plain numbers", Plain(numbers));
    criterion.final_summary();
}
