/** Why a tool could not do its job, written for the model. */
export class ToolError extends Error {
  /** What the model should do next. */
  suggestion: string | undefined;
  /** The same call may succeed later, and is safe to repeat. */
  retryable: boolean;
  /** For an error that came from the host, its kind, such as `denied` or `unavailable`. */
  kind: string | undefined;

  constructor(message: string, options: { suggestion?: string; retryable?: boolean; cause?: unknown } = {}) {
    super(message, options);
    this.name = "ToolError";
    this.suggestion = options.suggestion;
    this.retryable = options.retryable ?? false;
  }
}
