//! A square matrix of integers of any size.

use std::collections::BTreeMap;
use std::path::Path;

use armi::{Error, Group, Result};
use armi_examples::random;
use num_bigint::BigInt;
use pcontainers::io::{Decimal, MatrixEntry, read_matrix_market};
use serde::{Deserialize, Serialize};

use crate::modular;

/// Each task eliminates in a dense copy, which takes 512 MiB at this order.
const LARGEST_ORDER: usize = 8192;
const MOST_DIGITS: i64 = 100_000;

#[derive(Serialize, Deserialize)]
pub struct Matrix {
    pub order: usize,
    /// By row and column, without zeros: so the log knows a matrix however its file spells it.
    entries: BTreeMap<(usize, usize), BigInt>,
}

impl Matrix {
    /// With entries from -2^31 to 2^31.
    pub fn generate(order: usize) -> Self {
        let entry = |row, column| BigInt::from(random(row as u64, column as u64) as i32);
        let places = (0..order).flat_map(|row| (0..order).map(move |column| (row, column)));
        Self { order, entries: places.map(|(r, c)| ((r, c), entry(r, c))).collect() }
    }

    /// Gives every member the whole matrix, so that any can become the driver. Collective.
    pub fn read(group: &Group, path: &Path) -> Result<Self> {
        let refuse = |cause: String| Error::other(format!("{}: {cause}", path.display()));
        let part = read_matrix_market::<Decimal>(group, path)?;
        let (order, columns) = (part.header.rows, part.header.columns);
        if order != columns {
            return Err(refuse(format!("a {order} x {columns} matrix is not square")));
        }
        if order > LARGEST_ORDER {
            return Err(refuse(format!("it has {order} rows, and the limit is {LARGEST_ORDER}")));
        }
        let mut entries = BTreeMap::<_, BigInt>::new();
        for MatrixEntry { row, column, value } in
            group.all_gather(part.entries)?.into_iter().flatten()
        {
            let Some(integer) = integer(value.as_str()) else {
                let (value, row, column) = (value.as_str(), row + 1, column + 1);
                return Err(refuse(format!(
                    "{value:.40} in row {row}, column {column} is not an integer of at most \
                     {MOST_DIGITS} digits"
                )));
            };
            *entries.entry((row, column)).or_default() += integer;
        }
        entries.retain(|_, value| *value != BigInt::ZERO);
        Ok(Self { order, entries })
    }

    /// Hadamard's bound: the determinant is at most the product of the rows' lengths.
    pub fn determinant_bits(&self) -> u64 {
        let mut squares = vec![BigInt::ZERO; self.order];
        self.entries.iter().for_each(|(&(row, _), value)| squares[row] += value * value);
        match squares.contains(&BigInt::ZERO) {
            true => 0,
            false => squares.into_iter().product::<BigInt>().bits().div_ceil(2),
        }
    }

    /// By Gaussian elimination. Calls `poll` between columns.
    pub fn determinant_modulo(&self, prime: u64, poll: impl Fn() -> Result<()>) -> Result<u64> {
        let mut rows = vec![vec![0; self.order]; self.order];
        for (&(row, column), value) in &self.entries {
            rows[row][column] = modular::reduce(value, prime);
        }
        let mut determinant = 1;
        for column in 0..self.order {
            let rows = &mut rows[column..];
            let Some(pivot) = rows.iter().position(|row| row[column] != 0) else { return Ok(0) };
            if pivot != 0 {
                rows.swap(0, pivot);
                determinant = prime - determinant;
            }
            let (pivot_row, below) = rows.split_first_mut().expect("the pivot's row");
            determinant = modular::multiply(determinant, pivot_row[column], prime);
            let scale = prime - modular::inverse(pivot_row[column], prime);
            for row in below.iter_mut().filter(|row| row[column] != 0) {
                let factor = modular::multiply(row[column], scale, prime);
                modular::add_multiple(&mut row[column..], factor, &pivot_row[column..], prime);
            }
            poll()?;
        }
        Ok(determinant)
    }
}

/// The value of a decimal such as `12`, `12.0` or `1.2e1`, if it is whole.
fn integer(decimal: &str) -> Option<BigInt> {
    let (mantissa, exponent) = decimal.split_once(['e', 'E']).unwrap_or((decimal, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = format!("{whole}{fraction}");
    let significant = digits.trim_end_matches('0');
    if significant.trim_start_matches(['+', '-']).is_empty() {
        return Some(BigInt::ZERO);
    }
    let zeros =
        i64::from(exponent.parse::<i32>().ok()?) + whole.len() as i64 - significant.len() as i64;
    if zeros < 0
        || zeros + significant.trim_start_matches(['+', '-', '0']).len() as i64 > MOST_DIGITS
    {
        return None;
    }
    Some(significant.parse::<BigInt>().ok()? * BigInt::from(10).pow(zeros as u32))
}
