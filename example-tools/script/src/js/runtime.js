// The globals of a script, and its event loop. Every call compiles this file, so what few scripts use is in the others.
// oxlint-disable-next-line no-unused-expressions
(host, javascript) => {
  const MAX_LOG_CHARS = 64 << 10;
  const MAX_WAITING = 10_000;
  const { parse, stringify, rawJSON } = JSON;
  const parts = {};
  const load = (name) => (parts[name] ??= host.evaluate(name, host.source(name))(host));

  const waiting = new Set();
  const running = new Map();
  const timers = new Map();
  const unhandled = new Map();
  let [log, droppedLines, lastTimer] = ["", 0, 0];
  let hasStarted, returned, failure;

  const fail = (error) => void (failure ??= { error });

  function print(...values) {
    if (log.length >= MAX_LOG_CHARS) droppedLines++;
    else log += `${load("format").line(values)}\n`;
  }

  // JSON.stringify would make `{}` or `null` of several of these, and say nothing.
  function toJsonValue(_, value) {
    switch (typeof value) {
      case "string":
        return value.toWellFormed();
      case "number":
        return Number.isFinite(value) ? value : String(value);
      case "bigint":
        return rawJSON(String(value));
      case "function":
        throw new TypeError("A function is not a value that JSON can hold. Call it.");
      case "object":
        return value === null || Array.isArray(value) || value.constructor === Object
          ? value
          : load("format").plain(value);
    }
    return value;
  }

  const exactInteger = (_, value, { source }) =>
    typeof value === "number" && !Number.isSafeInteger(value) && /^-?\d+$/.test(source) ? BigInt(source) : value;

  // Without this, a missing `await` would give `undefined` or "[object Promise]", and no error.
  const notAwaited = new Proxy(Object.create(Promise.prototype), {
    get(target, name) {
      if (name in target || (typeof name === "symbol" && name !== Symbol.toPrimitive)) return target[name];
      throw new TypeError("A tool's call gives a promise. Await it.");
    },
  });

  const call =
    (tool) =>
    (args = {}, ...others) => {
      // `list.map(tools.NAME)` passes an index and the list as well.
      if (others.length && !Array.isArray(others[1])) throw new TypeError(`tools.${tool} takes one object.`);
      if (waiting.size >= MAX_WAITING) throw new RangeError(`${MAX_WAITING} calls wait to start. Await some first.`);
      const { promise, resolve, reject } = Promise.withResolvers();
      // The error is made now, while the script's line is on the stack.
      waiting.add({ tool, json: stringify(args, toJsonValue), error: new Error(), resolve, reject });
      return Object.setPrototypeOf(promise, notAwaited);
    };

  function settle({ id, json, hasLongNumber, text, hasOtherContent, kind, retryable }) {
    const { tool, json: args, error, resolve, reject } = running.get(id);
    running.delete(id);
    if (kind) return reject(Object.assign(error, { name: "ToolError", message: text, kind, tool, retryable }));
    if (hasOtherContent)
      print(`[${tool} also gave an image, a sound or a resource. Call it outside a script for that.]`);
    const value = json === undefined ? text : parse(json, hasLongNumber ? exactInteger : undefined);
    if (parts.notes || value?.truncated === true || (typeof value === "string" && value.endsWith(".]"))) {
      load("notes").add(tool, args, value);
    }
    resolve(value);
  }

  function end() {
    if (unhandled.size) fail(unhandled.values().next().value);
    if (!returned) fail(new Error("The script waits for a promise that nothing will settle."));
    if (log.length > MAX_LOG_CHARS || droppedLines) {
      log = `${log.slice(0, MAX_LOG_CHARS)}\n[The log was cut here, and ${droppedLines} more lines were dropped.]\n`;
    }
    if (timers.size && !failure) log += `[${timers.size} of the script's timers had not fired when it ended.]\n`;
    log += parts.notes?.unheeded() ?? "";
    log = log.slice(0, -1).toWellFormed();
    if (failure) return { ...load("format").failure(failure.error), log };
    return { json: returned.json, log };
  }

  // Runs whenever no promise job is left, and gives the ending once there is one.
  function step(thrown) {
    if (thrown !== undefined) fail(thrown);
    try {
      if (!hasStarted) {
        hasStarted = true;
        host
          .evaluate("script", `(async () => {${javascript}\n})`)()
          .then((value) => (returned = { json: stringify(value, toJsonValue) }))
          .catch(fail);
        return;
      }
      if (failure) return end();
      for (const next of waiting) {
        const id = host.start(next.tool, next.json);
        if (id === undefined) break;
        waiting.delete(next);
        running.set(id, next);
      }
      // Calls that were not awaited still run to their end.
      if (!running.size && !waiting.size && (returned || !timers.size)) return end();

      let first;
      for (const timer of timers.values()) if (!first || timer.due < first.due) first = timer;
      const ended = host.next(first && Math.max(0, first.due - performance.now()));
      if (ended) settle(ended);
      else if (timers.delete(first.id)) first.callback(...first.args);
    } catch (error) {
      fail(error);
    }
  }

  const isTool = (name) => host.tools().includes(name);
  const tools = new Proxy(
    {},
    {
      // An unknown name is left to the host, which says what the nearest is.
      get: (_, name) => (typeof name === "symbol" || name === "then" || name === "toJSON" ? undefined : call(name)),
      has: (_, name) => isTool(name),
      ownKeys: () => host.tools(),
      getOwnPropertyDescriptor: () => ({ enumerable: true, configurable: true }),
    },
  );

  Object.assign(globalThis, {
    tools,
    console: new Proxy(
      { log: print, info: print, debug: print, warn: print, error: print, dir: print, table: print },
      { get: (usual, name) => usual[name] ?? load("console")[name] },
    ),
    setTimeout(callback, ms, ...args) {
      timers.set(++lastTimer, { id: lastTimer, due: performance.now() + (Number(ms) || 0), callback, args });
      return lastTimer;
    },
    clearTimeout: (id) => void timers.delete(id),
  });
  for (const [name, part] of [
    ["URL", "url"],
    ["URLSearchParams", "url"],
    ["TextEncoder", "encoding"],
    ["TextDecoder", "encoding"],
  ]) {
    Object.defineProperty(globalThis, name, { get: () => load(part)[name], configurable: true });
  }

  // QuickJS has these, but they ignore the locale and the options.
  String.prototype.localeCompare = function (...args) {
    return load("collation")(String(this), ...args);
  };
  const lacksLocales = () => {
    throw new TypeError("There are no locales. Use toFixed, toISOString or the like.");
  };
  Number.prototype.toLocaleString = BigInt.prototype.toLocaleString = lacksLocales;
  Date.prototype.toLocaleString = Date.prototype.toLocaleDateString = Date.prototype.toLocaleTimeString = lacksLocales;

  return {
    step,
    track: (promise, reason, isHandled) =>
      void (isHandled ? unhandled.delete(promise) : unhandled.set(promise, reason)),
  };
};
