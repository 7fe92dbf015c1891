"""A real server whose audit log is locked or lost while a call runs."""

import fcntl
import http.client
import http.server
import json
import re
import shutil
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest


class Service(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.during_call()
        self.send_response(204)
        self.end_headers()


@pytest.fixture
def service():
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Service) as server:
        server.url = f"http://127.0.0.1:{server.server_port}/"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def port(toolcell, guest, service, tmp_path):
    (tmp_path / "tools").mkdir()
    shutil.copy(guest("net"), tmp_path / "tools")
    config = f"audit.path = 'audit.jsonl'\nlimits.timeout = '5s'\ncomponent.net.http = ['{service.url}']"
    (tmp_path / "toolcell.toml").write_text(config)
    subprocess.run([toolcell, "list"], cwd=tmp_path, capture_output=True, check=True)
    with subprocess.Popen(
        [toolcell, "serve", "--http", "0"], cwd=tmp_path, stderr=subprocess.PIPE, text=True
    ) as server:
        try:
            yield next(int(found[1]) for line in server.stderr if (found := re.search(r"http://[\d.]+:(\d+),", line)))
        finally:
            server.kill()


def send(port, path, body=None):
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
        connection.request("POST" if body else "GET", path, body, {"Content-Type": "application/json"})
        response = connection.getresponse()
        return response, response.read()


def post_to(service, port):
    response, body = send(port, "/v1/tools/request/call", json.dumps({"url": service.url, "method": "POST"}))
    return response, json.loads(body).get("error")


def assert_must_not_be_repeated(response, error):
    assert (error["kind"], error["retryable"]) == ("unavailable", False)
    assert "The tool ran" in error["message"]
    assert (response.status, response.getheader("Retry-After")) == (200, None)


def test_a_call_that_ran_and_was_not_recorded_invites_no_retry(service, port, tmp_path):
    log = tmp_path / "audit.jsonl"
    service.during_call = lambda: (log.unlink(), log.mkdir())
    assert_must_not_be_repeated(*post_to(service, port))


def test_calls_end_and_the_server_answers_while_another_process_locks_the_log(service, port, tmp_path):
    service.during_call = lambda: None
    assert post_to(service, port)[1] is None
    with (tmp_path / "audit.jsonl").open() as log, ThreadPoolExecutor(16) as pool:
        service.during_call = lambda: fcntl.flock(log, fcntl.LOCK_EX)
        assert_must_not_be_repeated(*post_to(service, port))
        calls = [pool.submit(post_to, service, port) for _ in range(16)]
        while not all(call.done() for call in calls):
            assert send(port, "/healthz")[0].status == 200
        assert {call.result()[1]["kind"] for call in calls} == {"unavailable"}
