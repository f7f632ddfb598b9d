// Verifying a delivery by its Standard Webhooks headers.

import { Buffer } from "node:buffer";
import { createHmac, timingSafeEqual } from "node:crypto";

import { VerificationError } from "./errors.js";
import { parse } from "./json.js";
import type { Event } from "./models.js";

const TOLERANCE_SECONDS = 300;

/** A `whsec_` secret, or the bytes of a `secret_text`. */
export type Secret = string | Uint8Array;

export type RawBody = Uint8Array | ArrayBuffer | string;

/** Those of a `Request`, or of Node's `IncomingMessage`. */
export type RequestHeaders = Iterable<[string, string]> | Record<string, string | string[] | undefined>;

export interface VerifyOptions {
  /** In Unix seconds. By default the clock's. */
  now?: number;
}

/** An event as a webhook is sent it. */
export type DeliveredEvent = Event & { sequence: number; test: boolean };

/**
 * Returns the events of a genuine `full` or `thin` delivery: one, or all those of a batch.
 *
 * Give the raw body, and during a rotation all your secrets.
 */
export function verify(
  body: RawBody,
  headers: RequestHeaders,
  secrets: Secret | readonly Secret[],
  options: VerifyOptions = {},
): DeliveredEvent[] {
  const id = verifySignature(body, headers, secrets, options);
  const content = parse(new TextDecoder().decode(bytes(body))) as (DeliveredEvent & { events?: unknown }) | undefined;
  // The id tells a batch, because the signature covers it and not `webhook-batch-size`.
  if (id.startsWith("batch_") && Array.isArray(content?.events)) return content.events;
  if (content?.id === id && "sequence" in content) return [content];
  throw new TypeError("body: is genuine, but neither `full` nor `thin`; use verifySignature");
}

/** As `verify`, for a body of any form. Returns the `webhook-id`. */
export function verifySignature(
  body: RawBody,
  headers: RequestHeaders,
  secrets: Secret | readonly Secret[],
  { now = Date.now() / 1000 }: VerifyOptions = {},
): string {
  const keys = [secrets].flat().map(key);
  if (keys.length === 0) throw new TypeError("secrets: give at least one");
  const content = bytes(body);
  const given = Symbol.iterator in headers ? [...headers] : Object.entries(headers);
  const header = (wanted: string): string => {
    const value = [given.find(([name]) => name.toLowerCase() === wanted)?.[1]].flat().join(" ");
    if (!value) throw new VerificationError(`${wanted}: the header is missing`);
    return value;
  };
  const id = header("webhook-id");
  const timestamp = header("webhook-timestamp");
  const signatures = header("webhook-signature").split(" ").map(bytes);
  // Dots part what is signed, so such an id could hold the true timestamp and some of the body.
  if (id.includes(".")) throw new VerificationError("webhook-id: must not hold a dot");
  if (!/^\d{1,15}$/.test(timestamp)) throw new VerificationError("webhook-timestamp: is not a time in Unix seconds");
  if (!(Math.abs(now - Number(timestamp)) <= TOLERANCE_SECONDS)) {
    throw new VerificationError(`webhook-timestamp: is over ${TOLERANCE_SECONDS} seconds from now`);
  }

  for (const key of keys) {
    const digest = createHmac("sha256", key).update(`${id}.${timestamp}.`).update(content).digest("base64");
    const expected = bytes(`v1,${digest}`);
    if (signatures.some((each) => each.length === expected.length && timingSafeEqual(each, expected))) return id;
  }
  throw new VerificationError("webhook-signature: matches no secret; is the body the raw bytes?");
}

function key(secret: Secret): Uint8Array {
  if (ArrayBuffer.isView(secret) && secret.length > 0) return secret;
  // Other text is refused: a public key or a placeholder would be a key that anyone knows.
  const match = typeof secret === "string" && /^whsec_([\w+/-]{22,})=*$/.exec(secret.trim());
  if (match) return Buffer.from(match[1], "base64");
  throw new TypeError("secrets: each must be `whsec_` and base64, or the bytes of a `secret_text`");
}

function bytes(body: RawBody): Uint8Array {
  if (typeof body === "string") return Buffer.from(body);
  if (ArrayBuffer.isView(body)) return body;
  if (body instanceof ArrayBuffer) return new Uint8Array(body);
  throw new TypeError("body: must be the raw bytes of the request, not parsed JSON");
}
