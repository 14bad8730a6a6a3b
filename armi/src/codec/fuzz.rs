//! Any bytes unpack to a value or an error, in time and memory in proportion to their number.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use testkit::fuzz::{Fuzzer, assert_in_proportion, in_linear_time};

use super::*;

#[derive(Serialize, Deserialize)]
enum Value {
    Nothing,
    Scalars(bool, char, i128, f32),
    Text { text: String, units: Vec<()> },
    Maybe(Option<Box<Value>>),
    List(Vec<Value>),
    Sorted(BTreeMap<u8, Value>),
    Hashed(HashMap<(), Value>),
    Bulk(Plain<[u16; 3]>),
    Failure(Error),
}

fn samples() -> Vec<Vec<u8>> {
    let leaves = || {
        vec![
            Value::Nothing,
            Value::Scalars(true, 'é', -7, 0.5),
            Value::Text { text: "naïve".into(), units: vec![(); 3] },
            Value::Bulk(Plain(vec![[1, 2, 3]; 2])),
            Value::Failure(Error::lost(vec![1, 2])),
        ]
    };
    let nested = [
        Value::List(vec![Value::List(leaves()), Value::Maybe(None)]),
        Value::Maybe(Some(Box::new(Value::Sorted((0..).zip(leaves()).collect())))),
        Value::Hashed([((), Value::List(vec![Value::List(vec![])]))].into()),
    ];
    leaves().iter().chain(&nested).map(|value| to_bytes(value).unwrap()).collect()
}

fn unpack_within_bounds(bytes: &[u8]) -> Result<Value> {
    let mut value = None;
    let memory = allocation_counter::measure(|| {
        value = Some(in_linear_time(bytes.len(), || from_bytes(bytes)));
    });
    assert_in_proportion(bytes.len(), memory.bytes_max);
    value.unwrap()
}

fn fuzz(fuzzer: Fuzzer, seeds: Range<u64>) {
    fuzzer.run(seeds, |bytes, _| {
        let Ok(value) = unpack_within_bounds(bytes) else { return false };
        let packed = to_bytes(&value).unwrap();
        assert_eq!(to_bytes(&from_bytes::<Value>(&packed).unwrap()).unwrap(), packed);
        true
    });
}

#[test]
fn mutated_values() {
    fuzz(Fuzzer::new(samples(), &[]), 0..20_000);
}

#[test]
#[ignore = "slow"]
fn many_mutated_values() {
    fuzz(Fuzzer::new(samples(), &[]).stretching(1000), 20_000..2_000_000);
}

#[test]
fn nested_lists_cannot_all_claim_the_same_bytes() {
    let list_of_many = to_bytes(&(4u32, 20_000u64)).unwrap();
    let bytes = [list_of_many.repeat(500), vec![0; 20_000]].concat();
    assert!(unpack_within_bounds(&bytes).is_err_and(|error| error.kind() == ErrorKind::Codec));
}
