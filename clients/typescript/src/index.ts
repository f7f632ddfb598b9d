// A typed client for Hookstep's API, and verification of its deliveries.

export type { CallOptions } from "./call.js";
export { Hookstep, type HookstepOptions } from "./client.js";
export * from "./errors.js";
export type * as models from "./models.js";
export * from "./verify.js";
