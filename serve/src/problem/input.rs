//! The types that a problem can take.

use armi::{Error, ErrorKind, Result};
use pcontainers::io::{NpyElement, NpyType};
use pcontainers::{PArray, PMatrix, PVector};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::Job;
use super::number::Number;
use crate::data::{Data, Description, Form, literal_array};
use crate::{Array, InputPath, OutputPath};

/// A type that a problem can take. A wrong argument is refused before the job is queued, with its name.
///
/// | Type | The client gives |
/// |---|---|
/// | `bool`, `i64`, `u64`, `usize`, `f64`, `String`, `Vec<String>` | that in JSON |
/// | `f64` that is not finite | `"NaN"`, `"Infinity"` or `"-Infinity"` |
/// | [`Json<T>`] | any JSON that serde can read as `T` |
/// | [`Array`] | any array |
/// | `PVector<T>`, `PMatrix`, `PArray<T, N>` | an array with that many axes, whose elements `T` can hold exactly |
/// | `RecordBatches`, with the feature `parquet` | a table |
/// | [`InputPath`], [`OutputPath`] | a path under the server's root |
/// | `Option` of any of these | that, or nothing |
///
/// A `PVector` and a table arrive in order, with a stretch on each rank. A `PMatrix` and a `PArray` are cut along
/// their first axis only, so each rank has whole rows.
pub trait Input: Take {}

impl<T: Take> Input for T {}

/// An input or an output of any serde type, which travels as JSON.
///
/// ```
/// use armi_serve::{Job, Json, Problem};
///
/// fn widen(_: &Job, Json([low, high]): Json<[f64; 2]>) -> armi::Result<Json<[f64; 2]>> {
///     Ok(Json([low - 1.0, high + 1.0]))
/// }
///
/// let problem = Problem::new("widen", "Widens an interval.", ["interval"], ["wider"], widen);
/// armi::Runtime::threads(2).run(|world| {
///     assert_eq!(widen(&Job::for_test(world), Json([0.0, 1.0]))?, Json([-1.0, 2.0]));
///     Ok(())
/// })?;
/// # Ok::<(), armi::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Json<T>(pub T);

pub trait Take: Sized {
    const TYPE: Type;

    /// Collective. The argument has passed [`Type::check`].
    fn take(job: &Job, argument: Argument) -> Result<Self>;
}

/// What a client has given for an input, as a rank has it. One that is left out is null.
pub enum Argument {
    Json(String),
    Data(Data),
}

/// The same, as it is checked before the job is queued.
#[derive(Clone, Copy)]
pub enum Given<'a> {
    Json(&'a Value),
    Data(&'a Description),
}

#[derive(Clone, Copy)]
pub struct Type {
    kind: Kind,
    is_optional: bool,
}

#[derive(Clone, Copy)]
enum Kind {
    /// With its name, and a test that says what is wrong with a value.
    Json(&'static str, fn(&Value) -> Result<(), String>),
    Array {
        element: Option<NpyType>,
        axes: Option<usize>,
    },
    #[cfg_attr(not(feature = "parquet"), allow(dead_code))]
    Table,
}

impl Type {
    #[cfg(feature = "parquet")]
    pub(super) const TABLE: Self = Self { kind: Kind::Table, is_optional: false };

    const fn json(name: &'static str, test: fn(&Value) -> Result<(), String>) -> Self {
        Self { kind: Kind::Json(name, test), is_optional: false }
    }

    /// For an output, which is never checked.
    pub(super) const fn any_json(name: &'static str) -> Self {
        Self::json(name, |_| Ok(()))
    }

    pub(super) const fn array(element: Option<NpyType>, axes: Option<usize>) -> Self {
        Self { kind: Kind::Array { element, axes }, is_optional: false }
    }

    /// Whether `{"data": NAME}` names data here.
    pub(crate) fn is_data(&self) -> bool {
        !matches!(self.kind, Kind::Json(..))
    }

    /// Says what is wrong, in words that follow the input's name.
    pub(crate) fn check(&self, given: Given<'_>) -> Result<(), String> {
        let has_axes = |wanted: Option<usize>, shape: &[usize]| match wanted {
            Some(axes) if axes != shape.len() => {
                Err(format!("must be an array with {axes} axes, but has the shape {shape:?}"))
            }
            _ => Ok(()),
        };
        match (self.kind, given) {
            (_, Given::Json(Value::Null)) if self.is_optional => Ok(()),
            (_, Given::Json(Value::Null)) => Err("is missing".to_owned()),
            (Kind::Json(_, test), Given::Json(value)) => test(value),
            (Kind::Json(..), Given::Data(_)) => Err("must be a plain value, but is data".to_owned()),
            (Kind::Array { axes, .. }, Given::Json(value)) => {
                has_axes(axes, &literal_array(value)?.1)
            }
            (
                Kind::Array { axes, .. },
                Given::Data(Description { form: Form::Array { shape, .. }, .. }),
            ) => has_axes(axes, shape),
            (Kind::Array { .. }, Given::Data(_)) => {
                Err("must be an array, but is a table: convert it with `to_array`, or with pandas' `to_numpy`".to_owned())
            }
            (Kind::Table, Given::Data(Description { form: Form::Table { .. }, .. })) => Ok(()),
            (Kind::Table, _) => Err(r#"must be a table, given as {"data": NAME}"#.to_owned()),
        }
    }

    pub(super) fn to_json(self, name: &str) -> Value {
        let mut shown = match self.kind {
            Kind::Json(name, _) => json!({ "type": name }),
            Kind::Array { element, axes } => {
                json!({ "type": "array", "dtype": element.map(NpyType::name), "axes": axes })
            }
            Kind::Table => json!({ "type": "table" }),
        };
        (shown["name"], shown["optional"]) = (name.into(), self.is_optional.into());
        shown
    }
}

fn from_json<T: DeserializeOwned>(argument: Argument) -> Result<T> {
    match argument {
        Argument::Json(text) => serde_json::from_str(&text).map_err(Error::other),
        Argument::Data(_) => Err(Error::other("it must not be data")),
    }
}

/// Refuses a value that is no `T`, which the error calls `wanted`.
fn expect<T: DeserializeOwned>(value: &Value, wanted: &str) -> Result<(), String> {
    const SHOWN: usize = 60;
    T::deserialize(value).map(drop).map_err(|_| {
        let given = value.to_string();
        let more = if given.chars().nth(SHOWN).is_some() { "..." } else { "" };
        format!("must be {wanted}, but is {given:.SHOWN$}{more}")
    })
}

macro_rules! plain_inputs {
    ($($type:ty = $name:literal, $wanted:literal;)*) => {$(
        impl Take for $type {
            const TYPE: Type = Type::json($name, |value| expect::<Self>(value, $wanted));

            fn take(_: &Job, argument: Argument) -> Result<Self> {
                from_json(argument)
            }
        }
    )*};
}

plain_inputs! {
    bool = "boolean", "true or false";
    i64 = "integer", "an integer of 64 bits";
    u64 = "integer", "an integer of 0 or more";
    usize = "integer", "an integer of 0 or more";
    String = "text", "a text";
    Vec<String> = "a list of texts", "a list of texts";
}

impl Take for f64 {
    const TYPE: Type = Type::json("number", |value| expect::<Number>(value, "a number"));

    fn take(_: &Job, argument: Argument) -> Result<Self> {
        from_json::<Number>(argument).map(f64::from)
    }
}

impl<T: DeserializeOwned> Take for Json<T> {
    const TYPE: Type = Type::json("JSON", |value| {
        T::deserialize(value)
            .map(drop)
            .map_err(|cause| format!("does not have the right form: {cause}"))
    });

    fn take(_: &Job, argument: Argument) -> Result<Self> {
        from_json(argument).map(Json)
    }
}

impl<T: Take> Take for Option<T> {
    const TYPE: Type = Type { is_optional: true, ..T::TYPE };

    fn take(job: &Job, argument: Argument) -> Result<Self> {
        match argument {
            Argument::Json(text) if text == "null" => Ok(None),
            argument => T::take(job, argument).map(Some),
        }
    }
}

impl Take for Array {
    const TYPE: Type = Type::array(None, None);

    fn take(job: &Job, argument: Argument) -> Result<Self> {
        match argument {
            Argument::Data(data) => Array::from_data(job.group(), data),
            Argument::Json(_) => {
                let (element, shape, bytes) =
                    literal_array(&from_json(argument)?).map_err(Error::other)?;
                Array::from_bytes(
                    job.group(),
                    element,
                    &shape,
                    if job.group().rank() == 0 { bytes } else { Vec::new() },
                )
            }
        }
    }
}

impl<T: NpyElement> Take for PVector<T> {
    const TYPE: Type = Type::array(Some(T::TYPE), Some(1));

    fn take(job: &Job, argument: Argument) -> Result<Self> {
        Array::take(job, argument)?.to_vector()
    }
}

impl Take for PMatrix {
    const TYPE: Type = Type::array(Some(NpyType::F64), Some(2));

    fn take(job: &Job, argument: Argument) -> Result<Self> {
        Array::take(job, argument)?.to_matrix()
    }
}

impl<T: NpyElement, const N: usize> Take for PArray<T, N> {
    const TYPE: Type = Type::array(Some(T::TYPE), Some(N));

    fn take(job: &Job, argument: Argument) -> Result<Self> {
        let array = Array::take(job, argument)?;
        let grid = std::array::from_fn(|axis| if axis == 0 { job.group().size() } else { 1 });
        PArray::builder(array.shape().try_into().map_err(Error::other)?)
            .grid(grid)
            .build_from_vector(&array.to_vector()?)
    }
}

#[cfg(feature = "parquet")]
impl Take for pcontainers::io::RecordBatches {
    const TYPE: Type = Type::TABLE;

    fn take(job: &Job, argument: Argument) -> Result<Self> {
        match argument {
            Argument::Data(data) => crate::data::table::from_data(job.group(), &data),
            Argument::Json(_) => Err(Error::other("it must be a table")),
        }
    }
}

/// What rank 0 makes of a path. Collective.
fn resolve<T: armi::Wire>(
    job: &Job,
    argument: Argument,
    by: impl FnOnce(&crate::root::Root, &str) -> Result<T, String>,
) -> Result<T> {
    let name: String = from_json(argument)?;
    let no_root = || "this server has no --root, so it reads and writes no files".to_owned();
    let found = (job.group().rank() == 0).then(|| by(job.root().ok_or_else(no_root)?, &name));
    job.group()
        .broadcast(0, found)?
        .map_err(|cause| Error::new(ErrorKind::Io, cause).on_every_member())
}

impl Take for InputPath {
    const TYPE: Type = Type::json("a path", |value| expect::<String>(value, "a path"));

    fn take(job: &Job, argument: Argument) -> Result<Self> {
        resolve(job, argument, |root, name| root.input(name))
            .map(|(paths, bytes)| InputPath { paths, bytes })
    }
}

impl Take for OutputPath {
    const TYPE: Type = Type::json("a path", |value| expect::<String>(value, "a path"));

    fn take(job: &Job, argument: Argument) -> Result<Self> {
        resolve(job, argument, |root, name| root.output(name)).map(OutputPath)
    }
}
