// Keys for review, verdicts without a page load, and the live overview. Every page works without it.

const POLL_MS = 2000;

/** A verdict or a step is under way, so the claim on the page may give way to one that nobody has read. */
let isBusy = false;
/** The form that is being saved, and a note or a rewording that was finished meanwhile and goes next. */
let saving = /** @type {HTMLFormElement | undefined} */ (undefined);
let waiting = /** @type {HTMLFormElement | undefined} */ (undefined);
/** The last key that did something. */
let lastKey = "";

/**
 * Whoever types while a save is under way is not looking at the next claim, so keys stay off until Esc or a click.
 * @param {boolean} areOff
 * @returns {void}
 */
function turnKeysOff(areOff) {
  document.getElementById("keys-off")?.toggleAttribute("hidden", !areOff);
}

/**
 * Waits until a note or a rewording that was begun during a save is finished or given up.
 * @returns {Promise<void>}
 */
async function editorClosed() {
  const editor = document.querySelector(".editor:popover-open");
  if (editor && editor !== saving) {
    await new Promise((done) => {
      editor.addEventListener("toggle", () => editor.matches(":popover-open") || done(undefined));
    });
  }
}

/**
 * @param {string | URL} address
 * @param {RequestInit} [options]
 * @returns {Promise<{response: Response, page: Document}>}
 */
async function fetchPage(address, options) {
  const response = await fetch(address, options);
  return { response, page: new DOMParser().parseFromString(await response.text(), "text/html") };
}

/**
 * @param {Document} page
 * @param {string} address
 * @returns {void}
 */
function show(page, address) {
  const main = document.querySelector("main");
  main?.replaceChildren(...(page.querySelector("main")?.childNodes ?? []));
  main?.focus({ preventScroll: true });
  document.title = page.title;
  history.replaceState(null, "", address);
  const announcer = document.getElementById("announcer");
  if (announcer) announcer.textContent = document.querySelector("h1")?.textContent ?? "";
}

/**
 * Runs one change at a time, and gives what went wrong with it.
 * @param {string} address
 * @param {RequestInit} [options]
 * @returns {Promise<string | undefined>}
 */
async function advance(address, options) {
  isBusy = true;
  document.body.setAttribute("aria-busy", "true");
  try {
    const { response, page } = await fetchPage(address, options);
    if (!response.ok) return page.querySelector("[data-problem]")?.textContent ?? `The server said ${response.status}.`;
    await editorClosed();
    if (!waiting) show(page, response.url);
    return undefined;
  } catch {
    return "The server did not answer. Once it is back, reload to see whether this was saved.";
  } finally {
    isBusy = false;
    document.body.removeAttribute("aria-busy");
  }
}

/**
 * A form that fails keeps what was typed into it.
 * @param {HTMLFormElement} form
 * @param {HTMLElement | null} button
 * @returns {Promise<void>}
 */
async function save(form, button) {
  const body = new URLSearchParams();
  for (const [name, value] of new FormData(form, button)) body.append(name, String(value));
  saving = form;
  const problem = await advance("/verdicts", { method: "POST", body });
  saving = undefined;
  const alert = form.querySelector("[role=alert]");
  if (problem && alert instanceof HTMLElement) {
    if (form.popover) form.togglePopover(true);
    alert.textContent = problem;
    alert.hidden = false;
  }
  await saveWaiting(problem);
}

/**
 * After a problem it is opened again instead, so that the page stays and says what went wrong.
 * @param {string | undefined} problem
 * @returns {Promise<void>}
 */
async function saveWaiting(problem) {
  const form = waiting;
  waiting = undefined;
  if (problem) form?.togglePopover(true);
  else if (form) await save(form, null);
}

/**
 * @param {SubmitEvent} event
 * @returns {Promise<void>}
 */
async function onSubmit(event) {
  const form = event.target;
  if (!(form instanceof HTMLFormElement && form.matches("[data-verdict]"))) return;
  event.preventDefault();
  if (!isBusy) {
    await save(form, event.submitter);
  } else if (form.popover && form !== saving && !waiting) {
    waiting = form;
    form.hidePopover();
  }
}

/**
 * The second click of a double click lands on the next claim's button.
 * @param {MouseEvent} event
 * @returns {void}
 */
function onClick(event) {
  if (event.detail === 0) return;
  if (!isBusy) turnKeysOff(false);
  const button = event.target instanceof Element ? event.target.closest("[data-verdict] button") : null;
  if (button && event.detail > 1) event.preventDefault();
}

/**
 * The key's letter. On a layout with no Latin letters, such as Arabic, it is the one that the key has on a US keyboard.
 * @param {KeyboardEvent} event
 * @returns {string}
 */
function letterOf(event) {
  const isLatin = /^[ -~]$/.test(event.key);
  return (isLatin ? event.key : (/^Key(.)$/.exec(event.code)?.[1] ?? "")).toLowerCase();
}

/**
 * @param {KeyboardEvent} event
 * @returns {Promise<void>}
 */
async function onKey(event) {
  const { target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if (target instanceof HTMLTextAreaElement && event.key === "Enter" && !event.shiftKey) {
    event.preventDefault();
    target.form?.requestSubmit();
    return;
  }
  if (event.key === "Escape") turnKeysOff(false);
  const letter = letterOf(event);
  if (saving?.popover && target instanceof Node && saving.contains(target) && letter) turnKeysOff(true);
  const isTyping = target instanceof Element && target.matches("input, textarea, select");
  const areOff = document.getElementById("keys-off")?.hidden === false;
  if (isTyping || areOff || event.repeat || document.querySelector(":popover-open")) return;
  const control = [...document.querySelectorAll("[data-key]")].find((one) => one.getAttribute("data-key") === letter);
  if (isBusy && (waiting || !control?.hasAttribute("popovertarget"))) {
    if (letter && letter !== lastKey) turnKeysOff(true);
    return;
  }
  if (!(control instanceof HTMLElement)) return;
  event.preventDefault();
  lastKey = letter;
  if (control instanceof HTMLInputElement) {
    control.focus();
    control.select();
  } else if (control instanceof HTMLAnchorElement) {
    const problem = await advance(control.href);
    if (waiting) await saveWaiting(problem);
    else if (problem) location.assign(control.href);
  } else {
    control.click();
    const editor = document.activeElement;
    if (editor instanceof HTMLTextAreaElement) editor.selectionStart = editor.value.length;
  }
}

/**
 * Renews the parts of the page that have changed, and leaves the others their focus and selection.
 * @returns {Promise<void>}
 */
async function stayLive() {
  if (!document.hidden) {
    const fresh = await fetchPage(location.href).catch(() => undefined);
    document.getElementById("offline")?.toggleAttribute("hidden", fresh?.response.ok === true);
    for (const part of fresh?.page.querySelectorAll("[data-live]") ?? []) {
      const old = document.getElementById(part.id);
      if (old && !old.isEqualNode(part)) old.replaceWith(part);
    }
  }
  setTimeout(stayLive, POLL_MS);
}

/**
 * Takes the token from the link that the server printed, and out of the address bar.
 * @returns {void}
 */
function signIn() {
  const token = /^#token=(.+)/.exec(location.hash)?.[1];
  const here = location.pathname + location.search;
  if (token) history.replaceState(null, "", here);
  const form = document.getElementById("sign-in");
  if (!(form instanceof HTMLFormElement)) return;
  const [tokenField, backField] = form.querySelectorAll("input");
  if (backField && location.pathname !== "/sign-in") backField.value = here;
  if (tokenField && token) {
    tokenField.value = token;
    form.requestSubmit();
  }
}

document.addEventListener("submit", onSubmit);
document.addEventListener("click", onClick);
document.addEventListener("keydown", onKey);
window.addEventListener("hashchange", signIn);
signIn();
if (document.querySelector("[data-live]")) setTimeout(stayLive, POLL_MS);
