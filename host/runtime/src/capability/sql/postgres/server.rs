//! A `postgres://` URL. It holds a password, so no message here quotes any part of it.

use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::sync::Once;

use tokio_postgres::Config;
use tokio_postgres::config::{Host, SslMode};
use tokio_postgres_rustls::MakeRustlsConnect;
use toolcell_core::text::list;

use super::tls;

/// The parameters that take effect. The driver would accept others and then ignore them.
const PARAMETERS: [&str; 11] = [
    "application_name",
    "channel_binding",
    "connect_timeout",
    "dbname",
    "host",
    "options",
    "password",
    "port",
    "sslmode",
    "sslrootcert",
    "user",
];

/// Where a database is, and how to sign in to it.
pub(in crate::capability::sql) struct Server {
    pub(super) config: Config,
    pub(super) host: Host,
    pub(super) port: u16,
    pub(super) tls: MakeRustlsConnect,
    /// The file that `sslrootcert` names.
    pub(in crate::capability::sql) roots: Option<PathBuf>,
    pub(super) warn_of_superuser: Once,
}

#[derive(Debug, thiserror::Error)]
pub(in crate::capability::sql) enum UrlError {
    #[error("write an `@` in the user, the password or the database's name as %40")]
    AtSign,
    #[error("the URL's only parameters are {}", list(PARAMETERS, "and"))]
    UnknownParameter,
    #[error("expected postgres://USER:PASSWORD@HOST:PORT/DATABASE, with special characters percent-encoded")]
    Malformed,
    #[error("the URL must name exactly one host")]
    NotOneHost,
    #[error("sslmode must be verify-full or disable: TLS is never optional or unchecked")]
    SslMode,
    #[error("cannot load the CA certificates: {0}")]
    Certificates(#[source] Box<dyn std::error::Error>),
}

impl Server {
    /// A relative `sslrootcert` starts at `base`.
    pub(in crate::capability::sql) fn from_url(url: &str, base: &Path) -> Result<Self, UrlError> {
        let (address, parameters) = url.split_once('?').unwrap_or((url, ""));
        // The driver ends the password at the first `@`, wherever it is, and would look up the rest as a host.
        let (credentials, rest) = address.split_once('@').unwrap_or_default();
        if rest.contains('@') || credentials.split(':').nth(1).is_some_and(|user| user.matches('/').count() > 2) {
            return Err(UrlError::AtSign);
        }
        let (mut mode, mut roots, mut for_driver) = (None, None, Vec::new());
        for pair in parameters.split('&') {
            match url::form_urlencoded::parse(pair.as_bytes()).next() {
                None => {}
                Some((key, value)) if key == "sslmode" => mode = Some(value),
                Some((key, value)) if key == "sslrootcert" => {
                    roots = (value != "system").then(|| toolcell_core::config::locate(base, &*value))
                }
                Some((key, _)) if PARAMETERS.contains(&&*key) => for_driver.push(pair.replace('@', "%40")),
                Some(_) => return Err(UrlError::UnknownParameter),
            }
        }
        let mut config: Config =
            format!("{address}?{}", for_driver.join("&")).parse().map_err(|_| UrlError::Malformed)?;
        let [host] = config.get_hosts() else { return Err(UrlError::NotOneHost) };
        let (host, port) = (host.clone(), config.get_ports().last().copied().unwrap_or(5432));

        let encrypted = match mode.as_deref() {
            None => roots.is_some() || !is_local(&host),
            Some("disable") => false,
            Some("require" | "verify-ca" | "verify-full") => true,
            Some(_) => return Err(UrlError::SslMode),
        };
        config.ssl_mode(if encrypted { SslMode::Require } else { SslMode::Disable });
        if config.get_application_name().is_none() {
            config.application_name("toolcell");
        }
        let names_must_match = !matches!(mode.as_deref(), Some("require" | "verify-ca"));
        let tls = tls::config(encrypted, roots.as_deref(), names_must_match).map_err(UrlError::Certificates)?;
        Ok(Self { config, host, port, tls: MakeRustlsConnect::new(tls), roots, warn_of_superuser: Once::new() })
    }
}

fn is_local(host: &Host) -> bool {
    match host {
        Host::Tcp(name) => name == "localhost" || name.parse().is_ok_and(|address: IpAddr| address.is_loopback()),
        #[cfg(unix)]
        Host::Unix(_) => true,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mode(url: &str) -> Result<SslMode, String> {
        Server::from_url(url, Path::new(""))
            .map(|server| server.config.get_ssl_mode())
            .map_err(|error| error.to_string())
    }

    #[test]
    fn only_a_local_server_goes_without_tls_unasked() {
        assert_eq!(mode("postgres://tools@127.0.0.1/shop"), Ok(SslMode::Disable));
        assert_eq!(mode("postgres://tools@localhost/shop?sslmode=verify-full"), Ok(SslMode::Require));
        assert_eq!(mode("postgres://tools@db.invalid/shop"), Ok(SslMode::Require));
        assert_eq!(mode("postgres://tools@db.invalid/shop?sslmode=disable"), Ok(SslMode::Disable));
    }

    #[test]
    fn an_at_sign_in_a_parameter_is_part_of_its_value() {
        let server = Server::from_url("postgres://localhost/shop?user=tools&password=a@b", Path::new("")).unwrap();
        assert_eq!((server.host, server.config.get_password()), (Host::Tcp("localhost".into()), Some(&b"a@b"[..])));
    }

    #[test]
    fn a_url_that_cannot_hold_is_refused_without_quoting_it() {
        for rest in [
            "@localhost/?sslmode=prefer",
            "?x@localhost/",
            "@localhost:x/",
            "@a.invalid,b.invalid/",
            "@x@localhost/",
            "@x/y@localhost/",
            "@x?y@localhost/",
        ] {
            let message = mode(&format!("postgres://tools:hunter2{rest}")).unwrap_err();
            assert!(!message.contains("hunter2"), "{message}");
        }
    }
}
