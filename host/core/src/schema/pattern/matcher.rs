//! A backtracking matcher that counts its steps.

use regex_syntax::hir::{ClassUnicode, Look};

use super::compile::{Op, Program};

/// A frame takes 32 bytes.
const MAX_FRAMES: usize = 1 << 20;

/// Whether any part of `text` matches. `None` if that takes more than the `steps` that are left, or too much memory.
pub(super) fn search(program: &Program, text: &str, steps: &mut usize) -> Option<bool> {
    let mut matcher = Matcher { ops: &program.ops, text, steps, registers: Vec::new(), frames: Vec::new() };
    matcher.charge(program.registers)?;
    matcher.registers.resize(program.registers, 0);
    let is_anchored = matches!(program.ops.first(), Some(Op::Assert(Look::Start)));
    let starts = (0..=if is_anchored { 0 } else { text.len() }).filter(|at| text.is_char_boundary(*at));
    for start in starts {
        if matcher.run(0, start, false)? {
            return Some(true);
        }
    }
    Some(false)
}

/// What to do after a failure.
enum Frame {
    Retry {
        op: usize,
        at: usize,
    },
    /// Retries with one character fewer, down to the position `least`.
    GiveBack {
        op: usize,
        at: usize,
        least: usize,
    },
    Restore {
        register: usize,
        value: usize,
    },
}

struct Matcher<'a> {
    ops: &'a [Op],
    text: &'a str,
    steps: &'a mut usize,
    registers: Vec<usize>,
    frames: Vec<Frame>,
}

impl Matcher<'_> {
    fn charge(&mut self, steps: usize) -> Option<()> {
        *self.steps = self.steps.checked_sub(steps).filter(|_| self.frames.len() < MAX_FRAMES)?;
        Some(())
    }

    fn set(&mut self, register: usize, value: usize) {
        let old = std::mem::replace(&mut self.registers[register], value);
        self.frames.extend((old != value).then_some(Frame::Restore { register, value: old }));
    }

    /// The character that is read next from `at`, and the position past it.
    fn read(&self, at: usize, backward: bool) -> Option<(char, usize)> {
        match backward {
            true => self.text[..at].chars().next_back().map(|c| (c, at - c.len_utf8())),
            false => self.text[at..].chars().next().map(|c| (c, at + c.len_utf8())),
        }
    }

    /// Whether the instructions from `op` reach a `Done` from the position `at`.
    fn run(&mut self, mut op: usize, mut at: usize, backward: bool) -> Option<bool> {
        let (ops, base) = (self.ops, self.frames.len());
        loop {
            self.charge(1)?;
            let mut next = op + 1;
            let reached = match ops[op] {
                Op::Done => return Some(true),
                Op::Literal(ref literal) => {
                    let (before, after) = self.text.as_bytes().split_at(at);
                    self.charge(literal.len() / 16)?;
                    match backward {
                        true => before.ends_with(literal).then(|| at - literal.len()),
                        false => after.starts_with(literal).then(|| at + literal.len()),
                    }
                }
                Op::Run { ref class, min, max } => {
                    let (mut count, mut least) = (0, at);
                    while count < max
                        && let Some((_, past)) = self.read(at, backward).filter(|(c, _)| contains(class, *c))
                    {
                        self.charge(1)?;
                        (count, at) = (count + 1, past);
                        least = if count <= min { at } else { least };
                    }
                    self.frames.extend((count > min).then_some(Frame::GiveBack { op: next, at, least }));
                    (count >= min).then_some(at)
                }
                Op::Assert(look) => self.holds(look, at).then_some(at),
                Op::Fork { otherwise } => {
                    self.frames.push(Frame::Retry { op: otherwise, at });
                    Some(at)
                }
                Op::Jump(target) => {
                    next = target;
                    Some(at)
                }
                Op::LookAround { behind, negated, next: after } => {
                    let outer = self.frames.len();
                    let found = self.run(next, at, behind)?;
                    // It is never tried another way, but what it captured must still be undone.
                    let inner = self.frames.split_off(outer);
                    self.charge(inner.len())?;
                    self.frames.extend(inner.into_iter().filter(|frame| matches!(frame, Frame::Restore { .. })));
                    next = after;
                    (found != negated).then_some(at)
                }
                Op::Clear(ref registers) => {
                    self.charge(registers.len())?;
                    registers.clone().for_each(|register| self.set(register, 0));
                    Some(at)
                }
                Op::Mark(register) => {
                    self.set(register, at);
                    Some(at)
                }
                Op::Capture { span, opened } => {
                    let opened = self.registers[opened];
                    self.set(span, opened.min(at));
                    self.set(span + 1, opened.max(at));
                    Some(at)
                }
                Op::Loop { count, min, max, greedy, exit } => {
                    let rounds = self.registers[count];
                    if rounds >= max {
                        next = exit;
                    } else if rounds >= min {
                        let other = if greedy { exit } else { std::mem::replace(&mut next, exit) };
                        self.frames.push(Frame::Retry { op: other, at });
                    }
                    Some(at)
                }
                Op::EndRound { count, start, min, head } => {
                    let rounds = self.registers[count];
                    self.set(count, rounds + 1);
                    next = head;
                    (rounds < min || at != self.registers[start]).then_some(at)
                }
                Op::Same { span, ignores_case } => {
                    let text = self.text;
                    let captured = &text[self.registers[span]..self.registers[span + 1]];
                    self.charge(captured.len())?;
                    let is_same = |a: char, b: char| a == b || ignores_case && a.to_lowercase().eq(b.to_lowercase());
                    let take =
                        |at, wanted| self.read(at, backward).filter(|(c, _)| is_same(*c, wanted)).map(|(_, past)| past);
                    if backward {
                        captured.chars().rev().try_fold(at, take)
                    } else {
                        captured.chars().try_fold(at, take)
                    }
                }
            };
            let Some(state) = reached.map(|at| (next, at)).or_else(|| self.backtrack(base, backward)) else {
                return Some(false);
            };
            (op, at) = state;
        }
    }

    /// The instruction and position of the last choice above `base` that has another way left.
    fn backtrack(&mut self, base: usize, backward: bool) -> Option<(usize, usize)> {
        while self.frames.len() > base {
            match self.frames.pop()? {
                Frame::Restore { register, value } => self.registers[register] = value,
                Frame::Retry { op, at } => return Some((op, at)),
                Frame::GiveBack { op, at, least } => {
                    let (_, at) = self.read(at, !backward)?;
                    self.frames.extend((at != least).then_some(Frame::GiveBack { op, at, least }));
                    return Some((op, at));
                }
            }
        }
        None
    }

    fn holds(&self, look: Look, at: usize) -> bool {
        let [before, after] = [true, false].map(|backward| self.read(at, backward).map(|(c, _)| c));
        let is_word = |c: Option<char>| c.is_some_and(|c| c.is_ascii_alphanumeric() || c == '_');
        match look {
            Look::Start => before.is_none(),
            Look::End => after.is_none(),
            Look::StartLF | Look::StartCRLF => before.is_none_or(|c| c == '\n'),
            Look::EndLF | Look::EndCRLF => after.is_none_or(|c| c == '\n'),
            Look::WordAsciiNegate => is_word(before) == is_word(after),
            // A translated pattern has no other assertion than `\b`.
            _ => is_word(before) != is_word(after),
        }
    }
}

fn contains(class: &ClassUnicode, c: char) -> bool {
    let ranges = class.ranges();
    ranges.get(ranges.partition_point(|range| range.end() < c)).is_some_and(|range| range.start() <= c)
}
