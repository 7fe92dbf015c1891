"""Measures tool search and scripts over MCP on stdio, and prints each row as a line of JSON.

    python3 tests/benches/many_tools.py TOOLCELL GUESTS [--toole DIR]

Scripts are compared with FastMCP's code mode, whose tools are plain functions with no sandbox. Recall needs DIR, a
checkout of HowieHwong/MetaTool, whose ToolE set (Huang et al., 2024) is read where it is.
"""

import argparse
import csv
import json
import shlex
import shutil
import statistics
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from stdio_peer import Json, Peer, PeerError, start

TOOLS = 10_000
ROWS = 10_000
VERBS = ["get", "list", "create", "update", "delete", "search", "export", "archive", "approve", "share"]

TEN_CALLS = {
    "toolcell": "let text; for (let n = 0; n < 10; n++) text = await tools.echo({text: `call ${n}`}); return text",
    "fastmcp": "for n in range(10):\n    text = await call_tool('echo', {'text': f'call {n}'})\nreturn text",
}
GROUP_ROWS = {
    "toolcell": "const rows = LOAD; const sums = {}; for (const row of rows) "
    "sums[row.region] = (sums[row.region] ?? 0) + row.amount; return sums",
    "fastmcp": "import json\nrows = LOAD\nsums = {}\nfor row in rows:\n"
    "    sums[row['region']] = sums.get(row['region'], 0) + row['amount']\nreturn sums",
}
LOADS = {
    "as text": {
        "toolcell": "JSON.parse(await tools.load_text({path: '/data/rows.json'})).rows",
        "fastmcp": "json.loads(await call_tool('load_text', {}))['rows']",
    },
    "as a structured value": {
        "toolcell": "(await tools.load_json({path: '/data/rows.json'})).rows",
        "fastmcp": "(await call_tool('load_json', {}))['rows']",
    },
}


@contextmanager
def toolcell(args: argparse.Namespace, name: str, guests: list[str], config: str) -> Iterator[Peer]:
    site: Path = args.work / name
    (site / "tools").mkdir(parents=True)
    for guest in guests:
        shutil.copy(args.guests / f"{guest}.wasm", site / "tools")
    (site / "toolcell.toml").write_text(config, encoding="utf-8")
    command = f"{shlex.quote(str(args.toolcell))} serve --tools {{dir}}/tools --config {{dir}}/toolcell.toml"
    with start("toolcell", command, site) as peer:
        yield peer


def call(peer: Peer, tool: str, arguments: Json) -> tuple[str, float]:
    result, elapsed = peer.request("tools/call", {"name": tool, "arguments": arguments})
    if result.get("isError"):
        raise PeerError(f"{peer.name} failed in {tool}: {result}")
    return result["content"][0]["text"], elapsed


def find(peer: Peer, query: str) -> tuple[list[str], float]:
    text, elapsed = call(peer, "find_tools", {"query": query})
    return [tool["name"] for tool in json.loads(text)["tools"]], elapsed


def medians(runs: int, *timers: Callable[[], float]) -> list[float]:
    """The timers take turns, and the first fifth of their runs only warms them up."""
    rounds = [[timer() for timer in timers] for _ in range(runs)]
    return [statistics.median(own) for own in zip(*rounds[runs // 5 :], strict=True)]


def searched(tools: dict[str, tuple[str, str]]) -> str:
    """A config with a composite for each name, description and input schema."""
    sections = (
        f"[composite.{name}]\ndescription = {json.dumps(description, ensure_ascii=False)}\ninput = {schema}\n"
        "steps = [{ tool = 'echo', arguments = { text = '' } }]\n"
        for name, (description, schema) in tools.items()
    )
    return "discovery = 'search'\n" + "".join(sections)


def recall(args: argparse.Namespace) -> Iterator[Json]:
    def valid(name: str) -> str:
        return "_" + "".join(letter if letter.isascii() and letter.isalnum() else "_" for letter in name)

    described = json.loads((args.toole / "dataset/plugin_des.json").read_text(encoding="utf-8"))
    with (args.toole / "dataset/data/all_clean_data.csv").open(encoding="utf-8", newline="") as file:
        queries = list(csv.DictReader(file))
    config = searched({valid(name): (text, "{ type = 'object' }") for name, text in described.items()})
    with toolcell(args, "recall", ["echo"], config) as peer:
        hits = sum(valid(row["Tool"]) in find(peer, row["Query"])[0] for row in queries)
    detail = f"{len(queries):,} queries over {len(described)} tools"
    yield {
        "work": "Recall at 5 on ToolE",
        "detail": detail,
        "value": 100 * hits / len(queries),
        "unit": "%",
        "at_least": 62,
    }


def search(args: argparse.Namespace) -> Iterator[Json]:
    """The words are made up, and as unevenly common as real ones, so that a query matches most of the tools."""
    random = Random(1)
    words = ["".join(random.choices("bcdfghklmnprtvz", k=6)) for _ in range(5_000)]
    weights = [1 / rank for rank in range(1, len(words) + 1)]

    def some(count: int) -> str:
        return " ".join(random.choices(words, weights, k=count))

    def tool(number: int) -> tuple[str, tuple[str, str]]:
        verb = VERBS[number % len(VERBS)]
        schema = f"{{ type = 'object', properties = {{ id = {{ type = 'string', description = '{some(4)}' }} }} }}"
        return f"{verb}_{some(1)}_{number}", (f"{verb} {some(14)}", schema)

    def timed_search() -> float:
        found, elapsed = find(peer, f"{random.choice(VERBS)} {some(5)}")
        if len(found) != 5:
            raise PeerError(f"a search found {found}")
        return elapsed

    with toolcell(args, "search", ["echo"], searched(dict(map(tool, range(TOOLS))))) as peer:
        own, echo = medians(10 * args.runs, timed_search, lambda: peer.echo("echo", 16))
    detail = f"{own:.0f} µs against {echo:.0f} µs for an echo"
    yield {"work": f"A search of {TOOLS:,} tools", "detail": detail, "value": own / echo, "unit": "x", "at_most": 20}


def scripts(args: argparse.Namespace) -> Iterator[Json]:
    rows = [
        {"id": n, "region": f"region-{n % 12}", "product": f"product-{n % 97}", "amount": n % 500} for n in range(ROWS)
    ]
    sums = {f"region-{n}": sum(number % 500 for number in range(n, ROWS, 12)) for n in range(12)}
    data: Path = args.work / "data"
    data.mkdir()
    (data / "rows.json").write_text(json.dumps({"rows": rows}, separators=(",", ":")))
    config = "component.script.calls = ['*']\ncomponent.batch.mounts = [{ host = '../data', guest = '/data' }]"
    fastmcp = shlex.join([sys.executable, str(Path(__file__).with_name("code_mode_peer.py"))]) + " {dir}/rows.json"

    def timer(peer: Peer, tool: str, code: str, expected: object) -> Callable[[], float]:
        def run() -> float:
            text, elapsed = call(peer, tool, {"code": code})
            if (text if isinstance(expected, str) else json.loads(text)) != expected:
                raise PeerError(f"{peer.name} gave {text}")
            return elapsed

        return run

    works: list[tuple[str, dict[str, str], object, float]] = [("A script of ten calls", TEN_CALLS, "call 9", 0.2)]
    for form, load in LOADS.items():
        codes = {peer: code.replace("LOAD", load[peer]) for peer, code in GROUP_ROWS.items()}
        works.append((f"A script that groups {ROWS:,} rows, given {form}", codes, sums, 1.25))
    with (
        toolcell(args, "scripts", ["batch", "echo", "script"], config) as ours,
        start("fastmcp", fastmcp, data) as theirs,
    ):
        for work, codes, expected, target in works:
            timers = (
                timer(peer, tool, codes[peer.name], expected)
                for peer, tool in [(ours, "run_script"), (theirs, "execute")]
            )
            own, other = medians(args.runs, *timers)
            detail = f"{own / 1000:.1f} ms against {other / 1000:.1f} ms for FastMCP's code mode"
            yield {"work": work, "detail": detail, "value": own / other, "unit": "x", "at_most": target}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("toolcell", type=Path, metavar="TOOLCELL", help="the command")
    parser.add_argument("guests", type=Path, metavar="GUESTS", help="the directory that scripts/build-guests fills")
    parser.add_argument("--toole", type=Path, metavar="DIR", help="measure recall on the ToolE set in this checkout")
    parser.add_argument("--runs", type=int, default=30, help="runs of each script")
    parser.add_argument("--only", choices=["recall", "search", "scripts"])
    args = parser.parse_args()
    if args.runs < 1 or (args.only == "recall" and not args.toole):
        parser.error("--runs must be at least 1, and recall needs --toole")
    if not args.toole:
        print("Recall is not measured without --toole.", file=sys.stderr)
    with TemporaryDirectory() as scratch:
        args.work = Path(scratch)
        try:
            for measure in [recall] * bool(args.toole) + [search, scripts]:
                for row in measure(args) if args.only in (None, measure.__name__) else []:
                    print(json.dumps(row), flush=True)
        except (PeerError, OSError) as error:
            sys.exit(str(error))


if __name__ == "__main__":
    main()
