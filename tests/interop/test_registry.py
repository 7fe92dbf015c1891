"""Installing and pushing, against Debian's registry, oras and both versions of cosign."""

import json
import os
import socket
import subprocess
import time
from itertools import count

import pytest
from install_fixtures import TIMEOUT, component, outside_program, program

USER, PASSWORD = "ann", "open sesame"
PASSWORD_HASH = "$2b$04$bN5AgrKr0WI8oJ.0AIAiwO5R0KP5coyv.MguONbAxsGfIWsVoApcW"
WASM_CONFIG = "application/vnd.wasm.config.v0+json"
COSIGN = {2: "older/bin/cosign", 3: "current/bin/cosign"}
# Without these, cosign fetches Sigstore's settings and writes to its public log.
OFFLINE = {2: ["--tlog-upload=false"], 3: ["--use-signing-config=false", "--tlog-upload=false"]}
NUMBERS = count()


@pytest.fixture(scope="module")
def registry(tmp_path_factory, free_port):
    root, port = tmp_path_factory.mktemp("registry"), free_port()
    (root / "users").write_text(f"{USER}:{PASSWORD_HASH}\n")
    config = {
        "version": "0.1",
        "storage": {"filesystem": {"rootdirectory": str(root)}},
        "http": {"addr": f"127.0.0.1:{port}"},
        "auth": {"htpasswd": {"realm": "tests", "path": str(root / "users")}},
    }
    (root / "config.yml").write_text(json.dumps(config))
    with (root / "log").open("w") as log:
        server = subprocess.Popen(["docker-registry", "serve", root / "config.yml"], stdout=log, stderr=log)
    try:
        while not is_listening(port):
            assert server.poll() is None, (root / "log").read_text()
            time.sleep(0.05)
        yield f"127.0.0.1:{port}", root
    finally:
        server.kill()
        server.wait()


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    root = tmp_path_factory.mktemp("keys")
    for name in ["author", "stranger"]:
        generate = [outside_program(COSIGN[3]), "generate-key-pair", "--output-key-prefix", name]
        env = {"PATH": os.environ["PATH"], "HOME": str(root), "COSIGN_PASSWORD": ""}
        subprocess.run(generate, cwd=root, env=env, check=True, timeout=TIMEOUT)
    return root


class Publisher:
    """Somebody who is logged in, with a repository of their own."""

    def __init__(self, project, host):
        self.project, self.repository = project, f"{host}/t{next(NUMBERS)}/tool"
        self.oras("login", host, "--username", USER, "--password", PASSWORD)

    def run(self, name, *arguments):
        env = {**self.project.env, "COSIGN_PASSWORD": ""}
        command = [outside_program(name), *arguments]
        ran = subprocess.run(command, cwd=self.project.root, env=env, capture_output=True, text=True, timeout=TIMEOUT)
        assert ran.returncode == 0, ran.stderr
        return ran.stdout

    def oras(self, *arguments):
        return self.run("current/bin/oras", *arguments, "--plain-http")

    def publish(self, tag, wasm):
        self.project.offer("tool.wasm", wasm)
        self.project.offer("config.json", b"{}")
        name = f"{self.repository}:{tag}"
        self.oras("push", name, "--config", f"config.json:{WASM_CONFIG}", "tool.wasm:application/wasm")
        return self.oras("resolve", name).strip()

    def sign(self, version, key, digest):
        name = f"{self.repository}@{digest}"
        self.run(COSIGN[version], "sign", "--yes", "--key", key, *OFFLINE[version], "--allow-http-registry", name)


@pytest.fixture
def publisher(project, registry):
    return Publisher(project, registry[0])


def test_what_oras_pushes_is_installed_synced_and_updated(project, publisher):
    first, source = component("count"), f"oci://{publisher.repository}:1"
    digest = publisher.publish("1", first)
    assert "downloading" in project.run("add", source)
    assert project.locked("tool")["digest"] == digest and project.call("count") == "7"

    publisher.publish("1", component("count", gives=8))
    (project.dir / "tools/tool.wasm").unlink()
    project.run("sync")
    assert (project.dir / "tools/tool.wasm").read_bytes() == first
    project.run("update")
    assert project.call("count") == "8"

    project.offer("tool.wasm", component("count", gives=9))
    publisher.oras("push", f"{publisher.repository}:untyped", "tool.wasm", "config.json")
    project.run("update", "tool", "--from", f"oci://{publisher.repository}:untyped")
    assert project.call("count") == "9"

    publisher.oras("push", f"{publisher.repository}:other", "config.json")
    project.refuses("update", "tool", "--from", f"oci://{publisher.repository}:other", saying="not a tool")
    project.refuses("update", "tool", "--from", f"oci://{publisher.repository}:absent", saying="does not have it")


@pytest.mark.parametrize(
    ("wasm", "about"),
    [
        (component("count", version="1.2.0"), {"os": "wasip2", "component": {"exports": ["count"], "imports": []}}),
        (program(version="1.2.0"), {"os": "wasip1"}),
    ],
    ids=["component", "module"],
)
def test_what_is_pushed_oras_pulls(project, publisher, wasm, about):
    name, file = f"{publisher.repository}:1.2.0", project.offer("mine.wasm", wasm)
    pushed = [project.run("push", file, f"oci://{name}").splitlines()[-1] for _ in range(2)]
    assert pushed == [f"{publisher.repository}@{publisher.oras('resolve', name).strip()}"] * 2

    publisher.oras("pull", name, "--output", "pulled")
    assert (project.root / "pulled/mine.wasm").read_bytes() == wasm
    manifest = json.loads(publisher.oras("manifest", "fetch", name))
    [layer] = manifest["layers"]
    assert (manifest["config"]["mediaType"], layer["mediaType"]) == (WASM_CONFIG, "application/wasm")
    assert manifest["annotations"] == {"org.opencontainers.image.version": "1.2.0"}
    config = json.loads(publisher.oras("manifest", "fetch-config", name))
    assert config.pop("created").endswith("Z")
    assert config == {"architecture": "wasm", "layerDigests": [layer["digest"]], **about}


def test_a_proxy_is_not_used_for_this_machine(project, publisher, free_port):
    project.env = {name: value for name, value in project.env.items() if name.lower() != "no_proxy"}
    project.env.update(dict.fromkeys(["HTTP_PROXY", "http_proxy"], f"http://127.0.0.1:{free_port()}"))
    project.run("push", project.offer("a.wasm", component("count")), f"oci://{publisher.repository}:1")
    project.run("add", f"oci://{publisher.repository}:1")
    assert project.call("count") == "7"


def test_without_the_password_it_says_how_to_log_in(project, publisher, registry):
    source, file = f"oci://{publisher.repository}:1", project.offer("a.wasm", component("a"))
    publisher.publish("1", component("count"))
    credentials = {"auths": {registry[0]: {"username": USER, "password": "wrong"}}}
    for saved, saying in [(credentials, f"logged in as {USER}"), ({}, "not logged in")]:
        (project.home / ".docker/config.json").write_text(json.dumps(saved))
        assert "docker login" in project.refuses("add", source, saying=saying)
        project.refuses("push", file, source, saying=saying)


@pytest.mark.parametrize("version", [2, 3])
def test_only_the_keys_signature_of_the_fetched_digest_passes(project, publisher, registry, keys, version):
    wasm, source = component("count", description=f"cosign {version}"), f"oci://{publisher.repository}:1"
    signed = publisher.publish("1", wasm)
    project.refuses("add", source, "--key", keys / "author.pub", saying="is not signed")
    publisher.sign(version, keys / "author.key", signed)
    project.refuses("add", source, "--key", keys / "stranger.pub", saying="none of the signatures")
    project.refuses("add", source, "--key", keys / "author.key", saying="not a public key", status=2)

    [stored] = [path for path in registry[1].rglob("data") if path.read_bytes() == wasm]
    stored.write_bytes(wasm.replace(b"\x41\x07", b"\x41\x08"))
    project.refuses("add", source, "--key", keys / "author.pub", saying="do not have the digest")
    stored.write_bytes(wasm)
    assert "Its signature holds" in project.run("add", source, "--key", keys / "author.pub")

    # The tag moves, and then the old signature is put where the new manifest's would be.
    moved = publisher.publish("1", component("count", gives=8))
    project.refuses("update", saying="is not signed")
    old, new = (digest.replace(":", "-") + (".sig" if version == 2 else "") for digest in [signed, moved])
    publisher.oras("tag", f"{publisher.repository}:{old}", new)
    project.refuses("update", saying="none of the signatures")

    publisher.sign(version, keys / "author.key", moved)
    project.run("update")
    assert project.call("count") == "8"


@pytest.mark.parametrize(("version", "bundle"), [(2, "a.wasm.sigstore.json"), (3, "a.sigstore.json")])
def test_a_file_is_checked_against_the_bundle_beside_it(project, publisher, keys, version, bundle):
    file, key = project.offer("a.wasm", component("a")), keys / "author.pub"
    project.refuses("add", file, "--key", key, saying="it is not signed")
    sign = ["sign-blob", "--yes", "--key", keys / "author.key", *OFFLINE[version], "--bundle", bundle, file]
    publisher.run(COSIGN[version], *sign)
    project.refuses("add", file, "--key", keys / "stranger.pub", saying="not by this key")
    project.run("add", file, "--key", key)
    project.offer("a.wasm", component("a", gives=8))
    project.refuses("update", saying="not by this key and for this file")
