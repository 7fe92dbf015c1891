/** `node:process`. */

import { process } from "../process.js";

export default process;
export const { argv, cwd, env, hrtime, nextTick, platform, stderr, stdout } = process;
