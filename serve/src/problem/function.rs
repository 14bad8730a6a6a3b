//! Calls a function of any number of typed parameters.

use armi::{Error, Result};

use super::input::Take;
use super::output::GiveAll;
use super::{Argument, Input, Job, Outputs, Returned, Type};

/// A function that can be a [`Problem`](super::Problem). It takes a [`&Job`](Job) and up to eight [`Input`]s, and
/// returns an `armi::Result` of [`Outputs`]. The parameters of a closure need their types written out.
pub trait Function<Parameters, const I: usize, const O: usize>:
    Call<Parameters, I, O> + Send + Sync + 'static
{
}

impl<F: Call<P, I, O> + Send + Sync + 'static, P, const I: usize, const O: usize> Function<P, I, O>
    for F
{
}

pub trait Call<Parameters, const I: usize, const O: usize> {
    fn input_types() -> [Type; I];

    fn output_types() -> [Type; O];

    fn call(
        &self,
        job: &Job,
        names: &[&'static str],
        arguments: Vec<Argument>,
    ) -> Result<Vec<Returned>>;
}

fn take<A: Input>(job: &Job, next: Option<(&&str, Argument)>) -> Result<A> {
    let (name, argument) = next.expect("there is an argument for each input");
    A::take(job, argument).map_err(|error| {
        Error::new(error.kind(), format_args!("the input `{name}`: {error}")).on_every_member()
    })
}

macro_rules! functions {
    ($($count:literal: $($input:ident)*;)*) => {$(
        impl<F, R: Outputs<O>, $($input: Input,)* const O: usize> Call<(R, $($input,)*), $count, O> for F
        where
            F: Fn(&Job, $($input),*) -> Result<R>,
        {
            fn input_types() -> [Type; $count] {
                [$(<$input as Take>::TYPE),*]
            }

            fn output_types() -> [Type; O] {
                <R as GiveAll<O>>::TYPES
            }

            #[allow(unused, reason = "a function may have no inputs")]
            fn call(&self, job: &Job, names: &[&'static str], arguments: Vec<Argument>) -> Result<Vec<Returned>> {
                let mut rest = names.iter().zip(arguments);
                self(job, $(take::<$input>(job, rest.next())?),*)?.give_all()
            }
        }
    )*};
}

functions! {
    0: ;
    1: A;
    2: A B;
    3: A B C;
    4: A B C D;
    5: A B C D E;
    6: A B C D E G;
    7: A B C D E G H;
    8: A B C D E G H K;
}
