//! Settings chosen by a seed.

use armi::{BufferSize, Runtime};
use testkit::Dice;

pub fn sometimes_near_limits(runtime: Runtime, dice: &mut Dice) -> Runtime {
    if dice.one_in(3) { runtime.counters_near_limits() } else { runtime }
}

pub fn randomly_tuned(mut runtime: Runtime, dice: &mut Dice) -> Runtime {
    if dice.one_in(2) {
        runtime = runtime.buffer(BufferSize::Bytes(1 + dice.size(12)));
    }
    if dice.one_in(3) {
        runtime = runtime.memory(4096 + dice.size(16));
    }
    if dice.one_in(2) {
        runtime = runtime.route_from(4);
    }
    sometimes_near_limits(runtime, dice)
}
