use std::path::Path;

use armi::{Group, Result};
use pcontainers::io::{self, NpyElement, NpyType};
use pcontainers::{Distribution, PVector};

use super::{assert_refused, file, gzip};

fn npy(version: u8, descr: &str, fortran_order: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let text =
        format!("{{'descr': {descr}, 'fortran_order': {fortran_order}, 'shape': {shape}, }}\n");
    let len = (text.len() as u32).to_le_bytes();
    let len = &len[..if version == 1 { 2 } else { 4 }];
    [b"\x93NUMPY", &[version, 0][..], len, text.as_bytes(), data].concat()
}

fn read<T: NpyElement>(world: &Group, path: &Path) -> Result<(Vec<usize>, Vec<T>)> {
    let array = io::read_npy(world, path)?;
    Ok((array.shape, array.values.get_range(..)?))
}

fn every_version_and_order_gives_the_same_array(world: &Group, dir: &Path) -> Result<()> {
    let in_c_order: Vec<i32> = (0..24).map(|index| 1000 * index - 5).collect();
    let mut in_fortran_order = Vec::new();
    for k in 0..4 {
        for j in 0..3 {
            in_fortran_order.extend((0..2).map(|i| in_c_order[12 * i + 4 * j + k]));
        }
    }
    for (version, big_endian, fortran) in
        [(1, false, false), (2, true, false), (3, false, true), (1, true, true)]
    {
        let (order, values) =
            if fortran { ("True", &in_fortran_order) } else { ("False", &in_c_order) };
        let bytes =
            |value: &i32| if big_endian { value.to_be_bytes() } else { value.to_le_bytes() };
        let data: Vec<u8> = values.iter().flat_map(bytes).collect();
        let descr = if big_endian { "'>i4'" } else { "'<i4'" };
        let path = file(world, dir, "a", npy(version, descr, order, "(2, 3L, 4)", &data))?;
        assert_eq!(read::<i32>(world, &path)?, (vec![2, 3, 4], in_c_order.clone()));
        assert_eq!(read::<f64>(world, &path)?.1[23], 22_995.0);
        let archive = file(world, dir, "a.npy.gz", gzip(std::fs::read(&path)?))?;
        assert_eq!(read::<i32>(world, &archive)?, (vec![2, 3, 4], in_c_order.clone()));
    }
    let path = file(world, dir, "a", npy(1, "'|b1'", "False", "()", &[1]))?;
    assert_eq!(io::read_npy_header(world, &path)?.element, NpyType::Bool);
    assert_eq!(read(world, &path)?, (vec![], vec![true]));
    let path = file(world, dir, "a", npy(1, "'<f8'", "True", "(3, 0, 2)", &[]))?;
    assert_eq!(read::<f64>(world, &path)?, (vec![3, 0, 2], vec![]));
    Ok(())
}

fn half_floats_are_read_exactly(world: &Group, dir: &Path) -> Result<()> {
    let bits: [u16; 8] = [0x3c00, 0xc100, 0x7bff, 0x0001, 0x03ff, 0x8000, 0xfc00, 0x7e00];
    let tiny = 1.0 / (1 << 24) as f32;
    let expected = [1.0, -2.5, 65504.0, tiny, 1023.0 * tiny, -0.0, f32::NEG_INFINITY];
    for (descr, data) in
        [("'<f2'", bits.map(u16::to_le_bytes)), ("'>f2'", bits.map(u16::to_be_bytes))]
    {
        let path = file(world, dir, "a", npy(1, descr, "False", "(8,)", &data.concat()))?;
        assert_eq!(io::read_npy_header(world, &path)?.element, NpyType::F16);
        let values = read::<f32>(world, &path)?.1;
        assert!(values[..7].iter().map(|x| x.to_bits()).eq(expected.map(f32::to_bits)));
        assert!(values[7].is_nan());
    }
    Ok(())
}

fn an_archive_must_bear_out_its_header(world: &Group, dir: &Path) -> Result<()> {
    let with = |shape, data: &[u8]| gzip(npy(1, "'|u1'", "False", shape, data));
    let whole = with("(4,)", &[1; 4]);
    let cases = [
        (with("(1000000000000000,)", &[1; 4]), "the data ends before"),
        (with("(3,)", &[1; 4]), "more bytes follow"),
        (whole[..whole.len() - 2].to_vec(), "cut short"),
    ];
    for (bytes, cause) in cases {
        let path = file(world, dir, "a.npy.gz", bytes)?;
        assert_refused(read::<u8>(world, &path), &path, None, cause);
    }
    let path = dir.join("b.npy.gz");
    io::write_npy(&PVector::from_fn(world, 5, |i| i as u8)?, &path)?;
    assert!(std::fs::read(&path)?.starts_with(b"\x1f\x8b"));
    assert_eq!(*pcontainers::DupVector::read_file(world, &path)?, [0., 1., 2., 3., 4.]);
    Ok(())
}

fn a_bad_file_is_refused(world: &Group, dir: &Path) -> Result<()> {
    let many_axes = format!("({})", "1,".repeat(65));
    let with = |descr, shape, data: &[u8]| npy(1, descr, "False", shape, data);
    let cases = [
        (b"1\n2\n".to_vec(), "no .npy file"),
        (b"\x93NUMPY\x01".to_vec(), "ends inside its header"),
        (b"\x93NUMPY\x02\0\xff\xff\xff\xff{".to_vec(), "claims to be 4294967295 bytes long"),
        (npy(4, "'<f8'", "False", "(0,)", &[]), "version 4.0"),
        (with("'<f8'", "(2,)", &[0; 15]), "but 15 bytes follow"),
        (with("'<f8'", "(2,)", &[0; 17]), "but 17 bytes follow"),
        (with("'<f8'", "(4294967296, 4294967296)", &[]), "but 0 bytes follow"),
        (with("'<f8'", "(-1,)", &[]), "no valid 'shape'"),
        (with("'<f8'", &many_axes, &[0; 8]), "65 axes, and the limit is 64"),
        (with("'|O'", "(0,)", &[]), "type \"|O\" cannot be read"),
        (with("[('x', '<f8')]", "(0,)", &[]), "an array of records"),
        (
            with("'<i8'", "(2,)", &[1, i64::MAX].map(i64::to_le_bytes).concat()),
            "element 1 is 9223372036854775807",
        ),
    ];
    for (bytes, cause) in cases {
        let path = file(world, dir, "a", bytes)?;
        assert_refused(read::<f64>(world, &path), &path, None, cause);
    }
    Ok(())
}

fn another_reader_accepts_what_is_written(world: &Group, dir: &Path) -> Result<()> {
    let path = dir.join("a.npy");
    let vector =
        PVector::from_distribution(world, Distribution::cyclic(6, world.size()), |i| i as f32)?;
    io::write_npy_shaped(&vector, &path, &[3, 2])?;
    let bytes = std::fs::read(&path)?;
    let array = npyz::NpyFile::new(&bytes[..])?;
    assert_eq!((array.shape(), bytes.len()), (&[3, 2][..], 128 + 24));
    assert_eq!(array.into_vec::<f32>()?, [0., 1., 2., 3., 4., 5.]);

    let message = io::write_npy_shaped(&vector, &path, &[4, 2]).unwrap_err().to_string();
    assert!(
        message.contains("6 elements do not make the shape [4, 2]") && message.contains(file!())
    );
    io::write_npy(&vector, &path)?;
    assert_eq!(npyz::NpyFile::new(&std::fs::read(&path)?[..])?.shape(), [6]);
    Ok(())
}

testkit::everywhere!(
    every_version_and_order_gives_the_same_array,
    half_floats_are_read_exactly,
    an_archive_must_bear_out_its_header,
    a_bad_file_is_refused,
    another_reader_accepts_what_is_written
);
