use std::path::Path;

use armi::{Group, Result};
use pcontainers::io::{self, Decimal, Number};
use pcontainers::{Distribution, PVector};

use super::{as_people_save, assert_refused, file};

fn read<T: Number>(world: &Group, path: &Path) -> Result<Vec<T>> {
    let numbers = io::read_numbers(world, path)?;
    numbers.get_range(..)
}

fn any_way_of_saving_gives_the_same_numbers(world: &Group, dir: &Path) -> Result<()> {
    let clean = "9007199254740993\n-9223372036854775808\n  +7\t\n12.0\n1.5e3\n\"4\"\n-0\n5,\n";
    for text in as_people_save(clean, '#') {
        let numbers = read::<i64>(world, &file(world, dir, "a", &text)?)?;
        assert_eq!(numbers, [(1 << 53) + 1, i64::MIN, 7, 12, 1500, 4, 0, 5], "{text:?}");
    }
    Ok(())
}

fn the_first_bad_line_is_named(world: &Group, dir: &Path) -> Result<()> {
    let cases = [
        ("abc", "\"abc\" is not a number"),
        ("#DIV/0!", "\"#DIV/0!\" is not a number"),
        (" #N/A ;", "is not a number"),
        ("1 2", "is not a number"),
        ("1,5", "write a decimal point"),
        ("2.5", "not a whole number"),
        ("256", "not between 0 and 255"),
        ("-1", "not between 0 and 255"),
        ("1e99999999999", "not between 0 and 255"),
        ("1\0", "not UTF-8"),
    ];
    for (bad, cause) in cases {
        let path =
            file(world, dir, "a", format!("#TOP! of it\r\n1\n\n2\r3\r\r\n{bad}\n4\nworse\n5\n"))?;
        assert_refused(read::<u8>(world, &path), &path, Some(6), cause);
    }
    let path = file(world, dir, "a", "1\n1e999\n")?;
    assert_refused(read::<f64>(world, &path), &path, Some(2), "too large for f64");
    Ok(())
}

fn floats_come_back_bit_for_bit_from_any_distribution(world: &Group, dir: &Path) -> Result<()> {
    let values = [0.1, -0.0, 1.0 / 3.0, f64::MAX, 5e-324, f64::NEG_INFINITY, f64::NAN, 1e21];
    let cyclic = Distribution::cyclic(values.len(), world.size());
    let vector = PVector::from_distribution(world, cyclic, |index| values[index])?;
    io::write_numbers(&vector, dir.join("a"))?;
    let bits: Vec<_> = read(world, &dir.join("a"))?.into_iter().map(f64::to_bits).collect();
    assert_eq!(bits, values.map(f64::to_bits));
    Ok(())
}

testkit::everywhere!(
    any_way_of_saving_gives_the_same_numbers,
    the_first_bad_line_is_named,
    floats_come_back_bit_for_bit_from_any_distribution
);

#[test]
fn decimals_are_ordered_by_their_exact_values() {
    let ascending = "-inf -2e999 -1e999 -9007199254740993 -9007199254740992.5 -9007199254740992 -1 \
        -1e-999 -0 0 0.0 1e-1000 1e-999 .1 0.10000000000000000001 1 1.0 10e-1 1.00000000000000000001 \
        99999999999999999999.9 1e20 100000000000000000001 9e999 10e999 Infinity";
    let decimals: Vec<Decimal> = ascending.split(' ').map(|text| text.parse().unwrap()).collect();
    for (i, a) in decimals.iter().enumerate() {
        for (j, b) in decimals.iter().enumerate() {
            assert_eq!(a.cmp(b), i.cmp(&j), "{a} and {b}");
        }
    }
    assert_eq!("0.10000000000000000001".parse::<Decimal>().unwrap().to_f64(), 0.1);
    for bad in ["", ".", "-", "nan", "1e", "0x10", "1_000", "--1", "1.2.3"] {
        assert!(bad.parse::<Decimal>().is_err(), "{bad}");
    }
}

#[test]
fn an_error_that_ends_the_run_names_no_rank() -> Result<()> {
    let dir = tempfile::tempdir()?;
    let path = dir.path().join("a");
    std::fs::write(&path, "1\nx\n")?;
    let read = |world: &Group| io::read_numbers::<u8>(world, &path).map(drop);
    assert_refused(armi::Runtime::threads(3).run(read), &path, Some(2), "not a number");
    Ok(())
}
