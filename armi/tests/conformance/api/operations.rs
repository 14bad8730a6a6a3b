//! `armi::operation` and `Reply::value_as`.

use armi::{Group, Result};
use testkit::Setup;

use crate::support::*;

#[track_caller]
fn inner(world: &Group) -> Result<()> {
    let _operation = armi::operation("inner");
    world.barrier()
}

#[track_caller]
fn outer(world: &Group) -> Result<()> {
    let _operation = armi::operation("outer");
    inner(world)
}

fn the_outermost_operation_is_reported(setup: &Setup) {
    if setup.locations() > 1 {
        let error = setup.failure(|world| match world.rank() {
            0 => outer(world), // line: outer
            _ => world.fence(),
        });
        assert_names_lines(&error, &["outer"]);
        assert_mentions(&error, &["rank 0 is in outer at"]);
    }
}

fn a_wait_for_a_reply_takes_the_name_that_it_is_given(setup: &Setup) {
    let error = setup.failure(|world| {
        let (_responder, reply) = world.promise::<()>();
        reply.value_as("Queue::pop") // line: pop
    });
    assert_names_lines(&error, &["pop"]);
    assert_mentions(&error, &["waiting in Queue::pop at"]);
}

fn operations_may_end_in_any_order(setup: &Setup) {
    fn from_another_line() -> armi::OperationScope {
        armi::operation("second")
    }
    #[track_caller]
    fn two_operations_then_a_wait(world: &Group) -> Result<()> {
        let first = armi::operation("first");
        let second = from_another_line();
        drop(first);
        drop(second);
        world.wait_until(|| false)
    }
    let error = setup.failure(two_operations_then_a_wait);
    assert_mentions(&error, &["waiting in wait_until"]);
}

testkit::everywhere!(
    the_outermost_operation_is_reported,
    a_wait_for_a_reply_takes_the_name_that_it_is_given,
    operations_may_end_in_any_order,
);
