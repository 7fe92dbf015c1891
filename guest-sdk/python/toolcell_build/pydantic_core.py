"""Compiles Pydantic's core for WASI, since PyPI has no such build of it."""

import shutil
import tarfile
import tempfile
from pathlib import Path

from .steps import BuildError, pip, run, say, write_whole

LIBRARY = "_pydantic_core.cpython-314-wasm32-wasi.so"
TARGET = "wasm32-wasip2"
PYO3_CONFIG = """\
implementation=CPython
version=3.14
shared=true
abi3=false
pointer_width=32
suppress_build_script_link_lines=true
"""
# A shared library, which takes libc and Python from the component that it is linked into.
LINKING = [
    "-Clink-self-contained=no",
    "-Clink-arg=--skip-wit-component",
    "-Clink-arg=--experimental-pic",
    "-Clink-arg=-shared",
    "-Clink-arg=--unresolved-symbols=import-dynamic",
]


def add_to(packages: Path, cache: Path) -> None:
    """Gives the pydantic-core in `packages`, if there is one, its library."""
    for info in packages.glob("pydantic_core-*.dist-info"):
        version = info.stem.removeprefix("pydantic_core-")
        cached = cache / f"pydantic-core-{version}" / LIBRARY
        if not cached.exists():
            with tempfile.TemporaryDirectory() as scratch:
                write_whole(cached, compile_library(version, Path(scratch)))
        shutil.copyfile(cached, packages / "pydantic_core" / LIBRARY)


def compile_library(version: str, scratch: Path) -> bytes:
    if not shutil.which("cargo"):
        raise BuildError("Pydantic's core is compiled with Rust, which is missing. Install it from https://rustup.rs.")
    say(f"compiling pydantic-core {version}, which takes a few minutes, once for all projects")
    if shutil.which("rustup"):
        run(f"adding Rust's {TARGET} target", "rustup", "target", "add", TARGET, cwd=scratch)
    source_only = ["--no-deps", "--no-binary=pydantic-core", f"--dest={scratch}"]
    pip("downloading pydantic-core", "download", f"pydantic-core=={version}", *source_only)
    with tarfile.open(next(scratch.glob("*.tar.gz"))) as archive:
        # Older Pythons have no filter. The package's own build code runs either way.
        archive.extraction_filter = getattr(tarfile, "data_filter", None)
        archive.extractall(scratch)

    (scratch / "pyo3.txt").write_text(PYO3_CONFIG)
    # Rust asks the linker for libc, and an empty archive leaves its symbols to be imported.
    (scratch / "libc.a").write_bytes(b"!<arch>\n")
    env = {
        "PYO3_BUILD_EXTENSION_MODULE": "1",
        "PYO3_CONFIG_FILE": str(scratch / "pyo3.txt"),
        # Without this the library imports all of WASI, and cannot be linked.
        "CARGO_PROFILE_RELEASE_LTO": "fat",
    }
    cargo = ["cargo", "rustc", "--release", "--locked", "--lib", "--crate-type=cdylib", f"--target={TARGET}"]
    arguments = [f"--target-dir={scratch / 'target'}", "--", *LINKING, f"-L{scratch}"]
    run("compiling pydantic-core", *cargo, *arguments, cwd=scratch / f"pydantic_core-{version}", env=env)
    return (scratch / "target" / TARGET / "release" / "_pydantic_core.wasm").read_bytes()
