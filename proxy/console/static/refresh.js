// Brings the page up to date without disturbing whoever is using it.
const TARGETS = "main :is(a, button, label, summary)";
const root = document.documentElement;
let pointer = null;

addEventListener("pointermove", (event) => (pointer = event.pointerType === "touch" ? null : [event.clientX, event.clientY]));
root.addEventListener("pointerleave", () => (pointer = null));

const aimedAt = () => pointer && document.elementFromPoint(...pointer)?.closest(TARGETS);
const topOf = (element) => element.getBoundingClientRect().top;

// Two targets are the same if they do the same, in the same row of the same section.
function purpose(target) {
  const words = target.getAttribute("href") ?? (target.matches("button") ? target.ariaLabel ?? target.textContent : target.tagName);
  const ids = [];
  for (let at = target; !at.matches("main"); at = at.parentElement) ids.push(at.id);
  return [words, ...ids.filter(Boolean)].join(" ");
}

const serving = (within, wanted) => [...within.querySelectorAll(TARGETS)].filter((target) => purpose(target) === wanted);

// Whether a refresh must wait: a dialog is in use, or the target under the pointer would give way to another.
export function mustWait(fresh) {
  const target = aimedAt();
  return Boolean(document.querySelector("dialog[open]") || (fresh && target && !serving(fresh, purpose(target)).length));
}

export function replace(page, fresh) {
  makeRoom(0, 0);
  page.replaceChildren(fresh);
}

// The page scrolls by as much as the target under the pointer would have moved.
export function refresh(page, fresh) {
  const target = aimedAt(), wanted = target && purpose(target), top = target && topOf(target);
  makeRoom(0, 0);
  morphChildren(page, fresh);
  const moves = target ? serving(page, wanted).map((same) => topOf(same) - top) : [];
  if (!moves.length) return;
  const scroll = scrollY + moves.sort((a, b) => Math.abs(a) - Math.abs(b))[0];
  makeRoom(Math.max(-scroll, 0), scroll + innerHeight);
  scrollTo(scrollX, scroll);
}

// A page that is short, or at its top, needs room to scroll into.
function makeRoom(above, height) {
  root.style.setProperty("--room-above", `${above}px`);
  root.style.minHeight = `${height}px`;
}

// Changes only what differs, so that focus, selection, scroll and half-typed text stay.
function morph(old, fresh) {
  if (old.nodeName !== fresh.nodeName || old.id !== fresh.id) return old.replaceWith(fresh);
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  if (old.matches("[data-keep], dialog[open]") || old.isEqualNode(fresh)) return;
  for (const name of old.getAttributeNames()) if (name !== "open" && !fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (name !== "open" && old.getAttribute(name) !== value) old.setAttribute(name, value);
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
