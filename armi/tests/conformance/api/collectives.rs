//! Collectives, in the world and in groups whose ranks differ from the world's.

use armi::{ErrorKind, Group, Result};
use testkit::Setup;

use crate::support::*;

fn in_each_group(world: &Group, test: impl Fn(&Group) -> Result<()>) -> Result<()> {
    test(world)?;
    // Reversed, and but for one group without rank 0.
    test(&world.split(usize::from(world.rank() == 0), world.size() - world.rank())?)
}

fn letter(rank: usize) -> String {
    char::from(b'a' + rank as u8).into()
}

fn letters(end: usize) -> String {
    (0..end).map(letter).collect()
}

/// Associative, and does not commute.
fn join(left: String, right: String) -> String {
    left + &right
}

fn broadcast_and_scatter_work_from_every_root(world: &Group) -> Result<()> {
    in_each_group(world, |group| {
        for root in 0..group.size() {
            let at_root = group.rank() == root;
            assert_eq!(group.broadcast(root, at_root.then(|| letter(root)))?, letter(root));
            assert_eq!(
                group.scatter(root, at_root.then(|| (0..group.size()).map(letters).collect()))?,
                letters(group.rank())
            );
        }
        Ok(())
    })
}

fn reduce_and_gather_keep_rank_order_at_every_root(world: &Group) -> Result<()> {
    in_each_group(world, |group| {
        for root in 0..group.size() {
            let at_root = group.rank() == root;
            assert_eq!(
                group.reduce(root, letter(group.rank()), join)?,
                at_root.then(|| letters(group.size()))
            );
            assert_eq!(
                group.gather(root, group.rank())?,
                at_root.then(|| Vec::from_iter(0..group.size()))
            );
        }
        Ok(())
    })
}

fn all_reduce_and_scans_keep_rank_order(world: &Group) -> Result<()> {
    in_each_group(world, |group| {
        let rank = group.rank();
        assert_eq!(group.all_reduce(letter(rank), join)?, letters(group.size()));
        assert_eq!(group.scan(letter(rank), join)?, letters(rank + 1));
        assert_eq!(group.exclusive_scan(letter(rank), join)?, (rank > 0).then(|| letters(rank)));
        Ok(())
    })
}

fn all_members_get_the_same_bits_from_a_sum_of_floats(world: &Group) -> Result<()> {
    let term = [1e16, 1.0, -1e16, 0.1, 3.0][world.rank() % 5];
    let sums = world.all_gather(world.all_reduce(term, |a: f64, b| a + b)?.to_bits())?;
    assert_eq!(sums, vec![sums[0]; world.size()]);
    Ok(())
}

fn all_gather_and_all_to_all_carry_values_of_unequal_size(world: &Group) -> Result<()> {
    in_each_group(world, |group| {
        let (rank, ranks) = (group.rank(), 0..group.size());
        assert_eq!(group.all_gather(letters(rank))?, Vec::from_iter(ranks.clone().map(letters)));
        let parcel = |from: usize, to: usize| letter(from).repeat(to * 5000);
        let received = group.all_to_all(ranks.clone().map(|to| parcel(rank, to)).collect())?;
        assert!(received == Vec::from_iter(ranks.map(|from| parcel(from, rank))));
        Ok(())
    })
}

fn values_of_no_bytes_and_operations_that_capture_work(world: &Group) -> Result<()> {
    assert_eq!(world.all_gather(())?.len(), world.size());
    assert_eq!(world.all_to_all(vec![(); world.size()])?.len(), world.size());
    let comma = String::from(",");
    assert_eq!(world.all_reduce(String::new(), |a, b| a + &comma + &b)?, comma.repeat(last(world)));
    Ok(())
}

fn no_member_leaves_a_barrier_before_all_have_entered(world: &Group) -> Result<()> {
    let entered = Counter::default();
    let object = world.register(entered.clone());
    if world.rank() == last(world) {
        compute(world, MOMENT);
        world.poll()?;
    }
    entered.set(1);
    world.barrier()?;
    assert_eq!(object.sync_rmi(last(world), |entered, ()| entered.get(), ())?, 1);
    Ok(())
}

fn collectives_of_overlapping_groups_do_not_mix(world: &Group) -> Result<()> {
    let (row, column) = (world.split(world.rank() / 2, 0)?, world.split(world.rank() % 2, 0)?);
    for round in 0..10 {
        assert_eq!(row.all_gather(round)?, vec![round; row.size()]);
        assert_eq!(column.all_gather(round + 100)?, vec![round + 100; column.size()]);
    }
    Ok(())
}

fn agree_passes_equal_values(world: &Group) -> Result<()> {
    world.agree("the shape", (3, "rows".to_owned()))
}

fn bad_arguments_name_the_line(setup: &Setup) {
    type Misuse = fn(&Group) -> Result<()>;
    let misuses: [(&str, Misuse); 4] = [
        ("bad root", |world| world.gather(world.size(), 1).map(drop)), // line: bad root
        ("no value", |world| world.broadcast::<u8>(0, None).map(drop)), // line: no value
        ("too few", |world| world.all_to_all(vec![1; last(world)]).map(drop)), // line: too few
        ("too many", |w| w.scatter(0, (w.rank() == 0).then(|| vec![1; 9])).map(drop)), // line: too many
    ];
    for (mark, misuse) in misuses {
        let error = setup.failure(misuse);
        assert_eq!(error.kind(), ErrorKind::Misuse, "{error}");
        assert_names_lines(&error, &[mark]);
    }
}

testkit::everywhere!(
    broadcast_and_scatter_work_from_every_root,
    reduce_and_gather_keep_rank_order_at_every_root,
    all_reduce_and_scans_keep_rank_order,
    all_members_get_the_same_bits_from_a_sum_of_floats,
    all_gather_and_all_to_all_carry_values_of_unequal_size,
    values_of_no_bytes_and_operations_that_capture_work,
    no_member_leaves_a_barrier_before_all_have_entered,
    collectives_of_overlapping_groups_do_not_mix,
    agree_passes_equal_values,
    bad_arguments_name_the_line,
);
