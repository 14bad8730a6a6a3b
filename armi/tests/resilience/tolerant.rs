//! Deaths, as tolerant groups see them.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use armi::sim::{Moment, Simulation};
use armi::{ErrorKind, Runtime};

const CALLS: u32 = 400;
const START: Duration = Duration::from_millis(100);

#[test]
fn calls_between_survivors_stay_in_order_and_those_of_the_dead_are_a_prefix() {
    for seed in 0..40 {
        let victim = seed as usize % 5;
        let model = Simulation::new(5, seed)
            .kill(victim, Moment::Within(START..START + Duration::from_micros(400)));
        let run =
            Runtime::simulation(model).resilient(true).route_from(2).memory(2048).run(|world| {
                let group = world.tolerant()?;
                let heard = Rc::new(group.register(vec![0; 5]));
                let at_loss = Rc::new(RefCell::new(Vec::new()));
                let _watch = group.on_loss({
                    let (heard, at_loss) = (heard.clone(), at_loss.clone());
                    move |rank| at_loss.borrow_mut().push((rank, heard.local()[rank]))
                });
                group.charge(START - group.now());
                for number in 0..CALLS {
                    group.charge(Duration::from_micros(1));
                    for to in 0..5 {
                        let count = |heard: &mut Vec<u32>, number| {
                            assert_eq!(heard[armi::caller()], number);
                            heard[armi::caller()] += 1;
                        };
                        heard.async_rmi(to, count, number);
                    }
                }
                group.wait_until(|| {
                    !at_loss.borrow().is_empty()
                        && (0..5).all(|rank| rank == victim || heard.local()[rank] == CALLS)
                })?;
                assert_eq!(*at_loss.borrow(), [(victim, heard.local()[victim])]);
                Ok(())
            });
        assert_eq!(run.unwrap_or_else(|error| panic!("seed {seed}: {error}")).len(), 4);
    }
}

#[test]
fn only_replies_from_the_dead_and_collectives_fail() {
    for seed in 0..20 {
        let run = Runtime::simulated(3, seed).resilient(true).run(|world| {
            let group = world.tolerant()?;
            let object = group.register(group.rank());
            if group.rank() == 0 {
                group.charge(START);
                group.die();
            }
            let other = 3 - group.rank();
            let (responder, promised) = group.promise();
            let from_the_dead = object.future_rmi(0, |rank, ()| *rank, ());
            object.future_rmi(0, |_, ()| (), ()).then(|()| panic!("the dead do not answer"));
            assert_eq!(from_the_dead.value().unwrap_err().lost_ranks(), [0]);
            assert_eq!(object.sync_rmi(0, |_, ()| (), ()).unwrap_err().kind(), ErrorKind::Lost);
            assert_eq!(object.sync_rmi(other, |rank, ()| *rank, ())?, other);
            object.async_rmi(
                other,
                |rank, responder: armi::Responder<usize>| responder.respond(*rank),
                responder,
            );
            assert_eq!(promised.value()?, other);
            assert_eq!(group.barrier().unwrap_err().kind(), ErrorKind::Lost);
            group.poll().map(drop)
        });
        assert_eq!(run.unwrap_or_else(|error| panic!("seed {seed}: {error}")).len(), 2);
    }
}

#[test]
fn a_broadcast_reaches_every_survivor() {
    for victim in 1..8 {
        let run = Runtime::simulated(8, victim as u64).resilient(true).run(|world| {
            let group = world.tolerant()?;
            let told = group.register(false);
            group.charge(START);
            match group.rank() {
                0 => told.broadcast_rmi(|told, ()| *told = true, ()),
                rank if rank == victim => group.die(),
                _ => {}
            }
            group.wait_until(|| *told.local())
        });
        assert_eq!(run.unwrap().len(), 7);
    }
}
