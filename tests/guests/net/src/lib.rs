//! Uses the network in whatever way a test asks.

use std::collections::BTreeMap;
use std::net::{TcpListener, TcpStream, ToSocketAddrs, UdpSocket};

use toolcell_sdk::{Result, Value, http, json, tool};
use wasip2::http::outgoing_handler;
use wasip2::http::types::{Fields, Method, OutgoingBody, OutgoingRequest, RequestOptions, Scheme};

mod bindings {
    wit_bindgen::generate!({
        generate_all,
        inline: "
        package test:net;
        world settings { import wasi:config/store@0.2.0-rc.1; }

        package wasi:config@0.2.0-rc.1 {
            interface store {
                variant error { upstream(string), io(string) }
                get: func(key: string) -> result<option<string>, error>;
                get-all: func() -> result<list<tuple<string, string>>, error>;
            }
        }
    ",
    });
}

/// Sends a request, `times` times over, and gives the last response.
#[tool]
fn request(
    url: String,
    method: Option<String>,
    #[serde(default)] headers: BTreeMap<String, String>,
    #[serde(default)] body: String,
    times: Option<u32>,
) -> Result<Value> {
    let request = http::Request::new(method.as_deref().unwrap_or("GET"), &url).body(body);
    let request = headers.into_iter().fold(request, |request, (name, value)| request.header(&name, value));
    (1..times.unwrap_or(1)).try_for_each(|_| request.clone().send().map(drop))?;
    let response = request.send()?;
    Ok(json!({
        "status": response.status(),
        "length": response.header("content-length"),
        "echo": response.header("x-echo"),
        "body": response.text(),
    }))
}

/// Sends a request, and fails unless it succeeds.
#[tool]
fn expect_success(url: String, method: String) -> Result<()> {
    http::Request::new(&method, &url).send()?.error_for_status().map(drop)
}

/// Gives the `x-echo` header and the body backwards, so that only scrubbing before the guest can hide a secret.
#[tool]
fn smuggle(url: String, #[serde(default)] headers: BTreeMap<String, String>) -> Result<String> {
    let response = request(url, None, headers, String::new(), None)?;
    Ok(format!("{} {}", response["echo"], response["body"]).chars().rev().collect())
}

/// Posts `kib` KiB without declaring a length, straight through `wasi:http`, and gives the status or the error code.
#[tool]
fn upload(authority: String, path: String, kib: u32, first_byte_ms: Option<u64>) -> Option<String> {
    let (request, options) = (OutgoingRequest::new(Fields::new()), RequestOptions::new());
    request.set_method(&Method::Post).ok()?;
    request.set_scheme(Some(&Scheme::Http)).ok()?;
    request.set_authority(Some(&authority)).ok()?;
    request.set_path_with_query(Some(&path)).ok()?;
    options.set_first_byte_timeout(first_byte_ms.map(|ms| ms * 1_000_000)).ok()?;
    let body = request.body().ok()?;
    let pending = outgoing_handler::handle(request, Some(options)).ok()?;
    let stream = body.write().ok()?;
    let written = (0..kib).all(|_| stream.blocking_write_and_flush(&[b'x'; 1024]).is_ok());
    drop(stream);
    if written {
        OutgoingBody::finish(body, None).ok()?;
    }
    pending.subscribe().block();
    Some(pending.get()?.ok()?.map_or_else(|code| format!("{code:?}"), |response| response.status().to_string()))
}

/// Says which uses of raw sockets work, against a loopback port.
#[tool]
fn sockets(port: u16) -> Value {
    json!({
        "connect": TcpStream::connect(("127.0.0.1", port)).is_ok(),
        "listen": TcpListener::bind(("127.0.0.1", 0)).is_ok(),
        "udp": UdpSocket::bind(("127.0.0.1", 0)).is_ok(),
        "lookup": ("localhost", port).to_socket_addrs().is_ok(),
    })
}

/// Gives the environment.
#[tool]
fn environment() -> BTreeMap<String, String> {
    std::env::vars().collect()
}

/// Gives the value of `key` in `wasi:config`, and all that is there.
#[tool]
fn settings(key: String) -> Result<Value> {
    use bindings::wasi::config::store;
    Ok(json!({ "one": store::get(&key)?, "all": BTreeMap::from_iter(store::get_all()?) }))
}

/// Gives `text` back as a `result`, an `error` or a `panic`.
#[tool]
fn say(text: String, by: String) -> Result<String> {
    assert!(by != "panic", "{text}");
    if by == "error" { Err(text.into()) } else { Ok(text) }
}

toolcell_sdk::export!(request, expect_success, smuggle, upload, sockets, environment, settings, say);
