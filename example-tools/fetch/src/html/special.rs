//! Meaning that is not in an element's text: its style, its role, its place in a formula, or an icon's label.

use std::iter::successors;

use htmd::node::Node;

use super::svg;
use super::tree::{attribute, children, has_style, has_word, is, text, text_length};

/// More than any formula has on one symbol.
const MAX_SCRIPTS: usize = 32;

/// Which of `sup`, `sub`, `del` and `ins` apply to an element's content.
pub(super) fn marks(node: &Node<'_>) -> Vec<&'static str> {
    let is_struck = |node: &Node<'_>| {
        is(node, &["del", "s", "strike"])
            || has_style(node, "text-decoration", "line-through")
            || has_word(node, "class", &["line-through", "strike", "strikethrough", "text-decoration-line-through"])
    };
    let is_in_struck_row = is(node, &["td", "th"]) && node.parent().is_some_and(|row| is_struck(&row));
    let is_raised = is_part(node, &["msup", "mover"], 1)
        || is_part(node, &["msubsup", "munderover"], 2)
        || script_index(node).is_some_and(|index| index % 2 == 1);
    let is_lowered = is_part(node, &["msub", "munder", "msubsup", "munderover"], 1)
        || script_index(node).is_some_and(|index| index % 2 == 0);
    // On a cell, this property places the content and does not lower it.
    let is_aligned = |value| {
        (!is(node, &["td", "th", "img", "svg"]) && has_style(node, "vertical-align", value))
            || has_style(node, "baseline-shift", value)
            || has_word(node, "baseline-shift", &[value])
    };
    let marks = [
        ("del", is_struck(node) || is_in_struck_row),
        ("ins", is(node, &["ins"])),
        ("sup", is(node, &["sup"]) || is_aligned("super") || is_raised),
        ("sub", is(node, &["sub"]) || is_aligned("sub") || is_lowered),
    ];
    marks.into_iter().filter_map(|(mark, applies)| applies.then_some(mark)).collect()
}

/// The text that stands for what a browser draws before and after an element, outermost first.
pub(super) fn punctuation(node: &Node<'_>) -> Vec<(String, String)> {
    let is_base = is(node, &["mrow", "mfrac"]) && is_part(node, &["msup", "msubsup"], 0);
    let parent = node.parent();
    // A binomial coefficient is a fraction with no line.
    let thickness = parent.as_ref().and_then(|parent| attribute(parent, "linethickness")).unwrap_or_default();
    let has_line = !thickness.trim_end_matches(char::is_alphabetic).parse::<f32>().is_ok_and(|size| size == 0.0);
    let follows_in_fence = parent.is_some_and(|parent| is(&parent, &["mfenced"])) && !is_part(node, &["mfenced"], 0);
    let fence = |name, default: &str| attribute(node, name).unwrap_or_else(|| default.into());
    let (open, close) = (fence("open", "("), fence("close", ")"));
    let pairs = [
        (follows_in_fence, ", ", ""),
        (is_part(node, &["mfrac"], 0), "(", if has_line { ")/" } else { ") atop " }),
        (is_part(node, &["mfrac"], 1) || is_base, "(", ")"),
        (is_part(node, &["mroot"], 0), "root(", ", "),
        (is_part(node, &["mroot"], 1), "", ")"),
        (is(node, &["msqrt"]), "√(", ")"),
        (is(node, &["mfenced"]), open.as_str(), close.as_str()),
        (is(node, &["mtr", "rt"]), "(", ")"),
        (is(node, &["mtd"]) || svg::is_line(node) || svg::is_description(node), " ", " "),
        (is(node, &["q"]), "“", "”"),
    ];
    pairs.into_iter().filter(|(applies, ..)| *applies).map(|(_, before, after)| (before.into(), after.into())).collect()
}

/// Its place among the scripts before or after the base of an `mmultiscripts`, which are lower and upper by turns.
fn script_index(node: &Node<'_>) -> Option<usize> {
    node.parent().filter(|parent| is(parent, &["mmultiscripts"]))?;
    let earlier = successors(node.prev_sibling(), Node::prev_sibling).filter(|sibling| sibling.tag_name().is_some());
    let earlier = Vec::from_iter(earlier.take(MAX_SCRIPTS));
    earlier.iter().position(|sibling| is(sibling, &["mprescripts"])).or(earlier.len().checked_sub(1))
}

/// Whether `node` is the element at `index` in one of `parents`.
fn is_part(node: &Node<'_>, parents: &[&str], index: usize) -> bool {
    let earlier = successors(node.prev_sibling(), Node::prev_sibling).filter(|sibling| sibling.tag_name().is_some());
    node.parent().is_some_and(|parent| is(&parent, parents)) && earlier.take(index + 1).count() == index
}

/// The words for an element that has none, such as a tick in a table of features.
pub(super) fn icon_label(node: &Node<'_>) -> Option<String> {
    if !is(node, &["i", "span", "svg"]) {
        return None;
    }
    let title = || Some(text(&children(node).find(|child| is(child, &["title"]))?));
    let label = attribute(node, "aria-label").or_else(|| attribute(node, "title")).or_else(title);
    label.filter(|_| text_length(node) == 0)
}

/// The tag that an element stands for, where its role or its style makes it another. The roles of rows and cells count
/// only `in_aria_table`, since pages also put them inside real cells.
pub(super) fn tag<'a>(node: &'a Node<'_>, in_aria_table: bool) -> &'a str {
    let own = node.tag_name().unwrap_or_default();
    let is_native = is(node, &["table", "tr", "th", "td"]);
    let has_role = |roles| !is_native && has_word(node, "role", roles);
    let keeps_spaces = || has_style(node, "white-space", "pre") && !has_style(node, "white-space", "pre-");
    let is_block = || {
        ["block", "flex", "grid", "list-item", "table-row"].iter().any(|layout| has_style(node, "display", layout))
            && !has_style(node, "display", "inline")
    };
    match own {
        _ if has_role(&["table", "grid", "treegrid"]) => "table",
        _ if in_aria_table && has_role(&["row"]) => "tr",
        _ if in_aria_table && has_role(&["columnheader", "rowheader"]) => "th",
        _ if in_aria_table && has_role(&["cell", "gridcell"]) => "td",
        "listing" | "textarea" | "xmp" => "pre",
        "div" if keeps_spaces() => "pre",
        "data" | "small" | "span" | "time" if is_block() => "div",
        _ if svg::is_label(node) => "div",
        _ => own,
    }
}

/// Whether an element sets its children apart, with no space in the text.
pub(super) fn separates_children(node: &Node<'_>) -> bool {
    ["flex", "grid"].iter().any(|layout| has_style(node, "display", layout))
}

/// The number that a highlighter puts before a line of code.
pub(super) fn is_line_number(node: &Node<'_>) -> bool {
    let is_marked =
        has_word(node, "class", &["linenos", "lineno", "linenumber", "ln"]) || has_style(node, "user-select", "none");
    let is_number = |only: Node<'_>| only.text().is_some_and(|text| text.trim().parse::<u32>().is_ok());
    is_marked && children(node).count() == 1 && node.first_child().is_some_and(is_number)
}

/// What a field or a gauge shows.
pub(super) fn shown_value(node: &Node<'_>) -> Option<String> {
    let value = || attribute(node, "value");
    match node.tag_name()? {
        "input" if node.attr("type").is_none() || has_word(node, "type", &["date", "number", "text", "url"]) => value(),
        "meter" | "progress" => Some(format!("{}/{}", value()?, attribute(node, "max").unwrap_or_else(|| "1".into()))),
        _ => None,
    }
}
