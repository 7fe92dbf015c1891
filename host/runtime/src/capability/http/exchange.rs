//! One request and its response.

use std::sync::Arc;
use std::time::Duration;

use futures::{StreamExt, TryStreamExt, future, stream};
use http::header::{CONTENT_ENCODING, CONTENT_LENGTH};
use http::{HeaderMap, Method, Response, StatusCode, request};
use http_body::Frame;
use http_body_util::{BodyExt, StreamBody};
use toolcell_core::policy::http::{Reach, Refusal, can_change, describe};
use toolcell_core::text::one_line;
use url::Url;
use wasmtime_wasi_http::{Error, RequestOptions, WasiBody};

use super::failure::Failure;
use super::network::Network;
use super::record::RequestRecord;
use super::session::{Direction, Session};
use super::{Chunks, Destination, HttpStub, Service, gzip, scrub};
use crate::call::Change;

/// Some servers route by these in place of the URL that was checked.
const REROUTING_HEADERS: [&str; 3] = ["x-forwarded-host", "x-original-url", "x-rewrite-url"];

/// A request that the rules allow.
pub(super) struct Exchange {
    session: Arc<Session>,
    method: Method,
    url: Url,
    headers: HeaderMap,
    reach: Reach,
    options: RequestOptions,
    /// There is none for a request that only reads.
    change: Option<Change>,
}

impl Exchange {
    pub(super) fn admit(session: Arc<Session>, head: request::Parts, options: RequestOptions) -> Result<Self, Error> {
        let request::Parts { method, uri, mut headers, .. } = head;
        // Parsing resolves dot segments and odd spellings of addresses. What is checked is what is sent.
        let url = Url::parse(&uri.to_string()).map_err(|_| Error::HttpRequestUriInvalid)?;
        let verdict = session.grant.policy.admit(&method, &url, &headers);
        let reach = verdict.map_err(|refusal| session.refuse(refusal, Error::HttpRequestDenied))?;
        session.count_request()?;
        session.count_bytes(Direction::Sent, url.as_str().len() + bytes_in(&headers))?;
        session.check_room(Direction::Sent, declared_length(&headers).unwrap_or(0))?;

        for name in REROUTING_HEADERS {
            headers.remove(name);
        }
        if session.grant.policy.sends_secret_to(&url) {
            scrub::ask_for_plain_reply(&mut headers);
        }
        let change = can_change(&method, &headers).then(|| session.call.begin_change());
        Ok(Self { session, method, url, headers, reach, options, change })
    }

    pub(super) async fn run(mut self, body: WasiBody) -> Result<Response<WasiBody>, Error> {
        let body = self.outgoing(body).await?;
        let response = match &self.session.grant.service {
            Some(Service(Destination::Network(network))) => self.send(network, body).await,
            Some(Service(Destination::Stub(stub))) => self.ask(stub, body).await,
            None => Err(Error::HttpRequestDenied),
        };
        if let Some(change) = self.change.take_if(|_| was_not_processed(&response)) {
            change.rule_out();
        }
        self.incoming(response?)
    }

    /// The request's body, unless it is empty. Many servers refuse an empty one that is sent in chunks.
    async fn outgoing(&mut self, body: WasiBody) -> Result<Option<Chunks>, Error> {
        let mut chunks = self.session.clone().metered(Direction::Sent, body.into_data_stream().boxed());
        match declared_length(&self.headers) {
            Some(0) => return Ok(None),
            Some(_) => return Ok(Some(chunks)),
            // Some clients leave the body of these open while they wait for the response.
            None if matches!(self.method, Method::GET | Method::HEAD) => return Ok(None),
            None => {}
        }
        let first = chunks.try_next().await?;
        if first.is_none() && matches!(self.method, Method::POST | Method::PUT | Method::PATCH) {
            self.headers.insert(CONTENT_LENGTH, 0.into());
        }
        Ok(first.map(|first| stream::iter([Ok(first)]).chain(chunks).boxed()))
    }

    async fn send(&self, network: &Network, body: Option<Chunks>) -> Result<Response<Chunks>, Error> {
        let Session { grant, call, .. } = &*self.session;
        let (mut url, mut headers) = (self.url.clone(), self.headers.clone());
        let names = (grant.policy.add_secrets(&mut url, &mut headers, |name| call.secret(name)))
            .map_err(|name| self.session.refuse_without_secret(&describe(&self.method, &self.url), name))?;
        call.log().secrets.extend(names.into_iter().map(str::to_owned));

        let mut request = reqwest::Request::new(self.method.clone(), url);
        *request.headers_mut() = headers;
        *request.body_mut() = body.map(reqwest::Body::wrap_stream);
        let record = RequestRecord::begin(call, &mut request);
        // Connections are pooled, so the time to make one is not told apart from the time to answer.
        let connecting = self.options.connect_timeout.unwrap_or_default();
        let timeout = self.options.first_byte_timeout.map(|wait| wait.saturating_add(connecting));
        let response = within(timeout, network.send(request, self.reach)).await?;
        let response = Response::from(response.map_err(|failure| self.report(failure))?);
        record.answered(response.status());
        Ok(response.map(|body| body.into_data_stream().map_err(|_| Error::HttpResponseIncomplete).boxed()))
    }

    async fn ask(&self, stub: &HttpStub, body: Option<Chunks>) -> Result<Response<Chunks>, Error> {
        let chunks = stream::iter(body).flatten().map_ok(Vec::from);
        let mut request = http::Request::new(chunks.try_concat().await?);
        *request.method_mut() = self.method.clone();
        *request.uri_mut() = self.url.as_str().parse().map_err(|_| Error::HttpRequestUriInvalid)?;
        *request.headers_mut() = self.headers.clone();
        let response =
            stub(request).map_err(|why| Error::InternalError(Some(self.session.grant.redactor.scrubbed(why))))?;
        Ok(response.map(|body| stream::iter([Ok(body.into())]).boxed()))
    }

    /// Gives the guest a code, and the operator the cause.
    fn report(&self, failure: Failure) -> Error {
        match failure {
            Failure::Private => {
                let refusal = self.session.grant.policy.refuse_private(&self.method, &self.url, &self.headers);
                self.session.refuse(refusal, Error::DestinationIpProhibited)
            }
            Failure::Guest(code) => code,
            Failure::Network { code, cause } => {
                let message = format!("a request to {} failed: {cause}", self.url.origin().ascii_serialization());
                tracing::warn!("{}", one_line(&self.session.redactor().scrubbed(message)));
                code
            }
        }
    }

    fn incoming(&self, response: Response<Chunks>) -> Result<Response<WasiBody>, Error> {
        let (session, grant) = (&self.session, &self.session.grant);
        let (mut head, chunks) = response.into_parts();
        let has_body = self.method != Method::HEAD && head.status != StatusCode::NOT_MODIFIED;
        session.count_bytes(Direction::Received, bytes_in(&head.headers))?;
        session.check_room(Direction::Received, declared_length(&head.headers).filter(|_| has_body).unwrap_or(0))?;
        if has_body && grant.policy.sends_secret_to(&self.url) && scrub::is_compressed(&head.headers) {
            let request = describe(&self.method, &self.url);
            let what = format!("the reply to {request} (it is compressed, and could hide a secret)");
            return Err(session.refuse(Refusal { what, line: None }, Error::HttpResponseContentCoding(None)));
        }

        let mut chunks =
            session.clone().metered(Direction::Received, paced(chunks, self.options.between_bytes_timeout));
        if has_body && gzip::is_unasked(&self.headers, &head.headers) {
            head.headers.remove(CONTENT_ENCODING);
            head.headers.remove(CONTENT_LENGTH);
            chunks = session.clone().metered(Direction::Received, gzip::decompress(chunks));
        }
        let redactor = session.redactor();
        if let Some(scrubber) = redactor.scrubber() {
            head.headers = scrub::headers(&head.headers, &redactor);
            if has_body {
                // Scrubbing may change it.
                head.headers.remove(CONTENT_LENGTH);
            }
            chunks = scrub::body(chunks, scrubber);
        }
        // A blocking read traps after a few empty frames.
        let frames = chunks.try_filter(|chunk| future::ready(!chunk.is_empty())).map_ok(Frame::data);
        Ok(Response::from_parts(head, StreamBody::new(frames).boxed_unsync()))
    }
}

/// Whether the request never left, or the server says that it did not act on it.
fn was_not_processed(response: &Result<Response<Chunks>, Error>) -> bool {
    match response {
        Ok(response) => matches!(response.status(), StatusCode::REQUEST_TIMEOUT | StatusCode::TOO_MANY_REQUESTS),
        Err(error) => matches!(
            error,
            Error::HttpRequestDenied
                | Error::DnsError { .. }
                | Error::ConnectionRefused
                | Error::DestinationUnavailable
                | Error::DestinationIpProhibited
                | Error::TlsCertificateError
                | Error::TlsProtocolError
        ),
    }
}

fn declared_length(headers: &HeaderMap) -> Option<u64> {
    headers.get(CONTENT_LENGTH)?.to_str().ok()?.parse().ok()
}

fn bytes_in(headers: &HeaderMap) -> usize {
    headers.iter().map(|(name, value)| name.as_str().len() + value.len()).sum()
}

/// A guest's own timeout can only shorten a wait: the call's deadline ends it in any case.
async fn within<T>(timeout: Option<Duration>, work: impl Future<Output = T>) -> Result<T, Error> {
    match timeout {
        Some(timeout) => tokio::time::timeout(timeout, work).await.map_err(|_| Error::ConnectionReadTimeout),
        None => Ok(work.await),
    }
}

fn paced(chunks: Chunks, timeout: Option<Duration>) -> Chunks {
    let next = move |mut chunks: Chunks| async move {
        let chunk = within(timeout, chunks.try_next()).await??;
        Ok(chunk.map(|chunk| (chunk, chunks)))
    };
    stream::try_unfold(chunks, next).boxed()
}
