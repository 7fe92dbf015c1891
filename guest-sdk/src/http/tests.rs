use super::*;

/// The requests that are made when each is answered with the next of `redirects`, and the last with a 200.
fn hops(request: Request, redirects: &[(u16, &str)]) -> Result<Vec<Parts>> {
    let mut sent = Vec::new();
    request.0?.follow(|parts| {
        let (status, location) = redirects.get(sent.len()).copied().unwrap_or((200, ""));
        sent.push(parts.clone());
        let headers = vec![("Location".into(), location.into())];
        Ok(Response { url: parts.url.clone(), status, headers, body: Vec::new() })
    })?;
    Ok(sent)
}

fn url(parts: &Parts) -> String {
    format!("{}{}", parts.url.origin(), parts.url.target)
}

#[test]
fn urls_are_taken_as_people_write_them() {
    for (request, expected) in [
        (get(" HTTPS://A.test#top"), "https://a.test/"),
        (get("http://[::1]:8/é [1]?a[]=%20"), "http://[::1]:8/%C3%A9%20%5B1%5D?a%5B%5D=%20"),
        (get("http://a.test/?a=1").query("q", "x&y z"), "http://a.test/?a=1&q=x%26y%20z"),
    ] {
        assert_eq!(url(&request.0.unwrap()), expected);
    }
    assert!(["a.test", "file:///a", "https://"].into_iter().all(|text| get(text).0.is_err()));
}

#[test]
fn credentials_do_not_follow_a_redirect_to_another_origin() {
    let request = get("https://a.test/x/y").header("X-Api-Key", "k").header("Accept", "*/*");
    let sent = hops(request, &[(302, "../z?q"), (302, "//b.test")]).unwrap();
    let sent: Vec<_> = sent.iter().map(|parts| format!("{} {}", url(parts), parts.headers.len())).collect();
    assert_eq!(sent, ["https://a.test/x/y 2", "https://a.test/z?q 2", "https://b.test/ 1"]);
}

#[test]
fn a_post_is_repeated_only_when_the_status_asks() {
    let sent = hops(post("https://a.test").json(&1), &[(307, "/a"), (303, "/b")]).unwrap();
    let sent: Vec<_> = sent.iter().map(|parts| (parts.method.as_str(), parts.body.len())).collect();
    assert_eq!(sent, [("POST", 1), ("POST", 1), ("GET", 0)]);
}

#[test]
fn redirects_end() {
    assert!(hops(get("https://a.test"), &[(302, "/"); MAX_REDIRECTS]).is_ok());
    assert!(hops(get("https://a.test"), &[(302, "/"); MAX_REDIRECTS + 1]).is_err());
}
