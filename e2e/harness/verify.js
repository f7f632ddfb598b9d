// Prints the verdict of one library from npm on one delivery.
// Usage: node verify.js LIBRARY SECRET HEADERS_AS_JSON < BODY

import { text } from "node:stream/consumers";

const [library, secret, headersAsJson] = process.argv.slice(2);
/** @type {Record<string, string>} */
const headers = JSON.parse(headersAsJson);
const body = await text(process.stdin);

/** @type {Record<string, () => Promise<boolean>>} */
const verifiers = {
  async standardwebhooks() {
    const { Webhook, WebhookVerificationError } = await import("standardwebhooks");
    try {
      new Webhook(secret).verify(body, headers);
      return true;
    } catch (error) {
      if (error instanceof WebhookVerificationError) return false;
      throw error;
    }
  },

  async octokit() {
    const { verify } = await import("@octokit/webhooks-methods");
    return verify(secret, body, headers["x-hub-signature-256"]);
  },

  async shopify() {
    await import("@shopify/shopify-api/adapters/web-api");
    const { ApiVersion, LogSeverity, shopifyApi } = await import("@shopify/shopify-api");
    const shopify = shopifyApi({
      apiKey: "dummy",
      apiSecretKey: secret,
      apiVersion: ApiVersion.Unstable,
      hostName: "127.0.0.1",
      isEmbeddedApp: false,
      logger: { level: LogSeverity.Error },
    });
    const rawRequest = new Request("http://127.0.0.1/", { method: "POST", headers, body });
    const result = await shopify.webhooks.validate({ rawBody: body, rawRequest });
    if (!result.valid && result.reason !== "invalid_hmac") throw new Error(JSON.stringify(result));
    return result.valid;
  },
};

console.log((await verifiers[library]()) ? "accepted" : "rejected");
