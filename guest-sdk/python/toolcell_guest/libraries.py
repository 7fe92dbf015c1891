"""Imports the project's libraries into the snapshot, and keeps what they learnt there from going stale."""

import gc
import importlib
import os
import random
import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

from toolcell_sdk import _pydantic

PACKAGES = "/1"
# Any other module of the standard library is loaded from its bytecode in the call that imports it.
COMMON = """
    base64 collections csv dataclasses datetime decimal encodings.ascii encodings.idna encodings.latin_1
    encodings.utf_8_sig enum hashlib importlib.resources json logging pathlib re statistics string tempfile textwrap
    traceback typing urllib.request uuid zoneinfo _strptime
"""

variables_read: set[str] = set()
generators: list[random.Random] = []


class AfterImport:
    """A finder that has modules adapted as soon as they are imported."""

    def __init__(self, names: list[str], adapt: Callable[[Any], None]) -> None:
        self.names, self.adapt = names, adapt

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        spec: Any = PathFinder.find_spec(name, path) if name in self.names else None
        if spec is None:
            return None
        execute = spec.loader.exec_module

        def execute_and_adapt(module: ModuleType) -> None:
            execute(module)
            self.adapt(module)

        spec.loader.exec_module = execute_and_adapt
        return spec  # type: ignore[no-any-return]


def preload(names: list[str]) -> dict[str, BaseException]:
    """Gives the errors of those that cannot be imported. The project may never reach such an import."""
    for name in COMMON.split():
        importlib.import_module(name)
    environment: Any = type(os.environ)
    read, failures = environment.__getitem__, {}
    environment.__getitem__ = lambda self, name: variables_read.add(name) or read(self, name)  # type: ignore[func-returns-value]
    for name in names:
        try:
            importlib.import_module(name)
        except Exception as error:
            failures[name] = error
    environment.__getitem__ = read
    if "pydantic" in sys.modules:
        _use_pydantic()
    generators.extend(found for found in gc.get_objects() if issubclass(type(found), random.Random))
    return dict(failures)


def _use_pydantic() -> None:
    """It imports most of itself at its first use."""
    import pydantic

    model = pydantic.create_model("Sample", number=(int, pydantic.Field(gt=0)))
    _pydantic.schema(model, "validation", {})
    _pydantic.dump(_pydantic.load(model, {"number": 1}))
    for name in ("AnyUrl", "field_validator", "computed_field", "PositiveInt", "RootModel"):
        getattr(pydantic, name)


def refresh() -> None:
    """Runs at the start of a call."""
    for generator in generators:
        generator.seed()
    # A library that looked for a variable which is set by now must be imported again, and so must those that use it.
    if not variables_read.isdisjoint(os.environ):
        for name, module in list(sys.modules.items()):
            is_package = str(getattr(module, "__file__", "")).startswith(f"{PACKAGES}/")
            # Native code cannot be loaded twice.
            if is_package and not name.startswith(("pydantic_core", "typing_extensions")):
                del sys.modules[name]
        _pydantic.schema_generator.cache_clear()
