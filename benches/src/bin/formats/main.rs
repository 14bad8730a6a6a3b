//! The family `formats`.

fn main() {}
