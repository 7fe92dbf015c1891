//! Provider formats, model clients and the tool loop. Use this crate as `toolcell::model`.
//!
//! - With a client of your own, a [`Format`] writes the tool definitions and an [`Answer`] turns the model's reply
//!   into the messages to send back. A [`StreamReader`] assembles a streamed reply.
//! - A [`ToolLoop`] runs a whole conversation, held in a [`Context`], with any [`Model`]. The `clients` feature adds
//!   `Client`, a model that speaks to OpenAI, Anthropic, Gemini and the servers that copy them.

mod answer;
#[cfg(feature = "clients")]
mod client;
mod context;
mod dialect;
mod error;
mod event;
mod format;
mod format_name;
mod json;
mod model;
mod order;
mod reply;
mod stream;
mod tokens;
mod tool_loop;
mod turn;

pub use answer::Answer;
#[cfg(feature = "clients")]
pub use client::{Client, ClientBuilder};
pub use context::{Context, Message};
#[doc(hidden)]
pub use dialect::mcp::{input_schema as mcp_input_schema, output_schema as mcp_output_schema};
#[doc(hidden)]
pub use dialect::portable::without_large_bounds;
pub use error::{ModelError, ModelErrorKind};
pub use event::{Event, OnEvent};
pub use format::FormatError;
pub use format_name::Format;
pub use model::{Model, ToolChoice};
#[doc(hidden)]
pub use reply::parse_reply;
pub use stream::StreamReader;
pub use tokens::Tokens;
pub use tool_loop::{Outcome, Stop, ToolLoop};
pub use turn::{Call, Finish, Turn};
