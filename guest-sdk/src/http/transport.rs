//! One request and its response, over `wasi:http`.

use wasip2::{
    http::{
        outgoing_handler,
        types::{ErrorCode, Fields, IncomingResponse, Method, OutgoingBody, OutgoingRequest, Scheme, http_error_code},
    },
    io::streams::StreamError,
};

use super::{Parts, Response, after_sending};
use crate::{Result, ToolError};

/// The most that WASI takes in one blocking write.
const WRITE_BYTES: usize = 4096;
const READ_BYTES: u64 = 64 * 1024;

pub(super) fn exchange(parts: &Parts) -> Result<Response> {
    let request = outgoing(parts)?;
    let response = send(request, &parts.body).and_then(|incoming| {
        let (status, headers) = (incoming.status(), incoming.headers().entries());
        Ok(Response {
            url: parts.url.clone(),
            status,
            headers,
            body: read(&incoming)?,
            is_idempotent: parts.is_idempotent,
        })
    });
    response.map_err(|code| explain(&code, parts))
}

fn outgoing(parts: &Parts) -> Result<OutgoingRequest> {
    let headers = Fields::new();
    for (name, value) in &parts.headers {
        headers.append(name, value.as_bytes()).map_err(|_| format!("The header {name:?} is invalid or reserved."))?;
    }
    if !parts.body.is_empty() || matches!(parts.method.as_str(), "POST" | "PUT" | "PATCH") {
        headers.set("content-length", &[parts.body.len().to_string().into()])?;
    }
    let method = match parts.method.as_str() {
        "GET" => Method::Get,
        "HEAD" => Method::Head,
        "POST" => Method::Post,
        "PUT" => Method::Put,
        "PATCH" => Method::Patch,
        "DELETE" => Method::Delete,
        "OPTIONS" => Method::Options,
        other => Method::Other(other.into()),
    };
    let request = OutgoingRequest::new(headers);
    request
        .set_method(&method)
        .and(request.set_scheme(Some(if parts.url.https { &Scheme::Https } else { &Scheme::Http })))
        .and(request.set_authority(Some(&parts.url.authority)))
        .and(request.set_path_with_query(Some(&parts.url.target)))
        .map_err(|()| format!("{} to {} is not a valid request.", parts.method, parts.url.origin()))?;
    Ok(request)
}

fn send(request: OutgoingRequest, bytes: &[u8]) -> Result<IncomingResponse, ErrorCode> {
    let body = request.body().map_err(taken)?;
    let pending = outgoing_handler::handle(request, None)?;
    let stream = body.write().map_err(taken)?;
    // A write fails when the request was refused or answered early, and then the response tells why.
    let written = bytes.chunks(WRITE_BYTES).try_for_each(|chunk| stream.blocking_write_and_flush(chunk));
    drop(stream);
    if written.is_ok() {
        OutgoingBody::finish(body, None)?;
    } else {
        drop(body);
    }
    pending.subscribe().block();
    pending.get().ok_or(()).flatten().map_err(taken)?
}

fn read(response: &IncomingResponse) -> Result<Vec<u8>, ErrorCode> {
    let body = response.consume().map_err(taken)?;
    let stream = body.stream().map_err(taken)?;
    let mut bytes = Vec::new();
    loop {
        match stream.blocking_read(READ_BYTES) {
            Ok(chunk) => bytes.extend(chunk),
            Err(StreamError::Closed) => return Ok(bytes),
            Err(StreamError::LastOperationFailed(error)) => {
                return Err(http_error_code(&error).unwrap_or(ErrorCode::HttpResponseIncomplete));
            }
        }
    }
}

/// WASI hands out a body, a stream or a response only once, and this file asks only once.
fn taken((): ()) -> ErrorCode {
    ErrorCode::InternalError(None)
}

fn explain(code: &ErrorCode, parts: &Parts) -> ToolError {
    use ErrorCode::*;
    let request = format!("The {} request to {}", parts.method, parts.url.origin());
    let failed = |why: &str| ToolError::new(format!("{request} failed: {why}."));
    match code {
        HttpRequestDenied | DestinationIpProhibited => {
            ToolError::new(format!("{request} is not allowed.")).with_kind("denied")
        }
        HttpRequestBodySize(_) => failed("its body is too large"),
        HttpResponseBodySize(_) => failed("the response is too large"),
        HttpResponseContentCoding(_) => failed("the response is compressed"),
        HttpProtocolError => failed("the response is not valid HTTP, or has too many headers"),
        DnsError(_) | DestinationNotFound => failed("the host was not found"),
        TlsCertificateError | TlsProtocolError | TlsAlertReceived(_) => failed("no secure connection could be made"),
        ConnectionRefused | DestinationUnavailable | DestinationIpUnroutable => {
            failed("the server could not be reached").retryable()
        }
        ConnectionTerminated => after_sending(failed("the connection broke"), parts.is_idempotent),
        // Wasmtime gives no code for a failure within a body, so damaged gzip ends here too.
        HttpResponseIncomplete => {
            after_sending(failed("the connection broke, or the response is damaged"), parts.is_idempotent)
        }
        DnsTimeout => failed("it timed out").retryable(),
        ConnectionTimeout | ConnectionReadTimeout | ConnectionWriteTimeout | HttpResponseTimeout => {
            after_sending(failed("it timed out"), parts.is_idempotent)
        }
        InternalError(Some(why)) => failed(why),
        other => failed(&other.to_string()),
    }
}
