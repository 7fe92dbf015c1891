//! SQL as nested lists of tokens.

use std::borrow::Cow;

use super::super::tokens::{Token, tokens_and_semicolons};

/// Readers of a tree recurse.
const MAX_DEPTH: usize = 200;
/// A node takes 24 bytes, and may come from one.
const MAX_NODES: usize = 500_000;

pub(super) enum Node<'a> {
    Word(&'a str),
    /// A string without its quotes.
    Text(Cow<'a, str>),
    Parameter(usize),
    Symbol(&'a str),
    /// What is between brackets. A square one also leaves the symbol `[` before it.
    Group(Vec<Node<'a>>),
}

use Node::{Group, Symbol, Text, Word};

/// Gives `None` if `sql` is too long or too deeply nested.
pub(super) fn parse(sql: &str) -> Option<Vec<Node<'_>>> {
    let (mut nodes, mut outer) = (Vec::new(), Vec::new());
    for (count, (token, range)) in tokens_and_semicolons(sql).enumerate() {
        if count == MAX_NODES || outer.len() == MAX_DEPTH {
            return None;
        }
        match (token, &sql[range]) {
            (Token::Word(word), _) => nodes.push(Word(word)),
            (Token::Text, quoted) => nodes.push(Text(unquote(quoted))),
            (Token::Parameter(number), _) => nodes.push(Node::Parameter(number)),
            (_, bracket @ ("(" | "[")) => {
                nodes.extend((bracket == "[").then_some(Symbol(bracket)));
                outer.push(std::mem::take(&mut nodes));
            }
            (_, ")" | "]") => {
                let inner = std::mem::replace(&mut nodes, outer.pop().unwrap_or_default());
                nodes.push(Group(inner));
            }
            (_, symbol) => nodes.push(Symbol(symbol)),
        }
    }
    Some(nodes)
}

fn unquote(quoted: &str) -> Cow<'_, str> {
    let Some((prefix, rest)) = quoted.split_once('\'').filter(|_| !quoted.starts_with('$')) else {
        let tag = quoted.match_indices('$').nth(1).map_or("", |(end, _)| &quoted[..=end]);
        return quoted[tag.len()..].trim_end_matches(tag).into();
    };
    let text = rest.strip_suffix('\'').unwrap_or(rest).replace("''", "'");
    if prefix.is_empty() { text } else { text.replace(r"\'", "'").replace(r"\n", "\n").replace(r"\t", " ") }.into()
}

/// Where the first of `words` is. They may be symbols too.
pub(super) fn position(nodes: &[Node], words: &[&str]) -> Option<usize> {
    nodes.iter().position(|node| matches!(node, Word(word) | Symbol(word) if words.contains(word)))
}

/// What comes before the first of `words`, or everything.
pub(super) fn before<'a>(nodes: &'a [Node<'a>], words: &[&str]) -> &'a [Node<'a>] {
    &nodes[..position(nodes, words).unwrap_or(nodes.len())]
}

pub(super) fn after<'a>(nodes: &'a [Node<'a>], words: &[&str]) -> Option<&'a [Node<'a>]> {
    position(nodes, words).map(|at| &nodes[at + 1..])
}

/// The parts of a list.
pub(super) fn items<'a>(nodes: &'a [Node<'a>]) -> impl Iterator<Item = &'a [Node<'a>]> {
    nodes.split(|node| matches!(node, Symbol(",")))
}

/// What a query selects, if that is all that it gives.
pub(super) fn selected<'a>(query: &'a [Node<'a>]) -> Option<&'a [Node<'a>]> {
    if let [Group(inner)] = query {
        return selected(inner);
    }
    let is_simple = matches!(query, [Word("select" | "with"), ..])
        && position(query, &["union", "intersect", "except", "returning"]).is_none();
    after(query, &["select"]).filter(|_| is_simple).map(|rest| before(rest, &["from", "into"]))
}

/// Each name that is followed by brackets and is not being defined, at any depth, with what they hold.
pub(super) fn calls<'a>(nodes: &'a [Node<'a>], found: &mut impl FnMut(&'a str, &'a [Node<'a>])) {
    for (at, node) in nodes.iter().enumerate() {
        if let Group(inner) = node {
            if let [lead @ .., Word(_), Symbol("."), Word(name)] | [lead @ .., Word(name)] = &nodes[..at] {
                match lead {
                    // A view's definition lists a function's columns like this.
                    [.., Word(function), Group(_)] if function == name => {}
                    [.., Word(verb), Word("function" | "procedure")] if *verb != "execute" => {}
                    [.., Word("exists")] => {}
                    _ => found(name, inner),
                }
            }
            calls(inner, found);
        }
    }
}
