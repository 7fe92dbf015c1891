//! The text in a drawing.

use std::iter::successors;

use htmd::node::Node;

use super::tree::{has_word, is};

/// More than a drawing has of groups around a label, or of choices in a `switch`.
const MAX_SEARCHED: usize = 64;

/// Text with a place of its own in the drawing.
pub(super) fn is_label(node: &Node<'_>) -> bool {
    is(node, &["foreignObject", "text"]) && is_in_drawing(node)
}

/// A further line of a label.
pub(super) fn is_line(node: &Node<'_>) -> bool {
    is(node, &["tspan"]) && ["x", "y", "dy"].iter().any(|name| node.attr(name).is_some())
}

/// Text that is not drawn. It is mostly an icon's name, but may be the value of a bar in a chart.
pub(super) fn is_description(node: &Node<'_>) -> bool {
    is(node, &["desc"]) || (is(node, &["title"]) && is_in_drawing(node))
}

/// A `switch` draws only the first child that applies, and diagram editors put a second copy of each label after it.
pub(super) fn is_hidden(node: &Node<'_>) -> bool {
    let always_applies = |choice: Node<'_>| {
        is(&choice, &["foreignObject", "g", "text"])
            && ["requiredExtensions", "systemLanguage"].iter().all(|name| choice.attr(name).is_none())
    };
    let is_fallback = node.parent().is_some_and(|parent| is(&parent, &["switch"]))
        && successors(node.prev_sibling(), Node::prev_sibling).take(MAX_SEARCHED).any(always_applies);
    is_fallback || ((is(node, &["metadata"]) || has_word(node, "display", &["none"])) && is_in_drawing(node))
}

fn is_in_drawing(node: &Node<'_>) -> bool {
    successors(Some(node.clone()), Node::parent).take(MAX_SEARCHED).any(|outer| is(&outer, &["svg"]))
}
