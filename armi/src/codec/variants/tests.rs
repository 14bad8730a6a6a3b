//! The table belongs to the process, so each test has types of its own or is forgetful.

use std::cell::Cell;
use std::collections::HashMap;
use std::fmt::Debug;
use std::ops::Bound;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde::{Deserialize, Deserializer, Serialize};

use crate::codec::{Wire, from_bytes, to_bytes, unpack, unpack_quietly};

thread_local! {
    /// Keeps this thread from filling the table, so that every value is searched from scratch.
    pub(super) static IS_FORGETFUL: Cell<bool> = const { Cell::new(false) };
}

/// Unpacks each value with nothing known, then all together, then each with what the others taught.
#[track_caller]
fn all_come_back<V: Wire + PartialEq + Debug>(values: Vec<V>) {
    let each = || {
        for value in &values {
            // In a debug build, these two begin in the fast and in the careful mode.
            for unpack in [unpack_quietly::<V>, unpack::<V>] {
                assert_eq!(&unpack(&to_bytes(value).unwrap()).unwrap(), value);
            }
        }
    };
    IS_FORGETFUL.set(true);
    each();
    assert_eq!(unpack::<Vec<V>>(&to_bytes(&values).unwrap()).unwrap(), values);
    IS_FORGETFUL.set(false);
    each();
    each();
}

macro_rules! enums {
    ($($item:item)*) => {$(
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        #[allow(dead_code)]
        $item
    )*};
}

#[test]
fn enums_without_fields() {
    enums! {
        enum First { #[serde(skip)] Hidden, A, B, C }
        enum Several { A, #[serde(skip)] X, #[serde(skip)] Y, B, #[serde(skip)] Z, C, #[serde(skip)] Last }
        enum Negative { #[serde(skip)] Hidden = -1, A, B }
        enum Unsendable { #[serde(skip)] Hidden, A, #[serde(skip_serializing)] Old, B }
    }
    all_come_back(vec![First::A, First::B, First::C]);
    all_come_back(vec![Several::C, Several::A, Several::B]);
    all_come_back(vec![Negative::A, Negative::B]);
    all_come_back(vec![Unsendable::A, Unsendable::B]);
}

#[test]
fn aliases_renames_and_other() {
    enums! {
        enum Aliased { #[serde(skip)] Hidden = -1, #[serde(alias = "a")] A, #[serde(alias = "0")] B, C }
        enum Open { #[serde(skip)] Hidden, #[serde(alias = "a", alias = "x")] A, B, #[serde(other)] Rest }
        #[serde(rename(serialize = "Out"), rename_all(serialize = "lowercase"))]
        enum Renamed { #[serde(skip)] Hidden, A(u8), B(u8) }
    }
    all_come_back(vec![Aliased::A, Aliased::B, Aliased::C]);
    all_come_back(vec![Open::Rest, Open::A, Open::B]);
    all_come_back(vec![Renamed::A(1), Renamed::B(2)]);
}

#[test]
fn enums_of_the_same_name_are_told_apart() {
    mod plain {
        use super::*;
        enums!(
            pub enum Kind {
                A,
                B,
                C,
            }
        );
    }
    enums! {
        enum Kind { #[serde(skip)] Hidden, A, B, C }
        #[repr(u8)]
        enum Generic<T> { #[serde(skip)] Hidden, A(T), B(T), C(T) }
    }
    all_come_back(vec![(Kind::A, plain::Kind::B), (Kind::B, plain::Kind::B)]);
    all_come_back(vec![(Generic::A(1_u8), Generic::B(2_u16)), (Generic::B(3), Generic::A(4))]);
}

#[test]
fn enums_that_skip_nothing_are_read_as_written() {
    #[derive(Clone, Debug, PartialEq)]
    enum Foreign {
        A(u64),
        B(u64),
    }
    #[derive(Serialize, Deserialize)]
    #[serde(remote = "Foreign")]
    enum Mirror {
        B(u64),
        A(u64),
    }
    enums! {
        enum Numbered { A = 1, B = 2, C = 0 }
        #[repr(u8)]
        enum Tagged { A(u64) = 1, B(u64) = 2 }
        struct Mirrored(#[serde(with = "Mirror")] Foreign);
    }
    let values = vec![
        (Numbered::A, Tagged::A(1), Mirrored(Foreign::A(1)), Bound::Included(1_u64)),
        (Numbered::B, Tagged::B(2), Mirrored(Foreign::B(2)), Bound::Excluded(2)),
        (Numbered::C, Tagged::A(3), Mirrored(Foreign::A(3)), Bound::Unbounded),
    ];
    assert_eq!(from_bytes::<Vec<_>>(&to_bytes(&values).unwrap()), Ok(values.clone()));
    all_come_back(values);
}

#[test]
fn an_enum_that_skips_nothing_is_unpacked_once() {
    thread_local!(static PASSES: Cell<u32> = const { Cell::new(0) });
    fn count<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u8, D::Error> {
        PASSES.set(PASSES.get() + 1);
        u8::deserialize(deserializer)
    }
    enums! {
        enum Level { Low = 1, High = 2 }
        struct Report(#[serde(deserialize_with = "count")] u8, HashMap<u8, Result<Level, f32>>);
    }
    let levels = [Ok(Level::Low), Ok(Level::High), Err(f32::NAN)];
    let report = Report(0, (0..).zip(levels.iter().cycle().take(30).cloned()).collect());
    unpack::<Report>(&to_bytes(&report).unwrap()).unwrap();
    assert_eq!(PASSES.get(), 1);
}

#[test]
fn a_deserialize_may_change_the_variant_on_purpose() {
    fn finish<'de, D: Deserializer<'de>>(deserializer: D) -> Result<State, D::Error> {
        State::deserialize(deserializer).map(|it| if it == State::Busy { State::Done } else { it })
    }
    enums! {
        enum State { Idle, Busy, Waiting, Done }
        struct Job(#[serde(deserialize_with = "finish")] State);
    }
    IS_FORGETFUL.set(true);
    let jobs = [Job(State::Busy), Job(State::Waiting), Job(State::Idle)];
    let unpacked = unpack_quietly::<[Job; 3]>(&to_bytes(&jobs).unwrap());
    assert_eq!(unpacked, Ok([Job(State::Done), Job(State::Waiting), Job(State::Idle)]));
}

#[test]
fn a_value_need_not_pack_again() {
    #[derive(Debug, PartialEq, Deserialize)]
    struct Final(bool);
    impl Serialize for Final {
        fn serialize<S: serde::Serializer>(&self, _: S) -> Result<S::Ok, S::Error> {
            assert!(!self.0, "on purpose");
            Err(serde::ser::Error::custom("on purpose"))
        }
    }
    enums!(
        enum Level {
            Low,
            High,
        }
    );
    IS_FORGETFUL.set(true);
    for panics in [false, true] {
        let bytes = to_bytes(&(Level::High, panics)).unwrap();
        assert_eq!(unpack(&bytes), Ok((Level::High, Final(panics))));
    }
}

#[test]
fn an_index_past_the_end_gives_the_other_variant() {
    enums!(
        enum Version {
            One,
            Two,
            #[serde(other)]
            Later,
        }
    );
    assert_eq!(from_bytes(&[7, 0, 0, 0]), Ok(Version::Later));
    assert_eq!(unpack_quietly(&[7, 0, 0, 0]), Ok(Version::Later));
}

#[test]
fn a_variant_that_cannot_be_read_is_refused() {
    enums! {
        enum Bare { A, #[serde(skip_deserializing)] Out, B }
        enum Full { #[serde(skip_deserializing)] Out(u8), A(u8) }
        enum Open { #[serde(skip_deserializing)] Out(u8), A, #[serde(other)] Rest }
    }
    fn is_refused<V: Wire + Debug>(value: V, name: &str) {
        let error = unpack::<V>(&to_bytes(&value).unwrap()).unwrap_err().to_string();
        assert!(error.contains(name) && error.contains("skip_deserializing"), "{error}");
    }
    enums!(
        enum OneWay {
            #[serde(skip_deserializing)]
            Out,
            #[serde(skip_serializing)]
            In,
        }
    );
    is_refused(OneWay::Out, "OneWay");
    is_refused(Bare::Out, "Bare");
    is_refused(Full::Out(1), "Full");
    is_refused(Open::Out(1), "Open");
    all_come_back(vec![Bare::A, Bare::B]);
    is_refused(vec![Bare::B, Bare::Out], "variant 1");
}

#[test]
fn an_error_beside_a_skipping_enum_is_reported_as_itself() {
    enums!(
        enum Op {
            #[serde(skip)]
            Local,
            Count(u64),
            Note(String),
        }
    );
    IS_FORGETFUL.set(true);
    let bytes = to_bytes(&(Op::Count(u64::MAX), 7_u8)).unwrap();
    let error = unpack::<(Op, bool)>(&bytes).unwrap_err().to_string();
    assert!(error.contains("the byte 7"), "{error}");
}

#[test]
fn a_large_enum_needs_no_serialize() {
    enums!(
        enum Op<'a> {
            #[serde(skip)]
            Local,
            Stop,
            Deposit(u64),
            Withdraw(u64),
            Note(&'a str),
        }
    );
    for op in [Op::Deposit(5), Op::Stop, Op::Note("rent"), Op::Withdraw(6)] {
        assert_eq!(from_bytes(&to_bytes(&op).unwrap()), Ok(op));
    }
}

enums! {
    enum Tree {
        #[serde(skip)] Cache(u8),
        Leaf(Flag),
        Text(String),
        #[serde(skip)] Busy,
        Pair { left: Box<Tree>, sign: Sign },
        Coded(Code),
        Many(Vec<Tree>),
        Keyed(HashMap<u8, Tree>),
    }
    enum Flag { Off, #[serde(skip)] Unset, On, #[serde(alias = "both")] Both }
    enum Sign { Minus = -1, Zero, Plus }
    #[repr(u8)]
    enum Code { #[serde(skip)] Unset = 9, Short(u8) = 3, Long(u32, Flag) = 1, Empty = 7 }
}

fn trees() -> impl Strategy<Value = Tree> {
    let flags = || prop::sample::select(vec![Flag::Off, Flag::On, Flag::Both]);
    let leaves = prop_oneof![
        flags().prop_map(Tree::Leaf),
        any::<u16>().prop_map(|number| Tree::Text(number.to_string())),
        (0..4_u8).prop_map(|number| Tree::Coded(Code::Short(number))),
        (0..4_u32, flags()).prop_map(|(number, flag)| Tree::Coded(Code::Long(number, flag))),
        Just(Tree::Coded(Code::Empty)),
    ];
    leaves.prop_recursive(4, 32, 6, |inner| {
        let signs = prop::sample::select(vec![Sign::Minus, Sign::Zero, Sign::Plus]);
        prop_oneof![
            (inner.clone(), signs).prop_map(|(left, sign)| Tree::Pair { left: left.into(), sign }),
            prop::collection::vec(inner.clone(), 0..6).prop_map(Tree::Many),
            prop::collection::hash_map(0..8_u8, inner, 0..4).prop_map(Tree::Keyed),
        ]
    })
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn nested_enums_come_back_with_nothing_known(tree in trees()) {
        IS_FORGETFUL.set(true);
        prop_assert_eq!(unpack_quietly(&to_bytes(&tree).unwrap()), Ok(tree));
    }
}
