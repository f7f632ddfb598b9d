// @ts-check
// Keeps the preview of a transformation in step with what is typed.

const PAUSE_MS = 300;

/**
 * @param {HTMLTextAreaElement} editor
 * @param {number} line Counted from 1.
 * @returns {void}
 */
function selectLine(editor, line) {
  const lines = editor.value.split("\n");
  const start = lines.slice(0, line - 1).reduce((length, text) => length + text.length + 1, 0);
  editor.focus();
  editor.setSelectionRange(start, start + (lines[line - 1] ?? "").length);
  editor.scrollTop = ((line - 1) / lines.length) * editor.scrollHeight - editor.clientHeight / 2;
}

/** @returns {void} */
export function previewWhileTyping() {
  const [form, preview, editor] = ["script-form", "preview", "transformation"].map((id) => document.getElementById(id));
  if (!(form instanceof HTMLFormElement && preview && editor instanceof HTMLTextAreaElement)) return;
  let [timer, latest] = [0, new AbortController()];

  const offerLine = () => {
    const button = preview.querySelector("button");
    button?.removeAttribute("hidden");
    button?.addEventListener("click", () => selectLine(editor, Number(button.dataset.line)));
  };
  const refresh = async (/** @type {AbortSignal} */ signal) => {
    // Without its nonce, the form is not kept for a repeat.
    const body = new URLSearchParams({ transformation: editor.value, sample: form.sample.value });
    const page = await fetch(form.action, { method: "POST", body, signal }).then((response) => response.text(), () => "");
    if (signal.aborted) return;
    const fresh = new DOMParser().parseFromString(page, "text/html").getElementById("preview");
    preview.replaceChildren(...(fresh?.childNodes ?? ["There is no preview now. Press Preview to see why."]));
    offerLine();
  };

  offerLine();
  form.addEventListener("input", () => {
    clearTimeout(timer);
    latest.abort();
    latest = new AbortController();
    timer = setTimeout(refresh, PAUSE_MS, latest.signal);
  });
}
