use std::collections::BTreeMap;
use std::mem::MaybeUninit;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum Tree {
    Empty,
    Leaf(i128, char, bool),
    Named { name: String, units: Vec<()> },
    Maybe(Option<Box<Tree>>),
    Branches(BTreeMap<u16, Tree>),
}

fn trees() -> impl Strategy<Value = Tree> {
    let leaves = prop_oneof![
        Just(Tree::Empty),
        any::<(i128, char, bool)>().prop_map(|(a, b, c)| Tree::Leaf(a, b, c)),
        any::<(String, Vec<()>)>().prop_map(|(name, units)| Tree::Named { name, units }),
    ];
    leaves.prop_recursive(4, 32, 4, |inner| {
        prop_oneof![
            prop::option::of(inner.clone().prop_map(Box::new)).prop_map(Tree::Maybe),
            prop::collection::btree_map(any::<u16>(), inner, 0..4).prop_map(Tree::Branches),
        ]
    })
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn values_come_back_equal(tree in trees()) {
        let bytes = to_bytes(&tree).unwrap();
        prop_assert_eq!(&from_bytes::<Tree>(&bytes).unwrap(), &tree);
        let mut space = MaybeUninit::uninit();
        let mut scratch = Scratch::new(&mut space);
        encode(&mut scratch, &tree).unwrap();
        prop_assert_eq!(&*scratch.written(), &bytes[..]);
    }

    #[test]
    fn cut_bytes_are_an_error(tree in trees(), cut: prop::sample::Index) {
        let bytes = to_bytes(&tree).unwrap();
        prop_assert!(from_bytes::<Tree>(&bytes[..cut.index(bytes.len())]).is_err());
    }
}

#[test]
fn the_layout_is_as_documented() {
    let bytes = to_bytes(&(1u16, Some("a"), vec![()], Err::<(), u8>(7))).unwrap();
    let one = 1u64.to_le_bytes();
    assert_eq!(bytes, [&[1, 0, 1][..], &one, b"a", &one, &[0], &[1, 0, 0, 0, 7]].concat());
}

#[test]
fn an_absurd_length_is_refused() {
    let error = from_bytes::<Vec<()>>(&u64::MAX.to_le_bytes()).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Codec);
}

#[test]
fn nesting_stops_at_the_same_limit_in_packing_and_unpacking() {
    #[derive(Serialize, Deserialize)]
    enum Chain {
        End,
        Newtype(Box<Chain>),
        Fields { next: Box<Chain> },
        Maybe(Option<Box<Chain>>),
        List(Vec<Chain>),
        Map(BTreeMap<u8, Chain>),
    }
    /// How many levels a link takes, and how it is made.
    type Link = (u32, fn(Chain) -> Chain);
    let links: [Link; 5] = [
        (1, |next| Chain::Newtype(next.into())),
        (1, |next| Chain::Fields { next: next.into() }),
        (2, |next| Chain::Maybe(Some(next.into()))),
        (2, |next| Chain::List(vec![next])),
        (2, |next| Chain::Map([(0, next)].into())),
    ];
    let is_too_deep = |error: Error| error.to_string().contains("nests more than 1024");
    for (levels, link) in links {
        let links = (0..(MAX_DEPTH - 2) / levels).fold(Chain::End, |next, _| link(next));
        let deepest = Some(links);
        let bytes = to_bytes(&deepest).unwrap();
        assert!(from_bytes::<Option<Chain>>(&bytes).is_ok());
        assert!(to_bytes(&Some(deepest)).is_err_and(is_too_deep));
        let deeper = [&[1], &bytes[..]].concat();
        assert!(from_bytes::<Option<Option<Chain>>>(&deeper).is_err_and(is_too_deep));
    }
}

#[test]
fn self_describing_types_are_named_in_the_error() {
    #[derive(Debug, Serialize, Deserialize)]
    #[serde(untagged)]
    enum Untagged {
        Number(u8),
    }
    #[derive(Serialize)]
    struct Skipping {
        #[serde(skip_serializing_if = "Option::is_none")]
        field: Option<u8>,
    }
    let bytes = to_bytes(&Untagged::Number(1)).unwrap();
    assert!(from_bytes::<Untagged>(&bytes).unwrap_err().to_string().contains("`untagged`"));
    assert!(
        to_bytes(&Skipping { field: None }).unwrap_err().to_string().contains("skipped fields")
    );
}

#[test]
fn plain_data_survives_misalignment() {
    let value = (1u8, Plain(vec![1.5f64, -2.0]));
    assert_eq!(from_bytes::<(u8, Plain<f64>)>(&to_bytes(&value).unwrap()).unwrap(), value);
    assert!(from_bytes::<Plain<u32>>(&to_bytes(&Plain(vec![0u8; 5])).unwrap()).is_err());
}

#[test]
fn a_record_is_read_from_its_window_or_left_where_it_is() {
    type Record = (u64, Option<u32>, [u16; 3]);
    let records: Vec<Record> =
        (0..20).map(|n| (n, (n % 3 > 0).then_some(7), [n as u16; 3])).collect();
    let bytes = Vec::from_iter(records.iter().flat_map(|record| to_bytes(record).unwrap()));
    let mut decoder: Decoder<'_> = Decoder::quiet(&bytes);
    let mut read = Vec::from_iter(std::iter::from_fn(|| decoder.record::<Record>()));
    assert!((17..20).contains(&read.len()), "only the last ones lack a whole window");
    while !decoder.rest().is_empty() {
        read.push(decoder.item().unwrap());
    }
    assert_eq!(read, records);

    let bad = [&[0; 8][..], &[2], &[0; 100]].concat();
    let mut decoder: Decoder<'_> = Decoder::quiet(&bad);
    assert_eq!((decoder.record::<Record>(), decoder.rest().len()), (None, bad.len()));
}
