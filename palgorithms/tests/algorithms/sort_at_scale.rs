//! The sort's traffic on many simulated locations.
//!
//! `cargo test --release -p palgorithms sort_at_scale -- --include-ignored --nocapture` prints it.

use armi::Result;
use armi::sim::{Simulation, Traffic};
use pcontainers::PVector;

use crate::layouts::{assert_holds, bits};

/// Sorts, checks the result, and returns the most bytes that any location sent or received.
fn heaviest_traffic(
    locations: usize,
    keys_each: usize,
    name: &str,
    key: fn(usize) -> u64,
) -> Result<usize> {
    let mut expected: Vec<u64> = (0..locations * keys_each).map(key).collect();
    expected.sort_unstable();
    let report = Simulation::new(locations, 1).run(|world| {
        let mut v = PVector::from_fn(world, expected.len(), key)?;
        palgorithms::sort(&mut v)?;
        assert_holds(&v, &expected);
        Ok(())
    });
    report.results?;
    let spread = |measure: fn(&Traffic) -> u64| {
        let mut values: Vec<u64> = report.traffic.iter().map(measure).collect();
        values.sort_unstable();
        [values[0], values[locations / 2], values[locations - 1]]
    };
    let (sent, received) = (spread(|t| t.bytes_sent), spread(|t| t.bytes_received));
    println!(
        "{locations} simulated locations, {keys_each} {name} keys each: [least, median, most]"
    );
    println!("  bytes sent {sent:?}, bytes received {received:?}");
    println!(
        "  messages sent {:?}, peers {:?}",
        spread(|t| t.messages_sent),
        spread(|t| t.peers as u64)
    );
    Ok(sent[2].max(received[2]) as usize)
}

#[test]
fn traffic_for_each_location_grows_far_slower_than_their_square() -> Result<()> {
    let few = heaviest_traffic(16, 64, "random", bits)?;
    let many = heaviest_traffic(64, 64, "random", bits)?;
    assert!(many < 8 * few, "{few} bytes at 16 locations, {many} at 64");
    Ok(())
}

#[test]
#[ignore = "slow"]
fn nobody_handles_p_samples_from_each_of_1024_locations() -> Result<()> {
    let all_samples = 1024 * 1024 * size_of::<u64>();
    assert!(heaviest_traffic(1024, 4096, "random", bits)? < all_samples / 3);
    assert!(heaviest_traffic(1024, 4096, "equal", |_| 7)? < all_samples / 3);
    Ok(())
}
