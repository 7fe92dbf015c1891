/** Takes tools that were written for the official MCP SDK, with their handlers as they are. */

import { ToolError } from "./error.js";
import * as events from "./events.js";
import { audio, file, image, link, ToolOutput, type Block } from "./output.js";
import { isStandard, objectOf, type Schema } from "./schema.js";
import { tool, type Tool } from "./tool.js";

export interface CallToolResult {
  content?: { type: string; [key: string]: any }[];
  structuredContent?: unknown;
  isError?: boolean;
}

type Shape = Record<string, Schema>;
type Output<S> = S extends Schema<unknown, infer Value> ? Value : never;
type Arguments<S> = S extends Schema ? Output<S> : S extends Shape ? { [Key in keyof S]: Output<S[Key]> } : Context;
type Context = ReturnType<typeof context>;

interface Config<Input> {
  title?: string;
  description?: string;
  inputSchema?: Input;
  outputSchema?: Schema | Shape;
  annotations?: { title?: string } & Partial<
    Record<`${"readOnly" | "destructive" | "idempotent" | "openWorld"}Hint`, boolean>
  >;
}

const LEVELS: Record<string, "debug" | "info" | "warning"> = {
  debug: "debug",
  info: "info",
  notice: "info",
  warning: "warning",
};

/** Stands in for the class of this name. Make it the default export, in place of connecting a transport. */
export class McpServer {
  readonly tools: Tool[] = [];

  // oxlint-disable-next-line no-useless-constructor, no-unused-vars -- tool.toml has the name and the version.
  constructor(_info?: unknown, _options?: unknown) {}

  registerTool<Input extends Schema | Shape | undefined = undefined>(
    name: string,
    { title, description, inputSchema, outputSchema, annotations = {} }: Config<Input>,
    handler: (args: Arguments<Input>, context: Context) => CallToolResult | Promise<CallToolResult>,
  ): void {
    const definition = tool({
      name,
      description: description ?? title ?? "",
      input: toSchema(inputSchema),
      output: toSchema(outputSchema),
      readOnly: annotations.readOnlyHint,
      destructive: annotations.destructiveHint,
      idempotent: annotations.idempotentHint,
      openWorld: annotations.openWorldHint,
      run: async (args: any) => toOutput(await handler(inputSchema ? args : context(), context())),
    });
    this.tools.push(definition);
  }

  async sendLoggingMessage(params: { level: string; data: unknown }): Promise<void> {
    await notify({ method: "notifications/message", params });
  }

  connect(): never {
    throw new TypeError("toolcell is the transport; replace this line with `export default server`");
  }

  tool(): never {
    throw new TypeError("use registerTool(name, { description, inputSchema }, handler)");
  }

  registerPrompt(): never {
    throw new TypeError("a component has only tools, and no prompts");
  }

  registerResource(): never {
    throw new TypeError("a component has only tools, and no resources");
  }
}

function toSchema(given: Schema | Shape | undefined): Schema | undefined {
  return !given || isStandard(given) ? given : objectOf(given);
}

/** A handler's last argument. Version 2 of the official SDK has its members under `mcpReq`. */
function context() {
  const request = { signal: new AbortController().signal, _meta: { progressToken: 1 } };
  const log = (level: string, data: unknown) => notify({ method: "notifications/message", params: { level, data } });
  return { ...request, sendNotification: notify, mcpReq: { ...request, notify, log } };
}

async function notify({ method, params }: { method: string; params: Record<string, any> }): Promise<void> {
  if (method === "notifications/progress") return events.progress(params.progress, params.total, params.message);
  if (method !== "notifications/message") throw new TypeError(`a tool cannot send ${method}`);
  events.log(
    LEVELS[params.level] ?? "error",
    typeof params.data === "string" ? params.data : JSON.stringify(params.data),
  );
}

function toOutput(result: CallToolResult): ToolOutput {
  if (!result?.content && result?.structuredContent === undefined)
    throw new TypeError("a handler must return { content: […] }");
  const content = (result.content ?? []).map(toBlock);
  if (result.isError) throw new ToolError(content.filter((block) => typeof block === "string").join("\n"));
  return new ToolOutput({ value: result.structuredContent, content });
}

function toBlock(block: Record<string, any>): Block | string {
  const decode = (base64: string): Uint8Array => (globalThis as any).Buffer.from(base64, "base64");
  switch (block.type) {
    case "text":
      if (typeof block.text === "string") return block.text;
      throw new TypeError(`the text of a block is of the type ${typeof block.text}`);
    case "image":
      return image(decode(block.data), block.mimeType);
    case "audio":
      return audio(decode(block.data), block.mimeType);
    case "resource":
      return file(block.resource.uri, block.resource.text ?? decode(block.resource.blob), block.resource.mimeType);
    case "resource_link":
      return link(block.uri, block.name, block);
    default:
      throw new TypeError(`a result cannot have a block of the type ${block.type}`);
  }
}
