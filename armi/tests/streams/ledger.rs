//! A program whose front end checks that deaths have cost the survivors nothing.
//!
//! Every rank is a back end of five streams. For each number that the front end multicasts, it sends
//! a packet on each. The front end holds each result against the senders that the waves name.

use std::collections::BTreeSet;

use armi::stream::{
    BackEnd, Concat, Filter, FrontEnd, Max, Mean, Network, Running, Sum, Synchrony, Union, Wave,
};
use armi::{Result, Wire};

pub const WAVES: u64 = 16;

fn amount(rank: usize, wave: u64) -> u64 {
    (rank as u64 * 7919 + wave * 104_729).pow(2) % 1009
}

/// Few enough that ranks repeat each other's, and enough that some are sent only once or twice.
fn element(rank: usize, wave: u64) -> u64 {
    amount(rank, wave) % 101
}

/// The waves of one stream, and the packets that they account for.
struct Account<D, O> {
    stream: FrontEnd<D, O>,
    waves: Vec<Wave<O>>,
    is_closed: bool,
}

impl<D: Wire, O: 'static> Account<D, O> {
    fn open<F: Filter<Output = O>>(
        plan: &Plan,
        network: &Network,
        name: &str,
        filter: F,
    ) -> Result<Self> {
        let stream = network.stream(name, filter).back_ends(0..network.group().size());
        let stream = stream.synchrony(plan.synchrony).window(plan.window).open()?;
        Ok(Self { stream, waves: Vec::new(), is_closed: false })
    }

    /// Who sent what, in order of arrival. Each rank's packets must be there once and in order, and
    /// a survivor's all.
    fn packets(&self, plan: &Plan, network: &Network) -> Result<Vec<(usize, u64)>> {
        let group = network.group();
        let sent = |wave: &Wave<O>| {
            let number = wave.number;
            wave.senders().into_iter().map(move |rank| (rank, number))
        };
        let packets: Vec<_> = self.waves.iter().flat_map(sent).collect();
        let mut counts = vec![0; group.size()];
        for &(rank, wave) in &packets {
            assert_eq!(wave, counts[rank], "a packet of rank {rank}");
            counts[rank] += 1;
        }
        if plan.synchrony == Synchrony::WaitForAll {
            assert!(self.waves.iter().map(|wave| wave.number).eq(0..WAVES));
        }
        // The tree may have told of a death before the runtime does. A survivor here is a deadlock.
        group.wait_until(|| (0..group.size()).all(|r| counts[r] == WAVES || group.is_lost(r)))?;
        Ok(packets)
    }

    fn last(&self) -> &O {
        &self.waves.last().expect("the front end sends too").value
    }
}

trait Collecting {
    fn is_ready(&self) -> bool;
    fn is_closed(&self) -> bool;
    fn collect(&mut self) -> Result<()>;
}

impl<D: Wire, O: 'static> Collecting for Account<D, O> {
    fn is_ready(&self) -> bool {
        !self.is_closed && self.stream.is_ready()
    }

    fn is_closed(&self) -> bool {
        self.is_closed
    }

    fn collect(&mut self) -> Result<()> {
        match self.stream.recv()? {
            Some(wave) => self.waves.push(wave),
            None => self.is_closed = true,
        }
        Ok(())
    }
}

struct Clerk {
    rank: usize,
    answered: u64,
    list: BackEnd<u64, (usize, u64)>,
    sum: BackEnd<(), u64>,
    mean: BackEnd<(), f64>,
    max: BackEnd<(), u64>,
    union: BackEnd<(), BTreeSet<u64>>,
}

impl Clerk {
    fn new(network: &Network) -> Result<Self> {
        Ok(Self {
            rank: network.group().rank(),
            answered: 0,
            list: network.accept("list")?,
            sum: network.accept("sum")?,
            mean: network.accept("mean")?,
            max: network.accept("max")?,
            union: network.accept("union")?,
        })
    }

    fn is_ready(&self) -> bool {
        let rooms = [self.sum.has_room(), self.mean.has_room(), self.max.has_room()];
        self.list.is_ready() && self.list.has_room() && self.union.has_room() && rooms == [true; 3]
    }

    fn answer(&mut self) -> Result<()> {
        let (rank, wave) = (self.rank, self.answered);
        assert_eq!(self.list.recv()?, Some(wave));
        self.answered += 1;
        self.list.send((rank, wave))?;
        self.sum.send(amount(rank, wave))?;
        self.mean.send(amount(rank, wave) as f64)?;
        self.max.send(amount(rank, wave))?;
        self.union.send([element(rank, wave)].into())
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Plan {
    pub synchrony: Synchrony,
    pub window: usize,
}

impl Plan {
    /// `before(wave)` runs on every rank but the front end, before it answers.
    pub fn run(&self, network: &Network, before: impl Fn(u64) -> Result<()>) -> Result<()> {
        if network.is_front_end() {
            return self.audit(network);
        }
        let mut clerk = Clerk::new(network)?;
        (0..WAVES).try_for_each(|wave| before(wave).and_then(|()| clerk.answer()))?;
        assert_eq!(clerk.list.recv()?, None);
        Ok(())
    }

    fn audit(&self, network: &Network) -> Result<()> {
        let mut list =
            Account::<u64, _>::open(self, network, "list", Concat::<(usize, u64)>::new())?;
        let mut sum =
            Account::<(), _>::open(self, network, "sum", Running::new(Sum::<u64>::new()))?;
        let mut mean = Account::<(), _>::open(self, network, "mean", Running::new(Mean))?;
        let mut max =
            Account::<(), _>::open(self, network, "max", Running::new(Max::<u64>::new()))?;
        let mut union = Account::<(), _>::open(self, network, "union", Union::<u64>::new())?;
        let (mut clerk, mut asked) = (Some(Clerk::new(network)?), 0);
        loop {
            while asked < WAVES && list.stream.has_room() {
                list.stream.send(&asked)?;
                asked += 1;
            }
            if asked == WAVES {
                list.stream.finish()?;
            }
            if let Some(clerk) = clerk.as_mut().filter(|clerk| clerk.is_ready()) {
                clerk.answer()?;
            }
            clerk.take_if(|clerk| clerk.answered == WAVES);
            let mut all: [&mut dyn Collecting; 5] =
                [&mut list, &mut sum, &mut mean, &mut max, &mut union];
            all.iter_mut().filter(|one| one.is_ready()).try_for_each(|one| one.collect())?;
            let all: [&dyn Collecting; 5] = [&list, &sum, &mean, &max, &union];
            if all.iter().all(|one| one.is_closed()) {
                break;
            }
            network.group().wait_until(|| {
                all.iter().any(|one| one.is_ready())
                    || clerk.as_ref().is_some_and(Clerk::is_ready)
                    || asked < WAVES && list.stream.has_room()
            })?;
        }

        let listed: Vec<_> = list.waves.iter().flat_map(|wave| wave.value.clone()).collect();
        assert_eq!(listed, list.packets(self, network)?);
        let amounts = |packets: Vec<_>| packets.into_iter().map(|(rank, wave)| amount(rank, wave));
        assert_eq!(*sum.last(), amounts(sum.packets(self, network)?).sum::<u64>());
        assert_eq!(Some(*max.last()), amounts(max.packets(self, network)?).max());
        let averaged = amounts(mean.packets(self, network)?);
        assert_eq!(*mean.last(), averaged.clone().sum::<u64>() as f64 / averaged.len() as f64);
        let mut elements: Vec<_> = union.waves.iter().flat_map(|wave| wave.value.clone()).collect();
        elements.sort_unstable();
        let sent =
            union.packets(self, network)?.into_iter().map(|(rank, wave)| element(rank, wave));
        assert_eq!(elements, Vec::from_iter(sent.collect::<BTreeSet<_>>()));
        Ok(())
    }
}
