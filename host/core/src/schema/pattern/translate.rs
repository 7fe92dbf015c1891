//! Restates a JavaScript pattern in the syntax of the `regex` crate.
//!
//! It is read as with the `u` flag. What that flag refuses has the meaning that it has without the flag, or else in
//! Python and Rust, since Pydantic and schemars pass on their authors' patterns as they are.
//!
//! What `regex` lacks becomes a group named `KIND_NUMBER`, for [`compile`](super::compile) to find: `ahead`, `behind`,
//! `notahead` and `notbehind` look around, `group` captures, and `sameN` repeats what the group `N` captured.

const DIGIT: &str = "0-9";
const WORD: &str = "0-9A-Za-z_";
const SPACE: &str = r"\t-\r\x20\xa0\x{1680}\x{2000}-\x{200a}\x{2028}\x{2029}\x{202f}\x{205f}\x{3000}\x{feff}";
const NOTHING: &str = r"[^\x00-\x{10ffff}]";
const ANYTHING: &str = r"[\x00-\x{10ffff}]";
const NOT_A_LINE_END: &str = r"[^\n\r\x{2028}\x{2029}]";
/// A reference to a name is written out once for each group that has it.
const MAX_GROUPS_OF_ONE_NAME: usize = 16;

#[derive(Default)]
pub(super) struct Translated {
    pub(super) syntax: String,
    /// How many groups capture.
    pub(super) groups: usize,
    pub(super) needs_backtracking: bool,
    pub(super) is_portable: bool,
}

pub(super) fn translate(pattern: &str) -> Translated {
    // What `\2` and `\k<name>` mean depends on groups that may come later.
    let first = Translator::run(pattern, Vec::new());
    let Translator { out, names, .. } = Translator::run(pattern, first.names);
    Translated { groups: names.len(), ..out }
}

/// A member of a class.
enum Atom {
    /// A code point, or half a surrogate pair.
    Code(u32),
    Set(String),
}

#[derive(Default)]
struct Translator<'a> {
    rest: &'a str,
    out: Translated,
    /// The name of each group that captures, so far and in the whole pattern.
    names: Vec<&'a str>,
    all_names: Vec<&'a str>,
    has_dot_all_flag: bool,
    /// Capturing costs time and memory, so it is done only if something could refer back.
    captures: bool,
}

impl<'a> Translator<'a> {
    fn run(pattern: &'a str, all_names: Vec<&'a str>) -> Self {
        let mut this = Self { rest: pattern, all_names, ..Self::default() };
        this.out.is_portable = true;
        let mut escapes = pattern.split('\\').skip(1);
        this.captures =
            pattern.contains("(?P=") || escapes.any(|escape| matches!(escape.as_bytes(), [b'k' | b'1'..=b'9', ..]));
        while let Some(c) = this.next() {
            let piece = match c {
                '\\' => this.escape_outside_class(),
                '[' => this.class(),
                '(' => this.group(),
                '.' if !this.has_dot_all_flag => NOT_A_LINE_END.to_owned(),
                '{' | '}' | ']' => match this.counts().filter(|_| c == '{') {
                    Some(counts) => format!("{{{}", this.take(counts)),
                    None => this.unportable(format!("\\{c}")),
                },
                _ => c.to_string(),
            };
            this.out.syntax += &piece;
        }
        this
    }

    fn next(&mut self) -> Option<char> {
        self.rest.chars().next().inspect(|c| self.rest = &self.rest[c.len_utf8()..])
    }

    fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).inspect(|rest| self.rest = *rest).is_some()
    }

    fn take(&mut self, bytes: usize) -> &'a str {
        let taken;
        (taken, self.rest) = self.rest.split_at(bytes);
        taken
    }

    /// The text that comes next, as far as its characters `fit`.
    fn peek_while(&self, fit: impl Fn(char) -> bool) -> &'a str {
        self.rest.split(|c| !fit(c)).next().unwrap_or_default()
    }

    /// Takes the name between `open` and `close`, if that is what comes next.
    fn enclosed(&mut self, open: &str, close: char) -> Option<&'a str> {
        let inside = self.rest.strip_prefix(open)?;
        let (name, rest) = inside.split_at(inside.find(|c: char| !c.is_alphanumeric() && !"_$= ".contains(c))?);
        self.rest = rest.strip_prefix(close).filter(|_| !name.is_empty())?;
        Some(name)
    }

    fn unportable<T>(&mut self, piece: T) -> T {
        self.out.is_portable = false;
        piece
    }

    /// The length of `2}`, `2,}` or `2,5}`, if one comes next.
    fn counts(&self) -> Option<usize> {
        let counts = self.peek_while(|c| c.is_ascii_digit() || c == ',');
        let is_sound = counts.starts_with(|c: char| c != ',') && counts.matches(',').count() < 2;
        (is_sound && self.rest[counts.len()..].starts_with('}')).then_some(counts.len() + 1)
    }

    /// Opens a group that stands for what `regex` lacks.
    fn marker(&mut self, kind: &str) -> String {
        self.out.needs_backtracking = true;
        self.unportable(format!("(?<{kind}_{}>", self.rest.len()))
    }

    fn group(&mut self) -> String {
        for (opening, kind) in [("?=", "ahead"), ("?!", "notahead"), ("?<=", "behind"), ("?<!", "notbehind")] {
            if self.eat(opening) {
                return self.marker(kind);
            }
        }
        if let Some(name) = self.enclosed("?P=", ')') {
            return self.named_reference(name);
        }
        let name = self.enclosed("?<", '>').or_else(|| self.enclosed("?P<", '>'));
        if name.is_none() && self.eat("?") {
            let flags = self.take(self.peek_while(|c| c.is_ascii_alphabetic() || c == '-').len());
            self.has_dot_all_flag |= flags.contains('s');
            self.out.is_portable &= flags.is_empty();
            // A name that is left here is malformed. The `?` has `regex` refuse it, and not take it for a marker.
            return format!("(?{flags}{}", if self.rest.starts_with('<') { "?" } else { "" });
        }
        self.out.is_portable &= name.is_none();
        self.names.push(name.unwrap_or_default());
        if self.captures { format!("(?<group_{}>", self.names.len()) } else { "(?:".to_owned() }
    }

    /// The `a` shows whether case counts here, by staying a literal or becoming a class.
    fn reference(&mut self, group: usize) -> String {
        self.marker(&format!("same{group}")) + "a)"
    }

    fn named_reference(&mut self, name: &str) -> String {
        // Groups in different branches may share a name. Those that took no part repeat nothing.
        let groups = Vec::from_iter((1..=self.all_names.len()).filter(|group| self.all_names[group - 1] == name));
        if groups.is_empty() || groups.len() > MAX_GROUPS_OF_ONE_NAME {
            // `regex` refuses this as an unknown escape.
            return r"\k".to_owned();
        }
        format!("(?:{})", String::from_iter(groups.into_iter().map(|group| self.reference(group))))
    }

    fn escape_outside_class(&mut self) -> String {
        let digits = self.peek_while(|c| c.is_ascii_digit());
        let is_group = |group: &usize| !digits.starts_with('0') && *group <= self.all_names.len();
        if let Some(group) = digits.parse().ok().filter(is_group) {
            self.take(digits.len());
            return self.reference(group);
        }
        if let Some(name) = self.enclosed("k<", '>') {
            return self.named_reference(name);
        }
        for (letter, assertion) in [("b", r"(?-u:\b)"), ("B", r"(?-u:\B)"), ("A", r"\A"), ("z", r"\z"), ("Z", r"\z")] {
            if self.eat(letter) {
                self.out.is_portable &= matches!(letter, "b" | "B");
                return assertion.to_owned();
            }
        }
        self.out.is_portable &= !self.rest.starts_with('-');
        match self.escape() {
            Atom::Code(code) if char::from_u32(code).is_some() => format!(r"\x{{{code:x}}}"),
            Atom::Code(_) => NOTHING.to_owned(),
            Atom::Set(set) => set,
        }
    }

    /// Reads what follows a backslash.
    fn escape(&mut self) -> Atom {
        let octal = self.rest.bytes().take(3).take_while(|byte| matches!(byte, b'0'..=b'7')).count();
        if octal > 0 {
            let digits = self.take(if self.rest.starts_with(['0', '1', '2', '3']) { octal } else { octal.min(2) });
            self.out.is_portable &= digits == "0";
            return Atom::Code(u32::from_str_radix(digits, 8).unwrap_or_default());
        }
        // `regex` refuses a backslash at the end.
        let Some(c) = self.next() else { return Atom::Set("\\".to_owned()) };
        let set = |members| Atom::Set(format!("[{}{members}]", if c.is_ascii_uppercase() { "^" } else { "" }));
        let code = match c {
            'd' | 'D' => return set(DIGIT),
            'w' | 'W' => return set(WORD),
            's' | 'S' => return set(SPACE),
            'p' | 'P' if self.rest.starts_with(['{', 'C', 'L', 'M', 'N', 'P', 'S', 'Z']) => {
                let name = self.enclosed("{", '}').unwrap_or_else(|| self.take(1));
                // `regex` does not know the surrogates, which no text holds.
                let set = match (name.rsplit('=').next(), c) {
                    (Some("Cs" | "Surrogate"), 'p') => NOTHING.to_owned(),
                    (Some("Cs" | "Surrogate"), _) => ANYTHING.to_owned(),
                    _ => format!("\\{c}{{{name}}}"),
                };
                return self.unportable(Atom::Set(set));
            }
            'b' => Some(8),
            't' => Some(9),
            'n' => Some(10),
            'v' => Some(11),
            'f' => Some(12),
            'r' => Some(13),
            'c' if self.rest.starts_with(|c: char| c.is_ascii_alphabetic()) => {
                let letter = self.next();
                self.unportable(letter.map(|letter| u32::from(letter) % 32))
            }
            'x' => self.hex(2),
            'u' => self.hex(4).map(|code| self.with_low_surrogate(code)),
            'U' => self.hex(8),
            _ => "^$\\.*+?()[]{}|/-".contains(c).then_some(c.into()),
        };
        Atom::Code(code.unwrap_or_else(|| self.unportable(c.into())))
    }

    /// Takes `digits` hex digits, or any number of them in braces.
    fn hex(&mut self, digits: usize) -> Option<u32> {
        let before = self.rest;
        let (text, is_braced) = match self.enclosed("{", '}') {
            Some(text) => (text, true),
            None => (self.take(self.rest.get(..digits)?.len()), false),
        };
        let code = u32::from_str_radix(text, 16).ok().filter(|_| !text.starts_with('+'));
        self.out.is_portable &= !is_braced && digits <= 4 && code.and_then(char::from_u32).is_some();
        if code.is_none() {
            self.rest = before;
        }
        code
    }

    fn with_low_surrogate(&mut self, high: u32) -> u32 {
        let before = self.rest;
        if (0xd800..0xdc00).contains(&high)
            && self.eat(r"\u")
            && let Some(low @ 0xdc00..0xe000) = self.hex(4)
        {
            return 0x10000 + ((high - 0xd800) << 10) + (low - 0xdc00);
        }
        self.rest = before;
        high
    }

    fn class(&mut self) -> String {
        let negation = if self.eat("^") { "^" } else { "" };
        let mut members = String::new();
        while !self.eat("]") {
            // `regex` refuses a class that is left open.
            let Some(first) = self.member() else { return "[".to_owned() };
            let last = (!self.rest.starts_with("-]") && self.eat("-")).then(|| self.member()).flatten();
            members += &match (first, last) {
                (only, None) => only.written(),
                (Atom::Code(first), Some(Atom::Code(last))) => range(first, last),
                (first, Some(last)) => self.unportable(format!(r"{}\-{}", first.written(), last.written())),
            };
        }
        if members.is_empty() {
            members = self.unportable(NOTHING.to_owned());
        }
        format!("[{negation}{members}]")
    }

    fn member(&mut self) -> Option<Atom> {
        // Rust's `[[:alpha:]]`, which Pydantic also takes. The `u` flag refuses its last bracket.
        let before = self.rest;
        if let Some(name) = self.enclosed("[:", ':')
            && self.eat("]")
            && (self.rest.starts_with("[:") || self.peek_while(|c| c != '[').contains(']'))
        {
            return Some(self.unportable(Atom::Set(format!("[:{name}:]"))));
        }
        self.rest = before;
        self.next().map(|c| if c == '\\' { self.escape() } else { Atom::Code(c.into()) })
    }
}

impl Atom {
    fn written(self) -> String {
        match self {
            Self::Code(code) => range(code, code),
            Self::Set(set) => set,
        }
    }
}

/// Members of a class, less the surrogates, which no text holds.
fn range(first: u32, last: u32) -> String {
    let is_surrogate = |code: u32| (0xd800..0xe000).contains(&code);
    match (is_surrogate(first), is_surrogate(last)) {
        (true, true) => String::new(),
        (true, false) => range(0xe000, last),
        (false, true) => range(first, 0xd7ff),
        (false, false) => format!(r"\x{{{first:x}}}-\x{{{last:x}}}"),
    }
}
