//! Saves the transcript before and after each turn's calls, so that a killed run keeps the record of them.

use std::sync::Arc;

use tokio::sync::Mutex;
use toolcell::model::{
    Call, Client, Context, Finish, Message, Model, ModelError, ModelErrorKind, OnEvent, ToolChoice, Turn,
};
use toolcell::{BoxFuture, ErrorKind, ToolError, ToolResult};
use toolcell_core::text::shorten;

use super::transcript::Transcript;

pub(super) struct SavingClient {
    pub(super) client: Client,
    pub(super) transcript: Option<Arc<Mutex<Transcript>>>,
}

impl Model for SavingClient {
    fn turn<'a>(
        &'a self,
        context: &'a Context,
        choice: &'a ToolChoice,
        on_event: OnEvent<'a>,
    ) -> BoxFuture<'a, Result<Turn, ModelError>> {
        Box::pin(async move {
            if let Some(Message::Model { .. }) = context.messages().last() {
                self.save(context).await?;
            }
            let turn = self.client.turn(context, choice, on_event).await?;
            // A malformed turn's calls never run.
            if self.transcript.is_some() && !turn.calls.is_empty() && turn.finish != Finish::Malformed {
                let mut if_killed = context.clone();
                if_killed.push_turn(turn.clone(), interrupted);
                self.save(&if_killed).await?;
            }
            Ok(turn)
        })
    }
}

impl SavingClient {
    async fn save(&self, context: &Context) -> Result<(), ModelError> {
        let Some(transcript) = &self.transcript else { return Ok(()) };
        let saved = transcript.lock().await.write(context);
        saved.map_err(|error| ModelError::new(ModelErrorKind::Setup, format!("{error:#}")))
    }
}

fn interrupted(call: &Call) -> ToolResult {
    let error = ToolError::of_kind(ErrorKind::Cancelled, "The run was stopped, and this call may have done its work.");
    ToolResult::failure(shorten(&call.name, 64), error.suggestion("Check what it did before you call it again."))
}
