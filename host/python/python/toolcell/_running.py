"""Drives a job in Rust from a thread or an event loop, and runs the Python code that it asks for.

Rust never calls Python. It sends messages and Python fetches them, so no Rust thread waits for the GIL or enters an
interpreter that is shutting down.
"""

from __future__ import annotations

import asyncio
import atexit
import contextlib
import contextvars
import dataclasses
import inspect
import logging
import threading
import time
from collections.abc import Awaitable, Callable, Iterator, Mapping
from typing import Any

from . import _toolcell
from ._functions import Function
from ._json import decode, encode, encode_call
from ._types import ApprovalRequest, Approver, Arguments, ToolError, ToolResult

logger = logging.getLogger("toolcell")

_YIELD_EVERY = 0.001


class _NextYield(threading.local):
    """When calls that never wait must next let this thread's other tasks run."""

    due = 0.0


_next_yield = _NextYield()


class Running:
    """One job. Leaving the `with` block stops whatever is left of it."""

    __slots__ = ("_approver", "_functions", "_job", "_tasks")

    def __init__(self, job: _toolcell.Job, functions: Mapping[str, Function], approver: Approver | None) -> None:
        self._job = job
        self._functions = functions
        self._approver = approver
        self._tasks: set[asyncio.Task[None]] = set()

    def __enter__(self) -> Running:
        return self

    def __exit__(self, *_: object) -> None:
        self._job.cancel()
        for task in self._tasks:
            task.cancel()

    def result(self) -> Any:
        with self:
            return self.next()

    async def aresult(self) -> Any:
        with self:
            return await self.anext()

    async def eager_result(self) -> Any:
        """Like `aresult`, for a job that may end at once: a trip to another thread costs more than a short call."""
        if time.monotonic() > _next_yield.due:
            await asyncio.sleep(0)
            _next_yield.due = time.monotonic() + _YIELD_EVERY
        text = self._job.try_here()
        return await self.aresult() if text is None else decode(text)

    def next(self) -> Any:
        """Blocks until the job's next value."""
        while True:
            kind, text, reply = self._job.wait()
            if reply is None:
                return decode(text)
            if kind == "step":
                return Step(ToolResult(decode(text)), reply)
            request = self._request(kind, decode(text), reply)
            if kind == "approval":
                request.serve()  # On this thread, so that prompts come one at a time and Ctrl-C reaches them.
            else:
                request.serve_on_a_thread()

    async def anext(self) -> Any:
        """Awaits the job's next value."""
        loop, ready = asyncio.get_running_loop(), asyncio.Event()

        def wake() -> None:
            with contextlib.suppress(RuntimeError):  # The loop has closed.
                loop.call_soon_threadsafe(ready.set)

        while True:
            while (message := self._job.poll(wake)) is None:
                await ready.wait()
                ready.clear()
            kind, text, reply = message
            if reply is None:
                return decode(text)
            if kind == "step":
                return Step(ToolResult(decode(text)), reply)
            task = loop.create_task(self._request(kind, decode(text), reply).aserve())
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)

    def _request(self, kind: str, body: Any, reply: _toolcell.Reply) -> Request:
        if kind == "approval" and self._approver is not None:
            return Request(self._approver, ApprovalRequest(**body), reply)
        return Request(self._functions[body["tool"]].run, body["arguments"], reply)


@dataclasses.dataclass
class Step:
    """A chain waits to be told what follows `result`."""

    result: ToolResult
    reply: _toolcell.Reply

    def go_on(self, call: tuple[str, Arguments] | None) -> None:
        self.reply.succeed(encode(None if call is None else encode_call(*call)))


@dataclasses.dataclass
class Request:
    """Rust waits for the value of `function(argument)`."""

    function: Callable[[Any], Any]
    argument: Any
    reply: _toolcell.Reply

    def serve(self, loop: asyncio.AbstractEventLoop | None = None) -> None:
        """Calls the function here. Anything that it gives to await runs on `loop`, or else on a new one."""
        with self._reporting_failure():
            value = self.function(self.argument)
            if not inspect.isawaitable(value):
                self.reply.succeed(encode(value))
            elif loop:
                asyncio.run_coroutine_threadsafe(self._settle(value), loop)
            else:
                asyncio.run(self._settle(value))

    def serve_on_a_thread(self, loop: asyncio.AbstractEventLoop | None = None) -> None:
        # A function cannot be stopped, so one that outlives its deadline must hold up neither a pool nor the exit.
        threading.Thread(target=contextvars.copy_context().run, args=(self.serve, loop), daemon=True).start()

    async def aserve(self) -> None:
        if inspect.iscoroutinefunction(self.function):
            await self._settle(self.function(self.argument))
        else:
            self.serve_on_a_thread(asyncio.get_running_loop())

    async def _settle(self, value: Awaitable[Any]) -> None:
        with self._reporting_failure():
            self.reply.succeed(encode(await value))

    @contextlib.contextmanager
    def _reporting_failure(self) -> Iterator[None]:
        try:
            # Nested, so that an error of an unknown kind is reported like any other mistake.
            try:
                yield
            except ToolError as error:
                self.reply.fail(encode(error))
        except Exception as error:
            logger.warning("a Python tool or approver raised an exception", exc_info=error)
            self.reply.fail(encode(ToolError(f"{type(error).__name__}: {error}")))
        except BaseException:
            # Such as `sys.exit()`. The call must not wait out its deadline.
            self.reply.abandon()
            raise


def _deliver_notices() -> None:
    while True:
        notice = _toolcell.next_notice()
        if isinstance(notice, tuple):
            with contextlib.suppress(Exception):  # A faulty log handler must not end the wake-ups.
                logger.log(notice[0], "%s", notice[1])
        else:
            notice()


def _flush_notices() -> None:
    if _courier.is_alive():
        delivered = threading.Event()
        _toolcell.post(delivered.set)
        delivered.wait(1)


_courier = threading.Thread(target=_deliver_notices, name="toolcell", daemon=True)
_starting = threading.Lock()


def start() -> None:
    """Starts the thread that passes on Rust's log lines and wakes event loops."""
    _toolcell.set_log_level(logger.getEffectiveLevel())
    with _starting:
        if _courier.ident is None:
            _courier.start()
            atexit.register(_flush_notices)
