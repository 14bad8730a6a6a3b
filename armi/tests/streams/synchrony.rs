//! The three ways to gather a wave, timed in the simulator.

use std::time::Duration;

use armi::sim::Simulation;
use armi::stream::{Concat, Network, Synchrony, Tree};

use crate::{micros, pause};

const LATE: Duration = Duration::from_millis(50);

/// One wave up a binary tree of 15, with `late` ranks: when each part arrives, in ms, and its senders.
fn arrivals(synchrony: Synchrony, late: &[usize]) -> Vec<(u128, Vec<usize>)> {
    let report = Simulation::new(15, 0).steady().run(|world| {
        let network = Network::new(world, Tree::fan_out(2))?;
        let mut parts = Vec::new();
        if network.is_front_end() {
            let stream = network.stream("ranks", Concat::<usize>::new());
            let stream = stream.synchrony(synchrony).open::<()>()?;
            assert!(!stream.wait_timeout(Duration::ZERO)?);
            while let Some(wave) = stream.recv()? {
                assert_eq!((wave.number, &wave.senders()), (0, &wave.value));
                parts.push((world.now().as_millis(), wave.value));
            }
        } else {
            let stream = network.accept::<(), usize>("ranks")?;
            if late.contains(&world.rank()) {
                assert!(!stream.wait_timeout(LATE)?);
            }
            stream.send(world.rank())?;
            pause(&network, micros(100_000))?;
        }
        Ok(parts)
    });
    report.results.unwrap().swap_remove(0)
}

fn all_but(late: &[usize]) -> Vec<usize> {
    (1..15).filter(|rank| !late.contains(rank)).collect()
}

#[test]
fn waiting_for_all_waits_for_the_last() {
    assert_eq!(arrivals(Synchrony::WaitForAll, &[9]), [(50, all_but(&[]))]);
}

#[test]
fn a_time_out_delivers_what_there_is_and_the_rest_later() {
    let timeout = Synchrony::Timeout(micros(9000));
    assert_eq!(arrivals(timeout, &[]), [(0, all_but(&[]))]);
    assert_eq!(arrivals(timeout, &[9]), [(9, all_but(&[9])), (50, vec![9])]);
    assert_eq!(arrivals(timeout, &[9, 14]), [(9, all_but(&[9, 14])), (50, vec![9, 14])]);
    assert_eq!(arrivals(Synchrony::Timeout(Duration::MAX), &[9]), [(50, all_but(&[]))]);
}

#[test]
fn not_waiting_delivers_each_packet_alone() {
    let mut parts = arrivals(Synchrony::DoNotWait, &[9]);
    assert_eq!(parts.pop(), Some((50, vec![9])));
    parts.sort();
    assert_eq!(parts, all_but(&[9]).into_iter().map(|rank| (0, vec![rank])).collect::<Vec<_>>());
}
