// Runs the official conformance suite, on Node 20 too. The suite imports `fs.globSync`, which came with Node 22, for a
// command that is not used here, so that name only has to exist.
import { register } from "node:module";

const asModule = (source) => `data:text/javascript,${encodeURIComponent(source)}`;
const suite = new URL("../node_modules/@modelcontextprotocol/conformance/dist/index.js", import.meta.url).href;
const fs = asModule(`export * from "node:fs"; export const globSync = undefined;`);
register(
  asModule(`export const resolve = (name, context, next) =>
    next(name === "fs" && context.parentURL === ${JSON.stringify(suite)} ? ${JSON.stringify(fs)} : name, context);`),
);
await import(suite);
