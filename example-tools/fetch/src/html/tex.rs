//! Formulas in TeX. They are written as code, since Markdown's escapes would double their backslashes.

use std::ops::Range;

use htmd::node::Node;

use super::tree::{attribute, descendants, has_word, is, text};

/// What MathJax and KaTeX look for in a page's text.
const DELIMITERS: [(&str, &str); 4] = [(r"\(", r"\)"), (r"\[", r"\]"), ("$$", "$$"), ("$", "$")];

/// The TeX that a drawn formula was made from, if the page has it.
pub(super) fn of_element(node: &Node<'_>) -> Option<String> {
    let is_annotation =
        |inner: &Node<'_>| is(inner, &["annotation"]) && has_word(inner, "encoding", &["application/x-tex"]);
    match node.tag_name()? {
        "math" => attribute(node, "alttext").or_else(|| Some(text(&descendants(node.clone()).find(is_annotation)?))),
        "script" if node.attr("type")?.starts_with("math/tex") => Some(text(node)),
        // Wikipedia hides the formula, and shows a picture of it.
        _ if has_word(node, "class", &["mwe-math-element"]) => {
            attribute(&descendants(node.clone()).find(|inner| is(inner, &["math"]))?, "alttext")
        }
        _ => None,
    }
}

/// Where the formulas are that a script would draw, with their delimiters.
pub(super) fn in_text(text: &str) -> Vec<Range<usize>> {
    let (mut formulas, mut delimiters) = (Vec::<Range<usize>>::new(), DELIMITERS.to_vec());
    for (start, _) in text.match_indices(['\\', '$']) {
        if formulas.last().is_some_and(|last| start < last.end) {
            continue;
        }
        let Some(&(open, close)) = delimiters.iter().find(|(open, _)| text[start..].starts_with(open)) else {
            continue;
        };
        let Some((inner, after)) = text[start + open.len()..].split_once(close) else {
            // Searching again for each one that is never closed would take quadratic time.
            delimiters.retain(|(other, _)| *other != open);
            continue;
        };
        // Prices and shell variables have dollar signs too.
        let is_tight = open == "$$" || (inner.trim() == inner && !after.starts_with(char::is_alphanumeric));
        if open.starts_with('\\') || (is_tight && inner.contains(['\\', '_', '^'])) {
            formulas.push(start..text.len() - after.len());
        }
    }
    formulas
}
