//! Text that touches across the edge of an element. A style sheet may set it apart, or it may be one word.

use htmd::node::Node;

use super::tree::{has_style, has_word, is};

/// What the markup suggests of two siblings.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Seam {
    Joined,
    Unknown,
    Apart,
}

impl Seam {
    pub(super) fn between(left: &Node<'_>, right: &Node<'_>) -> Self {
        // Editors and highlighters cut text at any letter.
        let is_run = |node: &Node<'_>| {
            node.tag_name().is_none()
                || is(node, &["font", "mark", "tspan", "wbr"])
                || node.attr("lang").is_some()
                || has_style(node, "font", "")
        };
        let is_cell = |node| has_style(node, "display", "table-cell");
        let is_in_row = left.parent().is_some_and(|parent| {
            has_word(&parent, "class", &["d-flex", "d-grid", "d-inline-flex", "flex", "grid", "inline-flex"])
        });
        if is_in_row || is_cell(left) || is_cell(right) || has_gap(left, "-right") || has_gap(right, "-left") {
            Self::Apart
        } else if is_run(left) || is_run(right) {
            Self::Joined
        } else {
            Self::Unknown
        }
    }

    /// Whether a space goes between these characters. A first capital, a syllable or a unit often has its own element.
    pub(super) fn separates(self, last: char, next: char) -> bool {
        match self {
            Self::Joined => false,
            Self::Unknown => (last.is_lowercase() || last.is_numeric()) && (next.is_uppercase() || next.is_numeric()),
            Self::Apart => {
                last.is_alphanumeric() && next.is_alphanumeric() && !(last.is_uppercase() && next.is_lowercase())
            }
        }
    }
}

fn has_gap(node: &Node<'_>, side: &str) -> bool {
    node.attr("style").is_some_and(|style| {
        style.split(';').filter_map(|declaration| declaration.split_once(':')).any(|(name, size)| {
            matches!(name.trim().strip_suffix(side), Some("margin" | "padding"))
                && size.trim_start_matches([' ', '0', '.']).starts_with(|c: char| c.is_ascii_digit())
        })
    })
}
