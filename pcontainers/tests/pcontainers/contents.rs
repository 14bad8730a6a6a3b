//! A container that describes its contents once, in saved files and in checkpoints.

use armi::{Group, Object, Result, Runtime};
use pcontainers::PBag;
use pcontainers::contents::{self, Contents, Sink, Source};
use pcontainers::snapshot::{Placement, Store};

struct Readings {
    unit: String,
    values: Object<Vec<usize>>,
}

impl Contents for Readings {
    const KIND: &str = "Readings";

    fn group(&self) -> &Group {
        self.values.group()
    }

    fn write_contents(&self, to: &mut impl Sink) -> Result<()> {
        self.values.fence()?;
        let values = self.values.local();
        to.value("unit", &self.unit)?;
        to.items::<usize>("values", values.iter())
    }

    fn read_contents(from: &impl Source) -> Result<Self> {
        let (unit, values) = (from.value("unit")?, from.share("values")?);
        assert_eq!(from.count("values")?, 20);
        Ok(Readings { unit, values: from.group().register(values) })
    }
}

impl Readings {
    /// The numbers below 20, which are still on their way.
    fn sent(group: &Group) -> Self {
        let values = group.register(Vec::new());
        for value in (group.rank()..20).step_by(group.size()) {
            values.async_rmi(value * value % group.size(), Vec::push, value);
        }
        Readings { unit: "kelvin".to_owned(), values }
    }

    fn check(&self) -> Result<()> {
        let own = self.values.local().clone();
        let mut all = self.group().all_gather(own)?.concat();
        all.sort();
        assert_eq!((&self.unit[..], all), ("kelvin", (0..20).collect()));
        Ok(())
    }
}

#[test]
fn a_users_container_loads_on_any_number_of_locations() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("readings.armi");
    for (writers, readers) in [(1, 3), (2, 5), (3, 2), (5, 1)] {
        Runtime::threads(writers).run(|world| contents::save(&Readings::sent(world), &path))?;
        Runtime::threads(readers).run(|world| {
            let error = PBag::<usize>::load(world, &path).expect_err("the kinds differ");
            assert!(error.to_string().contains("holds a Readings, not a PBag"), "{error}");
            contents::load::<Readings>(world, &path)?.check()
        })?;
    }
    Ok(())
}

#[test]
fn a_users_container_outlives_a_lost_location() -> Result<()> {
    for locations in [2, 3, 5] {
        Runtime::threads(locations).resilient(true).run(|world| {
            let (mut store, readings) = (Store::new(), Readings::sent(world));
            store.checkpoint(world, |to| to.save("readings", &readings))?;
            world.recover()?;
            if world.rank() == 1 {
                world.die();
            }
            let survivors = world.recover()?;
            let restored: Option<Readings> =
                store.restore(&survivors, Placement::Rebalance, |from| from.load("readings"))?;
            restored.expect("there is a checkpoint").check()
        })?;
    }
    Ok(())
}
