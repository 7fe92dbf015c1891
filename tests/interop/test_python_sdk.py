"""The Python SDK, natively. Pydantic and jsonschema say what the values and the schemas should be."""

import asyncio
import json
import sys
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
from enum import Enum, IntEnum
from pathlib import Path
from typing import Annotated, Any, Literal, NewType, Optional
from uuid import UUID

import pydantic
import pytest
from jsonschema import Draft202012Validator
from pydantic import BaseModel, Field, TypeAdapter
from typing_extensions import NotRequired, TypeAliasType, TypedDict  # noqa: UP035

with pytest.MonkeyPatch.context() as patch:
    patch.syspath_prepend(Path(__file__).parents[2] / "guest-sdk/python")
    # The command carries that folder, and would be built again.
    patch.setattr(sys, "dont_write_bytecode", True)
    import toolcell_sdk
    from toolcell_sdk import Context, File, Image, Link, ToolError, ToolOutput, events, parallel, sql, state, tool
    from toolcell_sdk.testing import call, spec


class Units(Enum):
    CELSIUS = "c"
    KELVIN = "k"


class Level(IntEnum):
    LOW = 1
    HIGH = 2


@dataclass
class Stop:
    place: Annotated[str, "Where."]
    day: date
    tags: list[str] = field(default_factory=list)


@dataclass
class Tree:
    value: int
    children: list["Tree"]


class Filter(TypedDict):
    text: str
    since: "NotRequired[datetime]"


class Address(BaseModel):
    model_config = {"strict": True}
    zip_code: str = Field(alias="zipCode", pattern=r"^\d{5}$")
    since: date


class Person(BaseModel):
    name: str
    home: Address | None = None
    friends: list["Person"] = []


class Named(BaseModel):
    name: str


class Aged(BaseModel):
    name: str
    age: int


def identity(hint):
    def same(value):
        same.given = value
        return value

    same.__annotations__ = {"value": hint, "return": hint}
    return tool(same)


# A hint, a value that fits it, and one that does not.
HINTS = [
    (int, 5.0, 5.5),
    (int, 2**63, True),
    (float, 2, "2"),
    (float | int, 2**60 + 1, None),
    (bool, False, 0),
    (Optional[str], "é", 1),  # noqa: UP045
    (Literal["a", 1], 1, True),
    (Units, "k", "KELVIN"),
    (Level, 2, 3),
    (date, "2024-02-29", 20240229),
    (datetime, "2024-07-01T12:00:00Z", 0),
    (datetime, "2024-07-01T12:00:00.250000+02:00", 0),
    (time, "23:59:01", 0),
    (timedelta, "P1DT2H3.5S", []),
    (Decimal, "0.10", []),
    (UUID, "12345678-1234-5678-1234-567812345678", 1),
    (Path, "/reports/a.csv", 1),
    (bytes, "é", 1),
    (list[Units], ["c"], ["x"]),
    (set[int], [1], ["a"]),
    (tuple[int, str], [1, "a"], [1, "a", 2]),
    (tuple[date, ...], ["2024-01-01"], [1]),
    (dict[int, Units], {"1": "c"}, {"1": "x"}),
    (dict[Units, int], {"c": 1}, {"x": 1}),
    (dict[str, Any], {"a": [None]}, []),
    (NewType("Id", int), 1, "1"),
    (TypeAliasType("Days", list[date]), ["2024-01-01"], [1]),
    (Stop, {"place": "Oslo", "day": "2024-01-01"}, {"place": "Oslo", "day": "2024-01-01", "tag": []}),
    (Tree, {"value": 1, "children": [{"value": 2, "children": []}]}, {"value": 1, "children": [{"value": 2}]}),
    (Filter, {"text": "a"}, {"since": "2024-01-01T00:00:00Z"}),
    (Stop | Tree, {"value": 1, "children": []}, {"value": 1}),
    (Annotated[int, Field(ge=1)], 1, 0),
    (list[Annotated[str, Field(max_length=1)]], ["a"], ["ab"]),
    (pydantic.HttpUrl, "https://example.com/a", 1),
    (Person, {"name": "A", "friends": [{"name": "B", "home": {"zipCode": "12345", "since": "2024-01-01"}}]}, {}),
    (list[Address], [{"zipCode": "12345", "since": "2024-01-01"}], [{"zipCode": "1", "since": "2024-01-01"}]),
    (Named | Aged, {"name": "A", "age": 3}, {"age": 3}),
]


@pytest.mark.parametrize(("hint", "good", "bad"), HINTS, ids=str)
def test_a_value_is_described_read_and_written_as_pydantic_does(hint, good, bad):
    same, oracle = identity(hint), TypeAdapter(hint)
    listed = spec(same)
    Draft202012Validator.check_schema(listed.input_schema)
    assert Draft202012Validator(listed.input_schema).is_valid({"value": good})
    assert not Draft202012Validator(listed.input_schema).is_valid({"value": bad})

    output, expected = call(same, {"value": good}), oracle.validate_json(json.dumps(good))
    assert (type(same.given), same.given) == (type(expected), expected)
    assert output.value == oracle.dump_python(expected, mode="json", by_alias=True)
    assert (listed.output_schema is None) == (isinstance(output.value, str) or hint == Literal["a", 1])
    Draft202012Validator(listed.output_schema or {}).validate(output.value)
    with pytest.raises(ToolError, match="Invalid arguments for same: value: "):
        call(same, {"value": bad})


@pytest.mark.parametrize(
    "docstring",
    [
        """Find a stop.

        Args:
            place (str): Where: a town,
                or a station.
            limit: How many.

        Returns:
            The stops.
        """,
        """Find a stop.

        Parameters
        ----------
        place : str
            Where: a town,
            or a station.
        limit
            How many.

        Returns
        -------
        The stops.
        """,
        """Find a stop.

        :param str place: Where: a town,
            or a station.
        :param limit: How many.
        :type limit: int
        :returns: The stops.
        """,
    ],
    ids=["google", "numpy", "sphinx"],
)
def test_the_docstring_describes_the_tool_and_its_parameters(docstring):
    def find(place: str, limit: int = 3): ...

    find.__doc__ = docstring
    listed = spec(tool(find))
    assert listed.input_schema == {
        "type": "object",
        "properties": {
            "place": {"type": "string", "description": "Where: a town, or a station."},
            "limit": {"type": "integer", "description": "How many.", "default": 3},
        },
        "required": ["place"],
        "additionalProperties": False,
    }
    assert listed.description.startswith("Find a stop.\n\n") and listed.description.endswith("The stops.")
    assert "town" not in listed.description and "limit" not in listed.description


def test_defaults_and_notes_apply_however_they_are_written():
    @tool("look", read_only=True, open_world=False)
    async def search(
        context: Context,
        text: Annotated[str, "What.", {"minLength": 1}],
        /,
        page: int = Field(1, ge=1, description="Which page."),
        tags: list[str] = Field(default_factory=list),  # noqa: B008
        *,
        until: date = None,
        units: Units = Units.KELVIN,
        most: float = float("inf"),
    ) -> list:
        await context.report_progress(1, 2)
        await asyncio.sleep(0)
        return [text, page, tags, until, units, most > 1e308]

    listed = spec(search)
    properties = listed.input_schema["properties"]
    assert (listed.name, listed.input_schema["required"]) == ("look", ["text"])
    assert listed.hints == {"read_only": True, "destructive": None, "idempotent": None, "open_world": False}
    assert properties["text"] == {"type": "string", "description": "What.", "minLength": 1}
    assert properties["page"] == {"type": "integer", "description": "Which page.", "minimum": 1, "default": 1}
    assert properties["units"]["default"] == "k" and "context" not in properties
    assert call(search, {"text": "a", "until": None}).value == ["a", 1, [], None, "k", True]
    assert asyncio.run(search(Context(), "b", 2, []))[:2] == ["b", 2]


def test_two_models_of_one_name_keep_their_own_schemas():
    first, second = (pydantic.create_model("Item", size=(kind, ...)) for kind in (int, str))
    schema = spec(identity(tuple[pydantic.RootModel[list[first]], pydantic.RootModel[list[second]]])).input_schema
    assert Draft202012Validator(schema).is_valid({"value": [[{"size": 1}], [{"size": "a"}]]})


def test_a_signature_that_a_model_cannot_call_is_refused_with_its_place():
    class Connection: ...

    def connected(db: Connection): ...
    def spread(**options): ...

    for function, reason in [(connected, r"db: .*Connection.* has no form in JSON"), (spread, r"\*\*options")]:
        with pytest.raises(TypeError, match=rf"the tool {function.__name__} \(.*sdk.py, line \d+\): .*{reason}"):
            spec(tool(function))


def returning(value, hint=Any):
    def give():
        return value

    give.__annotations__ = {"return": hint}
    return call(tool(give), {})


@pytest.mark.parametrize(
    ("value", "hint", "reason"),
    [
        ([float("nan")], Any, "JSON has no nan"),
        ({1: "a", "1": "b"}, Any, "two keys"),
        (b"\x89PNG", Any, "return them as an Image"),
        ({"chart": Image(data=b"")}, Any, "Image"),
        (2**64, int, "return it as a str"),
    ],
)
def test_a_result_that_json_would_change_is_an_error(value, hint, reason):
    with pytest.raises((TypeError, ValueError, OverflowError), match=reason):
        returning(value, hint)


class User(BaseModel):
    name: str


class StoredUser(User):
    password: str


@dataclass
class PaidStop(Stop):
    card: str = "4111"


@dataclass
class Trip:
    users: list[User]
    last: Stop | None


class Page(TypedDict):
    items: list[User]


ANN, OSLO = StoredUser(name="Ann", password="secret"), PaidStop("Oslo", date(2024, 1, 1))


@pytest.mark.parametrize(
    ("value", "hint"),
    [
        (ANN, User),
        (ANN, User | None),
        (ANN, User | StoredUser),
        (ANN, Any),
        (OSLO, Stop),
        ([ANN], Annotated[list[User], Field(min_length=1)] | None),
        ((ANN, OSLO), tuple[User, Stop]),
        ({"a": ANN}, dict[str, User]),
        ({"items": [ANN]}, Page),
        (Trip([ANN], OSLO), Trip),
        ([ANN], TypeAliasType("Users", list[User])),
    ],
    ids=str,
)
def test_a_result_has_the_fields_that_its_hint_declares_as_in_pydantic(value, hint):
    expected = TypeAdapter(hint).dump_python(value, mode="json")
    assert returning(value, hint).value == expected
    assert returning(ToolOutput(value, tokens=1), ToolOutput[hint]).value == expected


def test_an_alias_names_a_parameter_and_an_infinite_default_stays_out_of_the_schema():
    class Range(BaseModel):
        most: float = float("inf")

    @tool
    def search(within: Range, from_: Annotated[str, Field(alias="from")], to_: str = Field("b", alias="to")):
        return f"{from_} {to_} {within.most}"

    assert list(json.loads(json.dumps(spec(search).input_schema, allow_nan=False))["properties"]) == [
        "within",
        "from",
        "to",
    ]
    assert call(search, {"within": {}, "from": "a"}).value == "a b inf"


@pytest.mark.parametrize("amount", ["NaN", "-Infinity", "ten"])
def test_a_decimal_is_a_finite_number(amount):
    with pytest.raises(ToolError, match="is not a number"):
        call(identity(Decimal), {"value": amount})


def test_numpys_style_describes_several_parameters_at_once():
    def between(low: int, high: int): ...

    between.__doc__ = "Pick.\n\nParameters\n----------\nlow, high : int\n    The ends."
    listed = spec(tool(between))
    assert listed.description == "Pick."
    assert [schema["description"] for schema in listed.input_schema["properties"].values()] == ["The ends."] * 2


def test_results_that_are_no_plain_value():
    assert returning(None, Stop | None).text == "null"
    assert returning(None, None) == ToolOutput()
    assert returning([2**64]) == ToolOutput(content=["[18446744073709551616]"])
    assert returning(n * n for n in range(3)).value == [0, 1, 4]
    for span in (timedelta(), timedelta(days=2), timedelta(seconds=10), timedelta(hours=-1, microseconds=5)):
        assert TypeAdapter(timedelta).validate_python(returning(span).value) == span
    assert returning(datetime(2024, 1, 1, tzinfo=timezone.utc)).text == "2024-01-01T00:00:00Z"

    blocks = ["Sales:", Image(data=b"a", format="JPG"), File(data=b"a", name="é 1.csv"), Link("https://a", "A")]
    _, image, file, _, total = returning([*blocks, {"total": 1}]).content
    assert (image.mime_type, file.mime_type, file.uri) == ("image/jpeg", "text/csv", "file:///%C3%A9%201.csv")
    assert total == '{"total":1}'
    assert returning(ToolOutput(Units.KELVIN, tokens=7, cost=0.5)) == ToolOutput("k", [], 7, 0.5)
    assert spec(identity(Stop)).output_schema["required"] == ["place", "day"]


def test_without_a_host_events_go_nowhere_and_the_rest_says_so():
    events.progress(1)
    uses = [lambda: state.get("a"), lambda: sql.query("a", "SELECT 1"), lambda: toolcell_sdk.call("a")]
    for use in (*uses, parallel.tools, lambda: parallel.call_all([("a", {})])):
        with pytest.raises(ToolError, match="works only inside toolcell") as raised:
            use()
        assert raised.value.kind == "unavailable"
    with pytest.raises(ValueError, match="2 columns are named 'id'"):
        sql.Table(["id", "id"], [(1, 2)]).records()
