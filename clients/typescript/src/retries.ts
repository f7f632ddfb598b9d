// Whether a failed call is tried again, and after how long. There is no I/O here.

import type { Prepared } from "./call.js";
import { ApiError, BulkError, type CallError, NoReplyError } from "./errors.js";

const FIRST_WAIT_SECONDS = 0.5;
const LONGEST_BACKOFF_SECONDS = 8;
const LONGEST_RETRY_AFTER_SECONDS = 60;
const LONGEST_RETRY_AFTER_WHEN_ENDLESS_SECONDS = 24 * 3600;

/** Those of one call. `allowed` may be infinite. */
export class Retries {
  readonly #key: string | undefined;
  readonly #isRepeatable: boolean;
  #left: number;
  #backoff = FIRST_WAIT_SECONDS;

  constructor(request: Prepared, allowed: number) {
    this.#key = request.headers["Idempotency-Key"];
    this.#isRepeatable = request.method === "GET" || this.#key !== undefined;
    this.#left = allowed;
  }

  /** Returns the seconds until the next try, or throws `error` if there is to be none. */
  waitAfter(error: CallError): number {
    error.idempotencyKey = this.#key;
    const asked = error instanceof ApiError ? (error.retryAfterSeconds ?? 0) : 0;
    const longest = this.#left === Infinity ? LONGEST_RETRY_AFTER_WHEN_ENDLESS_SECONDS : LONGEST_RETRY_AFTER_SECONDS;
    if (!(this.#left >= 1) || asked > longest || !this.#mayPass(error)) throw error;
    const seconds = Math.max(asked, (this.#backoff * (1 + Math.random())) / 2);
    this.#left -= 1;
    this.#backoff = Math.min(this.#backoff * 2, LONGEST_BACKOFF_SECONDS);
    return seconds;
  }

  /** A call that is not repeatable goes again only if it is known to have done nothing. */
  #mayPass(error: CallError): boolean {
    if (error instanceof NoReplyError) return this.#isRepeatable || !error.mayHaveArrived;
    if (error instanceof BulkError) {
      // In any other case the server remembers the reply, and a repeat would only get it.
      const statuses = error.results.map((result) => ("error" in result ? result.error.status : 202));
      return statuses.includes(503) || statuses.every((status) => status === 429);
    }
    if (!(error instanceof ApiError)) return false;
    // An earlier try is still under way.
    if (error.code === "conflict") return error.detail.startsWith("Idempotency-Key:");
    return [408, 429].includes(error.status) || (this.#isRepeatable && [502, 503, 504].includes(error.status));
  }
}
