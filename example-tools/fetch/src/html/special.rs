//! Meaning that is not in an element's text: its style, its place in a formula or a list, or an icon's label.

use std::iter::successors;

use htmd::node::Node;

use super::tree::{attribute, children, descendants, has_style, has_word, is, text, text_length};

/// Which of `sup`, `sub`, `del` and `ins` apply to an element's content.
pub(super) fn marks(node: &Node<'_>) -> Vec<&'static str> {
    let is_struck = |node: &Node<'_>| {
        is(node, &["del", "s", "strike"])
            || has_style(node, "text-decoration", "line-through")
            || has_word(node, "class", &["line-through", "strike", "strikethrough", "text-decoration-line-through"])
    };
    let is_in_struck_row = is(node, &["td", "th"]) && node.parent().is_some_and(|row| is_struck(&row));
    let is_raised = is_part(node, &["msup", "mover"], 1) || is_part(node, &["msubsup", "munderover"], 2);
    let is_lowered = is_part(node, &["msub", "munder", "msubsup", "munderover"], 1);
    // On a cell, this property places the content and does not lower it.
    let is_aligned = |value| !is(node, &["td", "th", "img"]) && has_style(node, "vertical-align", value);
    let marks = [
        ("del", is_struck(node) || is_in_struck_row),
        ("ins", is(node, &["ins"])),
        ("sup", is(node, &["sup"]) || is_aligned("super") || is_raised),
        ("sub", is(node, &["sub"]) || is_aligned("sub") || is_lowered),
    ];
    marks.into_iter().filter_map(|(mark, applies)| applies.then_some(mark)).collect()
}

/// The text that stands for what a browser draws before and after an element, outermost first.
pub(super) fn punctuation(node: &Node<'_>) -> impl Iterator<Item = (&'static str, &'static str)> + use<> {
    let is_base = is(node, &["mrow", "mfrac"]) && is_part(node, &["msup", "msubsup"], 0);
    let pairs = [
        (is_part(node, &["mfrac"], 0), "(", ")/"),
        (is_part(node, &["mfrac"], 1) || is_base, "(", ")"),
        (is_part(node, &["mroot"], 0), "root(", ", "),
        (is_part(node, &["mroot"], 1), "", ")"),
        (is(node, &["msqrt"]), "√(", ")"),
        (is(node, &["mfenced", "mtr", "rt"]), "(", ")"),
        (is(node, &["mtd"]), " ", " "),
        (is(node, &["q"]), "“", "”"),
    ];
    pairs.into_iter().filter_map(|(applies, before, after)| applies.then_some((before, after)))
}

/// Whether `node` is the element at `index` in one of `parents`.
fn is_part(node: &Node<'_>, parents: &[&str], index: usize) -> bool {
    let earlier = successors(node.prev_sibling(), Node::prev_sibling).filter(|sibling| sibling.tag_name().is_some());
    node.parent().is_some_and(|parent| is(&parent, parents)) && earlier.take(index + 1).count() == index
}

/// The TeX that a formula was made from, if the page has it.
pub(super) fn tex(node: &Node<'_>) -> Option<String> {
    let is_annotation =
        |inner: &Node<'_>| is(inner, &["annotation"]) && has_word(inner, "encoding", &["application/x-tex"]);
    match node.tag_name()? {
        "math" => attribute(node, "alttext").or_else(|| Some(text(&descendants(node.clone()).find(is_annotation)?))),
        "script" if node.attr("type")?.starts_with("math/tex") => Some(text(node)),
        _ => None,
    }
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

/// The number of each item of a list that does not count up from a positive number.
pub(super) fn irregular_numbers(list: &Node<'_>) -> Option<Vec<i64>> {
    if !is(list, &["ol"]) {
        return None;
    }
    let number = |node: &Node<'_>, name| attribute(node, name)?.parse::<i32>().ok().map(i64::from);
    let values: Vec<_> = children(list).filter(|child| is(child, &["li"])).map(|item| number(&item, "value")).collect();
    let step = if list.attr("reversed").is_some() { -1 } else { 1 };
    let start = number(list, "start").unwrap_or(if step < 0 { i64::try_from(values.len()).ok()? } else { 1 });
    let numbers = values.into_iter().scan(start - step, |last, value| {
        *last = value.unwrap_or(*last + step);
        Some(*last)
    });
    Some(numbers.collect())
        .filter(|numbers: &Vec<i64>| numbers.iter().zip(start.max(1)..).any(|(&given, counted)| given != counted))
}
