use std::net::{IpAddr, Ipv4Addr};

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::config::{ComponentConfig, Secret};

fn load(lines: &str) -> Result<HttpPolicy, ConfigError> {
    HttpPolicy::load(&Config::from_toml(&format!("[component.c]\n{lines}"), "toolcell.toml")?, "c")
}

fn load_with(secret: Secret) -> Result<HttpPolicy, ConfigError> {
    let mut config = Config::default();
    config.component.insert("c".into(), ComponentConfig::default().http("https://*").secret(secret));
    HttpPolicy::load(&config, "c")
}

/// `request` is a URL, after its method if that is not `GET`.
fn admit(policy: &HttpPolicy, request: &str) -> Result<Reach, Refusal> {
    let (method, url) = request.split_once(' ').unwrap_or(("GET", request));
    policy.admit(&method.parse().unwrap(), &url.parse().unwrap(), &HeaderMap::new())
}

#[track_caller]
fn assert_rule(rule: &str, allowed: &[&str], refused: &[&str]) {
    let policy = load(&format!("http = [{rule}]")).unwrap();
    allowed.iter().for_each(|request| assert!(admit(&policy, request).is_ok(), "{rule} refuses {request}"));
    refused.iter().for_each(|request| assert!(admit(&policy, request).is_err(), "{rule} allows {request}"));
}

#[test]
fn a_rule_names_one_scheme_host_and_port() {
    assert_rule(
        "'HTTPS://A.test'",
        &["https://a.test", "https://A.TEST:443/x?y", "DELETE https://a.test/..%2f"],
        &["http://a.test", "https://a.test:444", "https://b.a.test", "https://a.test.b.test", "https://u:p@a.test"],
    );
    assert_rule("'http://a.test:*'", &["http://a.test", "http://a.test:9"], &["https://a.test:9"]);
    assert_rule("'https://bücher.test'", &["https://xn--bcher-kva.test"], &["https://bucher.test"]);
}

#[test]
fn a_wildcard_covers_subdomains_only() {
    assert_rule(
        "'https://*.a.test'",
        &["https://b.a.test", "https://c.b.a.test"],
        &["https://a.test", "https://ba.test", "https://.a.test", "https://*.a.test", "https://b.test/.a.test"],
    );
}

#[test]
fn a_path_prefix_cannot_be_left() {
    let outside = ["", "v10", "V1", "v1/../x", "v1/%2e%2e/x", "v1/..%2fx", "v1/..%5Cx", "v1/..;/x", "v1/%252e%252e/x"];
    let outside = outside.map(|path| format!("https://a.test/{path}"));
    assert_rule(
        "'https://a.test/v1'",
        &["https://a.test/v1", "https://a.test/v1/a%2Fb?c=../..", "https://a.test/v1/a..b"],
        &outside.each_ref().map(String::as_str),
    );
}

#[test]
fn methods_bind_overrides_too() {
    let rule = "{ url = 'https://a.test', methods = ['get'] }";
    assert_rule(rule, &["https://a.test"], &["POST https://a.test", "get https://a.test"]);
    assert_rule("'https://a.test'", &[], &["TRACE https://a.test", "CONNECT https://a.test", "LOCK https://a.test"]);

    let headers = HeaderMap::from_iter([("x-http-method-override".parse().unwrap(), "DELETE".parse().unwrap())]);
    let admit = |line: &str| load(line).unwrap().admit(&Method::GET, &"https://a.test".parse().unwrap(), &headers);
    let line = admit(&format!("http = [{rule}]")).unwrap_err().line.unwrap();
    assert_eq!(admit(&line), Ok(Reach::Public));
}

#[test]
fn a_private_address_must_be_named_or_opted_into() {
    let loopback = ["http://127.0.0.1", "http://2130706433", "http://0x7f.1", "http://0177.0.0.1"];
    assert_rule("'http://*'", &["http://a.test", "http://8.8.8.8"], &loopback);
    assert_rule("'http://*'", &[], &["http://[::1]", "http://[::ffff:10.0.0.1]", "http://0", "http://169.254.0.1"]);
    assert_rule("'http://127.0.0.1'", &loopback, &["http://127.0.0.2"]);
    assert_rule("'http://[::1]:*'", &["http://[0::1]:8"], &["http://[::2]:8"]);
    assert_rule("{ url = 'http://*', private = true }", &loopback, &[]);

    let policy = load("http = ['http://*', { url = 'http://a.test/in', private = true }]").unwrap();
    assert_eq!(admit(&policy, "http://a.test/in"), Ok(Reach::Anywhere));
    assert_eq!(admit(&policy, "http://a.test/out"), Ok(Reach::Public));
}

#[test]
fn a_refusal_says_when_its_suggestion_would_open_a_private_address() {
    let policy = load("http = ['http://*', 'http://10.0.0.1/in']").unwrap();
    let warns = |url| admit(&policy, url).unwrap_err().what.ends_with(IS_PRIVATE);
    assert!(warns("http://10.0.0.2") && warns("https://localhost"));
    assert!(!warns("http://10.0.0.1/out") && !warns("https://a.test"));
}

#[test]
fn only_the_internet_is_public() {
    let public = |address: &str| is_public(address.parse().unwrap());
    assert!(["1.1.1.1", "172.32.0.0", "100.128.0.0", "223.255.255.255", "2606:4700::1"].into_iter().all(public));
    let others = "0.0.0.0 172.31.255.255 100.64.0.1 198.19.0.1 240.0.0.1 :: ::1 ::10.0.0.1 fe80::1 fec0::1 fd00::1 \
                  ff02::1 2001::1 2002:7f00:1:: 64:ff9b:1::1";
    others.split(' ').for_each(|address| assert!(!public(address), "{address}"));
}

#[test]
fn a_rule_that_cannot_hold_is_an_error_with_its_line() {
    for (rule, expected) in [
        ("'a.test'", "must start with https://"),
        ("'ftp://a.test'", "must start with https://"),
        ("'https:///a.test'", "needs one host"),
        ("'https://a.test:1:*'", "at most one port"),
        ("'https://a.test:99999'", "invalid port"),
        ("'https://a.*.test'", "the host must be"),
        ("'https://*a.test'", "the host must be"),
        ("'https://a.test/*'", "takes no `*`"),
        ("'https://a.test/?key=1'", "credentials go in `secrets`"),
        ("'https://u:p@a.test'", "credentials go in `secrets`"),
        ("'http://10.0.0.0/8'", "ranges are not supported"),
        ("{ url = 'https://a.test', methods = [] }", "allows nothing"),
        ("{ url = 'https://a.test', methods = ['TRACE'] }", "must be GET, HEAD"),
        ("{ url = 'https://a.test', method = ['GET'] }", "did you mean `methods`"),
        ("{ url = 'https://a.test', deny = true }", "unknown key `deny`"),
        ("{ methods = ['GET'] }", "one of `url`, `from_env` and `from_file`"),
        ("{ from_env = 'TOOLCELL_UNSET' }", "TOOLCELL_UNSET is not set"),
    ] {
        let error = load(&format!("http = [\n'https://b.test',\n{rule},\n]")).err().unwrap();
        assert!(error.message.contains(expected) && error.line == Some(4), "{rule}: {error}");
    }
}

#[test]
fn a_secret_that_cannot_be_sent_safely_is_an_error() {
    let good = "{ from_env = 'CARGO_PKG_NAME', url = 'https://a.test', header = 'X-Key' }";
    let with = |secrets: &str| load(&format!("http = ['https://a.test/v1']\nsecrets = [{secrets}]"));
    assert!(with(good).is_ok());
    for (secrets, expected) in [
        (good.replace("CARGO_PKG_NAME", "TOOLCELL_UNSET"), "TOOLCELL_UNSET is not set"),
        (good.replace("from_env", "value"), "unknown key `value`"),
        (good.replace("a.test", "b.test"), "never be sent"),
        (good.replace("a.test", "a.test/v2"), "never be sent"),
        (good.replace("a.test", "*"), "to anyone"),
        (good.replace("X-Key", "Host"), "not the name of a header"),
        (good.replace("header", "format"), "needs a `{}`"),
        (good.replace(" }", ", query = 'key' }"), "either a `header` or a `query`"),
        (format!("{good}, {good}"), "the same place"),
    ] {
        let error = with(&secrets).err().unwrap();
        assert!(error.message.contains(expected) && error.line == Some(3), "{secrets}: {error}");
    }
    for (value, expected) in [(" \n", "is empty"), ("hunter2\r\nX: y", "line break")] {
        let error = load_with(Secret::new("key", value, "https://a.test").header("X-Key")).err().unwrap();
        assert!(error.message.contains(expected) && !error.message.contains("hunter2"), "{error}");
    }
}

#[test]
fn a_secret_replaces_what_the_guest_put_in_its_place() {
    let send = |secret: Secret, url: &str| {
        let mut headers = HeaderMap::from_iter([(http::header::AUTHORIZATION, "guest".parse().unwrap())]);
        let mut url = url.parse().unwrap();
        load_with(secret).unwrap().add_secrets(&mut url, &mut headers, |_| None).unwrap();
        format!("{url} {}", headers["authorization"].to_str().unwrap())
    };
    let secret = Secret::new("key", "a&b\r\n", "https://a.test/v1");
    let (bearer, query) = (secret.clone().header("Authorization").format("Bearer {}"), secret.query("key"));
    assert_eq!(send(bearer.clone(), "https://a.test/v1"), "https://a.test/v1 Bearer a&b");
    assert_eq!(send(bearer, "https://a.test/v2"), "https://a.test/v2 guest");
    assert_eq!(send(query.clone(), "https://a.test/v1"), "https://a.test/v1?key=a%26b guest");
    assert_eq!(send(query, "https://a.test/v1?k%65y=1&q=a%20b&flag"), "https://a.test/v1?q=a%20b&flag&key=a%26b guest");
}

#[test]
fn a_suggestion_keeps_the_rules_and_their_narrowness() {
    let policy = load("http = [{ url = 'https://a.test/v1', methods = ['GET'] }]").unwrap();
    let added = |request| {
        let line = admit(&policy, request).unwrap_err().line.unwrap();
        line.strip_prefix(r#"http = [{ url = "https://a.test/v1", methods = ["GET"] }, "#).unwrap().to_owned()
    };
    assert_eq!(added("https://b.test/x?y"), r#""https://b.test"]"#);
    assert_eq!(added("PUT https://a.test/v1/x"), r#"{ url = "https://a.test/v1/x", methods = ["PUT"] }]"#);
    assert_eq!(added("http://localhost:8"), r#"{ url = "http://localhost:8", private = true }]"#);
    assert_eq!(admit(&policy, "https://*/").unwrap_err().line, None);
}

#[test]
fn no_rule_is_suggested_for_a_metadata_service() {
    let policy = load("").unwrap();
    for host in ["169.254.169.254", "[::ffff:169.254.170.2]", "[fd00:ec2::254]", "metadata.google.internal."] {
        let url = format!("http://{host}/");
        assert_eq!(admit(&policy, &url).unwrap_err().line, None, "{host}");
        assert_eq!(policy.refuse_private(&Method::GET, &url.parse().unwrap(), &HeaderMap::new()).line, None, "{host}");
    }
}

const RULE: &str = r"https?://(\*|\*\.a\.test|a\.test|b\.a\.test|10\.0\.0\.1)(:\*|:81)?(/v1|/v1/|/v1/x)?";
const URL: &str = r"https?://(a\.test\.?|b\.a\.test|10\.0\.0\.1|\[::1\])(:81)?(/(v1|x|8|\*|\.\.|\.\.%2f|é|'|\\)){0,3}";

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn the_suggested_line_allows_the_request(rule in RULE, method in "GET|POST", url in URL) {
        let request = format!("{method} {url}");
        let policy = load(&format!("http = [{{ url = '{rule}', methods = ['GET'] }}]")).unwrap();
        if let Err(refusal) = admit(&policy, &request) {
            prop_assert!(admit(&load(&refusal.line.unwrap()).unwrap(), &request).is_ok());
        }
    }

    #[test]
    fn patterns_that_share_a_url_overlap(rules in prop::collection::vec(RULE, 30), url in URL) {
        let url = url.parse().unwrap();
        let patterns = rules.iter().map(|rule| UrlPattern::parse(rule).unwrap());
        let matching: Vec<_> = patterns.filter(|pattern| pattern.matches(&url)).collect();
        prop_assert!(matching.iter().all(|a| matching.iter().all(|b| a.overlaps(b))));
    }

    #[test]
    fn no_text_panics_the_parser(text in r"(https?://)?[a*.:/@\[\]%1é\\ ]{0,12}") {
        let _ = UrlPattern::parse(&text);
    }

    #[test]
    fn an_address_is_judged_alike_in_every_wrapping(bits: u32) {
        let v4 = Ipv4Addr::from_bits(bits);
        let public = is_public(v4.into());
        prop_assert!(!(public && (v4.is_private() || v4.is_loopback() || v4.is_link_local() || v4.is_multicast())));
        for prefix in ["::ffff:", "64:ff9b::"] {
            prop_assert_eq!(is_public(format!("{prefix}{v4}").parse::<IpAddr>().unwrap()), public);
        }
    }
}
