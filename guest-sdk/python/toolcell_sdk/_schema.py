"""From type hints to JSON Schemas as models read them best: whole, and closed to misspelt keys."""

from decimal import Decimal
from typing import Any, get_args, get_origin

from . import _pydantic
from ._dump import to_plain
from ._hints import (
    COLLECTIONS,
    MAPPINGS,
    NO_DEFAULT,
    PRIMITIVES,
    TEXTS,
    UNIONS,
    Member,
    choices,
    is_alias,
    is_fixed_tuple,
    members,
    unwrap,
)
from ._output import Link, Media, ToolOutput

Schema = dict[str, Any]


def input_schema(parameters: list[Member]) -> Schema:
    writer = _Writer("validation")
    return writer.with_definitions(writer.record(parameters))


def output_schema(hint: Any) -> Schema | None:
    """A schema promises a structured value from every call, so a type that may come out as text has none."""
    if (get_origin(hint) or hint) is ToolOutput:
        hint = (*get_args(hint), Any)[0]
    if _has_blocks(hint):
        return None
    writer = _Writer("serialization")
    schema = writer.write(hint)
    return writer.with_definitions(schema) if writer.is_structured(schema) else None


def _has_blocks(hint: Any) -> bool:
    kind = get_origin(hint) or hint
    is_block = isinstance(kind, type) and issubclass(kind, Media | Link | ToolOutput)
    return is_block or any(map(_has_blocks, get_args(hint)))


class _Writer:
    def __init__(self, mode: _pydantic.Mode) -> None:
        self.mode = mode
        self.definitions: dict[str, Schema] = {}
        # The types that are being written, and the names of those that have turned out to hold themselves.
        self.open: list[Any] = []
        self.names: dict[Any, str] = {}

    def with_definitions(self, schema: Schema) -> Schema:
        if schema.keys() == {"$ref"}:
            schema = self.resolve(schema)
        return schema | {"$defs": self.definitions} if self.definitions else schema

    def resolve(self, reference: Schema) -> Schema:
        return self.definitions[reference["$ref"].removeprefix("#/$defs/")]

    def is_structured(self, schema: Schema) -> bool:
        if "$ref" in schema:
            return self.is_structured(self.resolve(schema))
        if branches := schema.get("anyOf") or schema.get("oneOf"):
            return all(map(self.is_structured, branches))
        return schema.get("type") in ("object", "array", "integer", "number", "boolean")

    def write(self, hint: Any) -> Schema:
        hint, keywords = unwrap(hint)
        return self.write_bare(hint) | keywords

    def write_bare(self, hint: Any) -> Schema:
        kind, arguments = get_origin(hint) or hint, get_args(hint)
        if kind in (Any, object):
            return {}
        if kind in PRIMITIVES:
            return {"type": PRIMITIVES[kind]}
        if kind is Decimal and self.mode == "validation":
            return {"anyOf": [{"type": "string"}, {"type": "number"}]}
        if kind in TEXTS:
            return {"type": "string"} | ({"format": TEXTS[kind][0]} if TEXTS[kind][0] else {})
        if values := to_plain(choices(hint)):
            kinds = {PRIMITIVES.get(type(value), "array") for value in values}
            return ({"type": kinds.pop()} if len(kinds) == 1 else {}) | {"enum": values}
        if kind in UNIONS:
            return {"anyOf": [self.write(branch) for branch in arguments]}
        if is_fixed_tuple(hint):
            items = [self.write(item) for item in arguments]
            return {"type": "array", "prefixItems": items, "minItems": len(items), "maxItems": len(items)}
        if kind in COLLECTIONS:
            return {"type": "array", "items": self.write((*arguments, Any)[0])}
        if kind in MAPPINGS:
            keys, values = (self.write(argument) for argument in arguments or (Any, Any))
            names = {"propertyNames": keys} if keys.get("type") == "string" and len(keys) > 1 else {}
            return {"type": "object", "additionalProperties": values or True} | names
        if is_alias(hint) or members(hint) is not None:
            return self.write_named(hint)
        return _pydantic.schema(hint, self.mode, self.definitions)

    def write_named(self, hint: Any) -> Schema:
        """In place, unless the type holds itself."""
        if hint in self.open:
            self.names.setdefault(hint, f"{hint.__name__}-{len(self.names) + 1}")
        elif hint not in self.names:
            self.open.append(hint)
            schema = self.write(hint.__value__) if is_alias(hint) else self.record(members(hint) or [])
            self.open.pop()
            if hint not in self.names:
                return schema
            self.definitions[self.names[hint]] = schema
        return {"$ref": f"#/$defs/{self.names[hint]}"}

    def record(self, fields: list[Member]) -> Schema:
        schema: Schema = {"type": "object", "properties": {field.name: self.member(field) for field in fields}}
        if required := [field.name for field in fields if field.is_required]:
            schema["required"] = required
        return schema | {"additionalProperties": False} if self.mode == "validation" else schema

    def member(self, field: Member) -> Schema:
        try:
            schema = self.write(field.hint)
        except TypeError as error:
            raise TypeError(f"{field.name}: {error}") from error
        is_described = "description" in unwrap(field.hint)[1] or any(
            _pydantic.is_field(note) and note.description for note in getattr(field.hint, "__metadata__", ())
        )
        if field.description and not is_described:
            schema["description"] = field.description
        if field.default is not NO_DEFAULT:
            try:
                schema["default"] = to_plain(field.default)
            except (TypeError, ValueError):
                # Such as infinity or a sentinel. It still applies.
                schema.pop("default", None)
        return schema
