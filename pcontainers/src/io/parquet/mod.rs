//! Parquet files and Arrow record batches.
