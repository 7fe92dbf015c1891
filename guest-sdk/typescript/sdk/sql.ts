/** Queries the databases in the component's `databases` grant. */

import { ask, text, unsigned, type WireValue } from "./host.js";
import { toBytes } from "./output.js";

/** An integer is a `bigint` only where a `number` cannot hold it. Dates and decimals arrive as text. */
export type Cell = null | boolean | number | bigint | string | Uint8Array;

export interface Database {
  name: string;
  /** `sqlite` or `postgres`. */
  dialect: string;
  writable: boolean;
}

export interface Table {
  columns: string[];
  rows: Cell[][];
  /** There were more rows than the limit allowed. */
  truncated: boolean;
  /** How many rows a write changed. */
  changed: number;
  /** The rows, each by the names of the columns. */
  records<Row = Record<string, Cell>>(): Row[];
}

/** The granted databases, by name. */
export function databases(): Database[] {
  return ask("sql", (sql) => sql.databases()).map(({ name, dialect, writable }) => ({ name, dialect, writable }));
}

/** Runs one statement. Parameters bind to `$1`, `$2` and so on. At most `limit` rows come back. */
export function query(
  database: string,
  statement: string,
  parameters: (Cell | Date)[] = [],
  options: { limit?: number } = {},
): Table {
  if (!Array.isArray(parameters)) throw new TypeError("the parameters must be an array");
  const limit = options.limit === undefined ? undefined : unsigned(options.limit, 2 ** 32 - 1);
  const table = ask("sql", (sql) => sql.query(text(database), text(statement), Array.from(parameters, toValue), limit));
  const columns = table.columns.map(({ name }) => name);
  const rows = table.rows.map((row) => row.map(toCell));
  function records<Row>(): Row[] {
    const repeated = columns.find((name, index) => columns.indexOf(name) !== index);
    if (repeated !== undefined) throw new RangeError(`two columns are named ${repeated}; tell them apart with AS`);
    return rows.map((row) => Object.fromEntries(columns.map((name, index) => [name, row[index]])) as Row);
  }
  return { columns, rows, truncated: table.truncated, changed: Number(table.changed), records };
}

function toCell({ tag, val }: WireValue): Cell {
  return tag === "integer" && Number.isSafeInteger(Number(val)) ? Number(val) : (val ?? null);
}

function toValue(parameter: Cell | Date, index: number): WireValue {
  if (parameter === null) return { tag: "null" };
  if (parameter instanceof Date) return { tag: "text", val: parameter.toISOString() };
  if (parameter instanceof Uint8Array) return { tag: "blob", val: toBytes(parameter) };
  switch (typeof parameter) {
    case "boolean":
      return { tag: "boolean", val: parameter };
    case "string":
      return { tag: "text", val: text(parameter) };
    case "number":
      return Number.isSafeInteger(parameter)
        ? { tag: "integer", val: BigInt(parameter) }
        : { tag: "real", val: parameter };
    case "bigint":
      if (BigInt.asIntN(64, parameter) === parameter) return { tag: "integer", val: parameter };
      throw new RangeError(`${parameter} does not fit in 64 bits; pass it as a string`);
    default:
      throw new TypeError(`$${index + 1} is of the type ${typeof parameter}, which cannot be a parameter of a query`);
  }
}
