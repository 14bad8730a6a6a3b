//! Slow receivers slow the senders.

use armi::stream::{Network, Sum, Synchrony, Tree};

use crate::{micros, pause};

const WINDOW: usize = 4;
const PACKETS: usize = 60;

#[test]
fn a_slow_front_end_slows_the_back_ends() {
    for synchrony in [Synchrony::WaitForAll, Synchrony::Timeout(micros(20)), Synchrony::DoNotWait] {
        armi::sim::explore(8, 0..3, |world| {
            let network = Network::new(world, Tree::fan_out(2))?;
            let nap = micros(100_000);
            if network.is_front_end() {
                let stream = network.stream("flood", Sum::<usize>::new()).synchrony(synchrony);
                let stream = stream.window(WINDOW).open::<()>()?;
                pause(&network, nap)?;
                let mut total = 0;
                while let Some(wave) = stream.recv()? {
                    total += wave.value;
                    pause(&network, micros(50))?;
                }
                assert_eq!(total, 7 * PACKETS);
            } else {
                let stream = network.accept::<(), usize>("flood")?;
                for sent in 0..PACKETS {
                    stream.send(1)?;
                    assert_eq!(world.now() < nap, sent < WINDOW);
                }
            }
            // A wave that waits for all takes the room of one packet, once it is complete.
            let senders = if synchrony == Synchrony::WaitForAll { 3 } else { 7 };
            assert!(network.stats().peak_packets <= senders * WINDOW, "{:?}", network.stats());
            Ok(())
        });
    }
}

#[test]
fn a_slow_back_end_slows_the_front_end() {
    armi::sim::explore(8, 0..5, |world| {
        let network = Network::new(world, Tree::fan_out(2))?;
        let nap = micros(100_000);
        if network.is_front_end() {
            let stream = network.stream("flood", Sum::<u8>::new()).window(WINDOW).open()?;
            for sent in 0..PACKETS {
                stream.send(&sent)?;
                assert_eq!(world.now() < nap, sent < WINDOW);
            }
        } else {
            let stream = network.accept::<usize, u8>("flood")?;
            if world.rank() == 7 {
                pause(&network, nap)?;
            }
            for expected in (0..PACKETS).map(Some).chain([None]) {
                assert_eq!(stream.recv()?, expected);
            }
        }
        assert!(network.stats().peak_packets <= 2 * WINDOW + 1, "{:?}", network.stats());
        Ok(())
    });
}

#[test]
fn a_silent_back_end_holds_up_nobody_who_need_not_wait_for_it() {
    for synchrony in [Synchrony::Timeout(micros(20)), Synchrony::DoNotWait] {
        armi::sim::explore(4, 0..3, |world| {
            let network = Network::new(world, Tree::fan_out(1))?;
            if network.is_front_end() {
                let stream = network.stream("flood", Sum::<usize>::new()).synchrony(synchrony);
                let stream = stream.window(WINDOW).open::<()>()?;
                for _ in 0..PACKETS {
                    assert_eq!(stream.recv()?.unwrap().missing(), [1, 2]);
                }
                return Ok(());
            }
            let stream = network.accept::<(), usize>("flood")?;
            if world.rank() == 3 {
                (0..PACKETS).try_for_each(|_| stream.send(1))?;
            }
            stream.recv().map(drop)
        });
    }
}
