"""An MCP server on stdio, as the benchmarks start and call it."""

import json
import os
import shlex
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedReader
from pathlib import Path
from typing import Any

Json = dict[str, Any]


class PeerError(Exception):
    """A server that cannot be measured."""


class Peer:
    """A running server."""

    def __init__(self, name: str, pid: int, requests: int, replies: BufferedReader) -> None:
        self.name = name
        self.pid = pid
        self.requests = requests
        self.replies = replies
        self.last_id = 0

    def send(self, line: bytes) -> None:
        while line:
            line = line[os.write(self.requests, line) :]

    def request(self, method: str, params: Json) -> tuple[Json, float]:
        """Gives the result and its time in microseconds, which leaves out this client's own work on JSON."""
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

    def greet(self) -> None:
        client = {"name": "benchmark", "version": "1"}
        self.request("initialize", {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client})
        self.send(encode({"method": "notifications/initialized"}))

    def tools(self, count: int) -> list[str]:
        """Waits until the server lists `count` tools, since some list only what has loaded, and gives their names."""
        while True:
            page, elapsed = self.request("tools/list", {})
            if len(page["tools"]) >= count:
                return [tool["name"] for tool in page["tools"]]
            # Asking takes a third of the server's time at most.
            time.sleep(max(0.005, 2 * elapsed / 1e6))

    def echo(self, tool: str, size: int) -> float:
        text = str(self.last_id).rjust(size, "x")
        result, elapsed = self.request("tools/call", {"name": tool, "arguments": {"text": text}})
        if result.get("isError") or text not in result["content"][0]["text"]:
            raise PeerError(f"{self.name} did not echo: {result}")
        return elapsed

    def settled_memory(self) -> int:
        """Resident bytes, once they have stood still for half a second."""
        before = None
        while (now := int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(self.pid)]))) != before:
            before = now
            time.sleep(0.5)
        return now * 1024


def encode(message: Json) -> bytes:
    return json.dumps({"jsonrpc": "2.0", **message}, separators=(",", ":")).encode() + b"\n"


def open_channel(kind: str) -> tuple[int, int]:
    """The end to read from, and the end to write to."""
    if kind == "pipes":
        return os.pipe()
    reader, writer = socket.socketpair()
    return reader.detach(), writer.detach()


@contextmanager
def start(name: str, command: str, directory: Path, channel: str = "pipes") -> Iterator[Peer]:
    """Starts `command`, with `directory` in place of `{dir}`, and greets it. Its log goes beside the directory."""
    words = [word.replace("{dir}", str(directory)) for word in shlex.split(command)]
    (stdin, requests), (replies, stdout) = open_channel(channel), open_channel(channel)
    log = directory.with_name(f"{directory.name}.log")
    with (
        log.open("wb") as stderr,
        subprocess.Popen(words, stdin=stdin, stdout=stdout, stderr=stderr) as server,
        open(replies, "rb") as reader,
    ):
        os.close(stdin)
        os.close(stdout)
        try:
            peer = Peer(name, server.pid, requests, reader)
            peer.greet()
            yield peer
        except (PeerError, OSError) as error:
            raise PeerError(f"{error}\n{log.read_text(errors='replace')[-2000:]}") from error
        finally:
            os.close(requests)
            server.kill()
