"""An HTTP/1.1 client with only what the soak needs, since a full one would cost more than the calls that it makes."""

import asyncio
import json
import re
from collections.abc import AsyncIterator
from typing import Any, NamedTuple

Json = dict[str, Any]

# The JSON API, plain and streamed, and MCP, stateless and with a session.
ROUTES = ("json", "events", "stateless", "session")
MCP_HEADERS = "content-type: application/json\r\naccept: application/json, text/event-stream\r\n"
STATELESS = "2026-07-28"
STATELESS_META = {
    "io.modelcontextprotocol/protocolVersion": STATELESS,
    "io.modelcontextprotocol/clientCapabilities": {},
}


class SoakError(Exception):
    """The server broke a promise."""


class Answer(NamedTuple):
    outcome: str
    text: str


class Client:
    """One kept-alive connection. A second answer to any request would be taken for the next one's, and fail it."""

    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter

    def __init__(self, port: int) -> None:
        self.port = port
        self.session = ""
        self.head = b""

    async def connect(self) -> None:
        self.reader, self.writer = await asyncio.open_connection("127.0.0.1", self.port)

    async def greet(self) -> None:
        hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "soak", "version": "1"}}
        self.post("/mcp", MCP_HEADERS, {"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": hello})
        _ = [message async for message in self.messages()]
        self.session = re.findall(rb"mcp-session-id: (\S+)", self.head)[0].decode()

    async def finish(self) -> None:
        self.writer.write_eof()
        if extra := await self.reader.read():
            raise SoakError(f"an answer to no request: {extra!r}")
        self.writer.close()

    async def call(self, route: str, tool: str, arguments: Json, request_id: str = "") -> Answer:
        request_id = request_id or arguments["text"]
        self.send_call(route, tool, arguments, request_id, progress=False)
        answers = [message async for message in self.messages() if message.get("type") != "chunk"]
        if len(answers) != 1:
            raise SoakError(f"{len(answers)} answers to one call: {answers}")
        result = answers[0] if route == "json" else answers[0].get("result")
        if result is None or (route in ("stateless", "session") and answers[0]["id"] != request_id):
            raise SoakError(f"not the result for {arguments}: {answers[0]}")
        error = result.get("error") or result.get("_meta", {}).get("toolcell/error")
        return Answer(error["kind"] if error else "ok", result["content"][0]["text"])

    async def hang_up_on(self, route: str, tool: str, arguments: Json) -> Answer:
        """Closes the connection at the call's first chunk, and opens another."""
        self.send_call(route, tool, arguments, arguments["text"], progress=True)
        chunk = await anext(self.messages())
        self.writer.close()
        await self.connect()
        return Answer("cancelled", chunk.get("text") or chunk.get("params", {}).get("message") or str(chunk))

    def send_call(self, route: str, tool: str, arguments: Json, request_id: str, progress: bool) -> None:
        if route in ("json", "events"):
            self.post(f"/v1/tools/{tool}/call", "accept: text/event-stream\r\n" * (route == "events"), arguments)
            return
        meta: Json = {"progressToken": request_id} if progress else {}
        if route == "stateless":
            headers = f"mcp-protocol-version: {STATELESS}\r\nmcp-method: tools/call\r\nmcp-name: {tool}\r\n"
            meta |= STATELESS_META
        else:
            headers = f"mcp-session-id: {self.session}\r\n"
        params = {"name": tool, "arguments": arguments, "_meta": meta}
        request = {"jsonrpc": "2.0", "id": request_id, "method": "tools/call", "params": params}
        self.post("/mcp", MCP_HEADERS + headers, request)

    def post(self, path: str, headers: str, body: Json) -> None:
        text = json.dumps(body)
        head = f"POST {path} HTTP/1.1\r\nhost: localhost\r\n{headers}content-length: {len(text)}\r\n\r\n"
        self.writer.write((head + text).encode())

    async def messages(self) -> AsyncIterator[Json]:
        """The next response's JSON body, or each of its server-sent events."""
        self.head = await self.reader.readuntil(b"\r\n\r\n")
        if not self.head.startswith(b"HTTP/1.1 200"):
            raise SoakError(f"refused: {self.head!r}")
        if length := re.search(rb"content-length: (\d+)", self.head):
            yield json.loads(await self.reader.readexactly(int(length[1])))
            return
        unread = b""
        while size := int(await self.reader.readline(), 16):
            *lines, unread = (unread + (await self.reader.readexactly(size + 2))[:-2]).split(b"\n")
            for line in lines:
                if line.startswith(b"data: {"):
                    yield json.loads(line.removeprefix(b"data: "))
        await self.reader.readline()
