// Drives a server with an official TypeScript client, and fails on the first thing that is amiss.
// Usage: node client.mjs v1|legacy|2026-07-28 NEW_TOOL TOOLS_DIR (URL | COMMAND ARGS...)
import assert from "node:assert/strict";
import { once } from "node:events";
import { copyFileSync } from "node:fs";
import { basename, join } from "node:path";

const [flavour, newTool, toolsDir, target, ...args] = process.argv.slice(2);
const v1 = flavour === "v1";
const stateless = flavour === "2026-07-28";
const load = (old, current) => import(`@modelcontextprotocol/${v1 ? `sdk/client/${old}.js` : current}`);
const { Client } = await load("index", "client");
const { StdioClientTransport } = await load("stdio", "client/stdio");
const { StreamableHTTPClientTransport } = await load("streamableHttp", "client");
const { ElicitRequestSchema } = await import("@modelcontextprotocol/sdk/types.js");

let onToolsChanged = () => {};
const client = new Client(
  { name: "interop", version: "1" },
  {
    capabilities: { elicitation: { form: {} } },
    versionNegotiation: { mode: stateless ? "auto" : "legacy" },
    listChanged: { tools: { onChanged: (error, tools) => onToolsChanged(error, tools) } },
  },
);
const answers = ["accept", "decline"];
let onUnanswered;
client.setRequestHandler(v1 ? ElicitRequestSchema : "elicitation/create", ({ params }, context) => {
  assert.match(params.message, /range[^]*"end": 3/);
  assert.deepEqual(params.requestedSchema.required, ["approve"]);
  if (answers.length === 0) return new Promise(() => onUnanswered(v1 ? context.signal : context.mcpReq.signal));
  return { action: answers.shift(), content: { approve: true } };
});
const transport = target.startsWith("http")
  ? new StreamableHTTPClientTransport(new URL(target))
  : new StdioClientTransport({ command: target, args, env: process.env });
await client.connect(transport);
if (!v1) assert.equal(client.getNegotiatedProtocolVersion(), stateless ? flavour : "2025-11-25");

const call = (name, args = {}, options = {}) =>
  v1 ? client.callTool({ name, arguments: args }, undefined, options) : client.callTool({ name, arguments: args }, options);

// Having listed the tools, the client checks each result against its output schema.
const { tools } = await client.listTools();
assert.equal(tools.find((tool) => tool.name === "test_simple_text").annotations.readOnlyHint, true);
assert.deepEqual((await call("add", { a: 2, b: 3 })).structuredContent, { sum: 5 });
assert.equal((await call("add", { a: "two" })).isError, true);
assert.equal((await call("test_custom_headers", { region: "Zürich" })).content[0].text, "Zürich");
await assert.rejects(call("missing"), { code: -32602 });

const kinds = async (name) => (await call(name)).content.map((block) => block.type);
assert.deepEqual(await kinds("test_multiple_content_types"), ["text", "image", "resource"]);
assert.deepEqual(await kinds("test_audio_content"), ["audio"]);
assert.deepEqual(await kinds("link"), ["resource_link"]);

assert.deepEqual((await call("range", { end: 3 })).structuredContent, { result: [0, 1, 2] });
assert.equal((await call("range", { end: 3 }))._meta["toolcell/error"].kind, "denied");

// Cancelling a call closes the form that it opened. A stateless call has ended by the time its form is shown.
if (!stateless) {
  const cancel = new AbortController();
  const opened = new Promise((resolve) => (onUnanswered = resolve));
  const asking = assert.rejects(call("range", { end: 3 }, { signal: cancel.signal }));
  const closed = once(await opened, "abort");
  cancel.abort();
  await Promise.all([asking, closed]);
}

// The first chunk shows that the tool is running. With one place to run in, the next call needs it stopped.
const abort = new AbortController();
await assert.rejects(call("nap", { ms: 600_000 }, { signal: abort.signal, onprogress: () => abort.abort() }));
assert.ok(abort.signal.aborted);
assert.equal((await call("add", { a: 1, b: 1 }, { timeout: 20_000 })).structuredContent.sum, 2);

const changed = new Promise((resolve, reject) => {
  onToolsChanged = (error, tools) => (error ? reject(error) : resolve(tools));
});
copyFileSync(newTool, join(toolsDir, basename(newTool)));
assert.ok((await changed).some((tool) => tool.name === "echo"));
assert.equal((await call("echo", { text: "new" })).content[0].text, "new");

await client.close();
