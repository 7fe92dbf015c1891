"""What Debian's registry lacks (bearer tokens, redirects and referrers), and servers that misbehave."""

import base64
import hashlib
import json
import ssl
import subprocess
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import repeat
from urllib.parse import parse_qs, urlsplit

import pytest
from install_fixtures import component

BUNDLE = "application/vnd.dev.sigstore.bundle.v0.3+json"
WASM = component("count")


def openssl(project, *arguments, stdin=None):
    return subprocess.run(
        ["openssl", *arguments], cwd=project.root, input=stdin, check=True, capture_output=True
    ).stdout


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url, authorization = urlsplit(self.path), self.headers["Authorization"]
        self.server.seen.append((url.path, parse_qs(url.query), authorization))
        sent = self.rfile.read(int(self.headers["Content-Length"] or 0))
        status, headers, body = self.server.routes.get(url.path, (404, {}, b""))
        if self.server.challenge and url.path.startswith("/v2/") and authorization != "Bearer the-token":
            status, headers, body = 401, {"WWW-Authenticate": self.server.challenge}, b""
        elif self.command == "POST":
            status, headers = 202, {"Location": "/v2/acme/tool/blobs/upload"}
        elif self.command == "PUT":
            path = url.path.replace("upload", parse_qs(url.query).get("digest", [""])[0])
            self.server.routes[path] = (200, {}, sent)
            status, headers, body = 201, {"Location": path}, b""
        self.send_response(status)
        length = {"Content-Length": len(body)} if isinstance(body, bytes) else {}
        for name, value in {**length, **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        with suppress(ConnectionError):
            self.wfile.writelines([body] if isinstance(body, bytes) else body)

    def do_POST(self):
        self.do_GET()

    def do_PUT(self):
        self.do_GET()

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.routes, self.seen, self.challenge, self.tls = {}, [], None, None
        self.host = f"127.0.0.1:{self.server_port}"
        self.url, self.source = f"http://{self.host}", f"oci://{self.host}/acme/tool:1"

    def get_request(self):
        connection, address = super().get_request()
        return self.tls.wrap_socket(connection, server_side=True) if self.tls else connection, address

    def put(self, kind, media_type, content, name=None):
        content = content if isinstance(content, bytes) else json.dumps(content).encode()
        digest = f"sha256:{hashlib.sha256(content).hexdigest()}"
        for key in [digest, name or digest]:
            self.routes[f"/v2/acme/tool/{kind}/{key}"] = (200, {}, content)
        return {"mediaType": media_type, "digest": digest, "size": len(content)}

    def artifact(self, layer, tag=None):
        manifest = {"schemaVersion": 2, "config": self.put("blobs", "application/json", {}), "layers": [layer]}
        return self.put("manifests", "application/vnd.oci.image.manifest.v1+json", manifest, tag)


@pytest.fixture
def servers():
    started = [Server(), Server()]
    for server in started:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
    yield started
    for server in started:
        server.shutdown()
        server.server_close()


@pytest.mark.parametrize(("key", "login"), [("token", None), ("access_token", "ann:a:b")])
def test_a_bearer_token_goes_to_the_registry_and_not_where_it_redirects(project, servers, key, login):
    registry, other = servers
    registry.challenge = f'Bearer realm="{other.url}/token",service="a b",scope="repository:acme/tool:pull,push"'
    other.routes = {"/token": (200, {}, json.dumps({key: "the-token"}).encode()), "/stored": (200, {}, WASM)}
    layer = registry.put("blobs", "application/wasm", WASM)
    registry.artifact(layer, "1")
    registry.routes[f"/v2/acme/tool/blobs/{layer['digest']}"] = (307, {"Location": f"{other.url}/stored"}, b"")
    basic = login and base64.b64encode(login.encode()).decode()
    helper = project.home / "docker-credential-test"
    helper.write_text(
        """#!/bin/sh\ncat > /dev/null; echo '{"Username": "ann", "Secret": "a:b"}'""" + f"; exit {int(not login)}"
    )
    helper.chmod(0o755)
    (project.home / "config.json").write_text('{"credsStore": "test"}')
    project.env.update(DOCKER_CONFIG=str(project.home), PATH=f"{project.home}:{project.env['PATH']}")

    project.run("add", registry.source)
    asked = {"scope": ["repository:acme/tool:pull,push"], "service": ["a b"]}
    assert other.seen == [("/token", asked, basic and f"Basic {basic}"), ("/stored", {}, None)]
    assert project.call("count") == "7"

    other.routes["/stored"] = (401, {"WWW-Authenticate": f'Bearer realm="{other.url}/collect"'}, b"")
    project.refuses("update", saying="401")
    assert "/collect" not in str(other.seen)
    other.routes["/token"] = (200, {}, b'{"token": "a\\nb"}')
    project.refuses("update", saying="cannot go in a header")


def test_a_push_trades_the_password_for_a_bearer_token(project, servers):
    registry, other = servers
    registry.challenge = f'Bearer realm="{other.url}/token",service="registry"'
    basic = base64.b64encode(b"ann:secret").decode()
    (project.home / "config.json").write_text(json.dumps({"auths": {registry.host: {"auth": basic}}}))
    project.env["DOCKER_CONFIG"] = str(project.home)
    push = ["push", project.offer("tool.wasm", WASM), registry.source]

    other.routes["/token"] = (401, {}, b"")
    project.refuses(*push, saying="refused access, and you are logged in as ann")
    other.routes["/token"] = (200, {}, b'{"token": "the-token"}')
    pushed = project.run(*push).split()[-1]
    asked = {"scope": ["repository:acme/tool:pull,push"], "service": ["registry"]}
    assert other.seen[-1] == ("/token", asked, f"Basic {basic}")
    assert {authorization for *_, authorization in registry.seen} == {None, "Bearer the-token"}
    project.run("add", registry.source)
    assert pushed.endswith(project.locked("tool")["digest"]) and project.call("count") == "7"


def test_a_token_in_a_url_is_sent_but_neither_saved_nor_shown(project, servers):
    site, token = servers[0], "s3cr3t"
    url, file, lock = f"{site.url}/tool.wasm?t={token}", project.dir / "tools/tool.wasm", project.dir / "toolcell.lock"
    site.routes = {
        "/tool.wasm": (200, {}, WASM),
        "/echo.wasm": (403, {}, f"bad token {token}".encode()),
        "/loop.wasm": (302, {"Location": f"/loop.wasm?t={token}"}, b""),
        "/moved.wasm": (302, {"Location": f"/echo.wasm?t={token}"}, b""),
    }
    printed = project.refuses("add", url.replace("tool", "echo"), saying="403")
    printed += project.refuses("add", f"{site.url}/moved.wasm", saying="403")
    printed += project.refuses("add", url.replace("tool", "loop"), saying="too many")
    printed += project.refuses("add", f"http://{token}@{site.host}/tool.wasm", saying="password", status=2)
    printed += project.refuses("add", f"oci://ann:{token}@{site.host}/tool:1", saying="expected", status=2)
    printed += project.refuses("add", url, "--http", url, saying="a query")
    printed += project.run("add", f"{url}#{token}", "-vv")
    assert site.seen[-1] == ("/tool.wasm", {"t": [token]}, None)
    assert project.locked("tool")["source"] == f"{site.url}/tool.wasm?REDACTED"

    file.unlink()
    printed += project.refuses("sync", saying="toolcell sync --from URL")
    printed += project.refuses("update", saying="toolcell update tool --from URL")
    printed += project.run("sync", "--from", url) + project.run("update", "tool", "--from", url)

    # A lock that holds a query still works, and loses it when it is next written.
    lock.write_text(lock.read_text().replace("REDACTED", f"t={token}"))
    file.unlink()
    printed += project.run("sync") + project.run("update")
    assert token not in printed + str(project.files()) and project.call("count") == "7"


def test_a_signature_is_found_among_native_referrers(project, servers):
    registry = servers[0]
    digest = registry.artifact(registry.put("blobs", "application/wasm", WASM), "1")["digest"]

    def signed(predicate):
        subject = [{"digest": {"sha256": digest.removeprefix("sha256:")}}]
        payload = json.dumps({"subject": subject, "predicateType": predicate}).encode()
        message = b"DSSEv1 28 application/vnd.in-toto+json %d %b" % (len(payload), payload)
        signature = base64.b64encode(openssl(project, "dgst", "-sha256", "-sign", "key", stdin=message)).decode()
        envelope = {"payload": base64.b64encode(payload).decode(), "signatures": [{"sig": signature}]}
        return {**registry.artifact(registry.put("blobs", BUNDLE, {"dsseEnvelope": envelope})), "artifactType": BUNDLE}

    openssl(project, "ecparam", "-name", "prime256v1", "-genkey", "-out", "key")
    openssl(project, "ec", "-in", "key", "-pubout", "-out", "key.pub")
    add = ["add", registry.source, "--key", project.root / "key.pub"]
    referrers = [signed("https://spdx.dev/Document")]
    registry.put("referrers", "", {"schemaVersion": 2, "manifests": referrers}, digest)
    project.refuses(*add, saying="none of the signatures")
    referrers.append(signed("https://sigstore.dev/cosign/sign/v1"))
    registry.put("referrers", "", {"schemaVersion": 2, "manifests": referrers}, digest)
    registry.seen.clear()
    project.run(*add)
    assert [path for path, *_ in registry.seen].count("/v2/acme/tool/manifests/1") == 1


def test_a_registry_cannot_send_more_or_other_than_it_should(project, servers):
    registry, endless = servers[0], (200, {}, repeat(b" " * 65536))
    layer = registry.put("blobs", "application/wasm", WASM)
    digest = registry.artifact(layer, "1")["digest"]
    registry.routes[f"/v2/acme/tool/blobs/{layer['digest']}"] = endless
    project.refuses("add", registry.source, saying=f"larger than {len(WASM)} bytes")
    registry.artifact({**layer, "size": 1 << 40}, digest)
    project.refuses("add", f"{registry.source}@{digest}", saying="another digest")
    registry.artifact({**layer, "size": 1 << 40}, "1")
    project.refuses("add", registry.source, saying="larger than 256MiB")
    registry.artifact({**layer, "digest": "../../other"}, "1")
    project.refuses("add", registry.source, saying="not sha256")
    registry.routes["/v2/acme/tool/manifests/1"] = endless
    project.refuses("add", registry.source, saying="larger than 4MiB")
    registry.routes["/v2/acme/tool/manifests/1"] = (500, {}, b"oops\x1b[2J")
    project.refuses("add", registry.source, saying="500 Internal Server Error oops\\u{1b}[2J")


def test_a_url_is_followed_through_redirects_and_within_limits(project, servers):
    site, other = servers
    site.routes = {
        "/v1/tool.wasm": (302, {"Location": f"{other.url}/stored"}, b""),
        "/loop.wasm": (302, {"Location": "/loop.wasm"}, b""),
        "/vast.wasm": (200, {"Content-Length": str(1 << 30)}, b""),
        "/short.wasm": (200, {"Content-Length": str(len(WASM) + 1)}, WASM),
    }
    other.routes["/stored"] = (200, {}, WASM)
    for name, saying in [("loop", "too many"), ("vast", "larger than 256MiB"), ("short", "body"), ("absent", "404")]:
        project.refuses("add", f"{site.url}/{name}.wasm", saying=saying)
    project.refuses("add", f"http://ann:secret@{site.host}/a.wasm", saying="password", status=2)
    project.run("add", f"{site.url}/v1/tool.wasm?raw=true")
    assert project.locked("tool")["source"] == f"{site.url}/v1/tool.wasm?raw=true"
    (project.dir / "tools/tool.wasm").unlink()
    project.run("sync")
    assert project.call("count") == "7"


def test_tls_needs_a_trusted_certificate(project, servers):
    server, certificate = servers[0], project.root / "certificate"
    names = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1", "-addext", "basicConstraints=CA:FALSE"]
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", "key"]
    openssl(project, "req", "-x509", *key, *names, "-out", certificate)
    server.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    server.tls.load_cert_chain(certificate, project.root / "key")
    server.artifact(server.put("blobs", "application/wasm", WASM), "1")
    server.routes["/other.wasm"] = (200, {}, component("other"))
    sources = [server.source, f"https://{server.host}/other.wasm"]
    for source in sources:
        project.refuses("add", source, saying="certificate")
    project.env["SSL_CERT_FILE"] = str(certificate)
    for source in sources:
        project.run("add", source)
    assert (project.call("count"), project.call("other")) == ("7", "7")
