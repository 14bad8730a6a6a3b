//! The family `parquet`.

fn main() {}
