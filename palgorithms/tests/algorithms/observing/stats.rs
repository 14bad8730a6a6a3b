//! The statistics of programs with the usual slow spots, on the simulator's clock.

use std::time::Duration;

use armi::sim::Simulation;
use armi::{Group, Result, Runtime};
use palgorithms::prelude::*;
use pcontainers::{PMap, PVector};

use super::{assert_mentions, line, printed_by};

fn with_stats(test: &str, program: fn(&Group) -> Result<()>, check: impl FnOnce(&str)) {
    let runtime = Runtime::simulation(Simulation::new(4, 0).steady()).stats(true).memory(16 << 10);
    printed_by(&format!("stats::{test}"), runtime, program, check);
}

/// The rows of the table whose title begins with `title`.
fn table<'a>(printed: &'a str, title: &str) -> Vec<&'a str> {
    let section = printed.split("\n\n").find(|section| section.starts_with(title));
    section.expect(printed).lines().skip(2).collect()
}

/// The share in percent, the seconds running, and the seconds waiting.
fn figures(row: &str) -> [f64; 3] {
    let mut words = row.split_whitespace();
    [(); 3].map(|()| words.next().unwrap().trim_end_matches('%').parse().unwrap())
}

fn advice(printed: &str) -> String {
    let words =
        printed.split_once("\nAdvice\n").map_or("", |(_, advice)| advice).split_whitespace();
    Vec::from_iter(words).join(" ")
}

#[test]
fn a_get_for_each_row_comes_first_and_gets_advice() {
    let program = |world: &Group| {
        let (names, counts) = (PMap::<usize, usize>::new(world), PMap::new(world));
        let rows = PVector::from_fn(world, 2000, |row| row)?;
        rows.try_for_each(|row| {
            let name = names.get(row)?; // line: get
            counts.accumulate(name, 1_u64, |a, b| a + b); // line: accumulate
            Ok(())
        })
    };
    with_stats("a_get_for_each_row_comes_first_and_gets_advice", program, |printed| {
        let rows = table(printed, "Time by source line");
        assert_mentions(rows[0], &[&line("get"), "PMap::get", " 2000 "]);
        assert!(figures(rows[0])[0] > 75.0, "{printed}");
        let total: f64 = rows.iter().map(|row| figures(row)[0]).sum();
        assert!((99.0..101.0).contains(&total), "{printed}");
        assert_mentions(&advice(printed), &[&line("get"), "2000 times", "`gather`"]);
        assert_mentions(printed, &[&line("accumulate"), "MiB  ranks 0-3"]);
        assert!(!printed.contains("closure") && !printed.contains("/src/"), "{printed}");
    });
}

#[test]
fn a_get_inside_futures_gets_a_warning_and_their_driver_counts_once() {
    let program = |world: &Group| {
        let next = PVector::from_fn(world, 400, |node| (node + 101) % 400)?;
        let step = async |node| next.get(next.fetch(node).await?); // line: blocking get
        world.map_async(0..400, step)?; // line: map_async
        next.get(0)?;
        world.block_on(async { next.get(399) })??;
        world.fence()
    };
    let test = "a_get_inside_futures_gets_a_warning_and_their_driver_counts_once";
    with_stats(test, program, |printed| {
        let warnings = Vec::from_iter(printed.lines().filter(|line| line.contains("warning")));
        assert_eq!(warnings.len(), 1, "{printed}");
        assert_mentions(
            warnings[0],
            &["PVector::get at", &line("blocking get"), &line("map_async")],
        );
        let rows = table(printed, "Time by source line");
        let driver = rows.iter().find(|row| row.ends_with(" map_async")).expect(printed);
        assert_mentions(driver, &[" 4 ", &line("map_async")]);
        assert_mentions(&advice(printed), &["`map_async`"]);
    });
}

#[test]
fn uneven_work_is_shown_in_its_span_and_blamed_on_its_rank() {
    let program = |world: &Group| {
        let _span = world.span("step\x1b[2J\n1");
        world.charge(Duration::from_secs(if world.rank() == 2 { 5 } else { 1 }));
        world.barrier() // line: barrier
    };
    with_stats("uneven_work_is_shown_in_its_span_and_blamed_on_its_rank", program, |printed| {
        let assert_near = |row, expected: [f64; 3]| {
            assert!(
                figures(row).iter().zip(expected).all(|(a, b)| (a - b).abs() < 0.11),
                "{printed}"
            );
        };
        let (rows, spans) = (table(printed, "Time by source line"), table(printed, "Time by span"));
        assert_near(rows[0], [60.0, 0.0, 3.0]);
        assert_near(rows[1], [40.0, 2.0, 0.0]);
        assert_mentions(rows[1], &[&line("barrier"), "your own code before"]);
        assert_near(spans[0], [100.0, 2.0, 3.0]);
        assert!(spans[0].ends_with(" 4  step [2J 1"), "{printed}");
        assert_mentions(&advice(printed), &[&line("barrier"), "wait for rank 2"]);
    });
}

#[test]
fn a_collective_in_a_loop_gets_advice() {
    let program = |world: &Group| {
        let map = PMap::<u64, u64>::new(world);
        (0..250).try_for_each(|_| map.global_len().map(drop)) // line: loop
    };
    with_stats("a_collective_in_a_loop_gets_advice", program, |printed| {
        assert_mentions(&advice(printed), &[&line("loop"), "PMap::global_len 250 times"]);
    });
}

#[test]
fn a_slow_method_counts_for_the_line_that_sent_it() {
    let program = |world: &Group| {
        let worker = world.register(world.clone());
        let work = |world: &mut Group, _: [u64; 32]| world.charge(Duration::from_millis(1));
        for _ in (0..1000).filter(|_| world.rank() == 0) {
            worker.async_rmi(3, work, [0; 32]); // line: send
        }
        world.fence()
    };
    with_stats("a_slow_method_counts_for_the_line_that_sent_it", program, |printed| {
        let rows = table(printed, "Time by source line");
        let row = rows.iter().find(|row| row.contains(&line("send"))).expect(printed);
        assert_mentions(row, &[" 1000 ", "the calls sent from this line"]);
        assert!((0.25..0.26).contains(&figures(row)[1]), "{printed}");
        assert_mentions(&advice(printed), &[&line("send"), "is slowed. Rank 3"]);
    });
}

#[test]
fn an_owner_that_computes_gets_advice_to_poll() {
    let program = |world: &Group| {
        let vector = PVector::from_fn(world, 4, |index| index)?;
        world.charge(Duration::from_secs((world.rank() == 0).into()));
        vector.get(0).map(drop) // line: ask
    };
    with_stats("an_owner_that_computes_gets_advice_to_poll", program, |printed| {
        assert_mentions(&advice(printed), &[&line("ask"), "`poll`"]);
    });
}

#[test]
fn even_work_gets_no_advice() {
    let program = |world: &Group| {
        world.charge(Duration::from_secs(1));
        PVector::from_fn(world, 100, |index| index)?.sum().map(drop)
    };
    with_stats("even_work_gets_no_advice", program, |printed| {
        assert_mentions(printed, &["Reduce::sum"]);
        assert_eq!(advice(printed), "");
    });
}
