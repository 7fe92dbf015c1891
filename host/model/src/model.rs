//! What the loop needs from a model.

use std::sync::Arc;

use toolcell_core::BoxFuture;

use crate::{Context, ModelError, OnEvent, Turn};

/// A language model. Implement it to bring your own client.
pub trait Model: Send + Sync + 'static {
    /// The model's next turn in `context`. Dropping the future cancels the request.
    ///
    /// Give `on_event` the text, thinking and pieces of calls as they arrive. The loop sends the events that close a
    /// turn, makes the ids of its calls unique, and holds the model to `choice`. It does not retry: an error ends
    /// the run, which can be run again.
    fn turn<'a>(
        &'a self,
        context: &'a Context,
        choice: &'a ToolChoice,
        on_event: OnEvent<'a>,
    ) -> BoxFuture<'a, Result<Turn, ModelError>>;
}

impl<T: Model + ?Sized> Model for Arc<T> {
    fn turn<'a>(
        &'a self,
        context: &'a Context,
        choice: &'a ToolChoice,
        on_event: OnEvent<'a>,
    ) -> BoxFuture<'a, Result<Turn, ModelError>> {
        (**self).turn(context, choice, on_event)
    }
}

/// Whether the model may call tools, or must.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum ToolChoice {
    /// The model decides.
    #[default]
    Auto,
    /// It may call none.
    None,
    /// It must call at least one.
    Required,
    /// It must call the tool of this name.
    Tool(String),
}

impl ToolChoice {
    pub(crate) fn allows(&self, tool: &str) -> bool {
        match self {
            Self::Auto | Self::Required => true,
            Self::None => false,
            Self::Tool(only) => only == tool,
        }
    }

    pub(crate) fn demands_a_call(&self) -> bool {
        matches!(self, Self::Required | Self::Tool(_))
    }

    /// The choice in words for the model.
    pub(crate) fn instruction(&self) -> String {
        match self {
            Self::Auto => String::new(),
            Self::None => "Answer without calling a tool.".to_owned(),
            Self::Required => "You must call a tool now.".to_owned(),
            Self::Tool(name) => format!("You must call the tool {name} now."),
        }
    }
}
