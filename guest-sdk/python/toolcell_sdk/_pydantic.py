"""Hands Pydantic the types that are its own, or that only it knows. It is never imported unless the tool did so."""

import functools
import json
import sys
import warnings
from typing import Any, Literal

Mode = Literal["validation", "serialization"]


def is_imported() -> bool:
    return "pydantic" in sys.modules


def owns(hint: Any) -> bool:
    return hasattr(hint, "__pydantic_core_schema__") or hasattr(hint, "__get_pydantic_core_schema__")


def is_field(value: object) -> bool:
    """Whether `value` came from `Field(…)`."""
    fields = sys.modules.get("pydantic.fields")
    return fields is not None and isinstance(value, fields.FieldInfo)


def _adapter(hint: Any) -> Any:
    if not is_imported():
        raise TypeError(f"{hint!r} has no form in JSON")
    import pydantic

    with warnings.catch_warnings():
        # It would warn that a field's default has no effect here. The caller applies it.
        warnings.simplefilter("ignore")
        try:
            return pydantic.TypeAdapter(hint)
        except pydantic.PydanticSchemaGenerationError:
            raise TypeError(f"{hint!r} has no form in JSON") from None


@functools.cache
def schema_generator() -> Any:
    from pydantic.json_schema import GenerateJsonSchema

    class WithoutTitles(GenerateJsonSchema):
        def field_title_should_be_set(self, schema: Any) -> bool:
            return False

        def default_schema(self, schema: Any) -> Any:
            described = super().default_schema(schema)
            try:
                json.dumps(described.get("default"), allow_nan=False)
            except ValueError:
                # JSON has no infinity. The default still applies.
                del described["default"]
            return described

    return WithoutTitles


def schema(hint: Any, mode: Mode, definitions: dict[str, Any]) -> dict[str, Any]:
    """The schema of `hint`. Those that it refers to are added to `definitions`."""
    adapter, generator, suffix = _adapter(hint), schema_generator(), ""
    while True:
        template = "#/$defs/{model}" + suffix
        found: dict[str, Any] = adapter.json_schema(mode=mode, ref_template=template, schema_generator=generator)
        own = {name + suffix: definition for name, definition in found.pop("$defs", {}).items()}
        if all(definitions.get(name, definition) == definition for name, definition in own.items()):
            definitions.update(own)
            return found
        suffix += "_"


def load(hint: Any, value: object) -> Any:
    import pydantic

    try:
        # As JSON, in which a strict model too takes a date as text.
        return _adapter(hint).validate_json(json.dumps(value))
    except pydantic.ValidationError as error:
        faults = [": ".join([*map(str, fault["loc"]), fault["msg"]]) for fault in error.errors()]
        raise ValueError("; ".join(faults)) from error


def dump(value: object, declared: Any = None) -> Any:
    return _adapter(declared or type(value)).dump_python(value, mode="json", by_alias=True, warnings="error")
