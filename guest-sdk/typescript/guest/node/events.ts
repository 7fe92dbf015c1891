/** `node:events`. */

import EventEmitter from "events/events.js";

export { EventEmitter, EventEmitter as default };
export const { once } = EventEmitter;
