// Evaluates to a function that turns `transform` into two steps. The first parses the event and returns the second,
// which gives null or [body, headers as JSON].
// It runs before the customer's script, so it holds the engine's own built-ins.
(() => {
  const { parse, stringify, rawJSON } = JSON;
  const { entries, fromEntries, keys } = Object;

  // An integer that a number cannot hold is a BigInt, which turns back into its digits.
  BigInt.prototype.toJSON = function () {
    return rawJSON(String(this));
  };
  const exactly = (_, value, { source }) =>
    typeof value === "number" && !Number.isSafeInteger(value) && /^-?\d+$/.test(source) ? BigInt(source) : value;

  const refuse = (cause) => {
    throw cause;
  };
  const isObject = (value) => typeof value === "object" && value !== null && !Array.isArray(value);
  const header = ([name, value]) =>
    ["string", "number", "bigint", "boolean"].includes(typeof value)
      ? [name, String(value)]
      : refuse(`the header ${name} must be text`);

  const checked = (result) => {
    if (result === null) return null;
    if (result instanceof Promise) refuse("transform must not be async");
    if (!isObject(result)) refuse(`transform returned ${Array.isArray(result) ? "a list" : typeof result}; return { body }, or null to skip`);
    const body = typeof result.body === "string" ? result.body : stringify(result.body);
    if (body === undefined) refuse("transform returned no body");
    for (const name of keys(result)) {
      if (name !== "body" && name !== "headers") refuse(`transform returned ${name}; it may set only body and headers`);
    }
    const headers = result.headers ?? {};
    if (!isObject(headers)) refuse("headers must be an object");
    const given = entries(headers).filter(([, value]) => value !== undefined && value !== null);
    // Cutting a text may leave half a character, which UTF-8 cannot hold.
    return [body.toWellFormed(), stringify(fromEntries(given.map(header)))];
  };

  return (transform) => (json, hasLongNumbers) => {
    const event = hasLongNumbers ? parse(json, exactly) : parse(json);
    return () => checked(transform(event));
  };
})();
