// The client: it sends the calls that the generated methods describe, and does their waiting.

import { setTimeout as sleep } from "node:timers/promises";

import { asBytes, type Call, type Prepared, refuseUnknown, Server } from "./call.js";
import { CallError, DamagedError } from "./errors.js";
import type { FeedPage } from "./models.js";
import { Operations } from "./operations.js";
import { noReply, read } from "./reply.js";
import { Retries } from "./retries.js";

const FEED_WAIT_SECONDS = 25;

type Page<T> = Omit<FeedPage, "data"> & { data: T[] };

export interface HookstepOptions {
  /** The organisation of calls that name none. Or give `orgId`. */
  orgSlug?: string;
  orgId?: number | string;
  /** How often a failed call is tried again; 5 by default. */
  retries?: number;
  /** How long a try may take, beyond any `wait`; 30 by default. */
  timeoutSeconds?: number;
  /** Gets each error that is retried, and the seconds until the next try. */
  onRetry?: (error: CallError, seconds: number) => void;
  /** Your own `fetch`, such as for a proxy or a private CA. */
  fetch?: (url: URL, init: RequestInit) => Promise<Response>;
}

export class Hookstep extends Operations {
  readonly #server: Server;
  readonly #retries: number;
  readonly #timeoutSeconds: number;
  readonly #onRetry: HookstepOptions["onRetry"];
  readonly #fetch: HookstepOptions["fetch"];

  /** `url` is the server's address, with any path prefix. `key` is an API key. */
  constructor(url: string, key: string, options: HookstepOptions = {}) {
    super();
    const { orgSlug, orgId, retries = 5, timeoutSeconds = 30, onRetry, fetch, ...unknown } = options;
    refuseUnknown(Object.keys(unknown));
    this.#server = new Server(url, key, orgSlug, orgId);
    this.#retries = retries;
    this.#timeoutSeconds = timeoutSeconds;
    this.#onRetry = onRetry;
    this.#fetch = fetch;
  }

  protected async call<T>(call: Call, isEndless = false): Promise<T> {
    const { signal } = call.options;
    const request = this.#server.prepare(call);
    // A health check is asked how things are now.
    const allowed = call.path.startsWith("/v1/") ? this.#retries : 0;
    const retries = new Retries(request, isEndless ? Infinity : allowed);
    const timeoutSeconds = this.#timeoutSeconds + Number(call.query?.wait ?? 0);
    for (;;) {
      signal?.throwIfAborted();
      try {
        return read(...(await this.#send(request, timeoutSeconds, signal))) as T;
      } catch (error) {
        if (!(error instanceof CallError)) throw error;
        const seconds = retries.waitAfter(error);
        this.#onRetry?.(error, seconds);
        await sleep(Math.ceil(seconds * 1000), undefined, { signal }).catch(() => signal?.throwIfAborted());
      }
    }
  }

  async #send(request: Prepared, timeoutSeconds: number, signal?: AbortSignal): Promise<[Response, string]> {
    const controller = new AbortController();
    const abort = () => controller.abort(new DOMException("no reply in time", "TimeoutError"));
    // A longer timer would overflow, and fire at once.
    const timer = setTimeout(abort, Math.min(timeoutSeconds * 1000, 2 ** 31 - 1));
    signal?.addEventListener("abort", abort);
    try {
      const response = await (this.#fetch ?? fetch)(request.url, {
        method: request.method,
        headers: asBytes(request.headers),
        body: request.body,
        redirect: "manual",
        signal: controller.signal,
      });
      return [response, await response.text()];
    } catch (error) {
      signal?.throwIfAborted();
      throw noReply(error);
    } finally {
      clearTimeout(timer);
      signal?.removeEventListener("abort", abort);
    }
  }

  protected async *iterate<T>(call: Call): AsyncGenerator<T, void> {
    const damaged: string[] = [];
    for (;;) {
      const page: Page<T> = await this.call(call);
      damaged.push(...(page.damaged ?? []));
      yield* page.data;
      if (!page.has_more) break;
      call = after(page, call);
    }
    if (damaged.length > 0) throw new DamagedError(damaged);
  }

  protected async *follow<T>(call: Call): AsyncGenerator<T, void> {
    // The first page has only the usual retries, so that a wrong address is soon reported.
    let page: FeedPage = await this.call(call);
    for (;;) {
      call = after(page, call, { wait: FEED_WAIT_SECONDS });
      yield page as T;
      page = await this.call(call, true);
    }
  }
}

function after(page: Page<unknown>, call: Call, query: Call["query"] = {}): Call {
  return { ...call, query: { ...call.query, ...query, cursor: page.next_cursor ?? undefined } };
}
