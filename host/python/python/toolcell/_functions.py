"""Python functions as tools."""

from __future__ import annotations

import inspect
import typing
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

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
    def of(cls, function: Callable[..., Any], *, name: str | None = None, description: str | None = None) -> Function:
        """Makes a tool from a function's name, docstring and annotations. It needs Pydantic.

        If the only parameter is a Pydantic model, its fields are the arguments; otherwise the parameters are. A model
        as the return type gives the output schema.
        """
        import pydantic

        def is_model(annotation: Any) -> bool:
            return isinstance(annotation, type(pydantic.BaseModel))

        name = name or function.__name__
        hints = typing.get_type_hints(function, include_extras=True)
        fields: dict[str, Any] = {}
        for key, parameter in inspect.signature(function).parameters.items():
            if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
                raise TypeError(f"{name}: a tool's parameters are passed by name, and {parameter} cannot be")
            fields[key] = (hints.get(key, Any), ... if parameter.default is parameter.empty else parameter.default)

        only = next(iter(fields)) if len(fields) == 1 and is_model(hints.get(*fields)) else None
        config = pydantic.ConfigDict(extra="forbid")
        model = hints[only] if only else pydantic.create_model(name, __config__=config, **fields)

        def parse(arguments: dict[str, Any]) -> dict[str, Any]:
            try:
                parsed = model.model_validate_json(encode(arguments))
            except pydantic.ValidationError as error:
                faults = "; ".join(f"/{'/'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors())
                raise ToolError(f"Invalid arguments for {name}: {faults}", kind="invalid_arguments") from error
            return {only: parsed} if only else dict(parsed)

        def run(arguments: dict[str, Any]) -> Any:
            return function(**parse(arguments))

        async def run_async(arguments: dict[str, Any]) -> Any:
            return await run(arguments)

        spec = ToolSpec(name, description or inspect.getdoc(function) or "", model.model_json_schema())
        if is_model(hints.get("return")):
            spec.output_schema = hints["return"].model_json_schema(mode="serialization")
        return cls(spec, run_async if inspect.iscoroutinefunction(function) else run)
