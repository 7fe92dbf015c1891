"""Puts the default transports of `httpx`, and of its fork `httpx2`, on `wasi:http`."""

import contextlib
from collections.abc import AsyncIterator, Iterator
from typing import Any

from . import waiting
from .exchange import DEFAULT_PORTS, Exchange, unsupported

UNSUPPORTED = {"cert": "a client certificate", "proxy": "a proxy of its own", "uds": "a Unix socket"}


def adapt(httpx: Any) -> None:
    @contextlib.contextmanager
    def translating(exchange: Exchange, failure: type[Exception]) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            exchange.close()
            if not isinstance(error, OSError):
                raise
            raise (httpx.ReadTimeout if isinstance(error, TimeoutError) else failure)(
                str(error) or "timed out"
            ) from error

    class Body(httpx.SyncByteStream, httpx.AsyncByteStream):  # type: ignore[misc]
        def __init__(self, request: Any) -> None:
            url = request.url
            if url.scheme not in DEFAULT_PORTS:
                raise httpx.UnsupportedProtocol("The request's URL must start with http:// or https://.")
            self.exchange = Exchange(request.method, url.scheme, url.netloc.decode(), url.raw_path.decode())
            self.timeout = request.extensions.get("timeout", {}).get("read")
            self.request_headers = [(name.decode(), value) for name, value in request.headers.raw]

        def __iter__(self) -> Iterator[bytes]:
            with translating(self.exchange, httpx.ReadError):
                while piece := waiting.run(self.exchange.read(), self.timeout):
                    yield piece

        async def __aiter__(self) -> AsyncIterator[bytes]:
            with translating(self.exchange, httpx.ReadError):
                while piece := await waiting.run_async(self.exchange.read(), self.timeout):
                    yield piece

        def close(self) -> None:
            self.exchange.close()

        async def aclose(self) -> None:
            self.exchange.close()

        def response(self) -> Any:
            headers = [(name.encode(), value) for name, value in self.exchange.headers]
            return httpx.Response(self.exchange.status, headers=headers, stream=self)

    def start(_transport: object, *_: object, **options: object) -> None:
        for name, what in UNSUPPORTED.items():
            if options.get(name):
                raise unsupported(what)

    def handle_request(_transport: object, request: Any) -> Any:
        body, content = Body(request), b"".join(request.stream)
        with translating(body.exchange, httpx.ConnectError):
            waiting.run(body.exchange.send(body.request_headers, content), body.timeout)
        return body.response()

    async def handle_async_request(_transport: object, request: Any) -> Any:
        body, content = Body(request), b"".join([piece async for piece in request.stream])
        with translating(body.exchange, httpx.ConnectError):
            await waiting.run_async(body.exchange.send(body.request_headers, content), body.timeout)
        return body.response()

    for transport, handle in [(httpx.HTTPTransport, handle_request), (httpx.AsyncHTTPTransport, handle_async_request)]:
        transport.__init__ = start
        setattr(transport, handle.__name__, handle)
        # With no pool to open or close, the base class's methods do.
        for name in {"__enter__", "__exit__", "close", "__aenter__", "__aexit__", "aclose"} & vars(transport).keys():
            delattr(transport, name)
