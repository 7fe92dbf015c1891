"""Queries the databases in the component's `databases` grant."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any
from uuid import UUID

from ._host import ask, interface, text, unsigned

__all__ = ["Database", "Parameter", "Table", "databases", "query"]

Parameter = bool | int | float | str | bytes | date | datetime | time | Decimal | UUID | None


@dataclass(frozen=True)
class Database:
    """A database that this component may use. Its `dialect` is `sqlite` or `postgres`."""

    name: str
    dialect: str
    writable: bool


@dataclass(frozen=True)
class Table:
    """A query's answer. Dates and decimals arrive as text."""

    columns: list[str]
    rows: list[tuple[Any, ...]]
    truncated: bool = False
    """There were more rows than the limit allowed."""
    changed: int = 0
    """How many rows a write changed."""

    def records(self) -> list[dict[str, Any]]:
        """The rows, each by the names of the columns."""
        for name, count in Counter(self.columns).items():
            if count > 1:
                raise ValueError(f"{count} columns are named {name!r}; tell them apart with AS")
        return [dict(zip(self.columns, row, strict=True)) for row in self.rows]


def databases() -> list[Database]:
    """The granted databases, by name."""
    return [Database(found.name, found.dialect, found.writable) for found in interface("sql").databases()]


def query(database: str, statement: str, parameters: Sequence[Parameter] = (), *, limit: int | None = None) -> Table:
    """Runs one statement. Parameters bind to `$1`, `$2` and so on.

    At most `limit` rows come back, and never more than the operator allows.
    """
    if not isinstance(parameters, list | tuple):
        raise TypeError(f"the parameters must be a list or a tuple, not {type(parameters).__name__}")
    sql = interface("sql")
    values = [_value(sql, parameter) for parameter in parameters]
    table = ask(sql.query, text(database), text(statement), values, None if limit is None else unsigned(limit, 32))
    rows = [tuple(getattr(cell, "value", None) for cell in row) for row in table.rows]
    return Table([column.name for column in table.columns], rows, table.truncated, table.changed)


def _value(sql: Any, parameter: Parameter) -> Any:
    match parameter:
        case None:
            return sql.Value_Null()
        case bool():
            return sql.Value_Boolean(parameter)
        case int():
            if not -(1 << 63) <= parameter < 1 << 63:
                raise OverflowError(f"{parameter} does not fit in 64 bits; pass it as a Decimal")
            return sql.Value_Integer(parameter)
        case float():
            return sql.Value_Real(parameter)
        case str():
            return sql.Value_Text(text(parameter))
        case bytes() | bytearray():
            return sql.Value_Blob(bytes(parameter))
        case date() | time() | Decimal() | UUID():
            return sql.Value_Text(str(parameter))
    raise TypeError(f"a {type(parameter).__name__} cannot be a parameter of a query")
