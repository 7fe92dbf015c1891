//! Turns a translated pattern into instructions for the [`matcher`](super::matcher).

use std::ops::Range;

use regex_syntax::hir::{Capture, Class, ClassUnicode, Hir, HirKind, Look, Repetition};

use super::MAX_BYTES;

/// An instruction. Each goes on to the next unless it says otherwise, or fails.
#[derive(Debug)]
pub(super) enum Op {
    Literal(Box<[u8]>),
    /// Takes as many characters of the class as it may, and gives them back one by one.
    Run {
        class: ClassUnicode,
        min: usize,
        max: usize,
    },
    Assert(Look),
    /// Goes to `otherwise` if what follows fails.
    Fork {
        otherwise: usize,
    },
    Jump(usize),
    /// Tries what follows, up to its `Done`, and then goes to `next` without having moved.
    LookAround {
        behind: bool,
        negated: bool,
        next: usize,
    },
    /// Sets registers to zero.
    Clear(Range<usize>),
    /// Puts the position in a register.
    Mark(usize),
    /// Puts the span from the position in `opened` to this one in the register `span` and the next.
    Capture {
        span: usize,
        opened: usize,
    },
    /// Chooses between another round and `exit`, by the count of rounds in a register.
    Loop {
        count: usize,
        min: usize,
        max: usize,
        greedy: bool,
        exit: usize,
    },
    /// Counts a round and goes to `head`. A round that was not needed fails if it ended at the position in `start`.
    EndRound {
        count: usize,
        start: usize,
        min: usize,
        head: usize,
    },
    /// Takes the text between the positions in this register and the next.
    Same {
        span: usize,
        ignores_case: bool,
    },
    Done,
}

#[derive(Debug)]
pub(super) struct Program {
    pub(super) ops: Vec<Op>,
    /// How many there are. The first hold the spans of the groups, two for each.
    pub(super) registers: usize,
}

impl Program {
    /// `None` if it would be too large.
    pub(super) fn new(tree: &Hir, groups: usize) -> Option<Self> {
        let mut program = Self { ops: Vec::new(), registers: span_of(groups + 1) };
        program.add(tree, false);
        program.ops.push(Op::Done);
        let bytes =
            |op: &Op| size_of::<Op>() + if let Op::Run { class, .. } = op { size_of_val(class.ranges()) } else { 0 };
        (program.ops.iter().map(bytes).sum::<usize>() <= MAX_BYTES).then_some(program)
    }

    /// Makes room for an instruction whose target is not yet known.
    fn reserve(&mut self) -> usize {
        self.ops.push(Op::Done);
        self.ops.len() - 1
    }

    /// A look-behind reads `backward`, as in JavaScript.
    fn add(&mut self, tree: &Hir, backward: bool) {
        match tree.kind() {
            HirKind::Empty => {}
            HirKind::Literal(literal) => self.ops.push(Op::Literal(literal.0.clone())),
            HirKind::Class(class) => self.ops.push(Op::Run { class: characters(class), min: 1, max: 1 }),
            HirKind::Look(look) => self.ops.push(Op::Assert(*look)),
            HirKind::Repetition(repetition) => self.add_repetition(repetition, backward),
            HirKind::Capture(group) => self.add_group(group, backward),
            HirKind::Concat(parts) if backward => parts.iter().rev().for_each(|part| self.add(part, backward)),
            HirKind::Concat(parts) => parts.iter().for_each(|part| self.add(part, backward)),
            HirKind::Alternation(branches) => {
                let Some((last, others)) = branches.split_last() else { return };
                let mut jumps = Vec::new();
                for branch in others {
                    let fork = self.reserve();
                    self.add(branch, backward);
                    jumps.push(self.reserve());
                    self.ops[fork] = Op::Fork { otherwise: self.ops.len() };
                }
                self.add(last, backward);
                let end = self.ops.len();
                jumps.into_iter().for_each(|jump| self.ops[jump] = Op::Jump(end));
            }
        }
    }

    fn add_repetition(&mut self, repetition: &Repetition, backward: bool) {
        let (min, max) = (repetition.min as usize, repetition.max.map_or(usize::MAX, |max| max as usize));
        if let (HirKind::Class(class), true) = (repetition.sub.kind(), repetition.greedy) {
            return self.ops.push(Op::Run { class: characters(class), min, max });
        }
        let (count, start) = (self.registers, self.registers + 1);
        self.registers += 2;
        self.ops.push(Op::Clear(count..start));
        let head = self.reserve();
        self.ops.push(Op::Mark(start));
        // Each round forgets what the groups inside it captured.
        self.ops.extend(spans_in(&repetition.sub).map(Op::Clear));
        self.add(&repetition.sub, backward);
        self.ops.push(Op::EndRound { count, start, min, head });
        self.ops[head] = Op::Loop { count, min, max, greedy: repetition.greedy, exit: self.ops.len() };
    }

    fn add_group(&mut self, group: &Capture, backward: bool) {
        let (kind, number) = marker(group);
        if kind == "group" {
            let (span, opened) = (span_of(number), self.registers);
            self.registers += 1;
            self.ops.push(Op::Mark(opened));
            self.add(&group.sub, backward);
            self.ops.push(Op::Capture { span, opened });
        } else if let Some(number) = kind.strip_prefix("same").and_then(|number| number.parse().ok()) {
            let ignores_case = matches!(group.sub.kind(), HirKind::Class(_));
            self.ops.push(Op::Same { span: span_of(number), ignores_case });
        } else {
            let (at, behind) = (self.reserve(), kind.ends_with("behind"));
            self.add(&group.sub, behind);
            self.ops.push(Op::Done);
            self.ops[at] = Op::LookAround { behind, negated: kind.starts_with("not"), next: self.ops.len() };
        }
    }
}

/// The first register of a group, whose numbers start at 1.
fn span_of(group: usize) -> usize {
    2 * group.saturating_sub(1)
}

fn marker(group: &Capture) -> (&str, usize) {
    let (kind, number) = group.name.as_deref().and_then(|name| name.split_once('_')).unwrap_or_default();
    (kind, number.parse().unwrap_or_default())
}

/// The registers of the groups in `tree`, if it has any.
fn spans_in(tree: &Hir) -> Option<Range<usize>> {
    let own = match tree.kind() {
        HirKind::Capture(group) => Some(marker(group)).filter(|(kind, _)| *kind == "group"),
        _ => None,
    };
    let own = own.map(|(_, number)| span_of(number)..span_of(number + 1));
    let inner = tree.kind().subs().iter().filter_map(spans_in);
    own.into_iter().chain(inner).reduce(|a, b| a.start.min(b.start)..a.end.max(b.end))
}

fn characters(class: &Class) -> ClassUnicode {
    match class {
        Class::Unicode(class) => class.clone(),
        Class::Bytes(class) => class.to_unicode_class().unwrap_or_else(ClassUnicode::empty),
    }
}
