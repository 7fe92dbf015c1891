"""One request and its response, over `wasi:http`."""

import re
from collections.abc import Iterable
from typing import Any

from componentize_py_types import Err
from wit_world.imports import outgoing_handler, streams
from wit_world.imports import wasi_http_types as wasi

from .waiting import Operation

READ_BYTES = 64 * 1024
# These are about one connection, which is the host's.
CONNECTION_HEADERS = {"connection", "content-length", "host", "keep-alive", "proxy-connection", "transfer-encoding"}
DEFAULT_PORTS = {"http": ":80", "https": ":443"}
REASONS = {
    "HttpRequestDenied": "it is not allowed",
    "DestinationIpProhibited": "it is not allowed",
    "HttpRequestBodySize": "its body is too large",
    "HttpResponseBodySize": "the response is too large",
    "DnsError": "the host was not found",
}

# WASI ends the call if a resource is dropped before its child, and the garbage collector keeps to no order.
UNCLOSED: set["Exchange"] = set()


def unsupported(what: str) -> NotImplementedError:
    return NotImplementedError(f"a tool cannot use {what}, since the host makes its connections")


class Exchange:
    def __init__(self, method: str, scheme: str, authority: str, target: str) -> None:
        self.method, self.scheme, self.target = method.upper(), scheme, target
        self.authority = authority.removesuffix(DEFAULT_PORTS[scheme])
        self.status = 0
        self.headers: list[tuple[str, bytes]] = []
        self._resources: list[Any] = []
        self._stream: Any = None

    def send(self, headers: Iterable[tuple[str, bytes]], body: bytes) -> Operation[None]:
        """Ends when `status` and `headers` are known."""
        UNCLOSED.add(self)
        try:
            request = self._request(headers, len(body))
            outgoing = self._keep(request.body())
            pending = self._keep(outgoing_handler.handle(request, None))
            is_written = yield from _write(outgoing, body)
            self._resources.remove(outgoing)
            if is_written:
                wasi.OutgoingBody.finish(outgoing, None)
            else:
                # The request was refused or answered early, and the response tells which.
                outgoing.__exit__(None, None, None)
            while (answer := pending.get()) is None:
                yield pending
            if isinstance(answer.value, Err):
                raise answer.value
        except Err as error:
            raise self._failure(error.value) from None
        response = self._keep(answer.value.value)
        with response.headers() as fields:
            self.headers = [entry for entry in fields.entries() if entry[0] not in ("connection", "transfer-encoding")]
        self.status = response.status()
        self._stream = self._keep(self._keep(response.consume()).stream())

    def read(self) -> Operation[bytes]:
        """The next piece of the response's body, which is empty at its end."""
        while self._stream is not None:
            try:
                if piece := self._stream.read(READ_BYTES):
                    return bytes(piece)
            except Err as error:
                if isinstance(error.value, streams.StreamError_Closed):
                    break
                code = wasi.http_error_code(error.value.value) or wasi.ErrorCode_HttpResponseIncomplete()
                raise self._failure(code) from None
            yield self._stream
        self.close()
        return b""

    def close(self) -> None:
        self._stream = None
        while self._resources:
            self._resources.pop().__exit__(None, None, None)
        UNCLOSED.discard(self)

    def _keep(self, resource: Any) -> Any:
        self._resources.append(resource)
        return resource

    def _request(self, headers: Iterable[tuple[str, bytes]], length: int) -> Any:
        fields = wasi.Fields()
        for name, value in headers:
            if name.lower() == "host" and not self._is_own_host(value.decode("latin-1")):
                raise unsupported("a Host header that differs from the URL's")
            try:
                if name.lower() not in CONNECTION_HEADERS:
                    fields.append(name, value)
            except Err:
                raise ValueError(f"the header {name!r} is invalid or reserved") from None
        if length or self.method in ("POST", "PUT", "PATCH"):
            fields.append("content-length", str(length).encode())
        request, known = wasi.OutgoingRequest(fields), getattr(wasi, f"Method_{self.method.title()}", None)
        try:
            request.set_method(known() if known else wasi.Method_Other(self.method))
            request.set_scheme(wasi.Scheme_Https() if self.scheme == "https" else wasi.Scheme_Http())
            request.set_authority(self.authority)
            request.set_path_with_query(self.target)
        except Err:
            raise ValueError(f"{self.method} to {self.authority} is not a valid request") from None
        return request

    def _is_own_host(self, host: str) -> bool:
        return host.lower().removesuffix(DEFAULT_PORTS[self.scheme]) == self.authority.lower()

    def _failure(self, code: Any) -> OSError:
        name = type(code).__name__.removeprefix("ErrorCode_")
        reason = REASONS.get(name) or re.sub(r"\B(?=[A-Z])", " ", name).lower()
        kind = TimeoutError if name.endswith("Timeout") else ConnectionError
        return kind(f"the {self.method} request to {self.scheme}://{self.authority} failed: {reason}")


def _write(outgoing: Any, body: bytes) -> Operation[bool]:
    with outgoing.write() as stream:
        try:
            sent = 0
            while sent < len(body):
                if room := stream.check_write():
                    stream.write(body[sent : sent + room])
                    sent += room
                else:
                    yield stream
            stream.flush()
            while body and not stream.check_write():
                yield stream
        except Err:
            return False
    return True
