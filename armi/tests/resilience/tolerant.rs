//! Deaths, as tolerant groups see them.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use armi::Runtime;
use armi::sim::{Moment, Simulation};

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
