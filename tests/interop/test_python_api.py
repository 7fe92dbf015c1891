"""The installed package's public surface. `python test_python_api.py > python-api.txt` records a change to it."""

import ast
import inspect
import subprocess
import sys
from pathlib import Path

import toolcell

PACKAGE = Path(toolcell.__file__).parent
ALIASES_IN_SIGNATURES = ["Arguments", "AsyncPicker", "Path", "Picker"]


def name_of(node):
    return node.target.id if isinstance(node, ast.AnnAssign) else getattr(node, "name", "_")


def is_public(name):
    return not name.startswith("_") or name.endswith("__")


def signature(node):
    """`node` without its docstrings, bodies and private members."""
    if isinstance(node, ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef):
        members = node.body if isinstance(node, ast.ClassDef) else []
        node.body = [signature(each) for each in members if is_public(name_of(each))] or [ast.Expr(ast.Constant(...))]
    return node


def surface():
    nodes = {}
    # The stub comes first, since the Python `Host` wraps one of the same name.
    for source in [*PACKAGE.glob("*.pyi"), *PACKAGE.glob("*.py")]:
        nodes |= {name_of(node): node for node in ast.parse(source.read_text()).body}
    texts = [ast.unparse(signature(nodes[name])) for name in sorted(toolcell.__all__ + ALIASES_IN_SIGNATURES)]
    return "\n\n".join(text.replace("\n\n", "\n") for text in texts) + "\n"


def test_the_api_is_the_recorded_one():
    assert surface() == Path(__file__).with_name("python-api.txt").read_text()


def test_every_class_and_method_has_a_docstring():
    for owner in filter(inspect.isclass, (getattr(toolcell, name) for name in toolcell.__all__)):
        members = [each for name, each in vars(owner).items() if not name.startswith("_")]
        documented = [each for each in members if inspect.isroutine(each) or isinstance(each, property)]
        assert all(each.__doc__ for each in [owner, *documented]), owner


def test_a_type_checker_sees_the_installed_types(tmp_path):
    program = """
import toolcell
host = toolcell.Host("tools", watch=True)
text: str = host.call("a", {}, caller="ann", limits={"timeout": "1s"}).text
host.definitions("antropic")  # type: ignore[arg-type]
host.call("a", {}, calller="ann")  # type: ignore[call-arg]
"""
    subprocess.run([sys.executable, "-m", "mypy", "--strict", "-c", program], cwd=tmp_path, check=True)


if __name__ == "__main__":
    print(surface(), end="")
