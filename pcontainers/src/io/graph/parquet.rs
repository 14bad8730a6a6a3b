//! Edge lists in Parquet files.

use std::borrow::Cow;

use armi::{ErrorKind, Group, Result};

use super::layout::{Layout, Weights};
use super::{EdgeList, EdgeListSummary};
use crate::io::Source;
use crate::io::outcome::on_every_member;
use crate::io::parquet::cells::{Value, columns_of, for_each_row_of};
use crate::io::table::Columns;

/// Where pandas keeps the index of a table.
const INDEX: &str = "__index_level_";

/// Collective: calls `f` on the ends and the weight of each edge in this location's share.
#[track_caller]
pub(super) fn read(
    group: &Group,
    source: &Source,
    settings: &EdgeList,
    mut f: impl FnMut([Value<'_>; 2], f64) -> Result<(), String>,
) -> Result<EdgeListSummary> {
    let mut columns = columns_of(group, source)?;
    columns.retain(|(name, _)| !name.starts_with(INDEX));
    let model =
        Vec::from_iter(columns.iter().map(|&(_, is_number)| if is_number { "1" } else { "text" }));
    let names = Vec::from_iter(columns.into_iter().map(|(name, _)| name));
    let layout = match names.len() {
        0 | 1 => Err("an edge needs two columns, for its source and its target".to_owned()),
        _ => Layout::new(Columns::of_cells(names.clone(), &model, settings.table), settings),
    };
    let layout =
        layout.map_err(|cause| on_every_member(ErrorKind::Parse, format!("{source}: {cause}")))?;

    let weights = if let Weights::In(at) = layout.weights { Some(at) } else { None };
    let wanted = Vec::from_iter(layout.ends.into_iter().chain(weights).map(|at| names[at].clone()));
    for_each_row_of(group, source, &wanted, |row| {
        let weight = row.get(2).map_or(Ok(1.0), |value| {
            let weight = value.to_float().filter(|weight| !weight.is_nan());
            weight.ok_or_else(|| format!("the weight is {value}, which is no number"))
        })?;
        f([row[0], row[1]], weight)
    })?;
    Ok(EdgeListSummary { weighted: weights.is_some(), assumptions: layout.columns.assumptions })
}

pub(super) fn id(what: &str, value: Value<'_>) -> Result<u64, String> {
    let id = match value {
        Value::Text(text) => text.parse().ok(),
        _ => value.to_integer().and_then(|id| id.try_into().ok()),
    };
    id.ok_or_else(|| format!("the {what} is {value}, but a vertex is a whole number from 0 on, unless it is read as a name"))
}

pub(super) fn name<'a>(what: &str, value: Value<'a>) -> Result<Cow<'a, str>, String> {
    let name = match value {
        Value::Text(text) | Value::Label(text) => Some(text.into()),
        Value::Bytes(bytes) => str::from_utf8(bytes).ok().map(Cow::from),
        _ => value.to_integer().map(|number| number.to_string().into()),
    };
    name.filter(|name| !name.is_empty())
        .ok_or_else(|| format!("the {what} is {value}, which is no name"))
}
