//! What arguments and answers can be.

use std::collections::BTreeMap;
use std::fmt::Debug;

use armi::{Error, ErrorKind, Group, Plain, Result, Wire, codec, task};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use testkit::Setup;

use crate::support::*;

fn there_and_back<V: Wire>(world: &Group, value: V) -> Result<V> {
    world.register(()).sync_rmi(next(world), |(), value: V| value, value)
}

fn survives<V: Wire + Clone + PartialEq + Debug>(world: &Group, value: V) -> Result<()> {
    assert_eq!(there_and_back(world, value.clone())?, value);
    Ok(())
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum Shape {
    Empty,
    Circle(f32),
    Label { text: String, at: (i16, i16) },
    Stack(Vec<Shape>),
}

fn serde_values_survive_a_call(world: &Group) -> Result<()> {
    survives(world, (u8::MAX, i128::MIN, usize::MAX, 'ß', true, f64::MIN_POSITIVE))?;
    survives(world, (Some(None::<u8>), [(); 3], vec![(); 5], String::new()))?;
    let label = Shape::Label { text: "größe\0\n".into(), at: (-1, 1) };
    survives(
        world,
        BTreeMap::from([(3, Shape::Stack(vec![Shape::Empty, Shape::Circle(0.5), label]))]),
    )?;
    survives(world, Err::<u8, _>(Error::other("sent as a value")))?;
    assert_eq!(there_and_back(world, Plain(vec![1.5f64, -2.0]))?.0, [1.5, -2.0]);
    Ok(())
}

/// Packs as its two ends.
#[derive(Clone, Debug, PartialEq)]
struct Consecutive(Vec<u32>);

impl Serialize for Consecutive {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (self.0[0], self.0[self.0.len() - 1]).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Consecutive {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        <(u32, u32)>::deserialize(deserializer)
            .map(|(first, last)| Consecutive((first..=last).collect()))
    }
}

fn a_serialize_of_ones_own_is_custom_packing(world: &Group) -> Result<()> {
    survives(world, Consecutive((5..2000).collect()))
}

fn a_type_that_the_format_cannot_carry_says_why(setup: &Setup) {
    #[derive(Serialize, Deserialize)]
    #[serde(untagged)]
    enum Loose {
        Number(u64),
    }
    let error = setup.failure(|world| there_and_back(world, Loose::Number(1)).map(drop));
    assert_eq!(error.kind(), ErrorKind::Codec);
    assert_mentions(&error, &["untagged"]);
}

/// Each `USE` is a type of its own, about which the codec has learnt nothing yet.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
enum Light<const USE: u8> {
    #[serde(skip)]
    #[expect(dead_code, reason = "it only shifts the others")]
    Unknown,
    Red,
    Green,
}

fn an_enum_may_skip_variants(world: &Group) -> Result<()> {
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    enum Op {
        #[serde(skip)]
        #[expect(dead_code, reason = "it only shifts the others")]
        Local,
        Deposit(u64),
        Withdraw(u64),
    }
    let log = world.register(Vec::new());
    let ops = [Op::Deposit(5), Op::Withdraw(6), Op::Deposit(7)];
    for op in ops.clone() {
        log.async_rmi(next(world), Vec::push, op);
    }
    assert_eq!(log.into_inner()?, ops);

    let object = world.register(());
    assert!(object.sync_rmi(next(world), |(), it| it == Light::Red, Light::<0>::Red)?);
    assert_eq!(object.sync_rmi(next(world), |(), ()| Light::<1>::Red, ())?, Light::Red);
    assert_eq!(world.all_gather(Light::<2>::Red)?, vec![Light::Red; world.size()]);
    let last = task::run(world, |tasks| {
        let shared = tasks.share(&Light::<3>::Red)?;
        assert_eq!(*tasks.get(&shared)?, Light::Red);
        assert!(tasks.start(|_, it| Ok(it == Light::Red), Light::<4>::Red).wait()?);
        assert_eq!(tasks.start(|_, ()| Ok(Light::<5>::Red), ()).wait()?, Light::Red);
        Ok([Light::<6>::Red, Light::Green])
    })?;
    assert_eq!(last, [Light::Red, Light::Green]);
    Ok(())
}

testkit::everywhere!(
    an_enum_may_skip_variants,
    serde_values_survive_a_call,
    a_serialize_of_ones_own_is_custom_packing,
    a_type_that_the_format_cannot_carry_says_why,
);

#[test]
fn the_codec_packs_values_one_after_another() -> Result<()> {
    let mut bytes = codec::to_bytes(&0x0102u16)?;
    codec::append(&mut bytes, "hi")?;
    assert_eq!(bytes, [2, 1, 2, 0, 0, 0, 0, 0, 0, 0, b'h', b'i']);
    assert!(codec::from_bytes::<u16>(&bytes).is_err(), "bytes are left over");
    let mut rest = &bytes[..];
    assert_eq!(codec::take::<u16>(&mut rest)?, 0x0102);
    assert_eq!(codec::from_bytes::<&str>(rest)?, "hi");
    Ok(())
}

#[test]
fn errors_convert_and_read_well() {
    let errors = [
        (Error::from(std::io::Error::other("disk full")), ErrorKind::Io, "disk full"),
        (Error::from("x".parse::<u8>().unwrap_err()), ErrorKind::Parse, "invalid digit"),
        (Error::from("x".parse::<f64>().unwrap_err()), ErrorKind::Parse, "invalid float"),
        (Error::other("mine"), ErrorKind::Other, "mine"),
    ];
    for (error, kind, text) in errors {
        assert_eq!((error.kind(), error.rank()), (kind, None));
        assert_eq!(format!("{error:?}"), error.to_string());
        assert_mentions(&error, &[text]);
    }
    assert_names_lines(&Error::misuse("wrong"), &["misuse"]); // line: misuse
}
