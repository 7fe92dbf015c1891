//! Which parts of a page are its content.
//!
//! It goes by what the page says of its parts. An extractor that scores paragraphs, as a browser's reader mode does,
//! suits articles but drops up to half of a reference page.

use htmd::node::Node;

use super::svg;
use super::tree::{UNREAD, descendants, has_style, has_word, is, text_length, walk};

const SURROUNDING_ROLES: &[&str] =
    &["alertdialog", "banner", "contentinfo", "dialog", "menu", "menubar", "navigation", "search"];
/// Classes and ids that pages give to navigation. Content has them too, so they count only where most text is links.
const NAVIGATION_NAMES: &[&str] = &[
    "breadcrumb",
    "breadcrumbs",
    "footer",
    "header",
    "mainmenu",
    "masthead",
    "menu",
    "nav",
    "navbar",
    "navbox",
    "navigation",
    "share",
    "sidebar",
    "skip",
    "social",
    "sphinxsidebar",
];
const BANNER_NAMES: &[&str] = &[
    "advertisement",
    "consent-banner",
    "cookie-banner",
    "cookie-bar",
    "cookie-consent",
    "cookie-notice",
    "cookie-popup",
    "cookiebanner",
    "cookieconsent",
    "gdpr-banner",
    "mw-editsection",
    "navfooter",
    "navheader",
    "onetrust-consent-sdk",
];

/// What pages fold away until a click. A hidden `span` or cell is more often a sort key or a second copy.
const FOLDED_BLOCKS: &[&str] =
    &["article", "dd", "div", "dl", "li", "main", "ol", "p", "pre", "section", "table", "tbody", "tr", "ul"];

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Extent {
    #[default]
    MainContent,
    WholePage,
}

/// The elements that the page marks as its main content, or else all of it.
pub(super) fn roots(document: Node<'_>, extent: Extent) -> Vec<Node<'_>> {
    if extent == Extent::WholePage {
        return vec![document];
    }
    let shown = walk(document.clone(), |node| !is_main(node) && !is_hidden(node, extent));
    let mains: Vec<_> = shown.filter(|node| is_main(node) && !is_hidden(node, extent)).collect();
    let content = walk(document.clone(), |node| !is_left_out(node, extent, false));
    let length: usize = content.filter_map(|node| Some(node.text()?.trim().len())).sum();
    // Some pages mark only a heading, or a place that a script will fill.
    let is_filled = mains.iter().map(text_length).sum::<usize>() * 10 > length;
    // What a slot shows is outside the element that holds it.
    let has_slot = mains.iter().cloned().flat_map(descendants).any(|inner| is(&inner, &["slot"]));
    if is_filled && !has_slot { mains } else { vec![document] }
}

/// How many characters `whole_page` gives of `node`, without white space.
pub(super) fn whole_length(node: &Node<'_>) -> usize {
    let shown = walk(node.clone(), |node| !is_left_out(node, Extent::WholePage, false));
    shown.filter_map(|node| Some(node.text()?.chars().filter(|c| !c.is_whitespace()).count())).sum()
}

/// A header, footer or aside inside such an element belongs to the content, and not to the site.
pub(super) fn is_section(node: &Node<'_>) -> bool {
    is_main(node) || is(node, &["article", "blockquote", "figure", "section", "table"])
}

pub(super) fn is_left_out(node: &Node<'_>, extent: Extent, is_in_section: bool) -> bool {
    if svg::is_description(node) {
        return extent == Extent::MainContent;
    }
    is(node, UNREAD)
        || is_hidden(node, extent)
        || (extent == Extent::MainContent && surrounds_content(node, is_in_section))
}

fn is_main(node: &Node<'_>) -> bool {
    is(node, &["main"]) || has_word(node, "role", &["main"])
}

pub(super) fn is_hidden(node: &Node<'_>, extent: Extent) -> bool {
    // KaTeX draws each formula twice, and this copy has its exponents only in its styles.
    if has_word(node, "class", &["katex-html"]) {
        return true;
    }
    if svg::is_hidden(node) {
        return true;
    }
    let is_hidden = node.attr("hidden").is_some_and(|how| how != "until-found") || has_style(node, "display", "none");
    // A click shows a tab or a part of an accordion, and React sends the late parts of a page under ids such as S:0.
    let is_shown_later = || {
        is(node, &["html", "body"])
            || has_word(node, "role", &["region", "tabpanel"])
            || node.attr("id").is_some_and(|id| id.starts_with("S:"))
            || (extent == Extent::WholePage && is(node, FOLDED_BLOCKS))
    };
    is_hidden && !is_shown_later()
}

fn surrounds_content(node: &Node<'_>, is_in_section: bool) -> bool {
    let is_note = || node.attr("role").is_some_and(|role| role == "note" || role.starts_with("doc-"));
    let is_of_site = is(node, &["aside", "footer", "header"]) || has_word(node, "role", &["complementary"]);
    let is_marked = is(node, &["dialog", "nav", "noscript", "search"])
        || has_word(node, "role", SURROUNDING_ROLES)
        || (is_of_site && !is_in_section && !is_note());
    let holds = |tags| descendants(node.clone()).any(|inner| is(&inner, tags) || is_main(&inner));
    // An element that is never closed holds the rest of the page, and a header may hold its title.
    let signs_of_content: &[&str] = if is(node, &["header"]) { &["h1"] } else { &[] };
    (is_marked && !holds(signs_of_content)) || (is_named_as_surrounding(node) && !holds(&["h1", "pre"]))
}

fn is_named_as_surrounding(node: &Node<'_>) -> bool {
    // Sphinx makes a section's id from its heading.
    if !is(node, &["div", "span", "ul"]) || has_word(node, "class", &["section"]) {
        return false;
    }
    let names = [node.attr("class"), node.attr("id")];
    let names = || names.iter().flatten().flat_map(|names| names.split_ascii_whitespace());
    let is_among = |name: &str, known: &[&str]| known.iter().any(|known| known.eq_ignore_ascii_case(name));
    let is_mostly_links = || {
        let links = walk(node.clone(), |inner| !is(inner, &["a"])).filter(|inner| is(inner, &["a"]));
        let lengths: Vec<_> = links.map(|link| text_length(&link)).collect();
        lengths.len() > 1 && lengths.iter().sum::<usize>() * 3 > text_length(node) * 2
    };
    names().any(|name| is_among(name, BANNER_NAMES))
        || (names().flat_map(|name| name.split(['-', '_'])).any(|word| is_among(word, NAVIGATION_NAMES))
            && is_mostly_links())
}
