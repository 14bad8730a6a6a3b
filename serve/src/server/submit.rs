//! Checks a client's call, and queues it.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::catalog::Catalog;
use super::front::Front;
use super::jobs::{Record, Source, Work};
use crate::Problem;
use crate::http::Refusal;
use crate::problem::{Given, Type};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Call {
    problem: String,
    /// As text, since a `Value` would lose the order of an object's keys.
    #[serde(default)]
    inputs: BTreeMap<String, Box<RawValue>>,
    /// The names under which outputs stay.
    #[serde(default)]
    keep: BTreeMap<String, String>,
}

pub(super) fn submit(front: &Front, mut call: Call) -> Result<Arc<Record>, Refusal> {
    let Some(position) = front.problems.iter().position(|problem| problem.name() == call.problem)
    else {
        let known = list(front.problems.iter().map(|problem| problem.name()));
        return Err(Refusal::not_found(format_args!(
            "there is no problem {:?}, only {known}",
            shortened(&call.problem)
        )));
    };
    let problem = &front.problems[position];
    check_names(problem, "input", &call.inputs, problem.inputs())?;
    let kept = problem.outputs().iter().filter(|(_, kind)| kind.is_data());
    check_names(
        problem,
        "array or table to keep called",
        &call.keep,
        &Vec::from_iter(kept.copied()),
    )?;
    call.keep.values().try_for_each(|name| Catalog::check_name(name))?;
    if call
        .keep
        .values()
        .enumerate()
        .any(|(at, name)| call.keep.values().take(at).any(|earlier| earlier == name))
    {
        return Err(Refusal::bad_request("two outputs cannot be kept under one name"));
    }

    let resolve = |(name, kind): &(&str, Type)| {
        source(front, name, kind, call.inputs.get(*name).map_or("null", |text| text.get()))
    };
    let inputs: Vec<Source> = problem.inputs().iter().map(resolve).collect::<Result<_, _>>()?;
    let data = || {
        inputs.iter().filter_map(|input| {
            if let Source::Data(data) = input { Some(&data.description) } else { None }
        })
    };
    let bytes_needed = problem.bytes_needed(data().map(|it| it.bytes()).sum());
    front.catalog.check_room("the job", bytes_needed, 0)?;
    let predicted_seconds =
        problem.seconds(data().map(|it| it.elements()).sum(), front.machine.speed);

    let names = problem.outputs().iter().map(|(name, _)| call.keep.remove(*name)).collect();
    let record = front.jobs.add(
        problem.name(),
        Work { problem: position, inputs, names, bytes_needed, predicted_seconds },
    )?;
    front.commands.wake();
    Ok(record)
}

fn check_names<V>(
    problem: &Problem,
    what: &str,
    given: &BTreeMap<String, V>,
    known: &[(&str, Type)],
) -> Result<(), Refusal> {
    let known = || known.iter().map(|&(name, _)| name);
    let Some(name) = given.keys().find(|name| known().all(|known| known != *name)) else {
        return Ok(());
    };
    let (problem, name, known) = (problem.name(), shortened(name), list(known()));
    Err(Refusal::bad_request(format_args!("{problem} has no {what} `{name}`, only {known}")))
}

fn source(front: &Front, name: &str, kind: &Type, text: &str) -> Result<Source, Refusal> {
    let wrong = |cause: String| {
        Refusal::bad_request(format_args!("the input `{name}` {}", shortened(&cause)))
    };
    let value: Value =
        serde_json::from_str(text).map_err(|cause| wrong(format!("is wrong: {cause}")))?;
    let Some(data) = value.get("data").and_then(Value::as_str).filter(|_| kind.is_data()) else {
        return kind
            .check(Given::Json(&value))
            .map(|()| Source::Json(text.to_owned()))
            .map_err(wrong);
    };
    let data = front.catalog.find(data, value.get("version").and_then(Value::as_str)).map_err(
        |mut refusal| {
            refusal.message = format!("the input `{name}`: {}", refusal.message);
            refusal
        },
    )?;
    kind.check(Given::Data(&data.description)).map_err(wrong)?;
    Ok(Source::Data(data))
}

fn list<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    let names = Vec::from_iter(names.into_iter().map(|name| format!("`{name}`")));
    if names.is_empty() { "none".to_owned() } else { names.join(", ") }
}

/// A message need not repeat a megabyte of the client's text.
fn shortened(text: &str) -> String {
    text.chars().take(300).collect()
}
