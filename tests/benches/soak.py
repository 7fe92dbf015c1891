"""Soaks `toolcell serve --http` with good, trapping, timed-out and cancelled calls, while its component is replaced.

It fails unless each request gets one answer, of the right kind and with no other call's data, the server counts the
same calls as its clients, and memory, descriptors and threads stay flat. It prints its figures as JSON. Linux only.

    python3 tests/benches/soak.py target/release/toolcell soak.wasm --calls 1000000 --reloads 200
"""

import argparse
import asyncio
import json
import random
import re
import statistics
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from os import environ
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.request import ProxyHandler, build_opener

from soak_client import ROUTES, Client, Json, SoakError

MIX = {"ok": 95, "trap": 2, "timeout": 1, "cancelled": 2}
ROUNDS = 9
# How far the last third of the rounds may lie above the first. Blocking threads come and go with the scans for files.
SLACK = {"memory_mib": 8, "descriptors": 0, "threads": 2}
# A server that is silent for this many seconds has hung.
PATIENCE = 120
# The guest is served twice: `steady` is replaced again and again, and `hasty` has little time.
CONFIG = """
[limits]
timeout = "1h"

[component.hasty]
limits = {{ timeout = "10ms" }}

[tool.steady_keep]
description = "Version {version}."
"""


class Site:
    """The server's files."""

    def __init__(self, directory: Path, guest: Path) -> None:
        self.directory = directory
        self.wasm = guest.read_bytes()
        self.version = 0
        (directory / "tools").mkdir()
        self.replace("tools/hasty.wasm", self.wasm)
        self.publish_next()

    def publish_next(self) -> None:
        self.version += 1
        self.replace("tools/steady.wasm", self.wasm.replace(b"version-000000", b"version-%06d" % self.version))
        self.replace("toolcell.toml", CONFIG.format(version=self.version).encode())

    def replace(self, name: str, content: bytes) -> None:
        staged = self.directory / "staged"
        staged.write_bytes(content)
        staged.replace(self.directory / name)


class Soak:
    def __init__(self, site: Site, pid: int, port: int, clients: int) -> None:
        self.site = site
        self.process = Path(f"/proc/{pid}")
        self.clients = [Client(port) for _ in range(clients)]
        self.metrics_url = f"http://127.0.0.1:{port}/metrics"
        self.random = random.Random(1)
        self.sent = 0
        self.outcomes: Counter[str] = Counter()
        self.version_seen = 1
        self.reloading = False

    async def run(self, calls: int, reloads: int) -> list[Json]:
        samples = []
        for done in range(1, ROUNDS + 1):
            self.reloading = True
            callers = [self.keep_calling(client, calls * done // ROUNDS) for client in self.clients]
            await self.unless_hung(asyncio.gather(self.reload_until(1 + reloads * done // ROUNDS), *callers))
            await self.until_counts_agree()
            samples.append(await self.sample())
            print(samples[-1], file=sys.stderr)
        return samples

    async def unless_hung(self, work: asyncio.Future[Any]) -> None:
        """A request that gets no answer keeps its round from ending, once the other clients have finished."""
        while not work.done():
            sent = self.sent
            await asyncio.wait([work], timeout=PATIENCE)
            if not work.done() and self.sent == sent:
                raise SoakError("a request was never answered")
        work.result()

    async def reload_until(self, version: int) -> None:
        while self.site.version < version:
            self.site.publish_next()
            deadline = time.monotonic() + PATIENCE
            while self.version_seen < self.site.version:
                if time.monotonic() > deadline:
                    raise SoakError(f"version {self.site.version} was never served")
                await asyncio.sleep(0.01)
        self.reloading = False

    async def keep_calling(self, client: Client, calls: int) -> None:
        await client.connect()
        if not client.session:
            await client.greet()
        while self.sent < calls or self.reloading:
            await self.one_call(client)
        await client.finish()

    async def one_call(self, client: Client) -> None:
        self.sent += 1
        mark, oldest = f"<{self.sent}>", self.version_seen
        (outcome,) = self.random.choices(list(MIX), list(MIX.values()))
        route = self.random.choice(ROUTES[1:] if outcome == "cancelled" else ROUTES)
        stall = {"text": mark, "spin": self.random.random() < 0.5}
        if outcome == "cancelled":
            answer = await client.hang_up_on(route, "steady_stall", stall)
        elif outcome == "timeout":
            answer = await client.call(route, "hasty_stall", stall)
        else:
            answer = await client.call(route, "steady_keep" if outcome == "ok" else "steady_crash", {"text": mark})

        marks = set(re.findall(r"<\d+>", answer.text))
        if answer.outcome != outcome or marks != (set() if outcome == "timeout" else {mark}):
            raise SoakError(f"call {mark} by {route} should end as {outcome}, with no other call's text: {answer}")
        if outcome == "ok":
            version = int(answer.text.split()[0].removeprefix("version-"))
            if version < oldest:
                raise SoakError(f"call {mark} ran on version {version}, after {oldest} had been served")
            self.version_seen = max(self.version_seen, version)
        self.outcomes[outcome] += 1

    async def until_counts_agree(self) -> None:
        """The server learns of a hang-up a moment after it."""
        deadline = time.monotonic() + PATIENCE
        while True:
            with build_opener(ProxyHandler({})).open(self.metrics_url, timeout=PATIENCE) as response:
                page = response.read().decode()
            counted: Counter[str] = Counter()
            for outcome, count in re.findall(r'toolcell_calls_total\{.*outcome="(\w+)"\} (\d+)', page):
                counted[outcome] += int(count)
            if counted == self.outcomes and "toolcell_calls_running 0\n" in page:
                return
            if time.monotonic() > deadline:
                raise SoakError(f"the clients saw {self.outcomes}, but the server reports:\n{page}")
            await asyncio.sleep(0.05)

    async def sample(self) -> Json:
        """The least of a few looks, since a scan for files holds a descriptor for a moment."""
        looks = []
        for _ in range(5):
            await asyncio.sleep(0.15)
            status = dict(line.split(":", 1) for line in (self.process / "status").read_text().splitlines())
            memory = round(int(status["VmRSS"].split()[0]) / 1024, 1)
            descriptors = len(list((self.process / "fd").iterdir()))
            looks.append({"memory_mib": memory, "descriptors": descriptors, "threads": int(status["Threads"])})
        return {"calls": self.sent, **{key: min(look[key] for look in looks) for key in SLACK}}


@contextmanager
def serving(toolcell: Path, site: Path) -> Iterator[tuple[int, int]]:
    """Gives the server's process id and port."""
    log, env = site / "log", {**environ, "TOOLCELL_CACHE_DIR": str(site / "cache")}
    subprocess.run([toolcell, "list"], cwd=site, env=env, check=True, capture_output=True)
    command = [str(toolcell), "serve", "--http", "0"]
    with log.open("wb") as stderr, subprocess.Popen(command, cwd=site, env=env, stderr=stderr) as server:
        try:
            while not (listening := re.search(r"http://127\.0\.0\.1:(\d+),", log.read_text())):
                if server.poll() is not None:
                    raise SoakError(f"the server did not start: {log.read_text()}")
                time.sleep(0.05)
            yield server.pid, int(listening[1])
        finally:
            server.terminate()
    if server.returncode != 0:
        raise SoakError(f"the server ended with status {server.returncode}")


def growth(samples: list[Json]) -> Json:
    first, last = samples[: ROUNDS // 3], samples[-(ROUNDS // 3) :]
    return {
        key: round(statistics.median(each[key] for each in last) - max(each[key] for each in first), 1) for key in SLACK
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("toolcell", type=Path, help="the binary")
    parser.add_argument("guest", type=Path, help="tests/guests/soak, built for wasm32-wasip2")
    parser.add_argument("--calls", type=int, default=1_000_000, help="at least; calls go on while a reload is due")
    parser.add_argument("--reloads", type=int, default=200, help="replacements of the component and the config")
    parser.add_argument("--clients", type=int, default=16, help="connections that call side by side")
    args = parser.parse_args()

    with TemporaryDirectory() as directory:
        site = Site(Path(directory), args.guest)
        with serving(args.toolcell.absolute(), site.directory) as (pid, port):
            soak, began = Soak(site, pid, port, args.clients), time.monotonic()
            samples = asyncio.run(soak.run(args.calls, args.reloads))
            seconds = round(time.monotonic() - began)
    grown = growth(samples)
    totals = {"calls": soak.sent, "reloads": soak.version_seen - 1, "seconds": seconds, "outcomes": soak.outcomes}
    print(json.dumps({**totals, "growth": grown, "samples": samples}))
    if over := {key: grown[key] for key in SLACK if grown[key] > SLACK[key]}:
        sys.exit(f"not flat: {over}")


if __name__ == "__main__":
    main()
