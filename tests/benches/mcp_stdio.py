"""Measures MCP servers on stdio, side by side.

Each peer is NAME=COMMAND, where {dir} stands for a directory that holds the components to serve. The first peer is the
one that the ratios are about. COMPONENT is a plain component whose one function is `echo(text: string) -> string`, such
as tests/guests/minimal. The peers take turns, so that a busy moment falls on all of them alike.

    python3 tests/benches/mcp_stdio.py echo minimal.wasm \\
        'toolcell=toolcell serve --tools {dir}' 'node=node tests/benches/mcp_peer.mjs'
"""

import argparse
import json
import signal
import statistics
import sys
import time
from contextlib import ExitStack
from itertools import islice, product
from pathlib import Path
from string import ascii_lowercase
from tempfile import TemporaryDirectory

from stdio_peer import Json, PeerError, start

CHANNELS = ("pipes", "socketpairs")
ROUND = 100
MAX_COMPONENTS = len(ascii_lowercase) ** 3


def stock(args: argparse.Namespace, peer: str, count: int) -> Path:
    """A peer's own directory of `count` components. Their functions' names differ, so none shares compiled code."""
    directory: Path = args.work / f"{args.component.stem}-{peer}-{count}"
    directory.mkdir(parents=True, exist_ok=True)
    wasm = args.component.read_bytes()
    names = (
        ["echo"] if count == 1 else ["q" + "".join(end) for end in islice(product(ascii_lowercase, repeat=3), count)]
    )
    for name in names:
        file, content = directory / f"{name}.wasm", wasm.replace(b"echo", name.encode())
        if not file.exists() or file.read_bytes() != content:
            file.write_bytes(content)
    return directory


def round_trips(args: argparse.Namespace) -> list[Json]:
    """Times `echo` on pipes, as Python clients start a server, and on socket pairs, as Node clients do."""
    rows = []
    for channel in CHANNELS:
        with ExitStack() as running:
            peers = [running.enter_context(start(name, run, stock(args, name, 1), channel)) for name, run in args.peers]
            # A server may put a prefix on the name, or list a toolchain's exports too.
            tools = [min((name for name in peer.tools(1) if name.endswith("echo")), key=len) for peer in peers]
            times: list[list[float]] = [[] for _ in peers]
            for done in range(0, args.warmup + args.calls, ROUND):
                for peer, tool, own in zip(peers, tools, times, strict=True):
                    own.extend(peer.echo(tool, args.size) for _ in range(min(ROUND, args.warmup + args.calls - done)))
        timed = [own[args.warmup :] for own in times]
        rows += [
            {
                "channel": channel,
                "peer": peer.name,
                "median_us": statistics.median(own),
                "p99_us": statistics.quantiles(own, n=100, method="inclusive")[-1],
                "ratio": statistics.median(timed[0]) / statistics.median(own),
            }
            for peer, own in zip(peers, timed, strict=True)
        ]
    return rows


def one_start(name: str, command: str, directory: Path, count: int) -> Json:
    began = time.perf_counter()
    with start(name, command, directory) as peer:
        tools = peer.tools(count)
        listed = time.perf_counter() - began
        idle = peer.settled_memory()
        # A server may load a tool's code only when it is called.
        calls = [peer.echo(tool, 16) for tool in tools]
        return {
            "list_ms": listed * 1000,
            "first_call_ms": statistics.median(calls) / 1000,
            "idle_mib": idle / 2**20,
            "used_mib": peer.settled_memory() / 2**20,
        }


def warm_starts(args: argparse.Namespace) -> list[Json]:
    """Times a start with a warm cache up to a full list, and weighs each tool, before its first call and after."""
    rows: list[Json] = []
    for count in sorted({1, *args.counts}):
        sites = [(name, command, stock(args, name, count)) for name, command in args.peers]
        for site in sites:
            one_start(*site, count)
        runs = [[one_start(*site, count) for site in sites] for _ in range(args.runs)]
        medians = [
            {key: statistics.median(run[key] for run in own) for key in own[0]} for own in zip(*runs, strict=True)
        ]
        for index, ((name, _), median) in enumerate(zip(args.peers, medians, strict=True)):
            each = {
                f"{key}_each": (median[key] - rows[index][key]) / (count - 1) if count > 1 else None
                for key in ("idle_mib", "used_mib")
            }
            ratio = medians[0]["list_ms"] / median["list_ms"]
            rows.append({"components": count, "peer": name, **median, **each, "ratio": ratio})
    return rows


def print_table(rows: list[Json]) -> None:
    def cell(value: object) -> str:
        return f"{value:.3f}" if isinstance(value, float) else "" if value is None else str(value)

    for line in [list(rows[0]), *(list(row.values()) for row in rows)]:
        print("".join(f"{cell(value):>15}" for value in line))


def named_command(text: str) -> tuple[str, str]:
    name, _, command = text.partition("=")
    if not command.strip():
        raise argparse.ArgumentTypeError(f"{text!r} is not NAME=COMMAND")
    return name, command


def arguments() -> argparse.Namespace:
    common = argparse.ArgumentParser(add_help=False)
    common.add_argument("component", type=Path, metavar="COMPONENT")
    common.add_argument("peers", nargs="+", type=named_command, metavar="NAME=COMMAND")
    common.add_argument("--work", type=Path, help="keep the peers' directories here, so that a later run starts warm")
    common.add_argument("--timeout", type=int, default=1800, help="seconds for the whole run")
    common.add_argument("--json", action="store_true", help="print JSON in place of a table")

    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    measures = parser.add_subparsers(required=True)
    echo = measures.add_parser("echo", parents=[common], help=round_trips.__doc__)
    echo.add_argument("--calls", type=int, default=10_000, help="timed calls to each peer on each channel")
    echo.add_argument("--warmup", type=int, default=5_000, help="calls before those, for JIT compilers to settle")
    echo.add_argument("--size", type=int, default=16, help="characters to echo")
    echo.set_defaults(measure=round_trips)
    warm = measures.add_parser("start", parents=[common], help=warm_starts.__doc__)
    warm.add_argument("--counts", type=lambda text: [int(count) for count in text.split(",")], default="100,1000")
    warm.add_argument("--runs", type=int, default=5, help="timed starts of each peer with each count")
    warm.set_defaults(measure=warm_starts)

    args = parser.parse_args()
    if args.measure is round_trips and (args.calls < 2 or args.warmup < 0):
        parser.error("--calls must be at least 2, and --warmup at least 0")
    if args.measure is warm_starts and (args.runs < 1 or not all(0 < count <= MAX_COMPONENTS for count in args.counts)):
        parser.error(f"--runs must be at least 1, and each of --counts from 1 to {MAX_COMPONENTS}")
    return args


def main() -> None:
    args = arguments()
    signal.signal(signal.SIGALRM, lambda *_: sys.exit(f"not done after {args.timeout} s"))
    signal.alarm(args.timeout)
    with TemporaryDirectory() as scratch:
        args.work = (args.work or Path(scratch)).absolute()
        try:
            rows = args.measure(args)
        except (PeerError, OSError) as error:
            sys.exit(str(error))
    if args.json:
        print(json.dumps(rows))
    else:
        print_table(rows)


if __name__ == "__main__":
    main()
