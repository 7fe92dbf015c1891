//! Pooling, TLS and proxies.

use tempfile::NamedTempFile;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, copy_bidirectional};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use toolcell::{Error, ErrorKind};

use super::mock::Mock;
use super::{assert_denied, assert_fails, assert_ok, builder, get, host};

fn saved(text: &str) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    file
}

fn trusting(file: &NamedTempFile) -> String {
    format!("[http]\nca_certificates = ['{}']", file.path().display())
}

#[tokio::test]
async fn calls_share_connections() {
    let mock = Mock::start().await;
    let host = host(&format!("http = ['{}']", mock.url)).await;
    for _ in 0..20 {
        assert_ok(get(&host, &mock.url).await);
    }
    // A call may start just before the last one's connection is back in the pool.
    assert!(mock.connections() <= 10, "{}", mock.connections());
}

#[tokio::test]
async fn a_server_that_is_down_is_worth_another_try() {
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let url = format!("http://{}", socket.local_addr().unwrap());
    let result = get(&host(&format!("http = ['{url}']")).await, url).await;
    assert!(result.error.as_ref().unwrap().retryable);
    assert_fails(result, ErrorKind::ToolError, "could not be reached");
}

#[tokio::test]
async fn a_certificate_needs_a_trusted_authority() {
    let (mock, authority) = Mock::start_tls("127.0.0.1").await;
    let rule = format!("http = ['{}']", mock.url);
    let (_, stranger) = Mock::start_tls("127.0.0.1").await;
    let strangers = saved(&stranger);
    let misplaced_trust = host(&format!("{rule}\n{}", trusting(&strangers))).await;
    assert_fails(get(&misplaced_trust, &mock.url).await, ErrorKind::ToolError, "no secure connection");
    assert!(mock.requests().is_empty());

    // As Notepad would save a bundle.
    let bundle = saved(&format!("\u{feff}{authority}{stranger}").replace('\n', "\r\n"));
    assert_ok(get(&host(&format!("{rule}\n{}", trusting(&bundle))).await, &mock.url).await);
}

#[tokio::test]
async fn a_certificate_must_be_for_the_host() {
    let (mock, authority) = Mock::start_tls("localhost").await;
    let (named, authority) = (mock.url.replace("127.0.0.1", "localhost"), saved(&authority));
    let rules = format!("http = ['{}', {{ url = '{named}', private = true }}]", mock.url);
    let host = host(&format!("{rules}\n{}", trusting(&authority))).await;
    assert_ok(get(&host, named).await);
    assert_fails(get(&host, &mock.url).await, ErrorKind::ToolError, "no secure connection");
}

#[tokio::test]
async fn a_proxy_gets_what_the_rules_allow_and_no_more() {
    let (proxy, server) = (Mock::start().await, Mock::start().await);
    let named = format!("http://localhost:{}", server.port);
    let rules = format!("http = ['{}/v1', '{named}']", server.url);
    let host = host(&format!("{rules}\n[http]\nproxy = 'http://me:pw@localhost:{}'", proxy.port)).await;
    assert_ok(get(&host, server.at("/v1")).await);
    assert_denied(get(&host, server.at("/v2")).await, "/v2");
    assert_denied(get(&host, named).await, "its address is private");
    assert_eq!(proxy.requests(), [format!("GET {}/v1", server.url)]);
    assert_eq!(proxy.last_header("proxy-authorization").unwrap(), "Basic bWU6cHc=");
    assert_eq!(server.connections(), 0);
}

#[tokio::test]
async fn https_goes_through_a_proxy_in_a_tunnel() {
    let (server, authority) = Mock::start_tls("127.0.0.1").await;
    let (proxy, port) = (TcpListener::bind("127.0.0.1:0").await.unwrap(), server.port);
    let settings = format!("proxy = 'http://{}'", proxy.local_addr().unwrap());
    let tunnel = tokio::spawn(async move {
        let mut lines = BufReader::new(proxy.accept().await.unwrap().0).lines();
        let request = lines.next_line().await.unwrap().unwrap();
        while !lines.next_line().await.unwrap().unwrap().is_empty() {}
        let (mut near, mut far) = (lines.into_inner(), TcpStream::connect(("127.0.0.1", port)).await.unwrap());
        near.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await.unwrap();
        tokio::spawn(async move { copy_bidirectional(&mut near, &mut far).await });
        request
    });
    let authority = saved(&authority);
    let host = host(&format!("http = ['{}']\n{}\n{settings}", server.url, trusting(&authority))).await;
    assert_ok(get(&host, &server.url).await);
    assert!(tunnel.is_finished());
    assert_eq!(tunnel.await.unwrap(), format!("CONNECT 127.0.0.1:{port} HTTP/1.1"));
}

#[tokio::test]
async fn settings_that_cannot_work_fail_at_load() {
    let (text, damaged) = (saved("text"), saved("-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n"));
    for (lines, words) in [
        ("[http]\nproxy = 'socks5://me:hunter2@127.0.0.1'".into(), "starts with http://"),
        ("[http]\nproxy = { from_env = 'TOOLCELL_UNSET' }".into(), "TOOLCELL_UNSET is not set"),
        ("[http]\nca_certificates = ['missing.pem']".into(), "missing.pem"),
        (trusting(&text), "no certificate in PEM form"),
        (trusting(&damaged), "damaged"),
        ("\nhttp = ['http://127.0.0.0/8']".into(), "ranges are not supported"),
        ("\nhttp = [{ url = 'http://127.0.0.1', deny = true }]".into(), "unknown key `deny`"),
    ] {
        let error = match toolcell::config::Config::from_toml(&format!("[component.net]\n{lines}"), "toolcell.toml") {
            Err(error) => error,
            Ok(_) => match builder(&lines).build().await {
                Err(Error::Config(error)) => error,
                _ => panic!("{lines} is not a config error"),
            },
        };
        assert!(error.line == Some(3) && error.message.contains(words), "{error}");
        assert!(!error.message.contains("hunter2"), "{error}");
    }
}
