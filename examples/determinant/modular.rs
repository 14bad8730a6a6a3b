//! Arithmetic modulo primes just below 2^62, and Chinese remaindering.

use num_bigint::{BigInt, Sign};

/// Every prime is larger than two to this power.
pub const PRIME_BITS: u64 = 61;

pub fn multiply(a: u64, b: u64, modulus: u64) -> u64 {
    (u128::from(a) * u128::from(b) % u128::from(modulus)) as u64
}

fn power(base: u64, exponent: u64, modulus: u64) -> u64 {
    (0..u64::BITS).rev().fold(1, |result, bit| {
        let square = multiply(result, result, modulus);
        if exponent >> bit & 1 == 1 { multiply(square, base, modulus) } else { square }
    })
}

pub fn inverse(value: u64, prime: u64) -> u64 {
    power(value, prime - 2, prime)
}

pub fn reduce(value: &BigInt, modulus: u64) -> u64 {
    let horner =
        |rest, digit| ((u128::from(rest) << 64 | u128::from(digit)) % u128::from(modulus)) as u64;
    let size = value.iter_u64_digits().rev().fold(0, horner);
    if value.sign() == Sign::Minus { (modulus - size) % modulus } else { size }
}

/// Miller and Rabin's test, whose first twelve bases decide every large odd `u64`.
fn is_prime(n: u64) -> bool {
    let twos = (n - 1).trailing_zeros();
    [2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37].into_iter().all(|base| {
        let first = power(base, (n - 1) >> twos, n);
        let squares = std::iter::successors(Some(first), |&x| Some(multiply(x, x, n)));
        first == 1 || squares.take(twos as usize).any(|x| x == n - 1)
    })
}

/// From the largest down.
pub fn primes() -> impl Iterator<Item = u64> {
    (1 << PRIME_BITS..2 << PRIME_BITS).rev().step_by(2).filter(|&n| is_prime(n))
}

/// Adds `factor` times `source` to `target`. Shoup's product needs no division in the loop.
pub fn add_multiple(target: &mut [u64], factor: u64, source: &[u64], prime: u64) {
    let scaled = (u128::from(factor) << 64) / u128::from(prime);
    let scaled = u128::from(scaled as u64);
    let below = |value: u64, limit: u64| value.min(value.wrapping_sub(limit));
    for (target, &source) in target.iter_mut().zip(source) {
        let quotient = ((u128::from(source) * scaled) >> 64) as u64;
        let product = source.wrapping_mul(factor).wrapping_sub(quotient.wrapping_mul(prime));
        *target = below(*target + below(product, prime), prime);
    }
}

/// An integer that is known modulo a growing product of primes.
pub struct Remainders {
    value: BigInt,
    modulus: BigInt,
}

impl Remainders {
    pub fn new() -> Self {
        Self { value: BigInt::ZERO, modulus: 1.into() }
    }

    pub fn add(&mut self, residue: u64, prime: u64) {
        let missing = (residue + prime - reduce(&self.value, prime)) % prime;
        let steps = multiply(missing, inverse(reduce(&self.modulus, prime), prime), prime);
        self.value += &self.modulus * steps;
        self.modulus *= prime;
    }

    /// The one that is nearest to zero.
    pub fn into_integer(self) -> BigInt {
        if &self.value * 2 > self.modulus { self.value - self.modulus } else { self.value }
    }
}
