//! Random increments beside timely dataflow's `exchange`, on two threads.

#![forbid(unsafe_code)]

use std::cell::RefCell;
use std::process::ExitCode;
use std::rc::Rc;
use std::sync::{Arc, Barrier};
use std::time::Instant;

use armi::{Error, Result};
use armi_benches::increments::{IN_CACHE, IN_MEMORY, Increments, checksum};
use armi_benches::{Bench, Kernel, Mode, RANKS, Random, Side, Trial, Work};
use timely::dataflow::InputHandle;
use timely::dataflow::operators::{Exchange, Input, Inspect};

const MODES: &[Mode] = &[Mode::Mpi, Mode::Threads];

const KERNELS: &[Kernel] = &[
    Kernel::new("increments-in-cache", |bench| against_timely(bench, IN_CACHE)).only_in(MODES),
    Kernel::new("increments-256-mib", |bench| against_timely(bench, IN_MEMORY)).only_in(MODES),
];

fn against_timely(bench: &Bench<'_>, entries: u32) -> Result<()> {
    let work = Increments { count: bench.scaled(20_000_000), entries };
    let timely = bench.fastest([1 << 18, 1 << 15, 1 << 12].map(|batch| {
        Side::alone(format!("timely, stepped every {batch}"), move || on_timely(work, batch))
    }))?;
    bench.compare(Work::each(work.count, "call"), Side::armi(|world| work.on_armi(world)), [timely])
}

fn on_timely(work: Increments, batch: usize) -> Result<Trial> {
    let ready = Arc::new(Barrier::new(RANKS));
    let workers = timely::execute(timely::Config::process(RANKS), move |worker| {
        let table = Rc::new(RefCell::new(work.table()));
        let mut input = InputHandle::new();
        worker.dataflow::<u64, _, _>(|scope| {
            let table = table.clone();
            // A record is as small as armi's argument: the owner is in its lowest digit.
            let records = scope.input_from(&mut input).container::<Vec<u32>>();
            records.exchange(|&record| record.into()).inspect_core(move |event| {
                let Ok((_, records)) = event else { return };
                let mut table = table.borrow_mut();
                records.iter().for_each(|&record| table[record as usize / RANKS] += 1);
            });
        });
        let mut random = Random::new(worker.index());
        ready.wait();
        let start = Instant::now();
        for done in (0..work.count).step_by(batch) {
            for _ in 0..batch.min(work.count - done) {
                let (owner, index) = random.entry(RANKS, work.entries);
                input.send(index * RANKS as u32 + owner as u32);
            }
            worker.step();
        }
        drop(input);
        while worker.step() {}
        Trial::new(start.elapsed(), checksum(worker.index(), &table.borrow()))
    });
    let trials: Result<Vec<_>, _> = workers.map_err(Error::other)?.join().into_iter().collect();
    Ok(Trial::of_all(trials.map_err(Error::other)?))
}

fn main() -> ExitCode {
    armi_benches::run_family("peers", KERNELS)
}
