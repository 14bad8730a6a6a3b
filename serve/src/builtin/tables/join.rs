//! Joins two tables.

use armi::Result;
use palgorithms::prelude::*;
use palgorithms::table::Rows;
use pcontainers::io::RecordBatches;
use pcontainers::io::arrow_schema::DataType;
use serde::Deserialize;

use super::rows::{Codec, Keys, plain, require_memory, table_of};
use super::{Names, find};
use crate::problem::bad_input;
use crate::{Job, Json};

/// What a pair takes beside its own bytes.
const BYTES_PER_PAIR: u64 = 150;

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum How {
    #[default]
    Inner,
    Left,
    Outer,
    Semi,
    Anti,
}

/// The key, the left row and the right row.
type Pair = (Vec<u8>, Option<Vec<u8>>, Option<Vec<u8>>);

/// The result has the left columns, and then the right ones but the keys. A name that both have gets `_right`. Two
/// null keys match, as in pandas.
pub(super) fn join(
    job: &Job,
    left: RecordBatches,
    right: RecordBatches,
    Json(on): Names,
    right_on: Option<Names>,
    how: Option<Json<How>>,
) -> Result<RecordBatches> {
    let (group, how) = (job.group(), how.unwrap_or_default().0);
    let left_columns = find(&left, "on", on.as_slice())?;
    let right_columns = match &right_on {
        Some(Json(names)) => find(&right, "right_on", names.as_slice())?,
        None => find(&right, "on", on.as_slice())?,
    };
    if left_columns.len() != right_columns.len() {
        return Err(bad_input("right_on", "must name as many columns as `on`"));
    }
    let common = |(&a, &b): (&usize, &usize)| {
        common_type(left.schema().field(a).data_type(), right.schema().field(b).data_type())
    };
    let keys = Keys::new(
        left_columns.iter().zip(&right_columns).map(common).collect::<Result<_>>()?,
        &[],
    )?;
    require_memory(job, &[&left, &right])?;

    let (left_codec, right_codec) = (Codec::of(left.schema())?, Codec::of(right.schema())?);
    let encoded = [
        keys.encode(&left, &left_columns)?,
        left_codec.encode(&left)?,
        keys.encode(&right, &right_columns)?,
        right_codec.encode(&right)?,
    ];
    let side = |at: usize| {
        encoded[at].iter().zip(&encoded[at + 1]).map(|(key, row)| (key.data(), row.data()))
    };
    let (lefts, rights) = (Rows::new(group, side(0)), Rows::new(group, side(2)));
    let pair = |left: Option<(&[u8], &[u8])>, right: Option<(&[u8], &[u8])>| -> Pair {
        let key = left
            .or(right)
            .filter(|_| how == How::Outer)
            .map_or(Vec::new(), |(key, _)| key.to_vec());
        (key, left.map(|(_, row)| row.to_vec()), right.map(|(_, row)| row.to_vec()))
    };
    let has_right = !matches!(how, How::Semi | How::Anti);
    if has_right {
        // At worst, no row finds a partner, and each gets one of nulls.
        let padding =
            u64::from(how != How::Inner) * left.local_len() as u64 * right_codec.null_bytes()
                + u64::from(how == How::Outer) * right.local_len() as u64 * left_codec.null_bytes();
        let padding = group.all_reduce(2 * padding, u64::saturating_add)?;
        job.require_memory(bytes_of_pairs(job, side(0), side(2))?.saturating_add(padding))?;
    }
    job.progress(0.3, "joining")?;
    let pairs = match how {
        How::Inner => {
            lefts.join(rights, |it| it.0, |it| it.0, |left, right| pair(Some(left), Some(right)))
        }
        How::Left => {
            lefts.left_join(rights, |it| it.0, |it| it.0, |left, right| pair(Some(left), right))
        }
        How::Outer => lefts.outer_join(rights, |it| it.0, |it| it.0, pair),
        How::Semi => lefts
            .semi_join(rights, |it| it.0, |it| it.0)?
            .map(|left| pair(Some(left), None))
            .collect(),
        How::Anti => lefts
            .anti_join(rights, |it| it.0, |it| it.0)?
            .map(|left| pair(Some(left), None))
            .collect(),
    };

    let is_shown = |at: &usize| has_right && !right_columns.contains(at);
    let mut names = left_codec.fields();
    for (_, mut name) in right_codec.fields().into_iter().enumerate().filter(|(at, _)| is_shown(at))
    {
        while names.contains(&name) {
            name += "_right";
        }
        names.push(name);
    }
    let pairs = pairs?.into_local()?;
    table_of(group, names, &pairs, |pairs: &[Pair]| {
        let mut columns = left_codec.decode(pairs.iter().map(|pair| pair.1.as_deref()))?;
        if how == How::Outer {
            // A row that only the right side has needs its key too.
            let both = keys.decode(pairs.iter().map(|pair| Some(&pair.0[..])))?;
            left_columns.iter().zip(both).for_each(|(&at, key)| columns[at] = key);
        }
        let others =
            right_codec.decode(pairs.iter().map(|pair| pair.2.as_deref()))?.into_iter().enumerate();
        columns.extend(others.filter(|(at, _)| is_shown(at)).map(|(_, column)| column));
        Ok(columns)
    })
}

/// The type in which two keys are compared.
fn common_type(left: &DataType, right: &DataType) -> Result<DataType> {
    let is_text =
        |kind: &DataType| matches!(kind, DataType::Utf8 | DataType::LargeUtf8 | DataType::Utf8View);
    Ok(match (plain(left), plain(right)) {
        (left, right) if left == right || right.is_null() => left,
        (left, right) if left.is_null() => right,
        (left, right) if left.is_integer() && right.is_integer() => DataType::Int64,
        (left, right)
            if left.is_numeric() && right.is_floating()
                || left.is_floating() && right.is_numeric() =>
        {
            DataType::Float64
        }
        (DataType::Timestamp(left, zone), DataType::Timestamp(right, other))
            if zone.is_some() == other.is_some() =>
        {
            DataType::Timestamp(left.max(right), zone)
        }
        (left, right) if is_text(&left) && is_text(&right) => DataType::LargeUtf8,
        (left, right) => {
            return Err(bad_input("on", format_args!("would compare {left} with {right}")));
        }
    })
}

/// What the pairs of equal keys will take. Two small tables can have very many. Collective.
fn bytes_of_pairs<'a, I: Iterator<Item = (&'a [u8], &'a [u8])>>(
    job: &Job,
    left: I,
    right: I,
) -> Result<u64> {
    let tagged = left.map(|row| (row, true)).chain(right.map(|row| (row, false)));
    let bytes_if = |is_counted: bool, row: &[u8]| if is_counted { row.len() as u64 } else { 0 };
    let groups = Rows::new(job.group(), tagged)
        .group_by(|&((key, _), _)| key)
        .count()
        .sum(|&(_, is_left)| u64::from(is_left));
    let groups = groups
        .sum(|&((_, row), is_left)| bytes_if(is_left, row))
        .sum(|&((_, row), is_left)| bytes_if(!is_left, row));
    let bytes = groups.collect_with(|_, (rows, lefts, left_bytes, right_bytes)| {
        let [lefts, rights, left_bytes, right_bytes] =
            [lefts, rows - lefts, left_bytes, right_bytes].map(|it| it as f64);
        2.0 * (left_bytes * rights + right_bytes * lefts) + BYTES_PER_PAIR as f64 * lefts * rights
    })?;
    Ok(bytes.sum()? as u64)
}
