// A server on the official SDK. The tests run it as it is, and ported to toolcell.
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { readFile } from "node:fs/promises";
import path from "node:path";
import { deflateSync } from "node:zlib";
import readExcel from "read-excel-file/universal";
import { z } from "zod";

const DESK = new URL(process.env.DESK_URL!);
const server = new McpServer({ name: "desk", version: "1.0.0" });
const say = (text: string) => ({ content: [{ type: "text" as const, text }] });
const Ticket = z.object({ id: z.coerce.number(), title: z.string(), opened: z.iso.datetime() });

server.registerTool(
  "get_ticket",
  {
    description: "Fetch one support ticket.",
    inputSchema: { id: z.number().int().min(1).describe("The ticket's number.") },
    outputSchema: Ticket.shape,
    annotations: { readOnlyHint: true },
  },
  async ({ id }) => {
    const response = await fetch(new URL(`/tickets/${id}`, DESK), { signal: AbortSignal.timeout(20_000) });
    if (!response.ok) return { ...say(`No ticket ${id}: ${response.status} ${response.statusText}`), isError: true };
    const ticket = Ticket.parse(await response.json());
    return { ...say(JSON.stringify(ticket, null, 2)), structuredContent: ticket };
  },
);

server.registerTool(
  "quote",
  {
    description: "Price an order.",
    inputSchema: {
      lines: z
        .array(z.object({ item: z.string().trim(), price: z.number(), count: z.number().int().default(1) }))
        .min(1),
      currency: z.enum(["USD", "EUR", "JPY"]).default("USD"),
      note: z.string().optional(),
    },
  },
  ({ lines, currency, note }) => {
    const money = new Intl.NumberFormat("en-US", { style: "currency", currency });
    const sorted = lines.toSorted((a, b) => a.item.localeCompare(b.item));
    return say(
      [...sorted.map(({ item, price, count }) => `${item}: ${money.format(price * count)}`), note ?? "-"].join("\n"),
    );
  },
);

server.registerTool(
  "local_time",
  { description: "Give a moment as it is in a time zone.", inputSchema: { when: z.string(), zone: z.string() } },
  ({ when, zone }) =>
    say(new Date(when).toLocaleString("en-US", { timeZone: zone, dateStyle: "full", timeStyle: "long" })),
);

server.registerTool(
  "sum_hours",
  { description: "Add up the hours in a timesheet.", inputSchema: { file: z.string() } },
  async ({ file }, extra) => {
    const bytes = await readFile(path.join(process.env.DESK_REPORTS!, file));
    const [sheet] = await readExcel(new Blob([bytes]));
    const hours: Record<string, number> = {};
    for (const [who, count] of sheet.data.slice(1)) hours[String(who)] = (hours[String(who)] ?? 0) + Number(count);
    const progressToken = extra._meta?.progressToken;
    if (progressToken)
      await extra.sendNotification({ method: "notifications/progress", params: { progressToken, progress: 1 } });
    return say(JSON.stringify(hours));
  },
);

server.registerTool("draw_load", { description: "Draw the load as a strip of grey." }, () => {
  const chunk = (type: string, data: Buffer) => {
    const framed = Buffer.concat([Buffer.alloc(4), Buffer.from(type), data, Buffer.alloc(4)]);
    let crc = ~0;
    for (const byte of framed.subarray(4, -4)) {
      crc ^= byte;
      for (let bit = 0; bit < 8; bit++) crc = (crc >>> 1) ^ (crc & 1 ? 0xedb88320 : 0);
    }
    framed.writeUInt32BE(data.length);
    framed.writeInt32BE(~crc, framed.length - 4);
    return framed;
  };
  const png = Buffer.concat([
    Buffer.from("89504e470d0a1a0a", "hex"),
    chunk("IHDR", Buffer.from([0, 0, 0, 3, 0, 0, 0, 1, 8, 0, 0, 0, 0])),
    chunk("IDAT", deflateSync(Buffer.from([0, 10, 120, 250]))),
    chunk("IEND", Buffer.alloc(0)),
  ]);
  return {
    content: [...say("The load:").content, { type: "image", mimeType: "image/png", data: png.toString("base64") }],
  };
});

await server.connect(new StdioServerTransport());
