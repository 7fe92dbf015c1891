"""A toolcell tool in Python. The `wit_world` package is generated from `wit/` during the build."""

import json
import statistics

from componentize_py_types import Err
from wit_world import exports
from wit_world.imports.types import Call, Error, Failure, Hints, Output, Spec

SUMMARIZE_NUMBERS = Spec(
    name="summarize_numbers",
    description="Give the mean, the median and the sample standard deviation of a list of numbers.",
    input_schema=json.dumps(
        {
            "type": "object",
            "properties": {
                "numbers": {"type": "array", "items": {"type": "number"}, "description": "The numbers to summarize."},
            },
            "required": ["numbers"],
            "additionalProperties": False,
        }
    ),
    output_schema=None,
    hints=Hints(read_only=True, destructive=None, idempotent=True, open_world=False),
    meta=None,
)


def summarize_numbers(numbers: list[float]) -> dict[str, float]:
    if len(numbers) < 2:
        raise ValueError("A standard deviation needs at least two numbers.")
    return {
        "mean": statistics.mean(numbers),
        "median": statistics.median(numbers),
        "standard_deviation": statistics.stdev(numbers),
    }


TOOLS = {SUMMARIZE_NUMBERS.name: (SUMMARIZE_NUMBERS, summarize_numbers)}


def for_the_model(error: Exception) -> Error:
    if isinstance(error, Err) and isinstance(error.value, Failure):
        # An import such as `state` failed, and the host has said why.
        return error.value.error
    return Error(message=str(error) or type(error).__name__, suggestion=None, retryable=False, meta=None)


class Provider(exports.Provider):
    def list_tools(self) -> list[Spec]:
        return [spec for spec, _ in TOOLS.values()]

    def call_tool(self, call: Call) -> Output:
        _, function = TOOLS[call.name]
        try:
            # The host has already checked the arguments against the schema.
            value = json.dumps(function(**json.loads(call.arguments)), ensure_ascii=False, allow_nan=False)
        except Exception as error:
            # Any exception but `Err` would end the call in a trap.
            raise Err(for_the_model(error)) from error
        return Output(content=[], structured=value, tokens=None, cost=None, meta=None)
