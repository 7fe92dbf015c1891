//! Write toolcell tools in Rust.
//!
//! A tool is a function. Its name, its doc comments and its types are what the model sees.
//!
//! ```
//! use toolcell_sdk::{Result, ToolError, data, tool};
//!
//! #[data]
//! struct Quotient {
//!     whole: u32,
//!     remainder: u32,
//! }
//!
//! /// Divide two whole numbers.
//! #[tool(read_only)]
//! fn divide(
//!     /// The number to divide.
//!     dividend: u32,
//!     /// What to divide it by.
//!     divisor: u32,
//! ) -> Result<Quotient> {
//!     if divisor == 0 {
//!         return Err(ToolError::new("Cannot divide by zero.").suggestion("Use a divisor of 1 or more."));
//!     }
//!     Ok(Quotient { whole: dividend / divisor, remainder: dividend % divisor })
//! }
//!
//! toolcell_sdk::export!(divide);
//! # fn main() { assert_eq!(divide(7, 2).unwrap().remainder, 1); }
//! ```
//!
//! Give the crate `crate-type = ["cdylib"]`, and `cargo build --target wasm32-wasip2` is the whole build. The function
//! stays as it was written, so `cargo test` calls it natively.
//!
//! # Results
//! Return a string for text, or any [`data`] type for a structured value with an output schema. A [`ToolError`] becomes
//! an error that the model can act on. [`ToolOutput`] adds images, audio and resources:
//!
//! ```
//! use toolcell_sdk::{Result, ToolOutput, tool};
//!
//! /// Show this month's sales chart.
//! #[tool(read_only)]
//! fn sales_chart() -> Result<ToolOutput> {
//!     Ok(ToolOutput::new().text("Sales this month.").image("image/png", std::fs::read("/reports/sales.png")?))
//! }
//! ```
//!
//! # Calls start afresh
//! Each call runs on a new instance, so a `static` keeps nothing from one call to the next. Use [`state`] for that. Mark a
//! tool `read_only` if it changes nothing, so that it runs beside the other calls of a turn, and `idempotent` if it is safe
//! to repeat.
//!
//! # Reaching the host
//! A tool has no access until the operator grants it, under `[component.NAME]` in `toolcell.toml`.
//!
//! | To | Use | Grant |
//! |---|---|---|
//! | read and write files | `std::fs` | `mounts` |
//! | read variables | `std::env` | `env` |
//! | send HTTP requests, to which the host adds the secrets | [`http`] | `http`, `secrets` |
//! | query a database | [`sql`] | `databases` |
//! | remember values between calls | [`state`] | `state` |
//! | call other tools | [`call()`], [`parallel`] | `calls` |
//! | report progress and log | [`events`] | none |
//!
//! Clocks and randomness come through `std`. A component imports only what it uses. In a native test, events go nowhere
//! and the other modules return an error.

mod bindings;
mod call;
mod error;
pub mod events;
pub mod http;
mod output;
pub mod parallel;
#[doc(hidden)]
mod provider;
#[doc(hidden)]
mod returns;
#[doc(hidden)]
mod schema;
pub mod sql;
pub mod state;

pub use call::{Reply, call};
pub use error::{Result, ToolError};
pub use output::{ResourceLink, ToolOutput};
#[doc(no_inline)]
pub use serde_json::{Value, json};
pub use {schemars, serde, serde_json};

/// Lets a struct or an enum be a tool's argument or result.
///
/// It derives `Serialize`, `Deserialize` and `JsonSchema` without a dependency on serde or schemars. `#[serde(…)]`
/// and `#[schemars(…)]` attributes go below it.
///
/// ```
/// #[toolcell_sdk::data]
/// #[serde(rename_all = "lowercase")]
/// enum Units {
///     Celsius,
///     Fahrenheit,
/// }
/// ```
pub use toolcell_sdk_macros::data;
/// Makes the crate a component that offers these [`tool`] functions. Use it once.
///
/// Name a function in another module by its path, as in `export!(files::read, files::write)`. No two may have the
/// same name:
///
/// ```compile_fail,E0080
/// # use toolcell_sdk::tool;
/// #[tool]
/// fn search() {}
///
/// #[tool(name = "search")]
/// fn find() {}
///
/// toolcell_sdk::export!(search, find);
/// ```
pub use toolcell_sdk_macros::export;
/// Makes a function a tool.
///
/// Its doc comment is the description. Each parameter is an argument, of an owned type that has `Deserialize` and
/// `JsonSchema`. A parameter takes a doc comment and the `#[serde(…)]` and `#[schemars(…)]` attributes of a field.
/// One that is an `Option` or has a default may be left out.
///
/// | Option | Meaning |
/// |---|---|
/// | `name = "…"` | the tool's name, in place of the function's |
/// | `read_only`, `destructive`, `idempotent`, `open_world` | hints for clients; each also takes `= false`. The host also goes by `read_only` and `idempotent` |
///
/// | Return type | The result |
/// |---|---|
/// | `String`, or any value whose JSON is a string | that text |
/// | `()` | the text `ok` |
/// | `None` | the text `null` |
/// | any other value that has `Serialize` and `JsonSchema` | a structured value, and its JSON as the text |
/// | [`ToolOutput`] | any of those, with content blocks, tokens and cost |
/// | `Result<T, E>` | as `T`, or an error; `E` is anything that converts to [`ToolError`] |
///
/// A type whose every value is structured gives the tool an output schema.
pub use toolcell_sdk_macros::tool;

/// What the macros expand to. Not part of the API.
#[doc(hidden)]
pub mod __private {
    pub use crate::bindings::{exports::toolcell::tool::provider::Guest, toolcell::tool::types::Hints};
    pub use crate::provider::{NO_HINTS, Provider, Tool, names_differ, parse_arguments};
    pub use crate::returns::{Infallible, Returns};
    pub use crate::schema::input_schema;

    pub mod bindings {
        pub use crate::bindings::*;
    }
}
