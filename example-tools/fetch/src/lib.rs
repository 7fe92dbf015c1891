//! Reads web pages for a model.
//!
//! Grant it `http = [{ url = "https://*", methods = ["GET"] }]` for the public web, or name the sites that it may read.

mod charset;
mod html;

use toolcell_sdk::{Result, ToolError, http, tool};

const DEFAULT_LENGTH: usize = 10_000;
/// Most binary formats have a NUL this near their start. A stray one further into a page does no harm.
const SNIFFED_CHARS: usize = 512;
const USER_AGENT: &str = concat!("toolcell-fetch/", env!("CARGO_PKG_VERSION"));

/// Fetch a web page and return it as Markdown. Other text, such as JSON, comes as it is. A long page comes in parts.
#[tool(read_only, open_world)]
fn fetch(
    /// The page's URL, such as "https://example.com/page".
    url: String,
    /// How many characters to skip, to read a later part.
    start_index: Option<usize>,
    /// The most characters to return. 10,000 by default.
    #[schemars(range(min = 1, max = 200_000))]
    max_length: Option<usize>,
) -> Result<String> {
    // Without this a server may compress its reply as it likes.
    let request = http::get(&url).header("accept-encoding", "identity").header("user-agent", USER_AGENT);
    let response = request.header("accept", "text/markdown, text/html;q=0.9, */*;q=0.5").send()?.error_for_status()?;
    let text = readable(response.header("content-type").unwrap_or("text/plain"), response.bytes())?;
    let part = part(&text, start_index.unwrap_or(0), max_length.unwrap_or(DEFAULT_LENGTH))?;
    // Relative links start from here, which after a redirect is not the URL that was asked for.
    Ok(format!("Source: {}\n\n{part}", response.url()))
}

fn readable(content_type: &str, body: &[u8]) -> Result<String> {
    let media_type = content_type.split(';').next().unwrap_or_default().trim().to_ascii_lowercase();
    let decode = |is_html| match charset::decode(content_type, body, is_html) {
        text if text.chars().take(SNIFFED_CHARS).any(|c| c == '\0') => {
            Err(ToolError::new("That URL holds binary or compressed data, not text."))
        }
        text => Ok(text),
    };
    let plain = || Ok(decode(false)?.into_owned());
    match media_type.split_once('/') {
        Some((_, "html" | "xhtml+xml")) => html::to_markdown(&decode(true)?),
        Some(("text", _)) => plain(),
        Some((_, kind)) if ["json", "xml", "yaml", "toml", "javascript"].iter().any(|text| kind.ends_with(text)) => {
            plain()
        }
        _ => Err(ToolError::new(format!("That URL holds {media_type}, which is not text."))),
    }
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
    fn html_becomes_markdown_without_what_nobody_reads() {
        let html =
            "\u{feff}<nav>Menu</nav><h1>Café</h1><script>track()</script><ul><li><a href='/a'>A &eacute;</a></ul>";
        assert_eq!(readable("Text/HTML; charset=utf-8", html.as_bytes()).unwrap(), "# Café\n\n- [A é](/a)");
    }

    #[test]
    fn html_loses_inline_images_but_keeps_their_words() {
        let html = b"<img alt='Logo' src='data:image/png;base64,AAAA'> (new)";
        assert_eq!(readable("text/html", html).unwrap(), "![Logo](data:) (new)");
    }

    #[test]
    fn other_text_is_kept_and_the_rest_refused() {
        assert_eq!(readable("application/ld+json", br#"{"a":"<b>"}"#).unwrap(), r#"{"a":"<b>"}"#);
        assert!(readable("application/pdf", b"%PDF").is_err());
        assert!(readable("text/html", b"\x1f\x8b\x08\0").is_err());
        assert_eq!(readable("text/plain; charset=utf-16le", b"h\0i\0").unwrap(), "hi");
    }

    #[test]
    fn parts_count_characters_and_say_how_to_go_on() {
        assert_eq!(part("àéîõü", 0, 2).unwrap(), "àé\n\n[3 characters remain. Fetch again with start_index = 2.]");
        assert_eq!(part("àéîõü", 2, 3).unwrap(), "îõü");
        assert_eq!(part("", 0, 3).unwrap(), "");
        assert!(part("àéîõü", 5, 3).is_err());
    }
}
