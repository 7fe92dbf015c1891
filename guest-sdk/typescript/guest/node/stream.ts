/** `node:stream`. */

import Stream from "readable-stream";

export { Stream, Stream as default };
export const { Duplex, finished, PassThrough, pipeline, promises, Readable, Transform, Writable } = Stream;
