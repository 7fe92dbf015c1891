//! For a long run of the properties, set `PROPTEST_CASES` and `PROPTEST_RNG_SEED`.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::*;
use crate::config::Config;
use crate::policy::http::asked::Destination;
use crate::text::one_line;

fn with_needs(needs: &Value) -> Result<Manifest, ManifestError> {
    Manifest::from_section(json!({"format": 1, "name": "a", "needs": needs}).to_string().as_bytes())
}

#[test]
fn a_need_that_cannot_be_granted_is_refused_with_its_line() {
    for (needs, fault) in [
        ("http = ['api.example.com']", "must start with https://"),
        ("http = ['https://user@example.com']", "cannot have a user"),
        ("http = ['https://example.com/*']", "takes no `*`"),
        ("http = ['https://exаmple.com']", "plain ASCII"),
        ("http = ['https://example.com%2eexample.org']", "plain ASCII"),
        ("secrets = [{ name = 'a', url = 'https://*', header = 'A' }]", "to anyone"),
        ("secrets = [{ name = 'a', url = 'https://example.com' }]", "either a `header` or a `query`"),
        ("secrets = [{ name = 'a', url = 'https://example.com', query = 'a', format = 'b' }]", "needs a `{}`"),
        ("secrets = [{ name = 'a', url = 'https://example.com', query = 'a', from_env = 'HOME' }]", "`from_env`"),
        ("env = ['A=b']", "not a name"),
        ("mounts = [{ guest = 'data' }]", "must start with `/`"),
        ("state = '1B'", "too small"),
        ("calls = [\"a\\n\"]", "control character"),
    ] {
        let error = Manifest::from_toml(&format!("name = 'a'\n[needs]\n{needs}"), Path::new(FILE_NAME)).unwrap_err();
        assert!(error.line == Some(3) && error.message.contains(fault), "{needs}: {error}");
    }
}

#[test]
fn only_one_host_on_the_internet_is_public() {
    for (expected, urls) in [
        (Destination::Public, &["https://api.example.com/v1/", "http://example.com:8080", "https://1.1.1.1"][..]),
        (Destination::Wildcard, &["https://*", "https://*.example.com", "https://example.com:*"]),
        (Destination::Private, &["http://localhost", "http://LOCALHOST.:*", "http://*.localhost", "http://intranet"]),
        (Destination::Private, &["http://127.1", "http://2130706433", "http://[::ffff:10.0.0.1]", "http://a.local"]),
        (Destination::Metadata, &["http://169.254.169.254", "http://metadata.google.internal"]),
    ] {
        for url in urls {
            assert_eq!(Destination::of(url), Some(expected), "{url}");
        }
    }
}

#[test]
fn a_need_is_granted_only_by_as_much_or_more() {
    let section = "[component.a]\nhttp = ['https://*.example.com/v1/']\nstate = '1MiB'\ncalls = ['get_*']\n\
                   mounts = [{ host = '.', guest = '/data/' }]";
    let config = Config::from_toml(section, "toolcell.toml").unwrap();
    let granted = |needs| -> Vec<_> {
        with_needs(&needs).unwrap().needs.each().map(|need| need.is_granted(&config, "a")).collect()
    };
    let less = json!({
        "http": ["https://a.example.com/v1/b"], "state": "1MB", "calls": ["get_a*"], "mounts": [{"guest": "/data"}],
    });
    assert_eq!(granted(less), [true; 4]);
    let more = json!({
        "http": ["https://a.example.com", "https://a.example.com:*/v1/", "https://*/v1/"],
        "state": "2MiB", "calls": ["*"], "mounts": [{"guest": "/data", "write": true}],
    });
    assert_eq!(granted(more), [false; 6]);
}

fn any_text() -> impl Strategy<Value = String> {
    let pieces = [
        "https://",
        "http://",
        "a",
        "example.com",
        "127.0.0.1",
        "[::1]",
        "*",
        ".",
        ":",
        "80",
        "/",
        "..",
        "@",
        "%2e",
        "\\",
        "=",
        "{}",
        "1",
        "MiB",
        " ",
        "\n",
        "\u{1b}",
        "\u{202e}",
        "é",
        "\"",
    ];
    vec(select(pieces.to_vec()), 1..5).prop_map(|pieces| pieces.concat())
}

fn any_needs() -> impl Strategy<Value = Value> {
    (any_text(), any_text(), 0..6_usize).prop_map(|(text, other, kind)| {
        let url = format!("https://{text}");
        match kind {
            0 => json!({"http": [url]}),
            1 => json!({"secrets": [{"name": "a", "url": url, "query": other}]}),
            2 => json!({"secrets": [{"name": "a", "url": "https://example.com", "header": text, "format": other}]}),
            3 => json!({"env": [text], "calls": [other]}),
            4 => json!({"mounts": [{"guest": format!("/{text}")}]}),
            _ => json!({"state": format!("1{text}")}),
        }
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn what_is_accepted_is_plain_text_and_reads_back(needs in any_needs()) {
        if let Ok(manifest) = with_needs(&needs) {
            for line in manifest.needs.each().map(|need| need.to_string()) {
                prop_assert_eq!(one_line(&line), line.as_str());
            }
            prop_assert!(manifest.needs.http.iter().all(|url| Destination::of(url).is_some()));
            prop_assert_eq!(Manifest::from_section(&manifest.to_section().unwrap()).unwrap(), manifest);
        }
    }

    #[test]
    fn a_damaged_file_gives_a_sound_manifest_or_none(edits in vec((0..80_usize, any::<u8>()), 0..3), end in 0..120_usize) {
        let manifest = with_needs(&json!({"env": ["A"]})).unwrap();
        let content = [&[u8::try_from(SECTION.len()).unwrap()], SECTION.as_bytes(), &manifest.to_section().unwrap()].concat();
        let whole = [b"\0asm\x0d\0\x01\0\0", &[u8::try_from(content.len()).unwrap()][..], &content].concat();
        prop_assert_eq!(Manifest::find(&whole).unwrap(), Some(manifest));
        let mut damaged = whole;
        for (at, byte) in edits {
            damaged.iter_mut().skip(at).take(1).for_each(|old| *old = byte);
        }
        damaged.truncate(end);
        if let Ok(Some(found)) = Manifest::find(&damaged) {
            prop_assert_eq!(Manifest::from_section(&found.to_section().unwrap()).unwrap(), found);
        }
    }
}
