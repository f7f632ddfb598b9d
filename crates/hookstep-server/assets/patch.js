// @ts-check
// Changes a part of the page to read like a fresh copy, unless that would disturb the reader.

const CONTROLS = "a, button, summary, label, input, select, textarea, tbody tr";

/** @type {Element | null} */
let pointedAt = null;
addEventListener("pointerover", ({ target, pointerType }) => {
  pointedAt = pointerType === "mouse" && target instanceof Element ? target.closest(CONTROLS) : null;
});
addEventListener("pointerout", () => (pointedAt = null));

/** @returns {Element[]} What is under the pointer, has the keyboard's focus, or holds the selection. */
function anchors() {
  const selection = getSelection();
  const ends = selection && !selection.isCollapsed ? [selection.anchorNode, selection.focusNode] : [];
  const selected = ends.map((node) => (node instanceof Element ? node : (node?.parentElement ?? null)));
  return [pointedAt, document.querySelector("main :focus-visible"), ...selected].flatMap((it) => (it?.isConnected ? [it] : []));
}

/**
 * @param {Node} node
 * @param {Node} fresh
 * @returns {boolean} Whether the two differ at most in their children.
 */
function isAlike(node, fresh) {
  return node.cloneNode().isEqualNode(fresh.cloneNode());
}

/**
 * @param {Element} element
 * @returns {string} What the reader takes it for: a row is the one that its link leads to, and all else is its text.
 */
function identity(element) {
  if (element instanceof HTMLTableRowElement) return (element.querySelector("a")?.href ?? "") + element.cells[0]?.textContent;
  return element.matches("[role=region]") ? "" : (element.textContent ?? "");
}

/**
 * @param {Node} anchor
 * @param {Node} node An ancestor of it, or itself.
 * @param {Node | undefined} fresh
 * @returns {boolean} Whether a patch would leave it in the page, and the same thing.
 */
function survives(anchor, node, fresh) {
  if (!fresh || !isAlike(node, fresh)) return false;
  const counts = node === anchor || node instanceof HTMLTableRowElement;
  if (counts && node instanceof Element && fresh instanceof Element && identity(node) !== identity(fresh)) return false;
  const at = [...node.childNodes].findIndex((child) => child.contains(anchor));
  const child = node.childNodes[at];
  return !child || survives(anchor, child, fresh.childNodes[at]);
}

/**
 * What did not change stays in place, scrolled as it was.
 * @param {ChildNode} node
 * @param {ChildNode} fresh
 * @param {(() => void)[]} undo Gets a step for each change.
 * @returns {void}
 */
function patch(node, fresh, undo) {
  if (node.isEqualNode(fresh)) return;
  if (!isAlike(node, fresh)) {
    node.replaceWith(fresh);
    undo.push(() => fresh.replaceWith(node));
    return;
  }
  const [children, freshChildren] = [[...node.childNodes], [...fresh.childNodes]];
  freshChildren.forEach((child, at) => {
    const old = children[at];
    if (old) return patch(old, child, undo);
    node.appendChild(child);
    undo.push(() => child.remove());
  });
  for (const child of children.slice(freshChildren.length).reverse()) {
    child.remove();
    undo.push(() => node.appendChild(child));
  }
}

/**
 * @param {Element} region
 * @param {Element} fresh
 * @param {boolean} keepsNonces
 * @returns {void}
 */
function carryOver(region, fresh, keepsNonces) {
  const details = region.querySelectorAll("details");
  fresh.querySelectorAll("details").forEach((it, at) => (it.open = details[at]?.open ?? false));
  const forms = keepsNonces ? [...region.querySelectorAll("form")] : [];
  for (const form of fresh.querySelectorAll("form")) {
    const nonce = forms.find((old) => isAlike(old, form))?.querySelector("[name=nonce]");
    if (nonce) form.querySelector("[name=nonce]")?.replaceWith(nonce.cloneNode());
  }
}

/**
 * @param {Element} region
 * @param {Element | null} fresh
 * @param {boolean} keepsNonces
 * @returns {boolean} Whether the region is now up to date.
 */
export function update(region, fresh, keepsNonces) {
  if (!fresh) return false;
  carryOver(region, fresh, keepsNonces);
  const held = anchors();
  if (held.some((anchor) => region.contains(anchor) && !survives(anchor, region, fresh))) return false;

  const places = held.map((anchor) => ({ anchor, was: anchor.getBoundingClientRect() }));
  /** @type {(() => void)[]} */
  const undo = [];
  patch(region, fresh, undo);
  const hasMoved = places.some(({ anchor, was }) => {
    const { left, top } = anchor.getBoundingClientRect();
    return Math.hypot(left - was.left, top - was.top) > 1;
  });
  if (hasMoved) undo.reverse().forEach((step) => step());
  return !hasMoved;
}
