//! Files of several writers, from Apache's `parquet-testing`. The right values are pyarrow's.

use armi::{Group, Result};
use pcontainers::io::SelfDescribing;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::all_rows;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct AllTypes {
    id: i32,
    bool_col: bool,
    float_col: f32,
    date_string_col: String,
    timestamp_col: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Customer {
    c_birth_year: Option<u16>,
    c_first_name: Option<String>,
}

fn the_public_files_have_their_known_values(world: &Group) -> Result<()> {
    let Some(data) = testkit::reference_data() else { return Ok(()) };
    let path = |name: &str| data.join(format!("parquet/{name}.parquet"));
    let objects =
        |name| all_rows::<SelfDescribing<Value>>(world, path(name)).map(|rows| json!(rows));

    let second = AllTypes {
        id: 7,
        bool_col: false,
        float_col: 1.1,
        date_string_col: "04/01/09".into(),
        timestamp_col: "2009-04-01T00:01:00".into(),
    };
    assert_eq!(all_rows::<AllTypes>(world, path("alltypes_plain.snappy"))?[1..], [second]);
    let floats = all_rows::<(f32, f64)>(world, path("byte_stream_split.zstd"))?;
    assert_eq!((floats.len(), floats[1]), (300, (0.400_157_2, 1.658_130_679_618_188)));
    let second = json!({"a": "abc", "b": 2, "c": 3.0, "d": true, "e": null});
    assert_eq!(objects("datapage_v2.snappy")?[1], second);
    let customers = all_rows::<Customer>(world, path("delta_encoding_optional_column"))?;
    let second = Customer { c_birth_year: Some(1961), c_first_name: Some("Austin".into()) };
    assert_eq!((customers.len(), &customers[1]), (100, &second));
    let decimals = Vec::from_iter((1..=24).map(|number| format!("{number}.00")));
    assert_eq!(all_rows::<String>(world, path("int64_decimal"))?, decimals);
    let rows = all_rows::<(i64, String, Option<f64>)>(world, path("lz4_raw_compressed"))?;
    assert_eq!((rows.len(), &rows[1]), (4, &(1_593_604_800, "def".into(), Some(7.7))));
    let second = json!({"a": [[["a", "b"], ["c", "d"]], [null, ["e"]]], "b": 1});
    assert_eq!(objects("nested_lists.snappy")?[1], second);
    assert_eq!(objects("nulls.snappy")?, json!(vec![json!({"b_struct": {"b_c_int": null}}); 8]));
    Ok(())
}

testkit::everywhere!(the_public_files_have_their_known_values);
