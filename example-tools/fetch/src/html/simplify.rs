//! Writes the part of a page that is to be read as a small subset of HTML, of bounded depth and with absolute links.

use htmd::node::Node;
use toolcell_sdk::http;

use super::content::{self, Extent};
use super::seam::Seam;
use super::shadow::Hosts;
use super::tree::{HEADINGS, attribute, descendants, has_style, has_word, is, text, text_length};
use super::{UNESCAPED, list, special, svg, table, tex};

/// The converter recurses, and a few hundred unclosed tags would overflow its stack. Past these depths a block is only a
/// line break, and then an inline element is only its text.
const MAX_BLOCK_DEPTH: usize = 64;
const MAX_DEPTH: usize = 96;

const KEPT_BLOCKS: &[&str] = &["blockquote", "h1", "h2", "h3", "h4", "h5", "h6", "li", "ol", "p", "ul"];
const TABLE_PARTS: &[&str] = &["caption", "tbody", "td", "tfoot", "th", "thead", "tr"];
const OTHER_BLOCKS: &[&str] = &[
    "address",
    "article",
    "aside",
    "center",
    "dd",
    "details",
    "dialog",
    "div",
    "dl",
    "dt",
    "fieldset",
    "figcaption",
    "figure",
    "footer",
    "form",
    "header",
    "hgroup",
    "legend",
    "main",
    "menu",
    "nav",
    "option",
    "pre",
    "section",
    "summary",
    "table",
];

/// What a node is inside of.
#[derive(Clone, Copy, Default)]
struct Place {
    depth: usize,
    in_section: bool,
    in_heading: bool,
    in_link: bool,
    in_code: bool,
    in_pre: bool,
    /// The nearest table is one of data, and not of layout.
    in_table: bool,
    /// That table is made of other elements, which have the roles of its parts.
    in_aria_table: bool,
    /// The number of this list item, where the converter would count wrongly.
    number: Option<i64>,
    /// The host in whose shadow root it is.
    host: Option<usize>,
}

enum Step<'a> {
    Visit(Node<'a>, Place),
    Write(String),
    EndLine,
    Seam(Seam),
    Unslotted(usize, Place),
}

#[derive(Default)]
struct Writer<'a> {
    base: &'a str,
    extent: Extent,
    html: String,
    steps: Vec<Step<'a>>,
    hosts: Hosts<'a>,
    /// The last one since any text, and where it is in `html`.
    seam: Option<(Seam, usize)>,
    has_content: bool,
    left_out: usize,
    touching_digits: Option<(String, String)>,
}

#[derive(Default)]
pub(super) struct Simplified {
    pub(super) html: String,
    /// How many more characters the whole page has.
    pub(super) left_out: usize,
    pub(super) touching_digits: Option<(String, String)>,
}

/// There is none if nothing is left to read.
pub(super) fn simplify<'a>(document: Node<'a>, base: &'a str, extent: Extent) -> Option<Simplified> {
    let roots = content::roots(document.clone(), extent);
    let left_out = content::whole_length(&document).saturating_sub(roots.iter().map(content::whole_length).sum());
    let steps = roots.into_iter().rev().map(|root| Step::Visit(root, Place::default())).collect();
    let mut writer = Writer { base, extent, steps, left_out, ..Writer::default() };
    while let Some(step) = writer.steps.pop() {
        match step {
            Step::Visit(node, place) => writer.visit(&node, place),
            Step::Write(html) => writer.html += &html,
            Step::EndLine if writer.html.ends_with('\n') => {}
            Step::EndLine => writer.html.push('\n'),
            Step::Seam(seam) => writer.seam = Some((seam, writer.html.len())),
            Step::Unslotted(host, place) => {
                let children = writer.hosts.unslotted(host).into_iter().rev();
                writer.steps.extend(children.map(|child| Step::Visit(child, place)));
            }
        }
    }
    let is_title = |node: &Node<'_>| is(node, &["title"]) && !svg::is_description(node);
    let title = descendants(document)
        .find(is_title)
        .filter(|title| !writer.html.contains("<h1>") && !text(title).trim().is_empty());
    let heading = title.map(|title| format!("<h1>{}</h1>", escape(&text(&title)))).unwrap_or_default();
    let html = format!("<!doctype html><body>{heading}{}", writer.html);
    writer.has_content.then_some(Simplified {
        html,
        left_out: writer.left_out,
        touching_digits: writer.touching_digits,
    })
}

impl<'a> Writer<'a> {
    fn visit(&mut self, node: &Node<'a>, mut place: Place) {
        if let Some(text) = node.text() {
            return if place.in_code { self.write_text(&text) } else { self.write_prose(&text) };
        }
        if content::is_hidden(node, self.extent) {
            self.left_out += content::whole_length(node);
            return;
        }
        if is(node, &["frame", "iframe"]) {
            return self.write_frame(node, place);
        }
        if let Some(value) = special::shown_value(node) {
            return self.write_text(&format!(" {value} "));
        }
        if let Some(tex) = tex::of_element(node) {
            self.open("code", "", &mut place);
            return self.write_text(tex.trim());
        }
        if let Some(label) = special::icon_label(node).filter(|_| place.in_table) {
            return self.write_text(&format!(" {label} "));
        }
        // Nothing in a table's cell or in code is the site's navigation.
        let is_content = (place.in_table || place.in_code) && !svg::is_description(node);
        let extent = if is_content { Extent::WholePage } else { self.extent };
        if content::is_left_out(node, extent, place.in_section) {
            self.left_out += content::whole_length(node);
            return;
        }
        if is_permalink(node) || (place.in_pre && special::is_line_number(node)) {
            return;
        }
        place.in_section |= content::is_section(node);

        // A mark goes outside its element, but a table's parts can hold one only inside a cell.
        let marks = special::marks(node);
        let tag = special::tag(node, place.in_aria_table);
        let is_cell = ["td", "th", "li"].contains(&tag) || HEADINGS.contains(&tag);
        let is_table_part = place.in_table && TABLE_PARTS.contains(&tag);
        if !is_cell && !is_table_part {
            marks.iter().for_each(|mark| self.open(mark, "", &mut place));
        }
        self.open_element(node, tag, &mut place);
        if is_cell {
            marks.iter().for_each(|mark| self.open(mark, "", &mut place));
        }
        for (before, after) in special::punctuation(node) {
            self.html += &escape(&before);
            self.steps.push(Step::Write(escape(&after)));
        }
        self.queue_children(node, place);
    }

    fn queue_children(&mut self, node: &Node<'a>, place: Place) {
        let next_host = self.hosts.count();
        let (children, host) = self.hosts.children(node, place.host);
        if host == Some(next_host) {
            self.steps.extend([Step::Unslotted(next_host, place), Step::Seam(Seam::Apart)]);
        }
        let numbers = list::irregular_numbers(node).unwrap_or_default();
        let mut numbers = numbers.into_iter().rev();
        let separates = !place.in_code && special::separates_children(node);
        let mut next = None::<Node<'a>>;
        for child in children.into_iter().rev().filter(|child| child.comment().is_none()) {
            // React writes one text as several, with comments between them.
            let next = next.replace(child.clone()).filter(|next| next.text().is_none() || child.text().is_none());
            self.steps.extend(next.filter(|_| !place.in_code).map(|next| {
                if separates { Step::Write(" ".into()) } else { Step::Seam(Seam::between(&child, &next)) }
            }));
            let number = is(&child, &["li"]).then(|| numbers.next()).flatten();
            self.steps.push(Step::Visit(child, Place { number, host, ..place }));
        }
    }

    fn open_element(&mut self, node: &Node<'a>, tag: &str, place: &mut Place) {
        let is_block = [KEPT_BLOCKS, TABLE_PARTS, OTHER_BLOCKS].iter().any(|tags| tags.contains(&tag));
        match tag {
            "br" if place.in_code => self.html.push('\n'),
            _ if place.in_code && is_block && place.in_pre => self.steps.push(Step::EndLine),
            _ if place.in_code && is_block => self.surround(" "),
            _ if place.in_code => {}
            "br" | "hr" if place.in_link || place.in_heading => self.html.push(' '),
            "br" | "hr" => self.html.extend(["<", tag, ">"]),
            "a" if !place.in_link => self.open_link(node, place),
            "img" => self.write_image(node),
            "input" if has_word(node, "type", &["checkbox", "radio"]) && node.attr("checked").is_some() => {
                self.html += "☑ "
            }
            "input" if has_word(node, "type", &["checkbox"]) && (place.in_table || node.attr("disabled").is_some()) => {
                self.html += "☐ ";
            }
            "b" | "strong" if !has_style(node, "font-weight", "normal") => self.open("b", "", place),
            "i" | "em" => self.open("i", "", place),
            "code" | "kbd" | "samp" | "tt" if !descendants(node.clone()).any(|inner| is(&inner, &["pre", "table"])) => {
                self.open("code", "", place);
                place.in_code = true;
            }
            "button" | "label" => self.surround(" "),
            _ if place.in_table && TABLE_PARTS.contains(&tag) => {
                let span = |name| attribute(node, name).map(|span| format!(" {name}=\"{}\"", escape(&span)));
                self.open(tag, &String::from_iter(["colspan", "rowspan"].into_iter().filter_map(span)), place);
                if is(node, &["a"]) && tag != "tr" && !place.in_link {
                    self.open_link(node, place);
                }
            }
            _ if is_block => self.open_block(node, tag, place),
            _ => {}
        }
    }

    fn open_block(&mut self, node: &Node<'a>, tag: &str, place: &mut Place) {
        let is_too_deep = place.depth >= MAX_BLOCK_DEPTH;
        if tag == "table" {
            place.in_table = !is_too_deep && (!is(node, &["table"]) || !table::is_for_layout(node));
            place.in_aria_table = place.in_table && !is(node, &["table"]);
        }
        // Editors write a nested list after its item, and not inside it.
        let is_stray_list = ["ol", "ul"].contains(&tag) && node.parent().is_some_and(|outer| is(&outer, &["ol", "ul"]));
        if is_stray_list && let Some(item) = self.html.trim_end().strip_suffix("</li>") {
            self.html.truncate(item.len());
            self.steps.push(Step::Write("</li>".into()));
            place.depth += 1;
        }
        match tag {
            "table" if place.in_table => self.open("table", "", place),
            // Markdown has no link or heading of several lines.
            _ if place.in_link || place.in_heading => self.surround(" "),
            _ if is_too_deep => self.surround("<br>"),
            "pre" => {
                let names = [Some(node.clone()), node.first_child()].map(|node| attribute(&node?, "class"));
                let names = names.into_iter().flatten().collect::<Vec<_>>().join(" ");
                self.open("pre", "", place);
                self.open("code", &format!(" class=\"{}\"", escape(&names)), place);
                (place.in_code, place.in_pre) = (true, true);
            }
            "ol" if list::irregular_numbers(node).is_some() => self.open("ul", "", place),
            "ol" => {
                self.open("ol", &format!(" start=\"{}\"", escape(&attribute(node, "start").unwrap_or_default())), place)
            }
            "li" => {
                self.open("li", "", place);
                self.html.extend(place.number.map(|number| format!("({}) ", list::label(node, number))));
            }
            _ if KEPT_BLOCKS.contains(&tag) && !(place.in_table && HEADINGS.contains(&tag)) => {
                place.in_heading = HEADINGS.contains(&tag);
                self.open(tag, "", place);
            }
            _ => self.open("div", "", place),
        }
    }

    fn open_link(&mut self, node: &Node<'a>, place: &mut Place) {
        let Some(href) = attribute(node, "href") else { return };
        let is_own_heading = place.in_heading && href.starts_with('#');
        let is_empty = text_length(node) == 0 && !descendants(node.clone()).any(|inner| is(&inner, &["img", "slot"]));
        if let Some(url) = self.absolute(&href).filter(|_| !is_own_heading && !is_empty) {
            self.open("a", &format!(" href=\"{}\"", escape(&url)), place);
            place.in_link = true;
        }
    }

    fn write_image(&mut self, node: &Node<'a>) {
        // A page that loads its images late keeps a placeholder in `src`.
        let sources = ["data-src", "src"].into_iter().filter_map(|name| attribute(node, name));
        let url = sources.filter(|source| !source.is_empty()).find_map(|source| self.absolute(&source));
        let words = attribute(node, "alt").or_else(|| attribute(node, "title")).unwrap_or_default();
        if url.is_some() || !words.is_empty() {
            self.html +=
                &format!("<img alt=\"{}\" src=\"{}\">", escape(&words), escape(url.as_deref().unwrap_or("data:")));
            self.has_content = true;
        }
    }

    /// A page inside this one is a link to it.
    fn write_frame(&mut self, node: &Node<'a>, mut place: Place) {
        let source = attribute(node, "src").filter(|source| !source.is_empty() && !place.in_link && !place.in_code);
        if let Some(url) = source.and_then(|source| self.absolute(&source)).filter(|url| url.starts_with("http")) {
            self.surround(" ");
            self.open("a", &format!(" href=\"{}\"", escape(&url)), &mut place);
            self.write_text(&attribute(node, "title").filter(|title| !title.is_empty()).unwrap_or("Frame".into()));
        }
    }

    /// A script leads nowhere, and data that is written into a URL would fill whole parts with base64.
    fn absolute(&self, link: &str) -> Option<String> {
        let scheme = link.split_once(':').map(|(scheme, _)| scheme.to_ascii_lowercase());
        let is_useless = matches!(scheme.as_deref(), Some("data" | "javascript"));
        (!is_useless).then(|| http::resolve(self.base, link).ok())?
    }

    /// Opens an element, which closes after the children of the node that is being visited.
    fn open(&mut self, tag: &str, attributes: &str, place: &mut Place) {
        if place.depth < MAX_DEPTH {
            place.depth += 1;
            self.html.extend(["<", tag, attributes, ">"]);
            self.steps.push(Step::Write(format!("</{tag}>")));
        }
    }

    fn surround(&mut self, html: &str) {
        self.html += html;
        self.steps.push(Step::Write(html.into()));
    }

    fn write_prose(&mut self, text: &str) {
        let mut done = 0;
        for formula in tex::in_text(text) {
            self.write_text(&text[done..formula.start]);
            done = formula.end;
            self.html += "<code>";
            self.write_text(&Vec::from_iter(text[formula].split_whitespace()).join(" "));
            self.html += "</code>";
        }
        self.write_text(&text[done..]);
    }

    fn write_text(&mut self, text: &str) {
        self.close_seam(text);
        self.has_content |= !text.trim().is_empty();
        self.html += &escape(text);
    }

    /// Keeps `text` from fusing with the text of an earlier element.
    fn close_seam(&mut self, text: &str) -> Option<()> {
        let (next, (seam, at)) = (text.chars().next()?, self.seam.take()?);
        // The converter merges adjacent emphasis. Any other tag sets the texts apart.
        let (before, after) = self.html.split_at_checked(at)?;
        let before = before.trim_end_matches("</b>").trim_end_matches("</i>").trim_end_matches("</b>");
        let touches = after.split_inclusive('>').all(|tag| tag == "<b>" || tag == "<i>");
        let last = before.chars().next_back().filter(|_| touches)?;
        if seam != Seam::Apart && last.is_numeric() && next.is_numeric() && self.touching_digits.is_none() {
            let left = before.rsplit(|c: char| !c.is_numeric()).next()?;
            let right = text.split(|c: char| !c.is_numeric()).next()?;
            self.touching_digits = Some((format!("{left:.20}"), format!("{right:.20}")));
        }
        seam.separates(last, next).then(|| self.html.insert(at, ' '))
    }
}

/// The sign beside a heading that links to it.
fn is_permalink(node: &Node<'_>) -> bool {
    is(node, &["a"])
        && node.attr("href").is_some_and(|href| href.starts_with('#'))
        && matches!(text(node).trim(), "#" | "¶" | "§" | "🔗" | "\u{200b}")
}

fn escape(text: &str) -> String {
    let mut html = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '<' => html += "&lt;",
            '"' => html += "&quot;",
            _ => html.push(UNESCAPED.iter().find(|(original, _)| *original == c).map_or(c, |(_, stand_in)| *stand_in)),
        }
    }
    html
}
