//! A sample sort for lines of bytes.
//!
//! Lines are sent to their locations first, and sorted once, there. Every step frees a block of lines
//! as soon as it has passed them on, so the sort needs little more memory than the lines themselves.

mod distribute;
mod in_cache;
mod local;
mod sample;
mod splitters;
mod write_buffer;

use armi::Result;
use pcontainers::io::Lines;

use crate::workers::Workers;

/// Sorts lines by their bytes, as `LC_ALL=C sort` does.
///
/// Each location ends with about the same number of bytes, also when all lines are equal. A location
/// with several cores uses them.
///
/// Collective; waits.
///
/// # Errors
/// In a [resilient](armi::Runtime::resilient) run, a sort that fails leaves each location the lines
/// that it had, and so needs room for them twice. In any other run an error ends the run, and lines
/// that have begun to move are gone.
///
/// ```
/// use pcontainers::io::Lines;
///
/// let parts = armi::Runtime::threads(2).run(|world| {
///     let own = [["pear", "fig"], ["plum", "apple"]][world.rank()];
///     let mut lines = Lines::from_local(world, own.into_iter().collect());
///     palgorithms::sort_lines(&mut lines)?;
///     Ok(lines.local().map(<[u8]>::to_vec).collect::<Vec<_>>())
/// })?;
/// assert_eq!(parts.concat().join(&b' '), b"apple fig pear plum");
/// # Ok::<(), armi::Error>(())
/// ```
#[track_caller]
pub fn sort_lines(lines: &mut Lines) -> Result<()> {
    let _operation = armi::operation("sort_lines");
    let group = lines.group().clone();
    let workers = Workers::of(&group)?;
    let own = lines.local_mut();
    if group.size() > 1 {
        distribute::distribute(&group, own)?;
    }
    *own = local::sort(std::mem::take(own), &workers);
    Ok(())
}

/// How many bytes `a` and `b` start with in common.
#[inline]
fn common_prefix(a: &[u8], b: &[u8]) -> usize {
    let words = a.as_chunks::<8>().0.iter().zip(b.as_chunks::<8>().0);
    let whole = 8 * words.take_while(|(a, b)| a == b).count();
    whole + a[whole..].iter().zip(&b[whole..]).take_while(|(a, b)| a == b).count()
}
