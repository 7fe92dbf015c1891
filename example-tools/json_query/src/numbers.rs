//! Keeps numbers exact through a JSONPath library that compares them as floats and cannot hold more than 64 bits.
//!
//! A query only orders numbers and tests them for equality. So each is replaced by a stand-in that a float holds and
//! that keeps its place in the order, and the matches get their own numbers back.

use std::collections::HashMap;
use std::ops::Range;

/// Whole numbers below this stand for themselves, since `length()` and `count()` give such numbers too. The rest of a
/// float's bits tell some 30 million stand-ins apart.
const SMALL: f64 = (1 << 28) as f64;

pub(crate) struct StandIns<'a> {
    /// By the number as it is written.
    stand_ins: HashMap<&'a str, f64>,
    /// By the bits of the stand-in.
    originals: HashMap<u64, &'a str>,
}

impl<'a> StandIns<'a> {
    /// None are needed if floats tell all the numbers apart.
    pub(crate) fn if_needed(json: &'a str, path: &'a str) -> Option<Self> {
        let written = || numbers(json).map(|at| &json[at]).chain(numbers(path).map(|at| &path[at]));
        if written().all(|number| number.len() <= 15 && !number.contains(['e', 'E'])) {
            return None;
        }
        let mut sorted: Vec<(Magnitude, &str)> =
            written().filter_map(|number| Some((Magnitude::of(number)?, number))).collect();
        // Stable, so that of the ways to write one number the document's first is the one that comes back.
        sorted.sort_by(|a, b| a.0.cmp(&b.0));
        let (mut stand_ins, mut originals) = (HashMap::new(), HashMap::new());
        for (rank, equals) in sorted.chunk_by(|a, b| a.0 == b.0).enumerate() {
            for (magnitude, number) in equals {
                let whole = magnitude.whole_part();
                if whole < SMALL && magnitude.is_whole() {
                    continue;
                }
                let size: f64 = whole + (rank + 1) as f64 / (sorted.len() + 1) as f64;
                let stand_in = if number.starts_with('-') { -size } else { size };
                stand_ins.insert(*number, stand_in);
                originals.entry(stand_in.to_bits()).or_insert(*number);
            }
        }
        Some(Self { stand_ins, originals })
    }

    pub(crate) fn put_in_json(&self, json: &str) -> String {
        replace(json, |at| Some(self.stand_ins.get(&json[at])?.to_string()))
    }

    /// Only what is compared is replaced, and not an index or the bound of a slice.
    pub(crate) fn put_in_path(&self, path: &str) -> String {
        replace(path, |at| {
            let is_compared = path[..at.start].trim_end().ends_with(['=', '<', '>'])
                || path[at.end..].trim_start().starts_with(['=', '!', '<', '>']);
            Some(self.stand_ins.get(&path[at]).filter(|_| is_compared)?.to_string())
        })
    }

    pub(crate) fn restore(&self, json: &str) -> String {
        replace(json, |at| Some((*self.originals.get(&json[at].parse::<f64>().ok()?.to_bits())?).to_owned()))
    }
}

/// `json` with quotes round each number that neither a 64-bit integer nor a float holds.
pub(crate) fn quote_oversized(json: &str) -> String {
    replace(json, |at| Some(&json[at]).filter(|number| !fits(number)).map(|number| format!("\"{number}\"")))
}

/// `json`, whose numbers floats hold, with 1.0 written as 1 and -0 as 0.
pub(crate) fn whole_as_integers(json: &str) -> String {
    replace(json, |at| {
        let number = Some(&json[at]).filter(|number| number.contains(['.', 'e', 'E', '-']))?.parse::<f64>().ok()?;
        (number.fract() == 0.0).then(|| (number + 0.0).to_string())
    })
}

fn fits(number: &str) -> bool {
    if !number.contains(['.', 'e', 'E']) {
        return number.parse::<i64>().is_ok() || number.parse::<u64>().is_ok();
    }
    let (Some(magnitude), Ok(float)) = (Magnitude::of(number), number.parse::<f64>()) else { return false };
    // Programs print a float with more digits than it needs, as in 0.10000000000000001. None has more than 767.
    let precision = magnitude.digits.len().clamp(1, 767) - 1;
    [format!("{float:e}"), format!("{float:.precision$e}")]
        .iter()
        .any(|text| Magnitude::of(text).as_ref() == Some(&magnitude))
}

/// A number without its sign, as 0.DIGITS times ten to the exponent. The digits have no zero at either end.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Magnitude {
    exponent: i64,
    digits: String,
}

impl Magnitude {
    fn of(number: &str) -> Option<Self> {
        let (mantissa, exponent) = number.split_once(['e', 'E']).unwrap_or((number, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let all = format!("{}{fraction}", whole.trim_start_matches('-'));
        let digits = all.trim_start_matches('0');
        let point = i64::try_from(digits.len()).ok()? - i64::try_from(fraction.len()).ok()?;
        let exponent = if digits.is_empty() { i64::MIN } else { exponent.parse::<i64>().ok()?.checked_add(point)? };
        Some(Self { exponent, digits: digits.trim_end_matches('0').to_owned() })
    }

    fn is_whole(&self) -> bool {
        usize::try_from(self.exponent.max(0)).unwrap_or(usize::MAX) >= self.digits.len()
    }

    /// It is at most [`SMALL`].
    fn whole_part(&self) -> f64 {
        let places = usize::try_from(self.exponent.clamp(0, 10)).unwrap_or_default();
        let digits = self.digits.bytes().chain(std::iter::repeat(b'0')).take(places);
        digits.fold(0.0, |whole, digit| whole * 10.0 + f64::from(digit) - f64::from(b'0')).min(SMALL)
    }
}

fn replace(text: &str, replacement: impl Fn(Range<usize>) -> Option<String>) -> String {
    let (mut replaced, mut done) = (String::new(), 0);
    for at in numbers(text) {
        if let Some(replacement) = replacement(at.clone()) {
            replaced.extend([&text[done..at.start], &replacement]);
            done = at.end;
        }
    }
    replaced + &text[done..]
}

/// Where the numbers are in valid JSON or JSONPath. Digits in a string or a name are none.
fn numbers(text: &str) -> impl Iterator<Item = Range<usize>> {
    let mut bytes = text.bytes().enumerate().peekable();
    let is_in_name = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii();
    std::iter::from_fn(move || {
        loop {
            match bytes.next()? {
                (_, quote @ (b'"' | b'\'')) => {
                    while bytes.find(|&(_, byte)| byte == quote || byte == b'\\')?.1 != quote {
                        bytes.next();
                    }
                }
                (start, b'-' | b'0'..=b'9') => {
                    while bytes.next_if(|(_, byte)| b"0123456789.eE+-".contains(byte)).is_some() {}
                    return Some(start..bytes.peek().map_or(text.len(), |&(end, _)| end));
                }
                (_, byte) if is_in_name(byte) => while bytes.next_if(|&(_, byte)| is_in_name(byte)).is_some() {},
                _ => {}
            }
        }
    })
}
