//! Saves the transcript between turns, so that a killed run keeps the record of what its tools did.

use std::sync::Arc;

use tokio::sync::Mutex;
use toolcell::BoxFuture;
use toolcell::model::{Client, Context, Message, Model, ModelError, ModelErrorKind, OnEvent, ToolChoice, Turn};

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
            if let (Some(transcript), Some(Message::Model { .. })) = (&self.transcript, context.messages().last()) {
                let saved = transcript.lock().await.write(context);
                saved.map_err(|error| ModelError::new(ModelErrorKind::Setup, format!("{error:#}")))?;
            }
            self.client.turn(context, choice, on_event).await
        })
    }
}
