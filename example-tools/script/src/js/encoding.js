// TextEncoder and TextDecoder, for UTF-8.
// oxlint-disable-next-line no-unused-expressions
(host) => ({
  TextEncoder: class {
    encoding = "utf-8";

    encode(text = "") {
      return Uint8Array.from(host.encodeUtf8(String(text).toWellFormed()));
    }
  },

  TextDecoder: class {
    encoding = "utf-8";

    constructor(label = "utf-8", { fatal = false, ignoreBOM = false } = {}) {
      if (!/^utf-?8$/i.test(label)) throw new RangeError("TextDecoder reads only UTF-8.");
      Object.assign(this, { fatal: Boolean(fatal), ignoreBOM });
    }

    decode(input = new ArrayBuffer(0), { stream } = {}) {
      if (stream) throw new TypeError("TextDecoder does not stream. Decode all the bytes at once.");
      const bytes = ArrayBuffer.isView(input)
        ? new Uint8Array(input.buffer, input.byteOffset, input.byteLength)
        : new Uint8Array(input);
      const text = host.decodeUtf8([...bytes], this.fatal);
      if (text === undefined) throw new TypeError("The bytes are not UTF-8.");
      return this.ignoreBOM ? text : text.replace(/^\ufeff/, "");
    }
  },
});
