"""The installed Python package, with real guests and the vendors' own libraries."""

import asyncio
import contextlib
import contextvars
import datetime
import functools
import json
import logging
import os
import re
import shutil
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Annotated

import pydantic
import pytest
from model_mock import model_mock
from toolcell import Chunk, ConfigError, Done, Function, Host, Log, Progress, ToolError, ToolSpec

ROOT = Path(__file__).parents[2]
# With one slot and no end of fuel, a call is answered only if the guest before it has really stopped.
ONE_SLOT = "host.concurrency = 1\nlimits = { fuel = 9_000_000_000_000_000, timeout = '100s' }"
STATE = "component.memory.state = '64MiB'"


@pytest.fixture
def home(guest, tmp_path, monkeypatch):
    (tmp_path / "tools").mkdir()
    for name in ("calculator", "conformance", "memory"):
        shutil.copy(guest(name), tmp_path / "tools")
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def make(home):
    def make(config="", **options):
        (home / "toolcell.toml").write_text(config)
        return Host("tools", home / "toolcell.toml", strict=True, **options)

    return make


def kind(result):
    return result.error and result.error.kind


def assert_is_free(host):
    assert host.call("add", {"a": 1, "b": 2}, limits={"timeout": "20s"}).structured == {"sum": 3}


def script(code, **options):
    prelude = "import toolcell\nhost = toolcell.Host('tools', 'toolcell.toml')\n"
    return subprocess.Popen([sys.executable, "-u", "-c", prelude + code], stdout=subprocess.PIPE, text=True, **options)


def test_the_guide_runs(make):
    guide = (ROOT / "docs/python.md").read_text()
    make(STATE + "\n" + re.search(r"```toml\n(.*?)```", guide, re.S)[1])
    exec("\n".join(re.findall(r"```python\n(.*?)```", guide, re.S)), {})


@pytest.mark.parametrize("library", ["openai", "anthropic", "pi"])
def test_an_example_runs_with_the_real_library(home, library):
    with model_mock("calculate", {"expression": "6 * 7"}) as url:
        env = {"OPENAI_BASE_URL": f"{url}/v1", "ANTHROPIC_BASE_URL": url, "NO_PROXY": "127.0.0.1"}
        env |= {"OPENAI_API_KEY": "mock", "ANTHROPIC_API_KEY": "mock"}
        command = [sys.executable, ROOT / f"host/python/examples/with_{library}.py", "mock", "What is 6 * 7?"]
        assert subprocess.check_output(command, env=os.environ | env, text=True, timeout=120) == "It gave 42.\n"


def test_a_result_is_the_one_that_the_cli_gives(make, toolcell):
    ours = make().call("add", {"a": "1", "b": 2})
    theirs = json.loads(subprocess.check_output([toolcell, "call", "add", '{"a": "1", "b": 2}', "--json"]))
    assert ours.to_dict().keys() == theirs.keys()
    varying = {"usage": None, "call_id": None}
    assert ours.to_dict() | varying == theirs | varying
    assert (ours.tool, ours.structured, ours.error) == ("add", {"sum": 3}, None)
    assert [each.path for each in ours.repairs] == ["/a"]
    assert ours.usage.fuel > 0


@pytest.mark.parametrize(
    ("name", "arguments", "options", "expected"),
    [
        ("nothing", None, {}, "unknown_tool"),
        ("\ud800", None, {}, "unknown_tool"),
        ("add", '{"a": 1', {}, "invalid_arguments"),
        ("add", {"a": float("nan"), "b": 1}, {}, "invalid_arguments"),
        ("add", [1, 2], {}, "invalid_arguments"),
        ("test_error_handling", None, {}, "tool_error"),
        ("churn", None, {"limits": {"fuel": 1_000_000}}, "out_of_fuel"),
        ("nap", {"ms": 60_000}, {"limits": {"timeout": "50ms"}}, "timeout"),
        ("recall", {"key": "k"}, {}, "denied"),
    ],
    ids=ascii,
)
def test_a_failure_is_a_result(make, name, arguments, options, expected):
    host = make()
    for result in host.call(name, arguments, **options), asyncio.run(host.acall(name, arguments, **options)):
        assert (result.is_error, kind(result)) == (True, expected)
        assert result.error.message in result.text


def test_a_lone_surrogate_from_a_model_is_replaced(make):
    host, arguments = make(), {"text": "é\ud800"}
    reply = {"role": "assistant", "content": [{"type": "tool_use", "id": "1", "name": "recite", "input": arguments}]}
    assert host.call("recite", arguments).text.startswith("é\ufffd")
    assert "é\ufffd" in str(host.answer("anthropic", reply))


def test_the_programs_own_mistakes_are_raised(make):
    with pytest.raises(ConfigError, match=r"toolcell\.toml:2"):
        make("[limits]\nfeul = 1")
    with make() as host:
        with pytest.raises(ValueError, match="anthropic"):
            host.definitions("antropic")
        with pytest.raises(ValueError, match="feul"):
            host.call("link", limits={"feul": 1})
        with pytest.raises(ValueError, match="openai"):
            host.answer("openai", 7)
        with pytest.raises(TypeError):
            host.call("link", {"a": object()})
    with pytest.raises(RuntimeError, match="closed"):
        host.call("link")


def test_nothing_is_loaded_unasked(home):
    assert Host().tools() == []


def test_a_broken_file_is_logged_and_left_out(home, caplog):
    (home / "tools/broken.wasm").write_text("not a component")
    with pytest.raises(ConfigError, match=r"broken\.wasm"):
        Host("tools", strict=True)
    [error] = Host("tools").load_errors()
    assert "broken.wasm" in error
    eventually(lambda: any(each[:2] == ("toolcell", logging.WARNING) for each in caplog.record_tuples))


def test_validation_names_every_fault(make):
    host = make()
    assert [each.path for each in host.validate("add", {"a": "1"})] == ["/a", "/b"]
    assert host.validate("add", {"a": 1, "b": 2}) == []


def test_a_caller_has_its_own_tools(make):
    host = make("caller.ann.allow = ['add']")
    assert [each.name for each in host.tools(caller="ann")] == ["add"]
    assert [each["name"] for each in asyncio.run(host.adefinitions("anthropic", caller="ann"))] == ["add"]
    assert kind(host.call("link", caller="ann")) == "unknown_tool"
    reply = {"role": "assistant", "content": [{"type": "tool_use", "id": "1", "name": "link", "input": {}}]}
    assert host.answer("anthropic", reply, caller="ann")[0]["content"][0]["is_error"]


def test_streams_give_events_and_then_the_result(make):
    host = make()

    async def collect():
        return [event async for event in host.astream("recite", {"text": "a b"})]

    for *chunks, done in list(host.stream("recite", {"text": "a b"})), asyncio.run(collect()):
        assert (chunks, type(done), done.result.text) == ([Chunk("a"), Chunk("b")], Done, "a b")
    assert next(host.stream("test_tool_with_progress")) == Progress(0, 100)
    assert next(host.stream("test_logging_tool")) == Log("info", "Tool execution started")


def test_closing_a_stream_stops_the_guest(make):
    host = make(ONE_SLOT)
    events = host.stream("churn")
    assert next(events) == Chunk("started")
    assert kind(host.call("link", limits={"timeout": "100ms"})) == "timeout"
    events.close()
    assert_is_free(host)


def test_cancelling_a_task_stops_the_guest(make):
    host = make(ONE_SLOT)

    async def main():
        task = asyncio.create_task(host.acall("churn"))
        while kind(await host.acall("link", limits={"timeout": "100ms"})) != "timeout":
            pass
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        assert_is_free(host)

    asyncio.run(main())


def test_short_calls_let_other_tasks_run(make):
    host = make()

    async def main():
        other = asyncio.create_task(asyncio.sleep(0))
        for _ in range(10_000):
            if other.done():
                return
            await host.acall("nothing")
        pytest.fail("the other task never ran")

    asyncio.run(main())


def test_ctrl_c_stops_the_guest_while_other_threads_run(make):
    host = make(ONE_SLOT)

    def interrupt():
        # This thread gets nowhere unless the main one has let go of the GIL.
        while kind(host.call("link", limits={"timeout": "100ms"})) != "timeout":
            pass
        os.kill(os.getpid(), signal.SIGINT)

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=interrupt).start()
    with pytest.raises(KeyboardInterrupt):
        host.call("churn")
    signal.signal(signal.SIGINT, previous)
    assert_is_free(host)


def children_of(process):
    """Their ids, as Linux lists them."""
    children = []
    for listing in Path(f"/proc/{process.pid}/task").glob("*/children"):
        with contextlib.suppress(OSError):  # The thread has ended.
            children += listing.read_text().split()
    return children


def test_ctrl_c_ends_the_compiler_while_the_program_goes_on(home):
    code = """
import signal, sys, toolcell
signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    toolcell.Host("tools", cache_dir="empty")
except KeyboardInterrupt:
    print("interrupted", flush=True)
    sys.stdin.read()
"""
    with subprocess.Popen([sys.executable, "-c", code], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as program:
        eventually(lambda: children_of(program))
        compiler = int(children_of(program)[0])
        eventually(lambda: "unlimited" not in re.search("data size.*", Path(f"/proc/{compiler}/limits").read_text())[0])
        # Stopped, it cannot finish, so it ends only if it is killed.
        os.kill(compiler, signal.SIGSTOP)
        program.send_signal(signal.SIGINT)
        assert program.stdout.readline() == b"interrupted\n"
        eventually(lambda: not children_of(program))


def test_threads_share_a_host(make):
    host = make()
    with ThreadPoolExecutor(8) as pool:
        sums = pool.map(lambda n: host.call("add", {"a": n, "b": n}).structured["sum"], range(200))
        assert list(sums) == list(range(0, 400, 2))


def test_chains(make):
    host = make(ONE_SLOT)

    def then(result):
        return ("add", {"a": result.structured["sum"], "b": 1}) if result.structured["sum"] < 3 else None

    async def then_async(result):
        return then(result)

    first = ("add", {"a": 0, "b": 1})
    for result in host.chain(*first, then), asyncio.run(host.achain(*first, then_async)):
        assert (len(result.structured["steps"]), result.structured["final_result"]) == (3, {"sum": 3})
    assert kind(host.chain(*first, lambda _: ("nothing", None))) == "unknown_tool"
    with pytest.raises(ZeroDivisionError):
        host.chain(*first, lambda _: 1 / 0)
    assert_is_free(host)


async def approve_later(request):
    return request.arguments == {"a": 1, "b": 2} and request.caller == "ann"


@pytest.mark.parametrize(
    ("approver", "expected"),
    [(lambda _: True, None), (approve_later, None)]
    + [(each, "denied") for each in (None, lambda _: False, lambda _: 1, lambda _: "yes", lambda _: 1 / 0)],
)
def test_only_true_approves(make, approver, expected):
    host = make("tool.add.approval = 'ask'", approver=approver)
    assert kind(host.call("add", {"a": "1", "b": 2}, caller="ann")) == expected
    assert kind(asyncio.run(host.acall("add", {"a": 1, "b": 2}, caller="ann"))) == expected


class Order(pydantic.BaseModel):
    count: int = pydantic.Field(gt=0, description="How many.")

    @pydantic.field_validator("count")
    def is_lucky(cls, count):
        assert count != 13
        return count


def double(order: Order) -> Order:
    """Doubles an order."""
    return Order(count=2 * order.count)


def test_a_pydantic_model_gives_the_schemas(make):
    host = make("tool.double.rate = '2/day'", functions=[double])
    [spec] = [each for each in host.tools() if each.name == "double"]
    assert spec.description == "Doubles an order."
    assert spec.input_schema["properties"]["count"]["description"] == "How many."
    assert spec.output_schema["required"] == ["count"]
    assert host.call("double", Order(count=2)).structured == {"count": 4}
    kinds = [kind(host.call("double", {"count": count})) for count in (0, 13, 1)]
    assert kinds == ["invalid_arguments", "invalid_arguments", "rate_limited"]


class Outline(pydantic.BaseModel):
    title: str
    parts: list["Outline"] = []


def test_a_recursive_model_is_checked_at_every_depth():
    def first_part(outline: Outline) -> Outline:
        return outline.parts[0]

    host, part = Host(functions=[first_part]), {"title": "b", "parts": [{"title": "c", "parts": []}]}
    [spec] = host.tools()
    assert spec.input_schema["type"] == spec.output_schema["type"] == "object"
    assert host.call("first_part", {"title": "a", "parts": [part]}).structured == part
    [fault] = host.validate("first_part", {"title": "a", "parts": [{"title": []}]})
    assert fault.path == "/parts/0/title"


def test_a_method_is_a_tool_and_a_partial_is_refused():
    class Shop:
        def price(self, item: str, discount: int = 0) -> int:
            return len(item) - discount

    assert Host(functions=[Shop().price]).call("price", {"item": "tea"}).structured == 3
    with pytest.raises(TypeError, match="wrap it"):
        Function.of(functools.partial(Shop().price, discount=1), name="price")


def test_strict_schemas_are_the_ones_that_the_cli_gives(make, toolcell):
    host, command = make(), [toolcell, "list", "--format", "openai", "--strict-schemas"]
    theirs = json.loads(subprocess.check_output(command))
    assert host.definitions("openai", strict_schemas=True) == theirs != host.definitions("openai")
    assert asyncio.run(host.adefinitions("openai", strict_schemas=True)) == theirs


def test_a_function_fails_as_a_result():
    def run(arguments):
        if "busy" in arguments:
            raise ToolError("Busy.", suggestion="Wait.", retryable=True)
        return object() if "odd" in arguments else 1 / 0

    host = Host(functions=[Function(ToolSpec("run", "Runs.", {"type": "object"}), run)])
    error = host.call("run", {"busy": 1}).error
    assert (error.kind, error.message, error.suggestion, error.retryable) == ("tool_error", "Busy.", "Wait.", True)
    assert "ZeroDivisionError" in host.call("run").text
    assert kind(host.call("run", {"odd": 1})) == "tool_error"


@pytest.mark.filterwarnings("ignore::pytest.PytestUnhandledThreadExceptionWarning")
@pytest.mark.parametrize("error", [SystemExit(2), OSError("\udc80"), ToolError("Odd.", kind="odd")], ids=ascii)
def test_an_odd_exception_does_not_wait_for_the_deadline(error):
    def fail():
        raise error

    assert kind(Host(functions=[fail]).call("fail")) == "tool_error"


@pytest.mark.filterwarnings("error")
def test_parameters_and_values_are_whatever_pydantic_takes():
    async def shift(schema: datetime.date, _days: Annotated[int, pydantic.Field(description="How far.")] = 1):
        return {"day": schema + datetime.timedelta(_days)}

    host = Host(functions=[shift])
    assert host.tools()[0].input_schema["properties"]["_days"]["description"] == "How far."
    assert host.call("shift", {"schema": "2024-02-28"}).structured == {"day": "2024-02-29"}
    assert host.call("shift", {"schema": "2024-02-28", "_days": 2}).structured == {"day": "2024-03-01"}
    assert "/schema" in host.call("shift", {"schema": "2023-02-29"}).text


def turn_of(*names):
    calls = [{"name": name, "arguments": "{}"} for name in names]
    calls = [{"id": f"call{n}", "type": "function", "function": call} for n, call in enumerate(calls)]
    return {"role": "assistant", "tool_calls": calls}


def test_read_only_functions_run_side_by_side_in_the_callers_context():
    user, both = contextvars.ContextVar("user"), threading.Barrier(2, timeout=20)

    def meet() -> str:
        both.wait()
        return user.get()

    user.set("ann")
    host, reply = Host(functions=[Function.of(meet, read_only=True)]), turn_of("meet", "meet")
    for messages in host.answer("openai", reply), asyncio.run(host.aanswer("openai", reply)):
        assert [each["content"] for each in messages] == ["ann", "ann"]


def test_a_function_that_can_change_something_runs_alone_in_its_place_in_the_turn():
    both, count = threading.Barrier(2, timeout=20), 0

    def read() -> int:
        both.wait()
        time.sleep(0.05)
        return count

    def add() -> int:
        nonlocal count
        seen = count
        time.sleep(0.05)
        count = seen + 1
        return count

    host = Host(functions=[Function.of(read, read_only=True), add])
    reply = turn_of("read", "read", "add", "add", "read", "read")
    for answer in host.answer, lambda *arguments: asyncio.run(host.aanswer(*arguments)):
        count = 0
        assert [each["content"] for each in answer("openai", reply)] == ["0", "0", "1", "2", "2", "2"]


def test_an_async_function_runs_on_the_callers_loop_until_its_deadline(make):
    async def main():
        loop, cancelled = asyncio.get_running_loop(), asyncio.Event()

        async def hang() -> None:
            assert asyncio.get_running_loop() is loop
            try:
                await asyncio.Event().wait()
            finally:
                cancelled.set()

        steps = "[{ tool = 'nap', arguments = { ms = 1 } }, { tool = 'hang' }]"
        host = make(f"[composite.both]\ndescription = 'Both.'\nsteps = {steps}", functions=[hang])
        assert kind(await host.acall("both", limits={"timeout": "2s"})) == "timeout"
        await asyncio.wait_for(cancelled.wait(), 20)

    asyncio.run(main())


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_live_reload(make, home):
    host = make(watch=True)
    (home / "tools/calculator.wasm").unlink()
    eventually(lambda: kind(host.call("calculate", {"expression": "1"})) == "unknown_tool")
    (home / "toolcell.toml").write_text(STATE)
    eventually(lambda: not host.call("list_memories").is_error)


def test_acknowledged_writes_survive_kill_9(make):
    make(STATE).close()
    code = """
import itertools, os
for turn in itertools.count():
    line = f"{os.getpid()}/{turn}"
    assert not host.call("remember", {"key": "log", "text": line, "append": True}).is_error
    os.write(1, f"{line}\\n".encode())
"""
    acknowledged = []
    for lines in (1, 10, 30):
        writers = [script(code) for _ in range(3)]
        acknowledged += [each.stdout.readline().strip() for each in writers for _ in range(lines)]
        for each in writers:
            each.kill()
        for each in writers:
            acknowledged += each.communicate()[0].split()
            assert each.returncode == -signal.SIGKILL
    kept = make(STATE).call("recall", {"key": "log"}).text.split()
    assert set(acknowledged) <= set(kept)
    assert len(kept) == len(set(kept))


def test_python_and_the_cli_share_the_default_store(make, home, toolcell):
    make().close()
    assert not (home / ".toolcell").exists()
    make(STATE).call("remember", {"key": "k", "text": "from Python"})
    assert subprocess.check_output([toolcell, "call", "recall", '{"key": "k"}'], text=True) == "from Python\n"


def test_the_interpreter_exits_while_calls_run(make):
    make().close()
    child = script("""
import threading
threading.Thread(target=lambda: [host.call("link") for _ in iter(int, 1)], daemon=True).start()
events = host.stream("churn")
next(events)
""")
    child.communicate(timeout=60)
    assert child.returncode == 0


def test_a_forked_child_is_told_why_it_cannot_call(make):
    make().close()
    child = script("""
import os
if os.fork() == 0:
    try:
        host.call("link")
    except RuntimeError as error:
        print(error)
else:
    os.wait()
""")
    assert "fork" in child.communicate(timeout=60)[0]


def test_a_process_forked_while_an_audit_line_is_written_does_not_keep_the_lock(make, home):
    os.mkfifo(home / "audit")
    (home / "toolcell.toml").write_text("audit = { path = 'audit', arguments = true }\nlimits.timeout = '20s'")
    # The line is longer than the pipe, so its write lasts until the pipe is read.
    code = """
import multiprocessing, threading
call = threading.Thread(target=host.call, args=["add", {"a": 1, "b": 2, "more": "x" * 200_000}])
call.start()
input()
with multiprocessing.get_context("fork").Pool(2):
    print("forked")
    call.join()
    print(host.call("add", {"a": 1, "b": 2}).structured)
"""
    with open(os.open(home / "audit", os.O_RDWR), "rb", buffering=0) as log:
        child = script(code, stdin=subprocess.PIPE)
        try:
            assert log.read(1) == b"{"
            print(file=child.stdin, flush=True)
            assert child.stdout.readline() == "forked\n"
            assert len(log.readline()) > 200_000
            assert child.communicate(timeout=60)[0] == "{'sum': 3}\n"
        finally:
            child.kill()


def test_a_call_brings_secrets_and_names_its_audit_line(make, home):
    def repeat(text: str) -> str:
        """Gives the text back."""
        return text

    host = make("audit.path = 'audit.jsonl'", functions=[repeat])
    result = host.call("repeat", {"text": "<dummy-key>"}, secrets={"tickets": "dummy-key"})
    assert result.text.startswith("<[redacted]>")
    assert result.call_id == json.loads((home / "audit.jsonl").read_text())["id"]
    assert host.call("repeat", {"text": "<dummy-key>"}).text == "<dummy-key>"
    assert host.call("repeat", {"text": ""}, secrets={"tickets": "short"}).error.kind == "denied"
