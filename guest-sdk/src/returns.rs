//! From what a tool's function returns to the contract's output.

use std::{any::Any, marker::PhantomData, mem};

use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    Result, ToolError, ToolOutput,
    bindings::wit::{self, Content},
    schema::output_schema,
};

/// What a tool may return when it succeeds.
#[diagnostic::on_unimplemented(
    message = "a tool cannot return `{Self}`",
    note = "return a `String`, a `ToolOutput`, or a type marked `#[toolcell_sdk::data]`"
)]
pub trait IntoOutput {
    fn schema() -> Option<String>;
    fn into_output(self) -> Result<wit::Output>;
}

#[diagnostic::do_not_recommend]
impl<T: Serialize + JsonSchema + 'static> IntoOutput for T {
    fn schema() -> Option<String> {
        output_schema::<T>()
    }

    fn into_output(self) -> Result<wit::Output> {
        ToolOutput::of(self).into_output()
    }
}

#[diagnostic::do_not_recommend]
impl<T: Serialize + JsonSchema + 'static> IntoOutput for ToolOutput<T> {
    fn schema() -> Option<String> {
        output_schema::<T>()
    }

    fn into_output(self) -> Result<wit::Output> {
        let Self { mut value, mut content, tokens, cost } = self;
        let any: &mut dyn Any = &mut value;
        let (text, structured) = if let Some(text) = any.downcast_mut::<String>() {
            // Moved, so that a long text is neither escaped nor copied.
            (Some(mem::take(text)), None)
        } else if any.is::<()>() {
            (content.is_empty().then(|| "ok".to_owned()), None)
        } else {
            match serde_json::to_string(&value)? {
                json if json.starts_with('"') => (Some(serde_json::from_str(&json)?), None),
                json if json == "null" => (Some(json), None),
                json => (None, Some(json)),
            }
        };
        if let Some(text) = text {
            content.insert(0, Content::Text(text));
        }
        Ok(wit::Output { content, structured, tokens, cost, meta: None })
    }
}

/// Picks the `Converter` for the return type `R`.
///
/// A `Result` may be `Serialize` too, so no set of trait impls can tell it from a value. Method lookup can: it prefers
/// the inherent `converter`, which only a `Result` has, to that of [`Infallible`].
pub struct Returns<R>(PhantomData<R>);

impl<R> Returns<R> {
    pub const TYPE: Self = Self(PhantomData);
}

impl<T, E> Returns<Result<T, E>> {
    pub fn converter(self) -> Converter<Result<T, E>>
    where
        T: IntoOutput,
        E: Into<ToolError>,
    {
        Converter { schema: T::schema, convert: |result| result.map_err(Into::into)?.into_output() }
    }
}

pub trait Infallible<T>: Sized {
    fn converter(self) -> Converter<T>
    where
        T: IntoOutput,
    {
        Converter { schema: T::schema, convert: T::into_output }
    }
}

impl<T> Infallible<T> for Returns<T> {}

pub struct Converter<R> {
    schema: fn() -> Option<String>,
    convert: fn(R) -> Result<wit::Output>,
}

impl<R> Converter<R> {
    pub fn schema(self) -> Option<String> {
        (self.schema)()
    }

    pub fn convert(self, returned: R) -> Result<wit::Output> {
        (self.convert)(returned)
    }
}
