//! Mistakes get errors that name the cause and the line.

use armi::stream::{Histogram, Max, Network, Sum, Tree};
use armi::{Error, ErrorKind, Group, Result, Runtime};

#[track_caller]
fn assert_fails(kind: ErrorKind, text: &str, program: impl Fn(&Group) -> Result<()> + Sync) {
    let error = Runtime::simulated(3, 0).run(program).unwrap_err();
    let message = error.to_string();
    assert!(
        error.kind() == kind && message.contains(text) && message.contains(file!()),
        "{message}"
    );
}

#[test]
fn a_bad_tree_is_refused() {
    for (tree, text) in [
        (Tree::fan_out(0), "at least 1"),
        (Tree::by_node(0), "at least 1"),
        (Tree::from_parents([None, Some(0)]), "the tree has 2 ranks, but the group has 3"),
        (Tree::from_parents([None, Some(0), Some(3)]), "gives rank 2 the parent 3"),
        (Tree::from_parents([None, None, Some(0)]), "but this has 2"),
        (Tree::from_parents([Some(1), Some(2), Some(0)]), "but this has 0"),
        (Tree::from_parents([None, Some(2), Some(1)]), "a cycle: the parents of rank 1"),
    ] {
        assert_fails(ErrorKind::Misuse, text, |world| Network::new(world, tree.clone()).map(drop));
    }
    assert_fails(ErrorKind::Mismatch, "the network's tree", |world| {
        Network::new(world, Tree::fan_out(1 + world.rank())).map(drop)
    });
}

#[test]
fn a_bad_stream_is_refused() {
    let refuses = |text, rank, attempt: fn(&Network) -> Result<()>| {
        assert_fails(ErrorKind::Misuse, text, |world| {
            let network = Network::new(world, Tree::flat())?;
            if world.rank() == rank { attempt(&network) } else { Ok(()) }
        });
    };
    refuses("only the front end, rank 0,", 1, |network| {
        network.stream("s", Sum::<u8>::new()).open::<()>().map(drop)
    });
    refuses("a window of at least 1", 0, |network| {
        network.stream("s", Sum::<u8>::new()).window(0).open::<()>().map(drop)
    });
    refuses("has the back end 3, in a network of 3", 0, |network| {
        network.stream("s", Sum::<u8>::new()).back_ends([1, 3]).open::<()>().map(drop)
    });
    refuses("has opened no stream `s`", 0, |network| network.accept::<(), u8>("s").map(drop));
    refuses("that it has finished", 0, |network| {
        let stream = network.stream("s", Sum::<u8>::new()).open()?;
        stream.finish()?;
        stream.send(&())
    });
    refuses("must ascend", 0, |_| Histogram::new([1.0, 1.0]).map(drop));
    refuses("must ascend", 0, |_| Histogram::new([f64::NAN]).map(drop));
}

fn front_end_waits(world: &Group, back_end: fn(&Network) -> Result<()>) -> Result<()> {
    let network = Network::new(world, Tree::flat())?;
    if !network.is_front_end() {
        return back_end(&network);
    }
    let wave = network.stream("s", Max::<f64>::new()).open::<u8>()?.recv()?;
    assert_eq!(wave.map(|wave| (wave.number, wave.value)), Some((0, 1.0)));
    Ok(())
}

#[test]
fn other_types_are_refused() {
    let text = "carries `u8` down and `f64` up, but is accepted with `u8` down and `u64` up";
    assert_fails(ErrorKind::Misuse, text, |world| {
        front_end_waits(world, |network| network.accept::<u8, u64>("s").map(drop))
    });
}

#[test]
fn a_misspelt_name_is_a_deadlock_with_its_line() {
    assert_fails(ErrorKind::Deadlock, "waiting in Network::accept at", |world| {
        front_end_waits(world, |network| network.accept::<u8, f64>("z").map(drop))
    });
}

#[test]
fn a_mismatch_names_the_network() {
    assert_fails(ErrorKind::Mismatch, "rank 0 is in Network::new at", |world| match world.rank() {
        0 => Network::new(world, Tree::flat()).map(drop),
        _ => world.barrier(),
    });
}

#[test]
fn a_deadlock_names_the_wait_at_each_end() {
    for (all_send, wait) in [(false, "recv"), (true, "send")] {
        for end in ["FrontEnd", "BackEnd"] {
            assert_fails(ErrorKind::Deadlock, &format!("waiting in {end}::{wait} at"), |world| {
                let network = Network::new(world, Tree::flat())?;
                if network.is_front_end() {
                    let front = network.stream("s", Sum::<u8>::new()).window(1).open::<u8>()?;
                    loop {
                        if all_send { front.send(&0) } else { front.recv().map(drop) }?;
                    }
                }
                let back = network.accept::<u8, u8>("s")?;
                loop {
                    if all_send { back.send(0) } else { back.recv().map(drop) }?;
                }
            });
        }
    }
}

#[test]
fn a_refused_value_takes_no_place_in_a_wave() {
    armi::sim::explore(3, 0..1, |world| {
        front_end_waits(world, |network| {
            let stream = network.accept::<u8, f64>("s")?;
            assert!(stream.send(f64::NAN).unwrap_err().to_string().contains("NaN"));
            stream.send(1.0)
        })
    });
}

#[test]
fn closing_on_the_way_out_does_not_hide_an_error() {
    for seed in 0..20 {
        let error = Runtime::simulated(3, seed).run(|world| {
            front_end_waits(world, |network| {
                let _stream = network.accept::<u8, f64>("s")?;
                Err(Error::other("the sensor is broken"))
            })
        });
        assert!(error.unwrap_err().to_string().contains("the sensor is broken"));
    }
}
