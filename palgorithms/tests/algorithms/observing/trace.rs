//! Algorithms in the trace.

use armi::{Group, Result, Runtime};
use palgorithms::prelude::*;
use pcontainers::PVector;

use super::{assert_mentions, line};

/// The events of the category "operation". Each is one line of the file.
fn operations(locations: usize, program: fn(&Group) -> Result<()>) -> (String, Vec<String>) {
    let file = tempfile::NamedTempFile::new().unwrap();
    _ = Runtime::simulated(locations, 0).trace(file.path()).run(program);
    let text = std::fs::read_to_string(file.path()).unwrap();
    let events = text.lines().filter(|event| event.contains(r#""cat":"operation""#));
    let events = events.map(str::to_owned).collect();
    (text, events)
}

#[test]
fn each_algorithm_is_one_span_on_each_track() {
    let (text, events) = operations(3, |world| {
        let mut vector = PVector::from_fn(world, 100, |index| 100 - index)?; // line: PVector::from_fn
        palgorithms::sort(&mut vector)?; // line: sort
        vector.max().map(drop) // line: Select::max
    });
    assert_eq!(events.len(), 9, "{events:#?}");
    for (event, name) in
        events.iter().zip(["Select::max", "sort", "PVector::from_fn"].iter().cycle())
    {
        assert_mentions(event, &[&format!(r#""name":"{name}""#), &line(name)]);
    }
    assert!(text.contains(r#""name":"Object::fence""#), "the steps inside are shown too");
    assert!(!text.contains("{{closure}}"));
}

#[test]
fn an_algorithm_that_deadlocks_is_in_the_trace() {
    let (_, events) = operations(2, |world| {
        let vector = PVector::from_fn(world, 2, |index| index)?;
        if world.rank() == 0 { vector.sum().map(drop) } else { world.wait_until(|| false) }
    });
    assert_eq!(events.iter().filter(|event| event.contains("Reduce::sum")).count(), 1);
}
