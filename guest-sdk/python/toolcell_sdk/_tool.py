"""A function as a tool."""

import inspect
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar, get_args, get_origin, get_type_hints, overload

from . import _docstring, _pydantic
from ._context import Context
from ._declared import as_declared
from ._dump import to_json
from ._error import ToolError
from ._hints import NO_DEFAULT, UNIONS, Member
from ._load import load_members
from ._output import ToolOutput, to_output
from ._schema import input_schema, output_schema

F = TypeVar("F", bound=Callable[..., Any])

# Each function that was marked. Its hints are read only when it is listed or called, so that a call pays for one tool.
TOOLS: list["Tool"] = []


@overload
def tool(function: F, /) -> F: ...
@overload
def tool(
    function: str | None = None,
    /,
    *,
    name: str | None = None,
    description: str | None = None,
    read_only: bool | None = None,
    destructive: bool | None = None,
    idempotent: bool | None = None,
    open_world: bool | None = None,
) -> Callable[[F], F]: ...
def tool(
    function: Any = None,
    /,
    *,
    name: str | None = None,
    description: str | None = None,
    read_only: bool | None = None,
    destructive: bool | None = None,
    idempotent: bool | None = None,
    open_world: bool | None = None,
) -> Any:
    """Offers a function, sync or async, as a tool. The function stays as it is, so a test can call it.

    Args:
        name: The tool's name, in place of the function's. It may also be given first.
        description: What the model reads, in place of the docstring.
        read_only: The tool changes nothing.
        destructive: The tool may delete or overwrite things.
        idempotent: A second call with the same arguments has no further effect.
        open_world: The tool deals with an open set of things, such as the web.
    """
    hints = {"read_only": read_only, "destructive": destructive, "idempotent": idempotent, "open_world": open_world}

    def offer(marked: F) -> F:
        own_name = function if isinstance(function, str) else name or marked.__name__
        TOOLS.append(Tool(marked, own_name, description, hints))
        return marked

    return offer(function) if callable(function) else offer


@dataclass
class Spec:
    """A tool as the model sees it."""

    name: str
    description: str
    input_schema: dict[str, Any]
    output_schema: dict[str, Any] | None
    hints: dict[str, bool | None]


@dataclass
class Tool:
    function: Callable[..., Any]
    name: str
    description: str | None
    hints: dict[str, bool | None]

    def spec(self) -> Spec:
        description, described = _docstring.parse(inspect.getdoc(self.function) or "")
        try:
            members = [member._replace(description=described.get(member.name)) for member in self._members()]
            schemas = input_schema(list(_shown(members).values())), output_schema(self._type_hints().get("return", Any))
        except (TypeError, NameError) as error:
            code = getattr(inspect.unwrap(self.function), "__code__", None)
            place = f" ({code.co_filename}, line {code.co_firstlineno})" if code else ""
            raise TypeError(f"the tool {self.name}{place}: {error}") from None
        return Spec(self.name, self.description or description, *schemas, self.hints)

    def call(self, arguments: dict[str, Any]) -> ToolOutput[Any]:
        members = self._members()
        shown = _shown(members)
        try:
            given = load_members(list(shown.values()), arguments)
        except ValueError as error:
            suggestion = "Correct the arguments and call the tool again."
            raise ToolError(f"Invalid arguments for {self.name}: {error}", suggestion) from error
        values = {name: given[member.name] for name, member in shown.items() if member.name in given}
        for name, hint, _, default, _ in members:
            if _is_context(hint):
                values[name] = Context()
            elif name not in values:
                values[name] = _field(hint).get_default(call_default_factory=True) if default is NO_DEFAULT else default
        parameters = inspect.signature(self.function).parameters.values()
        first = [values.pop(parameter.name) for parameter in parameters if parameter.kind is parameter.POSITIONAL_ONLY]
        returned = self.function(*first, **values)
        returned = _wait(returned) if inspect.isawaitable(returned) else returned
        declared = self._type_hints().get("return", Any)
        # The host says "ok" for an empty result, which would mislead where `None` means that nothing was found.
        if returned is None and declared is not type(None):
            return ToolOutput(content=["null"])
        output = to_output(as_declared(declared, returned))
        if not _has_huge_integer(output.value):
            return output
        if self.spec().output_schema is not None:
            raise OverflowError("a structured result cannot hold an integer of over 64 bits; return it as a str")
        return ToolOutput(None, [to_json(output.value), *output.content], output.tokens, output.cost)

    def _type_hints(self) -> dict[str, Any]:
        return get_type_hints(self.function, include_extras=True)

    def _members(self) -> list[Member]:
        hints = self._type_hints()
        parameters = inspect.signature(self.function).parameters.values()
        return [_member(parameter, hints.get(parameter.name, Any)) for parameter in parameters]


def _member(parameter: inspect.Parameter, hint: Any) -> Member:
    if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
        raise TypeError(f"a model cannot pass {parameter}; name each parameter")
    default = parameter.default
    if _pydantic.is_field(default):
        hint, default = Annotated[hint, default], parameter.empty
    if default is None:
        # `limit: int = None` is common, and the schema would otherwise refuse its own default.
        hint = _or_none(hint)
    if default is not parameter.empty:
        return Member(parameter.name, hint, False, default)
    return Member(parameter.name, hint, _field(hint) is None)


def _shown(members: list[Member]) -> dict[str, Member]:
    """The parameters that the model sees, by their names in Python. `Field(alias=…)` gives one another name."""
    shown = {}
    for member in members:
        fields = filter(_pydantic.is_field, getattr(member.hint, "__metadata__", ()))
        aliases = [field.validation_alias for field in fields if isinstance(field.validation_alias, str)]
        if not _is_context(member.hint):
            shown[member.name] = member._replace(name=aliases[-1]) if aliases else member
    return shown


def _or_none(hint: Any) -> Any:
    if get_origin(hint) is Annotated:
        inner, *notes = get_args(hint)
        return Annotated[(_or_none(inner), *notes)]
    return hint if hint is Any else hint | None


def _field(hint: Any) -> Any:
    """The `Field(…)` in `hint` that gives a default."""
    notes = getattr(hint, "__metadata__", ())
    return next((note for note in notes if _pydantic.is_field(note) and not note.is_required()), None)


def _is_context(hint: Any) -> bool:
    return hint is Context or (get_origin(hint) in UNIONS and Context in get_args(hint))


def _has_huge_integer(plain: Any) -> bool:
    """The host would round one."""
    if isinstance(plain, dict | list):
        return any(map(_has_huge_integer, plain.values() if isinstance(plain, dict) else plain))
    return isinstance(plain, int) and not -(1 << 63) <= plain < 1 << 64


def _wait(awaitable: Awaitable[Any]) -> Any:
    import asyncio

    async def result() -> Any:
        return await awaitable

    return asyncio.run(result())
