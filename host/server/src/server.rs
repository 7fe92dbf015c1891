//! The server and the ways to run it.

use std::convert::Infallible;
use std::fmt;
use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use ::http::{Request, Response};
use axum::body::Body;
use bytes::Bytes;
use tokio::net::TcpListener;
use toolcell_core::{BoxFuture, Toolbox};
use tower::BoxError;

use crate::http::{self, Access, AllowedOrigins, Routes};
use crate::settings::Settings;
use crate::shared::Shared;
use crate::shutdown::Shutdown;
use crate::signer::ApprovalSigner;
use crate::tools::Tools;
use crate::{ResponseBody, ServerError, mcp};

/// MCP and a JSON API over a [`Toolbox`]. Clones are cheap and share everything, so when one transport stops,
/// they all do, for good.
///
/// As a [`tower::Service`] it answers `/mcp`, `/v1/…`, `/healthz`, `/readyz`, `/metrics` and `/openapi.json`, under
/// any prefix that your router strips.
#[derive(Clone)]
pub struct Server {
    pub(crate) shared: Arc<Shared>,
    access: Arc<Access>,
    routes: Arc<Routes>,
}

impl Server {
    pub(crate) fn new(
        toolbox: Arc<dyn Toolbox>,
        settings: Settings,
        origins: AllowedOrigins,
        signer: ApprovalSigner,
    ) -> Self {
        let shutdown = Shutdown::default();
        let access = Arc::new(Access::new(toolbox.clone(), origins, settings.require_token));
        let tools = Arc::new(Tools::new(toolbox, shutdown.clone(), &settings));
        let shared = Arc::new(Shared { settings, tools, shutdown, signer });
        Self { routes: Routes::new(&shared, &access), shared, access }
    }

    /// Speaks MCP on stdin and stdout until stdin or `stop` ends, and then drains.
    ///
    /// When stdin is a terminal or a file, a read of it may still be pending afterwards, so leave the runtime with
    /// [`shutdown_background`](tokio::runtime::Runtime::shutdown_background).
    pub async fn serve_stdio(&self, stop: impl Future<Output = ()>) -> Result<(), ServerError> {
        let (input, output) = mcp::standard_streams()?;
        Ok(self.run(mcp::serve_lines(self.shared.clone(), input, output), stop).await?)
    }

    /// Answers HTTP on `listener` until `stop` ends, and then drains.
    ///
    /// An address other than loopback is refused unless some caller has a token.
    pub async fn serve_http(&self, listener: TcpListener, stop: impl Future<Output = ()>) -> Result<(), ServerError> {
        let address = listener.local_addr()?;
        self.access.listen_on(address)?;
        tracing::info!("listening on http://{address}, with MCP at /mcp");
        self.run(http::listen(listener, self.routes.clone(), &self.shared), stop).await;
        Ok(())
    }

    /// Stops a mounted server: fails `/readyz`, waits out the drain delay, ends the streams that only listen, and
    /// gives calls until the drain timeout. Await this before your own server's graceful shutdown.
    pub async fn drain(&self) {
        self.shared.shutdown.drain(self.shared.settings.drain_delay, self.shared.settings.drain_timeout).await;
    }

    /// Runs a transport, which ends by itself once the server has drained.
    async fn run<T>(&self, transport: impl Future<Output = T>, stop: impl Future<Output = ()>) -> T {
        let stopping = async {
            tokio::select! {
                () = stop => tracing::info!("stopping once the calls in flight have ended"),
                () = self.shared.shutdown.closed.cancelled() => {}
            }
            self.drain().await;
        };
        let mut transport = pin!(transport);
        tokio::select! {
            end = &mut transport => end,
            () = stopping => transport.await,
        }
    }
}

impl<B> tower::Service<Request<B>> for Server
where
    B: http_body::Body<Data = Bytes> + Send + 'static,
    B::Error: Into<BoxError>,
{
    type Response = Response<ResponseBody>;
    type Error = Infallible;
    type Future = BoxFuture<'static, Result<Self::Response, Infallible>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: Request<B>) -> Self::Future {
        let (routes, request) = (self.routes.clone(), request.map(Body::new));
        Box::pin(async move { Ok(routes.respond(request).await.map(ResponseBody)) })
    }
}

impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Server").field("settings", &self.shared.settings).finish_non_exhaustive()
    }
}
