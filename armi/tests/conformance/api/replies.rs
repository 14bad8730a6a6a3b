//! Replies and promises.

use std::rc::Rc;

use armi::{Group, Handle, Reply, Responder, Result};

use crate::support::*;

fn scaled(factor: &mut usize, number: usize) -> usize {
    *factor * number
}

fn replies_can_be_taken_in_any_order_or_dropped(world: &Group) -> Result<()> {
    let factor = world.register(world.rank() + 1);
    let replies = Vec::from_iter(
        (0..300).map(|number| factor.future_rmi(number % world.size(), scaled, number)),
    );
    for (number, reply) in
        replies.into_iter().enumerate().rev().filter(|(number, _)| number % 3 != 0)
    {
        assert_eq!(reply.value()?, (number % world.size() + 1) * number);
    }
    Ok(())
}

fn a_dropped_reply_does_not_answer_a_later_call(world: &Group) -> Result<()> {
    let (held, free) = (world.register(1), world.register(1));
    let guard = held.local_mut();
    drop(held.future_rmi(next(world), scaled, 111));
    let (responder, later) = world.promise();
    assert_eq!(free.sync_rmi(next(world), scaled, 222)?, 222);
    drop(guard);
    world.fence()?;
    responder.respond(333);
    assert_eq!(later.value()?, 333);
    Ok(())
}

fn wait_all_keeps_the_order_of_the_replies(world: &Group) -> Result<()> {
    let rank = world.register(world.rank());
    let replies = (0..world.size()).rev().map(|to| rank.read_rmi(to, get, ()));
    assert_eq!(Reply::wait_all(replies)?, Vec::from_iter((0..world.size()).rev()));
    assert!(Reply::<u8>::wait_all([])?.is_empty());
    Ok(())
}

fn wait_any_finds_the_reply_that_is_ready(world: &Group) -> Result<()> {
    let factor = world.register(2);
    let (_never, unanswered) = world.promise();
    let mut replies = vec![unanswered, factor.future_rmi(next(world), scaled, 4)];
    assert_eq!(Reply::wait_any(&replies)?, 1);
    assert!(replies[1].ready() && !replies[0].ready());
    assert_eq!(replies.remove(1).value()?, 8);
    Ok(())
}

fn map_may_capture_and_give_what_cannot_be_sent(world: &Group) -> Result<()> {
    let factor = world.register(2);
    let offset = Rc::new(1);
    let mapped = factor
        .future_rmi(next(world), scaled, 4)
        .map(move |product| product + *offset)
        .map(Rc::new);
    assert_eq!(*mapped.value()?, 9);
    let known = Reply::from_value(Rc::new(5)).map(|five| *five + 1);
    assert!(known.ready());
    assert_eq!(known.value()?, 6);
    Ok(())
}

fn then_is_queued_even_when_the_value_is_there(world: &Group) -> Result<()> {
    let log = Log::<usize>::default();
    let factor = world.register(2);
    let arrived = factor.future_rmi(next(world), scaled, 4);
    assert!(arrived.wait_timeout(AGES)?);
    for reply in [arrived, Reply::from_value(1).map(|one| one + 8)] {
        let mut log = log.clone();
        reply.then(move |value| record(&mut log, value));
    }
    assert!(log.borrow().is_empty());
    world.fence()?;
    assert_eq!(*log.borrow(), [8, 9]);
    Ok(())
}

fn a_responder_can_be_passed_on_and_answers_from_anywhere(world: &Group) -> Result<()> {
    fn pass(
        _: &mut (),
        (this, responder, mut path): (Handle<()>, Responder<Vec<usize>>, Vec<usize>),
    ) {
        path.push(this.rank());
        match this.rank() {
            0 => responder.respond(path),
            rank => this.async_rmi(rank - 1, pass, (this, responder, path)),
        }
    }
    let relay = world.register(());
    let (responder, reply) = world.promise();
    relay.async_rmi(last(world), pass, (relay.handle(), responder, Vec::new()));
    assert_eq!(reply.value()?, Vec::from_iter((0..world.size()).rev()));
    Ok(())
}

fn a_reply_can_time_out_and_still_arrive(world: &Group) -> Result<()> {
    let (responder, reply) = world.promise();
    let start = world.now();
    assert!(!reply.wait_timeout(MOMENT)?);
    assert!(world.now() - start >= MOMENT);
    responder.respond('x');
    assert!(reply.wait_timeout(AGES)?);
    assert_eq!(reply.value()?, 'x');
    Ok(())
}

testkit::everywhere!(
    replies_can_be_taken_in_any_order_or_dropped,
    a_dropped_reply_does_not_answer_a_later_call,
    wait_all_keeps_the_order_of_the_replies,
    wait_any_finds_the_reply_that_is_ready,
    map_may_capture_and_give_what_cannot_be_sent,
    then_is_queued_even_when_the_value_is_there,
    a_responder_can_be_passed_on_and_answers_from_anywhere,
    a_reply_can_time_out_and_still_arrive,
);
