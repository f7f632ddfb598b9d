// A webhook receiver that verifies each delivery, stores it once, and only then answers.
// Usage: WEBHOOK_SECRETS=whsec_... [PORT=3000] [DATABASE=events] node receiver.js

import { createHash, createHmac, randomUUID, timingSafeEqual } from "node:crypto";
import { link, mkdir, open, rm } from "node:fs/promises";
import { createServer } from "node:http";
import { dirname, join } from "node:path";

/** @typedef {import("node:http").IncomingMessage} Request */

const TOLERANCE_SECONDS = 300;
// Hookstep's largest event is 16 MiB, before its envelope.
const MAX_BODY_BYTES = 17 * 1024 * 1024;

const secrets = (process.env.WEBHOOK_SECRETS ?? "").split(",").map((secret) => secret.trim());
const folder = process.env.DATABASE ?? "events";

/** The request is not a genuine delivery. */
class Refused extends Error {}

/**
 * @param {Request} request
 * @returns {Promise<Buffer | null>} Null if it is too large. It is read to its end, so that the client sees the answer.
 */
async function readBody(request) {
  const chunks = [];
  let size = 0;
  for await (const chunk of request) {
    size += chunk.length;
    if (size <= MAX_BODY_BYTES) chunks.push(chunk);
  }
  return size <= MAX_BODY_BYTES ? Buffer.concat(chunks) : null;
}

/** @type {(key: Buffer | string, prefix: string, body: Buffer) => Buffer} */
const hmac = (key, prefix, body) => createHmac("sha256", key).update(prefix).update(body).digest();

/** @type {(a: Buffer, b: Buffer) => boolean} */
const isSame = (a, b) => a.length === b.length && timingSafeEqual(a, b);

/**
 * @param {string} timestamp
 * @param {string[]} offered
 * @param {string[]} expected
 * @returns {void}
 */
function check(timestamp, offered, expected) {
  if (!offered.some((a) => expected.some((b) => isSame(Buffer.from(a), Buffer.from(b))))) {
    throw new Refused("no signature matches");
  }
  if (!/^\d+$/.test(timestamp) || Math.abs(Math.floor(Date.now() / 1000) - Number(timestamp)) > TOLERANCE_SECONDS) {
    throw new Refused(`the timestamp is not within ${TOLERANCE_SECONDS} seconds of now`);
  }
}

/**
 * @param {Request["headers"]} headers
 * @param {Buffer} body
 * @returns {string} The id of a genuine delivery's event.
 */
function verify(headers, body) {
  const header = (/** @type {string} */ name) => String(headers[name] ?? "");
  let id;
  if ("webhook-signature" in headers) {
    id = header("webhook-id");
    const timestamp = header("webhook-timestamp");
    const prefix = `${id}.${timestamp}.`;
    // Node's decoder takes either base64 alphabet, with or without padding.
    const keys = secrets.map((secret) => Buffer.from(secret.slice("whsec_".length), "base64"));
    const expected = keys.map((key) => `v1,${hmac(key, prefix, body).toString("base64")}`);
    check(timestamp, header("webhook-signature").split(" "), expected);
  } else {
    const fields = header("x-kb-signature").split(/\s*,\s*/);
    const timestamp = fields.find((field) => field.startsWith("t="))?.slice(2) ?? "";
    const expected = secrets.map((secret) => `v1=${hmac(secret, `${timestamp}.`, body).toString("hex")}`);
    check(timestamp, fields, expected);
    // This format leaves the webhook-id header unsigned, so only the body's id can be trusted.
    try {
      id = JSON.parse(body.toString()).id;
    } catch {
      id = "";
    }
  }
  if (typeof id !== "string" || !id) throw new Refused("the event has no id");
  return id;
}

/**
 * Syncs a folder to disk, or a new file with these contents.
 * @param {string} path
 * @param {Buffer} [contents]
 * @returns {Promise<void>}
 */
async function sync(path, contents) {
  const file = await open(path, contents ? "wx" : "r");
  try {
    if (contents) await file.writeFile(contents);
    await file.sync();
  } finally {
    await file.close();
  }
}

/**
 * @param {string} id
 * @param {Buffer} body
 * @returns {Promise<boolean>} Once the event is on disk, whether it is new.
 */
async function store(id, body) {
  // Hashed, so that no id can name a path.
  const path = join(folder, `${createHash("sha256").update(id).digest("hex")}.json`);
  const draft = join(folder, `${randomUUID()}.tmp`);
  let isNew = true;
  try {
    await sync(draft, body);
    // A link appears whole and never replaces a file, so a crash leaves no half event and only one of two copies wins.
    await link(draft, path);
  } catch (error) {
    if (/** @type {NodeJS.ErrnoException} */ (error).code !== "EEXIST") throw error;
    isNew = false;
  } finally {
    await rm(draft, { force: true });
  }
  await sync(folder);
  return isNew;
}

// Anyone could sign with an empty secret.
if (!secrets.every((secret) => /^whsec_[\w+/-]{32,}=*$/.test(secret))) {
  console.error("WEBHOOK_SECRETS must hold one or more whsec_ secrets, with commas between them");
  process.exit(1);
}
await mkdir(folder, { recursive: true });
await sync(dirname(folder));

const server = createServer({ requestTimeout: 10_000 }, async (request, response) => {
  try {
    const body = await readBody(request);
    if (!body) return response.writeHead(413).end("the body is too large");
    const id = verify(request.headers, body);
    console.log((await store(id, body)) ? "stored" : "duplicate", id);
    response.writeHead(204).end();
  } catch (error) {
    if (error instanceof Refused) return response.writeHead(400).end(error.message);
    console.error(`cannot store an event: ${error}`);
    response.writeHead(503, { "retry-after": "30" }).end("the event cannot be stored");
  }
});
server.listen(Number(process.env.PORT ?? 3000), "127.0.0.1", () => {
  const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
  console.log(`listening on http://127.0.0.1:${port}`);
});
