//! Text as the words that a search compares.

use rust_stemmers::{Algorithm, Stemmer};

/// English words that say nothing of what a tool does.
const STOP_WORDS: &[&str] = &[
    "a", "am", "an", "and", "are", "as", "at", "be", "been", "but", "by", "can", "could", "do", "does", "for", "from",
    "had", "has", "have", "i", "if", "in", "into", "is", "it", "its", "me", "my", "of", "on", "or", "our", "s",
    "should", "so", "such", "t", "that", "the", "their", "them", "then", "there", "these", "they", "this", "those",
    "to", "was", "we", "were", "will", "with", "would", "you", "your",
];

/// The stem of each word.
pub(super) fn stems(text: &str) -> Vec<String> {
    let stemmer = Stemmer::create(Algorithm::English);
    split(text).iter().map(|word| stemmer.stem(word).into_owned()).collect()
}

/// The words of `text` in lower case, without stop words. Two neighbours in camel case may be one word, so
/// `GitHub` gives `git`, `hub` and `github`.
pub(super) fn split(text: &str) -> Vec<String> {
    let mut words = Vec::new();
    for run in text.split(|c: char| !c.is_alphanumeric()) {
        let letters = Vec::from_iter(run.chars());
        for part in letters.chunk_by(|a, b| is_unspaced(*a) == is_unspaced(*b)) {
            if part.iter().copied().any(is_unspaced) {
                // With no spaces to go by, each pair of characters counts as a word.
                words.extend(part.windows(part.len().min(2)).map(String::from_iter));
                continue;
            }
            let starts = (1..part.len()).filter(|at| starts_word(part, *at));
            let bounds = Vec::from_iter([0].into_iter().chain(starts).chain([part.len()]));
            let pieces = bounds.windows(2).map(|bound| &part[bound[0]..bound[1]]);
            let pairs = bounds.windows(3).map(|bound| &part[bound[0]..bound[2]]);
            words.extend(pieces.chain(pairs).map(|word| String::from_iter(word).to_lowercase()));
        }
    }
    words.retain(|word| STOP_WORDS.binary_search(&word.as_str()).is_err());
    words
}

/// At the `R` of `getRate` or `HTTPRequest`, but not at that of `URLs`.
fn starts_word(letters: &[char], at: usize) -> bool {
    let has_lower_tail = letters.get(at + 1..at + 3).is_some_and(|tail| tail.iter().all(|c| c.is_lowercase()));
    letters[at].is_uppercase() && (!letters[at - 1].is_uppercase() || has_lower_tail)
}

/// Thai, kana and Chinese characters.
fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{0e00}'..='\u{0e7f}' | '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_split_into_their_words() {
        assert!(STOP_WORDS.is_sorted());
        assert_eq!(split("get_the-Rate"), ["get", "rate"]);
        assert_eq!(split("sendHTTPRequest URLs"), ["send", "http", "request", "sendhttp", "httprequest", "urls"]);
        assert_eq!(split("查询天气API"), ["查询", "询天", "天气", "api"]);
    }
}
