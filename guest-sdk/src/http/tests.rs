use super::*;

/// Sends `request` to a server that redirects to each of `locations` in turn, and gives the requests that it saw.
fn redirected(request: Request, status: u16, locations: &[&str]) -> Result<Vec<Parts>> {
    let mut seen = Vec::new();
    request.0?.follow(|parts| {
        let location = locations.get(seen.len());
        seen.push(parts.clone());
        let headers = location.map(|location| ("Location".into(), (*location).into())).into_iter().collect();
        Ok(Response {
            url: parts.url.clone(),
            status: location.map_or(200, |_| status),
            headers,
            body: Vec::new(),
            is_idempotent: true,
        })
    })?;
    Ok(seen)
}

fn url_of(parts: &Parts) -> String {
    format!("{}{}", parts.url.origin(), parts.url.target)
}

#[test]
fn urls_are_taken_as_people_write_them() {
    for (written, sent) in [
        (" HTTPS://Example.test ", "https://example.test/"),
        ("http://a.test?x=1#top", "http://a.test/?x=1"),
        ("http://a.test/São Paulo/[1]?f[a]=%20", "http://a.test/S%C3%A3o%20Paulo/%5B1%5D?f%5Ba%5D=%20"),
        ("http://a.test/sale?off=50%", "http://a.test/sale?off=50%25"),
        ("http://[::1]:8080/a", "http://[::1]:8080/a"),
    ] {
        assert_eq!(url_of(&get(written).0.unwrap()), sent);
    }
    for written in ["example.test", "ftp://a.test/", "http:///path", "http://bücher.test/", "http://me:pw@a.test/", ""]
    {
        assert!(get(written).0.is_err(), "{written}");
    }
}

#[test]
fn a_query_value_cannot_add_parameters() {
    let request = get("http://a.test/?x=1").query("q", "a&admin=1 #").query("n", 1.5);
    assert_eq!(request.0.unwrap().url.target, "/?x=1&q=a%26admin%3D1%20%23&n=1.5");
}

#[test]
fn a_location_may_be_relative() {
    let seen = redirected(get("https://a.test/x/y/z?q"), 302, &["../w", "?page=2", "//b.test", "/end#part"]).unwrap();
    let urls: Vec<_> = seen[1..].iter().map(url_of).collect();
    assert_eq!(urls, ["https://a.test/x/w", "https://a.test/x/w?page=2", "https://b.test/", "https://b.test/end"]);
    assert!(redirected(get("https://a.test/"), 302, &["file:///notes"]).is_err());
}

#[test]
fn a_link_is_resolved_as_a_browser_would() {
    for (link, url) in [
        ("", "https://a.test/x/y?q"),
        ("#top", "https://a.test/x/y?q#top"),
        ("../../../z?a=1#b c", "https://a.test/z?a=1#b%20c"),
        (" my\n file.html ", "https://a.test/x/my%20file.html"),
        ("..\\w", "https://a.test/w"),
        ("10:30.html", "https://a.test/x/10:30.html"),
        ("//bücher.test/a", "https://bücher.test/a"),
        ("mailto:help@a.test", "mailto:help@a.test"),
    ] {
        assert_eq!(resolve("https://a.test/x/y?q", link).unwrap(), url);
    }
}

#[test]
fn credentials_stay_with_their_origin() {
    let request = get("https://a.test/").header("Authorization", "k").header("X-Api-Key", "k").header("Accept", "*/*");
    for elsewhere in ["https://b.test/", "http://a.test/", "https://a.test:8443/"] {
        let seen = redirected(request.clone(), 307, &["/same", elsewhere, "https://a.test/back"]).unwrap();
        assert_eq!(seen.iter().map(|parts| parts.headers.len()).collect::<Vec<_>>(), [3, 3, 1, 1]);
        assert_eq!(seen[2].headers[0].0, "accept");
    }
}

#[test]
fn only_307_and_308_repeat_a_post() {
    for (status, method, body) in
        [(301, "GET", ""), (302, "GET", ""), (303, "GET", ""), (307, "POST", "1"), (308, "POST", "1")]
    {
        let seen = redirected(post("https://a.test/").json(&1), status, &["/next"]).unwrap();
        assert_eq!((seen[1].method.as_str(), seen[1].body.as_slice()), (method, body.as_bytes()));
        assert_eq!(seen[1].headers.is_empty(), body.is_empty());
    }
}

#[test]
fn redirects_end_after_ten() {
    assert!(redirected(get("https://a.test/"), 302, &["/again"; 10]).is_ok());
    assert!(redirected(get("https://a.test/"), 302, &["/again"; 11]).is_err());
}

#[test]
fn a_bad_status_is_an_error_without_the_query() {
    let url = Url::parse("https://a.test/?key=private").unwrap();
    let answer = |status| {
        Response { url: url.clone(), status, headers: vec![], body: "busy".into(), is_idempotent: true }
            .error_for_status()
    };
    assert_eq!(answer(503).unwrap_err(), ToolError::new("https://a.test answered with status 503. busy").retryable());
    assert!(!answer(404).unwrap_err().retryable);
    assert!(answer(204).is_ok());
}
