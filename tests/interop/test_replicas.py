"""Three replicas, configured by deploy/, behind a real HAProxy and over a real Redis."""

import collections
import contextlib
import http.client
import itertools
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import kubernetes_validate
import pytest
import yaml

DEPLOY = Path(__file__).parents[2] / "deploy"
MANIFESTS = {each["kind"]: each for each in yaml.safe_load_all((DEPLOY / "kubernetes.yaml").read_text())}
[CONTAINER] = MANIFESTS["Deployment"]["spec"]["template"]["spec"]["containers"]
ENTRYPOINT = json.loads(re.search(r"^ENTRYPOINT (.*)", (DEPLOY / "Dockerfile").read_text(), re.M)[1])
TOKEN = "a-token-for-the-replica-tests"
QUOTA = 200
LIMITS = f"tool.add.quota = '{QUOTA}/day'\ntool.nap.quota = '1000000/day'\ntool.link.rate = '30/day'\n"
CLIENTS = 12


def wait_until(condition):
    deadline = time.monotonic() + 120
    while True:
        with contextlib.suppress(OSError, http.client.HTTPException):
            if condition():
                return
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)


def connect(port):
    return contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60))


def get(port, path):
    with connect(port) as connection:
        connection.request("GET", path, headers={"Authorization": f"Bearer {TOKEN}"})
        response = connection.getresponse()
        return response.status, response.read().decode()


def call(port, tool, **arguments):
    """The status, and the result if a replica gave one."""
    with connect(port) as connection:
        headers = {"Authorization": f"Bearer {TOKEN}", "Content-Type": "application/json"}
        connection.request("POST", f"/v1/tools/{tool}/call", json.dumps(arguments), headers)
        response = connection.getresponse()
        return response.status, json.load(response) if "json" in response.getheader("Content-Type") else None


def outcome(port, tool, **arguments):
    status, result = call(port, tool, **arguments)
    return status, result and result.get("error", {}).get("kind")


OK, LIMITED, UNAVAILABLE = (200, None), (429, "rate_limited"), (503, "unavailable")


class Process:
    """A server that can be stopped and started again."""

    def __init__(self, port, command, is_ready, **options):
        self.port, self.is_ready = port, is_ready
        self.spawn = lambda: subprocess.Popen(command, **options)

    def start(self):
        self.child = self.spawn()
        wait_until(lambda: self.child.poll() is not None or self.is_ready(self.port))
        assert self.child.poll() is None

    def stop(self, how=signal.SIGKILL):
        self.child.send_signal(how)
        return self.child.wait(60)


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def answers_ping(port):
    with socket.create_connection(("127.0.0.1", port)) as connection:
        connection.sendall(b"PING\r\n")
        return connection.recv(64) == b"+PONG\r\n"


def is_ready(port):
    return get(port, CONTAINER["readinessProbe"]["httpGet"]["path"])[0] == 200


def publish_config(home, extra=""):
    """Lays out the ConfigMap under `home` as a kubelet does: new files, and then one swap of a link."""
    [mount] = [home / f".{each['mountPath']}" for each in CONTAINER["volumeMounts"] if each["name"] == "config"]
    version = mount / f"..{time.time_ns()}"
    version.mkdir(parents=True)
    for name, text in MANIFESTS["ConfigMap"]["data"].items():
        (version / name).write_text(LIMITS + extra + text)
        if not (mount / name).is_symlink():
            (mount / name).symlink_to(f"..data/{name}")
    (mount / "..data_tmp").symlink_to(version.name)
    (mount / "..data_tmp").replace(mount / "..data")


Cluster = collections.namedtuple("Cluster", "home port redis replicas")


@pytest.fixture(scope="module")
def cluster(toolcell, guest, free_port, tmp_path_factory):
    # The quota starts again at midnight UTC.
    if (left := -time.time() % 86_400) < 300:
        time.sleep(left + 1)
    home = tmp_path_factory.mktemp("cluster")
    (home / "tools").mkdir()
    for name in ("calculator", "conformance", "memory"):
        shutil.copy(guest(name), home / "tools")
    publish_config(home)

    with contextlib.ExitStack() as stack:

        def start(port, command, is_ready, **env):
            process = Process(port, command, is_ready, cwd=home, env=os.environ | env)
            stack.callback(process.stop)
            process.start()
            return process

        port = free_port()
        durable = ["--save", "", "--appendonly", "yes", "--appendfsync", "always", "--loglevel", "warning"]
        redis = start(port, ["redis-server", "--bind", "127.0.0.1", "--port", str(port), *durable], answers_ping)

        def replica(port):
            # The manifest's own arguments, but on loopback and with a shorter wait for the balancer.
            arguments = [
                each.replace("0.0.0.0:8080", f"127.0.0.1:{port}").replace("delay=5s", "delay=2s")
                for each in CONTAINER["args"]
            ]
            assert f"--http=127.0.0.1:{port}" in arguments
            command = [toolcell, *(each.replace("=/", f"={home}/") for each in ENTRYPOINT[1:]), *arguments]
            return start(port, command, is_ready, APP_TOKEN=TOKEN, REDIS_URL=f"redis://127.0.0.1:{redis.port}")

        replicas = [replica(free_port()) for _ in range(3)]
        addresses = {f"REPLICA_{n}": f"127.0.0.1:{each.port}" for n, each in enumerate(replicas, 1)}
        port = free_port()
        haproxy = [shutil.which("haproxy") or "/usr/sbin/haproxy", "-db", "-f", DEPLOY / "haproxy.cfg"]
        start(port, haproxy, is_ready, LISTEN=f"127.0.0.1:{port}", **addresses)
        yield Cluster(home, port, redis, replicas)


def has_served(replica, tool):
    return f'tool="{tool}"' in get(replica.port, "/metrics")[1]


Sent = collections.namedtuple("Sent", "key began outcome")


@contextlib.contextmanager
def load(port, prefix):
    """Clients that never retry, each of which alternates a slow metered call with a write. Gives what they sent."""
    sent, stop = [], threading.Event()

    def client(number):
        for turn in itertools.takewhile(lambda _: not stop.is_set(), itertools.count()):
            sent.append(Sent(None, time.monotonic(), outcome(port, "nap", ms=100)))
            key = f"{prefix}/{number}/{turn}"
            sent.append(Sent(key, time.monotonic(), outcome(port, "remember", key=key, text="")))

    with ThreadPoolExecutor(CLIENTS) as pool:
        clients = [pool.submit(client, number) for number in range(CLIENTS)]
        try:
            yield sent
        finally:
            stop.set()
        for each in clients:
            each.result()


def assert_acknowledged_writes_are_kept(port, prefix, sent):
    acknowledged = {each.key for each in sent if each.key and each.outcome == OK}
    assert acknowledged
    assert acknowledged <= set(call(port, "list_memories", prefix=prefix)[1]["structured"]["keys"])


def at_once(times, function):
    with ThreadPoolExecutor(32) as pool:
        return collections.Counter(pool.map(function, range(times)))


def test_replicas_admit_exactly_the_quota(cluster):
    assert at_once(3 * QUOTA, lambda n: outcome(cluster.port, "add", a=n, b=1)) == {OK: QUOTA, LIMITED: 2 * QUOTA}
    assert all(has_served(each, "add") for each in cluster.replicas)


def test_replicas_share_a_rate(cluster):
    assert at_once(90, lambda _: outcome(cluster.port, "link")) == {OK: 30, LIMITED: 60}


def test_updates_are_atomic_across_replicas(cluster):
    assert at_once(60, lambda n: outcome(cluster.port, "remember", key="log", text=str(n), append=True)) == {OK: 60}
    for replica in cluster.replicas:
        text = call(replica.port, "recall", key="log")[1]["content"][0]["text"]
        assert sorted(map(int, text.split())) == list(range(60))


def test_a_rolling_restart_loses_no_call(cluster):
    with load(cluster.port, "rolling") as sent:
        for replica in cluster.replicas:
            wait_until(lambda replica=replica: has_served(replica, "nap"))
            assert replica.stop(signal.SIGTERM) == 0
            replica.start()
            wait_until(lambda replica=replica: has_served(replica, "nap"))
    print(f"{len(sent)} calls during a rolling restart")
    assert {each.outcome for each in sent} == {OK}
    assert_acknowledged_writes_are_kept(cluster.port, "rolling", sent)


def test_a_killed_replica_loses_only_its_calls_in_flight(cluster):
    victim = cluster.replicas[0]
    with load(cluster.port, "killed") as sent:
        wait_until(lambda: len(sent) > 100)
        victim.stop()
        dead_at = time.monotonic()
        wait_until(lambda: sum(each.began > dead_at for each in sent) > 400)
    victim.start()
    lost = [each for each in sent if each.outcome != OK]
    print(f"{len(lost)} of {len(sent)} calls lost to a killed replica")
    assert all(each.began < dead_at for each in lost)
    assert_acknowledged_writes_are_kept(cluster.port, "killed", sent)


@pytest.mark.parametrize("fault", ["killed", "frozen"])
def test_calls_that_need_the_store_are_refused_until_it_is_back(cluster, fault):
    assert outcome(cluster.port, "remember", key=fault, text="kept") == OK
    if fault == "killed":
        cluster.redis.stop()
        # A replica also starts while the store is down.
        cluster.replicas[0].stop()
        cluster.replicas[0].start()
    else:
        cluster.redis.child.send_signal(signal.SIGSTOP)
    try:
        for replica in cluster.replicas:
            status, result = call(replica.port, "nap", ms=0)
            assert (status, result["error"]["kind"], result["error"]["retryable"]) == (*UNAVAILABLE, True)
            assert outcome(replica.port, "recall", key=fault) == UNAVAILABLE
            assert outcome(replica.port, "calculate", expression="6 * 7") == OK
            assert is_ready(replica.port)
    finally:
        cluster.redis.start() if fault == "killed" else cluster.redis.child.send_signal(signal.SIGCONT)
    for replica in cluster.replicas:
        assert outcome(replica.port, "nap", ms=0) == OK
        assert call(replica.port, "recall", key=fault)[1]["content"][0]["text"] == "kept"


def test_an_edited_config_map_reaches_every_replica_and_keeps_the_counts(cluster):
    publish_config(cluster.home, "tool.range.quota = '1/day'\n")
    wait_until(lambda: outcome(cluster.replicas[0].port, "range", end=1) == LIMITED)
    publish_config(cluster.home, "tool.range.quota = '2/day'\ntool.recite.enabled = false\n")
    for replica in cluster.replicas:
        wait_until(lambda replica=replica: outcome(replica.port, "recite", text="")[1] == "unknown_tool")
    assert at_once(9, lambda _: outcome(cluster.port, "range", end=1)) == {OK: 1, LIMITED: 8}


def test_a_store_behind_tls_and_a_password(toolcell, guest, free_port, tmp_path):
    for name in ("server", "stranger"):
        request = f"openssl req -x509 -newkey rsa:2048 -nodes -subj /CN={name} -keyout {name}.key -out {name}.pem"
        extensions = " -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE"
        subprocess.run((request + extensions).split(), cwd=tmp_path, check=True, capture_output=True)
    (tmp_path / "tools").mkdir()
    shutil.copy(guest("memory"), tmp_path / "tools")
    (tmp_path / "toolcell.toml").write_text("store.url = { from_env = 'URL' }\ncomponent.memory.state = '1KiB'")
    port = free_port()

    def error_kind(password, root):
        env = {"URL": f"rediss://:{password}@127.0.0.1:{port}/3", "SSL_CERT_FILE": f"{root}.pem"}
        command = [toolcell, "call", "list_memories", "--json"]
        done = subprocess.run(command, cwd=tmp_path, env=os.environ | env, capture_output=True, text=True)
        assert password not in done.stdout + done.stderr
        return json.loads(done.stdout).get("error", {}).get("kind")

    command = f"redis-server --bind 127.0.0.1 --port 0 --tls-port {port} --requirepass sesame --tls-auth-clients no"
    command += " --tls-cert-file server.pem --tls-key-file server.key"
    redis = Process(port, command.split(), is_listening, cwd=tmp_path)
    try:
        redis.start()
        assert error_kind("sesame", "server") is None
        assert error_kind("sesame", "stranger") == error_kind("barley", "server") == "unavailable"
    finally:
        redis.stop()


class Lone:
    """One server with the memory example, over a Redis of its own."""

    def __init__(self, folder, port, redis):
        self.log, self.port, self.redis = folder / "log", port, redis

    def ask_redis(self, *command):
        return subprocess.check_output(["redis-cli", "-p", str(self.redis), *command], text=True).strip()


@pytest.fixture
def lone(toolcell, guest, free_port, tmp_path):
    (tmp_path / "tools").mkdir()
    shutil.copy(guest("memory"), tmp_path / "tools")
    lone = Lone(tmp_path, free_port(), free_port())
    (tmp_path / "toolcell.toml").write_text(
        f"store.url = 'redis://127.0.0.1:{lone.redis}'\ncomponent.memory.state = '1MiB'\n"
        f"caller.app.token = {{ from_env = 'TOKEN' }}\ntool.recall.quota = '1000/day'\ntool.forget.rate = '1000/s'"
    )
    redis = ["redis-server", "--bind", "127.0.0.1", "--port", str(lone.redis), "--save", ""]
    serve = [toolcell, "serve", f"--http=127.0.0.1:{lone.port}"]
    with contextlib.ExitStack() as stack, lone.log.open("w") as log:
        for process in [
            Process(lone.redis, redis, answers_ping, cwd=tmp_path),
            Process(lone.port, serve, is_ready, cwd=tmp_path, stderr=log, env=os.environ | {"TOKEN": TOKEN}),
        ]:
            stack.callback(process.stop)
            process.start()
        yield lone


def test_an_evicting_redis_is_reported_at_connection(lone):
    assert outcome(lone.port, "list_memories") == OK
    assert "maxmemory-policy" not in lone.log.read_text()
    lone.ask_redis("CONFIG", "SET", "maxmemory-policy", "volatile-lru")
    lone.ask_redis("CLIENT", "KILL", "TYPE", "normal")
    wait_until(lambda: outcome(lone.port, "list_memories") == OK)
    wait_until(lambda: "volatile-lru" in lone.log.read_text())


def test_a_full_redis_is_read_and_deleted_from(lone):
    for key, more in [("kept", {}), ("unwanted", {}), ("brief", {"seconds": 1})]:
        assert outcome(lone.port, "remember", key=key, text="some text", **more) == OK
    lone.ask_redis("CONFIG", "SET", "maxmemory", "1")
    lone.ask_redis("SCRIPT", "FLUSH")
    wait_until(lambda: call(lone.port, "list_memories")[1]["structured"]["keys"] == ["kept", "unwanted"])
    assert call(lone.port, "forget", key="unwanted")[1]["structured"] == {"existed": True}
    assert call(lone.port, "forget", key="unwanted")[1]["structured"] == {"existed": False}
    assert outcome(lone.port, "remember", key="kept", text="less") == OK
    assert call(lone.port, "recall", key="kept")[1]["content"][0]["text"] == "less"

    error = call(lone.port, "remember", key="new", text="more")[1]["error"]
    assert (error["kind"], error["retryable"], "is full" in error["message"]) == ("unavailable", True, True)
    assert lone.ask_redis("GET", "toolcell:v1:used:6:memory:app") == str(len('kept"less"') + 32)


def test_a_write_that_redis_does_not_answer_is_not_retryable(lone):
    assert outcome(lone.port, "remember", key="k", text="first") == OK
    # It answers a PING, and holds back the script.
    lone.ask_redis("CLIENT", "PAUSE", "600000", "WRITE")
    error = call(lone.port, "remember", key="k", text="second")[1]["error"]
    assert (error["kind"], error.get("retryable", False)) == ("unavailable", False)
    assert "may have been applied" in error["message"]


@pytest.mark.parametrize("kind", MANIFESTS)
def test_a_manifest_passes_the_kubernetes_schema(kind):
    kubernetes_validate.validate(MANIFESTS[kind], "1.34", strict=True)


def test_the_probes_need_no_token(cluster):
    for probe in ("startupProbe", "readinessProbe", "livenessProbe"):
        with connect(cluster.replicas[0].port) as connection:
            connection.request("GET", CONTAINER[probe]["httpGet"]["path"])
            assert connection.getresponse().status == 200
