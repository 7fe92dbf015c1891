//! The flags that set up the client and the loop.

use std::time::Duration;

use anyhow::Context;
use clap::value_parser;
use serde_json::Value;
use toolcell::model::{Client, Format, ModelError, ToolChoice, ToolLoop};

use crate::units::duration;

#[derive(clap::Args)]
#[command(next_help_heading = "Model")]
pub(super) struct ModelArgs {
    /// The API to speak: openai, openai-responses, anthropic, gemini or prompt
    #[arg(long, value_parser = provider)]
    provider: Format,
    /// The model's name
    #[arg(long)]
    model: String,
    /// Another server that speaks the API, such as http://127.0.0.1:11434/v1
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
    /// Ask the provider to hold the model to the tools' schemas
    #[arg(long)]
    strict_schemas: bool,
    /// The most tokens in one turn
    #[arg(long, value_name = "N")]
    max_output_tokens: Option<u64>,
    /// Set a field of each request, as in temperature=0
    #[arg(long, value_name = "NAME=JSON", value_parser = json_assignment)]
    set: Vec<(String, Value)>,
    /// Add or replace a header
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment)]
    header: Vec<(String, String)>,
    /// How long the server may be silent
    #[arg(long, value_name = "TIME", default_value = "5m", value_parser = duration)]
    timeout: Duration,
    /// Further tries after a transient error
    #[arg(long, value_name = "N", default_value_t = 3)]
    retries: u32,
}

impl ModelArgs {
    pub(super) fn client(self) -> Result<Client, ModelError> {
        let mut builder = Client::builder(self.provider, self.model)
            .strict_schemas(self.strict_schemas)
            .timeout(self.timeout)
            .retries(self.retries);
        if let Some(url) = self.base_url {
            builder = builder.base_url(url);
        }
        if let Some(tokens) = self.max_output_tokens {
            builder = builder.max_output_tokens(tokens);
        }
        for (name, value) in self.set {
            builder = builder.set(name, value);
        }
        for (name, value) in self.header {
            builder = builder.header(name, value);
        }
        builder.build()
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Loop")]
pub(super) struct LoopArgs {
    /// auto, none, required, or the name of a tool that must be called
    #[arg(long, value_name = "CHOICE", default_value = "auto")]
    tool_choice: String,
    /// Run a turn's calls one at a time, even those that only read
    #[arg(long)]
    sequential: bool,
    /// The model's turns for one prompt
    #[arg(long, value_name = "N", default_value_t = 25, value_parser = value_parser!(u32).range(1..))]
    max_turns: u32,
    /// Start no turn once a prompt has used this many tokens, read and written
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..))]
    max_total_tokens: Option<u64>,
    /// Shorten longer results for the model
    #[arg(long, value_name = "N", default_value_t = 50_000)]
    max_result_chars: usize,
}

impl LoopArgs {
    pub(super) fn apply(self, tool_loop: ToolLoop) -> ToolLoop {
        let choice = match self.tool_choice.as_str() {
            "auto" => ToolChoice::Auto,
            "none" => ToolChoice::None,
            "required" => ToolChoice::Required,
            _ => ToolChoice::Tool(self.tool_choice),
        };
        tool_loop
            .tool_choice(choice)
            .sequential(self.sequential)
            .max_turns(self.max_turns)
            .max_total_tokens(self.max_total_tokens.unwrap_or(u64::MAX))
            .max_result_chars(self.max_result_chars)
    }
}

fn provider(name: &str) -> Result<Format, &'static str> {
    name.parse().map_err(|_| {
        "use openai, openai-responses, anthropic, gemini or prompt; for Ollama, vLLM, llama.cpp or OpenRouter, use \
         openai with --base-url"
    })
}

fn assignment(text: &str) -> anyhow::Result<(String, String)> {
    let (name, value) = text.split_once('=').filter(|(name, _)| !name.is_empty()).context("expected NAME=VALUE")?;
    Ok((name.to_owned(), value.to_owned()))
}

fn json_assignment(text: &str) -> anyhow::Result<(String, Value)> {
    let (name, value) = assignment(text)?;
    let not_json = || format!("the value is not JSON; a string needs double quotes, as in '{name}=\"text\"'");
    let value = serde_json::from_str(&value).with_context(not_json)?;
    Ok((name, value))
}
