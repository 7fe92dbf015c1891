use std::io;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::sync::Mutex;

use async_trait::async_trait;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpListener;

use super::super::dns::Dns;
use super::*;

/// Both are loopback. The first plays the internet.
const PUBLIC: Ipv4Addr = Ipv4Addr::LOCALHOST;
const PRIVATE: Ipv4Addr = Ipv4Addr::new(127, 0, 0, 2);

/// Gives each of its answers once, in turn, and then knows no name.
struct FickleDns(Mutex<std::vec::IntoIter<Vec<Ipv4Addr>>>);

#[async_trait]
impl Dns for FickleDns {
    async fn look_up(&self, _: &str) -> io::Result<Vec<SocketAddr>> {
        let answer = self.0.lock().unwrap().next().ok_or(io::ErrorKind::NotFound)?;
        Ok(answer.into_iter().map(|address| (address, 0).into()).collect())
    }

    fn is_public(&self, address: IpAddr) -> bool {
        address == PUBLIC
    }
}

fn network(answers: Vec<Vec<Ipv4Addr>>) -> Network {
    let resolver = PublicOnly(Arc::new(FickleDns(Mutex::new(answers.into_iter()))));
    Network { resolver, ..Network::configure(&Config::default()).unwrap() }
}

/// The port of a server that answers one request on each connection.
async fn serve() -> u16 {
    let listener = TcpListener::bind((PUBLIC, 0)).await.unwrap();
    let port = listener.local_addr().unwrap().port();
    tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            let mut lines = BufReader::new(stream).lines();
            while lines.next_line().await.unwrap().is_some_and(|line| !line.is_empty()) {}
            lines.get_mut().write_all(b"HTTP/1.1 204 No Content\r\nconnection: close\r\n\r\n").await.unwrap();
        }
    });
    port
}

async fn get(network: &Network, port: u16) -> Result<u16, Failure> {
    let request = Request::new(http::Method::GET, format!("http://localhost:{port}").parse().unwrap());
    Ok(network.send(request, Reach::Public).await?.status().as_u16())
}

#[tokio::test]
async fn the_address_that_was_checked_is_the_one_dialled() {
    let (network, port) = (network(vec![vec![PUBLIC], vec![PRIVATE], vec![PUBLIC, PRIVATE]]), serve().await);
    // A second lookup for the first request would have got the private address.
    assert!(matches!(get(&network, port).await, Ok(204)));
    assert!(matches!(get(&network, port).await, Err(Failure::Private)));
    assert!(matches!(get(&network, port).await, Err(Failure::Private)));
    assert!(matches!(get(&network, port).await, Err(Failure::Network { code: Error::DnsError { .. }, .. })));
}

#[tokio::test]
async fn a_proxy_gets_every_name_but_those_known_to_be_private() {
    let port = serve().await;
    let proxy = proxy_url(&format!("http://{PUBLIC}:{port}")).ok();
    let network = Network { proxy, ..network(vec![vec![PUBLIC], vec![PRIVATE]]) };
    assert!(matches!(get(&network, port).await, Ok(204)));
    assert!(matches!(get(&network, port).await, Err(Failure::Private)));
    assert!(matches!(get(&network, port).await, Ok(204)));
}

#[tokio::test]
async fn clients_and_roots_wait_until_they_are_needed() {
    let network = network(vec![vec![PUBLIC]]);
    let built = || network.clients.each_ref().map(|clients| clients.each_ref().map(OnceCell::initialized));
    assert_eq!(built(), [[false, false], [false, false]]);
    get(&network, serve().await).await.unwrap();
    assert_eq!(built(), [[false, false], [true, false]]);
}
