"""Python functions as tools."""

from __future__ import annotations

import inspect
import typing
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Annotated, Any

from ._json import encode
from ._types import ToolError, ToolSpec


@dataclass(frozen=True)
class Function:
    """A tool that runs in this process, outside the sandbox, under the same checks, policy and audit as any other.

    `run` takes the arguments as a dict that has passed the spec's schema, and may be async. A string that it returns
    is the result's text, and any other value is structured. It raises `ToolError` to fail.
    """

    spec: ToolSpec
    run: Callable[[dict[str, Any]], Any]

    @classmethod
    def of(
        cls,
        function: Callable[..., Any],
        *,
        name: str | None = None,
        description: str | None = None,
        read_only: bool = False,
    ) -> Function:
        """Makes a tool from a function's name, docstring and annotations. It needs Pydantic.

        If the only parameter is a Pydantic model, its fields are the arguments; otherwise the parameters are. A model
        as the return type gives the output schema. The function may return whatever Pydantic can write as JSON.

        `read_only` promises that it changes nothing, so that it may run beside the other calls of a turn.
        """
        import pydantic
        from pydantic_core import to_jsonable_python

        def is_model(annotation: Any) -> bool:
            return isinstance(annotation, type(pydantic.BaseModel))

        # The keywords that a `partial` binds stay in its signature, where a model could replace them.
        if not hasattr(function, "__name__"):
            raise TypeError(
                f"{function!r} is not a function or a method: wrap it in one that takes the tool's arguments"
            )
        name = name or function.__name__
        hints = typing.get_type_hints(function, include_extras=True)
        parameters = inspect.signature(function).parameters
        fields: dict[str, Any] = {}
        for key, parameter in parameters.items():
            if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
                raise TypeError(f"{name}: a tool's parameters are passed by name, and {parameter} cannot be")
            # Under an alias, since a model keeps names such as `schema` and `_id` for itself.
            annotation: Any = Annotated[hints.get(key, Any), pydantic.Field(alias=key)]
            fields[f"p_{key}"] = (annotation, ... if parameter.default is parameter.empty else parameter.default)

        only = next(iter(parameters)) if len(parameters) == 1 and is_model(hints.get(*parameters)) else None
        config = pydantic.ConfigDict(extra="forbid")
        model = hints[only] if only else pydantic.create_model(name, __config__=config, **fields)

        def parse(arguments: dict[str, Any]) -> dict[str, Any]:
            try:
                parsed = model.model_validate_json(encode(arguments))
            except pydantic.ValidationError as error:
                faults = "; ".join(f"/{'/'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors())
                raise ToolError(f"Invalid arguments for {name}: {faults}", kind="invalid_arguments") from error
            return {only: parsed} if only else {key: getattr(parsed, f"p_{key}") for key in parameters}

        def run(arguments: dict[str, Any]) -> Any:
            value = function(**parse(arguments))
            return dump_later(value) if inspect.isawaitable(value) else to_jsonable_python(value)

        async def dump_later(value: Awaitable[Any]) -> Any:
            return to_jsonable_python(await value)

        async def run_async(arguments: dict[str, Any]) -> Any:
            return await run(arguments)

        spec = ToolSpec(name, description or inspect.getdoc(function) or "", _unfolded(model.model_json_schema()))
        if read_only:
            spec.hints["read_only"] = True
        if is_model(hints.get("return")):
            spec.output_schema = _unfolded(hints["return"].model_json_schema(mode="serialization"))
        return cls(spec, run_async if inspect.iscoroutinefunction(function) else run)


def _unfolded(schema: dict[str, Any]) -> dict[str, Any]:
    """Pydantic writes a recursive model as a bare `$ref`, and a tool needs an object at the root."""
    reference = schema.pop("$ref", None)
    return schema if reference is None else {**schema["$defs"][reference.removeprefix("#/$defs/")], **schema}
