export type ErrorCode =
  // Declaring classes
  | "bad-decorator"
  | "bad-option"
  | "constructor-failed"
  | "duplicate-package"
  | "needs-type"
  | "reserved-name"
  | "unlisted-class"
  | "unplaced-class"
  // Using objects
  | "already-spawned"
  | "callback-failed"
  | "create-refused"
  | "diverged"
  | "mispredicted"
  | "no-owner"
  | "no-view"
  | "not-spawned"
  | "not-writable"
  | "other-world"
  | "parent-cycle"
  | "peer-gone"
  | "replaced-value"
  | "unknown-field"
  | "value-not-kept"
  | "write-lost"
  | "writes-dropped"
  | "wrong-side"
  // Messages and calls
  | "already-handled"
  | "call-failed"
  | "no-handler"
  | "not-connected"
  | "not-owner"
  | "object-gone"
  | "refused"
  | "timeout"
  | "too-many-calls"
  | "unknown-message"
  // Values
  | "bad-position"
  | "cyclic-value"
  | "extra-member"
  | "out-of-range"
  | "too-deep"
  | "too-long"
  | "too-many-items"
  | "unspawned-reference"
  | "wrong-type"
  // Saving
  | "bad-save"
  | "needs-migration"
  | "not-saveable"
  | "outcome-unknown"
  | "restarted"
  | "save-in-use"
  | "save-taken"
  | "storage-unavailable"
  | "unknown-saved-field"
  // Rooms and services
  | "redirect"
  | "room-full"
  | "room-gone"
  | "room-locked"
  | "store-unavailable"
  | "too-many-rooms"
  | "unknown-room-type"
  | "unreachable"
  // Connections
  | "closed"
  | "connect-failed"
  | "filter-failed"
  | "filter-mismatch"
  | "forgotten"
  | "held-back"
  | "kicked"
  | "link-lost"
  | "listen-failed"
  | "login-refused"
  | "login-timeout"
  | "login-too-large"
  | "message-too-large"
  | "outdated"
  | "protocol-error"
  | "queue-full"
  | "rate-exceeded"
  | "replaced"
  | "schema-mismatch"
  | "server-closed"
  | "server-full"
  | "silence"
  | "too-many-logins"
  | "unknown-value"
  | "version-mismatch"
  | "worker-crashed";

/** Everything that the library throws or reports. Branch on `code`: it is stable, and the message is for people. */
export class SyncError extends Error {
  override readonly name: string = "SyncError";

  constructor(
    readonly code: ErrorCode,
    message: string,
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
}

/** Throw it in a handler, a call or `authenticate` to say no. Unlike any other exception, its text reaches the caller. */
export class Refusal extends SyncError {
  override readonly name: string = "Refusal";

  constructor(reason: string) {
    super("refused", reason);
  }
}

export type Report = (error: SyncError) => void;

export function malformed(what: string): never {
  throw new SyncError("protocol-error", `Malformed data: ${what}`);
}

export function checkOption(valid: boolean, message: string): asserts valid {
  if (!valid) throw new SyncError("bad-option", message);
}

/** A misspelt option such as `audiance` would otherwise send a secret to everyone. */
export function checkKeys(where: string, options: object, known: string[]): void {
  checkOption(typeof options === "object" && options !== null, `${where} takes options as an object`);
  for (const key of Object.keys(options)) {
    checkOption(known.includes(key), `${where} has no option "${key}", only ${known.join(", ")}`);
  }
}

export function explain(cause: unknown): string {
  return cause instanceof Error ? cause.message : `a value of type ${typeof cause}`;
}

export function callbackFailed(what: string, cause: unknown): SyncError {
  return new SyncError("callback-failed", `${what} threw: ${explain(cause)}`, { cause });
}

/** Runs game code, so that neither its exception nor its rejected promise gets any further than `report`. */
export function guard<T>(report: Report, what: string, run: () => T): T | undefined {
  try {
    const result = run();
    if (result instanceof Promise) result.catch((cause) => report(callbackFailed(what, cause)));
    return result;
  } catch (cause) {
    report(callbackFailed(what, cause));
    return undefined;
  }
}
