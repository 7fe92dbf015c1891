//! Canned HTTP replies, which stand in for the network.

use std::collections::BTreeMap;
use std::mem;
use std::sync::Arc;

use http::header::CONTENT_TYPE;
use http::{HeaderName, HeaderValue, Method, Request, Response, StatusCode};
use parking_lot::Mutex;
use serde::Deserialize;
use toolcell_core::names::matches;
use toolcell_core::text::{list, shorten};

use super::json::Json;

/// A `[[case.http]]` as it is written.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    url: String,
    method: Option<String>,
    status: Option<u16>,
    #[serde(default)]
    headers: BTreeMap<String, String>,
    body: Option<String>,
    json: Option<Json>,
}

#[derive(Clone, Deserialize)]
#[serde(try_from = "Written")]
pub(super) struct Reply {
    url: String,
    method: Option<Method>,
    response: Response<Vec<u8>>,
    is_used: bool,
}

impl TryFrom<Written> for Reply {
    type Error = String;

    fn try_from(Written { url, method, status, headers, body, json }: Written) -> Result<Self, String> {
        let mut response = Response::new(Vec::new());
        *response.body_mut() = match (body, json) {
            (Some(_), Some(_)) => return Err("a reply takes `body` or `json`, not both".to_owned()),
            (body, None) => body.unwrap_or_default().into(),
            (None, Some(Json(value))) => {
                response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
                value.to_string().into()
            }
        };
        if let Some(status) = status {
            *response.status_mut() = StatusCode::from_u16(status).map_err(|_| format!("{status} is not a status"))?;
        }
        for (name, value) in headers {
            let header = HeaderName::try_from(&name).ok().zip(HeaderValue::try_from(&value).ok());
            let (name, value) = header.ok_or_else(|| format!("{name:?} = {value:?} is not a valid header"))?;
            response.headers_mut().insert(name, value);
        }
        let method = method.map(|name| name.to_uppercase().parse().map_err(|_| format!("{name:?} is not a method")));
        Ok(Self { url, method: method.transpose()?, response, is_used: false })
    }
}

impl Reply {
    fn fits(&self, method: &Method, url: &str) -> bool {
        // A request for a bare host has the path `/`.
        let fits_url = matches(&self.url, url) || url.strip_suffix('/') == Some(&self.url);
        fits_url && self.method.as_ref().is_none_or(|own| own == method)
    }
}

/// The replies of the case that is running, shared with the host.
#[derive(Clone, Default)]
pub(super) struct Replies(Arc<Mutex<Exchange>>);

#[derive(Default)]
struct Exchange {
    replies: Vec<Reply>,
    unanswered: Vec<String>,
}

impl Replies {
    pub(super) fn offer(&self, replies: &[Reply]) {
        *self.0.lock() = Exchange { replies: replies.to_vec(), unanswered: Vec::new() };
    }

    /// The first reply that fits and is unused, or else the last that fits.
    pub(super) fn answer(&self, request: &Request<Vec<u8>>) -> Result<Response<Vec<u8>>, String> {
        let (method, url) = (request.method(), request.uri().to_string());
        let Exchange { replies, unanswered } = &mut *self.0.lock();
        let fitting = replies.iter_mut().filter(|reply| reply.fits(method, &url));
        let Some(reply) = fitting.reduce(|earlier, later| if earlier.is_used { later } else { earlier }) else {
            unanswered.push(format!("{method} {}", shorten(&url, 500)));
            return Err("the case has no reply for this request".to_owned());
        };
        reply.is_used = true;
        Ok(reply.response.clone())
    }

    /// Ends the case, and names each request that had no reply and each reply that had no request.
    pub(super) fn faults(&self) -> Vec<String> {
        let Exchange { replies, unanswered } = mem::take(&mut *self.0.lock());
        let unanswered = (!unanswered.is_empty()).then(|| format!("no reply fits {}", list(unanswered, "or")));
        let unused = replies.iter().filter(|reply| !reply.is_used);
        unanswered
            .into_iter()
            .chain(unused.map(|reply| format!("no request took the reply for {}", reply.url)))
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn offering(written: &[&str]) -> Replies {
        let replies = Replies::default();
        replies.offer(&Vec::from_iter(written.iter().map(|reply| toml::from_str(reply).unwrap())));
        replies
    }

    fn get(replies: &Replies, url: &str) -> Option<u16> {
        replies.answer(&Request::get(url).body(Vec::new()).unwrap()).ok().map(|response| response.status().as_u16())
    }

    #[test]
    fn replies_are_taken_in_order_and_the_last_repeats() {
        let replies = offering(&["url = 'https://a.test/*'\nstatus = 503", "url = 'https://a.test'"]);
        assert_eq!([(); 3].map(|()| get(&replies, "https://a.test/")), [Some(503), Some(200), Some(200)]);
        assert!(replies.faults().is_empty());
    }

    #[test]
    fn a_request_or_a_reply_left_over_is_a_fault() {
        let replies = offering(&["url = 'https://a.test/x'\nmethod = 'post'"]);
        assert_eq!(get(&replies, "https://a.test/x"), None);
        let faults = ["no reply fits GET https://a.test/x", "no request took the reply for https://a.test/x"];
        assert_eq!(replies.faults(), faults);
    }
}
