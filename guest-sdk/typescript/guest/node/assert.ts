/** `node:assert`. */

import assert from "assert/build/assert.js";

export default assert;
export const {
  AssertionError,
  deepEqual,
  deepStrictEqual,
  equal,
  fail,
  match,
  notEqual,
  ok,
  rejects,
  strict,
  strictEqual,
  throws,
} = assert;
