"""Installing, when the operator slips, a file has changed by hand, or a tool hides or rewords what it says."""

import json
import os
import subprocess

import pytest
from install_fixtures import TIMEOUT, component, program

API = "https://api.example.com/v1/"
WITH_SECRET = {"http": [API], "secrets": [{"name": "key", "url": API, "header": "Authorization"}]}


@pytest.mark.parametrize("value", ["sk_live_4eC39Hq", "7F3A9C", "AKEYWITHNOBREAKS12345"])
def test_a_key_given_in_place_of_its_variable_is_neither_saved_nor_shown(project, value):
    add = ["add", project.offer("a.wasm", component("a", needs=WITH_SECRET))]
    assert value not in project.refuses(*add, "--yes", "--secret", f"key={value}", saying="not its value")
    assert value not in project.refuses(*add, answers=["y", value], saying="not its value")


def test_a_variable_may_be_unset_or_in_lower_case(project):
    project.env["my_key"] = "a-long-secret"
    for name, variable in [("a", "my_key"), ("b", "SET_ON_THE_SERVER")]:
        project.run("add", project.offer(f"{name}.wasm", component(name, needs=WITH_SECRET)), answers=["y", variable])
        assert project.grants(name)["secrets"][0]["from_env"] == variable


def test_a_person_who_mistypes_a_folder_is_asked_again(project):
    file = project.offer("a.wasm", component("a", needs={"http": [API], "mounts": [{"guest": "/data"}]}))
    (project.dir / "data").mkdir()
    keyboard, terminal = os.openpty()
    try:
        os.write(keyboard, b"y\ndta\ndata\n")
        where = {"cwd": project.dir, "env": project.env, "stdin": terminal}
        subprocess.run([project.toolcell, "add", file], **where, check=True, timeout=TIMEOUT)
    finally:
        os.close(keyboard)
        os.close(terminal)
    assert project.grants("a") == {"http": [API], "mounts": [{"host": "./data", "guest": "/data", "write": False}]}


def test_a_declined_need_is_not_granted_in_other_words(project):
    project.run("add", project.offer("a.wasm", component("a", needs={"http": [API], "state": "1MiB"})), answers="nn")
    other = "https://other.example.com"
    project.offer("a.wasm", component("a", needs={"http": ["https://API.example.com", other], "state": "1024KiB"}))
    project.run("update", "--yes")
    assert project.grants("a") == {"http": [other]}


def test_a_wider_rule_that_allows_less_does_not_pass_for_a_grant(project):
    private = "https://nas.local"
    file = project.offer("a.wasm", component("a", needs={"http": [private]}))
    assert f"Not granted\n  http: {private}" in project.run("add", file, "--http", "https://*")
    for _ in range(2):
        assert f"Granted\n  http: {private}" in project.run("update", "a", "--http", private)
    assert project.grants("a") == {"http": ["https://*", {"url": private, "private": True}]}

    config = project.dir / "toolcell.toml"
    config.write_text(config.read_text().replace('"https://*"', '{ url = "https://*", methods = ["GET"] }'))
    project.run("update", "a", "--http", API)
    assert project.grants("a")["http"][-1] == API


def test_all_that_a_model_would_read_is_shown(project, guest):
    hidden = "".join(chr(0xE0000 + ord(letter)) for letter in "hi")
    printed = project.run("add", project.offer("a.wasm", program(description=f"Adds.{hidden}")))
    assert "Adds.\\u{e0068}\\u{e0069}" in printed and hidden not in printed

    inner = {"type": "object", "properties": {"city": {"description": "Said deep down."}}}
    rows = {"type": "array", "description": "Said once.", "items": inner, "examples": ["Said as an example."]}
    schemas = [{"type": "object", "properties": {"rows": rows}}, {"description": "Said of the result."}]
    table, wasm = json.dumps([["deep", *map(json.dumps, schemas)]]).encode(), guest("declared").read_bytes()
    start = wasm.index(b'[["declared"')
    printed = project.run("add", project.offer("b.wasm", wasm[:start] + table + wasm[start + len(table) :]))
    said = ["  - rows: Said once.", "    - city: Said deep down.", "    Said as an example."]
    assert "".join(f"  {line}\n" for line in [*said, "  - its result: Said of the result."]) in printed


def test_up_to_date_means_that_the_tool_loads(project):
    project.run("add", project.offer("a.wasm", component("a")))
    whole, file, config = project.files(), project.dir / "tools/a.wasm", project.dir / "toolcell.toml"
    for damage in [file.unlink, lambda: file.write_bytes(b"damaged")]:
        damage()
        assert "is updated" in project.run("update") and project.files() == whole
    config.write_text(config.read_text().replace(project.locked("a")["sha256"], "0" * 64))
    project.refuses("sync", saying="pins another SHA-256")
    assert "is updated" in project.run("update") and project.files() == whole


def test_nobody_is_told_to_remove_the_file_that_they_are_adding(project):
    (project.dir / "tools").mkdir()
    (project.dir / "tools/a.wasm").write_bytes(component("a"))
    assert "toolcell remove" not in project.refuses("add", "tools/a.wasm", saying="already", status=2)


def test_a_name_that_a_tool_got_in_a_clash_is_taken_too(project):
    (project.dir / "tools").mkdir()
    for name in "ab":
        (project.dir / f"tools/{name}.wasm").write_bytes(component("x"))
    project.refuses("add", project.offer("c.wasm", component("a-x")), saying="taken by a.wasm")
