//! Sharing the rows of files and folders, choosing columns, and bad rows.

use armi::{Error, ErrorKind, Group};
use arrow_array::types::Int32Type;
use arrow_array::{Int32Array, Int64Array, ListArray, RecordBatch, StringArray};
use parquet::basic::{BrotliLevel, Compression, Encoding};
use parquet::file::properties::{WriterProperties, WriterVersion};
use pcontainers::io::{self, Source};
use serde::{Deserialize, Serialize};
use testkit::Setup;

use crate::{all_rows, array, assert_refused, batch, encoded, file, raw_file};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Id {
    id: u32,
}

fn ids(range: std::ops::Range<i64>) -> RecordBatch {
    batch([("id", array(Int64Array::from_iter_values(range)))])
}

fn one_row_group_is_shared_evenly_in_every_encoding(setup: &Setup) {
    let row = |i: i32| ((i % 5 > 0).then(|| format!("name {}", i * i)), vec![i; i as usize % 4]);
    let lists = (0..301).map(|i| Some(row(i).1.into_iter().map(Some)));
    let rows = batch([
        ("name", array(StringArray::from_iter((0..301).map(|i| row(i).0)))),
        ("list", array(ListArray::from_iter_primitive::<Int32Type, _, _>(lists))),
    ]);
    let (first, second) = (WriterVersion::PARQUET_1_0, WriterVersion::PARQUET_2_0);
    let files = [
        (first, Compression::LZ4_RAW, None),
        (first, Compression::BROTLI(BrotliLevel::default()), Some(Encoding::DELTA_BYTE_ARRAY)),
        (second, Compression::GZIP(Default::default()), Some(Encoding::DELTA_BYTE_ARRAY)),
        (second, Compression::UNCOMPRESSED, Some(Encoding::DELTA_LENGTH_BYTE_ARRAY)),
    ];
    let files = files.map(|(version, compression, encoding)| {
        let mut properties = (WriterProperties::builder().set_writer_version(version))
            .set_compression(compression)
            .set_dictionary_enabled(encoding.is_none())
            .set_write_batch_size(10)
            .set_data_page_row_count_limit(if version == first { 20 } else { 200 });
        if let Some(encoding) = encoding {
            properties = properties.set_column_encoding("name".into(), encoding);
        }
        encoded(&rows, properties)
    });
    let body = |world: &Group| {
        for bytes in &files {
            let path = raw_file(world, setup.dir().join("one.parquet"), bytes)?;
            let read = io::read_parquet::<(Option<String>, Vec<i32>)>(world, &path)?;
            assert!(read.local().len().abs_diff(301 / world.size()) <= 1 && read.len() == 301);
            assert!(read.local().indexed().all(|(i, read)| *read == row(i as i32)));
        }
        Ok(())
    };
    setup.run(body).unwrap();
}

fn folders_patterns_and_lists_are_read_in_order(setup: &Setup) {
    let dir = setup.dir();
    let body = |world: &Group| {
        let a = file(world, dir.join("a.parquet"), &ids(0..17))?;
        file(world, dir.join("b.parquet"), &ids(0..0))?;
        // A part has its own order, spelling and types of columns.
        let names = array(StringArray::from(vec!["x", "y"]));
        let other = batch([("name", names), ("ID", array(Int32Array::from(vec![17, 18])))]);
        let c = file(world, dir.join("c.parquet"), &other)?;
        raw_file(world, dir.join("_SUCCESS"), b"")?;
        let expected = Vec::from_iter((0..19).map(|id| Id { id }));
        assert_eq!(all_rows::<Id>(world, dir)?, expected);
        assert_eq!(all_rows::<Id>(world, dir.join("[bc].parquet"))?, expected[17..]);
        let listed = all_rows::<Id>(world, Source::list([c, a]))?;
        assert_eq!(listed, [&expected[17..], &expected[..17]].concat());
        Ok(())
    };
    setup.run(body).unwrap();
}

fn the_names_of_folders_are_columns(setup: &Setup) {
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    struct Place {
        month: u8,
        city: Option<String>,
    }
    let dir = &setup.dir().join("run=1");
    let body = |world: &Group| {
        file(world, dir.join("month=01/city=S%C3%A3o%20Paulo/0.parquet"), &ids(0..2))?;
        file(world, dir.join("month=02/city=__HIVE_DEFAULT_PARTITION__/0.parquet"), &ids(2..3))?;
        let first = Place { month: 1, city: Some("São Paulo".into()) };
        let expected = [first.clone(), first, Place { month: 2, city: None }];
        assert_eq!(all_rows::<Place>(world, dir)?, expected);

        let batches = io::read_parquet_batches(world, dir)?;
        let fields = batches.schema().fields().iter();
        let columns = Vec::from_iter(fields.map(|f| format!("{} {}", f.name(), f.data_type())));
        assert_eq!(columns, ["id Int64", "month Int64", "city Utf8"]);
        let joined = setup.dir().join("joined.parquet");
        io::write_parquet_batches(&batches, &joined)?;
        assert_eq!(all_rows::<Place>(world, joined)?, expected);
        Ok(())
    };
    setup.run(body).unwrap();
}

fn only_the_columns_that_a_row_names_are_read(setup: &Setup) {
    let both = batch([("other", ids(0..9).column(0).clone()), ("id", ids(0..9).column(0).clone())]);
    let mut bytes = encoded(&both, WriterProperties::builder());
    // The first column starts after the magic bytes.
    bytes[4..40].fill(0xff);
    let body = |world: &Group| {
        let path = raw_file(world, setup.dir().join("half.parquet"), &bytes)?;
        assert_eq!(all_rows::<Id>(world, &path)?.len(), 9);
        assert_refused(all_rows::<(u32, u32)>(world, &path), &path, "in the column \"other\"");
        Ok(())
    };
    setup.run(body).unwrap();
}

fn fields_get_their_own_columns_whatever_the_order(setup: &Setup) {
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    struct Span {
        start: u8,
        end: u8,
    }
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    struct Renamed {
        #[serde(alias = "first")]
        start: u8,
    }
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    struct Ambiguous {
        #[serde(alias = "end")]
        start: u8,
    }
    let column = |value| array(Int32Array::from(vec![value]));
    let rows = batch([("End", column(9)), ("other", column(5)), ("start", column(1))]);
    let body = |world: &Group| {
        let path = file(world, setup.dir().join("span.parquet"), &rows)?;
        assert_eq!(all_rows::<Span>(world, &path)?, [Span { start: 1, end: 9 }]);
        assert_eq!(all_rows::<Renamed>(world, &path)?, [Renamed { start: 1 }]);
        assert_refused(all_rows::<Ambiguous>(world, &path), &path, "name the same field");
        Ok(())
    };
    setup.run(body).unwrap();
}

fn a_bad_row_is_an_error_or_is_skipped(setup: &Setup) {
    let values = [Some(1), Some(2), None, Some(4), Some(-5), Some(6)];
    let rows = batch([("id", array(Int32Array::from_iter(values)))]);
    let body = |world: &Group| {
        let path = file(world, setup.dir().join("bad.parquet"), &rows)?;
        assert_refused(all_rows::<Id>(world, &path), &path, "row 3: column \"id\": null where u32");
        let source = Source::new(&path).skip_bad_records(true);
        assert_eq!(all_rows::<Id>(world, &source)?, [1, 2, 4, 6].map(|id| Id { id }));
        let skipped = source.skipped();
        assert_eq!(skipped.count(), 2);
        assert_eq!(Vec::from_iter(skipped.first().iter().map(|bad| bad.line)), [3, 5]);
        Ok(())
    };
    setup.run(body).unwrap();
}

fn a_row_that_does_not_fit_the_columns_is_never_skipped(setup: &Setup) {
    #[derive(Clone, Debug, Serialize, Deserialize)]
    struct Named {
        name: Option<String>,
    }
    #[derive(Clone, Debug, Serialize, Deserialize)]
    struct Aged {
        id: u32,
        age: u8,
    }
    let body = |world: &Group| {
        let path = file(world, setup.dir().join("ids.parquet"), &ids(0..3))?;
        let source = &Source::new(&path).skip_bad_records(true);
        let cause = "there is no column \"age\"; the columns are \"id\"";
        assert_refused(all_rows::<Aged>(world, source), &path, cause);
        assert_refused(all_rows::<Named>(world, source), &path, "no column is named");
        assert_refused(all_rows::<(u32, u32)>(world, source), &path, "more elements");
        Ok(())
    };
    setup.run(body).unwrap();
}

fn rows_are_streamed_until_the_closure_fails(setup: &Setup) {
    let body = |world: &Group| {
        let path = file(world, setup.dir().join("ids.parquet"), &ids(0..30))?;
        let mut sum = 0;
        io::for_each_parquet_row(world, &path, |row: Id| sum += row.id)?;
        assert_eq!(world.all_reduce(sum, |a, b| a + b)?, 435);
        let refuse = |row: Id| if row.id < 20 { Ok(()) } else { Err(Error::other("too large")) };
        assert_refused(
            io::try_for_each_parquet_row(world, &path, refuse),
            &path,
            "row 21: too large",
        );

        let source = Source::new(&path).skip_bad_records(true);
        io::try_for_each_parquet_row(world, &source, refuse)?;
        assert_eq!((source.skipped().count(), source.skipped().first()[0].line), (10, 21));
        let full_disk = |_: Id| Err(Error::new(ErrorKind::Io, "no space"));
        assert_refused(io::try_for_each_parquet_row(world, &source, full_disk), &path, "no space");
        Ok(())
    };
    setup.run(body).unwrap();
}

testkit::everywhere!(
    one_row_group_is_shared_evenly_in_every_encoding,
    folders_patterns_and_lists_are_read_in_order,
    the_names_of_folders_are_columns,
    only_the_columns_that_a_row_names_are_read,
    fields_get_their_own_columns_whatever_the_order,
    a_bad_row_is_an_error_or_is_skipped,
    a_row_that_does_not_fit_the_columns_is_never_skipped,
    rows_are_streamed_until_the_closure_fails,
);
