//! Ranks customers by what they spent. `scripts/build-time.sh` measures how long this takes to build.

use armi::{Group, Result};
use palgorithms::prelude::*;
use pcontainers::io::{read_csv, write_csv};
use serde::{Deserialize, Serialize};

const SHOWN: usize = 10;

#[derive(Clone, Serialize, Deserialize)]
struct Order {
    id: u64,
    customer: u64,
    product: String,
    quantity: u32,
    price: f64,
}

#[derive(Clone, Serialize, Deserialize)]
struct Customer {
    id: u64,
    name: String,
    country: String,
}

#[derive(Clone, Serialize, Deserialize)]
struct Spending {
    name: String,
    country: String,
    orders: u64,
    total: f64,
}

fn report(world: &Group, orders: &str, customers: &str, output: &str) -> Result<()> {
    let orders = read_csv::<Order>(world, orders)?;
    let customers = read_csv::<Customer>(world, customers)?;

    let totals = orders.reduce_by_key(
        |order| (order.customer, (1, order.price * f64::from(order.quantity))),
        |a: (u64, f64), b| (a.0 + b.0, a.1 + b.1),
    )?;
    let joined = customers.join_by_key(&totals, |customer| customer.id, |(id, _)| *id)?;
    let mut ranking = joined.map(|(customer, (_, (orders, total)))| Spending {
        name: customer.name.clone(),
        country: customer.country.clone(),
        orders: *orders,
        total: *total,
    })?;
    palgorithms::sort_by(&mut ranking, |a, b| b.total.total_cmp(&a.total))?;
    write_csv(&ranking, output)?;

    let countries = ranking.reduce_by_key(|row| (row.country.clone(), row.total), |a, b| a + b)?;
    let best = countries.top_k_by(SHOWN, |a, b| a.1.total_cmp(b.1))?;
    if world.rank() == 0 {
        for (country, total) in best {
            println!("{country}: {total:.2}");
        }
    }
    Ok(())
}

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [orders, customers, output] = &arguments[..] else {
        eprintln!("usage: spending ORDERS.csv CUSTOMERS.csv OUTPUT.csv");
        std::process::exit(2);
    };
    armi::run(|world| report(world, orders, customers, output))
}
