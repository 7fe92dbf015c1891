"""A benchmark's result, as a row of a table and as a bar of the manual's chart."""

import re
from dataclasses import dataclass
from pathlib import Path

MANUAL = Path(__file__).parents[2] / "docs/benchmarks.md"
HEADER = "| Work | Result | Target | From |\n|---|---|---|---|"
ROW = re.compile(r"^\| (?P<work>[^|]+) \|.*\|$", re.MULTILINE)
ROW_WITH_TARGET = re.compile(r"^\| ([^|]+) \| (([\d.e+-]+)[^|]*) \| ([≤≥]) ([\d.e+-]+)", re.MULTILINE)


@dataclass
class Row:
    work: str
    detail: str
    value: float
    unit: str
    at_most: float | None = None
    at_least: float | None = None

    def figure(self, number: float) -> str:
        return f"{number:.3g}×" if self.unit == "x" else f"{number:.3g} {self.unit}".rstrip()

    def target(self) -> str:
        if self.at_most is not None:
            return f"≤ {self.figure(self.at_most)}" + (", **missed**" if self.value > self.at_most else "")
        if self.at_least is not None:
            return f"≥ {self.figure(self.at_least)}" + (", **missed**" if self.value < self.at_least else "")
        return ""

    def markdown(self) -> str:
        return f"| {self.work} | {self.figure(self.value)} | {self.target()} | {self.detail} |"


def update_manual(rows: list[Row]) -> None:
    """The page chooses which rows it shows. Those that were measured get their new figures."""
    measured = {row.work: row.markdown() for row in rows}
    page = ROW.sub(lambda old: measured.get(old["work"], old[0]), MANUAL.read_text(encoding="utf-8"))
    MANUAL.write_text(page, encoding="utf-8")
    draw(page, MANUAL.with_suffix(".svg"))


def draw(page: str, chart: Path) -> None:
    # Imported late, as it would add to the memory of every child.
    import matplotlib
    from matplotlib.figure import Figure

    works, labels, shares = [], [], []
    for work, label, value, sign, bound in reversed(ROW_WITH_TARGET.findall(page)):
        works.append(work)
        labels.append(label)
        shares.append(float(value) / float(bound) if sign == "≤" else float(bound) / float(value))

    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "toolcell", "font.size": 9})
    figure = Figure(figsize=(9, 0.26 * len(works) + 0.8), layout="constrained")
    axes = figure.subplots()
    bars = axes.barh(works, shares, color=["#2a7f62" if share <= 1 else "#c4472b" for share in shares])
    axes.bar_label(bars, labels, padding=3)
    axes.axvline(1, color="black", linewidth=1)
    axes.margins(x=0.12, y=0.01)
    axes.set_xlabel("Share of the target (shorter is better; the line is the target)")
    figure.savefig(chart, metadata={"Date": None, "Creator": None})
