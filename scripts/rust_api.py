"""Prints the public Rust API, one declaration a line, from the pages that `cargo doc` wrote in the directory given."""

import html
import re
import sys
from collections.abc import Iterator
from pathlib import Path

CRATES = ("toolcell", "toolcell_server", "toolcell_sdk")
DECLARATION = re.compile(r'<pre class="rust item-decl">(.*?)</pre>|<h([34]) class="code-header">(.*?)</h\2>', re.S)
# Whether a type is Send and Sync is part of the promise. The other automatic and blanket traits are noise.
THREAD_TRAIT = re.compile(r"^impl(<.*>)? !?(Send|Sync) for ")


def text_of(markup: str) -> str:
    markup = re.sub(r"<summary.*?</summary>", "", markup)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", markup)).split())


def declarations(page: str) -> Iterator[str]:
    page = page.partition('id="blanket-implementations"')[0].partition('id="implementors"')[0]
    written, _, automatic = page.partition('id="synthetic-implementations"')
    inherent, _, traits = written.partition('id="trait-implementations"')
    for item, _, header in DECLARATION.findall(inherent):
        yield text_of(item or header)
    yield from (text_of(header) for _, level, header in DECLARATION.findall(traits) if level == "3")
    yield from filter(THREAD_TRAIT.match, (text_of(header) for _, _, header in DECLARATION.findall(automatic)))


def main(docs: Path) -> None:
    for crate in CRATES:
        index = (docs / crate / "all.html").read_text(encoding="utf-8").partition('id="main-content"')[2]
        for page, name in sorted(re.findall(r'<li><a href="([^"]+)">([^<]+)</a>', index), key=lambda link: link[1]):
            print(f"{crate}::{name}")
            for line in dict.fromkeys(declarations((docs / crate / page).read_text(encoding="utf-8"))):
                print(f"    {line}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
