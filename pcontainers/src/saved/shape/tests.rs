//! These strings are part of version 1 of the format.

#![expect(dead_code, reason = "the types are only described")]

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::num::{NonZeroU32, Wrapping};

use armi::Plain;

use serde::{Deserialize, Deserializer};

use super::{has_shape, shape_of};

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

#[derive(Deserialize)]
struct Aliased {
    #[serde(alias = "ID", alias = "key")]
    id: u32,
    #[serde(alias = "colour")]
    color: Paint,
    weight: f64,
}

#[derive(Deserialize)]
enum Paint {
    #[serde(alias = "Grey")]
    Gray(u8),
    Mixed {
        #[serde(alias = "r")]
        red: u16,
        blue: i8,
    },
    #[serde(other)]
    Unknown,
}

#[test]
fn aliases_stand_with_their_field_or_variant() {
    assert_eq!(
        shape_of::<Aliased>(),
        "{ID or id or key: u32, color or colour: <Gray or Grey: u8 | \
         Mixed: {r or red: u16, blue: i8} | Unknown: ()>, weight: f64}"
    );
    assert!(has_shape::<Aliased>(&shape_of::<Aliased>()));
}

#[test]
fn one_name_in_common_is_enough() {
    let stored = |id: &str, gray: &str| {
        format!(
            "{{{id}, color: <{gray} | Mixed: {{red: u16, blue: i8}} | Unknown: ()>, weight: f64}}"
        )
    };
    for id in ["id: u32", "key: u32", "a or id: u32", "id or number: u32"] {
        assert!(has_shape::<Aliased>(&stored(id, "Grey: u8")), "{id}");
    }
    for id in ["i: u32", "ids: u32", "color: u32", "a or b: u32", "id: u64", "id: u32, key: u32"] {
        assert!(!has_shape::<Aliased>(&stored(id, "Gray: u8")), "{id}");
    }
    assert!(!has_shape::<Aliased>(&stored("id: u32", "Black: u8")));
    assert!(!has_shape::<Aliased>(&format!("{}?", stored("id: u32", "Gray: u8"))));
}

#[test]
fn names_may_hold_the_separators() {
    #[derive(Deserialize)]
    struct Row {
        #[serde(rename = "yes or no", alias = "yes")]
        answer: bool,
        #[serde(rename = "time: ms")]
        time: u32,
    }
    assert!(has_shape::<Row>(&shape_of::<Row>()));
    assert!(has_shape::<Row>("{yes or no: bool, time: ms: u32}"));
    assert!(!has_shape::<Row>("{no: bool, time: ms: u32}"));
}

#[test]
fn a_field_after_a_refusing_one_is_reached_by_its_own_name() {
    #[derive(Deserialize)]
    struct Visit {
        #[serde(alias = "host", deserialize_with = "refuse")]
        address: String,
        port: u16,
    }
    fn refuse<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
        String::deserialize(deserializer)?;
        Err(serde::de::Error::custom("no address"))
    }
    assert_eq!(shape_of::<Visit>(), "{address or host: string, port: u16}");
}
