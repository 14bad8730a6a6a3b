//! JSON lines: one JSON value on each line.
