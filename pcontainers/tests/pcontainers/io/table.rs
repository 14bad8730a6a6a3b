use std::path::Path;

use armi::{Group, Result};
use pcontainers::PMatrix;
use pcontainers::io::{Assumption, NumberTable};
use pcontainers::matrix::Dense;

use super::{as_people_save, assert_refused, file, joined};

fn any_way_of_saving_gives_the_same_matrix(world: &Group, dir: &Path) -> Result<()> {
    let clean = "1.0e+00 -2.5e+00 3.0e+00\n4.0e+00 5.0e+00 6.0e+00\n";
    let mut texts = as_people_save(clean, '#');
    texts.extend(["\t", ",", ", ", ";", "|", "   "].map(|separator| clean.replace(' ', separator)));
    texts.extend([
        "1,0;-2,5;3\n4;5;6\n".into(),
        "x 1,x 2,y,\n1,-2.5,3,\n4,5,6,\n".into(),
        ",0,1,2\n0,1,-2.5,3\n1,4,5,6\n".into(),
        "\"V1\" \"V2\" \"V3\"\n\"a\" 1 -2.5 3\n\"b\" 4 5 6\n".into(),
        "%%matrixmarket matrix array real general\n2 3\n1\n4\n-2.5\n5\n3\n6\n".into(),
    ]);
    for text in texts {
        let matrix = PMatrix::<Dense>::read_file(world, file(world, dir, "a", &text)?)?;
        let by_columns = matrix.to_whole()?.into_values();
        assert_eq!(
            (matrix.shape(), by_columns),
            ((2, 3), vec![1., 4., -2.5, 5., 3., 6.]),
            "{text:?}"
        );
    }
    Ok(())
}

fn a_numbered_header_is_data_unless_it_is_set(world: &Group, dir: &Path) -> Result<()> {
    let path = file(world, dir, "a", "0,1\n5,6\n7,8\n")?;
    let part = NumberTable::new().read::<u8>(world, &path)?;
    assert_eq!(
        (part.shape, &part.assumptions[..]),
        ((3, 2), &[Assumption::NoHeader("0,1".into())][..])
    );
    assert_eq!(joined(world, part.into_cells())?[4..], [(2, 0, 7), (2, 1, 8)]);

    let mut rows = Vec::new();
    let table = NumberTable::new().header(true);
    assert_eq!(table.for_each(world, &path, |row: &[u8]| rows.push(row.to_vec()))?, []);
    let mut rows = joined(world, rows)?;
    rows.sort();
    assert_eq!(rows, [[5, 6], [7, 8]]);
    Ok(())
}

fn a_bad_row_is_named(world: &Group, dir: &Path) -> Result<()> {
    let cases = [
        ("a b\n1 2\n3\n", "has 1 fields, but the first row has 2"),
        ("a;b\n1;2\n3,5\n", "has 1 fields"),
        ("a,b\n1,2\n3,4,5\n", "has 3 fields"),
        ("a\tb\tc\n1\t2\t3\n4\t\t6\n", "column 2 (b): the value \"\" is not a number"),
    ];
    for (text, cause) in cases {
        let path = file(world, dir, "a", text)?;
        assert_refused(NumberTable::new().read::<f64>(world, &path), &path, Some(3), cause);
    }
    let path = file(world, dir, "a.mtx", "2 2 1\n1 1 5\n")?;
    assert_refused(
        PMatrix::<Dense>::read_file(world, &path),
        &path,
        Some(1),
        "no Matrix Market banner",
    );
    Ok(())
}

testkit::everywhere!(
    any_way_of_saving_gives_the_same_matrix,
    a_numbered_header_is_data_unless_it_is_set,
    a_bad_row_is_named
);
