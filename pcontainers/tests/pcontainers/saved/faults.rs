//! Files that are not what they should be, and saves that do not finish.

use std::fs;
use std::path::Path;
use std::process::Command;

use armi::{Group, Plain, Result, Runtime};
use pcontainers::{PBag, PMap, PVector};
use serde::{Deserialize, Serialize, Serializer};

use crate::support::assert_mentions;

testkit::everywhere!(the_wrong_file_is_named_as_such, a_failed_save_leaves_the_last_one);

fn the_wrong_file_is_named_as_such(world: &Group, dir: &Path) -> Result<()> {
    #[derive(Debug, Serialize, Deserialize)]
    struct Point {
        x: u32,
        y: u32,
    }
    #[derive(Debug, Serialize, Deserialize)]
    struct Renamed {
        x: u32,
        y: u32,
    }
    #[derive(Debug, Serialize, Deserialize)]
    struct Swapped {
        y: u32,
        x: u32,
    }
    let path = dir.join("points");
    PVector::from_fn(world, 4, |_| Point { x: 1, y: 2 })?.save(&path)?;
    assert_eq!(PVector::<Renamed>::load(world, &path)?.len(), 4);
    let swapped = PVector::<Swapped>::load(world, &path).unwrap_err();
    assert_mentions(&swapped, &["points", "{x: u32, y: u32}", "{y: u32, x: u32}"]);
    assert_mentions(&PVector::<u64>::load(world, &path).unwrap_err(), &["`u64`"]);
    assert_mentions(&PMap::<u32, u32>::load(world, &path).unwrap_err(), &["PVector, not a PMap"]);
    assert_mentions(&PBag::<u8>::load(world, dir.join("absent")).unwrap_err(), &["absent"]);
    assert_mentions(&PBag::<u8>::load(world, dir).unwrap_err(), &["folder"]);
    PBag::from_local(world, vec![Plain(vec![0.5_f64])]).save(&path)?;
    let retyped = PBag::<Plain<u64>>::load(world, &path).unwrap_err();
    assert_mentions(&retyped, &["`plain f64`", "`plain u64`"]);
    let text = concat!(env!("CARGO_MANIFEST_DIR"), "/Cargo.toml");
    assert_mentions(&PBag::<u8>::load(world, text).unwrap_err(), &["not a saved container"]);
    let nowhere = PBag::<u8>::new(world).save(dir.join("absent/bag")).unwrap_err();
    assert_mentions(&nowhere, &["absent/bag", "cannot write"]);
    Ok(())
}

#[test]
fn every_cut_and_every_flipped_byte_is_noticed() -> Result<()> {
    let dir = tempfile::tempdir()?;
    let path = dir.path().join("vector");
    Runtime::threads(3).run(|world| PVector::from_fn(world, 9, |i| vec![i; i % 2])?.save(&path))?;
    let whole = fs::read(&path)?;
    let cuts = (0..whole.len()).map(|len| (whole[..len].to_vec(), "cut short"));
    let flips = (0..whole.len()).map(|at| {
        let mut bytes = whole.clone();
        bytes[at] ^= 1 << (at % 8);
        (bytes, ["not a saved container", "version", "damaged"][(at / 8).min(2)])
    });
    let longer = ([&whole[..], b"\n"].concat(), "follow its end");
    let cases: Vec<_> = cuts.chain(flips).chain([longer]).collect();
    Runtime::threads(2).run(|world| {
        for (bytes, cause) in &cases {
            if world.rank() == 0 {
                fs::write(&path, bytes)?;
            }
            assert_mentions(&PVector::<Vec<usize>>::load(world, &path).unwrap_err(), &[cause]);
        }
        Ok(())
    })?;
    Ok(())
}

/// Saves like a `u64`, except for two values that stop the save.
#[derive(Deserialize)]
struct Fragile(u64);

const FAILS: u64 = u64::MAX;
const KILLS: u64 = u64::MAX - 1;

impl Serialize for Fragile {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            FAILS => Err(serde::ser::Error::custom("this one refuses")),
            KILLS => std::process::exit(9),
            number => serializer.serialize_u64(number),
        }
    }
}

fn save_ending_in(group: &Group, path: &Path, len: usize, last: u64) -> Result<()> {
    let element = |index| Fragile(if index + 1 == len { last } else { 0 });
    PVector::from_fn(group, len, element)?.save(path)
}

fn a_failed_save_leaves_the_last_one(world: &Group, dir: &Path) -> Result<()> {
    let path = dir.join("vector");
    save_ending_in(world, &path, 3, 7)?;
    assert_mentions(&save_ending_in(world, &path, 20, FAILS).unwrap_err(), &["this one refuses"]);
    assert_eq!(PVector::<u64>::load(world, &path)?.get_range(..)?, [0, 0, 7]);
    assert_eq!(fs::read_dir(dir)?.count(), 1, "the draft is gone");
    Ok(())
}

/// Starts itself again, to save under a limit on the size of files and then to die in mid-save.
#[test]
fn a_full_disk_or_a_death_leaves_the_last_save() -> Result<()> {
    const NAME: &str = "saved::faults::a_full_disk_or_a_death_leaves_the_last_save";
    if let Some(path) = std::env::var_os("DOOMED_SAVE") {
        let last = std::env::var("DOOMED_LAST").unwrap().parse()?;
        let doomed = |world: &Group| save_ending_in(world, path.as_ref(), 100_000, last);
        return Runtime::threads(2).run(doomed).map(drop);
    }
    let dir = tempfile::tempdir()?;
    let path = dir.path().join("vector");
    Runtime::threads(3).run(|world| save_ending_in(world, &path, 3, 7))?;
    let before = fs::read(&path)?;
    for (limit, last, code, message) in [("100", 0, 101, "too large"), ("unlimited", KILLS, 9, "")]
    {
        let child = Command::new("sh")
            .args(["-c", &format!("trap '' XFSZ; ulimit -f {limit}; exec \"$0\" --exact {NAME}")])
            .arg(std::env::current_exe()?)
            .env("DOOMED_SAVE", &path)
            .env("DOOMED_LAST", last.to_string())
            .output()?;
        assert_eq!(child.status.code(), Some(code), "{child:?}");
        assert!(String::from_utf8_lossy(&child.stdout).contains(message), "{child:?}");
        assert_eq!(fs::read(&path)?, before);
    }
    Ok(())
}
