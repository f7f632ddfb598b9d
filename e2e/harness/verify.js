// Prints the verdict of npm's `standardwebhooks` on one delivery.
// Usage: node verify.js SECRET HEADERS_AS_JSON < BODY

import { buffer } from "node:stream/consumers";
import { Webhook, WebhookVerificationError } from "standardwebhooks";

const [secret, headers] = process.argv.slice(2);
const body = await buffer(process.stdin);

try {
  new Webhook(secret).verify(body, JSON.parse(headers));
  console.log("accepted");
} catch (error) {
  if (!(error instanceof WebhookVerificationError)) throw error;
  console.log("rejected");
}
