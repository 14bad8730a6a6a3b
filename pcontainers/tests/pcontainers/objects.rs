use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use armi::{Group, Local, Result, Runtime};
use pcontainers::objects::{Balancer, Curve, Loads, ObjectsHandle, PObjects, Shed, Strategy};
use pcontainers::snapshot::{Placement, Store};

use crate::support::{assert_mentions, on_subgroups, sorted_union};

testkit::everywhere!(
    every_kind_of_call_finds_its_object,
    works_on_subgroups,
    as_few_move_as_can,
    neighbours_stay_together,
    objects_come_and_go,
    objects_are_saved,
    misuse_is_named,
    an_unknown_key_is_named
);

type Logs = PObjects<String, Vec<String>>;

fn every_kind_of_call_finds_its_object(world: &Group) -> Result<()> {
    let names =
        (0..20).filter(|_| world.rank() == 0).map(|number| (format!("log {number}"), vec![]));
    let mut logs = Logs::from_local(world, names)?;
    logs.balance_with(&Balancer::new().load(|_, _| 1.0))?;
    assert!(logs.local().len() <= 20_usize.div_ceil(world.size()));

    let key = &format!("log {}", world.rank());
    logs.async_rmi(key, Vec::push, "async".to_owned());
    logs.try_rmi(
        key,
        |log, ()| {
            log.push("try".into());
            Ok(())
        },
        (),
    );
    logs.ref_rmi(key, |log, word: &str| log.push(word.into()), "ref");
    logs.borrow_rmi(key, |log, (word, times)| log.push(word.repeat(times)), ("borrow", 1_usize));
    logs.slice_rmi(
        key,
        |log, (), bytes| log.push(String::from_utf8_lossy(bytes).into()),
        (),
        b"slice",
    );
    let replies = [
        logs.future_rmi(key, |log, ()| log.len(), ()),
        logs.read_rmi(key, |log, ()| log.len(), ()),
        logs.ref_future_rmi(
            key,
            |log, word: &str| log.iter().take_while(|it| *it != word).count() + 1,
            "slice",
        ),
        logs.borrow_future_rmi(
            key,
            |log, (more, word)| log.len() + more - word.len(),
            (2_usize, "ab"),
        ),
    ];
    assert_eq!(armi::Reply::wait_all(replies)?, [5; 4]);
    assert_eq!(logs.sync_rmi(key, |log, ()| log.join(" "), ())?, "async try ref borrow slice");
    world.barrier()?;

    let pass_on = |_: &mut _, (logs, key): (ObjectsHandle<String, Vec<String>>, String)| {
        logs.async_rmi_unordered(&key, Vec::push, "passed".to_owned());
    };
    logs.async_rmi(&"log 19".to_owned(), pass_on, (logs.handle(), key.clone()));
    logs.broadcast_rmi(Vec::push, "all".to_owned());
    logs.fence()?;
    assert_eq!(
        logs.reduce_rmi(|log, ()| log.len(), (), |a, b| a + b).value()?,
        Some(26 * world.size())
    );
    Ok(())
}

fn works_on_subgroups(world: &Group) -> Result<()> {
    on_subgroups(world, every_kind_of_call_finds_its_object)
}

fn as_few_move_as_can(world: &Group) -> Result<()> {
    // Rank 0 has 10 more than its share for each other rank, in one object each.
    let (size, by_value) = (world.size(), Balancer::new().load(|_, &load: &f64| load));
    let heavy = |key: usize| key < size;
    let mut objects = PObjects::from_fn(world, 20 * size, |key| {
        if heavy(key) {
            10.0
        } else if key < 20 {
            0.0
        } else {
            0.01
        }
    })?;
    let report = objects.balance_with(&by_value)?;
    assert!(report.moved == size - 1 && report.after < 1.02, "{report:?}");
    assert_eq!(objects.balance_with(&by_value)?.moved, 0);

    // No move helps where one object is most of the load.
    let mut objects =
        PObjects::from_fn(world, 3 * size, |key| if key == 0 { 1000.0 } else { 1.0 })?;
    assert_eq!(objects.balance_with(&by_value)?.moved, 0);
    assert_eq!(PObjects::from_fn(world, 0, |_| 0.0)?.balance()?.before, 1.0);
    Ok(())
}

fn neighbours_stay_together(world: &Group) -> Result<()> {
    const SIDE: usize = 24;
    fn settings<'a>(strategy: impl Strategy + 'a) -> Balancer<'a, usize, ()> {
        let place = |key: &usize, _: &()| [(key / SIDE) as f64, (key % SIDE) as f64];
        Balancer::new()
            .load(|key, _| if *key < SIDE * SIDE / 3 { 4.0 } else { 1.0 })
            .coordinates(place)
            .strategy(strategy)
    }
    let in_blocks = PObjects::from_fn(world, SIDE * SIDE, |_| ())?;
    let scattered =
        (0..SIDE * SIDE).filter(|key| key % (world.size() + 1) % world.size() == world.rank());
    let scattered = PObjects::from_local(world, scattered.map(|key| (key, ())))?;
    for (mut objects, settings) in [(in_blocks, settings(Shed)), (scattered, settings(Curve))] {
        let report = objects.balance_with(&settings)?;
        let ranks = BTreeMap::from_iter(sorted_union(
            world,
            objects.local().iter().map(|(&key, _)| (key, world.rank())),
        )?);
        let pairs = (0..SIDE * SIDE - SIDE)
            .flat_map(|key| [(key, key + SIDE), (key, key + usize::from(key % SIDE + 1 < SIDE))]);
        let border = pairs.filter(|(a, b)| ranks[a] != ranks[b]).count();
        assert!(
            report.after < 1.05 && border <= 2 * SIDE * (world.size() - 1),
            "{report:?}, {border}"
        );
    }
    Ok(())
}

fn objects_come_and_go(world: &Group) -> Result<()> {
    let mut objects = PObjects::from_fn(world, 10, |key| key)?;
    objects.extend([(usize::MAX - world.rank(), 7)])?;
    objects.retain(|&key, _| key != 3)?;
    assert_eq!((objects.len(), objects.contains_key(&3)), (9 + world.size(), false));
    for (key, value) in [(4, 4), (usize::MAX, 7)] {
        assert_eq!(objects.sync_rmi(&key, |value, ()| *value, ())?, value);
    }
    assert_mentions(
        &objects.extend([(3, 0), (4, 0)]).unwrap_err(),
        &["the key of another", file!()],
    );
    assert!(!objects.contains_key(&3));
    Ok(())
}

fn objects_are_saved(world: &Group, dir: &Path) -> Result<()> {
    let logs = Logs::from_local(world, [(format!("of {}", world.rank()), vec![])])?;
    logs.broadcast_rmi(Vec::push, "seen".to_owned());
    logs.save(dir.join("logs"))?;
    let mut store = Store::new();
    store.checkpoint(world, |to| to.save("logs", &logs))?;
    let half = world.split(world.rank() % 2, 0)?;
    for copy in [
        Logs::load(&half, dir.join("logs"))?,
        store.restore(world, Placement::KeepBlocks, |from| from.load("logs"))?.unwrap(),
    ] {
        assert_eq!(
            (copy.len(), copy.sync_rmi(&"of 0".to_owned(), |log, ()| log.len(), ())?),
            (world.size(), world.size())
        );
        copy.fence()?;
    }
    Ok(())
}

fn misuse_is_named(world: &Group) -> Result<()> {
    struct Nowhere;
    impl Strategy for Nowhere {
        fn assign(&self, group: &Group, loads: &Loads<'_>) -> Result<Vec<usize>> {
            Ok(vec![group.size(); loads.objects.len()])
        }
    }
    let mut objects = PObjects::from_fn(world, 40, |_| ())?;
    let uneven = || Balancer::new().load(|&key: &usize, _: &()| if key < 4 { 1.0 } else { 0.0 });
    let mut faults = vec![
        (Balancer::new().load(|_, _| -1.0), "the load -1"),
        (uneven().coordinates(|_, _| [f64::NAN]), "the coordinate NaN"),
        (uneven().tolerance(-0.5), "the tolerance is -0.5"),
    ];
    if world.size() > 1 {
        faults.extend([
            (uneven().strategy(Nowhere), "must name a rank"),
            (uneven().strategy(Curve), "needs coordinates"),
        ]);
    }
    for (settings, cause) in faults {
        assert_mentions(&objects.balance_with(&settings).unwrap_err(), &[cause, file!()]);
    }
    assert_mentions(&objects.sync_rmi(&40, |(), ()| (), ()).unwrap_err(), &["the key 40", file!()]);
    Ok(())
}

fn an_unknown_key_is_named(setup: &testkit::Setup) {
    let error = setup.failure(|world| {
        Logs::from_local(world, [])?.async_rmi(&"ghost".to_owned(), |_, ()| (), ());
        world.fence()
    });
    assert_mentions(&error, &["\"ghost\"", file!()]);
}

/// The simulator's clock moves only by what is charged, so the times are exact.
#[test]
fn measured_time_decides() -> Result<()> {
    static GROUP: Local<Group> = Local::new();
    fn work(_: &mut Vec<u8>, nanoseconds: u64) {
        GROUP.get().charge(Duration::from_nanos(nanoseconds));
    }
    Runtime::simulated(2, 1).run(|world| {
        GROUP.set(world.clone());
        let mut objects = PObjects::from_fn(world, 8, |_| vec![0_u8; 1 << 20])?;
        // Of these quick calls only a sample is timed.
        (0..40_000).for_each(|call| objects.async_rmi(&(call % 4), |it, ()| work(it, 10), ()));
        objects.fence()?;
        for (&key, load) in objects.local().loads() {
            assert!(
                if key < 4 { (1e-4..3e-4).contains(&load) } else { load == 0.0 },
                "{key}: {load}"
            );
        }
        let report = objects.balance()?;
        assert!(
            report.moved == 0 && report.before > 1.9,
            "2 MiB take longer to move than that: {report:?}"
        );

        (0..4).for_each(|key| objects.async_rmi(&key, work, 10_000_000));
        assert_eq!(objects.balance()?.moved, 2);
        objects.for_each_local(|_, it| work(it, 1000));
        assert!(objects.local().loads().all(|(_, load)| (load - 1e-6).abs() < 1e-7));
        Ok(())
    })?;
    Ok(())
}

#[test]
fn a_method_that_is_slow_on_few_objects_is_measured() -> Result<()> {
    static GROUP: Local<Group> = Local::new();
    fn work(key: &mut usize, (): ()) {
        GROUP.get().charge(Duration::from_nanos(if *key == 7 { 1_000_000 } else { 10 }));
    }
    Runtime::simulated(1, 1).run(|world| {
        GROUP.set(world.clone());
        let mut objects = PObjects::from_fn(world, 100, |key| key)?;
        // The sample has to meet one slow call first.
        (0..200_000).for_each(|call| objects.async_rmi(&(call % 100), work, ()));
        objects.balance()?;
        (0..1000).for_each(|call| objects.async_rmi(&(call % 100), work, ()));
        objects.fence()?;
        let load = objects.local().loads().map(|(_, load)| load).fold(0.0, f64::max);
        assert!((load - 0.01).abs() < 1e-4, "10 calls of a millisecond count {load} s");
        Ok(())
    })?;
    Ok(())
}

#[test]
fn an_object_that_cannot_move_does_not_stop_the_others() -> Result<()> {
    Runtime::threads(2).run(|world| {
        let own: Vec<(i32, f64)> = match world.rank() {
            0 => (1..=1000).map(|key| (key, 0.04)).chain([(0, 60.0)]).collect(),
            _ => vec![(-1, 45.0)],
        };
        let settings = Balancer::new()
            .load(|_, &load: &f64| load)
            .coordinates(|&key: &i32, _| [f64::from(key)]);
        let report = PObjects::from_local(world, own)?.balance_with(&settings)?;
        assert!(report.before > 1.3 && report.after < 1.05, "{report:?}");
        Ok(())
    })?;
    Ok(())
}

#[test]
fn an_object_that_cannot_be_packed_fails_the_move_everywhere_and_stays() -> Result<()> {
    #[derive(serde::Serialize, serde::Deserialize)]
    enum Cargo {
        #[serde(skip)]
        Unpackable,
    }
    Runtime::threads(3).run(|world| {
        let own = (0..9_u32).filter(|_| world.rank() == 0).map(|key| (key, Cargo::Unpackable));
        let mut objects = PObjects::from_local(world, own)?;
        let error = objects.balance_with(&Balancer::new().load(|_, _| 1.0)).unwrap_err();
        assert_mentions(&error, &["Unpackable"]);
        assert_eq!(objects.local().len(), if world.rank() == 0 { 9 } else { 0 });
        assert_eq!(objects.sync_rmi(&8, |_, ()| 5, ())?, 5);
        objects.fence()
    })?;
    Ok(())
}

/// The last rank dies when it unpacks an object, which is in the middle of the move.
#[test]
fn a_loss_during_a_move_leaves_the_survivors_their_objects() -> Result<()> {
    static GROUP: Local<Group> = Local::new();
    #[derive(serde::Serialize, serde::Deserialize)]
    #[serde(from = "u8")]
    struct Fatal(u8);
    impl From<u8> for Fatal {
        fn from(value: u8) -> Self {
            if GROUP.get().rank() == 2 {
                GROUP.get().die();
            }
            Self(value)
        }
    }
    for seed in 0..20 {
        let counts = Runtime::simulated(3, seed).resilient(true).run(|world| {
            GROUP.set(world.clone());
            let own = (0..9_u8).filter(|_| world.rank() == 0).map(|key| (key, Fatal(key)));
            let mut objects = PObjects::from_local(world, own)?;
            let error = objects.balance_with(&Balancer::new().load(|_, _| 1.0)).unwrap_err();
            assert_eq!(error.kind(), armi::ErrorKind::Lost);
            let count = objects.local().len();
            world.recover().map(|_| count)
        })?;
        assert_eq!(counts, [9, 0]);
    }
    Ok(())
}
