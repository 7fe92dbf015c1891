// Prints what the script in the given file returns in Node.js, once TypeScript's own compiler has removed its types.
import { readFileSync } from "node:fs";
import { runInThisContext } from "node:vm";
import ts from "typescript";

const source = `(async () => {${readFileSync(process.argv[2], "utf8")}\n})`;
const { outputText } = ts.transpileModule(source, { compilerOptions: { target: "es2022", alwaysStrict: true } });
console.log(JSON.stringify(await runInThisContext(outputText)()));
