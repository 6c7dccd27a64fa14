// Fetches each page with this origin's key, follows links and forms, and keeps the page current.
// docs/console.md says why a cookie alone is not enough.
import { showPicture } from "./picture.js";

const ROOT = "/_standfast/";
const POLL_MILLISECONDS = 1500;
const page = document.getElementById("page");
const $ = (selector) => document.querySelector(selector);
const here = () => location.pathname + location.search;
let shown = "", visits = 0, toastTimer;

function ask(url, options = {}) {
  const headers = {
    "x-console-key": localStorage.standfastKey || "none",
    "x-console-zone": Intl.DateTimeFormat().resolvedOptions().timeZone,
  };
  return fetch(url, { ...options, headers });
}

function toast(text) {
  $("#toast").textContent = text;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => ($("#toast").textContent = ""), 3000 + 60 * text.length);
}

const unreachable = () => toast("standfast does not answer. Is `standfast serve` still running?");

// Changes only what differs, so that focus, selection, scroll and half-typed text stay.
function morph(old, fresh) {
  if (old.nodeName !== fresh.nodeName || old.id !== fresh.id) return old.replaceWith(fresh);
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  if (old.matches("[data-keep], :popover-open") || old.isEqualNode(fresh)) return;
  for (const name of old.getAttributeNames()) if (name !== "open" && !fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  morphChildren(old, fresh);
}

function morphChildren(old, fresh) {
  const wanted = new Set([...fresh.children].map((child) => child.id));
  const named = new Map();
  for (const child of [...old.children]) {
    if (child.id && wanted.has(child.id)) named.set(child.id, child);
    else if (child.id) child.remove();
  }
  let at = old.firstChild;
  for (const node of [...fresh.childNodes]) {
    const match = node.id ? named.get(node.id) : at && !at.id ? at : null;
    if (!match) {
      old.insertBefore(node, at);
      continue;
    }
    // Moving a node would take its focus away, so what stands before it goes instead.
    while (at && at !== match && !at.id) {
      const next = at.nextSibling;
      at.remove();
      at = next;
    }
    if (at === match) at = at.nextSibling;
    else old.insertBefore(match, at);
    morph(match, node);
  }
  while (at) {
    const next = at.nextSibling;
    at.remove();
    at = next;
  }
}

async function load({ quietly = false, scroll = 0 } = {}) {
  const visit = quietly ? visits : ++visits, address = here();
  const fresh = document.createElement("template");
  fresh.innerHTML = await (await ask(address)).text();
  if (visit !== visits) return;
  shown = address;
  if (quietly) morphChildren(page, fresh.content);
  else page.replaceChildren(fresh.content);
  document.title = `${$("main")?.dataset.title ?? "Error"} · standfast`;
  showPicture((url) => go(ROOT + url));
  if (quietly) return;
  ($("main [autofocus]:not([popover] *)") ?? $("main"))?.focus({ preventScroll: true });
  scrollTo(0, scroll);
  if (location.hash && !scroll) location.replace(location.hash);
}

function go(url) {
  history.replaceState({ scroll: scrollY }, "");
  history.pushState(null, "", url);
  return load().catch(unreachable);
}

async function post(url, fields) {
  const response = await ask(url, { method: "POST", body: new URLSearchParams(fields) });
  const outcome = await response.json();
  if (outcome.key) localStorage.standfastKey = outcome.key;
  if (response.status === 401 && !$("#token")) await load();
  if (outcome.message) toast(outcome.message);
  return response.ok && outcome;
}

async function submit(form, button) {
  const fields = new FormData(form, button), action = button?.getAttribute("formaction") ?? form.getAttribute("action");
  if (form.getAttribute("method") !== "post") return go(`${action}?${new URLSearchParams(fields)}`);
  const outcome = await post(action, fields);
  if (!outcome) return;
  form.closest("[popover]")?.hidePopover();
  form.reset();
  if (outcome.token) {
    $("#new-token pre").textContent = outcome.token;
    $("#new-token").showPopover();
  }
  await load({ quietly: !outcome.key });
}

async function download(link) {
  const response = await ask(link.href);
  if (!response.ok) return load();
  const file = URL.createObjectURL(await response.blob());
  Object.assign(document.createElement("a"), { href: file, download: link.download }).click();
  setTimeout(() => URL.revokeObjectURL(file), 60_000);
}

function switchTheme() {
  const root = document.documentElement;
  const dark = (root.dataset.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches && "dark")) === "dark";
  localStorage.standfastTheme = root.dataset.theme = dark ? "light" : "dark";
  dispatchEvent(new Event("resize"));
}

async function poll() {
  const { pulse, watch } = $("main")?.dataset ?? {};
  const started = performance.now();
  if (pulse && !document.hidden) {
    let answered = false;
    try {
      const response = await ask(`${ROOT}pulse?${new URLSearchParams({ session: watch })}`);
      answered = response.status < 500;
      if (answered && (!response.ok || (await response.text()) !== pulse)) await load({ quietly: true });
    } catch {
      // The light below says so, and the next round tries again.
    }
    const light = $("#live"), word = answered ? "Live" : "Offline";
    light?.classList.toggle("off", !answered);
    if (light && light.textContent !== word) light.textContent = word;
  }
  // A page that is slow to make is asked for less often: the server has a relay to run.
  setTimeout(poll, Math.max(POLL_MILLISECONDS, Math.min(5 * (performance.now() - started), 10_000)));
}

addEventListener("click", (event) => {
  if (event.target.closest("#theme")) return switchTheme();
  const link = event.target.closest("a[href^='/']");
  if (!link || (!link.download && (event.ctrlKey || event.metaKey || event.shiftKey || event.altKey))) return;
  event.preventDefault();
  if (link.download) download(link).catch(unreachable);
  else go(link.href);
});

$("#new-token button").addEventListener("click", () => $("#new-token pre").replaceChildren());

addEventListener("submit", (event) => {
  const form = event.target;
  event.preventDefault();
  if (form.busy) return;
  form.busy = true;
  submit(form, event.submitter).catch(unreachable).finally(() => (form.busy = false));
});

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.closest("input, textarea, select")) return;
  const target = [...document.querySelectorAll("[aria-keyshortcuts]")].find((e) => e.ariaKeyShortcuts === event.key);
  if (!target) return;
  event.preventDefault();
  if (target.matches("input")) target.focus();
  else target.click();
});

// The secret of a link stands after the #, which reaches no server's log.
async function arrive(scroll) {
  const link = new URLSearchParams(location.hash.slice(1)).get("link");
  if (link) {
    history.replaceState(null, "", here());
    await post(`${ROOT}sign-in`, { link });
  }
  if (link || here() !== shown) await load({ scroll });
}

addEventListener("popstate", (event) => arrive(event.state?.scroll).catch(unreachable));
arrive().catch(unreachable).finally(poll);
