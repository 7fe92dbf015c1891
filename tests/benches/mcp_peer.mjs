// An echo server on the official TypeScript SDK, with no sandbox: a peer for mcp_stdio.py.
// It uses the packages of the interop tests, so run `npm ci` in tests/interop first.
import { createRequire } from "node:module";

const require = createRequire(new URL("../interop/", import.meta.url));
const { McpServer } = require("@modelcontextprotocol/server");
const { StdioServerTransport } = require("@modelcontextprotocol/server/stdio");
const { z } = require("zod");

const server = new McpServer({ name: "echo", version: "1.0.0" });
server.registerTool(
  "echo",
  { description: "Gives back its text.", inputSchema: z.object({ text: z.string() }) },
  ({ text }) => ({ content: [{ type: "text", text }] }),
);
await server.connect(new StdioServerTransport());
