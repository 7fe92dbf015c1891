"""Times `echo` round trips to MCP servers on stdio.

Each peer is NAME=COMMAND, for any server with a tool that gives back its `text` argument. The first peer is the one
that the ratios are about. Every server runs twice: on pipes, as Python clients start it, and on socket pairs, as Node
clients do. The peers take turns in short rounds, so that a busy moment falls on all of them alike.

    python3 tests/benches/mcp_stdio.py 'toolcell=toolcell serve --tools DIR' 'node=node tests/benches/mcp_peer.mjs'
"""

import argparse
import json
import os
import shlex
import signal
import socket
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from io import BufferedReader
from typing import Any

CHANNELS = ("pipes", "socketpairs")
ROUND = 100
START_SECONDS = 120
Json = dict[str, Any]


class PeerError(Exception):
    """A server that cannot be measured."""


class Peer:
    """A running server, and the times of its calls in microseconds."""

    def __init__(self, name: str, requests: int, replies: BufferedReader) -> None:
        self.name = name
        self.requests = requests
        self.replies = replies
        self.last_id = 0
        self.tool = ""
        self.times: list[float] = []

    def send(self, line: bytes) -> None:
        while line:
            line = line[os.write(self.requests, line) :]

    def request(self, method: str, params: Json) -> tuple[Json, float]:
        """Gives the result and its time, which leaves out this client's own work on JSON."""
        self.last_id += 1
        line = encode({"id": self.last_id, "method": method, "params": params})
        start = time.perf_counter_ns()
        self.send(line)
        while reply := self.replies.readline():
            elapsed = time.perf_counter_ns() - start
            message = json.loads(reply)
            if message.get("id") == self.last_id:
                if "result" not in message:
                    raise PeerError(f"{self.name} refused {method}: {message}")
                return message["result"], elapsed / 1000
        raise PeerError(f"{self.name} closed its output")

    def connect(self) -> None:
        client = {"name": "benchmark", "version": "1"}
        self.request("initialize", {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client})
        self.send(encode({"method": "notifications/initialized"}))
        # Some servers list nothing until they have compiled, and put a prefix on each name.
        deadline = time.monotonic() + START_SECONDS
        while time.monotonic() < deadline:
            names = [tool["name"] for tool in self.request("tools/list", {})[0]["tools"]]
            if matches := [name for name in names if name.endswith("echo")]:
                self.tool = min(matches, key=len)
                return
            time.sleep(0.2)
        raise PeerError(f"{self.name} lists no echo tool")

    def echo(self, size: int) -> float:
        text = str(self.last_id).rjust(size, "x")
        result, elapsed = self.request("tools/call", {"name": self.tool, "arguments": {"text": text}})
        if result.get("isError") or text not in result["content"][0]["text"]:
            raise PeerError(f"{self.name} did not echo: {result}")
        return elapsed


def encode(message: Json) -> bytes:
    return json.dumps({"jsonrpc": "2.0", **message}, separators=(",", ":")).encode() + b"\n"


def open_channel(kind: str) -> tuple[int, int]:
    """The end to read from, and the end to write to."""
    if kind == "pipes":
        return os.pipe()
    reader, writer = socket.socketpair()
    return reader.detach(), writer.detach()


@contextmanager
def start(name: str, command: str, channel: str) -> Iterator[Peer]:
    (stdin, requests), (replies, stdout) = open_channel(channel), open_channel(channel)
    with subprocess.Popen(shlex.split(command), stdin=stdin, stdout=stdout) as server, open(replies, "rb") as reader:
        os.close(stdin)
        os.close(stdout)
        try:
            peer = Peer(name, requests, reader)
            peer.connect()
            yield peer
        finally:
            os.close(requests)
            server.kill()


def measure(commands: list[tuple[str, str]], channel: str, calls: int, warmup: int, size: int) -> list[Json]:
    with ExitStack() as running:
        peers = [running.enter_context(start(name, command, channel)) for name, command in commands]
        for peer in peers:
            for _ in range(warmup):
                peer.echo(size)
        for done in range(0, calls, ROUND):
            for peer in peers:
                peer.times.extend(peer.echo(size) for _ in range(min(ROUND, calls - done)))
    first = statistics.median(peers[0].times)
    return [
        {
            "channel": channel,
            "peer": peer.name,
            "median_us": statistics.median(peer.times),
            "p99_us": statistics.quantiles(peer.times, n=100, method="inclusive")[-1],
            "ratio": first / statistics.median(peer.times),
        }
        for peer in peers
    ]


def named_command(text: str) -> tuple[str, str]:
    name, _, command = text.partition("=")
    if not command.strip():
        raise argparse.ArgumentTypeError(f"{text!r} is not NAME=COMMAND")
    return name, command


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("peers", nargs="+", type=named_command, metavar="NAME=COMMAND")
    parser.add_argument("--calls", type=int, default=10_000, help="timed calls to each peer on each channel")
    parser.add_argument("--warmup", type=int, default=5_000, help="calls before those, for JIT compilers to settle")
    parser.add_argument("--size", type=int, default=16, help="characters to echo")
    parser.add_argument("--timeout", type=int, default=600, help="seconds for the whole run")
    parser.add_argument("--json", action="store_true", help="print JSON in place of a table")
    args = parser.parse_args()
    if args.calls < 2:
        parser.error("--calls must be at least 2")

    signal.signal(signal.SIGALRM, lambda *_: sys.exit(f"not done after {args.timeout} s"))
    signal.alarm(args.timeout)
    try:
        rows = [row for channel in CHANNELS for row in measure(args.peers, channel, args.calls, args.warmup, args.size)]
    except (PeerError, OSError) as error:
        sys.exit(str(error))
    if args.json:
        print(json.dumps(rows))
        return
    print(f"{'channel':<13}{'peer':<14}{'median µs':>10}{'p99 µs':>10}  {args.peers[0][0]} / peer")
    for row in rows:
        print("{channel:<13}{peer:<14}{median_us:>10.0f}{p99_us:>10.0f}  {ratio:.2f}".format(**row))


if __name__ == "__main__":
    main()
