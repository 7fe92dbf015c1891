//! Questions about a parsed page. None recurses, since a page may be nested to any depth.

use std::iter::successors;

use htmd::node::Node;

/// Elements whose text is not for reading.
pub(super) const UNREAD: &[&str] = &[
    "annotation",
    "annotation-xml",
    "audio",
    "datalist",
    "desc",
    "head",
    "iframe",
    "mphantom",
    "noembed",
    "noframes",
    "rp",
    "script",
    "style",
    "template",
    "title",
    "video",
];
pub(super) const HEADINGS: &[&str] = &["h1", "h2", "h3", "h4", "h5", "h6"];

pub(super) fn is(node: &Node<'_>, tags: &[&str]) -> bool {
    node.tag_name().is_some_and(|tag| tags.contains(&tag))
}

pub(super) fn attribute(node: &Node<'_>, name: &str) -> Option<String> {
    Some(node.attr(name)?.trim().to_owned())
}

/// Whether an attribute such as `class` or `role` lists one of `words`.
pub(super) fn has_word(node: &Node<'_>, name: &str, words: &[&str]) -> bool {
    node.attr(name).is_some_and(|value| value.split_ascii_whitespace().any(|word| words.contains(&word)))
}

/// Whether the `style` attribute gives `value` to a property whose name starts with `property`.
pub(super) fn has_style(node: &Node<'_>, property: &str, value: &str) -> bool {
    node.attr("style").is_some_and(|style| {
        let style = style.to_ascii_lowercase();
        let mut declarations = style.split(';').filter_map(|declaration| declaration.split_once(':'));
        declarations.any(|(name, given)| name.trim().starts_with(property) && given.contains(value))
    })
}

pub(super) fn children<'a>(node: &Node<'a>) -> impl Iterator<Item = Node<'a>> + use<'a> {
    successors(node.first_child(), Node::next_sibling)
}

/// `root` and all that is in it, in order.
pub(super) fn descendants(root: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    walk(root, |_| true)
}

/// Like [`descendants`], but without the insides of the nodes that it may not `enter`.
pub(super) fn walk<'a>(root: Node<'a>, enter: impl Fn(&Node<'a>) -> bool) -> impl Iterator<Item = Node<'a>> {
    let mut pending = vec![root];
    std::iter::from_fn(move || {
        let node = pending.pop()?;
        if enter(&node) {
            pending.extend(successors(node.last_child(), Node::prev_sibling));
        }
        Some(node)
    })
}

pub(super) fn text(node: &Node<'_>) -> String {
    descendants(node.clone()).filter_map(|node| Some(String::from(&*node.text()?))).collect()
}

/// About how many bytes there are to read.
pub(super) fn text_length(node: &Node<'_>) -> usize {
    walk(node.clone(), |node| !is(node, UNREAD)).filter_map(|node| Some(node.text()?.trim().len())).sum()
}
