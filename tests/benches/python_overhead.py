"""What the Python package adds to a call: python python_overhead.py TOOLS_DIR

The directory must hold calculator.wasm. Each call is timed in Python and, by its `usage.wall_ms`, inside the Rust
host, so the difference is measured on the same call. It also counts whatever Rust does outside that timer.
"""

import asyncio
import json
import statistics
import sys
import time

import toolcell

CALLS = 20_000
ARGUMENTS = {"expression": "6 * 7"}


def sample(started: float, result: toolcell.ToolResult) -> tuple[float, float]:
    elapsed = time.perf_counter() - started
    if result.text != "42":
        sys.exit(result.text)
    return elapsed * 1e6, result.usage.wall_ms * 1e3


def report(name: str, samples: list[tuple[float, float]]) -> None:
    python, rust = (statistics.median(column) for column in zip(*samples, strict=True))
    overhead = statistics.median(python - rust for python, rust in samples)
    detail = f"{python:.1f}µs in Python, of which {rust:.1f}µs in the host"
    print(
        json.dumps(
            {"work": f"added by Python's {name}", "detail": detail, "value": overhead, "unit": "µs", "at_most": 30}
        )
    )


async def main(tools: str) -> None:
    host = toolcell.Host(tools)
    report("call", [sample(time.perf_counter(), host.call("calculate", ARGUMENTS)) for _ in range(CALLS)])
    report("acall", [sample(time.perf_counter(), await host.acall("calculate", ARGUMENTS)) for _ in range(CALLS)])


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))
