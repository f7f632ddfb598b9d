// Carries out the tests' commands with the installed TypeScript client: one line of JSON in, and one out.
// What JSON lacks travels as {"$bigint": "1"}, {"$bytes": "HEX"}, {"$nan": true} or {"$map": ENTRIES}.

import { createInterface } from "node:readline";
import * as hookstep from "hookstep";

const held = [];
const hold = (value) => held.push(value) - 1;

const commands = {
  connect: (url, key, options) =>
    hold(new hookstep.Hookstep(url, key, { ...options, onRetry: (error) => print({ retried: error }) })),
  call: (client, method, args) => held[client][method](...args),
  open: (client, method, args) => hold(held[client][method](...args)),
  next: (iterator) => held[iterator].next(),
  run: (name, args) => hookstep[name](...args),
};

function revive(_, value) {
  if (value?.$bigint) return BigInt(value.$bigint);
  if (value?.$nan) return NaN;
  return value?.$bytes === undefined ? value : Buffer.from(value.$bytes, "hex");
}

function replace(_, value) {
  if (typeof value === "bigint") return { $bigint: String(value) };
  if (value instanceof Error) return { ...value, name: value.name, message: value.message };
  return value instanceof Map ? { $map: [...value] } : value;
}

const print = (message) => console.log(JSON.stringify(message, replace));

for await (const line of createInterface({ input: process.stdin })) {
  const [command, ...args] = JSON.parse(line, revive);
  try {
    print({ result: await commands[command](...args) });
  } catch (error) {
    print({ error });
  }
}
