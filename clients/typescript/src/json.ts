// JSON in which an integer past 2^53 is a `bigint`. Before Node 22, a reviver sees only the rounded number and a
// replacer cannot write bare digits. So such an integer passes through as a string, behind a mark that no data can guess.

import { randomUUID } from "node:crypto";

// A pattern for a whole string would overflow the stack on one with many escapes.
const ESCAPE_QUOTE_OR_NUMBER = /\\.|"|-?\d[\d.eE+-]*/g;

/** Gives `undefined` for what is not JSON, since the platform's error would quote the text. */
export function parse(text: string): unknown {
  try {
    const value: unknown = JSON.parse(text);
    return /\d{16}/.test(text) ? parseWithBigints(text) : value;
  } catch {
    return undefined;
  }
}

function parseWithBigints(json: string): unknown {
  const mark = randomUUID();
  let isInString = false;
  const marked = json.replace(ESCAPE_QUOTE_OR_NUMBER, (token) => {
    if (token === '"') isInString = !isInString;
    const isBig = !isInString && /^-?\d+$/.test(token) && !Number.isSafeInteger(Number(token));
    return isBig ? `"${mark}${token}"` : token;
  });
  if (marked.length === json.length) return JSON.parse(json);
  return JSON.parse(marked, (_, value: unknown) =>
    typeof value === "string" && value.startsWith(mark) ? BigInt(value.slice(mark.length)) : value,
  );
}

export function stringify(body: unknown): string {
  const mark = randomUUID();
  const marked = JSON.stringify(body, (_, value: unknown) => {
    // It would be sent as null.
    if (typeof value === "number" && !Number.isFinite(value)) throw new TypeError("body: JSON has no NaN or Infinity");
    return typeof value === "bigint" ? `${mark}${value}` : value;
  });
  return marked.includes(mark) ? marked.replace(new RegExp(`"${mark}(-?\\d+)"`, "g"), "$1") : marked;
}
