"""Prints the schemas that Pydantic writes for its common types, each with a value it takes and one it refuses."""

import json
import re
from collections import deque
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum, IntEnum
from fractions import Fraction
from ipaddress import IPv4Address
from pathlib import Path
from typing import Annotated, Any, Generic, Literal, NamedTuple, TypeVar
from uuid import UUID

import pydantic as p
from typing_extensions import TypedDict

T = TypeVar("T")


class Colour(Enum):
    RED = "red"
    SCARLET = "red"
    BLUE = "blue"


class Level(IntEnum):
    LOW = 1


class Task(p.BaseModel):
    title: str
    subtasks: list["Task"] = []


class Cat(p.BaseModel, extra="forbid"):
    kind: Literal["cat"]
    lives: int = p.Field(alias="lives left")


class Dog(p.BaseModel):
    kind: Literal["dog"]


class Page(p.BaseModel, Generic[T]):
    items: list[T]


class Pair(NamedTuple):
    name: str
    size: int = 0


class Options(TypedDict, total=False):
    pattern: str
    properties: int


@dataclass
class Point:
    x: float


def text(pattern):
    return Annotated[str, p.Field(pattern=pattern)]


def task(title):
    return {"title": "a", "subtasks": [{"title": title}]}


Pet = Annotated[Cat | Dog, p.Field(discriminator="kind")]

FIELDS = {
    "length": (p.constr(min_length=2, max_length=3), "😀😀", "abcd"),
    "pattern": (text(r"^[a-z]+\d{2}$"), "ab12", "ab1"),
    "rust_pattern": (text(r"(?i)\A\p{Greek}+\z"), "Αβ", "ab"),
    "python_pattern": (text(re.compile(r"^(?!\.)(?P<c>.)(?P=c)\Z")), "aa", ".."),
    "decimal": (Decimal, "19.99", []),
    "decimal_digits": (p.condecimal(max_digits=5, decimal_places=2, ge=0), "123.45", -1),
    "fraction": (Fraction, "1/3", []),
    "int64": (p.conint(ge=-(2**63), le=2**63 - 1), 2**53 - 1, 0.5),
    "huge_bound": (p.conint(gt=0, lt=10**30), 1, 0),
    "step": (p.confloat(multiple_of=0.1), 0.3, 0.35),
    "finite": (p.FiniteFloat, 1.5, "a"),
    "byte_size": (p.ByteSize, 1024, "many"),
    "bytes": (p.Base64Bytes, "YQ==", 1),
    "secret": (p.SecretStr, "a", 1),
    "naive_datetime": (datetime, "2026-01-01T00:00:00", []),
    "date": (date, "2026-01-01", []),
    "time": (time, "09:15", []),
    "timedelta": (timedelta, "PT1.5S", []),
    "uuid": (UUID, "123e4567e89b42d3a456426614174000", 1),
    "url": (p.HttpUrl, "https://example.com/é", ""),
    "address": (IPv4Address, "192.0.2.1", []),
    "path": (Path, "a/b", 1),
    "regex": (re.Pattern, "(?P<a>b)", 1),
    "json": (p.Json[list[int]], "[1]", 1),
    "any_list": (list[Any], [None, {}], {}),
    "json_value": (dict[str, p.JsonValue], {"a": [1]}, []),
    "optional": (int | None, None, "a"),
    "literal": (Literal["a", 1, None], 1, "b"),
    "enum": (Colour, "red", "green"),
    "int_enum": (Level, 1, 2),
    "set": (p.conset(int, min_length=1), [1, 2], []),
    "deque": (deque[int], [1], ["a"]),
    "tuple": (tuple[str, int], ["a", 1], ["a", 1, 2]),
    "empty_tuple": (tuple[()], [], [1]),
    "named_tuple": (Pair, ["a"], [1]),
    "pattern_keys": (dict[text(re.compile(r"^(?!_)")), int], {"a": 1}, {"a": "a"}),
    "enum_keys": (dict[Colour, int], {"red": 1}, {"green": 1}),
    "typed_dict": (Options, {"pattern": "("}, {"properties": "a"}),
    "dataclass": (Point, {"x": 1}, {}),
    "generic": (Page[Point], {"items": [{"x": 1}]}, {"items": [{}]}),
    "recursive": (Task, task("b"), task(1)),
    "tagged": (Pet, {"kind": "cat", "lives left": 9}, {"kind": "cat", "lives left": 9, "age": 1}),
}
CASES = {
    "root_recursive": (Task, task("b"), task(1)),
    "root_tagged": (Pet, {"kind": "dog"}, {"kind": "cat"}),
    "root_model": (p.RootModel[dict[str, Point]], {"a": {"x": 1}}, {"a": {}}),
}
for name, (kind, good, bad) in FIELDS.items():
    CASES[name] = (p.create_model("Arguments", value=(kind, ...)), {"value": good}, {"value": bad})


def takes(adapter, value):
    try:
        adapter.validate_json(json.dumps(value))
    except (p.ValidationError, TypeError):
        return False
    return True


printed = []
for name, (kind, good, bad) in CASES.items():
    adapter = p.TypeAdapter(kind)
    assert takes(adapter, good) and not takes(adapter, bad), f"Pydantic disagrees on {name}"
    # The tool gives its arguments back, so their schema is that of its result too.
    schema = adapter.json_schema()
    printed.append({"name": f"pydantic_{name}", "input": schema, "output": schema, "good": good, "bad": bad})
print(json.dumps(printed))
