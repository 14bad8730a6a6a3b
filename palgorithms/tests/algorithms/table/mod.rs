//! Grouping, joining and the other operations on tables, against serial code.

mod adjacent;
mod errors;
mod grouping;
mod hot_keys;
mod joins;
mod moving;

use std::hash::{Hash, Hasher};

use armi::{Group, Result, Wire};
use pcontainers::PVector;
use serde::{Deserialize, Serialize};

use crate::layouts::bits;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Sale {
    id: usize,
    shop: String,
    day: u8,
    items: i32,
    price: Option<f64>,
}

/// Shop 0 has about half of them, one shop has a long name, and shop 3 has no prices.
fn sales(len: usize) -> Vec<Sale> {
    let sale = |id| {
        let [hot, shop, day, items, price, ..] = bits(id).to_le_bytes();
        let shop = if hot < 128 { 0 } else { shop % 23 };
        Sale {
            id,
            shop: if shop == 5 { "é".repeat(200) } else { format!("shop {shop}") },
            day: day % 7,
            items: i32::from(items) - 100,
            price: (shop != 3 && price % 5 != 0).then_some(f64::from(price) / 4.0 - 20.0),
        }
    };
    (0..len).map(sale).collect()
}

fn vector_of<T: Wire + Clone>(group: &Group, items: &[T]) -> Result<PVector<T>> {
    PVector::from_fn(group, items.len(), |index| items[index].clone())
}

/// All the elements, on every member.
fn all<T: Wire + Clone>(vector: &PVector<T>) -> Result<Vec<T>> {
    Ok(vector.group().all_gather(vector.local().to_vec())?.concat())
}

fn sorted<T: Ord>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut items = Vec::from_iter(items);
    items.sort();
    items
}

/// A key that ignores case, and whose hash tells few keys apart.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Caseless(String);
palgorithms::portable!(Caseless);

impl PartialEq for Caseless {
    fn eq(&self, other: &Self) -> bool {
        self.0.eq_ignore_ascii_case(&other.0)
    }
}

impl Eq for Caseless {}

impl Hash for Caseless {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.0.len().hash(hasher);
    }
}
