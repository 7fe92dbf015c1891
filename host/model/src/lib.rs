//! Provider formats, model clients and the tool loop. Use this crate as `toolcell::model`.
//!
//! With a client of your own, a [`Format`] writes the tool definitions and an [`Answer`] turns the model's reply into
//! the messages to send back.

mod answer;
mod dialect;
mod format;
mod json;
mod turn;

pub use answer::Answer;
pub use format::{Format, FormatError};
pub use turn::{Call, Finish, Tokens, Turn};
