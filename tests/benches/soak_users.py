"""Many callers use one tool with their own keys, while the keys rotate and the config reloads.

It fails if the upstream server is ever shown another caller's key or one that was replaced before the last that it saw,
or if a key reaches a result, the log or the audit log. The totals are a line of JSON on stdout.
"""

import argparse
import asyncio
import json
import random
import re
import shutil
import socket
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from soak import serving
from soak_client import ROUTES, Client, Json, SoakError

KEY_START = "dummy-key-"
PATIENCE = 60
ROTATE_EVERY = 0.05
RELOAD_EVERY = 1.0
GRANTS = """
audit.path = "audit.jsonl"
component.relay.calls = ["request"]

[component.net]
http = ["{url}"]
secrets = [{{ from_caller = "api", url = "{url}", header = "Authorization", format = "Bearer {{}}" }}]
"""


class Caller(Client):
    """Of every ten, one brings its key with each call, one has none, and the rest have theirs in a file."""

    def __init__(self, number: int) -> None:
        super().__init__(port=0)
        self.name = f"caller{number}"
        self.source = {0: "header", 1: "none"}.get(number % 10, "file")
        self.generation = 0
        self.has_lost_key = False

    def key(self) -> str:
        return f"{KEY_START}{self.name}-{self.generation:08}"

    def section(self) -> str:
        secrets = f'secrets.api.from_file = "keys/{self.name}"' if self.source == "file" else ""
        return f'[caller.{self.name}]\ntoken = "dummy-token-{self.name}"\n{secrets}\n'

    def post(self, path: str, headers: str, body: Json) -> None:
        headers += f"authorization: Bearer dummy-token-{self.name}\r\n"
        if self.source == "header":
            headers += f"toolcell-secret-api: {self.key()}\r\n"
        super().post(path, headers, body)


class Soak:
    def __init__(self, site: Path, url: str, callers: int) -> None:
        self.site = site
        self.url = url
        self.callers = [Caller(number) for number in range(callers)]
        self.random = random.Random(1)
        self.counts: Counter[str] = Counter()
        self.shown: dict[str, int] = {}
        self.faults: list[str] = []

    def replace(self, name: str, text: str) -> None:
        (self.site / "staged").write_text(text)
        (self.site / "staged").replace(self.site / name)

    def write_config(self) -> None:
        sections = [caller.section() for caller in self.random.sample(self.callers, len(self.callers))]
        self.replace("toolcell.toml", GRANTS.format(url=self.url) + "".join(sections))

    def rotate(self, caller: Caller) -> None:
        caller.generation += 1
        if caller.source == "file":
            self.replace(f"keys/{caller.name}", caller.key() + "\n")

    async def keep_rotating(self) -> None:
        while True:
            await asyncio.sleep(ROTATE_EVERY)
            caller = self.random.choice(self.callers)
            if caller.source == "file" and self.random.random() < 0.02:
                caller.has_lost_key = True
                (self.site / "keys" / caller.name).unlink(missing_ok=True)
            else:
                self.rotate(caller)

    async def keep_reloading(self) -> None:
        while True:
            await asyncio.sleep(RELOAD_EVERY)
            self.write_config()

    async def upstream(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        """The path says whose call it is. The reply has the key in it, for the host to scrub."""
        with suppress(asyncio.IncompleteReadError, ConnectionError, asyncio.CancelledError):
            while head := (await reader.readuntil(b"\r\n\r\n")).decode():
                name = head.split()[1].strip("/")
                key = re.search(rf"Bearer {KEY_START}{name}-(\d+)\r\n", head)
                if not key or int(key[1]) < self.shown.get(name, 0):
                    self.faults.append(f"the upstream was shown {head!r}")
                else:
                    self.counts["rotations_seen"] += int(key[1]) != self.shown.setdefault(name, int(key[1]))
                    self.shown[name] = int(key[1])
                self.counts["upstream_requests"] += 1
                writer.write(f"HTTP/1.1 200 OK\r\ncontent-length: {len(head)}\r\n\r\n{head}".encode())
        writer.close()

    async def call(self, caller: Caller) -> None:
        self.counts["calls"] += 1
        tool, arguments = "request", dict[str, object](url=f"{self.url}/{caller.name}")
        if self.random.random() < 0.2:
            tool, arguments = "forward", {"tool": tool, "arguments": arguments}
        route = self.random.choice(ROUTES)
        answer = await asyncio.wait_for(caller.call(route, tool, arguments, str(self.counts["calls"])), PATIENCE)
        self.counts[answer.outcome] += 1
        allowed = {"denied"} if caller.source == "none" else {"ok", "denied"} if caller.has_lost_key else {"ok"}
        is_own = answer.outcome != "ok" or f"GET /{caller.name} " in answer.text
        if answer.outcome not in allowed or KEY_START in answer.text or not is_own:
            self.faults.append(f"{caller.name} got {answer}")
        if self.faults:
            raise SoakError(self.faults[0])

    async def keep_calling(self, caller: Caller, port: int, calls: int) -> None:
        caller.port = port
        await caller.connect()
        await caller.greet()
        while self.counts["calls"] < calls:
            await self.call(caller)
        await caller.finish()

    async def run(self, listener: socket.socket, port: int, calls: int) -> None:
        server = await asyncio.start_server(self.upstream, sock=listener)
        changes = [asyncio.create_task(self.keep_rotating()), asyncio.create_task(self.keep_reloading())]
        await asyncio.gather(*(self.keep_calling(caller, port, calls) for caller in self.callers))
        for task in changes:
            task.cancel()
        server.close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("toolcell", type=Path, help="the binary")
    parser.add_argument("guests", type=Path, help="the directory with net.wasm and relay.wasm of tests/guests")
    parser.add_argument("--calls", type=int, default=100_000)
    parser.add_argument("--callers", type=int, default=50)
    args = parser.parse_args()

    with TemporaryDirectory() as directory, socket.create_server(("127.0.0.1", 0)) as listener:
        site = Path(directory)
        for folder in ("tools", "keys"):
            (site / folder).mkdir()
        for guest in ("net.wasm", "relay.wasm"):
            shutil.copy(args.guests / guest, site / "tools")
        soak = Soak(site, f"http://127.0.0.1:{listener.getsockname()[1]}", args.callers)
        soak.write_config()
        for caller in soak.callers:
            soak.rotate(caller)
        with serving(args.toolcell.absolute(), site) as (_, port):
            began = time.monotonic()
            asyncio.run(soak.run(listener, port, args.calls))
            soak.counts["seconds"] = round(time.monotonic() - began)
        log = (site / "log").read_text()
        if KEY_START in log or KEY_START in (site / "audit.jsonl").read_text():
            raise SoakError("a key is in a log")

    soak.counts["reloads_seen"] = log.count(" reloaded ")
    print(json.dumps(soak.counts))
    if soak.counts["upstream_requests"] != soak.counts["ok"]:
        raise SoakError("a call that was denied reached the upstream")
    if not soak.counts["rotations_seen"] or not soak.counts["reloads_seen"]:
        raise SoakError("no rotation or no reload took effect; make more calls")


if __name__ == "__main__":
    main()
