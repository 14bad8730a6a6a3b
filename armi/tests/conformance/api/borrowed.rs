//! Calls whose arguments are borrowed.

use armi::{BufferSize, Group, Result, Runtime};
use serde::{Deserialize, Serialize};

use crate::support::*;

/// Around each length at which the packing changes.
const LENGTHS: [usize; 14] = [0, 1, 3, 31, 32, 33, 254, 255, 256, 1023, 1024, 8192, 16_500, 70_000];

fn text(length: usize) -> String {
    "abc".chars().chain((length % 2 == 1).then_some('é')).cycle().take(length).collect()
}

fn numbers<E: From<u8>>(length: usize) -> Vec<E> {
    (0..length).map(|at| E::from((at % 251) as u8)).collect()
}

fn texts_and_slices_of_any_length_arrive_whole_and_in_order(world: &Group) -> Result<()> {
    fn note<E: From<u8> + PartialEq>(lengths: &mut Vec<usize>, items: &[E]) {
        assert!(items == numbers::<E>(items.len()));
        lengths.push(items.len());
    }
    let lengths = world.register(Vec::new());
    let note_text = |lengths: &mut Vec<usize>, found: &str| {
        lengths.push(found.chars().count());
        assert!(found == text(found.chars().count()));
    };
    for length in LENGTHS {
        lengths.ref_rmi(next(world), note_text, &text(length));
        lengths.ref_rmi(next(world), note::<u8>, &numbers(length));
        lengths.ref_rmi(next(world), note::<u16>, &numbers(length));
        lengths.ref_rmi(next(world), note::<f64>, &numbers(length));
        lengths.ref_rmi(next(world), note::<u128>, &numbers(length.min(1100)));
    }
    let expected = LENGTHS.map(|length| [length, length, length, length, length.min(1100)]);
    assert_eq!(lengths.into_inner()?, expected.concat());
    Ok(())
}

/// It has no `Clone`.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Unique(String);

fn every_kind_of_reference_can_have_a_reply(world: &Group) -> Result<()> {
    let (prefix, unique) = (world.register("<".to_owned()), Unique("u".into()));
    let guard = prefix.local();
    let read =
        prefix.ref_read_rmi(next(world), |prefix, text: &str| format!("{prefix}{text}"), "é");
    assert_eq!(read.value()?, "<é");
    let sum = |_: &String, (factor, items): (u8, &[u32])| u32::from(factor) * (items[0] + items[1]);
    assert_eq!(prefix.borrow_read_rmi(next(world), sum, (2_u8, &[3_u32, 4][..])).value()?, 14);
    drop(guard);
    let same = prefix.ref_future_rmi(next(world), |_, it| Unique(it.0.clone()), &unique);
    assert_eq!(same.value()?, unique);
    let both = prefix.borrow_future_rmi(0, |_, (it, text)| it.0 + text, (&unique, "v"));
    assert_eq!(both.value()?, "uv");
    Ok(())
}

struct Reading<'a> {
    sensor: &'a str,
    length: usize,
    samples: &'a [f64],
    flags: &'a [u16],
    owner: Unique,
}
armi::borrowing!(Reading { &sensor, length, &samples, &flags, owner, });

struct Nothing<'a> {
    text: &'a str,
}
armi::borrowing!(Nothing { &text });

fn tuples_and_structs_hold_several_borrows(world: &Group) -> Result<()> {
    let arrived = world.register(0);
    let check = |arrived: &mut usize,
                 (Nothing { text: empty }, reading): (Nothing, Option<Reading>)| {
        *arrived += 1 + empty.len();
        let Some(Reading { sensor, length, samples, flags, owner }) = reading else { return };
        assert!(sensor == text(length) && owner.0 == text(length % 5));
        assert!(samples == numbers::<f64>(length) && flags == numbers::<u16>(length));
    };
    for length in LENGTHS {
        let (sensor, samples, flags) = (&text(length), &numbers(length), &numbers(length));
        let reading = Reading { sensor, length, samples, flags, owner: Unique(text(length % 5)) };
        arrived.borrow_rmi(next(world), check, (Nothing { text: "" }, Some(reading)));
        arrived.borrow_rmi(next(world), check, (Nothing { text: "" }, None::<Reading>));
    }
    assert_eq!(arrived.into_inner()?, 2 * LENGTHS.len());
    Ok(())
}

testkit::everywhere!(
    texts_and_slices_of_any_length_arrive_whole_and_in_order,
    every_kind_of_reference_can_have_a_reply,
    tuples_and_structs_hold_several_borrows,
);

/// One location is both ends. Only its messages allocate, and each has hundreds of calls.
#[test]
fn neither_end_allocates_for_a_call() -> Result<()> {
    const ROUNDS: u64 = 2000;
    let runtime = Runtime::threads(1).buffer(BufferSize::Bytes(1 << 20));
    let allocations = runtime.run(|world| {
        let (total, long, samples) = (world.register(0), text(400), numbers::<f64>(9));
        let counted = allocation_counter::measure(|| {
            for _ in 0..ROUNDS {
                total.ref_rmi(0, |total, text| *total += text.len(), "odd");
                // The text before it leaves this slice misaligned.
                total.ref_rmi(0, |total, samples| *total += samples.len(), &samples[..]);
                let add = |total: &mut usize, (text, items): (&str, &[f64])| {
                    *total += text.len() + items.len();
                };
                total.borrow_rmi(0, add, (long.as_str(), &samples[..]));
            }
            world.fence().unwrap();
        });
        assert_eq!(*total.local(), ROUNDS as usize * (3 + 9 + 400 + 9));
        Ok(counted.count_total)
    })?;
    assert!(allocations[0] < ROUNDS / 20, "{allocations:?}");
    Ok(())
}

#[test]
fn bytes_that_are_no_text_never_become_a_str() {
    struct Forged;
    impl armi::Borrowing for Forged {
        type At<'a> = &'a str;
        type Static = Self;

        fn pack<'a>(&'a self, to: &mut armi::Packer<'a>) -> Result<()> {
            to.borrowed(&[0xff_u8, b'a'][..]);
            Ok(())
        }

        fn unpack<'a>(from: &mut armi::Unpacker<'a>) -> Result<&'a str> {
            from.borrowed()
        }
    }
    let run = Runtime::simulated(1, 0).run(|world| {
        world.register(0).borrow_rmi(0, |length, text| *length = text.len(), Forged);
        Ok(())
    });
    assert_mentions(&run.unwrap_err(), &["Forged", "utf-8"]);
}
