//! The clients that send allowed requests, as `[http]` sets them up.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use reqwest::{Certificate, Client, ClientBuilder, Proxy, Request, Response, redirect, retry};
use tokio::sync::OnceCell;
use toolcell_core::config::{Config, ConfigError, error_at, resolve};
use toolcell_core::policy::http::Reach;
use toolcell_core::text::without_bom;
use url::Url;
use wasmtime_wasi_http::Error;

use super::dns::{LookupError, PublicOnly, SystemDns};
use super::failure::Failure;

const USER_AGENT: &str = concat!("toolcell/", env!("CARGO_PKG_VERSION"));
/// The client's own limits, 100 headers over HTTP/1 and 16 KiB of them over HTTP/2, are passed by sites with many cookies.
const MAX_RESPONSE_HEADERS: usize = 1000;
const MAX_RESPONSE_HEADER_BYTES: u32 = 256 << 10;
const MAX_IDLE_PER_HOST: usize = 64;
const MAX_IDLE_TIME: Duration = Duration::from_secs(30);

pub(super) struct Network {
    proxy: Option<Url>,
    authorities: Vec<Certificate>,
    resolver: PublicOnly,
    /// By whether they check addresses, then by whether they load the system's roots. Each is built when first needed.
    /// A pooled connection skips the resolver, so requests that reach differently cannot share a client.
    clients: [[OnceCell<Client>; 2]; 2],
}

impl Network {
    pub(super) fn configure(config: &Config) -> Result<Self, ConfigError> {
        let keys = ["http", "proxy"];
        let proxy = config.http.proxy.as_ref().map(|setting| {
            proxy_url(&resolve(config, &keys, setting)?).map_err(|message| error_at(config, &keys, message))
        });
        let mut authorities = Vec::new();
        for (index, path) in config.http.ca_certificates.iter().enumerate() {
            let keys = ["http", "ca_certificates", &index.to_string()];
            let fault = |message| error_at(config, &keys, format_args!("{}: {message}", path.display()));
            authorities.extend(read_certificates(path).map_err(fault)?);
        }
        let resolver = PublicOnly(Arc::new(SystemDns));
        Ok(Self { proxy: proxy.transpose()?, authorities, resolver, clients: Default::default() })
    }

    /// An address in the URL itself meets no resolver: the rules have judged it already.
    pub(super) async fn send(&self, request: Request, reach: Reach) -> Result<Response, Failure> {
        let url = request.url();
        // A proxy dials for itself, and may be the only one that can look a name up. What is known here still counts.
        if let (Some(_), Reach::Public, Some(name)) = (&self.proxy, reach, url.domain())
            && matches!(self.resolver.look_up(name).await, Err(LookupError::Private))
        {
            return Err(Failure::Private);
        }
        let checks_addresses = reach == Reach::Public && self.proxy.is_none();
        let uses_tls = self.proxy.iter().chain([url]).any(|url| url.scheme() == "https");
        let client = &self.clients[usize::from(checks_addresses)][usize::from(uses_tls)];
        let client = client.get_or_try_init(|| self.build(checks_addresses, uses_tls)).await?;
        Ok(client.execute(request).await?)
    }

    async fn build(&self, checks_addresses: bool, uses_tls: bool) -> Result<Client, Failure> {
        let mut builder = plain_builder();
        if let Some(proxy) = &self.proxy {
            builder = builder.proxy(Proxy::all(proxy.clone())?);
        }
        if checks_addresses {
            builder = builder.dns_resolver(self.resolver.clone());
        }
        builder = if uses_tls { builder.tls_certs_merge(self.authorities.clone()) } else { builder.tls_certs_only([]) };

        let broken = |cause: String| Failure::Network { code: Error::ConfigurationError, cause };
        // Loading the roots reads files.
        let built = tokio::task::spawn_blocking(|| builder.build()).await;
        built.map_err(|error| broken(error.to_string()))?.map_err(|error| broken(format!("{error:?}")))
    }
}

/// A client that sends one request where it is told to, whichever of reqwest's features an embedder has turned on.
fn plain_builder() -> ClientBuilder {
    let builder = Client::builder().tls_backend_rustls().no_proxy().redirect(redirect::Policy::none());
    let builder = builder.retry(retry::never()).no_gzip().no_brotli().no_zstd().no_deflate();
    let builder = builder.http1_max_headers(MAX_RESPONSE_HEADERS).http2_max_header_list_size(MAX_RESPONSE_HEADER_BYTES);
    builder.user_agent(USER_AGENT).pool_max_idle_per_host(MAX_IDLE_PER_HOST).pool_idle_timeout(MAX_IDLE_TIME)
}

/// The error does not quote `text`, which may hold a password.
fn proxy_url(text: &str) -> Result<Url, &'static str> {
    let url = Url::parse(text.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or("must be a URL that starts with http:// or https://")
}

fn read_certificates(path: &Path) -> Result<Vec<Certificate>, Box<dyn std::error::Error>> {
    let bytes = std::fs::read(path)?;
    let found = Certificate::from_pem_bundle(without_bom(&String::from_utf8_lossy(&bytes)).as_bytes());
    let found = found.ok().filter(|found| !found.is_empty());
    let found = found.ok_or("it holds no certificate in PEM form, which starts with -----BEGIN CERTIFICATE-----")?;
    // Only a client looks inside them.
    plain_builder().tls_certs_only(found.clone()).build().map_err(|_| "a certificate in it is damaged")?;
    Ok(found)
}

#[cfg(test)]
mod tests;
