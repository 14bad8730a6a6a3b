//! A container that describes its contents once, in saved files and in checkpoints.

use std::fs;
use std::path::Path;

use armi::{Group, Object, Result, Runtime};
use pcontainers::contents::{self, Contents, SectionSink, SectionSource};
use pcontainers::matrix::{Dense, Layout, Sparse, Storage};
use pcontainers::saved::Writer;
use pcontainers::snapshot::{Checkpoint, Placement, Restore, Snapshot, Store};
use pcontainers::{PBag, PMatrix};

use crate::matrix::{filled, whole};

struct Readings {
    unit: String,
    values: Object<Vec<usize>>,
}

impl Contents for Readings {
    const KIND: &str = "Readings";

    fn group(&self) -> &Group {
        self.values.group()
    }

    fn write_contents(&self, to: &mut impl SectionSink) -> Result<()> {
        self.values.fence()?;
        let values = self.values.local();
        to.value("unit", &self.unit)?;
        to.items::<usize>("values", values.iter())
    }

    fn read_contents(from: &impl SectionSource) -> Result<Self> {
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

/// A matrix that is written as the pages on the two formats say, without its own description.
struct Documented<'a, S: Storage>(&'a PMatrix<S>, &'static str);

impl<S: Storage> Documented<'_, S> {
    fn save(&self, path: &Path) -> Result<()> {
        let Documented(matrix, kind) = self;
        let (panel, cells) = (&matrix.local_panels()[0], &matrix.local()[0]);
        let mut file = Writer::create(matrix.group(), path, kind)?;
        file.value("layout", matrix.layout())?;
        if S::IS_SPARSE {
            let [rows, columns] = [&panel.rows, &panel.columns].map(|of| Vec::from_iter(of.iter()));
            let entries = cells.entries().map(|(i, j, value)| (rows[i], columns[j], value));
            file.items::<(usize, usize, f64)>("entries", entries)?;
        } else {
            file.items::<f64>("values", cells.values())?;
        }
        file.commit()
    }
}

impl<S: Storage> Snapshot for Documented<'_, S> {
    fn snapshot(&self, to: &mut Checkpoint<'_>) -> Result<()> {
        let Documented(matrix, kind) = self;
        let cells = &matrix.local()[0];
        let (mut starts, mut columns) = (Vec::new(), Vec::new());
        if S::IS_SPARSE {
            let entries_above = |row| cells.entries().filter(|entry| entry.0 < row).count();
            starts.extend((0..=cells.shape().0).map(entries_above));
            columns.extend(cells.entries().map(|entry| entry.1 as u32));
        }
        to.value(kind, matrix.layout())?;
        to.plain::<usize>("starts", [&starts[..]])?;
        to.plain::<u32>("columns", [&columns[..]])?;
        to.plain::<f64>("values", [cells.values()])
    }

    fn restore(_: &Restore<'_>) -> Result<Self> {
        unreachable!("it is only written")
    }
}

fn has_the_documented_bytes<S: Storage>(kind: &'static str, locations: usize) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let path = |name: &str| folder.path().join(name);
    Runtime::threads(locations).run(|world| {
        let matrix = filled::<S>(world, Layout::new((11, 7), locations)?)?;
        let documented = Documented(&matrix, kind);
        contents::save(&matrix, path("own.armi"))?;
        documented.save(&path("documented.armi"))?;
        let store = |name| Store::with_folder(path(name), "test");
        store("own").checkpoint(world, |to| to.save("a", &matrix))?;
        store("documented").checkpoint(world, |to| to.save("a", &documented))?;
        let loaded = contents::load::<PMatrix<S>>(world, path("documented.armi"))?;
        assert_eq!(loaded.to_whole()?, whole((11, 7)));
        Ok(())
    })?;
    for end in [".armi", "/checkpoint-00000001.armi"] {
        let bytes = |name| fs::read(path(&format!("{name}{end}")));
        assert!(bytes("own")? == bytes("documented")?, "own{end} of a {kind} on {locations}");
    }
    Ok(())
}

#[test]
fn a_matrix_has_the_documented_bytes_in_both_formats() -> Result<()> {
    for locations in [1, 2, 3, 5, 8] {
        has_the_documented_bytes::<Dense>("dense PMatrix", locations)?;
        has_the_documented_bytes::<Sparse>("sparse PMatrix", locations)?;
    }
    Ok(())
}
