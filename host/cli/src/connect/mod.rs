//! MCP clients, and where each keeps its list of servers.

mod entry;

use std::env;
use std::path::PathBuf;

pub(crate) use self::entry::Server;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub(crate) enum Client {
    ClaudeCode,
    ClaudeDesktop,
    Codex,
    Cursor,
    #[value(alias = "gemini-cli")]
    Gemini,
    #[value(alias = "vs-code")]
    Vscode,
    Windsurf,
    Zed,
}

impl Client {
    /// Its config for all of this user's projects.
    pub(crate) fn file(self) -> Option<PathBuf> {
        let named_by = |variable| env::var_os(variable).filter(|dir| !dir.is_empty()).map(PathBuf::from);
        let (home, settings) = (env::home_dir()?, dirs::config_dir()?);
        Some(match self {
            Self::ClaudeCode => named_by("CLAUDE_CONFIG_DIR").unwrap_or(home).join(".claude.json"),
            Self::ClaudeDesktop => settings.join("Claude/claude_desktop_config.json"),
            Self::Codex => named_by("CODEX_HOME").unwrap_or(home.join(".codex")).join("config.toml"),
            Self::Cursor => home.join(".cursor/mcp.json"),
            Self::Gemini => named_by("GEMINI_CLI_HOME").unwrap_or(home).join(".gemini/settings.json"),
            Self::Vscode => settings.join("Code/User/mcp.json"),
            Self::Windsurf => home.join(".codeium/windsurf/mcp_config.json"),
            Self::Zed if cfg!(target_os = "macos") => home.join(".config/zed/settings.json"),
            Self::Zed => settings.join(if cfg!(windows) { "Zed" } else { "zed" }).join("settings.json"),
        })
    }

    /// `text`, which is its config, with `server` in it.
    pub(crate) fn with_server(self, text: &str, server: &Server) -> anyhow::Result<String> {
        match self {
            Self::Codex => server.add_to_toml(text, "mcp_servers"),
            Self::ClaudeCode => server.add_to_json(text, "mcpServers", Some("stdio")),
            Self::Vscode => server.add_to_json(text, "servers", Some("stdio")),
            Self::Zed => server.add_to_json(text, "context_servers", None),
            Self::ClaudeDesktop | Self::Cursor | Self::Gemini | Self::Windsurf => {
                server.add_to_json(text, "mcpServers", None)
            }
        }
    }
}
