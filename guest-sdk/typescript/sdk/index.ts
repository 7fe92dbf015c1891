/** Write toolcell tools in TypeScript or JavaScript. `app.ts` gives a list of tools as its default export. */

export { call } from "./call.js";
export { ToolError } from "./error.js";
export * as events from "./events.js";
export { McpServer, type CallToolResult } from "./mcp-server.js";
export { audio, file, image, link, ToolOutput, type Block } from "./output.js";
export * as parallel from "./parallel.js";
export type { JsonSchema, Schema } from "./schema.js";
export * as sql from "./sql.js";
export * as state from "./state.js";
export * as testing from "./testing.js";
export { tool, type Hints, type Spec, type Tool } from "./tool.js";
