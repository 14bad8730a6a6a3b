//! The problems that every server has. They use only what a user's problems can use.

mod graphs;
mod numbers;
#[cfg(feature = "parquet")]
mod tables;

use crate::Problem;

pub(crate) fn problems() -> Vec<Problem> {
    let all = numbers::problems().into_iter().chain(graphs::problems());
    #[cfg(feature = "parquet")]
    let all = all.chain(tables::problems());
    all.collect()
}
