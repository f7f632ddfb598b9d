// @ts-check
// The server writes times in UTC. This shows them, and lets them be typed, in the browser's zone.

const { timeZone } = Intl.DateTimeFormat().resolvedOptions();
const ZONE_NAME = new Intl.DateTimeFormat("en", { timeZoneName: "short" });

/**
 * @param {Date} time
 * @returns {string} `2026-10-05T12:00:00`, in the browser's zone.
 */
function local(time) {
  return new Date(time.getTime() - time.getTimezoneOffset() * 60000).toISOString().slice(0, 19);
}

/**
 * @param {Date} time
 * @returns {string} `2026-10-05 12:00:00 GMT+2`.
 */
export function inZone(time) {
  const zone = ZONE_NAME.formatToParts(time).find((part) => part.type === "timeZoneName");
  return `${local(time).replace("T", " ")} ${zone?.value}`;
}

/**
 * @param {Document} page
 * @returns {void}
 */
export function showInZone(page) {
  for (const time of page.querySelectorAll("time")) {
    time[time.title ? "title" : "textContent"] = inZone(new Date(time.dateTime));
  }
  page.getElementById("zone")?.replaceChildren(timeZone);
}

/** @returns {void} */
export function typeInZone() {
  for (const input of document.querySelectorAll("input")) {
    if (input.type !== "datetime-local") continue;
    for (const label of input.labels ?? []) label.textContent = label.textContent?.replace("UTC", timeZone) ?? "";
    // The default, so that a value which the browser brings back with "Back" is not moved a second time.
    const given = new Date(`${input.defaultValue}Z`);
    if (input.defaultValue && !Number.isNaN(given.getTime())) input.defaultValue = local(given);
    input.form?.addEventListener("formdata", ({ formData }) => {
      const typed = new Date(input.value);
      if (!Number.isNaN(typed.getTime())) formData.set(input.name, typed.toISOString().slice(0, 19));
    });
  }
}
