// Prints the signature that npm's `standardwebhooks` gives one message.
// Usage: node sign.js SECRET ID UNIX_SECONDS < BODY

import { buffer } from "node:stream/consumers";
import { Webhook } from "standardwebhooks";

const [secret, id, timestamp] = process.argv.slice(2);

console.log(new Webhook(secret).sign(id, new Date(Number(timestamp) * 1000), await buffer(process.stdin)));
