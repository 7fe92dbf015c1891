//! The labels of list items that Markdown cannot count.

use htmd::node::Node;

use super::tree::{attribute, children, has_word, is};

const ROMAN: [(i64, &str); 13] = [
    (1000, "m"),
    (900, "cm"),
    (500, "d"),
    (400, "cd"),
    (100, "c"),
    (90, "xc"),
    (50, "l"),
    (40, "xl"),
    (10, "x"),
    (9, "ix"),
    (5, "v"),
    (4, "iv"),
    (1, "i"),
];

/// The number of each item of a list that has letters, or does not count up from a positive number.
pub(super) fn irregular_numbers(list: &Node<'_>) -> Option<Vec<i64>> {
    if !is(list, &["ol"]) {
        return None;
    }
    let number = |node: &Node<'_>, name| attribute(node, name)?.parse::<i32>().ok().map(i64::from);
    let values: Vec<_> = children(list).filter(|child| is(child, &["li"])).map(|item| number(&item, "value")).collect();
    let step = if list.attr("reversed").is_some() { -1 } else { 1 };
    let start = number(list, "start").unwrap_or(if step < 0 { i64::try_from(values.len()).ok()? } else { 1 });
    let numbers = values.into_iter().scan(start - step, |last, value| {
        *last = value.unwrap_or(*last + step);
        Some(*last)
    });
    let numbers: Vec<_> = numbers.collect();
    let skips = numbers.iter().zip(start.max(1)..).any(|(&given, counted)| given != counted);
    (skips || has_word(list, "type", &["a", "A", "i", "I"])).then_some(numbers)
}

/// `number` as the list that holds `item` shows it.
pub(super) fn label(item: &Node<'_>, mut number: i64) -> String {
    let kind = item.parent().and_then(|list| attribute(&list, "type")).unwrap_or_default();
    let mut label = String::new();
    match kind.as_str() {
        "a" | "A" if number > 0 => {
            while number > 0 {
                label.insert(0, char::from(b'a' + u8::try_from((number - 1) % 26).unwrap_or_default()));
                number = (number - 1) / 26;
            }
        }
        "i" | "I" if (1..4000).contains(&number) => {
            for (value, letters) in ROMAN {
                label.extend((0..number / value).map(|_| letters));
                number %= value;
            }
        }
        _ => return number.to_string(),
    }
    if kind.starts_with(char::is_uppercase) { label.to_uppercase() } else { label }
}
