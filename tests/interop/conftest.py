"""What every interop test is given. `scripts/interop` builds it and says where it is."""

import os
import socket
from pathlib import Path

import pytest

pytest_plugins = ["install_fixtures", "postgres_fixtures"]


@pytest.fixture(scope="session", autouse=True)
def code_cache(tmp_path_factory):
    """One cache of compiled code for the run, apart from the user's."""
    os.environ.setdefault("TOOLCELL_CACHE_DIR", str(tmp_path_factory.mktemp("code")))


@pytest.fixture(scope="session")
def toolcell():
    return Path(os.environ["TOOLCELL_BIN"]).resolve(strict=True)


@pytest.fixture(scope="session")
def guest():
    return lambda name: Path(os.environ["TOOLCELL_GUESTS"], f"{name}.wasm").resolve(strict=True)


@pytest.fixture(scope="session")
def free_port():
    def find():
        with socket.create_server(("127.0.0.1", 0)) as listener:
            return listener.getsockname()[1]

    return find
