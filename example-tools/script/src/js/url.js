// URL and URLSearchParams, over the parser in `url.rs`.
// oxlint-disable-next-line no-unused-expressions
(host) => {
  const text = (value) => String(value).toWellFormed();
  const parse = (url, base) => host.parseUrl(text(url), base === undefined ? base : text(base));
  const parseQuery = (query) => host.parseQuery(text(query).replace(/^\?/, ""));
  let attach;

  class URLSearchParams {
    #pairs;
    #url;

    static {
      attach = (params, url) => (params.#url = url);
    }

    constructor(init = "") {
      if (typeof init !== "object" || init === null) this.#pairs = parseQuery(init ?? "");
      else
        this.#pairs = Array.from(Symbol.iterator in init ? init : Object.entries(init), (pair) =>
          Array.from(pair, text),
        );
    }

    // Those of a URL are kept in its query.
    get #all() {
      return this.#url ? parseQuery(this.#url.search) : this.#pairs;
    }

    set #all(pairs) {
      if (this.#url) this.#url.search = new URLSearchParams(pairs).toString();
      else this.#pairs = pairs;
    }

    get size() {
      return this.#all.length;
    }

    getAll(name) {
      return this.#all.filter(([key]) => key === text(name)).map(([, value]) => value);
    }

    get(name) {
      return this.getAll(name)[0] ?? null;
    }

    has(name, value) {
      return this.getAll(name).some((held) => value === undefined || held === text(value));
    }

    append(name, value) {
      const pairs = this.#all;
      pairs.push([text(name), text(value)]);
      this.#all = pairs;
    }

    delete(name, value) {
      this.#all = this.#all.filter(
        ([key, held]) => key !== text(name) || (value !== undefined && held !== text(value)),
      );
    }

    set(name, value) {
      const first = this.#all.findIndex(([key]) => key === text(name));
      const others = this.#all.filter(([key]) => key !== text(name));
      this.#all = others.toSpliced(first < 0 ? others.length : first, 0, [text(name), text(value)]);
    }

    sort() {
      this.#all = this.#all.toSorted(([left], [right]) => Number(left > right) - Number(left < right));
    }

    entries() {
      return this.#all.map((pair) => [...pair]).values();
    }

    keys() {
      return this.entries().map(([name]) => name);
    }

    values() {
      return this.entries().map(([, value]) => value);
    }

    forEach(callback) {
      for (const [name, value] of this) callback(value, name, this);
    }

    [Symbol.iterator]() {
      return this.entries();
    }

    toString() {
      return this.#all.map((pair) => pair.map((part) => host.encodeQueryPart(part)).join("=")).join("&");
    }
  }

  class URL {
    #href;
    #params = new URLSearchParams();

    static {
      for (const part of [
        "protocol",
        "username",
        "password",
        "host",
        "hostname",
        "port",
        "pathname",
        "search",
        "hash",
      ]) {
        Object.defineProperty(this.prototype, part, {
          get() {
            return host.getUrlPart(this.#href, part);
          },
          set(value) {
            this.#href = host.setUrlPart(this.#href, part, text(value)) ?? this.#href;
          },
        });
      }
    }

    static canParse(url, base) {
      return parse(url, base) !== undefined;
    }

    static parse(url, base) {
      return URL.canParse(url, base) ? new URL(url, base) : null;
    }

    constructor(url, base) {
      this.href = parse(url, base) ?? (base === undefined ? url : "");
      attach(this.#params, this);
    }

    get href() {
      return this.#href;
    }

    set href(url) {
      if (!URL.canParse(url)) throw new TypeError(`Invalid URL: ${url}`);
      this.#href = parse(url);
    }

    get origin() {
      return host.getUrlPart(this.#href, "origin");
    }

    get searchParams() {
      return this.#params;
    }

    toString() {
      return this.#href;
    }

    toJSON() {
      return this.#href;
    }
  }

  return { URL, URLSearchParams };
};
