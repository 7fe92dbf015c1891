/** Keeps the time, random numbers and settings of the build out of the snapshot, where every call would share them. */

export const phase = {
  /** The snapshot sets up the platform, and then tries the project's modules. */
  now: "platform" as "platform" | "project" | "call",
  touchedOutside: false,
};

/** Comes before anything whose result may differ between calls. A module that does such a thing runs in each call instead. */
export function touchOutside(): void {
  if (phase.now !== "project") return;
  phase.touchedOutside = true;
  throw new Error("this must wait for a call");
}
