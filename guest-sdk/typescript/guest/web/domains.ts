/** Stands between `whatwg-url` and `tr46`, so that only a domain outside ASCII pays for that package's large tables. */

export function toASCII(domain: string, options: object): string | null {
  const isPlain = /^[\w.-]+$/.test(domain) && !/xn--/i.test(domain);
  return isPlain ? domain.toLowerCase() : require("tr46/index.js").toASCII(domain, options);
}
