use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use serde_json::json;
use url::form_urlencoded::byte_serialize;

use super::*;

fn scrubbed(secrets: &[&str], text: &str) -> String {
    let mut text = text.to_owned();
    Redactor::new(secrets.iter().copied()).unwrap().text(&mut text);
    text
}

#[test]
fn a_secret_is_found_however_it_is_escaped() {
    for echo in [
        "k3y/é+a&b c",
        "K3Y/é+A&B C",
        "k3y%2F%C3%A9%2Ba%26b+c",
        "k3y/%c3%a9%2ba%26b%20c",
        "k3y%252F%25C3%25A9%252Ba%2526b%2Bc",
        r"k3y\/\u00e9\u002Ba\u0026b c",
        "k3y&#x2F;&#233;&#43;a&amp;b c",
    ] {
        assert_eq!(scrubbed(&["k3y/é+a&b c"], &format!("<{echo}>")), "<[redacted]>", "{echo}");
    }
}

#[test]
fn a_secret_that_begins_with_another_goes_whole() {
    assert_eq!(scrubbed(&["token", "token-two"], "token-two token"), "[redacted] [redacted]");
}

#[test]
fn text_that_only_looks_like_a_secret_stays() {
    let random = "sk-live-0000 c2stbGl2ZS0wMDAw 3q2+7wABAgMEBQYHCAkKCwwNDg8=";
    assert_eq!(scrubbed(&["sk-live-1234", ""], random), random);
}

#[test]
fn every_exit_is_scrubbed() {
    let redactor = Redactor::new(["hunter2"]).unwrap();
    let mut output = ToolOutput::from(json!({"hunter2": ["a hunter2"]}));
    redactor.output(&mut output);
    assert_eq!(output, ToolOutput::from(json!({"[redacted]": ["a [redacted]"]})));
    let mut error = ToolError::new("hunter2").suggestion("hunter2!");
    redactor.error(&mut error);
    assert_eq!(error.to_string(), "[redacted]\n[redacted]!");
}

#[test]
fn long_tokens_fit() {
    let tokens: Vec<String> = (0..4).map(|n| format!("eyJ{n}.{}", "aB3-x_9Qz7LmN0pR".repeat(128))).collect();
    let tokens: Vec<&str> = tokens.iter().map(String::as_str).collect();
    assert_eq!(scrubbed(&tokens, tokens[3]), MASK);
}

#[test]
fn the_longest_secret_is_found_in_any_spelling() {
    let secret = "a/".repeat(MAX_SECRET_BYTES / 2);
    let text = format!("<{secret}> <{}>", secret.replace('/', "%2F"));
    assert_eq!(scrubbed(&[&secret], &text), "<[redacted]> <[redacted]>");
}

#[test]
fn a_secret_that_looks_escaped_is_found() {
    let secret = r"a%25b&amp;\\c%";
    for echo in [secret, r"a%2525b&amp;amp;\\\\c%25"] {
        assert_eq!(scrubbed(&[secret], &format!("<{echo}>")), "<[redacted]>", "{echo}");
    }
}

#[test]
fn text_that_would_take_too_long_to_search_is_withheld() {
    let secret = format!("{}b", "a".repeat(10_000));
    let kept = scrubbed(&[&secret], &format!("<{}{secret}>", "a".repeat(10_000)));
    assert!(kept.starts_with("<a") && kept.ends_with(MASK) && kept.len() < 1_000, "{kept}");
}

#[test]
fn each_of_thousands_is_found() {
    let keys: Vec<String> = (0..3_000_u64).map(|n| format!("sk-live-{:016x}", n * 0x9e37_79b9_7f4a)).collect();
    let redactor = Redactor::new(keys.iter().map(String::as_str)).unwrap();
    assert_eq!(redactor.scrubbed(format!("{} sk-live- {}", keys[7], keys[2_999])), "[redacted] sk-live- [redacted]");
}

#[test]
fn a_secret_with_no_letters_or_digits_is_found() {
    assert_eq!(scrubbed(&["+/+/", "hunter2"], "a %2B/+%2f hunter2"), "a [redacted] [redacted]");
}

#[test]
fn later_secrets_tell_nothing_of_earlier_ones() {
    for guess in ["Bearer h", "Bearer x"] {
        let redactor = Redactor::new(["hunter2"]).unwrap().then(&Redactor::new([guess, "my-own-key"]).unwrap());
        assert_eq!(redactor.scrubbed("Bearer hunter2 my-own-key"), "Bearer [redacted] [redacted]");
        let mut scrubber = redactor.scrubber().unwrap();
        let streamed = [scrubber.push(b"Bearer hun"), scrubber.push(b"ter2 my-own-key"), scrubber.finish()];
        assert_eq!(streamed.concat(), b"Bearer [redacted] [redacted]");
    }
}

#[test]
fn a_stream_passes_whole_lines_at_once_and_holds_any_other_tail() {
    let mut scrubber = Redactor::new(["hunter2"]).unwrap().scrubber().unwrap();
    assert_eq!(scrubber.push(b"data: hunter2\n\nhun"), b"data: [redacted]\n\n");
    assert_eq!(scrubber.push(b"\nxyz"), b"hun\n");
    assert_eq!(scrubber.finish(), b"xyz");
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn real_encoders_hide_nothing(secret in "[a-z]{6}[ -~é😀]{0,12}", before in "[0-9]{0,5}") {
        let redactor = Redactor::new([secret.as_str()]).unwrap();
        let clean = |text: &str| String::from_utf8(redactor.bytes(text.as_bytes()).into_owned()).unwrap();
        prop_assert_eq!(clean(&utf8_percent_encode(&secret, NON_ALPHANUMERIC).to_string()), MASK);
        prop_assert_eq!(clean(&byte_serialize(secret.as_bytes()).collect::<String>()), MASK);
        prop_assert_eq!(clean(&json!(secret).to_string()), json!(MASK).to_string());
        let longer = format!("{secret}xx");
        let redactor = Redactor::new([longer.as_str()]).unwrap();
        for engine in [BASE64_STANDARD, BASE64_URL_SAFE] {
            let mut encoded = engine.encode(format!("{before}{longer}{before}"));
            redactor.text(&mut encoded);
            prop_assert!(encoded.contains(MASK), "{}", encoded);
        }
    }

    #[test]
    fn chunk_boundaries_change_nothing(
        secrets in select(vec![["ab/ab", "ab/abab"], ["aba", "b\na"]]),
        pieces in prop::collection::vec(select(vec!["a", "b", "ab", "/", "%2F", "%252f", "\n", "ab/ab"]), 0..60),
        sizes in prop::collection::vec(1..12_usize, 1..8),
    ) {
        let redactor = Redactor::new(secrets).unwrap();
        let whole = pieces.concat().into_bytes();
        let (mut scrubber, mut rest, mut streamed) = (redactor.scrubber().unwrap(), &whole[..], Vec::new());
        for size in sizes.iter().cycle().take(whole.len()) {
            let chunk;
            (chunk, rest) = rest.split_at(rest.len().min(*size));
            streamed.extend(scrubber.push(chunk));
        }
        streamed.extend(scrubber.finish());
        prop_assert_eq!(streamed, redactor.bytes(&whole).into_owned());
    }
}
