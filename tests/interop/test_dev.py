"""What `toolcell dev` takes for a save, with a script in cargo's place."""

import pytest
from install_fixtures import component

# Its first run saves the data file just after reading it. Every run writes a log, as a build may.
CARGO = """#!/bin/sh
mkdir -p target; cp data.bin target/made.wasm; echo built >> build.log
[ -e ../saved ] && mv ../saved data.bin
echo "{\\"filenames\\": [\\"$PWD/target/made.wasm\\"]}"
"""


def test_a_data_file_saved_during_a_build_is_built_and_the_builds_own_files_are_not(project):
    for name, script in [("cargo", CARGO), ("rustc", "#!/bin/sh\necho /")]:
        (project.home / name).write_text(script)
        (project.home / name).chmod(0o755)
    project.env["PATH"] = f"{project.home}:{project.env['PATH']}"
    (project.dir / "Cargo.toml").touch()
    (project.dir / "tool.toml").write_text("name = 'a'")
    (project.dir / "data.bin").write_bytes(component("first"))
    project.offer("saved", component("second"))

    def builds():
        lines = iter(lambda: dev.stdout.readline() or pytest.fail("dev ended"), "Waiting for a change. Ctrl-C stops.\n")
        return [line.split()[-1] for line in lines if line.startswith("Built")]

    with project.start("dev") as dev:
        try:
            assert builds() == ["first.", "second.", "second."]
            (project.dir / "data.bin").write_bytes(component("third"))
            assert builds() == ["third."]
        finally:
            dev.kill()
