//! Whole programs, which the conformance suite starts and watches from outside. `SCENARIO` names the one to run.

mod between_runs;
mod call_order;
mod lossy;
mod machine;
mod signals;
mod unfenced;

use std::env;
use std::time::{Duration, Instant};

use armi::{Error, Group, Handle, Plain, Result};

fn main() -> Result<()> {
    let Ok(scenario) = env::var("SCENARIO") else { return Ok(()) };
    match scenario.as_str() {
        "census" => armi::run(census),
        "census twice" => armi::run(census).and_then(|()| armi::run(census)),
        "memory" => armi::run(machine::memory),
        "arrivals" => armi::run(arrivals),
        "traffic" => armi::run(traffic),
        "error" => armi::run(|world| last_rank_fails(world, error, Group::fence)),
        "panic" => armi::run(|world| last_rank_fails(world, panic, Group::fence)),
        "panic in a method" => {
            armi::run(|world| last_rank_fails(world, panic_in_a_method, Group::fence))
        }
        "error, and the others unwrap" => {
            armi::run(|world| last_rank_fails(world, error, unwrap_a_fence))
        }
        "error, and the others compute" => {
            armi::run(|world| last_rank_fails(world, error, compute_for_ever))
        }
        "panic, and the others compute" => {
            armi::run(|world| last_rank_fails(world, panic, compute_for_ever))
        }
        "anyhow" => armi::try_run(|world| no_lunch(world, Group::fence)),
        "anyhow, and the others compute" => {
            armi::try_run(|world| no_lunch(world, compute_for_ever))
        }
        "printing" => armi::run(printing),
        "stop" => armi::run(signals::stop),
        "signal after catching" => signals::signal_after(signals::no_stop),
        "signal after stopping" => signals::signal_after(signals::stop),
        "crash" => {
            armi::run(|world| last_rank_fails(world, |_| std::process::abort(), Group::fence))
        }
        "exit" => {
            armi::run(|world| last_rank_fails(world, |_| std::process::exit(0), Group::fence))
        }
        "error after a run" => error_after_a_run(),
        "error between runs" => between_runs::error(),
        "exit between runs" => between_runs::exit(),
        "mismatch" => armi::run(|world| last_rank_fails(world, Group::barrier, Group::fence)),
        "opposite orders" => armi::run(call_order::opposite_orders),
        "lines of their own" => armi::run(call_order::lines_of_their_own),
        "early reads" => armi::run(unfenced::early_reads),
        "early read and panic" => armi::run(unfenced::early_read_and_panic),
        "correct reads" => armi::run(unfenced::correct_reads),
        "deadlock" => armi::run(deadlock),
        "lossy types" => armi::run(lossy::lossy_types),
        "faithful types" => armi::run(lossy::faithful_types),
        "idle" => armi::run(idle),
        "flood" => armi::run(flood),
        "send and compute" => armi::run(send_and_compute),
        "huge" => armi::run(huge),
        #[cfg(feature = "mpi")]
        "own communicator" => own_communicator(),
        _ => panic!("no scenario is called {scenario:?}"),
    }
}

fn number(variable: &str) -> u64 {
    env::var(variable).unwrap().parse().unwrap()
}

fn report(world: &Group, line: impl std::fmt::Display) -> Result<()> {
    if world.rank() == 0 {
        println!("{line}");
    }
    Ok(())
}

fn census(world: &Group) -> Result<()> {
    let distinct = |mut values: Vec<usize>| {
        values.sort_unstable();
        values.dedup();
        values.len()
    };
    let processes = distinct(world.all_gather(std::process::id() as usize)?);
    let nodes = distinct(world.all_gather(world.node())?);
    report(
        world,
        format_args!("{} locations in {processes} processes on {nodes} nodes", world.size()),
    )
}

/// The sender makes no progress after its flush, and learns through a file that the call has run.
fn send_and_compute(world: &Group) -> Result<()> {
    let (piece, sign) = (world.register(()), env::var("SIGN").unwrap());
    world.barrier()?;
    if world.rank() == 0 {
        // More than MPI sends over TCP before it has heard from the receiver.
        let bytes = vec![0u8; 128 << 10];
        piece.slice_rmi(
            1,
            |(), sign: String, _| std::fs::write(sign, "").unwrap(),
            sign.clone(),
            &bytes,
        );
        world.flush();
        let began = Instant::now();
        while !std::fs::exists(&sign)? {
            assert!(began.elapsed() < Duration::from_secs(30), "the call waits for its sender");
            std::thread::sleep(Duration::from_millis(1));
        }
    }
    world.fence()
}

fn arrivals(world: &Group) -> Result<()> {
    let order = world.register(Vec::new());
    for _ in 0..3 {
        order.sync_rmi(0, Vec::push, world.rank())?;
    }
    report(world, format_args!("{:?} at {:?}", order.into_inner()?, world.now()))
}

fn tally(total: &mut u64, amount: u64) {
    *total += amount;
}

fn traffic(world: &Group) -> Result<()> {
    let total = world.register(0);
    for _ in 0..number("ROUNDS") {
        let _span = world.span("a \"round\"");
        (0..100).for_each(|_| total.async_rmi((world.rank() + 1) % world.size(), tally, 1));
        world.fence()?;
    }
    Ok(())
}

type Part = fn(&Group) -> Result<()>;

fn last_rank_fails(world: &Group, failure: Part, others: Part) -> Result<()> {
    world.barrier()?;
    if world.rank() == world.size() - 1 { failure(world) } else { others(world) }
}

/// The other processes exit with 0, and wait for the last one to do so too.
fn error_after_a_run() -> Result<()> {
    let is_last = armi::Runtime::from_env()?.run(|world| Ok(world.rank() == world.size() - 1))?;
    if is_last.contains(&true) { Err(Error::other("out of cheese")) } else { Ok(()) }
}

fn error(_: &Group) -> Result<()> {
    Err(Error::other("out of cheese"))
}

fn no_lunch(world: &Group, others: Part) -> anyhow::Result<()> {
    use anyhow::Context;
    last_rank_fails(world, error, others)
        .context("cannot open the fridge")
        .context("cannot make lunch")
}

/// The lines are longer than what a pipe or a launcher passes on in one piece.
fn printing(world: &Group) -> Result<()> {
    let rank = world.rank();
    world.println_once("first")?;
    let lines = format!("{}\nend of {rank}", rank.to_string().repeat(100_000));
    world.println_in_order(match rank {
        1 => String::new(),
        2 => lines + "\n",
        _ => lines,
    })?;
    world.println_once("last")?;
    world.eprintln_once("note")?;
    world.eprintln_in_order(format_args!("note {rank}"))
}

fn panic(_: &Group) -> Result<()> {
    panic!("out of cheese")
}

fn panic_in_a_method(world: &Group) -> Result<()> {
    world.register(()).sync_rmi(world.rank(), |(), ()| -> () { panic!("out of cheese") }, ())
}

fn unwrap_a_fence(world: &Group) -> Result<()> {
    world.fence().unwrap();
    Ok(())
}

fn compute_for_ever(_: &Group) -> Result<()> {
    loop {
        std::thread::sleep(Duration::from_secs(1));
    }
}

fn deadlock(world: &Group) -> Result<()> {
    world.barrier()?;
    let start = Instant::now();
    let outcome = world.wait();
    report(world, start.elapsed().as_millis())?;
    outcome
}

/// Prints the share of a wait, in percent, that the busiest process spent on a core.
fn idle(world: &Group) -> Result<()> {
    fn hundredths_of_a_second_on_a_core() -> Result<u64> {
        let stat = std::fs::read_to_string("/proc/self/stat")?;
        let after_name = stat.rsplit_once(')').unwrap().1;
        after_name.split_whitespace().skip(11).take(2).map(|ticks| Ok(ticks.parse::<u64>()?)).sum()
    }
    world.barrier()?;
    let before = hundredths_of_a_second_on_a_core()?;
    world.wait_timeout(Duration::from_secs(1))?;
    report(world, world.all_reduce(hundredths_of_a_second_on_a_core()? - before, u64::max)?)
}

/// Rank 0 floods rank 2, which sleeps, by way of rank 1. Prints the largest peak memory of a process, in KiB.
fn flood(world: &Group) -> Result<()> {
    type Payload = [u64; 8];
    let total = world.register(0);
    let relay = world.register(total.handle());
    let forward = |total: &mut Handle<u64>, payload| {
        total.async_rmi(2, |total, payload: Payload| *total += payload[0], payload)
    };
    match world.rank() {
        0 => (0..number("CALLS")).for_each(|_| relay.async_rmi(1, forward, [1; 8])),
        2 => std::thread::sleep(Duration::from_millis(700)),
        _ => {}
    }
    world.fence()?;
    let calls_run = *total.local();
    assert_eq!(world.all_reduce(calls_run, u64::max)?, number("CALLS"));
    let status = std::fs::read_to_string("/proc/self/status")?;
    let peak: u64 =
        status.split_once("VmHWM:").unwrap().1.split_whitespace().next().unwrap().parse()?;
    report(world, world.all_reduce(peak, u64::max)?)
}

/// An argument, and then a reply, that no `i32` can count.
fn huge(world: &Group) -> Result<()> {
    const WORDS: u64 = (1 << 28) + 1000;
    let make = || Plain(Vec::from_iter(0..WORDS));
    fn is_whole(words: Plain<u64>) -> bool {
        words.0.into_iter().eq(0..WORDS)
    }
    let object = world.register(());
    if world.rank() == 0 {
        assert!(object.sync_rmi(1, |(), words| is_whole(words), make())?);
        assert!(is_whole(object.sync_rmi(1, move |(), ()| make(), ())?));
    }
    report(world, "both arrived")
}

/// An MPI application runs armi on half of its ranks at a time, with a message of its own in flight.
#[cfg(feature = "mpi")]
fn own_communicator() -> Result<()> {
    use mpi::topology::Color;
    use mpi::traits::{Communicator, Destination, Source};

    let universe = mpi::initialize().unwrap();
    let everyone = universe.world();
    let half = everyone.split_by_color(Color::with_value(everyone.rank() % 2)).unwrap();
    let own_rank = everyone.rank();
    let (next, previous) =
        ((half.rank() + 1) % half.size(), (half.rank() + half.size() - 1) % half.size());
    mpi::request::scope(|scope| -> Result<()> {
        let in_flight = half.process_at_rank(next).immediate_send(scope, &77u8);
        let members = Vec::from_iter((own_rank % 2..everyone.size()).step_by(2));
        let gathered =
            armi::Runtime::from_communicator(&half).run(|world| world.all_gather(own_rank))?;
        assert_eq!(gathered, std::slice::from_ref(&members));
        let gathered = armi::Runtime::from_communicator(&half).run_here(|world| {
            assert_eq!(world.rank(), half.rank() as usize);
            let nested = armi::Runtime::from_communicator(&half).run(|_| Ok(())).unwrap_err();
            assert!(nested.to_string().contains("pass the `Group` on"));
            world.all_gather(own_rank)
        })?;
        assert_eq!(gathered, members);
        assert_eq!(half.process_at_rank(previous).receive::<u8>().0, 77);
        in_flight.wait();
        Ok(())
    })?;
    println!("the application goes on");
    Ok(())
}
