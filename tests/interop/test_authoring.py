"""A new author's first minutes in each language: the commands in the docs, run as written, with the real toolchains."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
FIXTURES = Path(__file__).with_name("typescript-fixtures")

FIRST_STEPS = {
    "rust": ("writing-tools.md", "# Writing tools in Rust"),
    "python": ("python-tools.md", "# Writing tools in Python"),
    "ts": ("typescript-tools.md", "# Writing tools in TypeScript or JavaScript"),
}
CALLS = {
    "rust": ("count_words", {"text": "né\nà Paris"}, {"words": 3, "lines": 2}),
    "python": ("summarize_numbers", {"numbers": [1, 2, 3]}, {"mean": 2, "median": 2, "standard_deviation": 1}),
    "ts": ("find_matches", {"pattern": "é", "text": "café"}, [{"text": "é", "index": 3, "groups": []}]),
}


def block(markdown, heading, language):
    """The first block of `language` after `heading`."""
    section = markdown.split(f"{heading}\n", 1)[1]
    return re.search(rf"```{language}\n(.*?)```", section, re.DOTALL)[1]


def page(name):
    return (ROOT / "docs" / name).read_text()


@pytest.fixture(scope="module")
def shell(toolcell, tmp_path_factory):
    """Runs a script with `toolcell` on the path, and gives its output."""
    home = tmp_path_factory.mktemp("author")
    (home / "toolcell").symlink_to(toolcell)
    env = {
        **{name: value for name, value in os.environ.items() if name != "CARGO_TARGET_DIR"},
        # The crates that the SDK depends on are kept between runs.
        "CARGO_BUILD_BUILD_DIR": str(toolcell.parents[1] / "authoring"),
        "PATH": os.pathsep.join([str(home), str(Path(sys.executable).parent), os.environ["PATH"]]),
    }

    def run(script, cwd):
        done = subprocess.run(["bash", "-ec", script], cwd=cwd, env=env, capture_output=True, text=True, check=False)
        assert done.returncode == 0, f"{script}\n{done.stdout}\n{done.stderr}"
        return done.stdout

    return run


@pytest.fixture(scope="module")
def project(shell, tmp_path_factory):
    """The project that the docs make in a language, built once."""
    made = {}

    def make(language):
        if language not in made:
            name, heading = FIRST_STEPS[language]
            parent = tmp_path_factory.mktemp(language) / "my projects"
            parent.mkdir()
            assert "2 passed, 0 failed" in shell(block(page(name), heading, "sh"), parent)
            (made[language],) = parent.iterdir()
        return made[language]

    return make


@pytest.mark.parametrize("language", FIRST_STEPS)
def test_a_new_tool_builds_and_works_alone_under_the_default_limits(language, project, shell, tmp_path):
    directory = project(language)
    built = re.search(r"copy `(.+?)` into a tools directory", (directory / "README.md").read_text())[1]
    (tmp_path / "tools").mkdir()
    shutil.copy(directory / built, tmp_path / "tools")
    tool, arguments, expected = CALLS[language]

    (listed,) = json.loads(shell("toolcell list --format json", tmp_path))
    assert listed["name"] == tool
    assert listed["description"].endswith(".")
    assert all(parameter["description"] for parameter in listed["input_schema"]["properties"].values())
    result = json.loads(shell(f"toolcell call {tool} '{json.dumps(arguments)}' --json", tmp_path))
    assert result["structured"] == expected


@pytest.mark.parametrize("language", FIRST_STEPS)
def test_a_new_project_has_no_warnings_and_a_readme_that_agrees_with_the_docs(language, project, shell):
    directory = project(language)
    name, heading = FIRST_STEPS[language]
    shell("toolcell test --deny-warnings", directory)
    readme = block((directory / "README.md").read_text(), f"# {directory.name}", "sh")
    assert block(page(name), heading, "sh").splitlines()[1:] == readme.splitlines()


def test_a_new_rust_project_passes_its_unit_tests_natively(project, shell):
    # The release profile shares its macro crates with the build before.
    assert "1 passed" in shell("cargo test --release --lib", project("rust"))


def test_the_python_examples_in_the_docs_pass_natively_in_a_new_project(shell, tmp_path):
    shell("toolcell new . --lang python", tmp_path)
    for name, heading in [("app.py", "## A tool"), ("test_app.py", "## Unit tests")]:
        (tmp_path / name).write_text(block(page("python-tools.md"), heading, "python"))
    assert "1 passed" in shell("pytest", tmp_path)


def test_the_typescript_examples_in_the_docs_have_sound_types_and_pass_natively(project, shell, tmp_path):
    shutil.copytree(project("ts"), tmp_path, symlinks=True, dirs_exist_ok=True)
    (tmp_path / "app.ts").rename(tmp_path / "template.ts")
    for name, heading in [("app.ts", "## A tool"), ("app.test.ts", "## Unit tests")]:
        (tmp_path / name).write_text(block(page("typescript-tools.md"), heading, "ts"))
    shutil.copy(FIXTURES / "types/misuse.ts", tmp_path)
    assert "pass 1" in shell("npm run check && npm test", tmp_path)


def test_a_new_javascript_project_passes_its_cases(shell, tmp_path):
    assert "2 passed, 0 failed" in shell("toolcell new . --lang js && toolcell build && toolcell test", tmp_path)


def test_a_javascript_project_without_the_sdk_is_built_by_its_own_script(shell, tmp_path):
    shutil.copytree(FIXTURES / "without-sdk", tmp_path, dirs_exist_ok=True)
    shutil.copytree(ROOT / "wit", tmp_path / "wit")
    (tmp_path / "tool.toml").write_text('name = "matches"')
    tool, arguments, expected = CALLS["ts"]
    printed = shell(f"toolcell build && toolcell call --tools . {tool} '{json.dumps(arguments)}'", tmp_path)
    assert json.loads(printed) == expected


def test_a_plain_python_function_is_described_by_the_wit_beside_it(shell, tmp_path):
    wit, code, script = (
        block(page("plain-components.md"), "## Plain functions", kind) for kind in ("wit", "python", "sh")
    )
    (tmp_path / "greeter.wit").write_text(wit)
    (tmp_path / "app.py").write_text(code)
    assert shell(script, tmp_path).endswith("Hello, Ada!\n")

    (listed,) = json.loads(shell("toolcell list --format json", tmp_path))
    assert listed["description"] == "Greet a person by name, once or several times."
    assert listed["input_schema"]["properties"]["name"]["description"] == "Who to greet."
    refusal = json.loads(shell("""! toolcell call greet '{"name": " "}' --json""", tmp_path))["error"]
    assert (refusal["kind"], refusal["message"]) == ("tool_error", "The name is empty.")
