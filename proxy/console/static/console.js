// Fetches each page with this origin's key, follows links and forms, and keeps the page current.
// proxy/console/security.py says why a cookie alone is not enough.
import { closeDialogs, complain, settle, showControls, showToken, toast } from "./controls.js";
import { showPicture } from "./picture.js";
import { mustWait, refresh, replace } from "./refresh.js";

const ROOT = "/_standfast/";
const POLL_MILLISECONDS = 1500, TYPING_MILLISECONDS = 250;
const page = document.getElementById("page");
const $ = (selector) => document.querySelector(selector);
const here = () => location.pathname + location.search;
let shown = "", visits = 0, typingTimer;

function ask(url, options = {}) {
  const headers = {
    "x-console-key": localStorage.standfastKey || "none",
    "x-console-zone": Intl.DateTimeFormat().resolvedOptions().timeZone,
  };
  return fetch(url, { ...options, headers });
}

const UNREACHABLE = "standfast does not answer. Is `standfast serve` still running?";
const unreachable = () => toast(UNREACHABLE);

// A quiet load changes the page in place. One that `waits` leaves a page alone that it would disturb, and says so.
async function load({ quietly = false, waits = false, scroll = 0 } = {}) {
  const visit = waits ? visits : ++visits, address = here();
  const fresh = document.createElement("template");
  fresh.innerHTML = await (await ask(address)).text();
  if (visit !== visits || (waits && address !== shown)) return;
  if (waits && mustWait(fresh.content.querySelector("#token") ? null : fresh.content)) return "Paused";
  // A load that overtakes another may be the first of its page.
  const inPlace = quietly && location.pathname === shown.split("?")[0];
  shown = address;
  (inPlace ? refresh : replace)(page, fresh.content);
  document.title = `${$("main")?.dataset.title ?? "Error"} · standfast`;
  showPicture((url) => go(ROOT + url));
  showControls();
  if (inPlace) return;
  ($("main [autofocus]:not(dialog *)") ?? $("main"))?.focus({ preventScroll: true });
  scrollTo(0, scroll);
  if (scroll) return;
  if (location.hash) location.replace(location.hash);
  else $("#match")?.scrollIntoView({ block: "center" });
}

// Nothing of the page that is left may act on the next: no draft, no Undo and no filter that was just typed.
function leave() {
  clearTimeout(typingTimer);
  closeDialogs();
  toast();
}

function go(url) {
  leave();
  history.replaceState({ scroll: scrollY }, "");
  history.pushState(null, "", url);
  return load().catch(unreachable);
}

async function post(url, fields) {
  const response = await ask(url, { method: "POST", body: new URLSearchParams(fields) });
  const outcome = await response.json();
  if (outcome.key) localStorage.standfastKey = outcome.key;
  return { ...outcome, refused: !response.ok || Boolean(outcome.conflict), signedOut: response.status === 401 };
}

async function submit(form, button) {
  const fields = new FormData(form, button), action = button?.getAttribute("formaction") ?? form.getAttribute("action");
  if (form.getAttribute("method") !== "post") {
    const address = `${action}?${new URLSearchParams(fields)}`;
    if (!form.matches("[data-instant]")) return go(address);
    history.replaceState(null, "", address);
    return load({ quietly: true });
  }
  const outcome = await post(action, fields), drafted = form.closest("dialog[open]") && form.querySelector("textarea");
  if (outcome.signedOut && drafted) return complain(form, { message: "You are signed out. Sign in in another tab, then save here again." });
  if (outcome.refused) complain(form, outcome);
  else {
    if (outcome.key || form.closest("dialog[open]")) closeDialogs();
    form.reset();
    toast(outcome.message, outcome.undo);
  }
  if (outcome.signedOut && form.closest("dialog")) {
    closeDialogs();
    toast(outcome.message);
  }
  // The token comes first: it must be shown even if the page cannot be had.
  if (outcome.issued) showToken(outcome.issued);
  if (!outcome.refused || (outcome.signedOut && !$("#token"))) await load({ quietly: !outcome.key && !outcome.refused });
  settle();
}

async function download(link) {
  const response = await ask(link.href);
  if (response.status === 401) return load();
  if (!response.ok) return toast(new DOMParser().parseFromString(await response.text(), "text/html").querySelector("p").textContent);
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
    let word = "Offline";
    try {
      const response = await ask(`${ROOT}pulse?${new URLSearchParams({ session: watch })}`);
      if (response.status < 500) {
        const changed = !response.ok || (await response.text()) !== pulse;
        word = (changed && (mustWait() ? "Paused" : await load({ quietly: true, waits: true }))) || "Live";
      }
    } catch {
      // The light below says so, and the next round tries again.
    }
    const light = $("#live");
    light?.classList.toggle("off", word !== "Live");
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

addEventListener("submit", (event) => {
  const form = event.target;
  event.preventDefault();
  if (form.busy) return;
  form.busy = form.getAttribute("method") === "post";
  submit(form, event.submitter).catch(() => complain(form, { message: UNREACHABLE })).finally(() => (form.busy = false));
});

addEventListener("input", ({ target }) => {
  if (!target.form?.matches("[data-instant]")) return;
  clearTimeout(typingTimer);
  typingTimer = setTimeout(() => target.isConnected && target.form.requestSubmit(), TYPING_MILLISECONDS);
});

// Signing out in one tab leaves nothing on show in another.
addEventListener("storage", (event) => {
  if (event.key !== "standfastKey" || event.newValue !== "none") return;
  leave();
  load().catch(unreachable);
});

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || $("dialog[open]")) return;
  if (event.target.closest("input:not([type=checkbox]), textarea, select")) return;
  const target = [...document.querySelectorAll("[aria-keyshortcuts]")].find((e) => e.ariaKeyShortcuts === event.key);
  if (!target || (event.repeat && target.matches("button"))) return;
  event.preventDefault();
  if (target.matches("input")) target.focus();
  else target.click();
});

// The secret of a link stands after the #, which reaches no server's log.
async function arrive(scroll) {
  const link = new URLSearchParams(location.hash.slice(1)).get("link");
  if (!link && here() === shown) return;
  leave();
  if (link) {
    history.replaceState(null, "", here());
    toast((await post(`${ROOT}sign-in`, { link })).message);
  }
  await load({ scroll });
}

addEventListener("popstate", (event) => arrive(event.state?.scroll).catch(unreachable));
arrive().catch(unreachable).finally(poll);
