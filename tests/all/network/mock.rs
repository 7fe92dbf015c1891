//! A web server on loopback that remembers what it was asked.

use std::collections::HashMap;
use std::convert::Infallible;
use std::io::Write;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use axum::body::{Body, Bytes, to_bytes};
use axum::extract::Query;
use axum::http::{HeaderMap, HeaderName, Request, StatusCode};
use axum::response::{AppendHeaders, IntoResponse, Response};
use flate2::{Compression, write::GzEncoder};
use futures::{StreamExt, future, stream};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpListener;
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::crypto::aws_lc_rs;
use tokio_rustls::rustls::pki_types::PrivatePkcs8KeyDer;

pub(crate) struct Mock {
    pub(super) port: u16,
    /// Its origin, with the address spelt out.
    pub(crate) url: String,
    state: Arc<State>,
    _listener: JoinSet<()>,
}

#[derive(Default)]
struct State {
    seen: watch::Sender<Vec<Request<Bytes>>>,
    pages: Mutex<HashMap<String, (HeaderMap, Bytes)>>,
    accepted: AtomicUsize,
    closed: watch::Sender<usize>,
}

impl Mock {
    pub(crate) async fn start() -> Self {
        Self::listen(None).await
    }

    /// A server whose certificate is for `name`, and the PEM of the authority that signed it.
    pub(super) async fn start_tls(name: &str) -> (Self, String) {
        let mut authority = CertificateParams::default();
        authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        authority.distinguished_name.push(DnType::CommonName, "Test authority");
        let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
        let key = KeyPair::generate().unwrap();
        let certificate = CertificateParams::new([name.to_owned()]).unwrap().signed_by(&key, &authority).unwrap();
        let key = PrivatePkcs8KeyDer::from(key.serialize_der());
        let builder = ServerConfig::builder_with_provider(aws_lc_rs::default_provider().into());
        let builder = builder.with_safe_default_protocol_versions().unwrap();
        let config = builder.with_no_client_auth().with_single_cert(vec![certificate.into()], key.into());
        (Self::listen(Some(Arc::new(config.unwrap()).into())).await, authority.pem())
    }

    async fn listen(tls: Option<TlsAcceptor>) -> Self {
        let socket = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let port = socket.local_addr().unwrap().port();
        let url = format!("{}://127.0.0.1:{port}", if tls.is_some() { "https" } else { "http" });
        let (state, mut listener) = (Arc::new(State::default()), JoinSet::new());
        let shared = state.clone();
        listener.spawn(async move {
            while let Ok((stream, _)) = socket.accept().await {
                let (state, tls) = (shared.clone(), tls.clone());
                state.accepted.fetch_add(1, Ordering::SeqCst);
                tokio::spawn(async move {
                    match tls {
                        None => state.serve(stream).await,
                        Some(tls) => stream::iter(tls.accept(stream).await).for_each(|tls| state.serve(tls)).await,
                    }
                });
            }
        });
        Self { port, url, state, _listener: listener }
    }

    pub(crate) fn at(&self, path: &str) -> String {
        format!("{}{path}", self.url)
    }

    /// Answers `path` with `body` from now on.
    pub(crate) fn page(&self, path: &str, content_type: &'static str, body: impl ToString) {
        self.reply(path, &[("content-type", content_type)], body.to_string());
    }

    /// Answers `path` with just these headers and bytes. With the query `by-byte` they come one at a time.
    pub(super) fn reply(&self, path: &str, headers: &[(&str, &str)], body: impl Into<Vec<u8>>) {
        let headers = headers.iter().map(|(name, value)| (name.parse::<HeaderName>().unwrap(), value.parse().unwrap()));
        self.state.pages.lock().unwrap().insert(path.into(), (headers.collect(), body.into().into()));
    }

    /// Each request so far, as its method and target.
    pub(crate) fn requests(&self) -> Vec<String> {
        self.state.seen.borrow().iter().map(|request| format!("{} {}", request.method(), request.uri())).collect()
    }

    pub(super) fn last(&self) -> Request<Bytes> {
        self.state.seen.borrow().last().unwrap().clone()
    }

    pub(crate) fn last_header(&self, name: &str) -> Option<String> {
        Some(self.last().headers().get(name)?.to_str().unwrap().to_owned())
    }

    pub(super) fn connections(&self) -> usize {
        self.state.accepted.load(Ordering::SeqCst)
    }

    pub(super) async fn until_all_closed(&self) {
        self.state.closed.subscribe().wait_for(|closed| *closed == self.connections()).await.unwrap();
    }
}

impl State {
    async fn serve(&self, stream: impl AsyncRead + AsyncWrite + Unpin) {
        let service = service_fn(|request| async move {
            let (head, body) = Request::into_parts(request);
            let Ok(body) = to_bytes(Body::new(body), usize::MAX).await else { return Err("the body broke off") };
            let request = Request::from_parts(head, body);
            self.seen.send_modify(|seen| seen.push(request.clone()));
            Ok(self.answer(request).await)
        });
        // Guests hang up in many of the tests.
        http1::Builder::new().serve_connection(TokioIo::new(stream), service).await.ok();
        self.closed.send_modify(|closed| *closed += 1);
    }

    async fn answer(&self, request: Request<Bytes>) -> Response {
        let Query(query) = Query::<HashMap<String, String>>::try_from_uri(request.uri()).unwrap();
        let count = query.get("n").map_or(0, |count| count.parse().unwrap());
        let credentials = request.headers().get("authorization").map_or("", |value| value.to_str().unwrap());
        let echo = format!("{credentials} {}", request.uri());
        match request.uri().path() {
            "/redirect" => (StatusCode::FOUND, [("location", query["to"].clone())]).into_response(),
            "/bytes" => vec![b'x'; count].into_response(),
            "/endless" => chunked(stream::repeat(Bytes::from(vec![b'x'; 4096]))),
            "/stall" => future::pending().await,
            "/stall-in-body" => chunked(stream::iter(["start".into()]).chain(stream::pending())),
            "/gather" => {
                self.seen.subscribe().wait_for(|seen| seen.len() >= count).await.unwrap();
                "together".into_response()
            }
            "/echo" => ([("x-echo", echo.clone())], echo).into_response(),
            "/echo-by-byte" => chunked(stream::iter(echo.into_bytes()).map(|byte| vec![byte].into())),
            "/compressed" => (AppendHeaders([("content-encoding", "gzip")]), echo).into_response(),
            path => match self.pages.lock().unwrap().get(path).cloned() {
                Some((headers, body)) if query.contains_key("by-byte") => {
                    (headers, chunked(stream::iter(body).map(|byte| vec![byte].into()))).into_response()
                }
                Some((headers, body)) => (headers, Body::from(body)).into_response(),
                None => ([("content-type", "text/plain")], "hello").into_response(),
            },
        }
    }
}

pub(super) fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}

fn chunked(chunks: impl futures::Stream<Item = Bytes> + Send + 'static) -> Response {
    Body::from_stream(chunks.map(Ok::<_, Infallible>)).into_response()
}
