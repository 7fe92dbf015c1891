//! Accepting and closing connections.

use std::convert::Infallible;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use futures::FutureExt;
use http::Request;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::io::AsyncWriteExt;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Notify;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use super::Routes;
use crate::shared::Shared;

/// Longer than the minute for which load balancers keep an idle connection, so that they are the ones to close it.
const IDLE_TIMEOUT: Duration = Duration::from_secs(75);
const MAX_HEAD_SIZE: usize = 64 << 10;
/// Time for a request that is already on its way when the server closes.
const LAST_REQUEST: Duration = Duration::from_millis(100);
/// Time for a last response to reach its client.
const LAST_RESPONSE: Duration = Duration::from_secs(1);
/// Connections that are being told of the overload. Any more are just closed.
const MAX_REFUSALS: usize = 256;
const OVERLOADED: &str = "HTTP/1.1 503 Service Unavailable\r\nretry-after: 1\r\nconnection: close\r\n\
    content-type: application/json\r\n\r\n{\"error\":{\"message\":\"The server has too many connections.\"}}";

/// Serves connections until the server has drained.
pub(crate) async fn listen(listener: TcpListener, routes: Arc<Routes>, shared: &Arc<Shared>) {
    let (mut served, mut refused) = (JoinSet::new(), JoinSet::new());
    loop {
        let accepted = tokio::select! {
            // Pending connections are accepted first, since closing the listener would reset them.
            biased;
            () = shared.shutdown.expired.cancelled() => break,
            accepted = listener.accept() => accepted,
            () = shared.shutdown.closed.cancelled() => break,
        };
        while served.try_join_next().or_else(|| refused.try_join_next()).is_some() {}
        match accepted {
            Ok((stream, _)) if served.len() < shared.settings.max_connections => {
                served.spawn(serve(stream, routes.clone(), shared.clone(), shared.shutdown.work.token()));
            }
            Ok((stream, _)) if refused.len() < MAX_REFUSALS => drop(refused.spawn(refuse(stream))),
            Ok(_) => {}
            Err(error) => {
                // Mostly this is a lack of descriptors, which passes as connections end.
                tracing::warn!("cannot accept a connection: {error}");
                sleep(Duration::from_millis(100)).await;
            }
        }
    }
    drop(listener);
    shared.shutdown.expired.cancelled().await;
    let _ = timeout(LAST_RESPONSE, async { while served.join_next().await.is_some() {} }).await;
}

async fn serve(stream: TcpStream, routes: Arc<Routes>, shared: Arc<Shared>, _work: impl Send) {
    set_socket_options(&stream, shared.settings.client_timeout);
    let first_request = Notify::new();
    let service = service_fn(|request: Request<Incoming>| {
        first_request.notify_one();
        routes.respond(request.map(Body::new)).map(Ok::<_, Infallible>)
    });
    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(IDLE_TIMEOUT).max_buf_size(MAX_HEAD_SIZE);
    let mut connection = pin!(builder.serve_connection(TokioIo::new(stream), service));
    let closing = async {
        // Each poll locks the token, so each connection has its own.
        shared.shutdown.closed.child_token().cancelled_owned().await;
        sleep(LAST_REQUEST).await;
    };
    tokio::select! {
        _ = &mut connection => return,
        Err(_) = timeout(shared.settings.client_timeout, first_request.notified()) => return,
        () = closing => connection.as_mut().graceful_shutdown(),
    }
    let _ = connection.await;
}

/// Errors are ignored, since a socket works without these.
fn set_socket_options(
    stream: &TcpStream,
    #[cfg_attr(not(target_os = "linux"), expect(unused, reason = "only Linux has the option that takes it"))]
    client_timeout: Duration,
) {
    let _ = stream.set_nodelay(true);
    // Drops a client that has stopped reading, or has vanished.
    #[cfg(target_os = "linux")]
    let _ =
        rustix::net::sockopt::set_tcp_user_timeout(stream, client_timeout.as_millis().try_into().unwrap_or(u32::MAX));
}

async fn refuse(mut stream: TcpStream) {
    let _ = timeout(LAST_RESPONSE, async {
        // A client takes a response for an error if it comes before the request, or if the request is left unread.
        stream.readable().await?;
        stream.write_all(OVERLOADED.as_bytes()).await?;
        stream.shutdown().await?;
        tokio::io::copy(&mut stream, &mut tokio::io::sink()).await
    })
    .await;
}
