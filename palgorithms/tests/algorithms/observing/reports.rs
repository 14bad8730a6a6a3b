//! Reports of mismatched collectives and of deadlocks.

use armi::{ErrorKind, Group, Result, Runtime};
use palgorithms::prelude::*;
use palgorithms::{graph, linalg};
use pcontainers::graph::Direction;
use pcontainers::{PArray, PBag, PGraph, PMap, PMatrix, PSet, PUnionFind, PVector};

use super::{assert_mentions, line};

struct Data {
    vector: PVector<u64>,
    map: PMap<u64, u64>,
    set: PSet<u64>,
    bag: PBag<u64>,
    sets: PUnionFind<u64>,
    array: PArray<f64, 1>,
    matrix: PMatrix,
    graph: PGraph<(), ()>,
}

type Call = fn(&Group, &mut Data) -> Result<()>;

const CALLS: [(&str, Call); 18] = [
    ("PMap::global_len", |_, data| data.map.global_len().map(drop)),
    ("PMap::top_k", |_, data| data.map.top_k(1).map(drop)),
    ("PMap::save", |_, data| data.map.save("/no/such/folder/map")),
    ("PSet::clear", |_, data| data.set.clear()),
    ("PBag::rebalance", |_, data| data.bag.rebalance()),
    ("PUnionFind::set_count", |_, data| data.sets.set_count().map(drop)),
    ("PVector::fence", |_, data| data.vector.fence()),
    ("PVector::from_local", |world, _| PVector::from_local(world, vec![1_u64]).map(drop)),
    ("PArray::to_vector", |_, data| data.array.to_vector().map(drop)),
    ("PMatrix::transposed", |_, data| data.matrix.transposed().map(drop)),
    ("PGraph::edge_count", |_, data| data.graph.edge_count().map(drop)),
    ("read_lines", |world, _| pcontainers::io::read_lines(world, file!()).map(drop)),
    ("sort", |_, data| palgorithms::sort(&mut data.vector)),
    ("Reduce::sum", |_, data| data.vector.sum().map(drop)),
    ("Select::max", |_, data| data.bag.max().map(drop)),
    ("Sequence::dedup", |_, data| data.vector.dedup().map(drop)),
    ("bfs", |_, data| graph::bfs(&data.graph, 0).map(drop)),
    ("linalg::sum", |_, data| linalg::sum(&data.matrix).map(drop)),
];

/// The error of a run in which rank 0 makes `call`, and the others do `other`.
fn report(size: usize, call: Call, other: Call, kind: ErrorKind) -> String {
    let outcome = Runtime::simulated(size, 1).run(|world| {
        let data = &mut Data {
            vector: PVector::from_fn(world, 10, |index| index as u64)?,
            map: PMap::new(world),
            set: PSet::new(world),
            bag: PBag::new(world),
            sets: PUnionFind::new(world),
            array: PArray::from_fn(world, [10], |_| 0.0)?,
            matrix: PMatrix::from_fn(world, (4, 4), |_, _| 1.0)?,
            graph: PGraph::from_edges(world, Direction::Directed, [(0, 1, ())])?,
        };
        world.fence()?;
        if world.rank() == 0 { call(world, data) } else { other(world, data) }
    });
    let error = outcome.unwrap_err();
    assert_eq!(error.kind(), kind, "{error}");
    error.to_string()
}

#[test]
fn a_mismatch_names_what_the_user_called() {
    for (name, call) in CALLS {
        let other: Call = |world, _| world.scan(1_i8, i8::max).map(drop);
        let report = report(2, call, other, ErrorKind::Mismatch);
        assert_mentions(&report, &[&format!("rank 0 is in {name} at {}", file!()), "scan of `i8`"]);
        assert!(!report.contains("Object::fence") && !report.contains("/src/"), "{report}");
    }
}

#[test]
fn a_deadlock_names_what_the_user_called() {
    for ((name, call), size) in CALLS.into_iter().zip([2, 3, 5, 8].into_iter().cycle()) {
        let report = report(size, call, |world, _| world.wait_until(|| false), ErrorKind::Deadlock);
        assert_mentions(&report, &[&format!("rank 0: waiting in {name} at {}", file!())]);
    }
}

#[test]
fn one_operation_on_two_containers_is_told_apart_by_what_is_inside() {
    let of_vector: Call = |_, data| data.vector.sum().map(drop);
    let of_bag: Call = |_, data| data.bag.sum().map(drop);
    let report = report(2, of_vector, of_bag, ErrorKind::Mismatch);
    assert_eq!(report.matches("is in Reduce::sum at").count(), 2, "{report}");
    assert_eq!(report.matches("the group's object").count(), 2, "{report}");
}

#[test]
fn a_container_that_one_member_makes_is_named() {
    let make: Call = |world, _| {
        let _extra = PMap::<u64, u64>::new(world); // line: extra
        world.fence()
    };
    let report = report(2, make, |world, _| world.fence(), ErrorKind::Mismatch);
    assert_mentions(&report, &[&format!("in PMap::new at {}", line("extra"))]);
}

#[test]
fn a_wait_in_the_users_closure_keeps_its_own_name_and_line() {
    let outcome = Runtime::simulated(2, 1).run(|world| {
        let (rows, table) = (PBag::from_local(world, vec![0]), PVector::from_fn(world, 2, |i| i)?);
        let _guard = table.local_mut();
        rows.try_for_each(|&row| {
            table.get(row).map(drop) // line: get
        })
    });
    let report = outcome.unwrap_err().to_string();
    assert_mentions(&report, &["deadlock", &format!("waiting in PVector::get at {}", line("get"))]);
}

#[test]
fn the_name_ends_with_the_operation_even_if_that_fails() {
    let call: Call = |world, data| {
        assert!(data.vector.nth_element(99).is_err());
        world.barrier()
    };
    let other: Call = |world, data| {
        assert!(data.vector.nth_element(99).is_err());
        world.fence()
    };
    assert_mentions(&report(2, call, other, ErrorKind::Mismatch), &["rank 0 is in barrier at"]);
}

#[test]
fn misuse_names_the_operation() {
    let under_guard: Call = |_, data| {
        let _guard = data.map.local();
        data.map.global_len().map(drop)
    };
    let report = report(1, under_guard, under_guard, ErrorKind::Misuse);
    assert_mentions(&report, &["drop it before PMap::global_len"]);
}

#[test]
fn a_deadlock_of_collectives_asks_about_the_condition() {
    let deadlock = |other: fn(&Group) -> Result<()>| {
        let outcome = Runtime::simulated(2, 0).run(|world| {
            let array = pcontainers::PArray::builder([4]).halo([1]).build(world, |_| 0_u8)?;
            if world.rank() == 0 { array.exchange_halos() } else { other(world) }
        });
        outcome.unwrap_err().to_string()
    };
    let report = deadlock(|world| armi::StopSignal::catch(world)?.should_stop(world).map(drop));
    assert_mentions(
        &report,
        &["PArray::exchange_halos", "StopSignal::should_stop", "depends on the rank"],
    );
    let report = deadlock(|world| world.wait_until(|| false));
    assert!(report.starts_with("deadlock") && !report.contains("depends on the rank"), "{report}");
}
