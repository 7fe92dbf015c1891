//! Reads web pages for a model.
//!
//! Grant it `http = [{ url = "https://*", methods = ["GET"] }]` for the public web, or name the sites that it may read.

mod charset;
mod html;

use toolcell_sdk::http::{self, Response};
use toolcell_sdk::{Result, ToolError, tool};

use self::charset::Decoded;
use self::html::{Converted, Extent};

const DEFAULT_LENGTH: usize = 10_000;
/// Most binary formats have a NUL this near their start. A stray one further into a page does no harm.
const SNIFFED_CHARS: usize = 512;
const USER_AGENT: &str = concat!("toolcell-fetch/", env!("CARGO_PKG_VERSION"));

/// Fetch a web page and return its main content as Markdown. Other text, such as JSON, comes as it is. A long page
/// comes in parts.
#[tool(read_only, open_world)]
fn fetch(
    /// The page's URL, such as "https://example.com/page".
    url: String,
    /// How many characters to skip, to read a later part.
    start_index: Option<usize>,
    /// The most characters to return. 10,000 by default.
    #[schemars(range(min = 1, max = 200_000))]
    max_length: Option<usize>,
    /// Keep the page's navigation, sidebars, header, footer and folded parts too.
    whole_page: Option<bool>,
    /// Return the page's source, with no conversion.
    raw: Option<bool>,
    /// The text's encoding, such as "windows-1252", for a page that declares none or the wrong one.
    encoding: Option<String>,
) -> Result<String> {
    let raw = raw.unwrap_or(false);
    let accepted = if raw { "text/html, */*;q=0.5" } else { "text/markdown, text/html;q=0.9, */*;q=0.5" };
    // Without this a server may compress its reply as it likes.
    let request = http::get(&url).header("accept-encoding", "identity").header("user-agent", USER_AGENT);
    let response = request.header("accept", accepted).send()?.error_for_status()?;
    // After a redirect this is not the URL that was asked for.
    let source = response.url();

    let kind = Kind::of(&response)?;
    let Decoded { mut text, doubt } = decode(&response, kind, encoding.as_deref().filter(|name| !name.is_empty()))?;
    let mut notes = String::from_iter(
        doubt.map(|doubt| format!("\n[{doubt} If the text is wrong, fetch it again with `encoding`.]")),
    );
    if kind == Kind::Html && !raw {
        let extent = if whole_page == Some(true) { Extent::WholePage } else { Extent::MainContent };
        let Converted { markdown, left_out, touching_digits } = html::to_markdown(&text, &source, extent)?;
        if left_out > 0 {
            notes += &format!("\n[This is the main content. `whole_page` adds about {left_out} characters.]");
        }
        if let Some((left, right)) = touching_digits {
            notes += &format!(
                "\n[Digits in adjacent elements, such as {left} and {right}, may be one number or two. `raw` shows them.]"
            );
        }
        let no_text = "[The page has no text. It may need JavaScript. `raw` gives its source.]";
        text = if markdown.is_empty() { no_text.into() } else { markdown.into() };
    }
    let part = part(&text, start_index.unwrap_or(0), max_length.unwrap_or(DEFAULT_LENGTH))?;
    Ok(format!("Source: {source}{notes}\n\n{part}"))
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Html,
    Text,
    /// Servers send source code and data files under many types, such as `application/octet-stream`.
    PerhapsText,
}

impl Kind {
    fn of(response: &Response) -> Result<Self> {
        if let Some(coding) = response.header("content-encoding")
            && let "br" | "zstd" | "deflate" | "compress" = coding.to_ascii_lowercase().as_str()
        {
            return Err(format!("The server compressed the page with {coding}, though it was asked not to.").into());
        }
        let media_type = media_type(response);
        let start = response.bytes().trim_ascii_start().iter().take(14).map(u8::to_ascii_lowercase).collect::<Vec<_>>();
        Ok(match media_type.split_once('/') {
            Some((_, "html" | "xhtml+xml")) => Self::Html,
            None if start == b"<!doctype html" || start.starts_with(b"<html") => Self::Html,
            None | Some(("text", _)) => Self::Text,
            Some((_, kind))
                if ["json", "xml", "yaml", "toml", "javascript"].iter().any(|text| kind.ends_with(text)) =>
            {
                Self::Text
            }
            Some(("image" | "audio" | "video" | "font", _) | (_, "pdf")) => {
                return Err(format!("That URL holds {media_type}, which is not text.").into());
            }
            Some(_) => Self::PerhapsText,
        })
    }
}

fn media_type(response: &Response) -> String {
    response
        .header("content-type")
        .unwrap_or_default()
        .split(';')
        .next()
        .unwrap_or_default()
        .trim()
        .to_ascii_lowercase()
}

fn decode<'a>(response: &'a Response, kind: Kind, encoding: Option<&str>) -> Result<Decoded<'a>> {
    let body = response.bytes();
    let declared = (response.header("content-type").and_then(charset::in_content_type))
        .or_else(|| (kind == Kind::Html).then(|| html::declared_charset(body))?)
        .or_else(|| charset::in_xml_declaration(body));
    let decoded = charset::decode(body, encoding, declared.as_deref())?;
    let has_nul = decoded.text.chars().take(SNIFFED_CHARS).any(|c| c == '\0');
    if has_nul || (kind == Kind::PerhapsText && decoded.doubt.is_some()) {
        let message = "That URL holds binary or compressed data, or text in an encoding that it does not declare.";
        return Err(ToolError::new(message).suggestion("If it is text, give its `encoding`, such as utf-16le."));
    }
    Ok(decoded)
}

fn part(text: &str, start: usize, max_length: usize) -> Result<String> {
    let (total, end) = (text.chars().count(), start.saturating_add(max_length));
    if start > 0 && start >= total {
        return Err(
            ToolError::new(format!("The page has only {total} characters.")).suggestion("Use a lower start_index.")
        );
    }
    let mut part: String = text.chars().skip(start).take(max_length).collect();
    if end < total {
        part += &format!("\n\n[{} characters remain. Fetch again with start_index = {end}.]", total - end);
    }
    Ok(part)
}

toolcell_sdk::export!(fetch);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parts_count_characters_and_say_how_to_go_on() {
        assert_eq!(part("àéîõü", 0, 2).unwrap(), "àé\n\n[3 characters remain. Fetch again with start_index = 2.]");
        assert_eq!(part("àéîõü", 2, 3).unwrap(), "îõü");
        assert_eq!(part("", 0, 3).unwrap(), "");
        assert!(part("àéîõü", 5, 3).is_err());
    }
}
