"""Measures how soon Python and JavaScript guests answer over MCP, and prints each row as a line of JSON. Linux only.

The three guests are plain components whose one function is `echo`: tests/guests/minimal, python-echo and js-echo.
Further Python tools are that guest with a custom section added. To the cache each is a new file, of which only the
interpreter's libraries have been seen, as with a tool from other sources.
"""

import argparse
import fcntl
import json
import os
import shlex
import shutil
import statistics
import sys
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from stdio_peer import Json, Peer, PeerError, start

MIB = 2**20
TOOLS = 10
PAUSE = 0.005
ROUND = 50


def row(work: str, detail: str, value: float, at_most: float) -> Json:
    return {"work": work, "detail": detail, "value": value, "unit": "x", "at_most": at_most}


def echo_tools(peer: Peer, count: int) -> list[str]:
    """A server may put a prefix on the name, or list a toolchain's exports too."""
    while len(names := [name for name in peer.tools(count) if name.endswith("echo")]) < count:
        time.sleep(PAUSE)
    return sorted(names, key=len)[:count]


class Benchmarks:
    def __init__(self, args: argparse.Namespace, work: Path) -> None:
        self.args, self.work, self.cache = args, work, work / "cache"
        self.commands = {"toolcell": f"{shlex.quote(args.toolcell)} serve --tools {{dir}}"}
        if args.wassette:
            self.commands["Wassette"] = (
                f"{shlex.quote(args.wassette)} run --component-dir {{dir}} --disable-builtin-tools"
            )
        os.environ["TOOLCELL_CACHE_DIR"] = str(self.cache)

    def stock(self, guest: Path, variants: range = range(1)) -> Path:
        """A new directory of tools. Wassette keeps its compiled code there."""
        directory = Path(mkdtemp(dir=self.work))
        for variant in variants:
            (directory / f"tool{variant}.wasm").write_bytes(guest.read_bytes() + bytes([0, 2, 0, variant]))
        return directory

    def start(self, name: str, directory: Path) -> AbstractContextManager[Peer]:
        return start(name, self.commands[name], directory)

    def first_answer(self, name: str, directory: Path) -> float:
        began = time.perf_counter()
        with self.start(name, directory) as peer:
            peer.echo(echo_tools(peer, 1)[0], 16)
            return time.perf_counter() - began

    def empty_cache(self) -> None:
        """This also ends an optimiser, which would slow whatever is measured next."""
        shutil.rmtree(self.cache, ignore_errors=True)
        time.sleep(0.5)

    def wait_for_optimiser(self) -> None:
        time.sleep(0.5)
        with (self.cache / "optimiser.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)

    def cold_starts(self) -> Iterator[Json]:
        python, js = self.args.python, self.args.js
        runs = []
        for _ in range(self.args.runs):
            first = self.first_answer("toolcell", self.stock(python))
            # At once, so the first tool's code is still being optimised.
            second = self.first_answer("toolcell", self.stock(python, range(1, 2)))
            self.empty_cache()
            script = self.first_answer("toolcell", self.stock(js))
            self.empty_cache()
            runs.append(
                [first, second, script, *(self.first_answer("Wassette", self.stock(it)) for it in (python, js))]
            )
        first, second, script, their_python, their_script = map(statistics.median, zip(*runs, strict=True))
        for work, ours, theirs, at_most in [
            ("first answer of a Python guest, empty cache", first, their_python, 1 / 3),
            ("first answer of a JavaScript guest, empty cache", script, their_script, 1 / 3),
            ("first answer of a second Python tool", second, their_python, 1 / 10),
        ]:
            yield row(f"{work}, to Wassette", f"{ours:.2f}s, against {theirs:.2f}s", ours / theirs, at_most)

    def footprint(self, guest: Path, count: int) -> tuple[float, float]:
        """The MiB of cache and of resident memory once `count` tools have been called."""
        directory = self.stock(guest, range(count))
        self.first_answer("toolcell", directory)
        self.wait_for_optimiser()
        with self.start("toolcell", directory) as peer:
            for tool in echo_tools(peer, count):
                peer.echo(tool, 16)
            memory = peer.settled_memory()
        return sum(entry.stat().st_size for entry in self.cache.iterdir()) / MIB, memory / MIB

    def sharing(self) -> Iterator[Json]:
        """A tool that shares the interpreter adds no more than its own file holds."""
        sizes = zip(*(self.footprint(self.args.python, count) for count in (1, TOOLS)), strict=True)
        file = self.args.python.stat().st_size / MIB
        for what, (one, many) in zip(("cache", "resident memory"), sizes, strict=True):
            further = (many - one) / (TOOLS - 1)
            detail = f"{many:.0f} MiB for {TOOLS} and {one:.0f} MiB for one; each file has {file:.1f} MiB"
            yield row(f"{what} for each further Python tool, to its file", detail, further / file, 1)

    def warm_start(self) -> Json:
        sites = [self.stock(self.args.python), self.stock(self.args.rust)]
        runs = [[self.first_answer("toolcell", site) * 1000 for site in sites] for _ in range(25)]
        python, rust = map(statistics.median, zip(*runs[5:], strict=True))
        work = "first answer of a Python guest, warm cache, to a Rust guest"
        return row(work, f"{python:.1f}ms, against {rust:.1f}ms", python / rust, 5)

    def paced_echo(self) -> Json:
        with ExitStack() as running:
            peers = [running.enter_context(self.start(name, self.stock(self.args.python))) for name in self.commands]
            tools = [echo_tools(peer, 1)[0] for peer in peers]
            times: list[list[float]] = [[] for _ in peers]
            for _ in range(10):
                for peer, tool, own in zip(peers, tools, times, strict=True):
                    for _ in range(ROUND):
                        time.sleep(PAUSE)
                        own.append(peer.echo(tool, 16))
        ours, theirs = (statistics.median(own[ROUND:]) for own in times)
        work = "a Python guest's echo over MCP, 5 ms apart, to Wassette"
        return row(work, f"{ours:.0f}µs, against {theirs:.0f}µs", ours / theirs, 1 / 4)

    def rows(self) -> Iterator[Json]:
        if self.args.wassette:
            yield from self.cold_starts()
        yield from self.sharing()
        yield self.warm_start()
        if self.args.wassette:
            yield self.paced_echo()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("toolcell", help="the command")
    for guest in ("rust", "python", "js"):
        parser.add_argument(guest, type=Path, help="a guest")
    parser.add_argument("--wassette", help="that program; without it, the rows that compare with it are left out")
    parser.add_argument("--runs", type=int, default=3, help="starts from an empty cache, for each guest and host")
    args = parser.parse_args()
    with TemporaryDirectory() as work:
        try:
            for measured in Benchmarks(args, Path(work)).rows():
                print(json.dumps(measured), flush=True)
        except (PeerError, OSError) as error:
            sys.exit(str(error))


if __name__ == "__main__":
    main()
