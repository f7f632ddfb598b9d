// @ts-check
// Conveniences only: every page works without this script.

const REFRESH_MS = 2000;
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
 * Whether the reader is at work in a region, with the focus on a control in it or some of its text selected.
 * @param {Element} region
 * @returns {boolean}
 */
function isInUse(region) {
  const selection = getSelection();
  const hasSelection = !!selection && !selection.isCollapsed && selection.containsNode(region, true);
  return hasSelection || region.querySelector(":focus-visible") !== null;
}

/**
 * Makes a node read like a fresh one. What did not change stays in place, scrolled and opened as it was.
 * @param {ChildNode} node
 * @param {ChildNode} fresh
 * @returns {void}
 */
function patch(node, fresh) {
  if (node instanceof HTMLDetailsElement && fresh instanceof HTMLDetailsElement) fresh.open = node.open;
  if (node.isEqualNode(fresh)) return;
  if (!node.cloneNode().isEqualNode(fresh.cloneNode())) return node.replaceWith(fresh);
  const [children, freshChildren] = [[...node.childNodes], [...fresh.childNodes]];
  freshChildren.forEach((child, at) => (children[at] ? patch(children[at], child) : node.appendChild(child)));
  children.slice(freshChildren.length).forEach((child) => child.remove());
}

/**
 * Fetches the page again, and brings each region marked `data-live` up to date.
 * @returns {Promise<void>}
 */
async function refresh() {
  const response = await fetch(location.href);
  // The sign-in has ended.
  if (response.redirected) return location.reload();
  if (!response.ok) return;
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  for (const region of document.querySelectorAll("[data-live]")) {
    const fresh = page.getElementById(region.id);
    if (fresh && !isInUse(region)) patch(region, fresh);
  }
}

/** @returns {Promise<void>} */
async function keepFresh() {
  const toggle = document.querySelector("#live-updates");
  toggle?.closest("[hidden]")?.removeAttribute("hidden");
  // The banner alone is no reason to poll.
  while (document.querySelector("[data-live]:not(#banner)")) {
    await new Promise((resolve) => setTimeout(resolve, REFRESH_MS));
    const isOff = toggle instanceof HTMLInputElement && !toggle.checked;
    // While the server is out of reach, the page stays as it is until the next round.
    if (!document.hidden && !isOff) await refresh().catch(() => {});
  }
}

/**
 * A second click would be refused as a repeat, and its answer would replace the one that shows the secret.
 * @param {HTMLFormElement} form
 * @returns {void}
 */
function sendOnce(form) {
  form.addEventListener("submit", (event) => {
    if (form.ariaBusy) event.preventDefault();
    form.ariaBusy = "true";
  });
  addEventListener("pageshow", () => (form.ariaBusy = null));
}

// The answer to a form may name the page that it stands for, so that reloading it sends nothing again.
const address = document.querySelector("[data-address]")?.getAttribute("data-address");
if (address) history.replaceState(null, "", address);

for (const button of document.querySelectorAll("button")) if (button.dataset.copy) offerCopy(button);
for (const form of document.forms) if (form.elements.namedItem("nonce")) sendOnce(form);
keepFresh();
