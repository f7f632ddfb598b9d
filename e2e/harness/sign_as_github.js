// Prints the signature that GitHub's library makes for a body.
// Usage: node sign_as_github.js SECRET < BODY

import { text } from "node:stream/consumers";
import { sign } from "@octokit/webhooks-methods";

console.log(await sign(process.argv[2], await text(process.stdin)));
