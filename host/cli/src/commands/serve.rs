//! `toolcell serve`: MCP on stdio, or MCP and the JSON API over HTTP.

use std::future::poll_fn;
use std::io;
use std::net::{Ipv4Addr, SocketAddr, ToSocketAddrs};
use std::process::ExitCode;
use std::task::{self, Poll};
use std::time::Duration;

use anyhow::{Context, ensure};
use tokio::net::TcpListener;
use tokio::sync::oneshot;
use toolcell::Host;
use toolcell_server::{Server, ServerBuilder};

use crate::units::{duration, size};
use crate::{Options, log};

/// How long the start waits for files. If all have loaded by then, a section that matches no tool is an error.
///
/// The first list waits four seconds more. The OpenAI Agents SDK allows five for each, and other clients ten for both.
const START_TIMEOUT: Duration = Duration::from_millis(3_500);
const SIGNING_KEY_VARIABLE: &str = "TOOLCELL_SIGNING_KEY";

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Serve MCP and the JSON API at this port on 127.0.0.1, or at HOST:PORT
    #[arg(long, value_name = "ADDR", value_parser = address)]
    http: Option<SocketAddr>,
    /// Accept this name in the Host header, beside loopback names
    #[arg(long, value_name = "NAME", requires = "http")]
    allow_host: Vec<String>,
    /// Accept requests from web pages at this origin, such as https://app.example.com
    #[arg(long, value_name = "ORIGIN", requires = "http")]
    allow_origin: Vec<String>,
    /// Open connections [default: 4096]
    #[arg(long, value_name = "N", requires = "http")]
    max_connections: Option<usize>,
    /// Bytes in an HTTP body or a line on stdin [default: 16MiB]
    #[arg(long, value_name = "SIZE", value_parser = size)]
    max_request_size: Option<usize>,
    /// How long a client may take to send a request or to read an event [default: 30s]
    #[arg(long, value_name = "TIME", value_parser = duration)]
    client_timeout: Option<Duration>,
    /// How long to go on serving after a signal, while /readyz fails [default: 0s]
    #[arg(long, value_name = "TIME", value_parser = duration, requires = "http")]
    drain_delay: Option<Duration>,
    /// How long calls then have to finish [default: 30s]
    #[arg(long, value_name = "TIME", value_parser = duration)]
    drain_timeout: Option<Duration>,
    /// Deny the calls that need approval, where an MCP client would ask its user
    #[arg(long)]
    no_elicitation: bool,
}

pub(crate) async fn run(args: Args, options: &Options) -> anyhow::Result<ExitCode> {
    let served = serve(args, options).await;
    log::flush();
    served.map(|()| ExitCode::SUCCESS)
}

async fn serve(args: Args, options: &Options) -> anyhow::Result<()> {
    ensure!(
        args.http.is_none() || options.caller.is_none(),
        "--caller is for stdio; over HTTP, each request's token names its caller"
    );
    let stop = first_signal().context("cannot listen for signals")?;
    let host = options.builder()?.watch(true).start_timeout(START_TIMEOUT).build().await?;
    match options.config_path().filter(|path| path.exists()) {
        Some(path) => tracing::info!("read {}", std::path::absolute(path)?.display()),
        None => tracing::info!("read no config, so every tool runs under the default limits with no grants"),
    }
    let server = args.server(host, options.caller.clone()).build()?;
    match args.http {
        Some(address) => {
            let listener = TcpListener::bind(address).await.with_context(|| format!("cannot listen on {address}"))?;
            server.serve_http(listener, stop).await?;
        }
        None => tokio::task::spawn_blocking(move || serve_stdio(&server, stop)).await??,
    }
    Ok(())
}

impl Args {
    fn server(&self, host: Host, caller: Option<String>) -> ServerBuilder {
        let signing_key = std::env::var_os(SIGNING_KEY_VARIABLE).map(|key| key.into_encoded_bytes());
        let mut server = Server::builder(host).elicitation(!self.no_elicitation);
        server = self.allow_host.iter().fold(server, ServerBuilder::allow_host);
        server = self.allow_origin.iter().fold(server, ServerBuilder::allow_origin);
        server = self.max_connections.into_iter().fold(server, ServerBuilder::max_connections);
        server = self.max_request_size.into_iter().fold(server, ServerBuilder::max_request_size);
        server = self.client_timeout.into_iter().fold(server, ServerBuilder::client_timeout);
        server = self.drain_delay.into_iter().fold(server, ServerBuilder::drain_delay);
        server = self.drain_timeout.into_iter().fold(server, ServerBuilder::drain_timeout);
        server = signing_key.into_iter().fold(server, ServerBuilder::signing_key);
        caller.into_iter().fold(server, ServerBuilder::stdio_caller)
    }
}

/// One client is served on one thread, since waking another costs more than a short call. A call that does not end at
/// once moves to the engine's threads.
fn serve_stdio(server: &Server, stop: impl Future<Output = ()>) -> anyhow::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let served = runtime.block_on(server.serve_stdio(stop));
    runtime.shutdown_background();
    Ok(served?)
}

/// Ends at the first signal to stop. The second ends the process.
fn first_signal() -> io::Result<impl Future<Output = ()> + Send + use<>> {
    let mut signals = stop_signals()?;
    let (stop, stopped) = oneshot::channel::<()>();
    tokio::spawn(async move {
        poll_fn(&mut signals).await;
        drop(stop);
        poll_fn(&mut signals).await;
        tracing::warn!("exiting at once, on a second signal");
        log::flush();
        std::process::exit(1);
    });
    Ok(async { stopped.await.unwrap_or_default() })
}

#[cfg(unix)]
fn stop_signals() -> io::Result<impl FnMut(&mut task::Context<'_>) -> Poll<Option<()>>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    Ok(move |cx: &mut task::Context<'_>| match terminate.poll_recv(cx) {
        Poll::Pending => interrupt.poll_recv(cx),
        ready => ready,
    })
}

#[cfg(windows)]
fn stop_signals() -> io::Result<impl FnMut(&mut task::Context<'_>) -> Poll<Option<()>>> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(move |cx: &mut task::Context<'_>| interrupt.poll_recv(cx))
}

fn address(text: &str) -> Result<SocketAddr, String> {
    if let Ok(port) = text.parse::<u16>() {
        return Ok((Ipv4Addr::LOCALHOST, port).into());
    }
    let expected = "expected a port such as 8080, or a host and port such as 0.0.0.0:8080";
    let mut found = text.to_socket_addrs().map_err(|error| format!("{expected} ({error})"))?;
    found.next().ok_or_else(|| expected.to_owned())
}
