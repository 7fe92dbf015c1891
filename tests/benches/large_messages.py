"""What large messages and results cost a server: python large_messages.py TOOLCELL GUESTS"""

import json
import re
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

from http_server import running

MIB = 1 << 20
HEADERS = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}


def fetch(url: str, body: bytes | None = None) -> bytes:
    with build_opener(ProxyHandler({})).open(Request(url, body, HEADERS)) as response:
        return bytes(response.read())


def seconds(url: str, body: bytes | None = None) -> float:
    began = time.perf_counter()
    fetch(url, body)
    return time.perf_counter() - began


def small_objects(size: int) -> bytes:
    """Arguments that take the most memory as a tree."""
    return b'{"value":[' + b'{"a":1},' * (size // 8) + b"0]}"


@contextmanager
def serve(toolcell: Path, guest: Path) -> Iterator[tuple[str, int]]:
    with running(toolcell, guest, "limits.timeout = '5m'") as (_, url, pid):
        while not json.loads(fetch(f"{url}/v1/tools")):
            time.sleep(0.05)
        yield url, pid


def report(work: str, detail: str, ratio: float, target: float) -> None:
    print(json.dumps({"work": work, "detail": detail, "value": ratio, "unit": "x", "at_most": target}), flush=True)


def memory(pid: int, field: str) -> int:
    return int(re.findall(rf"{field}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) << 10


def peak(pid: int) -> int:
    return memory(pid, "VmHWM")


def report_peak(work: str, size: int, peer: int, target: float) -> None:
    report(f"peak memory for {work}", f"{size / MIB:.0f} MiB, against {peer / MIB:.0f} MiB", size / peer, target)


def refused_message(toolcell: Path, guests: Path) -> None:
    call = b'{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"mirror","arguments":%s}}'
    message = call % small_objects(15 * MIB)
    with serve(toolcell, guests / "relay.wasm") as (url, pid):
        if b"over the input limit" not in (reply := fetch(f"{url}/mcp", message)):
            sys.exit(f"the message was not refused for its size: {reply[:200]!r}")
        report_peak("a refused MCP message, to its size", peak(pid), len(message), 16)


def peak_for_turns(toolcell: Path, guests: Path, count: int) -> int:
    """Each turn has 32 calls, and each of those gives a list of 1 MB."""
    calls = [{"type": "tool_use", "id": f"c{n}", "name": "zeros", "input": {"count": 500_000}} for n in range(32)]
    turn = json.dumps({"role": "assistant", "content": calls}).encode()
    with serve(toolcell, guests / "plain.wasm") as (url, pid), ThreadPoolExecutor(count) as pool:
        for answer in pool.map(fetch, [f"{url}/v1/answer?format=anthropic"] * count, [turn] * count):
            if re.search(rb'"is_error":\s*true', answer):
                sys.exit(f"a call failed: {answer[:200]!r}")
        return peak(pid)


def large_results(toolcell: Path, guests: Path) -> None:
    # Four turns fill the host's slots, and eight more its allowance for unread results.
    one, full, double = (peak_for_turns(toolcell, guests, count) for count in (1, 16, 32))
    report_peak("a turn of 32 large results, to their size", one, 32_000_000, 16)
    report_peak("32 such turns at once, to 16", double, full, 1.25)


def probes(toolcell: Path, guests: Path) -> None:
    arguments = small_objects(4_000_000)
    with serve(toolcell, guests / "relay.wasm") as (url, pid), ThreadPoolExecutor(24) as pool:
        call = f"{url}/v1/tools/mirror/call"
        alone = min(seconds(call, arguments) for _ in range(3))
        calls, slowest = [pool.submit(fetch, call, arguments) for _ in range(24)], 0.0
        while not all(each.done() for each in calls):
            slowest = max(slowest, seconds(f"{url}/healthz"))
            time.sleep(0.01)
        for each in calls:
            each.result()
        time.sleep(3)
        kept, most = memory(pid, "VmRSS"), peak(pid)
    detail = f"{kept / MIB:.0f} MiB, against {most / MIB:.0f} MiB"
    report("memory kept after 24 large calls, to their peak", detail, kept / most, 0.25)
    detail = f"{slowest * 1e3:.0f}ms, against {alone * 1e3:.0f}ms"
    report("the slowest /healthz beside 24 large calls, to one such call", detail, slowest / alone, 0.5)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    for measure in (refused_message, large_results, probes):
        measure(Path(sys.argv[1]).absolute(), Path(sys.argv[2]))
