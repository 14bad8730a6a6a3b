//! Parameters that are known only at run time reach operations that capture nothing.

use armi::{Group, Local};
use pcontainers::PMap;
use testkit::Setup;

static K: Local<usize> = Local::new();

fn keep_the_k_least(mut some: Vec<usize>, more: Vec<usize>) -> Vec<usize> {
    some.extend(more);
    some.sort_unstable();
    some.truncate(*K.get());
    some
}

fn accumulate_reads_the_parameter_of_each_run(setup: &Setup) {
    for k in [3, 5] {
        let program = |world: &Group| {
            assert!(K.try_get().is_none());
            K.set(k);
            let least = PMap::new(world);
            for round in (0..10).rev() {
                least.accumulate(0, vec![round * world.size() + world.rank()], keep_the_k_least);
            }
            world.fence()?;
            assert_eq!(least.get(&0)?, Some(Vec::from_iter(0..k)));
            Ok(())
        };
        setup.run(program).unwrap();
    }
}

testkit::everywhere!(accumulate_reads_the_parameter_of_each_run);
