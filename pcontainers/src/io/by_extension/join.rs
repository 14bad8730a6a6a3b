//! Joins the rows of several reads, each of which is spread over all locations.

use armi::{Group, Result, Wire};

/// Collective: this location's stretch of all `runs` laid end to end. Every member has its own part of
/// each run. A part moves whole, to the location whose even share holds its middle.
#[track_caller]
pub(super) fn in_order<T: Wire>(group: &Group, mut runs: Vec<Vec<T>>) -> Result<Vec<T>> {
    if runs.len() <= 1 {
        return Ok(runs.pop().unwrap_or_default());
    }
    let lens = group.all_gather(Vec::from_iter(runs.iter().map(Vec::len)))?;
    let total: usize = lens.iter().flatten().sum();
    let mut outgoing = Vec::from_iter((0..group.size()).map(|_| Vec::new()));
    let mut run_start = 0;
    for (run, rows) in runs.into_iter().enumerate() {
        let len_on = |ranks: &[Vec<usize>]| ranks.iter().map(|lens| lens[run]).sum::<usize>();
        let start = run_start + len_on(&lens[..group.rank()]);
        run_start += len_on(&lens);
        if !rows.is_empty() {
            outgoing[(start + rows.len() / 2) * group.size() / total].push((start, rows));
        }
    }
    let mut parts = Vec::from_iter(group.all_to_all(outgoing)?.into_iter().flatten());
    parts.sort_by_key(|(start, _)| *start);
    let mut joined = Vec::with_capacity(parts.iter().map(|(_, rows)| rows.len()).sum());
    joined.extend(parts.into_iter().flat_map(|(_, rows)| rows));
    Ok(joined)
}

#[cfg(test)]
mod tests {
    use armi::Runtime;
    use testkit::Dice;

    use super::*;

    #[test]
    fn runs_of_any_lengths_come_out_in_order() -> Result<()> {
        for seed in 0..40 {
            let mut dice = Dice::new(seed);
            let (size, runs, mut total) = (dice.pick(&[1, 2, 3, 5]), dice.below(5), 0);
            let mut parts = vec![Vec::new(); size];
            for place in 0..size * runs {
                let len = dice.pick(&[0, 1, 10]);
                parts[place % size].push(Vec::from_iter(total..total + len));
                total += len;
            }
            let stretches = Runtime::simulated(size, seed)
                .run(|world| in_order(world, parts[world.rank()].clone()))?;
            assert_eq!(stretches.concat(), Vec::from_iter(0..total), "seed {seed}");
            assert!(stretches.iter().all(|rows| rows.len() <= total / size + 11), "seed {seed}");
        }
        Ok(())
    }
}
