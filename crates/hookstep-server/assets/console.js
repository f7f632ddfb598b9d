// @ts-check
// Conveniences only: every page works without this script.

import { keepFresh, say } from "./live.js";
import { previewWhileTyping } from "./preview.js";
import { showInZone, typeInZone } from "./zone.js";

const PROBE_MS = 10000;
const COPIED_MS = 2000;

/**
 * Copies the text of the element that the button names. Over plain http, where there is no clipboard, selects it.
 * @param {HTMLElement} button
 * @returns {void}
 */
function offerCopy(button) {
  const source = document.getElementById(button.dataset.copy ?? "");
  const label = button.firstChild;
  if (!source || !label) return;
  button.hidden = false;
  button.addEventListener("click", async () => {
    try {
      await navigator.clipboard.writeText(source.textContent ?? "");
      label.textContent = "Copied";
    } catch {
      getSelection()?.selectAllChildren(source);
      label.textContent = "Selected";
    }
    setTimeout(() => (label.textContent = "Copy"), COPIED_MS);
  });
}

/**
 * In a form that holds text, this stays until it is sent, however the page's own state changes.
 * @param {HTMLFormElement} form
 * @returns {void}
 */
function sayUnsent(form) {
  const textContent = "The server could not be reached, so nothing was sent. Try again.";
  if (!form.matches(".card")) return say(textContent);
  form.append(Object.assign(document.createElement("p"), { className: "notice bad unsent", role: "alert", textContent }));
  form.lastElementChild?.scrollIntoView({ block: "nearest" });
}

/**
 * Lets a form go only if the server can be reached, since the browser's own error page would lose what was typed.
 * Sending one twice is harmless, so no button is ever disabled.
 * @returns {void}
 */
function keepFormsWhileAway() {
  let isReachable = false;
  addEventListener("submit", async (event) => {
    const form = event.target;
    if (isReachable || !(form instanceof HTMLFormElement)) return;
    event.preventDefault();
    const signal = AbortSignal.timeout(PROBE_MS);
    const probe = await fetch(new URL("icon.svg", import.meta.url), { cache: "no-store", signal }).catch(() => null);
    form.querySelector(".unsent")?.remove();
    if (!probe?.ok) return sayUnsent(form);
    isReachable = true;
    try {
      form.requestSubmit(event.submitter);
    } finally {
      isReachable = false;
    }
  });
}

// The answer to a form may name the page that it stands for, so that reloading it sends nothing again.
const address = new URL(document.querySelector("[data-address]")?.getAttribute("data-address") ?? "", location.href);
address.searchParams.delete("done");
address.hash = location.hash;
if (address.href !== location.href) history.replaceState(null, "", address);

for (const button of document.querySelectorAll("button")) if (button.dataset.copy) offerCopy(button);
showInZone(document);
typeInZone();
keepFormsWhileAway();
previewWhileTyping();
keepFresh();
