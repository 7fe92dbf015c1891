// Code whose result must be the same in a component as in Node.js.
import { createHash, createHmac } from "node:crypto";
import { EventEmitter, once } from "node:events";
import fs from "node:fs";
import fsp from "node:fs/promises";
import { Transform } from "node:stream";
import { pipeline } from "node:stream/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath, pathToFileURL } from "node:url";
import { format, promisify } from "node:util";
import { gunzipSync, gzipSync } from "node:zlib";

const desk = (path: string, init?: RequestInit) => fetch(process.env.DESK_URL + path, init);
const echo = async (init: RequestInit, path = "/echo") => (await desk(path, init)).json();
const thrown = (action: () => unknown) =>
  Promise.resolve()
    .then(action)
    .then(String, (error) => (typeof error.code === "string" ? error.code : error.name));

let seed = 1;
const random = () => (seed = (seed * 48271) % 2147483647) / 2147483647;
const pick = <T>(...choices: T[]): T => choices[Math.floor(random() * choices.length)];
const many = <T>(count: number, make: () => T) => ((seed = 1), Array.from({ length: count }, make));
const locale = () => pick("en-US", "de-DE");
const width = () => pick(undefined, "numeric", "2-digit");

export const checks: Record<string, () => unknown> = {
  async order() {
    const seen: unknown[] = [];
    setTimeout(() => seen.push("late"), 300);
    clearTimeout(setTimeout(() => seen.push("never"), 1));
    setTimeout(() => (seen.push("timer"), queueMicrotask(() => seen.push("after the timer"))), 1);
    void (async () => (
      await Promise.resolve(),
      seen.push("await"),
      await Promise.resolve(),
      seen.push("await again")
    ))();
    void Promise.resolve().then(() => seen.push("then"));
    await sleep(400);
    async function* count() {
      yield* [1, 2];
    }
    for await (const number of count()) seen.push(number);
    const emitter = new EventEmitter();
    setImmediate(() => emitter.emit("done", 3));
    return [
      seen,
      await once(emitter, "done"),
      await Promise.allSettled([1, Promise.reject(2)]),
      await Promise.any([Promise.reject(1), 2]),
    ];
  },
  async text() {
    const [word, bad] = ["Zoë 😀\0", new Uint8Array([0xef, 0xbb, 0xbf, 0x61, 0xff, 0xed, 0xa0, 0x80, 0xe2, 0x82])];
    const decoder = new TextDecoder();
    return [
      (["utf8", "base64", "base64url", "hex", "latin1", "utf16le"] as const).map((name) => [
        Buffer.from(word).toString(name),
        [...Buffer.from("6162", name)],
      ]),
      [
        Buffer.from("a\ud800").toString("hex"),
        Buffer.from("-_8=\n", "base64").toString("hex"),
        Buffer.byteLength(word),
        Buffer.from(word).toString("utf8", 1, 4),
      ],
      ["utf-8", "windows-1251", "shift_jis"].map((name) =>
        new TextDecoder(name).decode(name === "utf-8" ? bad : new Uint8Array([0x82, 0xa0])),
      ),
      [
        Buffer.from(bad).toString(),
        (await thrown(() => new TextDecoder("utf-8", { fatal: true }).decode(bad))) !== "a",
      ],
      decoder.decode(new Uint8Array([0xc3]), { stream: true }) + decoder.decode(new Uint8Array([0xa9])),
      [
        word.match(/\p{L}+/gu),
        word.normalize("NFD").length,
        "ßİ".toUpperCase(),
        format("%s %o", 1n, new Map([[1, { a: "b" }]])),
      ],
      ["HTTP://Bücher.example:80/a/../b c?é=1 2#f", "http://0x7f.1", "https://faß.de"].map((url) => new URL(url).href),
      [
        String(new URLSearchParams({ q: "a b&é" })),
        fileURLToPath(pathToFileURL("/a b#%")),
        [...structuredClone(new Map([[1, new Date(0)]]))],
      ],
    ];
  },
  async digests() {
    const key = await crypto.subtle.importKey("raw", Buffer.from("key"), { name: "HMAC", hash: "SHA-256" }, false, [
      "sign",
    ]);
    const made = [
      await crypto.subtle.digest("SHA-1", Buffer.from("é")),
      await crypto.subtle.sign("HMAC", key, Buffer.from("é")),
    ];
    return [
      made.map((bytes) => Buffer.from(bytes).toString("hex")),
      ["md5", "sha256", "sha512"].map((name) => [
        createHash(name).update("é").digest("hex"),
        createHmac(name, "k").update("é").digest("base64url"),
      ]),
      String(gunzipSync(Buffer.concat([gzipSync("one "), gzipSync("two")]))),
      await Promise.all(
        [gzipSync("one").fill(0, 15, 19), gzipSync("one").subarray(0, 13)]
          .map(async (broken) => gunzipSync(broken))
          .map((read) => read.catch((error) => error.message)),
      ),
    ];
  },
  async requests() {
    const form = new FormData();
    form.append("a", "é\n");
    form.append("b", new Blob(["x"], { type: "text/plain" }), "b.txt");
    const multipart = await echo({ method: "POST", body: form });
    const [moved, manual, head] = [
      await desk("/moved#a"),
      await desk("/moved", { redirect: "manual" }),
      await desk("/echo", { method: "HEAD" }),
    ];
    let streamed = "";
    for await (const piece of (await desk("/packed")).body!.pipeThrough(new TextDecoderStream())) streamed += piece;
    return [
      await echo({ method: "PUT", body: "é", headers: { "X-Mine": " é " } }, "/echo?q=a b"),
      await echo({ method: "POST", body: new URLSearchParams({ a: "1 2" }) }),
      await echo({ method: "POST", body: "lost" }, "/moved"),
      (await echo({ method: "POST", body: new Uint8Array(3_000_000).fill(97) })).body.length,
      multipart.body.replaceAll(multipart["content-type"].split("=")[1], "").trimEnd(),
      [moved.redirected, moved.url, await moved.clone().text(), await moved.text(), await thrown(() => moved.text())],
      [manual.status, manual.statusText, manual.headers.getSetCookie(), await head.text(), streamed.length],
      (await Promise.all([1, 2, 3].map(() => echo({}, "/together")))).sort(),
      await thrown(() => desk("/silent", { signal: AbortSignal.timeout(50) })),
      await thrown(() => desk("/echo", { signal: AbortSignal.abort() })),
      await thrown(async () => (await desk("/cut")).text()),
      await thrown(() => desk("/echo", { headers: { a: "b\nc" } })),
    ];
  },
  async files() {
    const at = (name: string) => `${process.env.DESK_REPORTS}/work/${name}`;
    fs.mkdirSync(at("a/b"), { recursive: true });
    await fsp.writeFile(at("a/é.txt"), "\ufeffone\r\n");
    await fsp.appendFile(at("a/é.txt"), "x".repeat(10_000));
    fs.writeFileSync(at("large"), Buffer.alloc(3_000_000, "abc"));
    const upper = new Transform({ transform: (piece, _, done) => done(null, String(piece).toUpperCase()) });
    await pipeline(
      fs.createReadStream(at("large"), { start: 1, end: 200_000 }),
      upper,
      fs.createWriteStream(at("upper")),
    );
    await fsp.copyFile(at("large"), at("copy"));
    await fsp.rename(at("copy"), at("a/b/moved"));
    const failures = [
      () => fs.readFileSync(at("none")),
      () => fs.readFileSync(at("a")),
      () => fs.mkdirSync(at("a")),
      () => fs.writeFileSync(at("large"), "", { flag: "wx" }),
      () => fsp.rmdir(at("a")),
      () => fs.readdirSync(at("large")),
    ];
    const seen = [
      await promisify(fs.readFile)(at("a/é.txt"), "utf8"),
      ["upper", "a/b/moved"].map((name) =>
        createHash("md5")
          .update(fs.readFileSync(at(name)))
          .digest("hex"),
      ),
      fs.readdirSync(at(""), { recursive: true }).sort(),
      (await fsp.readdir(at("a"), { withFileTypes: true })).map((entry) => [entry.name, entry.isDirectory()]),
      [
        fs.statSync(at("large")).size,
        Math.abs(Date.now() - fs.statSync(at("large")).mtimeMs) < 600_000,
        fs.existsSync(at("none")),
      ],
      fs.realpathSync(at("a/../large")).endsWith("/work/large"),
      await Promise.all(failures.map(thrown)),
    ];
    await fsp.rm(at(""), { recursive: true });
    return [seen, fs.existsSync(at(""))];
  },
  dates: () =>
    many(1500, () => {
      const timeZone = pick(
        "UTC",
        "Europe/Paris",
        "America/New_York",
        "Asia/Kolkata",
        "Australia/Lord_Howe",
        "america/st_johns",
        "Pacific/Chatham",
      );
      const style = () => pick(undefined, "short", "medium", "long", "full");
      const fields = () => ({
        ...pick(
          {},
          {
            weekday: pick(undefined, "short", "long"),
            year: width(),
            month: pick(width(), "short", "long"),
            day: width(),
          },
        ),
        ...pick(
          {},
          { hour: width(), minute: width(), second: width() },
          { hour: "2-digit", minute: "2-digit", second: "2-digit", fractionalSecondDigits: 2 },
        ),
        timeZoneName: pick(undefined, undefined, "short", "long", "shortOffset", "longOffset"),
      });
      const clock = pick<object>({}, {}, { hour12: false }, { hour12: true }, { hourCycle: "h23" });
      const options: any = {
        timeZone,
        ...clock,
        ...pick<object>(fields(), fields(), { dateStyle: style(), timeStyle: style() }),
      };
      const [date, tag] = [new Date(Date.UTC(1995, 0) + Math.floor(random() * 1.5e12)), locale()];
      const text = pick(0, 1) ? date.toLocaleString(tag, options) : new Intl.DateTimeFormat(tag, options).format(date);
      return `${tag} ${JSON.stringify(options)} ${text}`;
    }),
  edgesOfTime() {
    const parts = {
      era: "short",
      year: "numeric",
      month: "2-digit",
      day: "2-digit",
      hour: "2-digit",
      minute: "2-digit",
      second: "2-digit",
      hour12: false,
    } as const;
    const moments = [
      "2024-03-31T00:59:59.999Z",
      "2024-03-31T01:00Z",
      "2024-10-27T01:00Z",
      "2300-07-01",
      "1900-01-01",
      "-000044-03-15",
      "0099-01-01",
    ];
    return [
      moments.map((moment) =>
        new Intl.DateTimeFormat("en-US", { ...parts, timeZone: "Europe/Paris" }).formatToParts(new Date(moment)),
      ),
      [
        new Date(0).toLocaleDateString(),
        new Date(0).toLocaleTimeString("de-DE"),
        new Date(NaN).toLocaleString(),
        Intl.DateTimeFormat().resolvedOptions().timeZone,
      ],
    ];
  },
  numbers: () =>
    many(1500, () => {
      const value = pick<number | bigint>(
        pick(0, -0, NaN, -Infinity, 1.005, 2.5, 999.9996, 1e21, 1e-7),
        (random() - 0.5) * 10 ** pick(-2, 1, 4, 5, 12),
        2n ** 70n,
      );
      const options: any = {
        ...pick<object>(
          {},
          { style: "percent" },
          {
            style: "currency",
            currency: pick("USD", "eur", "JPY", "KWD", "CHF"),
            currencyDisplay: pick("symbol", "code"),
          },
        ),
        ...pick<object>(
          {},
          {},
          { maximumFractionDigits: pick(0, 1, 5) },
          { minimumFractionDigits: 4 },
          { maximumSignificantDigits: 2 },
          { minimumSignificantDigits: 3 },
        ),
        ...pick<object>(
          {},
          {},
          { useGrouping: pick(true, false) },
          { signDisplay: pick("always", "exceptZero", "never") },
          { minimumIntegerDigits: 5 },
        ),
      };
      const tag = locale();
      return `${tag} ${value} ${JSON.stringify(options)} ${value.toLocaleString(tag, options)}`;
    }),
  alphabet: () => [
    ...many(4000, () => {
      const word = () =>
        Array.from({ length: pick(0, 1, 2, 2, 3) }, () =>
          pick(...pick("aAáÁàäÄ", "oOøØöŁlz", "0129 -_.", "иЙйЯωΩ中文あアが😀")),
        );
      const [left, right, options] = [
        word().join(""),
        word().join(""),
        { numeric: pick(true, false), sensitivity: pick(undefined, "base", "accent") } as const,
      ];
      return `${left} ${right} ${JSON.stringify(options)} ${left.localeCompare(right, undefined, options)}`;
    }),
    ["Straße", "Strauch", "strand", "Œuvre", "Ofen", "Odem", "e\u0301", "f", "❤️"].sort(
      new Intl.Collator("de").compare,
    ),
  ],
};
