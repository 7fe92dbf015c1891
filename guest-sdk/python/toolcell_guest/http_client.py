"""Puts `http.client` on `wasi:http`, and with it `urllib`, `urllib3` and `requests`. Sockets are refused."""

import http.client
import io
import socket
from typing import Any, NoReturn

from . import waiting
from .exchange import Exchange, unsupported


def install() -> None:
    def refuse(*_: object, **__: object) -> NoReturn:
        raise OSError("a tool has no sockets or name lookups, only HTTP through requests, httpx or urllib")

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
        self.sent = io.BytesIO()

    def settimeout(self, timeout: float | None) -> None:
        self.timeout = timeout

    def sendall(self, data: bytes) -> None:
        self.sent.write(data)

    def close(self) -> None:
        """The response outlives this, and closes the exchange itself."""

    def makefile(self, _mode: str) -> io.BufferedReader:
        self.sent.seek(0)
        method, target, _ = self.sent.readline().decode("latin-1").split(" ")
        if not target.startswith("/"):
            raise unsupported("a proxy of its own")
        headers = http.client.parse_headers(self.sent)
        is_chunked = headers.get("transfer-encoding", "").lower() == "chunked"
        body = b"".join(iter(self._chunk, b"")) if is_chunked else self.sent.read()
        exchange = Exchange(method, self.scheme, self.authority, target)
        fields = [(name, value.encode("latin-1")) for name, value in headers.items()]
        try:
            waiting.run(exchange.send(fields, body), self.timeout)
        except BaseException:
            exchange.close()
            raise
        return io.BufferedReader(_Response(exchange, self.timeout))

    def _chunk(self) -> bytes:
        return self.sent.read(int(self.sent.readline(), 16) + 2)[:-2]


class _Response(io.RawIOBase):
    def __init__(self, exchange: Exchange, timeout: float | None) -> None:
        self.exchange, self.timeout = exchange, timeout
        start = f"HTTP/1.1 {exchange.status} {http.client.responses.get(exchange.status, '')}".encode()
        fields = [name.encode() + b": " + value for name, value in exchange.headers]
        self.unread = b"\r\n".join([start, *fields, b"connection: close", b"", b""])

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        available = self.unread or waiting.run(self.exchange.read(), self.timeout)
        piece, self.unread = available[: len(buffer)], available[len(buffer) :]
        buffer[: len(piece)] = piece
        return len(piece)

    def close(self) -> None:
        self.exchange.close()
        super().close()
