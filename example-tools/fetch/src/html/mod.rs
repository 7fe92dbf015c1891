//! From HTML to Markdown, in two steps. [`simplify`] picks what is to be read and writes it as a small subset of HTML.
//! The `htmd` crate converts that, with handlers of ours for what it would lose: table cells, exponents and deletions.

mod content;
mod list;
mod seam;
mod shadow;
mod simplify;
mod special;
mod svg;
mod table;
mod tex;
mod tree;

use htmd::HtmlToMarkdown;
use htmd::element_handler::{Element, HandlerResult, Handlers};
use htmd::node::Node;
use htmd::options::{BulletListMarker, Options};
use toolcell_sdk::{Result, http};

pub(crate) use self::content::Extent;
use self::tree::{attribute, descendants, is};
use crate::charset;

/// Where most pages declare their encoding, so that the rest need not be parsed for it.
const HEAD_BYTES: usize = 4096;

/// The converter would put a backslash before each of these, as in `\$5`. They pass through it as the noncharacters
/// beside them, which Unicode sets aside for such use.
const UNESCAPED: [(char, char); 2] = [('$', '\u{fdd0}'), ('&', '\u{fdd1}')];

pub(crate) struct Converted {
    /// It is empty if the page has nothing to read.
    pub(crate) markdown: String,
    /// How many more characters the whole page has.
    pub(crate) left_out: usize,
    /// The first digits that touch across the edge of an element, and may be one number or two.
    pub(crate) touching_digits: Option<(String, String)>,
}

pub(crate) fn to_markdown(html: &str, url: &str, extent: Extent) -> Result<Converted> {
    let converter = converter();
    let simple = {
        let tree = converter.html_to_tree(&shadow::expose(html))?;
        let base = descendants(tree.root()).find_map(|node| attribute(&node, "href").filter(|_| is(&node, &["base"])));
        let base = base.and_then(|base| http::resolve(url, &base).ok());
        let simplify = |extent| simplify::simplify(tree.root(), base.as_deref().unwrap_or(url), extent);
        simplify(extent).or_else(|| simplify(Extent::WholePage)).unwrap_or_default()
    };
    let restore = |c: char| UNESCAPED.iter().find(|(_, stand_in)| *stand_in == c).map_or(c, |(original, _)| *original);
    let markdown = converter.convert(&simple.html)?.trim().chars().map(restore).collect();
    Ok(Converted { markdown, left_out: simple.left_out, touching_digits: simple.touching_digits })
}

/// The encoding that a `<meta>` element names, wherever that is.
pub(crate) fn declared_charset(body: &[u8]) -> Option<String> {
    let named_by = |meta: Node<'_>| {
        let is_content_type =
            attribute(&meta, "http-equiv").is_some_and(|name| name.eq_ignore_ascii_case("content-type"));
        let in_content = || charset::in_content_type(&attribute(&meta, "content").filter(|_| is_content_type)?);
        attribute(&meta, "charset").filter(|name| !name.is_empty()).or_else(in_content)
    };
    let find = |bytes| {
        let tree = converter().html_to_tree(&String::from_utf8_lossy(bytes)).ok()?;
        descendants(tree.root()).filter(|node| is(node, &["meta"])).find_map(named_by)
    };
    body.get(..HEAD_BYTES).and_then(find).or_else(|| find(body)).map(charset::read_as_ascii)
}

fn converter() -> HtmlToMarkdown {
    let options = Options {
        bullet_list_marker: BulletListMarker::Dash,
        ul_bullet_spacing: 1,
        ol_number_spacing: 1,
        ..Options::default()
    };
    let builder = HtmlToMarkdown::builder().options(options).scripting_enabled(false);
    let builder = builder.add_handler(vec!["a"], link).add_handler(vec!["table"], table::convert);
    builder.add_handler(vec!["sup", "sub", "del", "ins"], mark).build()
}

/// Moves the spaces at the ends of a link's text out of its brackets.
fn link(handlers: &dyn Handlers, element: &Element) -> Option<HandlerResult> {
    let link = handlers.fallback(element)?;
    let Some((text, target)) = link.content.strip_prefix('[').and_then(|rest| rest.rsplit_once("](")) else {
        return Some(link);
    };
    let (before, text, after) = split_spaces(text);
    Some(format!("{before}[{text}]({target}{after}").into())
}

/// The white space before `text`, the rest of it, and the white space after.
fn split_spaces(text: &str) -> (&str, &str, &str) {
    let (before, rest) = text.split_at(text.len() - text.trim_start().len());
    let (inner, after) = rest.split_at(rest.trim_end().len());
    (before, inner, after)
}

/// Markdown has a form only for a deletion within one line. The others keep their tags.
fn mark(handlers: &dyn Handlers, element: &Element) -> Option<HandlerResult> {
    let content = handlers.walk_children_content(element.node, element.context);
    let (tag, (before, text, after)) = (element.tag, split_spaces(&content));
    if text.is_empty() {
        return Some(content.into());
    }
    let has_tildes = tag == "del" && !element.context.literal && !text.contains(['\n', '~']);
    let marked = match (has_tildes, text.contains('\n') && !element.context.literal) {
        (true, _) => format!("~~{text}~~"),
        (_, true) => format!("<{tag}>\n\n{text}\n\n</{tag}>"),
        _ => format!("<{tag}>{text}</{tag}>"),
    };
    Some(format!("{before}{marked}{after}").into())
}
