"""Waits for WASI, in plain code or under asyncio.

An operation is written once, as a generator that yields each stream or future that it must wait for.
"""

import asyncio
import concurrent.futures
import contextlib
from collections.abc import Callable, Generator, Iterator
from typing import Any, TypeVar

from wit_world.imports import monotonic_clock, poll

T = TypeVar("T")
Operation = Generator[Any, None, T]

MAX_NANOSECONDS = 1 << 62


def install() -> None:
    asyncio.events._get_event_loop_policy()._loop_factory = EventLoop  # type: ignore[attr-defined]
    concurrent.futures.ThreadPoolExecutor.submit = _submit  # type: ignore[method-assign]


def _submit(pool: Any, function: Callable[..., T], /, *arguments: Any, **options: Any) -> concurrent.futures.Future[T]:
    """There are no threads, so a pool runs each function at once. `asyncio.to_thread` comes here too."""
    future = concurrent.futures.Future[T]()
    try:
        if not hasattr(pool, "worker"):
            pool.worker = pool._create_worker_context()
            pool.worker.initialize()
        with _outside_the_loop():
            future.set_result(function(*arguments, **options))
    except Exception as error:
        future.set_exception(error)
    return future


@contextlib.contextmanager
def _outside_the_loop() -> Iterator[None]:
    """As on another thread, a function may start a loop of its own."""
    with contextlib.ExitStack() as restore:
        if loop := asyncio._get_running_loop():
            if task := asyncio.current_task():
                asyncio._leave_task(loop, task)
                restore.callback(asyncio._enter_task, loop, task)
            asyncio._set_running_loop(None)
            restore.callback(asyncio._set_running_loop, loop)
        yield


def _ready(pollables: list[Any], timeout: float | None) -> list[int]:
    """Waits until some are ready or the time is up, and gives the places of those that are."""
    if timeout is None:
        return list(poll.poll(pollables))
    with monotonic_clock.subscribe_duration(int(min(max(timeout, 0) * 1e9, MAX_NANOSECONDS))) as timer:
        return [place for place in poll.poll([*pollables, timer]) if place < len(pollables)]


def run(operation: Operation[T], timeout: float | None) -> T:
    """`timeout` is for each wait, as a socket's is."""
    with contextlib.closing(operation):
        while True:
            try:
                source = next(operation)
            except StopIteration as end:
                return end.value  # type: ignore[no-any-return]
            with source.subscribe() as pollable:
                if not _ready([pollable], timeout):
                    raise TimeoutError("timed out")


async def run_async(operation: Operation[T], timeout: float | None) -> T:
    loop = asyncio.get_running_loop()
    if not isinstance(loop, EventLoop):
        raise RuntimeError("HTTP works only on the event loop that asyncio.run makes")
    with contextlib.closing(operation):
        while True:
            try:
                source = next(operation)
            except StopIteration as end:
                return end.value  # type: ignore[no-any-return]
            with source.subscribe() as pollable:
                ready = loop.create_future()
                loop.waiters[ready] = pollable
                try:
                    await asyncio.wait_for(ready, timeout)
                finally:
                    del loop.waiters[ready]


class EventLoop(asyncio.BaseEventLoop):
    """asyncio's own loop, on WASI's `poll` in place of a selector and sockets."""

    def __init__(self) -> None:
        super().__init__()
        self._selector = self
        self.waiters: dict[asyncio.Future[None], Any] = {}

    def select(self, timeout: float | None) -> list[asyncio.Future[None]]:
        futures = [future for future in self.waiters if not future.done()]
        if not futures and timeout is None:
            raise RuntimeError("every task waits for another, so none can go on")
        if not futures and timeout == 0:
            return []
        return [futures[place] for place in _ready([self.waiters[future] for future in futures], timeout)]

    def _process_events(self, ready: list[asyncio.Future[None]]) -> None:
        for future in ready:
            future.set_result(None)

    def _write_to_self(self) -> None:
        """No other thread can need to wake the loop."""

    async def shutdown_default_executor(self, timeout: float | None = None) -> None:
        """It has no threads to wait for."""
