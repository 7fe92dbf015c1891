//! Internal to toolcell: its types and rules, with no WebAssembly and no I/O.
//!
//! Depend on `toolcell`, which re-exports the part of this crate that stays stable.

mod approval;
mod call;
mod caller;
pub mod config;
mod content;
mod error;
mod event;
mod future;
pub mod manifest;
pub mod names;
pub mod policy;
pub mod redact;
pub mod repair;
mod result;
pub mod schema;
mod spec;
mod stream;
pub mod text;
mod toolbox;
mod validate;

pub use approval::{ApprovalRequest, Approver, Decision};
pub use call::{Arguments, ToolCall};
pub use caller::{BroughtSecrets, Caller};
pub use config::SignIn;
pub use config::limits;
pub use config::limits::Limits;
pub use content::{Content, Resource};
pub use error::{ErrorKind, ToolError};
pub use event::{EventSender, LogLevel, ToolEvent};
pub use future::BoxFuture;
pub use result::{Repair, ToolOutput, ToolResult, Usage};
pub use schema::Violation;
pub use spec::{Hints, ToolSpec};
pub use stream::ToolStream;
pub use toolbox::{Status, Toolbox};
pub use validate::{ValidationError, validate_tool_arguments, validate_tool_call};
