//! Looks up names that may only lead to the public internet.

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use async_trait::async_trait;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use toolcell_core::policy::http::is_public;

/// What names stand for. Tests have one of their own, where part of loopback plays the internet.
#[async_trait]
pub(super) trait Dns: Send + Sync {
    async fn look_up(&self, name: &str) -> io::Result<Vec<SocketAddr>>;

    fn is_public(&self, address: IpAddr) -> bool;
}

pub(super) struct SystemDns;

#[async_trait]
impl Dns for SystemDns {
    async fn look_up(&self, name: &str) -> io::Result<Vec<SocketAddr>> {
        Ok(tokio::net::lookup_host((name, 0)).await?.collect())
    }

    fn is_public(&self, address: IpAddr) -> bool {
        is_public(address)
    }
}

#[derive(Debug, thiserror::Error)]
pub(super) enum LookupError {
    #[error("its address is private")]
    Private,
    #[error(transparent)]
    Failed(#[from] io::Error),
}

/// As a client's resolver, it leaves no gap between checking an address and dialling it.
#[derive(Clone)]
pub(super) struct PublicOnly(pub(super) Arc<dyn Dns>);

impl PublicOnly {
    pub(super) async fn look_up(&self, name: &str) -> Result<Vec<SocketAddr>, LookupError> {
        let addresses = self.0.look_up(name).await?;
        let all_public = addresses.iter().all(|address| self.0.is_public(address.ip()));
        if all_public { Ok(addresses) } else { Err(LookupError::Private) }
    }
}

impl Resolve for PublicOnly {
    fn resolve(&self, name: Name) -> Resolving {
        let this = self.clone();
        Box::pin(async move { Ok(Box::new(this.look_up(name.as_str()).await?.into_iter()) as Addrs) })
    }
}
