//! Several aggregates as one.

use armi::{Group, Result};

use super::Aggregate;

/// A tuple of fewer than twelve aggregates, to which [`GroupBy`](crate::table::GroupBy) can add another. You
/// need this trait only in the bounds of generic code.
#[diagnostic::on_unimplemented(message = "a grouping can have at most twelve aggregates")]
pub trait Append {
    /// The tuple with `Next` at its end.
    type With<Next>;

    /// Puts `next` at the end. Local.
    fn append<Next>(self, next: Next) -> Self::With<Next>;
}

macro_rules! appendable {
    ($($part:ident $index:tt)*) => {
        impl<$($part),*> Append for ($($part,)*) {
            type With<Next> = ($($part,)* Next,);

            fn append<Next>(self, next: Next) -> Self::With<Next> {
                ($(self.$index,)* next,)
            }
        }
    };
}

macro_rules! aggregate {
    ($($part:ident $index:tt)*) => {
        // The parentheses around a single output make no tuple, and an empty tuple uses nothing.
        #[allow(unused_parens, unused_variables, unused_mut, clippy::unused_unit, clippy::double_parens)]
        impl<R, $($part: Aggregate<R>),*> Aggregate<R> for ($($part,)*) {
            type State = ($($part::State,)*);
            type Output = ($($part::Output),*);

            const GROWS: bool = false $(|| $part::GROWS)*;

            #[inline]
            fn empty(&self) -> Self::State {
                ($(self.$index.empty(),)*)
            }

            #[inline]
            fn add(&self, state: &mut Self::State, row: &R) {
                $(self.$index.add(&mut state.$index, row);)*
            }

            #[inline]
            fn merge(&self, state: &mut Self::State, later: Self::State) {
                $(self.$index.merge(&mut state.$index, later.$index);)*
            }

            #[inline]
            fn finish(&self, state: Self::State) -> Self::Output {
                ($(self.$index.finish(state.$index)),*)
            }

            fn check(&self, group: &Group) -> Result<()> {
                $(self.$index.check(group)?;)*
                Ok(())
            }

            fn shrink(&self, group: &Group, mut states: Vec<&mut Self::State>) -> Result<()> {
                $(self.$index.shrink(group, states.iter_mut().map(|state| &mut state.$index).collect())?;)*
                Ok(())
            }
        }
    };
}

/// Implements both traits for the tuple in brackets and each longer one. The longest has no room.
macro_rules! tuples {
    ([$($done:tt)*]) => {
        aggregate!($($done)*);
    };
    ([$($done:tt)*] $part:ident $index:tt $($rest:tt)*) => {
        aggregate!($($done)*);
        appendable!($($done)*);
        tuples!([$($done)* $part $index] $($rest)*);
    };
}

tuples!([] A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9 K 10 L 11);
