// A toolcell tool in JavaScript. `provider` is the interface of that name in `wit/`.

const tools = [
  {
    name: "find_matches",
    description: "Find every match of a JavaScript regular expression in a text, with its position and its groups.",
    inputSchema: {
      type: "object",
      properties: {
        pattern: { type: "string", description: "The regular expression, without slashes round it." },
        text: { type: "string", description: "The text to search." },
      },
      required: ["pattern", "text"],
      additionalProperties: false,
    },
    hints: { readOnly: true, idempotent: true, openWorld: false },
    run({ pattern, text }) {
      const matches = text.matchAll(new RegExp(pattern, "g"));
      return Array.from(matches, (match) => ({ text: match[0], index: match.index, groups: match.slice(1) }));
    },
  },
];

export const provider = {
  listTools() {
    return tools.map(({ run, inputSchema, ...spec }) => ({ ...spec, inputSchema: JSON.stringify(inputSchema) }));
  },

  async callTool(call) {
    const tool = tools.find(({ name }) => name === call.name);
    try {
      // The host has already checked the arguments against the schema.
      const value = await tool.run(JSON.parse(call.arguments));
      return { content: [], structured: JSON.stringify(value) };
    } catch (error) {
      // A thrown record is the tool's error, where an `Error` would be a trap. A failed import carries one already.
      throw error?.payload?.error ?? { message: String(error), retryable: false };
    }
  },
};
