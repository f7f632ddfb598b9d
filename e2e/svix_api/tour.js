// Makes every call of Svix's API through its SDK, to the server whose URL is the argument.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { setTimeout } from "node:timers/promises";
import { messageInRaw, Svix, Webhook } from "svix";

const connect = (token) => new Svix(token, { serverUrl: process.argv[2] });
const svix = connect(process.env.SVIX_TOKEN);
const { application, endpoint, eventType, message, messageAttempt } = svix;

async function until(probe) {
  for (const deadline = Date.now() + 20_000; Date.now() < deadline; await setTimeout(10)) {
    const found = await probe();
    if (found) return found;
  }
  throw new Error(`never true: ${probe}`);
}

const deliveries = [];
let status = 500;
const receiver = createServer(async (request, response) => {
  deliveries.push({ headers: request.headers, body: await text(request) });
  response.writeHead(status, { connection: "close" }).end("seen");
}).listen(0, "127.0.0.1");
await once(receiver, "listening");
const url = `http://127.0.0.1:${receiver.address().port}/hook`;
const nextDelivery = () => until(() => deliveries.shift());

await svix.health.get();

const app = (await application.create({ name: "Acme", uid: "acme" })).id;
assert.equal((await application.getOrCreate({ name: "Other", uid: "acme" })).id, app);
assert.equal((await application.update(app, { name: "Acme Ltd", uid: "acme" })).name, "Acme Ltd");
await application.patch("acme", { metadata: { plan: "pro" } });
assert.deepEqual((await application.get(app)).metadata, { plan: "pro" });
assert.equal((await application.list({ order: "descending", limit: 1 })).data[0].id, app);

const schemas = { 1: { type: "object", examples: [{ total: 42 }] } };
await eventType.create({ name: "invoice.paid", description: "Paid" });
await eventType.update("invoice.paid", { description: "Paid in full", schemas });
assert.equal((await eventType.patch("invoice.paid", { featureFlag: "beta" })).featureFlag, "beta");
assert.deepEqual((await eventType.get("invoice.paid")).schemas, schemas);
assert.equal((await eventType.list()).data[0].description, "Paid in full");

const members = { uid: "main", filterTypes: ["invoice.paid"], rateLimit: 100, version: 1 };
const made = await endpoint.create(app, { url, ...members });
assert.deepEqual(made, { ...made, ...members });
assert.equal((await endpoint.update(app, "main", { url, ...members, description: "Main" })).description, "Main");
assert.equal((await endpoint.patch(app, "main", { rateLimit: 200 })).throttleRate, 200);
assert.deepEqual((await endpoint.get(app, made.id)).filterTypes, ["invoice.paid"]);
assert.equal((await endpoint.list(app)).data[0].id, made.id);
await endpoint.updateHeaders(app, "main", { headers: { "X-Team": "a", "X-Old": "b" } });
await endpoint.patchHeaders(app, "main", { headers: { "X-Old": null } });
assert.deepEqual(await endpoint.getHeaders(app, "main"), { headers: { "X-Team": "a" }, sensitive: [] });
await endpoint.rotateSecret(app, "main", {});
const verifier = new Webhook((await endpoint.getSecret(app, "main")).key);

const sent = await message.create(app, { eventType: "invoice.paid", eventId: "order-1", payload: { total: 1 } });
const { headers, body } = await nextDelivery();
assert.deepEqual(verifier.verify(body, headers), { total: 1 });
assert.deepEqual([headers["svix-id"], headers["x-team"]], [sent.id, "a"]);
await assert.rejects(message.create(app, { eventType: "a", eventId: "order-1", payload: {} }), { code: 409 });
assert.deepEqual((await message.get(app, "order-1")).payload, { total: 1 });
assert.equal((await message.list(app)).data[0].eventId, "order-1");

const attempts = (count) =>
  until(async () => {
    const { data } = await messageAttempt.listByMsg(app, sent.id);
    return data.length === count && data;
  });
const [failed] = await attempts(1);
status = 200;
assert.equal((await endpoint.recover(app, "main", { since: new Date(Date.now() - 60_000) })).task, "endpoint.recover");
await attempts(2);
await messageAttempt.resend(app, sent.id, "main");
assert.deepEqual((await attempts(3)).map((attempt) => attempt.responseStatusCode), [200, 200, 500]);
assert.equal((await messageAttempt.listByEndpoint(app, "main", { status: 2 })).data[0].id, failed.id);
assert.equal((await messageAttempt.listAttemptedMessages(app, "main")).data[0].statusText, "success");
assert.equal((await messageAttempt.listAttemptedDestinations(app, sent.id)).data[0].uid, "main");
assert.equal((await endpoint.getStats(app, "main")).fail, 1);
await messageAttempt.expungeContent(app, sent.id, failed.id);
assert.equal((await messageAttempt.get(app, sent.id, failed.id)).response, "EXPUNGED");
await message.expungeContent(app, sent.id);
assert.deepEqual((await message.get(app, sent.id)).payload, { expired: true });

deliveries.length = 0;
await message.create(app, messageInRaw("invoice.paid", '{ "total": 1.10 }'));
assert.equal((await nextDelivery()).body, '{ "total": 1.10 }');
await endpoint.sendExample(app, "main", { eventType: "invoice.paid" });
assert.equal((await nextDelivery()).body, '{"total":42}');

const { token } = await svix.authentication.appPortalAccess(app, { readOnly: true, expiry: 3600 });
await connect(token).authentication.logout();

await endpoint.delete(app, "main");
await assert.rejects(endpoint.get(app, "main"), { code: 404 });
await eventType.delete("invoice.paid");
assert.deepEqual((await eventType.list()).data, []);
await application.delete("acme");
await assert.rejects(application.get(app), { code: 404 });

receiver.close();
console.log("toured");
