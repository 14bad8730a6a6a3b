//! How far the simulator's model of a link is off: real runs over TCP, over what it predicts for them.
//!
//! Each real run first measures the link between its first two ranks. The simulation then has that link
//! between all its locations, and a core for each.

#![forbid(unsafe_code)]

use std::process::ExitCode;
use std::time::Duration;

use armi::sim::{Link, Simulation};
use armi::{Error, Group, Plain, Result, Runtime};
use armi_benches::{Bench, Kernel, Mode, Random, Side, Trial, Work};
use parking_lot::Mutex;

const KERNELS: &[Kernel] = &[
    kernel("fence", |bench| compare(bench, Work::each(FENCES, "fence"), fences)),
    kernel("all-to-all", |bench| compare(bench, Work::each(EXCHANGES, "exchange"), exchanges)),
    kernel("calls", |bench| compare(bench, Work::each(CALLS, "call"), random_calls)),
];
const FENCES: usize = 200;
const EXCHANGES: usize = 10;
const CALLS: usize = 1 << 20;

const fn kernel(name: &'static str, run: fn(&Bench<'_>) -> Result<()>) -> Kernel {
    Kernel::new(name, run).only_in(&[Mode::Tcp]).between_ranks()
}

#[derive(Clone, Copy)]
struct Measured {
    link: Link,
    /// The processor time of one call, which a simulation has to be told.
    call: Duration,
}

fn time_of_each(
    world: &Group,
    times: u32,
    mut work: impl FnMut() -> Result<()>,
) -> Result<Duration> {
    let start = world.now();
    (0..times).try_for_each(|_| work())?;
    Ok((world.now() - start) / times)
}

/// Only rank 0 gets a result.
fn measure(world: &Group) -> Result<Option<Measured>> {
    let (count, mebibyte) = (world.register(0_u64), vec![1_u8; 1 << 20]);
    let round_trip = || count.sync_rmi(1, |_, ()| (), ());
    let measure = || -> Result<Measured> {
        round_trip()?;
        let one_way = time_of_each(world, 200, round_trip)? / 2;
        let overhead = time_of_each(world, 200, || {
            count.async_rmi(1, |_, ()| (), ());
            world.flush();
            Ok(())
        })?;
        round_trip()?;
        let of_16_mib = time_of_each(world, 1, || {
            (0..16).for_each(|_| count.ref_rmi(1, |_, _| (), &mebibyte[..]));
            round_trip()
        })?;
        let of_1024_calls = time_of_each(world, 256, || {
            (0..1024).for_each(|amount| count.async_rmi(0, |sum, amount| *sum += amount, amount));
            world.poll().map(drop)
        })?;
        let link = Link::new(
            one_way.saturating_sub(overhead),
            f64::from(16 << 20) / of_16_mib.as_secs_f64(),
        );
        Ok(Measured { link: link.overhead(overhead), call: of_1024_calls / 1024 })
    };
    let measured = (world.rank() == 0).then(measure).transpose()?;
    world.fence().map(|()| measured)
}

/// A program gets the time of a call, and gives a digest of its result.
type Program = fn(&Group, Duration) -> Result<u64>;

fn fences(world: &Group, _: Duration) -> Result<u64> {
    (0..FENCES).try_for_each(|_| world.fence()).map(|()| 0)
}

/// Each member sends each 256 KiB.
fn exchanges(world: &Group, _: Duration) -> Result<u64> {
    let mut received = 0;
    for _ in 0..EXCHANGES {
        let blocks = world.all_to_all(vec![Plain(vec![1_u8; 256 << 10]); world.size()])?;
        received += blocks.iter().map(|block| block.len() as u64).sum::<u64>();
    }
    Ok(received)
}

fn random_calls(world: &Group, call: Duration) -> Result<u64> {
    let (sum, mut random) = (world.register(0_u64), Random::new(world.rank()));
    for _ in 0..CALLS / 256 {
        world.charge(256 * call);
        for _ in 0..256 {
            let (owner, amount) = random.entry(world.size(), 100);
            sum.async_rmi(owner, |sum, amount: u64| *sum += amount, amount.into());
        }
    }
    sum.into_inner()
}

fn timed(world: &Group, program: Program, call: Duration) -> Result<Trial> {
    world.barrier()?;
    let start = world.now();
    let digest = program(world, call)?;
    Ok(Trial::new(world.now() - start, digest))
}

fn compare(bench: &Bench<'_>, work: Work, program: Program) -> Result<()> {
    let latest = Mutex::new(None);
    let real = Side::armi(|world| {
        *latest.lock() = measure(world)?;
        timed(world, program, Duration::ZERO)
    });
    let predicted = Side::alone("simulated", || {
        let Measured { link, call } =
            latest.lock().ok_or_else(|| Error::other("no link is known"))?;
        let machine = Simulation::new(bench.ranks(), 0).nodes(|rank| rank).steady();
        let runtime = Runtime::simulation(machine.link_between_nodes(link));
        Ok(Trial::of_all(runtime.run(|world| timed(world, program, call))?))
    });
    bench.compare(work, real, [predicted])
}

fn main() -> ExitCode {
    armi_benches::run_family_on_any_ranks("links", KERNELS)
}
