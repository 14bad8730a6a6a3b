// Loads a trace in Perfetto's trace processor, and checks that the processor finds all that the file has.
//
//     node scripts/perfetto.js FOLDER TRACE LOCATIONS OPERATION
//
// FOLDER has the processor's WebAssembly build, and `engine_bundle.js`, the worker that runs it in Perfetto's web
// interface. The worker speaks the protocol of Perfetto's `trace_processor.proto`. `perfetto.sh` provides the folder.

"use strict";

const assert = require("node:assert");
const fs = require("node:fs");
const path = require("node:path");
const vm = require("node:vm");

const [APPEND_TRACE_DATA, FINALIZE_TRACE_DATA, QUERY] = [1, 2, 3];

function varint(number) {
    return number < 128 ? [number] : [(number % 128) + 128, ...varint(Math.floor(number / 128))];
}

// A field of a protobuf message, whose value is a number or bytes.
function field(id, value) {
    if (typeof value === "number") return Buffer.from([...varint(8 * id), ...varint(value)]);
    return Buffer.concat([Buffer.from([...varint(8 * id + 2), ...varint(value.length)]), value]);
}

// A number, and the bytes after it.
function takeVarint(bytes) {
    const length = bytes.findIndex((byte) => byte < 128) + 1;
    return [bytes.subarray(0, length).reduceRight((high, byte) => 128 * high + (byte % 128), 0), bytes.subarray(length)];
}

// The last value of each field of a message, by its id.
function fields(bytes) {
    const values = {};
    while (bytes.length > 0) {
        const [tag, afterTag] = takeVarint(bytes);
        const [number, rest] = takeVarint(afterTag);
        assert([0, 2].includes(tag % 8), "the processor's answer has an unexpected field");
        [values[tag >> 3], bytes] = tag % 8 === 0 ? [number, rest] : [rest.subarray(0, number), rest.subarray(number)];
    }
    return values;
}

// Starts the worker, with as much of a browser as it needs. Returns a function that makes a request.
async function startProcessor(folder) {
    class XMLHttpRequest {
        response = fs.readFileSync(path.join(folder, "trace_processor.wasm"));
        open() {}
        send() {}
    }
    const worker = { XMLHttpRequest, console, performance, TextDecoder, Uint8Array, setTimeout, crypto };
    Object.assign(worker, { self: worker, importScripts() {}, location: { href: "" } });
    vm.runInNewContext(fs.readFileSync(path.join(folder, "engine_bundle.js"), "utf8"), worker);

    let answer = [];
    const port = { postMessage: (bytes) => answer.push(bytes) };
    worker.onmessage({ data: port });
    // The worker finishes its start in a promise.
    await new Promise(setImmediate);
    let sequence = 0;
    return (method, ...args) => {
        answer = [];
        port.onmessage({ data: field(1, Buffer.concat([field(1, sequence++), field(2, method), ...args])) });
        const response = fields(fields(Buffer.concat(answer))[1]);
        assert(!response[5], `${response[5]}`);
        return response;
    };
}

async function main([folder, trace, locations, operation]) {
    const request = await startProcessor(folder);
    const file = fs.readFileSync(trace);
    const appended = fields(request(APPEND_TRACE_DATA, field(101, file))[201] ?? Buffer.alloc(0));
    assert(!appended[2], `${appended[2]}`);
    request(FINALIZE_TRACE_DATA);

    const expect = (what, expected, sql) => {
        const result = fields(request(QUERY, field(103, field(1, Buffer.from(sql))))[203]);
        assert(!result[2], `${result[2]}`);
        const [found] = takeVarint(fields(result[3])[2]);
        console.log(`  ${what}: ${found}`);
        assert.strictEqual(found, expected, `${what}: the processor finds ${found}, and not ${expected}`);
    };
    const events = JSON.parse(file).traceEvents;
    const inFile = (phase) => events.filter((event) => event.ph === phase).length;
    assert(inFile("s") > 0, "the trace has no arrows");

    expect("errors and losses", 0, "SELECT count(*) FROM stats WHERE severity IN ('error', 'data_loss') AND value > 0");
    expect("tracks", Number(locations), "SELECT count(*) FROM thread WHERE name GLOB 'rank *'");
    expect("slices", inFile("X"), "SELECT count(*) FROM slice WHERE category IS NOT NULL");
    expect("arrows", inFile("s"), "SELECT count(*) FROM flow");
    expect(
        "arrows that do not run forwards from a send to a receipt",
        0,
        `SELECT count(*) FROM flow JOIN slice a ON a.id = slice_out JOIN slice b ON b.id = slice_in
         WHERE b.ts <= a.ts OR a.name NOT GLOB 'to rank *' OR b.name NOT GLOB 'from rank *'`,
    );
    expect(
        "slices that end after their parent",
        0,
        "SELECT count(*) FROM slice a JOIN slice b ON b.id = a.parent_id WHERE a.ts + a.dur > b.ts + b.dur",
    );
    expect(
        `tracks that have ${operation}, with its line and a collective inside`,
        Number(locations),
        `SELECT count(DISTINCT a.track_id) FROM slice a JOIN slice b ON b.parent_id = a.id
         WHERE a.name = '${operation}' AND b.category = 'collective'
         AND extract_arg(a.arg_set_id, 'args.line') GLOB 'examples/*.rs:*'`,
    );
}

main(process.argv.slice(2)).catch((error) => {
    console.error(error.message);
    process.exitCode = 1;
});
