// What a page does without the server: dialogs, messages, ticks, copying, times, and the guard against double clicks.
const $ = (selector, within = document) => within.querySelector(selector);
const $$ = (selector, within = document) => [...within.querySelectorAll(selector)];
const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
const SETTLE_MILLISECONDS = 600, SAME_SPOT_PIXELS = 8;
let toastTimer, settleTimer, clicked = null;

// Messages are written for terminals too, with commands between backticks.
const prose = (text) => text.split(/`([^`]+)`/).map((piece, index) => (index % 2 ? make("code", { textContent: piece }) : piece));

// A toast with Undo stays until it is closed, so that it cannot vanish under a click.
export function toast(text = "", undo = null) {
  const box = $("#toast");
  clearTimeout(toastTimer);
  box.replaceChildren();
  if (!text) return;
  box.appendChild(make("p")).append(...prose(text));
  if (!undo) return void (toastTimer = setTimeout(() => toast(), 3000 + 60 * text.length));
  const form = box.appendChild($("#undo").content.firstElementChild.cloneNode(true));
  form.setAttribute("action", $("#undo").dataset.root + undo.action);
  form.append(...Object.entries(undo.fields ?? {}).map(([name, value]) => make("input", { type: "hidden", name, value })));
}

// A dialog says what went wrong beside the draft, which stays as it was typed.
export function complain(form, { message, conflict }) {
  const box = form.closest("dialog[open]") && $(".problem", form);
  if (!box) return toast(message);
  box.replaceChildren();
  box.appendChild(make("p")).append(...prose(message));
  if (conflict) {
    if (conflict.newer) box.append(make("pre", { textContent: conflict.newer, tabIndex: 0 }));
    box.append(make("button", { name: "over", value: conflict.version, textContent: conflict.offer }));
  }
  const lined = $("textarea[data-lines]", form), line = message.match(/, line (\d+):/)?.[1];
  if (lined && line) selectLine(lined, line - 1);
  box.scrollIntoView({ block: "nearest" });
}

function selectLine(field, index) {
  const lines = field.value.split("\n"), start = lines.slice(0, index).reduce((sum, line) => sum + line.length + 1, 0);
  field.focus();
  field.setSelectionRange(start, start + (lines[index]?.length ?? 0));
  field.scrollTop = (field.scrollHeight * index) / lines.length - field.clientHeight / 2;
}

export function showToken(issued) {
  for (const field of $$("#new-token [data-field]")) field.textContent = issued[field.dataset.field];
  $("#new-token").showModal();
}

// A closed dialog holds no draft and no token.
function wipe(dialog) {
  $("form", dialog)?.reset();
  for (const part of $$(".problem, [data-field], .copied", dialog)) part.replaceChildren();
}

export function closeDialogs() {
  for (const dialog of $$("dialog[open]")) {
    dialog.close();
    wipe(dialog);
  }
}

function copy(button) {
  // `navigator.clipboard` does not exist on a team's server that is reached over plain HTTP.
  getSelection().selectAllChildren(document.getElementById(button.dataset.copies));
  $(".copied", button.closest("dialog")).textContent = document.execCommand("copy") ? "Copied." : "It is selected: copy it with your keyboard.";
}

const ticks = () => $$(".tick > input");

// The bar offers only what can be done to all that is ticked.
function showTicks() {
  const ticked = ticks().filter((box) => box.checked);
  if (!$("#bulk")) return;
  $("#bulk output").textContent = `${ticked.length} selected`;
  for (const button of $$("#bulk [data-needs]")) button.disabled = !ticked.every((box) => box.dataset.can.split(" ").includes(button.dataset.needs));
}

function tickAll(on) {
  for (const box of ticks()) box.checked = on && !box.closest("details:not([open])");
  showTicks();
}

// It spells times as `ago` in terminal.py does.
function showTimes() {
  for (const time of $$("time[data-ago]")) {
    const seconds = (Date.now() - Date.parse(time.dateTime)) / 1000;
    const [size, unit] = [[86400, "d"], [3600, "h"], [60, "min"]].find(([least]) => seconds >= least) ?? [];
    const words = unit ? `${Math.floor(seconds / size)} ${unit} ago` : "just now";
    if (time.textContent !== words) time.textContent = words;
  }
}

export function showControls() {
  showTicks();
  showTimes();
}

// What a click has just put under the pointer takes no click until the pointer moves, or a moment has passed.
export function settle() {
  if (!clicked) return;
  document.body.classList.add("settling");
  clearTimeout(settleTimer);
  settleTimer = setTimeout(() => document.body.classList.remove("settling"), SETTLE_MILLISECONDS);
}

addEventListener("pointermove", (event) => {
  if (!clicked || Math.hypot(event.clientX - clicked.clientX, event.clientY - clicked.clientY) < SAME_SPOT_PIXELS) return;
  clicked = null;
  document.body.classList.remove("settling");
});

// A click that is ignored takes neither the focus nor a selection.
addEventListener("mousedown", (event) => document.body.classList.contains("settling") && event.preventDefault());

addEventListener("click", (event) => {
  const button = event.target.closest("button");
  if (!button) return;
  const { opens, closes, copies, ticks: all } = button.dataset;
  if (opens || closes || (button.type === "submit" && button.form)) {
    if (event.detail > 1) return event.preventDefault();
    clicked = event.detail ? event : null;
    settle();
  }
  if (opens) document.getElementById(opens).showModal();
  if (closes === "dialog") closeDialogs();
  if (closes === "toast") toast();
  if (copies) copy(button);
  if (all) tickAll(all === "all");
});

addEventListener("keydown", (event) => {
  // A key that is held down presses a button once.
  if (event.repeat && event.key === "Enter" && !event.target.matches("textarea")) event.preventDefault();
  const dialog = $("dialog[open]");
  if (!dialog || event.key !== "Tab") return;
  // A browser would let the focus go on to its address bar.
  const stops = $$("button, input:not([type=hidden]), select, textarea, summary, a, [tabindex]", dialog);
  if (event.target !== stops.at(event.shiftKey ? 0 : -1)) return;
  event.preventDefault();
  stops.at(event.shiftKey ? -1 : 0).focus();
});

addEventListener("close", (event) => event.target.open || wipe(event.target), true);
addEventListener("change", showTicks);
addEventListener("pagehide", closeDialogs);
setInterval(showTimes, 5000);
