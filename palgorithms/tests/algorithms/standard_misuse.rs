//! Bad arguments to the standard algorithms.

use std::fmt::Debug;

use armi::{Error, ErrorKind, Group, Result};
use palgorithms::prelude::*;
use pcontainers::PVector;
use testkit::Setup;

#[track_caller]
pub fn assert_blames_this_line<T: Debug>(result: Result<T>, cause: &str) {
    let (message, here) = (result.unwrap_err().to_string(), std::panic::Location::caller());
    assert!(message.contains(cause), "{message}");
    assert!(message.contains(&format!("{}:{}", here.file(), here.line())), "{message}");
}

fn every_member_gets_the_error_and_can_go_on(world: &Group) -> Result<()> {
    let v = PVector::from_fn(world, 10, |index| index)?;
    let longer = PVector::from_fn(world, 11, |index| index)?;
    assert_blames_this_line(v.histogram(9, |&x| x), "9 bins has no bin 9");
    assert_blames_this_line(v.par_histogram(0, |_| 4), "0 bins has no bin 4");
    assert_blames_this_line(v.nth_element(10), "no element 10 among 10");
    assert_blames_this_line(v.zip(&longer), "lengths differ: 10 and 11");
    assert_blames_this_line(v.dot(&longer), "lengths differ: 10 and 11");
    let odd =
        |x: &usize| if x % 2 == 1 { Err(Error::other(format!("{x} is odd"))) } else { Ok(()) };
    assert_eq!(v.try_for_each(odd).unwrap_err().to_string(), "1 is odd");
    v.filter(|x| x % 2 == 0)?.try_for_each(odd)?;
    assert_eq!(v.sum()?, 45);
    Ok(())
}

fn members_must_agree_on_arguments(setup: &Setup) {
    type Call = fn(PVector<usize>, usize) -> Result<()>;
    let calls: [Call; 4] = [
        |v, rank| v.histogram(10 + rank, |&x| x).map(drop),
        |v, rank| v.top_k(rank).map(drop),
        |v, rank| v.nth_element(rank).map(drop),
        |mut v, rank| v.shuffle(rank as u64),
    ];
    for call in calls.into_iter().filter(|_| setup.locations() > 1) {
        let error = setup.failure(|world| call(PVector::from_fn(world, 10, |x| x)?, world.rank()));
        assert_eq!(error.kind(), ErrorKind::Mismatch, "{error}");
        assert!(error.to_string().contains(file!()), "{error}");
    }
}

fn a_live_guard_is_named(setup: &Setup) {
    let error = setup.failure(|world| {
        let v = PVector::from_fn(world, 10, |index| index)?;
        let _guard = v.local();
        v.sum().map(drop)
    });
    assert!(error.to_string().contains(&format!("{}:{}", file!(), line!() - 3)), "{error}");
}

testkit::everywhere!(
    every_member_gets_the_error_and_can_go_on,
    members_must_agree_on_arguments,
    a_live_guard_is_named,
);
