#![doc = include_str!("../README.md")]
//!
//! ## Where to look
//!
//! | To | See |
//! |---|---|
//! | set limits, grants and permissions | [`HostBuilder`], [`Limits`], [`config`] |
//! | call as a caller, or under other limits | [`ToolCall`], [`Host::execute`] |
//! | answer a model's turn, or run the whole loop | [`model`] |
//! | share one runtime among many hosts | [`Engine`] |

mod admission;
mod audit;
mod bindings;
mod builder;
mod call;
mod capability;
mod catalog;
mod child;
mod component;
mod compose;
mod engine;
mod error;
mod failure;
mod file;
mod host;
mod large;
mod loader;
mod native;
mod pipeline;
mod policy;
mod resources;
mod sandbox;
mod schemas;
mod store;

pub use toolcell_core::{
    ApprovalRequest, Approver, Arguments, BoxFuture, Caller, Content, Decision, ErrorKind, EventSender, Hints, Limits,
    LogLevel, Repair, Resource, SignIn, Status, ToolCall, ToolError, ToolEvent, ToolOutput, ToolResult, ToolSpec,
    ToolStream, Toolbox, Usage, ValidationError, Violation, validate_tool_arguments, validate_tool_call,
};
#[doc(inline)]
pub use toolcell_model as model;

pub use self::builder::HostBuilder;
#[doc(hidden)]
pub use self::capability::propagate_traces;
pub use self::component::{Compiler, ComponentInfo};
pub use self::engine::{Engine, EngineBuilder};
pub use self::error::{Error, LoadError};
pub use self::host::Host;
pub use self::native::CallContext;
pub use self::pipeline::HookCall;

/// The operator's settings. Each type is a section of `toolcell.toml`, and each field is a key.
pub mod config {
    pub use toolcell_core::config::{
        Approval, AuditConfig, AuthConfig, CallerConfig, ComponentConfig, CompositeConfig, Config, ConfigError,
        DatabaseConfig, Discovery, HostConfig, HttpConfig, HttpRule, Mount, Rate, Secret, Setting, Step, StoreConfig,
        ToolConfig,
    };
}
