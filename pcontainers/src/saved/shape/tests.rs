//! These strings are part of version 1 of the format.

#![expect(dead_code, reason = "the types are only described")]

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::num::{NonZeroU32, Wrapping};

use armi::Plain;

use serde::{Deserialize, Deserializer};

use super::shape_of;

#[test]
fn std_types() {
    assert_eq!(shape_of::<usize>(), "u64");
    assert_eq!(shape_of::<(i8, Option<String>, ())>(), "(i8, string?, ())");
    assert_eq!(shape_of::<Vec<[f32; 3]>>(), "[(f32; 3)]");
    assert_eq!(shape_of::<HashMap<NonZeroU32, VecDeque<bool>>>(), "[u32 => [bool]]");
    assert_eq!(shape_of::<BTreeMap<u32, Box<[bool]>>>(), "[u32 => [bool]]");
    assert_eq!(shape_of::<Vec<Vec<Option<Option<char>>>>>(), "[[char??]]");
}

#[test]
fn fields_and_variants_count_and_type_names_do_not() {
    #[derive(Deserialize)]
    struct Meters(f64);
    #[derive(Deserialize)]
    struct Wrapper<T> {
        inner: T,
    }
    #[derive(Deserialize)]
    enum Event {
        Start,
        Move(Meters),
        Turn(u8, i8),
        Stop { at: u32 },
    }
    assert_eq!(shape_of::<Wrapper<Wrapper<Meters>>>(), "{inner: {inner: f64}}");
    assert_eq!(shape_of::<Event>(), "<Start: () | Move: f64 | Turn: (u8, i8) | Stop: {at: u32}>");
}

#[test]
fn types_that_hold_themselves() {
    #[derive(Deserialize)]
    struct Tree {
        children: Vec<Tree>,
        label: u8,
    }
    #[derive(Deserialize)]
    enum Sum {
        Add(Box<Sum>, Box<Sum>, u16),
        Number(i64),
    }
    #[derive(Deserialize)]
    struct Chain(Option<Box<Chain>>);
    assert_eq!(shape_of::<Tree>(), "{children: [^2], label: u8}");
    assert_eq!(shape_of::<(Sum, bool)>(), "(<Add: (^2, ^2, u16) | Number: i64>, bool)");
    assert_eq!(shape_of::<Chain>(), "^1?");
}

#[test]
fn a_type_that_refuses_made_up_values_hides_only_the_rest_of_a_tuple() {
    struct Date;
    impl<'de> Deserialize<'de> for Date {
        fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
            String::deserialize(deserializer)?;
            Err(serde::de::Error::custom("not a date"))
        }
    }
    #[derive(Deserialize)]
    struct Sale {
        day: Date,
        cents: u64,
    }
    assert_eq!(shape_of::<Sale>(), "{day: string, cents: u64}");
    assert_eq!(shape_of::<(Date, u64)>(), "(string, _)");
}

#[test]
fn plain_data_shows_its_numbers_or_else_its_size() {
    assert_eq!(shape_of::<Plain<u8>>(), "bytes");
    assert_eq!(shape_of::<(Plain<f64>, Plain<usize>)>(), "(plain f64, plain u64)");
    assert_eq!(shape_of::<Plain<[i32; 3]>>(), "plain [i32; 3]");
    assert_eq!(shape_of::<Plain<Wrapping<u16>>>(), "plain items of 2 bytes");
}
