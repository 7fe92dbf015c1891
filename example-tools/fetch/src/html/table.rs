//! Tables, with every cell under its own column.

use std::iter::successors;
use std::ops::Range;

use htmd::element_handler::{Context, Element, HandlerResult, Handlers};
use htmd::node::Node;

use super::tree::{attribute, children, descendants, has_word, is, text_length};

/// HTML's own limit.
const MAX_COLSPAN: usize = 1000;
/// A cell that spans several places is written in each, unless it is longer than this.
const MAX_REPEATED_BYTES: usize = 200;
/// A cell this long, with most of its table's text, is the body of a page.
const PAGE_BYTES: usize = 1000;

struct Cell {
    markdown: String,
    is_header: bool,
    colspan: usize,
    rowspan: usize,
}

/// Whether a table only arranges the parts of a page, so that its cells are best read one after another.
pub(super) fn is_for_layout(table: &Node<'_>) -> bool {
    let rows: Vec<Vec<_>> = sections(table).iter().flat_map(rows_in).map(|row| cells_in(&row).collect()).collect();
    let cells = || rows.iter().flatten();
    if cells().any(|cell| is(cell, &["th"])) || children(table).any(|child| is(&child, &["caption", "thead"])) {
        return false;
    }
    let holds = |cell: &Node<'_>, tags| descendants(cell.clone()).any(|inner| is(&inner, tags));
    let holds_page = || {
        let least = PAGE_BYTES.max(text_length(table) / 2);
        cells().any(|cell| text_length(cell) > least && holds(cell, &["h1", "h2", "h3", "table"]))
    };
    has_word(table, "role", &["presentation", "none"])
        || rows.iter().all(|row| row.len() <= 1)
        || (rows.len() == 1
            && cells().any(|cell| holds(cell, &["h1", "h2", "h3", "pre"]) || text_length(cell) > PAGE_BYTES))
        || holds_page()
}

/// A table inside another stays HTML, as does one that is mostly spans, since Markdown has no form for either.
pub(super) fn convert(handlers: &dyn Handlers, element: &Element) -> Option<HandlerResult> {
    let markdown_of = |node: &Node<'_>| {
        let markdown = handlers.walk_children_content(node, Context::BLOCK);
        markdown.trim().lines().map(str::trim_end).filter(|line| !line.is_empty()).collect::<Vec<_>>().join("<br>")
    };
    let mut rows = Vec::new();
    for section in sections(element.node) {
        let section_rows = Vec::from_iter(rows_in(&section));
        for (index, row) in section_rows.iter().enumerate() {
            // A span ends with its section, and a `rowspan` of 0 goes on until then.
            let rows_left = section_rows.len() - index;
            let cell = |cell: Node<'_>| Cell {
                markdown: markdown_of(&cell),
                is_header: is(&cell, &["th"]) || is(&section, &["thead"]),
                colspan: span(&cell, "colspan").clamp(1, MAX_COLSPAN),
                rowspan: Some(span(&cell, "rowspan")).filter(|&span| span > 0).unwrap_or(rows_left).min(rows_left),
            };
            rows.push(Vec::from_iter(cells_in(row).map(cell)));
        }
    }
    let is_nested = successors(element.node.parent(), Node::parent).any(|outer| is(&outer, &["table"]));
    let table = (!is_nested).then(|| as_markdown(&rows)).flatten().unwrap_or_else(|| as_html(&rows));
    let captions = children(element.node).filter(|child| is(child, &["caption"]));
    let captions: String = captions.map(|caption| markdown_of(&caption) + "\n\n").collect();
    Some(format!("\n\n{captions}{table}\n\n").into())
}

/// In the order that they are shown in.
fn sections<'a>(table: &Node<'a>) -> Vec<Node<'a>> {
    let mut sections: Vec<_> = children(table).filter(|child| is(child, &["thead", "tbody", "tfoot"])).collect();
    if let Some(head) = sections.iter().position(|section| is(section, &["thead"])) {
        sections[..=head].rotate_right(1);
    }
    if let Some(foot) = sections.iter().position(|section| is(section, &["tfoot"])) {
        sections[foot..].rotate_left(1);
    }
    sections
}

fn rows_in<'a>(section: &Node<'a>) -> impl Iterator<Item = Node<'a>> + use<'a> {
    children(section).filter(|child| is(child, &["tr"]))
}

fn cells_in<'a>(row: &Node<'a>) -> impl Iterator<Item = Node<'a>> + use<'a> {
    children(row).filter(|child| is(child, &["td", "th"]))
}

/// Browsers read the digits at the start, as in `2;`.
fn span(cell: &Node<'_>, name: &str) -> usize {
    let value = attribute(cell, name).unwrap_or_default();
    value.split(|c: char| !c.is_ascii_digit()).next().and_then(|digits| digits.parse().ok()).unwrap_or(1)
}

/// The columns of each cell, unless the grid would be far larger than the table's HTML.
fn columns(rows: &[Vec<Cell>]) -> Option<Vec<Vec<Range<usize>>>> {
    let max_width = (10_000 + 20 * rows.iter().map(Vec::len).sum::<usize>()) / rows.len().max(1);
    // By column, the first row that no cell from above reaches.
    let mut free_from = Vec::<usize>::new();
    let mut placed = Vec::new();
    for (index, row) in rows.iter().enumerate() {
        let (mut ranges, mut end) = (Vec::new(), 0_usize);
        for cell in row {
            let start = (end..).find(|&column| free_from.get(column).is_none_or(|&free| free <= index))?;
            end = Some(start + cell.colspan).filter(|&end| end <= max_width)?;
            free_from.resize(end.max(free_from.len()), 0);
            free_from[start..end].iter_mut().for_each(|free| *free = (index + cell.rowspan).max(*free));
            ranges.push(start..end);
        }
        placed.push(ranges);
    }
    Some(placed)
}

fn as_markdown(rows: &[Vec<Cell>]) -> Option<String> {
    let columns = columns(rows)?;
    // A column in which no cell starts has nothing of its own.
    let width = columns.iter().flatten().map(|range| range.start + 1).max()?;
    let mut grid = vec![vec![""; width]; rows.len()];
    for (top, (row, ranges)) in rows.iter().zip(&columns).enumerate() {
        for (cell, range) in row.iter().zip(ranges) {
            for (down, line) in grid[top..top + cell.rowspan].iter_mut().enumerate() {
                for (across, place) in line[range.start..range.end.min(width)].iter_mut().enumerate() {
                    *place = match (down, across) {
                        _ if cell.markdown.len() <= MAX_REPEATED_BYTES => cell.markdown.as_str(),
                        (0, 0) => cell.markdown.as_str(),
                        (0, _) => "(same as left)",
                        _ => "(same as above)",
                    };
                }
            }
        }
    }
    // Markdown needs a header row, and a row of data must not pass for one.
    if !is_header_row(rows.first()?) {
        grid.insert(0, vec![""; width]);
    }
    grid.insert(1, vec!["---"; width]);
    let line = |places: &Vec<&str>| {
        places.iter().fold("|".to_owned(), |line, text| line + " " + &text.replace('|', "\\|") + " |")
    };
    Some(grid.iter().map(line).collect::<Vec<_>>().join("\n"))
}

/// The corner above the rows' own headers is often a plain cell.
fn is_header_row(row: &[Cell]) -> bool {
    let rest = row.get(1..).filter(|rest| !rest.is_empty()).unwrap_or(row);
    rest.iter().any(|cell| cell.is_header) && rest.iter().all(|cell| cell.is_header || cell.markdown.is_empty())
}

fn as_html(rows: &[Vec<Cell>]) -> String {
    let cell = |cell: &Cell| {
        let tag = if cell.is_header { "th" } else { "td" };
        let spans = [("colspan", cell.colspan), ("rowspan", cell.rowspan)].into_iter().filter(|(_, span)| *span > 1);
        let spans: String = spans.map(|(name, span)| format!(" {name}={span}")).collect();
        format!("<{tag}{spans}>{}</{tag}>", cell.markdown)
    };
    let rows: String = rows.iter().map(|row| format!("<tr>{}</tr>", String::from_iter(row.iter().map(cell)))).collect();
    if rows.is_empty() { rows } else { format!("<table>{rows}</table>") }
}
