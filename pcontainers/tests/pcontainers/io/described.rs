use std::collections::{BTreeMap, HashMap};
use std::fmt::Debug;
use std::net::Ipv4Addr;
use std::path::Path;

use armi::{ErrorKind, Group, Result, Wire, codec};
use pcontainers::PVector;
use pcontainers::io::{self, SelfDescribing};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Value, json};

use super::file;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind")]
enum Action {
    Quit,
    Click { x: i32, from: Ipv4Addr },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "t", content = "c")]
enum Adjacent {
    Unit,
    Pair(u8, char),
    Named { size: f32 },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum Plain {
    Unit,
    Newtype(Option<()>),
    Tuple(u8, i8),
    Struct { empty: [u8; 0] },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
enum Loose {
    Nothing,
    Number(u64),
    Many(Vec<Plain>),
    Keyed(BTreeMap<(i8, bool), String>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Event {
    id: u64,
    #[serde(flatten)]
    action: Action,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    note: Option<SelfDescribing<Value>>,
}

fn event(id: usize) -> Event {
    let click = Action::Click { x: -3, from: Ipv4Addr::LOCALHOST };
    let note = id.is_multiple_of(3).then(|| json!({"tags": [id, null, "a"], "p": 0.1}).into());
    Event { id: id as u64, action: if id.is_multiple_of(2) { Action::Quit } else { click }, note }
}

fn sent<T: Wire>(value: T) -> T {
    codec::unpack::<SelfDescribing<T>>(&codec::to_bytes(&SelfDescribing(value)).unwrap()).unwrap().0
}

#[track_caller]
fn assert_arrives<T: Wire + Clone + Debug + PartialEq>(value: T) {
    assert_eq!(sent(value.clone()), value);
}

#[test]
fn every_kind_of_value_arrives_as_it_was() {
    assert_arrives((u64::MAX, i64::MIN, u128::MAX, i128::MIN, i128::MAX, 0_u8, -1_i8, 'é', ()));
    assert_arrives([None, Some(None), Some(Some(None)), Some(Some(Some(())))]);
    assert_arrives(std::ffi::CString::new([0xff, 1]).unwrap());
    assert_arrives(json!({"a": [u64::MAX, i64::MIN, 1.0, null, {"": true}], "b": "\0"}));
    assert_arrives((0..6).map(event).collect::<Vec<_>>());
    assert_arrives([Adjacent::Unit, Adjacent::Pair(1, 'x'), Adjacent::Named { size: 0.1 }]);
    let plain =
        [Plain::Unit, Plain::Newtype(Some(())), Plain::Tuple(1, -1), Plain::Struct { empty: [] }];
    assert_arrives(plain.clone());
    let keyed = Loose::Keyed([((-1, true), "x".to_owned())].into());
    assert_arrives([Loose::Nothing, Loose::Number(u64::MAX), Loose::Many(plain.into()), keyed]);

    let bits = [0x7ff8_0000_dead_beef, (-0.0_f64).to_bits(), f64::INFINITY.to_bits(), 1];
    assert_eq!(sent(bits.map(f64::from_bits)).map(f64::to_bits), bits);
}

#[test]
fn the_stored_format_is_fixed() {
    let value = SelfDescribing((Some(300_u16), -2_i8, Plain::Tuple(1, 1), false));
    let packed =
        b"\x0b\x02\x05\xac\x02\x06\x03\x0c\x09\x05Tuple\x0b\x05\x01\x06\x02\x0d\x0d\x03\x0d";
    assert_eq!(codec::to_bytes(&value).unwrap(), codec::to_bytes(&packed[..]).unwrap());
}

#[test]
fn damaged_bytes_give_a_value_or_an_error() {
    let bytes = codec::to_bytes(&SelfDescribing(event(3))).unwrap();
    let unpack = |content: &[u8]| {
        codec::unpack_quietly::<SelfDescribing<Value>>(&codec::to_bytes(content).unwrap())
    };
    for at in 8..bytes.len() {
        assert!(unpack(&bytes[8..at]).is_err());
        for byte in (0..15).chain([0x80, 0xff]) {
            _ = unpack(&[&bytes[8..at], &[byte], &bytes[at + 1..]].concat());
        }
    }
    assert!(unpack(&[2; 100_000]).unwrap_err().to_string().contains("1024 levels deep"));
}

fn wrapped_records_travel_and_are_saved(world: &Group, dir: &Path) -> Result<()> {
    let all: Vec<_> = (0..10).map(|id| SelfDescribing(event(id))).collect();
    let path = dir.join("saved");
    PVector::from_fn(world, 10, |id| all[id].clone())?.save(&path)?;
    assert_eq!(PVector::<SelfDescribing<Event>>::load(world, &path)?.get_range(..)?, all);

    // The wrapper is part of the saved type, since it changes the bytes.
    PVector::from_fn(world, 1, |_| SelfDescribing(7_u64))?.save(&path)?;
    assert!(PVector::<u64>::load(world, &path).unwrap_err().to_string().contains("bytes"));
    Ok(())
}

fn files_see_only_the_content(world: &Group, dir: &Path) -> Result<()> {
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    struct Row {
        id: u8,
        cell: SelfDescribing<Value>,
    }
    let text = "id,cell\n1,2.5\n2,x\n";
    let rows = io::read_csv::<Row>(world, file(world, dir, "a.csv", text)?)?;
    assert_eq!((rows.get(0)?.cell.0, rows.get(1)?.cell.0), (json!(2.5), json!("x")));
    io::write_csv(&rows, dir.join("b.csv"))?;
    assert_eq!(std::fs::read_to_string(dir.join("b.csv"))?, text);

    let text = "{\"id\":0,\"kind\":\"Quit\",\"note\":[1]}\n{\"id\":2,\"kind\":\"Quit\"}\n";
    let events = io::read_jsonl::<SelfDescribing<Event>>(world, file(world, dir, "a", text)?)?;
    assert_eq!(events.get(1)?.0, event(2));
    io::write_jsonl(&events, dir.join("b"))?;
    assert_eq!(std::fs::read_to_string(dir.join("b"))?, text);
    Ok(())
}

fn a_type_that_needs_the_wrapper_is_refused(world: &Group, dir: &Path) -> Result<()> {
    #[derive(Debug, Serialize, Deserialize)]
    struct Inner {
        extra: HashMap<String, Value>,
    }
    #[derive(Debug, Serialize, Deserialize)]
    struct Outer {
        #[serde(deserialize_with = "first_four")]
        year: String,
        inner: Option<Inner>,
    }
    /// It would panic on a value that was made up to find the type's shape.
    fn first_four<'de, D: Deserializer<'de>>(text: D) -> Result<String, D::Error> {
        Ok(String::deserialize(text)?[..4].to_owned())
    }

    let path = file(world, dir, "a.jsonl", "{}\n")?;
    let line = format!("{}:{}", file!(), line!() + 2);
    let errors = [
        io::read_jsonl::<Outer>(world, &path).unwrap_err(),
        io::read_jsonl::<Event>(world, &path).unwrap_err(),
        io::read_jsonl::<(u8, Action)>(world, &path).unwrap_err(),
        io::read_jsonl::<Value>(world, &path).unwrap_err(),
    ];
    assert!(errors[0].to_string().contains(&line), "{}", errors[0]);
    let causes = [
        "Outer` cannot be sent between locations, because its field `inner.extra` holds",
        "Event` cannot be sent between locations, because it has a field with serde's `flatten`",
        "its field `1` holds a `serde_json::Value`, or uses serde's `tag`",
        "`serde_json::value::Value` cannot be sent",
    ];
    for (error, cause) in errors.iter().zip(causes) {
        let message = error.to_string();
        assert!(message.contains(cause) && message.contains("io::SelfDescribing"), "{message}");
        assert_eq!(error.kind(), ErrorKind::Misuse);
    }
    Ok(())
}

testkit::everywhere!(
    wrapped_records_travel_and_are_saved,
    files_see_only_the_content,
    a_type_that_needs_the_wrapper_is_refused
);
