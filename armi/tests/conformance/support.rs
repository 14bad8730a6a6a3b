//! Small things that many tests need.

use std::cell::{Cell, RefCell};
use std::fmt::Display;
use std::panic::Location;
use std::path::Path;
use std::rc::Rc;
use std::time::Duration;

use armi::Group;

/// Long enough for a message to arrive as a rule. No test may fail when it is not.
pub const MOMENT: Duration = Duration::from_millis(1);
/// A time-out that is never meant to expire.
pub const AGES: Duration = Duration::from_secs(600);

/// A piece that can be watched without a guard, and shared between objects.
pub type Counter = Rc<Cell<u64>>;
/// The same for a list.
pub type Log<E> = Rc<RefCell<Vec<E>>>;

pub fn count(counter: &mut Counter, (): ()) {
    counter.set(counter.get() + 1);
}

pub fn record<E>(log: &mut Log<E>, entry: E) {
    log.borrow_mut().push(entry);
}

pub fn add(total: &mut u64, amount: u64) {
    *total += amount;
}

pub fn get<T: Clone>(piece: &T, (): ()) -> T {
    piece.clone()
}

pub fn next(group: &Group) -> usize {
    (group.rank() + 1) % group.size()
}

pub fn previous(group: &Group) -> usize {
    (group.rank() + group.size() - 1) % group.size()
}

pub fn last(group: &Group) -> usize {
    group.size() - 1
}

/// Lets time pass, real or virtual, without serving any call.
pub fn compute(group: &Group, duration: Duration) {
    let start = group.now();
    group.charge(duration);
    std::thread::sleep(duration.saturating_sub(group.now() - start));
}

#[track_caller]
pub fn assert_mentions(message: &impl Display, words: &[&str]) {
    let message = message.to_string();
    for word in words {
        assert!(message.contains(word), "{word:?} is missing from: {message}");
    }
}

/// How often `message` names the line of the calling file that ends in `// line: MARK`.
///
/// The line is found in the source, because under MPI the process that checks may never have run it.
#[track_caller]
pub fn times_line_is_named(message: &impl Display, mark: &str) -> usize {
    let file = Location::caller().file();
    let source =
        std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(file))
            .unwrap();
    let comment = format!("// line: {mark}");
    let place = format!(
        "{file}:{}",
        1 + source.lines().position(|line| line.ends_with(&comment)).expect("a marked line")
    );
    message
        .to_string()
        .split(&place)
        .skip(1)
        .filter(|rest| !rest.starts_with(|c: char| c.is_ascii_digit()))
        .count()
}

#[track_caller]
pub fn assert_names_lines(message: &impl Display, marks: &[&str]) {
    for mark in marks {
        assert!(
            times_line_is_named(message, mark) > 0,
            "the line marked {mark:?} is missing from: {message}"
        );
    }
}
