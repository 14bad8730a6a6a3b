//! A damaged message is run or refused, and no length or count in it is believed.
//!
//! Ranks trust each other for the offset of a method, so a message that would jump to another
//! place in the image is left out. So is the meaning of control messages: they are only decoded.

use std::collections::BTreeSet;
use std::ops::Range;

use testkit::fuzz::{Fuzzer, assert_in_proportion, in_linear_time};

use super::state::current;
use crate::engine::messages::{
    Envelope, FORWARD, Probe, REPLIES, RunHeader, SOURCE, Source, Subject,
};
use crate::engine::outbox::codes;
use crate::transport::Message;
use crate::{BufferSize, Error, ErrorKind, Group, Object, Result, Runtime, codec};

type Log = Object<Vec<u64>>;
type Run<'a> = (RunHeader, &'a [u8]);

/// Runs `f` on a location, and ends without a fence, whose counts the messages here would upset.
fn on_a_location<R: Send>(f: impl Fn(&Group, &Log) -> Result<R> + Sync) -> Result<R> {
    let result = std::sync::Mutex::new(None);
    // An automatic buffer goes by the clock, and might be served before `message_of` takes it.
    let ended = Runtime::threads(1).buffer(BufferSize::Bytes(4096)).run(|world| {
        *result.lock().unwrap() = Some(f(world, &world.register(Vec::new()))?);
        Err::<(), _>(Error::other("done"))
    });
    result.into_inner().unwrap().ok_or_else(|| ended.unwrap_err())
}

/// The message that `calls` make, taken before it runs.
fn message_of(calls: impl Fn(&Group, &Log) + Sync) -> Vec<u8> {
    let taken = on_a_location(|world, log| {
        calls(world, log);
        world.flush();
        let batch = current().unwrap().dispatch().inbox().pop();
        Ok(batch.expect("a call to oneself is queued").message.to_vec())
    });
    taken.unwrap()
}

fn pushes() -> Vec<u8> {
    message_of(|_, log| (0..3).for_each(|number| log.async_rmi(0, Vec::push, number)))
}

fn replies() -> Vec<u8> {
    message_of(|world, _| (0..3).for_each(|n| world.promise().0.respond("answer".repeat(n))))
}

/// The envelope of a message of calls, and its runs as far as they are whole.
fn split(message: &[u8]) -> Option<(&[u8], Vec<Run<'_>>)> {
    let mut body = message;
    let Subject::Calls(_) = Envelope::take(&mut body).ok()?.subject else { return None };
    let envelope = &message[..message.len() - body.len()];
    Some((envelope, std::iter::from_fn(|| RunHeader::take(&mut body)).collect()))
}

/// The calls of [`pushes`] as a relay gets them, to be passed on to rank `to`.
fn relayed(to: u16) -> Vec<u8> {
    let direct = pushes();
    let (envelope, runs) = split(&direct).unwrap();
    let source = codec::to_bytes(&Source::default()).unwrap();
    let source_header = RunHeader { method: SOURCE, object: 0, count: 1 };
    let calls = codec::to_bytes(&[(to, 8u16, 7u64); 3]).unwrap();
    let header = RunHeader { method: runs[0].0.method | FORWARD, count: 3, ..runs[0].0 };
    [envelope, &source_header.pack(source.len()), &source, &header.pack(calls.len()), &calls]
        .concat()
}

fn samples() -> Vec<Vec<u8>> {
    let mixed = message_of(|_, log| {
        for number in 0..5 {
            log.async_rmi(0, Vec::push, number);
            log.async_rmi(0, |log, more: Vec<u64>| log.extend(more), vec![number]);
        }
    });
    let others = message_of(|_, log| {
        log.slice_rmi(0, |log, (), more| log.extend(more), (), &[1u64, 2]);
        drop(log.future_rmi(0, |log, text: String| log.len() + text.len(), "text".into()));
    });
    let control = [
        Subject::Abort(Error::lost(vec![1])),
        Subject::Probe(Box::new(Probe { group: 1, describe: true, lost: vec![2, 3] })),
        Subject::Echo(Box::default()),
    ];
    let control = control.map(|subject| {
        let mut bytes = Vec::new();
        Envelope { sender: 0, subject }.pack(&mut bytes);
        bytes
    });
    [pushes(), replies(), relayed(0), mixed, others].into_iter().chain(control).collect()
}

fn methods(message: &[u8]) -> impl Iterator<Item = u32> {
    let runs = split(message).into_iter().flat_map(|(_, runs)| runs);
    runs.map(|(header, _)| header.method & !FORWARD).filter(|&code| code != REPLIES)
}

/// Has a location serve `message`, and whatever that causes. Returns the piece.
fn serve(message: &[u8], known: &BTreeSet<u32>) -> Result<Vec<u64>> {
    on_a_location(|world, log| {
        let is_wild = |code: u32| codes().has(code as usize) && !known.contains(&code);
        let mut outcome = Err(Error::other("only decoded"));
        let memory = allocation_counter::measure(|| {
            in_linear_time(message.len(), || {
                if split(message).is_some() && !methods(message).any(is_wild) {
                    current().unwrap().accept(Message::Heap(message.to_vec()));
                    outcome = (0..3).try_for_each(|_| world.poll().map(drop));
                }
            });
        });
        assert_in_proportion(message.len(), memory.bytes_max);
        outcome.map(|()| log.local().clone())
    })
}

fn fuzz(fuzzer: fn(Vec<Vec<u8>>) -> Fuzzer, seeds: Range<u64>) {
    let samples = samples();
    let known = samples.iter().flat_map(|sample| methods(sample)).collect();
    fuzzer(samples).run(seeds, |message, _| serve(message, &known).is_ok());
}

#[test]
fn mutated_messages() {
    fuzz(|samples| Fuzzer::new(samples, &[]), 0..3000);
}

#[test]
#[ignore = "slow"]
fn many_mutated_messages() {
    fuzz(|samples| Fuzzer::new(samples, &[]).stretching(200), 3000..100_000);
}

#[test]
fn a_count_that_does_not_fit_its_run_is_an_error() {
    for message in [pushes(), replies(), relayed(0)] {
        let known = methods(&message).collect();
        let (envelope, runs) = split(&message).unwrap();
        let (last, earlier) = runs.split_last().unwrap();
        assert_eq!(last.0.count, 3);
        for count in [0, 2, 3, 4, (1 << 24) - 1] {
            let mut changed = envelope.to_vec();
            for (header, bytes) in earlier.iter().chain([&(RunHeader { count, ..last.0 }, last.1)])
            {
                changed.extend(header.pack(bytes.len()).iter().chain(*bytes));
            }
            assert_eq!(serve(&changed, &known).is_ok(), count == 3, "{count} for 3");
        }
    }
}

#[test]
fn a_relay_passes_calls_only_to_members() {
    let known = methods(&pushes()).collect();
    assert_eq!(serve(&relayed(0), &known).unwrap(), [7; 3]);
    assert_eq!(serve(&relayed(1), &known).unwrap_err().kind(), ErrorKind::Transport);
}
