"""A help desk's HTTP API and its timesheet, for the tools that the tests write in Python and TypeScript."""

import gzip
import json
import queue
import threading
from http.server import BaseHTTPRequestHandler

import openpyxl

TOKEN = "a-token-for-the-desk"


def save_timesheet(path):
    book = openpyxl.Workbook()
    for row in [("Who", "Hours"), ("Zoë", 1.5), ("Ann", 2), ("Zoë", 0.25)]:
        book.active.append(row)
    book.save(path)


class Desk(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    meeting = threading.Barrier(3)
    notes = queue.Queue()

    def answer(self):
        body = self.rfile.read(int(self.headers["content-length"] or 0)) or b"".join(iter(self.chunk, b""))
        match self.path.split("?")[0]:
            case "/tickets/7":
                self.reply({"id": "7", "title": "Écran noir", "opened": "2024-03-31T00:30:00Z"})
            case "/echo":
                sent = {name: self.headers[name] for name in ("content-type", "cookie", "x-mine")}
                self.reply({"method": self.command, "path": self.path, "body": body.decode(), **sent})
            case "/notes":
                self.reply(self.notes.put(body))
            case "/large-id":
                self.reply({"id": 2**53 + 1})
            case "/moved":
                self.reply(None, 302, ("location", "/echo"), ("set-cookie", "a=1"), ("set-cookie", "b=2"))
            case "/packed":
                self.reply(gzip.compress(b"x" * 300_000), 200, ("content-encoding", "gzip"))
            case "/private":
                self.reply(self.headers["authorization"] == f"Bearer {TOKEN}")
            case "/together":
                self.reply(self.meeting.wait(20))
            case "/silent":
                self.rfile.read(1)
            case "/cut":
                self.wfile.write(b"HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n2\r\nab\r\n")
                self.close_connection = True
            case _:
                self.reply("no such thing", 404)

    do_GET = do_POST = do_PUT = do_HEAD = answer

    def chunk(self):
        return self.rfile.read(int(self.rfile.readline(), 16) + 2)[:-2] if self.headers["transfer-encoding"] else b""

    def reply(self, value, status=200, *headers):
        body = value if isinstance(value, bytes) else json.dumps(value).encode()
        self.send_response(status)
        for header in [*headers, ("content-length", len(body))]:
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else body)

    def log_message(self, *_): ...
