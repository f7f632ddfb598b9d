// Reading a reply into its result, or into the error that it stands for.

import { ApiError, BulkError, NoReplyError } from "./errors.js";
import { parse } from "./json.js";
import type { BulkResults, Problem, ProblemCode } from "./models.js";

const BEFORE_SENDING = ["ECONNREFUSED", "ENOTFOUND", "EAI_AGAIN", "UND_ERR_CONNECT_TIMEOUT"];

export function read({ ok, status, statusText, headers }: Response, text: string): unknown {
  if (status === 204) return undefined;
  if (ok && headers.get("Content-Type")?.startsWith("text/plain")) return text;
  const body = parse(text) as Partial<Problem & BulkResults> | null | undefined;
  if (ok && body && typeof body === "object") return body;
  if (status === 422 && Array.isArray(body?.data)) throw new BulkError(body.data);
  const wait = retryAfterSeconds(headers.get("Retry-After") ?? "");
  if (body?.code && typeof body.title === "string" && typeof body.detail === "string") {
    throw new ApiError(status, body.code as ProblemCode, body.title, body.detail, wait);
  }
  const detail = "the reply is not Hookstep's; check the URL, and any proxy on the way";
  throw new ApiError(status, "unexpected_reply", statusText, detail, wait);
}

/** Only the name of the fault is kept, since the platform's error may hold part of the reply. */
export function noReply(error: unknown): NoReplyError {
  const { cause, name } = Object(error) as { cause?: { code?: string; message?: string }; name?: string };
  const fault = cause?.code ?? cause?.message ?? name ?? "unknown";
  return new NoReplyError(fault, !BEFORE_SENDING.includes(fault));
}

function retryAfterSeconds(value: string): number | undefined {
  if (/^\d+$/.test(value)) return Number(value);
  const date = value.endsWith("GMT") ? Date.parse(value) : NaN;
  return Number.isNaN(date) ? undefined : Math.max(0, (date - Date.now()) / 1000);
}
