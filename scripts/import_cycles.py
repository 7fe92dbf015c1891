"""Fails if the top-level modules of a host crate, or the modules of a Python package, import one another in a cycle."""

import ast
import re
import sys
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

Imports = dict[str, set[str]]


def first_names(paths: str) -> list[str]:
    """`a` and `c`, from what follows `crate::` in `crate::{a::b, c::{d, e}}`."""
    if not paths.startswith("{"):
        return re.findall(r"^\w+", paths)
    inner, nested = paths[1:].partition(";")[0], 1
    while nested:
        inner, nested = re.subn(r"\{[^{}]*\}", "", inner)
    return re.findall(r"(?:^|,)\s*(\w+)", inner)


def without_comments_and_tests(file: Path) -> str:
    source = re.split(r"#\[cfg\((?:all\()?test\b.*\nmod tests \{", file.read_text())[0]
    return "" if file.name == "tests.rs" else re.sub(r"(?m)^\s*//.*", "", source)


def rust_imports(src: Path) -> Imports:
    # A name that the root re-exports belongs to the module that defines it.
    exports = re.findall(r"use (?:self::|crate::)?(\w+)::([^;]+);", without_comments_and_tests(src / "lib.rs"))
    owners = {name: module for module, names in exports for name in re.findall(r"\b[A-Z]\w*|\w+(?=,|}|$)", names)}
    imports: Imports = {}
    for file in src.rglob("*.rs"):
        steps = [step for step in file.relative_to(src).with_suffix("").parts if step != "mod"]
        root = rf"(?<!::)\b(?:crate::|{'super::' * len(steps)})(?=([^;]*))"
        names = [name for paths in re.findall(root, without_comments_and_tests(file)) for name in first_names(paths)]
        is_module = [(src / name).is_dir() or (src / f"{name}.rs").is_file() for name in names]
        used = {name if known else owners.get(name, "lib") for name, known in zip(names, is_module, strict=True)}
        imports.setdefault(steps[0], set()).update(used - {steps[0]})
    imports.pop("lib")
    return imports


def python_imports(package: Path) -> Imports:
    imports: Imports = {}
    for file in package.glob("*.py"):
        nodes = [node for node in ast.walk(ast.parse(file.read_text())) if isinstance(node, ast.ImportFrom)]
        imports[file.stem] = {node.module or name.name for node in nodes if node.level for name in node.names}
    return imports


def main() -> int:
    root = Path(__file__).parent.parent
    graphs = {lib.parent: rust_imports(lib.parent) for lib in root.glob("host/*/src/lib.rs")}
    packages = [*root.glob("host/python/python/*/__init__.py"), *root.glob("guest-sdk/python/*/__init__.py")]
    graphs |= {init.parent: python_imports(init.parent) for init in packages}
    status = 0
    for folder, imports in sorted(graphs.items()):
        try:
            TopologicalSorter(imports).prepare()
        except CycleError as cycle:
            print(f"{folder.relative_to(root)}: {' imports '.join(reversed(cycle.args[1]))}", file=sys.stderr)
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
