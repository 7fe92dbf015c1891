// Signs in with an official TypeScript client, calls the tool `request`, and prints the result.
// Usage: node client.mjs v1|legacy|2026-07-28 MCP_URL UPSTREAM_URL
import assert from "node:assert/strict";

const [flavour, server, upstream] = process.argv.slice(2);
const v1 = flavour === "v1";
const load = (old) => import(`@modelcontextprotocol/${v1 ? `sdk/client/${old}.js` : "client"}`);
const { Client } = await load("index");
const { StreamableHTTPClientTransport } = await load("streamableHttp");

// Nothing listens there: the user's part ends at the redirect to it.
const redirectUrl = "http://127.0.0.1:1/callback";

/** Follows redirects with their cookies, as a browser does, and gives the parameters of the last. */
async function visit(url, cookies = []) {
  if (url.href.startsWith(redirectUrl)) return url.searchParams;
  const response = await fetch(url, { redirect: "manual", headers: { cookie: cookies.join("; ") } });
  assert.ok(response.headers.has("location"), await response.text());
  const given = response.headers.getSetCookie().map((cookie) => cookie.split(";")[0]);
  return visit(new URL(response.headers.get("location"), url), [...given, ...cookies]);
}

const saved = {};
const authProvider = {
  redirectUrl,
  clientMetadata: { client_name: "interop", redirect_uris: [redirectUrl], token_endpoint_auth_method: "none" },
  redirectToAuthorization: async (url) => (saved.callback = await visit(url)),
};
for (const name of ["ClientInformation", "Tokens", "CodeVerifier", "DiscoveryState"]) {
  authProvider[`save${name}`] = (value) => void (saved[name] = value);
  authProvider[name[0].toLowerCase() + name.slice(1)] = () => saved[name];
}

const versionNegotiation = { mode: flavour === "2026-07-28" ? "auto" : "legacy" };
const newClient = () => new Client({ name: "interop", version: "1" }, { versionNegotiation });
const requestInit = { headers: { "Toolcell-Secret-Tickets": "dummy-key-from-typescript" } };
const newTransport = () => new StreamableHTTPClientTransport(new URL(server), { authProvider, requestInit });

const first = newTransport();
const refusal = await newClient().connect(first).catch((error) => error);
assert.ok(saved.callback?.has("code"), `${refusal} ${saved.callback}`);
await first.finishAuth(v1 ? saved.callback.get("code") : saved.callback);

const client = newClient();
await client.connect(newTransport());
assert.deepEqual((await client.listTools()).tools.map((tool) => tool.name), ["forward", "request"]);
console.log(JSON.stringify(await client.callTool({ name: "request", arguments: { url: upstream } })));
await client.close();
