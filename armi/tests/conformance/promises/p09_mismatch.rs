//! No silent hang: members that disagree on a collective.

use armi::{Error, Group, Result};
use testkit::Setup;

use crate::support::*;

type Step = fn(&Group) -> Result<()>;

/// The errors when the first, or the last, rank does `odd` where the others do `usual`.
fn disagreements(setup: &Setup, odd: Step, usual: Step) -> Vec<Error> {
    let odd_ranks = if setup.locations() == 1 { vec![] } else { vec![0, setup.locations() - 1] };
    let run = |odd_rank| {
        setup.failure(|world| if world.rank() == odd_rank { odd(world) } else { usual(world) })
    };
    odd_ranks.into_iter().map(run).collect()
}

fn different_kinds_name_both_lines(setup: &Setup) {
    let barrier: Step = |world| world.barrier(); // line: barrier
    let fence: Step = |world| world.fence(); // line: fence
    let gather: Step = |world| world.gather(0, 1).map(drop); // line: gather
    let exchange: Step = |world| world.all_to_all(vec![1; world.size()]).map(drop); // line: all_to_all
    let pairs =
        [(barrier, fence, ["barrier", "fence"]), (gather, exchange, ["gather", "all_to_all"])];
    for (odd, usual, names) in pairs {
        for error in disagreements(setup, odd, usual) {
            assert_names_lines(&error, &names);
            assert_mentions(&error, &names);
        }
    }
}

fn different_types_name_both_lines_and_both_types(setup: &Setup) {
    let float: Step = |world| world.all_reduce(1.0, f64::max).map(drop); // line: float
    let integer: Step = |world| world.all_reduce(1, u64::max).map(drop); // line: integer
    for error in disagreements(setup, float, integer) {
        assert_names_lines(&error, &["float", "integer"]);
        assert_mentions(&error, &["f64", "u64"]);
    }
}

fn different_roots_name_both_lines(setup: &Setup) {
    let to_first: Step = |world| world.reduce(0, 1, u8::max).map(drop); // line: to first
    let to_second: Step = |world| world.reduce(1, 1, u8::max).map(drop); // line: to second
    for error in disagreements(setup, to_first, to_second) {
        assert_names_lines(&error, &["to first", "to second"]);
        assert_mentions(&error, &["root"]);
    }
}

fn different_lengths_name_both_lines_and_both_values(setup: &Setup) {
    let short: Step = |world| world.agree("the length", 1234); // line: short
    let long: Step = |world| world.agree("the length", 5678); // line: long
    for error in disagreements(setup, short, long) {
        assert_names_lines(&error, &["short", "long"]);
        assert_mentions(&error, &["the length", "1234", "5678"]);
    }
}

fn fences_of_different_objects_name_both_lines(setup: &Setup) {
    let first: Step = |world| [world.register(0), world.register(0)][0].fence(); // line: first object
    let second: Step = |world| [world.register(0), world.register(0)][1].fence(); // line: second object
    for error in disagreements(setup, first, second) {
        assert_names_lines(&error, &["first object", "second object"]);
    }
}

fn the_same_collective_from_different_lines_is_fine(world: &Group) -> Result<()> {
    let sum = match world.rank() {
        0 => world.all_reduce(100, |a, b| a + b)?,
        _ => world.all_reduce(1, |a, b| b + a)?,
    };
    assert_eq!(sum, 99 + world.size());
    Ok(())
}

testkit::everywhere!(
    different_kinds_name_both_lines,
    different_types_name_both_lines_and_both_types,
    different_roots_name_both_lines,
    different_lengths_name_both_lines_and_both_values,
    fences_of_different_objects_name_both_lines,
    the_same_collective_from_different_lines_is_fine,
);
