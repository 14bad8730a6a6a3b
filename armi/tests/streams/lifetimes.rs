//! Many streams at once, and how their ends come and go.

use armi::stream::{Concat, Network, Sum, Tree};
use armi::{Group, Result};

use crate::all_waves;

fn streams_have_their_own_types_and_back_ends(world: &Group) -> Result<()> {
    let network = Network::new(world, Tree::fan_out(2))?;
    let ranks = |parity| (1..world.size()).filter(move |rank| rank % 2 == parity);
    if network.is_front_end() {
        let odd = network.stream("odd", Sum::<usize>::new()).back_ends(ranks(1)).open::<usize>()?;
        let even = network.stream("even", Concat::<String>::new()).back_ends(ranks(0));
        let even = even.open::<String>()?;
        for round in 0..40 {
            odd.send(&round)?;
            even.send(&format!("{round}:"))?;
            let texts: Vec<_> = ranks(0).map(|rank| format!("{round}:{rank}")).collect();
            assert_eq!(even.recv()?.map(|wave| wave.value).unwrap_or_default(), texts);
            assert_eq!(odd.recv()?.map_or(0, |wave| wave.value), round * ranks(1).sum::<usize>());
        }
    } else if world.rank() % 2 == 1 {
        let odd = network.accept::<usize, usize>("odd")?;
        while let Some(round) = odd.recv()? {
            odd.send(round * world.rank())?;
        }
    } else {
        let even = network.accept::<String, String>("even")?;
        while let Some(round) = even.recv()? {
            even.send(format!("{round}{}", world.rank()))?;
        }
    }
    Ok(())
}

fn waves_go_on_without_those_who_close(world: &Group) -> Result<()> {
    let network = Network::new(world, Tree::fan_out(2))?;
    // Rank 1 returns without accepting, rank 2 accepts and sends nothing, and so on.
    let packets = |rank: usize| rank.saturating_sub(2) * 3;
    match world.rank() {
        0 => {}
        1 => return Ok(()),
        rank => {
            let stream = network.accept::<(), usize>("ranks")?;
            return (0..packets(rank)).try_for_each(|_| stream.send(rank));
        }
    }
    let stream = network.stream("ranks", Concat::<usize>::new()).window(2).open::<()>()?;
    let waves = all_waves(&stream)?;
    assert_eq!(waves.len(), packets(world.size() - 1));
    for (number, wave) in waves.into_iter().enumerate() {
        let (senders, missing): (Vec<_>, Vec<_>) =
            (1..world.size()).partition(|&rank| number < packets(rank));
        assert_eq!(
            (wave.number, wave.senders(), wave.missing()),
            (number as u64, senders.clone(), missing)
        );
        assert!(wave.value == senders && !wave.is_complete());
    }
    Ok(())
}

fn back_ends_answer_after_the_front_end_has_finished(world: &Group) -> Result<()> {
    let network = Network::new(world, Tree::fan_out(2))?;
    if !network.is_front_end() {
        let stream = network.accept::<usize, usize>("total")?;
        let total = std::iter::from_fn(|| stream.recv().transpose()).sum::<Result<usize>>()?;
        return stream.send(total);
    }
    let stream = network.stream("total", Sum::<usize>::new()).window(3).open::<usize>()?;
    (1..=10).try_for_each(|number| stream.send(&number))?;
    stream.finish()?;
    let waves = all_waves(&stream)?;
    assert!(waves.iter().all(|wave| wave.is_complete()));
    assert_eq!(waves.iter().map(|wave| wave.value).sum::<usize>(), 55 * (world.size() - 1));
    Ok(())
}

fn streams_of_one_name_are_accepted_in_order_even_after_their_end(world: &Group) -> Result<()> {
    let network = Network::new(world, Tree::fan_out(2))?;
    if network.is_front_end() {
        for number in 0..5 {
            network.stream("news", Sum::<u8>::new()).open::<u8>()?.send(&number)?;
        }
    }
    world.fence()?;
    for number in (0..5).filter(|_| !network.is_front_end()) {
        let stream = network.accept::<u8, u8>("news")?;
        assert!(stream.is_over());
        assert_eq!((stream.recv()?, stream.recv()?), (Some(number), None));
        assert!(stream.send(0).unwrap_err().to_string().contains("has ended the stream `news`"));
    }
    drop(network);
    world.fence()
}

testkit::everywhere!(
    streams_have_their_own_types_and_back_ends,
    waves_go_on_without_those_who_close,
    back_ends_answer_after_the_front_end_has_finished,
    streams_of_one_name_are_accepted_in_order_even_after_their_end,
);

#[test]
fn an_ended_stream_frees_its_filters() {
    use std::cell::Cell;

    thread_local!(static DROPPED: Cell<usize> = const { Cell::new(0) });

    #[derive(serde::Serialize, serde::Deserialize)]
    struct Counted;

    impl Drop for Counted {
        fn drop(&mut self) {
            DROPPED.set(DROPPED.get() + 1);
        }
    }

    impl armi::stream::DownFilter<()> for Counted {
        fn filter(&mut self, (): (), _below: &[usize]) -> Option<()> {
            Some(())
        }
    }

    armi::sim::explore(5, 0..5, |world| {
        let network = Network::new(world, Tree::fan_out(2))?;
        for _ in 0..10 {
            if network.is_front_end() {
                network.stream("brief", Sum::<u8>::new()).open_with(Counted)?;
            } else {
                network.accept::<(), u8>("brief")?;
            }
        }
        world.fence()?;
        // The front end also drops the ten that it opened the streams with.
        assert_eq!(DROPPED.get(), if network.is_front_end() { 20 } else { 10 });
        Ok(())
    });
}
