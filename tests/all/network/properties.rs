//! Rules and URLs are put together from parts, so the right verdict is known without parsing either. A stub takes
//! every request. For a long run, `PROPTEST_CASES` sets how many rules are tried and `PROPTEST_RNG_SEED` which ones.

use axum::http::Response;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use serde_json::json;
use toolcell::ErrorKind;

use super::builder;

/// One segment to a URL parser, but a way up to many servers.
const HIDDEN_CLIMB: &str = "..%2fx";

#[derive(Clone, Debug)]
struct Parts {
    method: &'static str,
    scheme: &'static str,
    host: &'static str,
    port: &'static str,
    path: Vec<&'static str>,
}

/// Weighted towards one origin, so that many requests are allowed and most others miss by one part.
fn parts(
    hosts: [&'static str; 4],
    ports: [&'static str; 2],
    path: BoxedStrategy<Vec<&'static str>>,
) -> BoxedStrategy<Parts> {
    let mostly =
        |usual: &'static str, others: &[&'static str]| prop_oneof![3 => Just(usual), 1 => select(others.to_vec())];
    (mostly("GET", &["PUT"]), mostly("https", &["http"]), mostly("b.a.localhost", &hosts), mostly("", &ports), path)
        .prop_map(|(method, scheme, host, port, path)| Parts { method, scheme, host, port, path })
        .boxed()
}

fn rule() -> BoxedStrategy<Parts> {
    let hosts = ["*", "*.a.localhost", "*.b.a.localhost", "a.localhost"];
    parts(hosts, [":*", ":81"], vec(Just("v1"), 0..3).boxed())
}

fn request() -> BoxedStrategy<Parts> {
    let hosts = ["B.A.localhost", "a.localhost", "ba.localhost", "c.b.a.localhost"];
    let segment = prop_oneof![Just("v1"), select(vec!["v10", "V1", "x", ".", "..", "%2e%2E", HIDDEN_CLIMB])];
    parts(hosts, [":443", ":81"], vec(segment, 0..5).boxed())
}

impl Parts {
    fn url(&self) -> String {
        format!("{}://{}{}/{}", self.scheme, self.host, self.port, self.path.join("/"))
    }

    fn real_port(&self) -> &str {
        match (self.port, self.scheme) {
            ("", "https") => ":443",
            ("", _) => ":80",
            (port, _) => port,
        }
    }

    fn real_path(&self) -> Vec<&str> {
        let mut path = Vec::new();
        for segment in &self.path {
            match *segment {
                "." => {}
                ".." | "%2e%2E" => drop(path.pop()),
                name => path.push(name),
            }
        }
        path
    }

    fn allows(&self, request: &Self) -> bool {
        let host = request.host.to_lowercase();
        (self.method, self.scheme) == (request.method, request.scheme)
            && self.host.strip_prefix('*').map_or(host == self.host, |ending| host.ends_with(ending))
            && [":*", request.real_port()].contains(&self.real_port())
            && request.real_path().starts_with(&self.path)
            && (self.path.is_empty() || !request.real_path().contains(&HIDDEN_CLIMB))
    }
}

/// `proptest!` puts the variables in place of these.
fn settings() -> ProptestConfig {
    ProptestConfig { cases: 24, rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..ProptestConfig::default() }
}

proptest! {
    #![proptest_config(settings())]

    #[test]
    fn a_request_is_sent_exactly_when_it_fits_the_rule(rule in rule(), requests in vec(request(), 1..40)) {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let host = builder(&format!("http = [{{ url = '{}', methods = ['{}'] }}]", rule.url(), rule.method));
        let host = host.http_stub(|request| Ok(Response::new(request.uri().path().into())));
        let host = runtime.block_on(host.build()).unwrap();
        for request in requests {
            let result = runtime.block_on(host.call("request", json!({ "url": request.url(), "method": request.method })));
            if rule.allows(&request) {
                let sent = result.value()["body"].as_str().map(|path| path.trim_matches('/').to_owned());
                prop_assert_eq!(sent, Some(request.real_path().join("/")), "{}", result.text());
            } else {
                prop_assert_eq!(result.error.map(|error| error.kind), Some(ErrorKind::Denied), "{}", request.url());
            }
        }
    }
}
