"""`toolcell serve --http`, in a folder of its own."""

import re
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory


@contextmanager
def running(toolcell: Path, guest: Path, config: str) -> Iterator[tuple[Path, str, int]]:
    """Gives its folder, its URL and its process id."""
    with TemporaryDirectory() as scratch:
        directory, log = Path(scratch), Path(scratch, "log")
        (directory / "tools").mkdir()
        shutil.copy(guest, directory / "tools")
        (directory / "toolcell.toml").write_text(config)
        command: list[str | Path] = [toolcell, "serve", "--http", "0"]
        with log.open("wb") as stderr, subprocess.Popen(command, cwd=directory, stderr=stderr) as process:
            try:
                while not (url := re.search(r"listening on (\S+),", log.read_text())):
                    if process.poll() is not None:
                        sys.exit(log.read_text())
                    time.sleep(0.05)
                yield directory, url[1], process.pid
            finally:
                process.kill()
