//! Parquet files and Arrow record batches.

testkit::suite!();
