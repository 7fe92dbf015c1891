import { tool } from "toolcell-sdk";
import { z } from "zod";

export const findMatches = tool({
  name: "find_matches",
  description: "Find every match of a JavaScript regular expression in a text, with its position and its groups.",
  input: z.object({
    pattern: z.string().describe("The regular expression, without slashes round it."),
    text: z.string().describe("The text to search."),
  }),
  readOnly: true,
  run({ pattern, text }) {
    const matches = text.matchAll(new RegExp(pattern, "g"));
    return Array.from(matches, (match) => ({ text: match[0], index: match.index, groups: match.slice(1) }));
  },
});

export default [findMatches];
