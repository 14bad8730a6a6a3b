//! Calls that need not keep their order.

use armi::{BufferSize, Group, Result, Runtime};

use crate::support::*;

/// More pairs of an object and a method than get lanes of their own.
fn each_call_runs_once_on_its_callee_before_the_fence_ends(world: &Group) -> Result<()> {
    const CALLS: u64 = 40;
    let sums = Vec::from_iter((0..9).map(|_| world.register((world.rank(), [0_u64; 4]))));
    for round in 1..=2 {
        for (number, to) in (0..CALLS).flat_map(|n| (0..world.size()).map(move |to| (n, to))) {
            for sums in &sums {
                let unordered = sums.unordered();
                unordered.async_rmi(to, |(_, sums), number| sums[0] += number, number);
                unordered.ref_rmi(to, |(_, sums), text| sums[1] += text.len() as u64, "text");
                let check = |(rank, sums): &mut (usize, [u64; 4]), (to, ones): (usize, &[u64])| {
                    assert_eq!(to, *rank);
                    sums[2] += ones[0];
                };
                unordered.borrow_rmi(to, check, (to, &[1_u64][..]));
                sums.async_rmi(to, |(_, sums), ()| sums[3] += 1, ());
            }
        }
        world.fence()?;
        let each = [CALLS * (CALLS - 1) / 2, 4 * CALLS, CALLS, CALLS];
        let expected = each.map(|sum| sum * round * world.size() as u64);
        assert!(sums.iter().all(|sums| sums.local().1 == expected));
        world.barrier()?;
    }
    Ok(())
}

testkit::everywhere!(each_call_runs_once_on_its_callee_before_the_fence_ends);

#[test]
fn methods_that_alternate_travel_without_a_header_for_each_call() -> Result<()> {
    const CALLS: u64 = 4000;
    for (route_from, label) in [(usize::MAX, 0), (1, 4)] {
        let runtime = Runtime::threads(1).route_from(route_from).buffer(BufferSize::Bytes(4096));
        let sent = runtime.run(|world| {
            let (ones, threes) = (world.register(0), world.register(0));
            for _ in 0..CALLS / 2 {
                ones.unordered().async_rmi(0, add, 1);
                threes.unordered().async_rmi(0, |sum, amount: u64| *sum += 3 * amount, 1);
            }
            world.fence()?;
            assert_eq!((*ones.local(), *threes.local()), (CALLS / 2, 3 * CALLS / 2));
            Ok(world.stats())
        })?;
        assert_eq!(sent[0].calls_sent, CALLS);
        assert!(sent[0].bytes_sent < (9 + label) * CALLS, "{sent:?}");
    }
    Ok(())
}

/// The lanes of one method lie right after those of another.
#[test]
fn a_rank_out_of_range_does_not_reach_another_lane() {
    for is_ordered in [false, true] {
        let run = Runtime::threads(2).buffer(BufferSize::Bytes(4096)).run(|world| {
            let (first, second) = (world.register(0), world.register(0));
            for to in [0, 1, 0, 1] {
                first.unordered().async_rmi(to, add, 1);
                second.unordered().async_rmi(to, add, 1);
            }
            match is_ordered {
                true => first.async_rmi(2, add, 1),
                false => first.unordered().async_rmi(2, add, 1),
            }
            Ok(())
        });
        assert_mentions(&run.unwrap_err(), &["there is no rank 2"]);
    }
}
