"""The component's exports."""

# First, so that every later import goes through what it sets up.
from . import prepare

# isort: split

import json
import os
from typing import Any

from componentize_py_types import Err
from toolcell_sdk import ToolError, ToolOutput
from toolcell_sdk._tool import Spec
from toolcell_sdk._wire import to_wire
from wit_world import exports
from wit_world.imports import calls, events, parallel, sql, state  # noqa: F401  (the snapshot needs each imported)
from wit_world.imports import toolcell_tool_types as wit

from . import failures, libraries, process, project


class Provider(exports.Provider):  # type: ignore[misc]
    def list_tools(self) -> list[Any]:
        try:
            return [_spec_to_wire(tool.spec()) for tool in project.load(is_listing=True).values()]
        except BaseException as error:
            # The contract has no error for this, and the host reports what was printed.
            failures.show(error)
            os._exit(1)

    def call_tool(self, call: Any) -> Any:
        try:
            return to_wire(_run(call.name, json.loads(call.arguments)))
        except BaseException as error:
            # An error that the author raised on purpose would only fill a server's log.
            if not isinstance(error, ToolError) or error.kind or error.__cause__:
                failures.show(error)
            failure = failures.for_the_model(error)
        suggestion = None if failure.suggestion is None else _text(failure.suggestion)
        raise Err(wit.Error(_text(failure.message), suggestion, bool(failure.retryable), None))


def _run(name: str, arguments: dict[str, Any]) -> ToolOutput[Any]:
    process.start()
    libraries.refresh()
    try:
        tools = project.load(is_listing=False)
        if name not in tools:
            raise ToolError(f"This component has no tool named {name}.")
        return tools[name].call(arguments)
    finally:
        process.end()


def _spec_to_wire(spec: Spec) -> Any:
    inputs = json.dumps(spec.input_schema)
    outputs = None if spec.output_schema is None else json.dumps(spec.output_schema)
    if project.PLACEHOLDER in os.environ.values() and project.PLACEHOLDER in f"{spec.name}{spec.description}{inputs}":
        raise ValueError(f"the tool {spec.name}: what the model sees of it cannot depend on an environment variable")
    hints = {name: None if hint is None else bool(hint) for name, hint in spec.hints.items()}
    return wit.Spec(_text(spec.name), _text(spec.description), inputs, outputs, wit.Hints(**hints), None)


def _text(value: object) -> str:
    return str(value).encode(errors="backslashreplace").decode()


prepare.finish()
