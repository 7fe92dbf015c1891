"""What a Python build takes from a project, without making a component of it."""

import hashlib
import sys
import zipfile
from pathlib import Path

import pytest

with pytest.MonkeyPatch.context() as patch:
    patch.syspath_prepend(Path(__file__).parents[2] / "guest-sdk/python")
    # The command carries that folder, and would be built again.
    patch.setattr(sys, "dont_write_bytecode", True)
    from toolcell_build import packages, sources


def write_wheel(folder, name):
    path, info = folder / f"{name}-1-py3-none-any.whl", f"{name}-1.dist-info"
    with zipfile.ZipFile(path, "w") as wheel:
        wheel.writestr(f"{name}/__init__.py", "")
        wheel.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr(f"{info}/RECORD", "")
    return hashlib.sha256(path.read_bytes()).hexdigest()


def test_requirements_may_have_hashes(tmp_path, monkeypatch):
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", tmp_path.as_uri())
    write_wheel(tmp_path, "tzdata")
    (tmp_path / "requirements.txt").write_text(f"rates==1 \\\n    --hash=sha256:{write_wheel(tmp_path, 'rates')}\n")
    packages.install(tmp_path, tmp_path / "installed", tmp_path / "cache")
    assert all(packages.has_module(tmp_path / "installed", name) for name in ("rates", "tzdata"))


def test_a_module_that_is_imported_is_no_test(tmp_path):
    kept = {
        "app.py": "\ufeffimport t_test\r\n# See test_app.\r\n",
        "t_test.py": "from stats import mean",
        "stats/__init__.py": "from . import (\n    ab_test,\n)",
        "stats/ab_test.py": "",
        "test_named.py": "",
    }
    (tmp_path / "stats").mkdir()
    for name, text in (kept | {"test_app.py": "import conftest", "conftest.py": ""}).items():
        (tmp_path / name).write_bytes(text.encode())
    assert sources.collect(tmp_path, ["test_named.py"]).keys() == kept.keys()
