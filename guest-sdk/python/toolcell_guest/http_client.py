"""Puts `http.client` on `wasi:http`, and with it `urllib`, `urllib3` and `requests`. Sockets are refused."""

import errno
import http.client
import io
import socket
from typing import Any, NoReturn

from . import waiting
from .exchange import Exchange, unsupported

LAST_CHUNK = b"0\r\n\r\n"


def install() -> None:
    def refuse(*_: object, **__: object) -> NoReturn:
        raise OSError(errno.ENOTSUP, "a tool has no sockets or name lookups; use requests, httpx or urllib")

    socket.socket.__init__ = refuse  # type: ignore[method-assign]
    for name in ("getaddrinfo", "gethostbyname", "gethostbyname_ex", "gethostbyaddr", "getnameinfo", "socketpair"):
        setattr(socket, name, refuse)
    for connection in (http.client.HTTPConnection, http.client.HTTPSConnection):
        connection.connect = _connect  # type: ignore[assignment, method-assign]


def adapt_urllib3(connections: Any) -> None:
    connections.HTTPConnection.connect = connections.HTTPSConnection.connect = _connect
    connections.HTTPConnection.is_connected = property(lambda connection: connection.sock is not None)
    # The host verifies every certificate.
    connections.HTTPSConnection.is_verified = True


def _connect(connection: Any) -> None:
    if connection._tunnel_host or getattr(connection, "proxy", None):
        raise unsupported("a proxy of its own")
    if getattr(connection, "cert_file", None):
        raise unsupported("a client certificate")
    scheme = "https" if connection.default_port == http.client.HTTPS_PORT else "http"
    host = f"[{connection.host.strip('[]')}]" if ":" in connection.host else connection.host.encode("idna").decode()
    timeout = connection.timeout if isinstance(connection.timeout, int | float) else socket.getdefaulttimeout()
    connection.sock = _Socket(scheme, f"{host}:{connection.port}", timeout)


class _Socket:
    """Takes one request as HTTP/1.1, and gives its response in the same."""

    def __init__(self, scheme: str, authority: str, timeout: float | None) -> None:
        self.scheme, self.authority, self.timeout = scheme, authority, timeout
        self.exchange: Exchange | None = None
        self.headers = http.client.HTTPMessage()
        self.body = io.BytesIO()
        self.response = _Response(timeout)

    def settimeout(self, timeout: float | None) -> None:
        self.timeout = self.response.timeout = timeout

    def sendall(self, data: bytes) -> None:
        """`http.client` sends the whole head at once, and the last chunk by itself."""
        if self.exchange is None:
            head = io.BytesIO(data)
            method, target, _ = head.readline().decode("latin-1").split(" ")
            if not target.startswith("/"):
                raise unsupported("a proxy of its own")
            self.exchange = Exchange(method, self.scheme, self.authority, target)
            self.headers, data = http.client.parse_headers(head), head.read()
        elif not data:
            return
        self.body.write(data)
        if self.headers.get("transfer-encoding", "").lower() != "chunked":
            if self.body.tell() >= int(self.headers.get("content-length", 0)):
                self._send(self.exchange, self.body.getvalue())
        elif data == LAST_CHUNK:
            self.body.seek(0)
            self._send(self.exchange, b"".join(iter(self._chunk, b"")))

    def _chunk(self) -> bytes:
        return self.body.read(int(self.body.readline(), 16) + 2)[:-2]

    def _send(self, exchange: Exchange, body: bytes) -> None:
        # A second sending would repeat what the request does.
        if self.response.exchange is not None:
            raise ValueError("the request's body is longer than its Content-Length")
        self.response.exchange = exchange
        fields = [(name, value.encode("latin-1")) for name, value in self.headers.items()]
        try:
            waiting.run(exchange.send(fields, body), self.timeout)
        except BaseException as error:
            exchange.close()
            # Clients take a timeout for the response's only if it comes while they read.
            if not isinstance(error, TimeoutError):
                raise
            self.response.failure = error
        else:
            start = f"HTTP/1.1 {exchange.status} {http.client.responses.get(exchange.status, '')}".encode()
            lines = [name.encode() + b": " + value for name, value in exchange.headers]
            self.response.unread = b"\r\n".join([start, *lines, b"connection: close", b"", b""])

    def makefile(self, _mode: str) -> io.BufferedReader:
        return io.BufferedReader(self.response)

    def close(self) -> None:
        """The response outlives this, and closes the exchange itself."""


class _Response(io.RawIOBase):
    def __init__(self, timeout: float | None) -> None:
        self.timeout = timeout
        self.exchange: Exchange | None = None
        self.failure: Exception | None = None
        self.unread = b""

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if self.failure or self.exchange is None:
            raise self.failure or ValueError("the request's body is shorter than its Content-Length")
        available = self.unread or waiting.run(self.exchange.read(), self.timeout)
        piece, self.unread = available[: len(buffer)], available[len(buffer) :]
        buffer[: len(piece)] = piece
        return len(piece)

    def close(self) -> None:
        if self.exchange:
            self.exchange.close()
        super().close()
