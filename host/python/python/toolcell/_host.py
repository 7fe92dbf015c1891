"""The host."""

from __future__ import annotations

import asyncio
import contextlib
import inspect
import os
import sys
from collections.abc import AsyncGenerator, Callable, Generator, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypedDict

from . import _bedrock, _child, _running, _toolcell
from ._functions import Function
from ._json import decode, encode, encode_call, encode_reply
from ._running import Running
from ._types import (
    Approver,
    Arguments,
    AsyncPicker,
    CallOptions,
    Done,
    Format,
    Path,
    Picker,
    ToolEvent,
    ToolResult,
    ToolSpec,
    Violation,
    event_from,
)

if TYPE_CHECKING:
    from typing_extensions import Unpack


class HostOptions(TypedDict, total=False):
    """The keywords of `Host`."""

    functions: Iterable[Function | Callable[..., Any]]
    """Python tools. A bare function goes through `Function.of`."""
    approver: Approver | None
    """Without one, a call that needs approval is denied."""
    watch: bool
    """Reloads the tools and the config when their files change."""
    strict: bool
    """Raises `ConfigError` if a file cannot be loaded, where otherwise it would be logged and left out."""
    cache_dir: Path | None
    """Holds compiled code, in place of `TOOLCELL_CACHE_DIR` or the user's cache directory."""


class ServeOptions(TypedDict, total=False):
    """The keywords of `Host.serve`."""

    caller: str
    """Who the client on stdio is. Over HTTP, each request's token names its caller."""
    allow_hosts: Sequence[str]
    """Names to accept in the `Host` header, beside loopback names."""
    allow_origins: Sequence[str]
    """The origins of web pages that may send requests."""
    elicitation: bool
    """Whether a client may approve its own calls by asking its user. By default, only if the host has no approver."""


class Host:
    """Loads tools and runs calls. Any number of threads and tasks may share one.

    `tools` is a directory of `.wasm` files and `config` is a `toolcell.toml`; neither is looked for unless it is
    given. `HostOptions` describes the rest. A host that cannot be built raises `ConfigError`.

    A method that runs tools releases the GIL, stops them on Ctrl-C, and takes the `CallOptions`. Its asyncio twin has
    an `a` before its name, and stops them when its task is cancelled.
    """

    def __init__(self, tools: Path | None = None, config: Path | None = None, **options: Unpack[HostOptions]) -> None:
        self._open(tools, config, **options).result()

    @classmethod
    async def aopen(cls, tools: Path | None = None, config: Path | None = None, **options: Unpack[HostOptions]) -> Host:
        """Builds a host without blocking the event loop while its tools compile."""
        host = cls.__new__(cls)
        await host._open(tools, config, **options).aresult()
        return host

    def close(self) -> None:
        """Stops watching files and frees the host once its running calls end. So does leaving a `with` block."""
        self._host.close()

    def __enter__(self) -> Host:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def tools(self, *, caller: str | None = None) -> list[ToolSpec]:
        """The tools that `caller` may use, sorted by name."""
        return [ToolSpec(**spec) for spec in decode(self._host.tools(caller))]

    def load_errors(self) -> list[str]:
        """A line for each file that could not be loaded, with the cause and what to do."""
        return self._host.load_errors()

    def definitions(self, format: Format, *, caller: str | None = None, strict_schemas: bool = False) -> Any:
        """The value for a request's `tools`: a list, or text for `prompt`.

        `strict_schemas` asks the provider to hold the model to the schemas. `ValueError` says that it cannot, or that
        there are more tools than it takes.
        """
        return decode(self._host.definitions(format, caller, strict_schemas))

    async def adefinitions(self, format: Format, *, caller: str | None = None, strict_schemas: bool = False) -> Any:
        """Like `definitions`, off the event loop."""
        return await asyncio.to_thread(self.definitions, format, caller=caller, strict_schemas=strict_schemas)

    def validate(self, name: str, arguments: Arguments = None, *, caller: str | None = None) -> list[Violation]:
        """Every fault in a call, as it is. Nothing is repaired or run."""
        return [Violation(**each) for each in decode(self._host.validate(encode_call(name, arguments), caller))]

    def call(self, name: str, arguments: Arguments = None, **options: Unpack[CallOptions]) -> ToolResult:
        """Runs one tool. Whatever goes wrong is in the result, and is not raised."""
        return ToolResult(self._start(self._host.call, (encode_call(name, arguments),), **options).result())

    async def acall(self, name: str, arguments: Arguments = None, **options: Unpack[CallOptions]) -> ToolResult:
        """Like `call`."""
        return ToolResult(await self._start(self._host.call, (encode_call(name, arguments),), **options).eager_result())

    def answer(self, format: Format, reply: Any, *, with_turn: bool = False, **options: Unpack[CallOptions]) -> Any:
        """Runs the calls in a model's reply, and gives the list of messages that answer them.

        A call that can change something runs alone, in its place in the turn. All others run side by side.

        `reply` is a response or just its message, as a dict or as the vendor library's own object; one of another
        shape raises `ValueError`. `with_turn` puts the model's own message first. For `prompt`, both are text.
        """
        messages = self._start(self._host.answer, (format, encode_reply(reply), with_turn), **options).result()
        return _bedrock.with_bytes(messages) if format == "bedrock" else messages

    async def aanswer(
        self, format: Format, reply: Any, *, with_turn: bool = False, **options: Unpack[CallOptions]
    ) -> Any:
        """Like `answer`."""
        messages = await self._start(self._host.answer, (format, encode_reply(reply), with_turn), **options).aresult()
        return _bedrock.with_bytes(messages) if format == "bedrock" else messages

    def stream(
        self, name: str, arguments: Arguments = None, **options: Unpack[CallOptions]
    ) -> Generator[ToolEvent, None, None]:
        """Runs one tool and yields its events, of which `Done` is the last.

        Reading slowly slows the tool, and closing the generator stops it.
        """
        with self._start(self._host.stream, (encode_call(name, arguments),), **options) as running:
            while not isinstance(event := event_from(running.next()), Done):
                yield event
        yield event

    async def astream(
        self, name: str, arguments: Arguments = None, **options: Unpack[CallOptions]
    ) -> AsyncGenerator[ToolEvent, None]:
        """Like `stream`."""
        with self._start(self._host.stream, (encode_call(name, arguments),), **options) as running:
            while not isinstance(event := event_from(await running.anext()), Done):
                yield event
        yield event

    def chain(self, name: str, arguments: Arguments, then: Picker, **options: Unpack[CallOptions]) -> ToolResult:
        """Runs a tool, then each `(name, arguments)` that `then` picks from the last result, until it gives `None`.

        The steps share one budget, and the first error ends them. The result is structured as `{steps, final_result}`.
        """
        with self._start(self._host.chain, (encode_call(name, arguments),), **options) as running:
            while isinstance(value := running.next(), _running.Step):
                value.go_on(then(value.result))
        return ToolResult(value)

    async def achain(
        self, name: str, arguments: Arguments, then: Picker | AsyncPicker, **options: Unpack[CallOptions]
    ) -> ToolResult:
        """Like `chain`, and `then` may be async."""
        with self._start(self._host.chain, (encode_call(name, arguments),), **options) as running:
            while isinstance(value := await running.anext(), _running.Step):
                picked = then(value.result)
                value.go_on(await picked if inspect.isawaitable(picked) else picked)
        return ToolResult(value)

    def serve(self, http: int | str | None = None, **options: Unpack[ServeOptions]) -> None:
        """Serves the tools over MCP until Ctrl-C, `close`, or the end of stdin. Running calls then finish.

        It uses stdio, unless `http` is a port on 127.0.0.1 or `"HOST:PORT"`. That also serves the JSON API.
        """
        with contextlib.suppress(KeyboardInterrupt):
            asyncio.run(self.aserve(http, **options))

    async def aserve(self, http: int | str | None = None, **options: Unpack[ServeOptions]) -> None:
        """Like `serve`, until its task is cancelled."""
        if unknown := options.keys() - ServeOptions.__optional_keys__:
            raise TypeError(f"serve() got an unexpected keyword argument {min(unknown)!r}")
        if http is not None and options.get("caller") is not None:
            raise ValueError("caller is for stdio; over HTTP, each request's token names its caller")
        address = f"127.0.0.1:{http}" if str(http).isdigit() else http
        defaults = {"caller": None, "allow_hosts": (), "allow_origins": (), "elicitation": self._approver is None}
        job = self._host.serve({**defaults, **options, "address": address})
        # On stdio, what a Python tool prints must not reach the client.
        printed = contextlib.redirect_stdout(sys.stderr) if http is None else contextlib.nullcontext()
        with Running(job, self._functions, self._approver) as running, printed:
            serving = asyncio.ensure_future(running.anext())
            try:
                await asyncio.shield(serving)
            except asyncio.CancelledError:
                self._host.stop_serving()
                await serving
                raise

    def _open(
        self,
        tools: Path | None,
        config: Path | None,
        *,
        functions: Iterable[Function | Callable[..., Any]] = (),
        approver: Approver | None = None,
        watch: bool = False,
        strict: bool = False,
        cache_dir: Path | None = None,
    ) -> Running:
        natives = [each if isinstance(each, Function) else Function.of(each) for each in functions]
        self._functions = {each.spec.name: each for each in natives}
        self._approver = approver
        self._host = _toolcell.Host()
        _running.start()

        # Absolute, so that a later `chdir` moves nothing.
        paths = {"tools": tools, "config": config, "cache_dir": cache_dir}
        options: dict[str, Any] = {key: path if path is None else os.path.abspath(path) for key, path in paths.items()}
        options.update(functions=encode([each.spec for each in natives]), watch=watch, strict=strict)
        options.update(child=_child.command(), has_approver=approver is not None)
        return Running(self._host.open(options), {}, None)

    def _start(
        self,
        method: Callable[..., _toolcell.Job],
        arguments: tuple[object, ...],
        *,
        caller: str | None = None,
        limits: object = None,
        approver: Approver | None = None,
        secrets: Mapping[str, str] | None = None,
    ) -> Running:
        approver = approver or self._approver
        terms = (
            caller,
            encode(limits) if limits else None,
            approver is not None,
            list(secrets.items()) if secrets else None,
        )
        return Running(method(*arguments, terms), self._functions, approver)
