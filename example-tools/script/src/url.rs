//! The WHATWG URL standard, for `js/url.js`. A URL passes between the two as its text.

use url::{Url, form_urlencoded, quirks};

pub(crate) fn parse(text: String, base: Option<String>) -> Option<String> {
    let base = base.as_deref().map(Url::parse).transpose().ok()?;
    Url::options().base_url(base.as_ref()).parse(&text).ok().map(String::from)
}

pub(crate) fn get(href: String, part: String) -> Option<String> {
    let url = Url::parse(&href).ok()?;
    let get = match part.as_str() {
        "origin" => return Some(quirks::origin(&url)),
        "protocol" => quirks::protocol,
        "username" => quirks::username,
        "password" => quirks::password,
        "host" => quirks::host,
        "hostname" => quirks::hostname,
        "port" => quirks::port,
        "pathname" => quirks::pathname,
        "search" => quirks::search,
        "hash" => quirks::hash,
        _ => return None,
    };
    Some(get(&url).to_owned())
}

/// Gives nothing if the part cannot take that value.
pub(crate) fn set(href: String, part: String, value: String) -> Option<String> {
    let mut url = Url::parse(&href).ok()?;
    match part.as_str() {
        "protocol" => quirks::set_protocol(&mut url, &value).ok()?,
        "username" => quirks::set_username(&mut url, &value).ok()?,
        "password" => quirks::set_password(&mut url, &value).ok()?,
        "host" => quirks::set_host(&mut url, &value).ok()?,
        "hostname" => quirks::set_hostname(&mut url, &value).ok()?,
        "port" => quirks::set_port(&mut url, &value).ok()?,
        "pathname" => quirks::set_pathname(&mut url, &value),
        "search" => quirks::set_search(&mut url, &value),
        "hash" => quirks::set_hash(&mut url, &value),
        _ => return None,
    }
    Some(url.into())
}

pub(crate) fn parse_query(query: String) -> Vec<Vec<String>> {
    form_urlencoded::parse(query.as_bytes()).map(|(name, value)| vec![name.into(), value.into()]).collect()
}

pub(crate) fn encode_query_part(text: String) -> String {
    form_urlencoded::byte_serialize(text.as_bytes()).collect()
}
