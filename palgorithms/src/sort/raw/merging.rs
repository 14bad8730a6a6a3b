//! The inner loop of merging, without branches and without checks of bounds.

use std::hint::select_unpredictable;

/// Two sorted runs, and the room for both. Among equal items, those of `a` come first.
pub struct Merge<'a, T> {
    pub a: &'a [T],
    pub b: &'a [T],
    pub merged: &'a mut [T],
}

/// Takes as many items from both ends of each merge as the shortest run has, and returns what is left.
///
/// Each comparison waits for the last one at its end, so several ends keep the processor busy. If
/// `is_less` contradicts itself, a merge is ended with all its items in some order.
///
/// # Panics
/// If the room of a merge is not as long as its runs.
#[inline(always)]
pub fn merge_ends<'a, T: Clone, const N: usize>(
    merges: [Merge<'a, T>; N],
    is_less: &impl Fn(&T, &T) -> bool,
) -> [Merge<'a, T>; N] {
    let mut steps = usize::MAX;
    let mut taken = [(0, 0); N];
    for Merge { a, b, merged } in &merges {
        assert!(merged.len() == a.len() + b.len());
        steps = steps.min(a.len()).min(b.len());
    }
    let mut merges = merges;
    for step in 0..steps {
        for (Merge { a, b, merged }, (front, back)) in merges.iter_mut().zip(&mut taken) {
            let end = merged.len() - 1;
            // SAFETY: `front` and `back` count the items that each end has taken from `a`, so they lie in
            // `0..=step` whatever the comparisons said. `step` is below the length of all three slices.
            unsafe {
                let (x, y) = (a.get_unchecked(*front), b.get_unchecked(step - *front));
                let takes_b = is_less(y, x);
                *merged.get_unchecked_mut(step) = select_unpredictable(takes_b, y, x).clone();
                *front += usize::from(!takes_b);

                let x = a.get_unchecked(a.len() - 1 - *back);
                let y = b.get_unchecked(b.len() - 1 - (step - *back));
                let takes_a = is_less(y, x);
                *merged.get_unchecked_mut(end - step) = select_unpredictable(takes_a, x, y).clone();
                *back += usize::from(takes_a);
            }
        }
    }
    for (merge, (front, back)) in merges.iter_mut().zip(taken) {
        let (a, b, merged) = (merge.a, merge.b, std::mem::take(&mut merge.merged));
        let rests = (a.get(front..a.len() - back), b.get(steps - front..b.len() - (steps - back)));
        *merge = match rests {
            (Some(a), Some(b)) => Merge { a, b, merged: &mut merged[steps..][..a.len() + b.len()] },
            _ => join(a, b, merged),
        };
    }
    merges
}

/// For ends that have passed each other, and so have taken some items twice.
#[cold]
fn join<'a, T: Clone>(a: &[T], b: &[T], merged: &mut [T]) -> Merge<'a, T> {
    merged[..a.len()].clone_from_slice(a);
    merged[a.len()..].clone_from_slice(b);
    Merge { a: &[], b: &[], merged: &mut [] }
}
