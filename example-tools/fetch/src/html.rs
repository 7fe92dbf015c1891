//! From HTML to Markdown.

use std::iter::successors;

use htmd::HtmlToMarkdown;
use htmd::node::Node;
use htmd::options::{BulletListMarker, Options};
use toolcell_sdk::Result;

const UNREAD: [&str; 7] = ["script", "style", "noscript", "template", "svg", "iframe", "nav"];

/// The converter recurses, and a few hundred unclosed tags would overflow its stack.
const MAX_DEPTH: usize = 128;

/// A page that is nested too deeply gives only its words.
pub(crate) fn to_markdown(html: &str) -> Result<String> {
    let options = Options { bullet_list_marker: BulletListMarker::Dash, ul_bullet_spacing: 1, ..Options::default() };
    let converter = HtmlToMarkdown::builder().options(options).skip_tags(UNREAD.to_vec()).build();
    let tree = converter.html_to_tree(html)?;
    if walk(tree.root()).all(|(_, depth)| depth <= MAX_DEPTH) {
        return Ok(without_inline_data(&converter.convert(&tree)?));
    }
    let texts = walk(tree.root()).filter_map(|(node, _)| node.text().map(|text| text.trim().to_owned()));
    Ok(texts.filter(|text| !text.is_empty()).collect::<Vec<_>>().join(" "))
}

/// Each node that is read, in order, with its depth.
fn walk(root: Node<'_>) -> impl Iterator<Item = (Node<'_>, usize)> {
    let mut pending = vec![(root, 0)];
    std::iter::from_fn(move || {
        let (node, depth) = pending.pop()?;
        if node.tag_name().is_none_or(|tag| !UNREAD.contains(&tag)) {
            pending.extend(successors(node.last_child(), Node::prev_sibling).map(|child| (child, depth + 1)));
        }
        Some((node, depth))
    })
}

/// An image that is written into the page would fill whole parts with base64.
fn without_inline_data(markdown: &str) -> String {
    let mut pieces = markdown.split("](data:");
    let first = pieces.next();
    let rest = pieces.map(|piece| piece.find(')').map_or(piece, |end| &piece[end..]));
    first.into_iter().chain(rest).collect::<Vec<_>>().join("](data:")
}
