// The component's imports, and packages that come without types.
declare module "wasi:*";
declare module "toolcell:*";
declare module "buffer/index.js";
declare module "util/util.js";
declare module "events/events.js";
declare module "assert/build/assert.js";
declare module "string_decoder/lib/string_decoder.js";
declare module "readable-stream";
declare module "core-js/*";
declare module "pako";
