//! The program that is killed. It checks all that it receives, and prints one answer.

use std::io::Write;
use std::sync::Arc;
use std::time::Duration;

use armi::stream::{Concat, FrontEnd, Network, Tree};
use armi::task::{self, Tasks};
use armi::{Group, Handle, Object, Plain, Result};

use super::diary::Diary;

const ROUNDS: u64 = 2;
/// A flood is this many pages of 256 KiB from each rank, several times its budget.
const PAGES: u64 = 12;
const PAGE_WORDS: usize = 32 << 10;
pub const BUDGET: &str = "1M";
const TASKS: u64 = 150;

pub const RECOVERY: &str = "recovery";

pub fn answer() -> String {
    format!("the answer is {} tasks and {} pages", ROUNDS * TASKS, ROUNDS * PAGES)
}

pub fn main() -> Result<()> {
    let diary = Arc::new(Diary::of_this_process()?);
    diary.enter("start-up of MPI");
    // An empty run first, because MPI's own start-up is so long that few kills would fall after it.
    armi::run(|_| Ok(()))?;
    diary.enter("start-up of a run");
    armi::run(|world| work(world, &diary))?;
    diary.enter("exit");
    std::thread::sleep(Duration::from_millis(5));
    Ok(())
}

fn page(number: u64) -> Plain<u64> {
    Plain(vec![number; PAGE_WORDS])
}

fn is_page(page: &Plain<u64>, number: u64) -> bool {
    page.0 == self::page(number).0
}

/// Each rank sends pages to the next, whose method forwards them to the one after that.
struct Relay {
    group: Group,
    arrived: Object<u64>,
    forwarder: Object<(Handle<u64>, usize)>,
}

impl Relay {
    fn new(group: &Group) -> Self {
        let arrived = group.register(0);
        let forwarder = group.register((arrived.handle(), (group.rank() + 1) % group.size()));
        Self { group: group.clone(), arrived, forwarder }
    }

    fn flood(&self, first: u64) {
        let forward = |(arrived, next): &mut (Handle<u64>, usize), page: Plain<u64>| {
            let arrive = |arrived: &mut u64, page| {
                assert!(is_page(&page, *arrived), "page {arrived} is damaged or out of order");
                *arrived += 1;
            };
            arrived.async_rmi(*next, arrive, page);
        };
        let next = (self.group.rank() + 1) % self.group.size();
        (first..first + PAGES)
            .for_each(|number| self.forwarder.async_rmi(next, forward, page(number)));
    }

    /// In a tolerant group, pages that are lost between survivors make this a deadlock.
    fn wait_for(&self, pages: u64) -> Result<()> {
        let (rank, size) = (self.group.rank(), self.group.size());
        let is_cut = || (1..=2).any(|back| self.group.is_lost((rank + size - back) % size));
        self.group.wait_until(|| *self.arrived.local() >= pages || is_cut())
    }
}

/// Counts a tree of tasks, each of which carries some data.
fn count(tasks: &Tasks, (nodes, load): (u64, Plain<u8>)) -> Result<u64> {
    let sizes = [(nodes - 1) / 3, nodes - 1 - (nodes - 1) / 3].into_iter().filter(|&size| size > 0);
    let children: Vec<_> = sizes.map(|size| tasks.start(count, (size, load.clone()))).collect();
    children.into_iter().try_fold(1, |sum, child| Ok(sum + child.wait()?))
}

type Packet = (usize, Plain<u64>);

fn check_wave(front_end: &FrontEnd<(), Vec<Packet>>, group: &Group, number: u64) -> Result<()> {
    let wave = front_end.recv()?.expect("the front end sends too");
    assert!(wave.number == number && wave.value.iter().all(|(_, page)| is_page(page, number)));
    assert_eq!(Vec::from_iter(wave.value.iter().map(|packet| packet.0)), wave.senders());
    // The tree may have told of a death before the runtime does. A survivor here is a deadlock.
    group.wait_until(|| wave.missing().into_iter().all(|rank| group.is_lost(rank)))
}

fn work(world: &Group, diary: &Arc<Diary>) -> Result<()> {
    diary.enter("laying the tree");
    let _watch = world.on_loss({
        let diary = diary.clone();
        move |_| diary.enter(RECOVERY)
    });
    let network = world.retry(|survivors| Network::new(survivors, Tree::fan_out(2)))?;
    let (group, tolerant) = (network.group(), Relay::new(network.group()));
    let stream = || network.stream("pages", Concat::<Packet>::new()).back_ends(0..group.size());
    let front_end = network.is_front_end().then(|| stream().open::<()>()).transpose()?;
    let back_end = network.accept::<(), Packet>("pages")?;

    let (mut tasks, mut pages) = (0, 0);
    for round in 0..ROUNDS {
        diary.enter("streams and calls");
        back_end.send((group.rank(), page(round)))?;
        tolerant.flood(round * PAGES);
        diary.enter("tasks, streams and calls");
        tasks += task::run(world, |tasks| count(tasks, (TASKS, Plain(vec![0; 4096]))))?;
        if let Some(front_end) = &front_end {
            check_wave(front_end, group, round)?;
        }
        tolerant.wait_for((round + 1) * PAGES)?;
        diary.enter("calls and collectives");
        pages += world.retry(|survivors| {
            let relay = Relay::new(survivors);
            relay.flood(0);
            survivors.fence()?;
            let arrived = *relay.arrived.local();
            survivors.all_reduce(arrived, u64::min)
        })?;
    }

    diary.enter("printing");
    let survivors = world.recover()?;
    survivors.recover()?;
    if survivors.rank() == 0 {
        writeln!(std::io::stdout(), "the answer is {tasks} tasks and {pages} pages")?;
    }
    survivors.recover()?;
    if survivors.is_lost(0) {
        return Err(survivors.loss_of(0, "it was printing the answer"));
    }
    diary.enter("end of the run");
    Ok(())
}
