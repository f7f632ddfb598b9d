// @ts-check
// Keeps each region marked `data-live` up to date, and says so whenever it cannot.

import { update } from "./patch.js";
import { inZone, showInZone } from "./zone.js";

const REFRESH_MS = 2000;
const ANSWER_MS = 10000;
/** A page that is slow to draw is asked for less often. */
const REST_PER_WORK = 4;

let freshAt = new Date();
/** A nonce that is kept makes a second press a repeat. On a page that "Back" has brought up, it is a new decision. */
let keepsNonces = true;

/**
 * @param {string} text Empty to say nothing.
 * @param {Node[]} more
 * @returns {void}
 */
export function say(text, ...more) {
  const status = document.getElementById("freshness");
  const whole = text + more.map((node) => node.textContent).join("");
  if (status && status.textContent !== whole) status.replaceChildren(...(text ? [text, ...more] : []));
}

/**
 * @param {string} reason
 * @param {Node[]} more
 * @returns {void}
 */
function sayOutOfDate(reason, ...more) {
  say(`Out of date since ${inZone(freshAt).slice(11)}: ${reason}`, ...more);
}

/**
 * @param {string} tag
 * @param {object} properties
 * @returns {HTMLElement}
 */
function element(tag, properties) {
  return Object.assign(document.createElement(tag), properties);
}

/**
 * Takes the subject's data off the page. A form stays, for what may have been typed in it.
 * @param {Document} failure The page that says why.
 * @returns {void}
 */
function showGone(failure) {
  document.querySelectorAll("main > :not(#banner, #freshness, form[method=post])").forEach((part) => part.remove());
  const card = element("div", { className: "card empty", role: "alert" });
  const cause = failure.querySelector("h1 + p")?.textContent ?? "";
  card.append(element("h1", { textContent: "This is gone" }), element("p", { textContent: cause }));
  document.getElementById("banner")?.after(card);
  document.title = `Gone · ${document.title.split(" · ").pop()}`;
  say("");
}

/** @returns {Promise<void>} */
async function refresh() {
  const response = await fetch(location.href, { headers: { "X-Refresh": "1" }, signal: AbortSignal.timeout(ANSWER_MS) });
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  // A proxy has pages of its own for a server that is away.
  if (!page.querySelector("#main, main.alone")) return sayOutOfDate("the server does not answer.");
  if (new URL(response.url).pathname.endsWith("/console/sign-in") || response.status === 403) {
    return sayOutOfDate("your sign-in has ended. ", element("a", { href: response.url, textContent: "Sign in" }));
  }
  if (response.status === 404) return showGone(page);
  if (!page.getElementById("main")) return sayOutOfDate("the server cannot show this now.");
  // A later page of a list has run empty.
  if (response.redirected) return location.replace(response.url);

  showInZone(page);
  const regions = [...document.querySelectorAll("[data-live]")];
  const held = regions.filter((region) => !update(region, page.getElementById(region.id), keepsNonces));
  if (held.length > 0) return sayOutOfDate("updates wait while they would move what you point at or have selected.");
  [freshAt, keepsNonces] = [new Date(), true];
  say("");
}

/**
 * @param {number} ms
 * @returns {Promise<void>} Also when the reader comes back to the page.
 */
function rest(ms) {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, ms);
    document.onvisibilitychange = () => resolve(clearTimeout(timer));
  });
}

/** @returns {Promise<void>} */
export async function keepFresh() {
  const toggle = document.querySelector("#live-updates");
  toggle?.closest("[hidden]")?.removeAttribute("hidden");
  addEventListener("pageshow", (event) => (keepsNonces = !event.persisted));
  await rest(REFRESH_MS);
  // The banner alone is no reason to poll.
  while (document.querySelector("[data-live]:not(#banner)")) {
    const began = performance.now();
    if (toggle instanceof HTMLInputElement && !toggle.checked) sayOutOfDate("live updates are off.");
    else if (!document.hidden) await refresh().catch(() => sayOutOfDate("the server does not answer."));
    await rest(Math.max(REFRESH_MS, (performance.now() - began) * REST_PER_WORK));
  }
}
