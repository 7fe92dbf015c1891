//! The formats by name. A stored turn names its format, and the code in `format` builds on turns.

use serde::{Deserialize, Serialize};

/// A provider's shape for tools, calls and results.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, strum::Display, strum::IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum Format {
    /// `openai`: Chat Completions, which Ollama, vLLM, llama.cpp and OpenRouter also speak.
    OpenAi,
    /// `openai-responses`: OpenAI's Responses API.
    #[serde(rename = "openai-responses")]
    #[strum(to_string = "openai-responses")]
    OpenAiResponses,
    /// `anthropic`: the Messages API.
    Anthropic,
    /// `gemini`: `generateContent`.
    Gemini,
    /// `bedrock`: Amazon Bedrock's Converse API.
    Bedrock,
    /// `pi`: the pi-llm Python library.
    Pi,
    /// `prompt`: plain text, for models with no tool calling. Its values are JSON strings.
    Prompt,
}

impl Format {
    /// Every format.
    pub const ALL: &[Self] =
        &[Self::OpenAi, Self::OpenAiResponses, Self::Anthropic, Self::Gemini, Self::Bedrock, Self::Pi, Self::Prompt];

    /// The name that flags and URLs use, such as `openai-responses`.
    pub fn as_str(self) -> &'static str {
        self.into()
    }
}
