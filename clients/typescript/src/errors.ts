// What the client throws. It adds no key, secret or body to what the server says.

import type { BulkResult, Problem, ProblemCode } from "./models.js";

/** The base of all errors here. */
export class HookstepError extends Error {
  override name = "HookstepError";
}

/** A call failed, after any retries. */
export class CallError extends HookstepError {
  override name = "CallError";
  /** The key that a POST had. Repeat the call with it, and it takes effect at most once. */
  idempotencyKey?: string;
}

/** The server refused the call. Branch on `code`, and show `detail` to a person. */
export class ApiError extends CallError {
  override name = "ApiError";

  constructor(
    readonly status: number,
    /** `unexpected_reply` if the reply is not Hookstep's, such as a proxy's error page. */
    readonly code: ProblemCode | "unexpected_reply",
    readonly title: string,
    readonly detail: string,
    readonly retryAfterSeconds?: number,
  ) {
    super(`${status} ${code}: ${detail}`);
  }
}

/** The connection failed or timed out. */
export class NoReplyError extends CallError {
  override name = "NoReplyError";

  constructor(
    cause: string,
    readonly mayHaveArrived: boolean,
  ) {
    super(`no reply from the server: ${cause}`);
  }
}

/** Some events of a bulk were refused. The others are stored. */
export class BulkError extends CallError {
  override name = "BulkError";
  /** The problems, by the index of their event. */
  readonly refused: Map<number, Problem>;

  constructor(
    /** For each event, its receipt or its `error`. */
    readonly results: BulkResult[],
  ) {
    const refused = new Map(results.flatMap((each, index) => ("error" in each ? [[index, each.error] as const] : [])));
    super(`${refused.size} of ${results.length} events were refused`);
    this.refused = refused;
  }
}

/** A list has ended, and lacked rows that the server cannot read. */
export class DamagedError extends HookstepError {
  override name = "DamagedError";

  constructor(readonly rows: string[]) {
    super(`the list lacks damaged rows: ${rows.join(", ")}`);
  }
}

/** A delivery is not genuine, or not fresh. Answer it with 400. */
export class VerificationError extends HookstepError {
  override name = "VerificationError";
}
