//! Decompresses a reply that is in gzip although the guest did not ask for that, as some servers' replies are.

use std::io::Write;
use std::mem;

use bytes::{Buf, Bytes};
use flate2::write::MultiGzDecoder;
use futures::{StreamExt, TryStreamExt, stream};
use http::HeaderMap;
use http::header::{ACCEPT_ENCODING, CONTENT_ENCODING, CONTENT_RANGE, HeaderName};
use wasmtime_wasi_http::Error;

use super::Chunks;

/// A range of a compressed body cannot be decompressed, so it goes to the guest as it is.
pub(super) fn is_unasked(request: &HeaderMap, response: &HeaderMap) -> bool {
    let is_gzip = |coding: &str| matches!(coding, "gzip" | "x-gzip");
    let asked = codings(request, ACCEPT_ENCODING).iter().any(|coding| is_gzip(coding) || coding == "*");
    matches!(&codings(response, CONTENT_ENCODING)[..], [only] if is_gzip(only))
        && !asked
        && !response.contains_key(CONTENT_RANGE)
}

/// The codings that a header lists, in lower case, without those whose weight is zero.
fn codings(headers: &HeaderMap, name: HeaderName) -> Vec<String> {
    let items = headers.get_all(name).into_iter().flat_map(|value| value.to_str().unwrap_or_default().split(','));
    let coding = |item: &str| {
        let (coding, weight) = item.split_once(';').unwrap_or((item, ""));
        let is_refused = weight.split_once('=').is_some_and(|(_, weight)| weight.trim().parse() == Ok(0.0));
        (!is_refused).then(|| coding.trim().to_ascii_lowercase())
    };
    items.filter_map(coding).collect()
}

/// Each chunk that it gives is small, however much the input expands, so that a cap on them holds memory down too.
pub(super) fn decompress(chunks: Chunks) -> Chunks {
    let body = Body { chunks, unread: Bytes::new(), decoder: MultiGzDecoder::new(Vec::new()), has_begun: false };
    let next = |mut body: Body| async move { Ok(body.next().await?.map(|chunk| (chunk, body))) };
    stream::try_unfold(body, next).boxed()
}

struct Body {
    chunks: Chunks,
    unread: Bytes,
    decoder: MultiGzDecoder<Vec<u8>>,
    /// An empty body, such as a redirect's, is not damaged.
    has_begun: bool,
}

impl Body {
    async fn next(&mut self) -> Result<Option<Bytes>, Error> {
        let damaged = |_| Error::HttpResponseContentCoding(Some("gzip".into()));
        while self.unread.is_empty() {
            match self.chunks.try_next().await? {
                Some(chunk) => self.unread = chunk,
                None if self.has_begun => return self.decoder.try_finish().map(|()| None).map_err(damaged),
                None => return Ok(None),
            }
        }
        self.has_begun = true;
        let read = self.decoder.write(&self.unread).map_err(damaged)?;
        self.unread.advance(read);
        self.decoder.flush().map_err(damaged)?;
        Ok(Some(mem::take(self.decoder.get_mut()).into()))
    }
}
