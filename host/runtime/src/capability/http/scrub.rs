//! Keeps a server from handing a secret back to the guest.

use futures::{StreamExt, TryStreamExt, stream};
use http::header::{ACCEPT_CHARSET, ACCEPT_ENCODING, CONTENT_ENCODING, IF_RANGE, RANGE, TE, TRANSFER_ENCODING};
use http::{HeaderMap, HeaderValue};
use toolcell_core::redact::{Redactor, Scrubber};

use super::Chunks;

/// A secret cannot be recognised in a reply that is compressed, transcoded or cut into ranges.
pub(super) fn ask_for_plain_reply(headers: &mut HeaderMap) {
    for name in [ACCEPT_CHARSET, IF_RANGE, RANGE, TE] {
        headers.remove(name);
    }
    headers.insert(ACCEPT_ENCODING, HeaderValue::from_static("identity"));
}

pub(super) fn is_compressed(headers: &HeaderMap) -> bool {
    let mut codings = headers.get_all(CONTENT_ENCODING).iter().chain(headers.get_all(TRANSFER_ENCODING));
    codings.any(|coding| !matches!(&*coding.as_bytes().to_ascii_lowercase(), b"" | b"identity" | b"chunked"))
}

/// `headers` with their values scrubbed, and without any that has a secret in its name.
pub(super) fn headers(headers: &HeaderMap, redactor: &Redactor) -> HeaderMap {
    let clean = headers.iter().filter(|(name, _)| redactor.bytes(name.as_ref()) == name.as_str().as_bytes());
    let scrubbed = |value: &HeaderValue| HeaderValue::from_bytes(&redactor.bytes(value.as_bytes())).ok();
    clean.filter_map(|(name, value)| Some((name.clone(), scrubbed(value)?))).collect()
}

/// If `chunks` fail, what was held back is dropped: it may be the start of a secret.
pub(super) fn body(chunks: Chunks, scrubber: Scrubber) -> Chunks {
    let next = |state: Option<(Chunks, Scrubber)>| async move {
        let Some((mut chunks, mut scrubber)) = state else { return Ok(None) };
        Ok(Some(match chunks.try_next().await? {
            Some(chunk) => (scrubber.push(&chunk).into(), Some((chunks, scrubber))),
            None => (scrubber.finish().into(), None),
        }))
    };
    stream::try_unfold(Some((chunks, scrubber)), next).boxed()
}
