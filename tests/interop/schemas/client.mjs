// Lists a server's tools with an official TypeScript client, makes the calls on stdin, and prints all that it got.
// The client throws on a list that it cannot use, and on a result that breaks the tool's output schema.
// Usage: node client.mjs v1|legacy|2026-07-28 COMMAND ARGS... < [[NAME, ARGUMENTS], ...]
import { json } from "node:stream/consumers";

const [flavour, command, ...args] = process.argv.slice(2);
const load = (old, current) => import(`@modelcontextprotocol/${flavour === "v1" ? `sdk/client/${old}.js` : current}`);
const { Client } = await load("index", "client");
const { StdioClientTransport } = await load("stdio", "client/stdio");

const mode = flavour === "2026-07-28" ? "auto" : "legacy";
const client = new Client({ name: "interop", version: "1" }, { versionNegotiation: { mode } });
await client.connect(new StdioClientTransport({ command, args, env: process.env }));
const { tools } = await client.listTools();
const results = [];
for (const [name, values] of await json(process.stdin)) {
  const call = client.callTool({ name, arguments: values });
  results.push(await call.catch((cause) => Promise.reject(new Error(`the call of ${name} threw`, { cause }))));
}
await client.close();
console.log(JSON.stringify({ tools, results }));
