//! Declarative shadow DOM: a `template` that is shown in place of its host's children, which go in its slots.

use std::borrow::Cow;

use htmd::node::Node;

use super::tree::{attribute, children, is};

/// The parser gives no way into a `template`. Like one, this obsolete element keeps its content from closing the tags
/// around it.
const ROOT: &str = "applet";

/// `html` with each shadow root as an element that can be read.
pub(super) fn expose(html: &str) -> Cow<'_, str> {
    let lower = html.to_ascii_lowercase();
    let (mut exposed, mut done, mut open) = (String::new(), 0, Vec::new());
    for (start, name) in lower.match_indices("template") {
        let (before, after) = (&lower[..start], &lower[start + name.len()..]);
        if !after.starts_with(|c: char| c == '>' || c.is_ascii_whitespace()) {
            continue;
        }
        let is_root = if before.ends_with('<') {
            let is_root =
                after.split(['<', '>']).next().is_some_and(|attributes| attributes.contains("shadowrootmode"));
            open.push(is_root);
            is_root
        } else {
            before.ends_with("</") && open.pop() == Some(true)
        };
        if is_root {
            exposed.extend([&html[done..start], ROOT]);
            done = start + name.len();
        }
    }
    if done == 0 { html.into() } else { (exposed + &html[done..]).into() }
}

/// The hosts that have been met.
#[derive(Default)]
pub(super) struct Hosts<'a>(Vec<Host<'a>>);

struct Host<'a> {
    unslotted: Vec<Node<'a>>,
    /// The host in whose shadow root this one is.
    outer: Option<usize>,
}

impl<'a> Hosts<'a> {
    /// What is shown inside `node`, which is in the shadow root of `host`, and the host in whose root that is.
    pub(super) fn children(&mut self, node: &Node<'a>, host: Option<usize>) -> (Vec<Node<'a>>, Option<usize>) {
        if let Some(host) = host.filter(|_| is(node, &["slot"])).and_then(|index| self.0.get_mut(index)) {
            let name = attribute(node, "name").unwrap_or_default();
            let is_assigned = |child: &mut Node<'a>| attribute(child, "slot").unwrap_or_default() == name;
            let assigned = Vec::from_iter(host.unslotted.extract_if(.., is_assigned));
            if !assigned.is_empty() {
                return (assigned, host.outer);
            }
        }
        let (roots, others): (Vec<_>, Vec<_>) =
            children(node).partition(|child| is(child, &[ROOT]) && child.attr("shadowrootmode").is_some());
        if roots.is_empty() {
            return (others, host);
        }
        self.0.push(Host { unslotted: others, outer: host });
        (roots, Some(self.0.len() - 1))
    }

    pub(super) fn count(&self) -> usize {
        self.0.len()
    }

    /// The children that no slot took. A script may yet show them, or their slot may be in a part that is left out.
    pub(super) fn unslotted(&mut self, host: usize) -> Vec<Node<'a>> {
        self.0.get_mut(host).map(|host| std::mem::take(&mut host.unslotted)).unwrap_or_default()
    }
}
