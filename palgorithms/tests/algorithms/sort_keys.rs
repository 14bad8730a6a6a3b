//! The bytes of keys are in the order of the keys.

use std::cmp::Reverse;
use std::fmt::Debug;
use std::time::Duration;

use palgorithms::{KeyBytes, SortKey};

/// Every pair compares as its bytes do, also when reversed, and when another field follows.
fn check<K: SortKey + Debug>(ascending: &[K]) {
    for (i, a) in ascending.iter().enumerate() {
        for (j, b) in ascending.iter().enumerate() {
            assert_eq!(KeyBytes::of(a).cmp(&KeyBytes::of(b)), i.cmp(&j), "{a:?}, {b:?}");
            let reversed = KeyBytes::of(Reverse(a)).cmp(&KeyBytes::of(Reverse(b)));
            assert_eq!(reversed, j.cmp(&i), "{a:?}, {b:?}");
            let followed = KeyBytes::of((a, u8::MAX)).cmp(&KeyBytes::of((b, 0_u8)));
            assert_eq!(followed, (i, 1).cmp(&(j, 0)), "{a:?}, {b:?}");
        }
    }
}

fn check_ord<K: SortKey + Ord + Debug>(keys: impl IntoIterator<Item = K>) {
    let mut keys = Vec::from_iter(keys);
    keys.sort();
    check(&keys);
}

/// All sequences of up to three `parts`.
fn sequences<T: Clone>(parts: &[T]) -> Vec<Vec<T>> {
    let mut all = vec![Vec::new()];
    for at in 0..1 + parts.len() + parts.len().pow(2) {
        let start = all[at].clone();
        all.extend(parts.iter().map(|part| [&start[..], std::slice::from_ref(part)].concat()));
    }
    all
}

#[test]
fn integers_of_every_width() {
    macro_rules! each {
        ($($integer:ty)*) => {$({
            let (min, max) = (<$integer>::MIN, <$integer>::MAX);
            check(&[min, min + 1, min / 2 + 2, 3, 127 - 1, max]);
        })*};
    }
    each!(u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize);
    check(&[-256, -1, 0, 255, 256]);
}

#[test]
fn floats_are_in_their_total_order() {
    let positive = [0.0, 5e-324, 1.0, 1.5, f64::MAX, f64::INFINITY, f64::NAN.abs()];
    check(&Vec::from_iter(positive.iter().rev().map(|float| -float).chain(positive)));
    check(&[f32::NEG_INFINITY, -1.5, -1.0, -0.0, 0.0, 1e-40, 2.0, f32::NAN.abs()]);
}

#[test]
fn text_and_bytes_may_hold_anything() {
    check_ord(sequences(&["\0", "\u{1}", "seven b", "\u{10ffff}"]).iter().map(|it| it.concat()));
    check_ord(sequences(&[0_u8, 1, 2, 255]));
    check_ord(['\0', 'a', 'é', char::MAX]);
}

#[test]
fn compound_keys() {
    check_ord(sequences(&[-1_i16, 0, 1]));
    check_ord(sequences(&["", "a"]));
    check_ord([None, Some(None), Some(Some(false)), Some(Some(true))]);
    check_ord([("a", Reverse("b"), 1), ("a", Reverse("bc"), 2), ("ab", Reverse(""), 0)]);
    check_ord([[0_u8, 1], [1, 0], [0, 0]].map(Box::new));
    check_ord([0, 999, 1000, 1001].map(Duration::from_millis));
}
