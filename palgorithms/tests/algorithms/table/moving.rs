//! Rows that move to other locations or containers.

use armi::{Group, Result};
use palgorithms::prelude::*;
use pcontainers::{PBag, PSet, hash_owner};

use super::{Sale, all, sales, sorted, vector_of};
use crate::layouts::on_each_layout;

fn repartition_keeps_the_order_on_each_location(world: &Group) -> Result<()> {
    let data = sales(50);
    on_each_layout(world, &data, |v| {
        let (rows, rank, size) = (v.rows()?, v.group().rank(), v.group().size());
        let by_day = |sale: &&Sale| usize::from(sale.day) % size;
        assert!(
            rows.repartition(by_day)?.local().iter().eq(data.iter().filter(|s| by_day(s) == rank))
        );
        let own_shops = data.iter().filter(|sale| hash_owner(&sale.shop, size) == rank);
        assert!(rows.repartition_by_key(|sale| sale.shop.as_str())?.local().iter().eq(own_shops));
        assert_eq!(rows.map(drop).repartition(|()| 0)?.len(), data.len());
        Ok(())
    })
}

fn other_containers_become_vectors_in_the_order_of_the_algorithms(world: &Group) -> Result<()> {
    let map = vector_of(world, &sales(30))?.reduce_by_key(|sale| (sale.id, sale.day), u8::max)?;
    let entries = map.map(|(&id, &day)| (id, day))?.into_vector()?;
    assert_eq!(
        sorted(all(&entries)?),
        Vec::from_iter(sales(30).iter().map(|sale| (sale.id, sale.day)))
    );
    assert_eq!(all(&map.into_vector()?)?, all(&entries)?);

    let (set, bag) = (PSet::new(world), PBag::new(world));
    (0..30_usize).for_each(|id| set.insert(id));
    assert!(all(&set.into_vector()?)?.iter().eq(all(&entries)?.iter().map(|entry| &entry.0)));
    bag.insert(world.rank());
    assert_eq!(all(&bag.into_vector()?)?, Vec::from_iter(0..world.size()));
    Ok(())
}

testkit::everywhere!(
    repartition_keeps_the_order_on_each_location,
    other_containers_become_vectors_in_the_order_of_the_algorithms,
);
