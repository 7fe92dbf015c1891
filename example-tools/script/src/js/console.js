// The methods of `console` that few scripts use.
// oxlint-disable-next-line no-unused-expressions
() => {
  const [counts, starts] = [new Map(), new Map()];
  const print = (...values) => console.log(...values);
  const elapsed = (label = "default") => print(`${label}: ${(performance.now() - starts.get(label)).toFixed(1)}ms`);
  return {
    assert: (holds, ...values) => (holds ? undefined : print("Assertion failed:", ...values)),
    count: (label = "default") => print(`${label}: ${counts.set(label, (counts.get(label) ?? 0) + 1).get(label)}`),
    group: print,
    groupCollapsed: print,
    groupEnd() {},
    time: (label = "default") => void starts.set(label, performance.now()),
    timeEnd: elapsed,
    timeLog: elapsed,
    trace: print,
  };
};
