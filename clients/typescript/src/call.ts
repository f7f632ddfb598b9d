// A call, as the generated methods describe it, and the server that it goes to.

import { Buffer } from "node:buffer";
import { randomUUID } from "node:crypto";

import { stringify } from "./json.js";

export interface CallOptions {
  /** Ends the call, its retries or its iteration, which then throws the signal's reason. */
  signal?: AbortSignal;
}

type Value = string | number | boolean | undefined;

/** `query` and `headers` name all that the operation takes, with `undefined` for what is not given. */
export interface Call {
  method: string;
  path: string;
  body?: unknown;
  segments?: Record<string, Value>;
  query?: Record<string, Value | Value[]>;
  headers?: Record<string, Value>;
  options: CallOptions;
}

export interface Prepared {
  url: URL;
  method: string;
  headers: Record<string, string>;
  body?: string;
}

export class Server {
  readonly #url: string;
  readonly #key: string;
  readonly #org: Record<string, Value>;

  constructor(url: string, key: string, orgSlug: Value, orgId: Value) {
    // Both are checked here, because `fetch` would quote a password or a bad header in its error.
    if (!/^https?:\/\/[^/@?#\s]+(\/[^?#\s]*)?$/.test(url)) {
      throw new TypeError("url: must be like https://host/prefix, with no password or query");
    }
    if (typeof key !== "string" || !/^[ -~]+$/.test(key.trim())) {
      throw new TypeError("key: must be an API key, which is printable ASCII");
    }
    this.#url = url.replace(/\/+$/, "");
    this.#key = key.trim();
    this.#org = { "X-Org-Slug": orgSlug, "X-Org-Id": orgId };
  }

  /** Do this once for a call, so that every try has the same key and the same bytes. */
  prepare(call: Call): Prepared {
    refuseUnknown(Object.keys(call.options).filter((name) => name !== "signal"));
    const url = new URL(this.#url + call.path.replace(/\{(\w+)\}/g, (_, name) => segment(name, call.segments?.[name])));
    for (const [name, values] of Object.entries(call.query ?? {})) {
      for (const value of [values].flat()) if (value != null) url.searchParams.append(name, String(value));
    }

    const headers: Record<string, Value> = { ...call.headers, Authorization: `Bearer ${this.#key}` };
    if (Object.keys(this.#org).every((name) => name in headers && headers[name] == null)) {
      Object.assign(headers, this.#org);
    }
    if ("Idempotency-Key" in headers) headers["Idempotency-Key"] ??= randomUUID();
    const body = call.body === undefined ? undefined : stringify(call.body);
    if (body) headers["Content-Type"] = "application/json";
    const given = Object.entries(headers).filter(([, value]) => value != null);
    return { url, method: call.method, body, headers: Object.fromEntries(given.map(header)) };
  }
}

/** Without the compiler, a misspelt `orgSlug` or `idempotencyKey` would be dropped in silence. */
export function refuseUnknown(options: string[]): void {
  if (options.length > 0) throw new TypeError(`${options.join(", ")}: there is no such option`);
}

/** `fetch` sends each character as one byte, and the server reads UTF-8. */
export function asBytes(headers: Record<string, string>): [string, string][] {
  return Object.entries(headers).map(([name, value]) => [name, Buffer.from(value).toString("latin1")]);
}

function segment(name: string, value: Value): string {
  const text = String(value ?? "");
  // No escape keeps these from leading to another route.
  if (["", ".", ".."].includes(text)) throw new TypeError(`${name}: must not be empty, \`.\` or \`..\``);
  return encodeURIComponent(text);
}

function header([name, value]: [string, Value]): [string, string] {
  const text = String(value).trim();
  if (/\p{Cc}/u.test(text)) throw new TypeError(`${name}: must not hold a control character`);
  return [name, text];
}
