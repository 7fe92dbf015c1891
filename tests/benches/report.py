"""Runs groups of benchmarks, and prints their rows as a table. `scripts/bench` builds what it needs and starts it."""

import argparse
import json
import os
import shlex
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from results import HEADER, Row, update_manual

HERE = Path(__file__).parent


def json_lines(*command: str | Path) -> list[Any]:
    return [json.loads(line) for line in subprocess.check_output(command).splitlines()]


def option(flag: str, variable: str) -> list[str]:
    return [flag, value] if (value := os.environ.get(variable)) else []


class Benchmarks:
    def __init__(self, target: Path) -> None:
        self.release, self.guests, self.work = target / "release", target / "wasm32-wasip2/guest", target / "bench"
        self.peers = {"toolcell": f"{shlex.quote(str(self.release / 'toolcell'))} serve --tools {{dir}}"}
        if wassette := os.environ.get("WASSETTE"):
            self.peers["Wassette"] = f"{shlex.quote(wassette)} run --component-dir {{dir}} --disable-builtin-tools"
        else:
            print("WASSETTE is not set, so the rows that compare with it are left out", file=sys.stderr)
        os.environ.update(TOOLCELL_CACHE_DIR=str(self.work / "cache"), PYTHONPATH=str(self.work))

    def groups(self) -> dict[str, Callable[[], Iterable[Row]]]:
        toolcell, echo = self.release / "toolcell", self.guests / "echo.wasm"
        return {
            # First, while this process is small: a child's peak memory starts from its parent's.
            "command": self.command,
            "cold": self.cold_starts,
            "http": partial(self.script, "http_load.py", toolcell, echo),
            "echo": partial(self.library, "echo"),
            "mcp": self.round_trips,
            "fairness": partial(self.library, "fairness"),
            "tools": partial(self.script, "many_tools.py", toolcell, self.guests, *option("--toole", "TOOLE")),
            "python": lambda: self.script("python_overhead.py", self.calculator()),
            "calls": partial(self.library, "composite", "threads", "sqlite"),
            "crowd": partial(self.library, "spinning", "waiting"),
            "payload": partial(self.library, "payload", "assembly"),
            "large": partial(self.script, "large_messages.py", toolcell, self.guests),
            "reload": partial(self.library, "reload"),
            "idle": self.warm_starts,
        }

    def script(self, name: str, *arguments: str | Path) -> list[Row]:
        return [Row(**row) for row in json_lines(sys.executable, HERE / name, *arguments)]

    def library(self, *names: str) -> Iterator[Row]:
        # A process for each, so that none measures what another left in memory.
        return (Row(**row) for name in names for row in json_lines(self.release / "toolcell-bench", name))

    def cold_starts(self) -> list[Row]:
        guests = [self.guests / "minimal.wasm", self.work / "python.wasm", self.work / "js.wasm"]
        return self.script("cold_start.py", self.release / "toolcell", *guests, *option("--wassette", "WASSETTE"))

    def calculator(self) -> Path:
        (tools := self.work / "tools").mkdir(exist_ok=True)
        shutil.copy(self.guests / "calculator.wasm", tools)
        return tools

    def command(self) -> Iterator[Row]:
        call = [str(self.release / "toolcell"), "call", "calculate", '{"expression": "6 * 7"}']
        call += ["--tools", str(self.calculator())]
        runs = []
        for _ in range(101):
            began = time.perf_counter()
            with subprocess.Popen(call, stdout=subprocess.DEVNULL, cwd=self.work) as child:
                _, status, usage = os.wait4(child.pid, 0)
            runs.append(((time.perf_counter() - began) * 1e3, usage.ru_maxrss / 1024))
            if status:
                sys.exit("toolcell call failed")
        times, peaks = zip(*runs[1:], strict=True)
        yield Row("toolcell call, warm cache", "from start to exit", statistics.median(times), "ms", at_most=30)
        yield Row("toolcell call, peak memory", "the most of 100 runs", max(peaks), "MiB", at_most=40)

    def mcp(self, measure: str, component: Path, peers: dict[str, str], *options: str) -> Any:
        named = [f"{name}={command}" for name, command in peers.items()]
        script = HERE / "mcp_stdio.py"
        return json_lines(sys.executable, script, measure, component, *named, "--json", "--work", self.work, *options)[
            0
        ]

    def round_trips(self) -> Iterator[Row]:
        peers = self.peers | {"the TypeScript SDK": f"node {shlex.quote(str(HERE / 'mcp_peer.mjs'))}"}
        targets = {"Wassette": 1 / 3, "the TypeScript SDK": 1}
        for row in self.mcp("echo", self.guests / "minimal.wasm", peers):
            if row["peer"] in targets:
                work = f"echo over MCP on {row['channel']}, to {row['peer']}"
                detail = f"{row['median_us'] * row['ratio']:.0f}µs, against {row['median_us']:.0f}µs"
                yield Row(work, detail, row["ratio"], "x", at_most=targets[row["peer"]])

    def warm_starts(self) -> Iterator[Row]:
        for row in self.mcp("start", self.guests / "minimal.wasm", self.peers, "--counts=100", "--runs=3"):
            if (count := row["components"]) == 1:
                continue
            if row["peer"] == "toolcell":
                detail = f"{row['used_mib_each']:.2f} MiB once it has been called"
                yield Row(f"memory for each of {count} idle tools", detail, row["idle_mib_each"], "MiB", at_most=0.5)
            else:
                detail = f"{row['list_ms'] * row['ratio']:.0f}ms, against {row['list_ms']:.0f}ms"
                yield Row(f"warm start with {count} components, to {row['peer']}", detail, row["ratio"], "x", at_most=1)


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("--target", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--update", action="store_true", help="put the new figures in docs/benchmarks.md and its chart")
    parser.add_argument("groups", nargs="*", metavar="GROUP", help="the groups to run; by default, all")
    args = parser.parse_args()
    groups = Benchmarks(args.target).groups()
    if unknown := set(args.groups) - groups.keys():
        parser.error(f"there is no group {min(unknown)!r}; the groups are {', '.join(groups)}")

    print(HEADER)
    rows, failed = [], []
    for name in (name for name in groups if name in args.groups or not args.groups):
        try:
            for row in groups[name]():
                print(row.markdown(), flush=True)
                rows.append(row)
        except subprocess.CalledProcessError:
            failed.append(name)
    if args.update:
        update_manual(rows)
    if failed:
        sys.exit(f"these groups failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
