//! `toolcell run`: the model loop, for one prompt or a chat.

mod checkpoint;
mod display;
mod settings;
mod transcript;

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::ensure;
use tokio::signal::ctrl_c;
use tokio::sync::{Mutex, Notify};
use toolcell::model::{Context, ModelErrorKind, Stop, ToolLoop};
use toolcell_core::text::without_bom;

use self::checkpoint::SavingClient;
use self::display::Display;
use self::settings::{LoopArgs, ModelArgs};
use self::transcript::Transcript;
use crate::{Options, terminal};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// What to ask, or - to read it from stdin. Leave it out for a chat
    prompt: Option<String>,
    /// The system prompt
    #[arg(long, value_name = "TEXT")]
    system: Option<String>,
    /// Resume the conversation in this file, if there is one, and save it there
    #[arg(long, value_name = "FILE")]
    transcript: Option<PathBuf>,
    /// Print events as JSON, one a line
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    model: ModelArgs,
    #[command(flatten)]
    rules: LoopArgs,
}

pub(crate) async fn run(args: Args, options: &Options) -> anyhow::Result<ExitCode> {
    // Whatever can be refused is refused before the tools load, which may take a while.
    let client = args.model.client()?;
    let prompt =
        args.prompt.map(|prompt| if prompt == "-" { terminal::read_stdin() } else { Ok(prompt) }).transpose()?;
    ensure!(prompt.as_ref().is_none_or(|prompt| !prompt.trim().is_empty()), "the prompt is empty");
    let transcript = args.transcript.as_deref().map(Transcript::open).transpose()?;
    let resumed = transcript.as_ref().map(Transcript::read).transpose()?.flatten();
    if let (Some(context), Some(system)) = (&resumed, &args.system) {
        ensure!(context.system() == system, "the transcript has another system prompt, which --system cannot change");
    }

    let (host, caller) = (options.host().await?, options.caller.as_deref());
    let context = resumed.unwrap_or_else(|| Context::new(args.system.unwrap_or_default(), host.tools_for(caller)));
    let transcript = transcript.map(|transcript| Arc::new(Mutex::new(transcript)));
    let client = SavingClient { client, transcript: transcript.clone() };
    let mut tool_loop = args.rules.apply(ToolLoop::new(client, host));
    if let Some(caller) = caller {
        tool_loop = tool_loop.caller(caller);
    }
    let mut conversation = Conversation { tool_loop, context, transcript, display: Display::new(args.json) };
    match prompt {
        Some(prompt) => conversation.ask(&prompt).await,
        None => conversation.chat().await,
    }
}

struct Conversation {
    tool_loop: ToolLoop,
    context: Context,
    transcript: Option<Arc<Mutex<Transcript>>>,
    display: Display,
}

impl Conversation {
    /// Takes each line of stdin as a prompt. The status is that of the last.
    async fn chat(&mut self) -> anyhow::Result<ExitCode> {
        let mut status = ExitCode::SUCCESS;
        while let Some(line) = next_line().await? {
            let prompt = without_bom(&line).trim();
            if !prompt.is_empty() {
                status = self.ask(prompt).await?;
            }
        }
        Ok(status)
    }

    async fn ask(&mut self, prompt: &str) -> anyhow::Result<ExitCode> {
        let before = self.context.clone();
        self.context.push_user(prompt);

        // With nobody left to read the output, more turns would only cost money.
        let (output_closed, mut shown) = (Notify::new(), Ok(()));
        let on_event = |event| {
            if let Err(error) = self.display.event(event) {
                shown = Err(error);
                output_closed.notify_one();
            }
        };
        let cancel = async {
            tokio::select! {
                Ok(()) = ctrl_c() => {}
                () = output_closed.notified() => {}
            }
        };
        let ended = self.tool_loop.run_until(&mut self.context, on_event, cancel).await;

        // A prompt that got no turn is dropped. If the provider refused it, it would refuse every later request too.
        if self.context.messages().len() == before.messages().len() + 1 {
            self.context.pop_user();
        }
        if let Some(transcript) = &self.transcript {
            let mut transcript = transcript.lock().await;
            // It may hold a turn that the loop then refused.
            if self.context != before || transcript.was_written {
                transcript.write(&self.context)?;
            }
        }
        shown?;
        match ended {
            Ok(outcome) => {
                self.display.outcome(&outcome)?;
                Ok(if outcome.stop == Stop::Answered { ExitCode::SUCCESS } else { ExitCode::FAILURE })
            }
            Err(error) if error.kind == ModelErrorKind::Setup => Err(error.into()),
            Err(error) => {
                self.display.error(&error)?;
                Ok(ExitCode::FAILURE)
            }
        }
    }
}

/// `None` at the end of stdin, or on Ctrl-C.
async fn next_line() -> io::Result<Option<String>> {
    let is_terminal = io::stdin().is_terminal();
    if is_terminal {
        write!(io::stderr(), "> ")?;
    }
    let line = tokio::select! {
        line = terminal::read_line() => line,
        Ok(()) = ctrl_c() => None,
    };
    if is_terminal && line.is_none() {
        writeln!(io::stderr())?;
    }
    Ok(line)
}
