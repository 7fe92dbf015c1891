"""Runs every benchmark, prints the table and draws the chart. `scripts/bench` builds what it needs and starts it.

report.py TARGET_DIR CHART
"""

import json
import os
import shlex
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

HERE = Path(__file__).parent


@dataclass
class Row:
    work: str
    detail: str
    value: float
    unit: str
    at_most: float | None = None
    at_least: float | None = None

    def share_of_target(self) -> float | None:
        """Up to 1, the target is met."""
        return self.value / self.at_most if self.at_most else self.at_least / self.value if self.at_least else None

    def figure(self, number: float) -> str:
        return f"{number:.3g}×" if self.unit == "x" else f"{number:.3g} {self.unit}"

    def markdown(self) -> str:
        share, bound = self.share_of_target(), self.at_most or self.at_least
        target = f"{'≤' if self.at_most else '≥'} {self.figure(bound)}" if bound else ""
        verdict = ", **missed**" if share and share > 1 else ""
        return f"| {self.work} | {self.figure(self.value)} | {target}{verdict} | {self.detail} |"


def json_lines(*command: str | Path) -> list[Any]:
    return [json.loads(line) for line in subprocess.check_output(command).splitlines()]


class Benchmarks:
    def __init__(self, target: Path) -> None:
        self.release, self.guests, self.work = target / "release", target / "wasm32-wasip2/guest", target / "bench"
        self.peers = {"toolcell": f"{shlex.quote(str(self.release / 'toolcell'))} serve --tools {{dir}}"}
        if wassette := os.environ.get("WASSETTE"):
            self.peers["Wassette"] = f"{shlex.quote(wassette)} run --component-dir {{dir}} --disable-builtin-tools"
        else:
            print("WASSETTE is not set, so the rows that compare with it are left out", file=sys.stderr)
        os.environ.update(TOOLCELL_CACHE_DIR=str(self.work / "cache"), PYTHONPATH=str(self.work))

    def rows(self) -> Iterator[Row]:
        # First, while this process is small: a child's peak memory starts from its parent's.
        yield from self.command()
        yield from (Row(**row) for row in json_lines(self.release / "toolcell-bench"))
        yield from (Row(**row) for row in json_lines(sys.executable, HERE / "python_overhead.py", self.calculator()))
        yield from self.round_trips()
        yield from self.warm_starts()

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
        rust = self.mcp("echo", self.guests / "minimal.wasm", peers)
        python = self.mcp("echo", self.work / "python.wasm", self.peers, "--calls=2000", "--warmup=200")
        for guest, rows, targets in [
            ("echo", rust, {"Wassette": 1 / 3, "the TypeScript SDK": 1}),
            ("a Python guest", python, {"Wassette": 1 / 2}),
        ]:
            for row in (row for row in rows if row["peer"] in targets):
                work = f"{guest} over MCP on {row['channel']}, to {row['peer']}"
                detail = f"{row['median_us'] * row['ratio']:.0f}µs, against {row['median_us']:.0f}µs"
                yield Row(work, detail, row["ratio"], "x", at_most=targets[row["peer"]])

    def warm_starts(self) -> Iterator[Row]:
        for row in self.mcp("start", self.guests / "minimal.wasm", self.peers):
            if (count := row["components"]) == 1:
                continue
            if row["peer"] == "toolcell":
                detail = f"{row['used_mib_each']:.2f} MiB once it has been called"
                yield Row(f"memory for each of {count} idle tools", detail, row["idle_mib_each"], "MiB", at_most=0.5)
            else:
                detail = f"{row['list_ms'] * row['ratio']:.0f}ms, against {row['list_ms']:.0f}ms"
                yield Row(f"warm start with {count} components, to {row['peer']}", detail, row["ratio"], "x", at_most=1)


def draw(rows: list[Row], chart: Path) -> None:
    # Imported late, as it would add to the memory of every child.
    import matplotlib
    from matplotlib.figure import Figure

    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "toolcell", "font.size": 9})
    judged = [(row, share) for row in reversed(rows) if (share := row.share_of_target()) is not None]
    figure = Figure(figsize=(9, 0.26 * len(judged) + 0.8), layout="constrained")
    axes = figure.subplots()
    colours = ["#2a7f62" if share <= 1 else "#c4472b" for _, share in judged]
    bars = axes.barh([row.work for row, _ in judged], [share for _, share in judged], color=colours)
    axes.bar_label(bars, [row.figure(row.value) for row, _ in judged], padding=3)
    axes.axvline(1, color="black", linewidth=1)
    axes.margins(x=0.12, y=0.01)
    axes.set_xlabel("Share of the target (shorter is better; the line is the target)")
    figure.savefig(chart, metadata={"Date": None, "Creator": None})


def main(target: Path, chart: Path) -> None:
    print("| Work | Result | Target | From |\n|---|---|---|---|")
    rows = []
    for row in Benchmarks(target).rows():
        print(row.markdown(), flush=True)
        rows.append(row)
    draw(rows, chart)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
