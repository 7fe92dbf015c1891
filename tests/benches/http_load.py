"""Calls a second over HTTP, beside the same server's /healthz: python http_load.py TOOLCELL ECHO_WASM

`wrk` keeps 32 connections busy. A server with `[audit]` and one without take turns in short rounds, so that a change in
the machine falls on all alike. It fails unless every call succeeded, and has its audit line.
"""

import json
import re
import statistics
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

from http_server import running

CONNECTIONS = 32
ROUNDS = 7
ECHO = """
wrk.method = "POST"
wrk.headers["Content-Type"] = "application/json"
wrk.body = '{"text": "hello"}'
"""


@dataclass
class Server:
    directory: Path
    url: str
    answered: int = 0

    def load(self, path: str, *options: str | Path) -> tuple[int, float]:
        """How many requests were answered in about a second, and at what rate."""
        command = ["wrk", "--threads=1", f"--connections={CONNECTIONS}", "--duration=1s", *options, self.url + path]
        report = subprocess.check_output(command, text=True)
        figures = re.search(r"(\d+) requests in.*\nRequests/sec: +([\d.]+)", report)
        if not figures:
            sys.exit(f"some requests failed:\n{report}")
        return int(figures[1]), float(figures[2])

    def probes_a_second(self) -> float:
        return self.load("/healthz")[1]

    def calls_a_second(self) -> float:
        answered, rate = self.load("/v1/tools/echo/call", "--script", self.directory / "echo.lua")
        self.answered += answered
        return rate

    def check_outcomes(self) -> None:
        with build_opener(ProxyHandler({})).open(f"{self.url}/metrics") as page:
            counts = dict(re.findall(r'calls_total\{.*outcome="(\w+)"\} (\d+)', page.read().decode()))
        # wrk hangs up on the calls that are in flight when a round ends.
        if int(counts.get("ok", 0)) < self.answered or counts.keys() - {"ok", "cancelled"}:
            sys.exit(f"{self.answered} calls were answered, but their outcomes were {counts}")


@contextmanager
def serve(toolcell: Path, guest: Path, config: str) -> Iterator[Server]:
    with running(toolcell, guest, config) as (directory, url, _):
        (directory / "echo.lua").write_text(ECHO)
        server = Server(directory, url)
        server.calls_a_second()
        yield server
        server.check_outcomes()


def report(work: str, rates: tuple[float, ...], peers: tuple[float, ...], target: float) -> None:
    ratio = statistics.median(rate / peer for rate, peer in zip(rates, peers, strict=True))
    detail = f"{statistics.median(rates):,.0f} a second, against {statistics.median(peers):,.0f}"
    print(json.dumps({"work": work, "detail": detail, "value": ratio, "unit": "x", "at_least": target}))


def main(toolcell: Path, guest: Path) -> None:
    with serve(toolcell, guest, "") as plain, serve(toolcell, guest, "[audit]\npath = 'audit.jsonl'") as audited:
        rounds = [(plain.probes_a_second(), plain.calls_a_second(), audited.calls_a_second()) for _ in range(ROUNDS)]
        with (audited.directory / "audit.jsonl").open("rb") as log:
            if (lines := sum(1 for _ in log)) < audited.answered:
                sys.exit(f"{audited.answered} calls were answered, but the audit log has {lines} lines")
    probes, calls, audited_calls = zip(*rounds, strict=True)
    report("echo over HTTP, to /healthz", calls, probes, 0.45)
    report("echo over HTTP with an audit log, to without", audited_calls, calls, 0.8)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(Path(sys.argv[1]).absolute(), Path(sys.argv[2]))
