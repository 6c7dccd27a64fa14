// The picture: entries by requests, above the size of the context. Only what is in view is drawn,
// and a row is a few runs, so the work follows the screen and not the length of the session.
const FONT = "11px Inter, system-ui, sans-serif";
const COLOURS = ["card", "line", "edge", "ink", "soft", "native", "bar", "absent", "absent-wash", "good", "warn"];
const SIGNS = { alert: ["▲", "warn"], supported: ["✓", "good"], unsupported: ["✕", "absent"], unchecked: ["○", "soft"] };
const THICKNESS = { native: 0.2, pinned: 0.56, absent: 0.76, unanswered: 0.56 };
const LANES = 50, PLOT = 156, AXIS = 24, FEWEST = 8;
const short = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 }).format;
const clamp = (value, low, high) => Math.max(low, Math.min(value, high));
let current;

export function showPicture(open) {
  const root = document.getElementById("picture");
  if (root && current?.root !== root) current = new Picture(root, open);
  if (root) current.read();
  else current = null;
}

addEventListener("resize", () => current?.restyle());
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => current?.restyle());

class Picture {
  zoom = null; // the first column in view and the one after the last, or null for all
  cursor = null;
  drag = null;

  constructor(root, open) {
    Object.assign(this, { root, open, scroller: root.querySelector(".rows"), readout: root.querySelector("#readout") });
    [this.lanes, this.cells, this.plot] = root.querySelectorAll("canvas");
    this.scroller.addEventListener("scroll", () => this.draw());
    for (const canvas of [this.lanes, this.cells, this.plot]) {
      canvas.addEventListener("pointermove", (event) => this.point(event));
      canvas.addEventListener("pointerleave", () => this.move(null));
      canvas.addEventListener("click", (event) => this.click(event));
    }
    this.plot.addEventListener("pointerdown", (event) => {
      this.point(event);
      this.drag = { column: this.cursor.column, x: event.clientX };
      this.plot.setPointerCapture(event.pointerId);
    });
    this.plot.addEventListener("pointercancel", () => (this.drag = null));
    root.addEventListener("keydown", (event) => this.press(event));
    root.addEventListener("blur", () => this.move(null));
    root.parentElement.addEventListener("click", (event) => {
      const factor = event.target.dataset.zoom;
      if (factor) this.scale(Number(factor));
    });
  }

  read() {
    Object.assign(this, JSON.parse(document.getElementById("picture-data").textContent));
    this.labels = [...this.scroller.querySelectorAll("li")];
    this.index = new Map(this.columns.map((column, index) => [column.number, index]));
    // A pin's tokens may be an estimate, which errs on the high side.
    this.columns.forEach((column, at) => Object.assign(column, { at, pins: Math.min(column.pin_tokens, column.tokens) }));
    this.marks = this.marks.filter((mark) => this.index.has(mark.request));
    if (this.cursor?.row >= this.rows.length) this.cursor = null;
    this.restyle();
  }

  restyle() {
    this.colour = {};
    for (const name of COLOURS) {
      this.plot.style.color = `var(--${name})`;
      this.colour[name] = getComputedStyle(this.plot).color;
    }
    const tile = new OffscreenCanvas(5, 5).getContext("2d");
    tile.fillStyle = this.colour["absent-wash"];
    tile.fillRect(0, 0, 5, 5);
    Object.assign(tile, { strokeStyle: this.colour.absent, lineWidth: 1.3 });
    tile.stroke(new Path2D("M-1 6L6 -1M-1 1L1 -1M4 6L6 4"));
    this.hatch = tile.createPattern(tile.canvas, "repeat");
    this.rowHeight = this.labels[0]?.offsetHeight ?? 26;
    this.draw();
  }

  get span() { return this.zoom ?? [0, this.columns.length]; }
  x(column) { return Math.round((column - this.span[0]) * this.step); }

  pen(canvas, height) {
    canvas.style.height = `${height}px`;
    canvas.width = this.width * devicePixelRatio;
    canvas.height = height * devicePixelRatio;
    const pen = canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    Object.assign(pen, { font: FONT, textBaseline: "middle" });
    pen.box = (colour, x, y, width, tall, alpha = 1) => {
      Object.assign(pen, { fillStyle: this.colour[colour] ?? colour, globalAlpha: alpha });
      pen.fillRect(x, y, width, tall);
      pen.globalAlpha = 1;
    };
    pen.write = (colour, text, x, y, textAlign = "left") => {
      Object.assign(pen, { fillStyle: this.colour[colour], textAlign });
      pen.fillText(text, x, y);
    };
    return pen;
  }

  draw() {
    const [first, last] = this.span;
    this.width = this.plot.clientWidth;
    this.step = this.width / (last - first);
    this.starts = [];
    for (let at = first; at < last; at++) {
      if (at === first || this.columns[at].window > this.columns[this.starts.at(-1)].window) this.starts.push(at);
    }
    const height = Math.min(this.rows.length * this.rowHeight, parseFloat(getComputedStyle(this.scroller).maxHeight));
    this.drawLanes(this.pen(this.lanes, LANES));
    this.drawCells(this.pen(this.cells, Math.floor(height)), height);
    this.drawPlot(this.pen(this.plot, PLOT));
  }

  drawGuides(pen, top, bottom) {
    const faint = this.starts.length > this.width / 24;
    for (const at of this.starts.slice(1)) pen.box("ink", this.x(at) - 1, top, 1, bottom - top, faint ? 0.15 : 0.55);
    if (!this.cursor) return;
    const ends = [this.cursor.column, this.drag?.column ?? this.cursor.column];
    const left = this.x(Math.min(...ends));
    pen.box("ink", left, top, Math.max(this.x(Math.max(...ends) + 1) - left, 2), bottom - top, 0.1);
  }

  drawLanes(pen) {
    this.drawGuides(pen, 10, LANES);
    this.starts.forEach((at, place) => {
      const number = this.columns[at].window, room = this.x(this.starts[place + 1] ?? this.span[1]) - this.x(at) - 8;
      const names = [`Window ${number} · ${this.causes[number]}`, `Window ${number}`, `${number}`];
      pen.write("soft", names.find((name) => pen.measureText(name).width < room) ?? "", this.x(at) + (place ? 6 : 0), 18);
    });
    // Whatever rows are scrolled into view, this line shows every request that lacked an entry.
    for (let at = this.span[0]; at < this.span[1]; at++) {
      if (this.columns[at].absent && this.columns[at].answered) pen.box("absent", Math.min(this.x(at), this.width - 4), LANES - 3, Math.max(this.step + 0.5, 4), 2);
    }
    pen.font = `bold 12px Inter, system-ui, sans-serif`;
    for (const mark of this.marks) {
      const [sign, colour] = SIGNS[mark.kind], x = this.markX(mark);
      pen.box("card", x - 6, 32, 12, 13);
      pen.write(colour, sign, x, 39, "center");
    }
  }

  markX(mark) {
    const x = this.x(this.index.get(mark.request) + 0.5);
    return x < 0 || x > this.width ? -99 : clamp(x, 6, this.width - 6);
  }

  drawCells(pen, height) {
    const { rowHeight, step } = this, scrolled = this.scroller.scrollTop, [first, last] = this.span;
    const top = Math.floor(scrolled / rowHeight), rows = this.rows.slice(top, top + height / rowHeight + 2);
    const paint = (wanted) => rows.forEach((row, offset) => {
      for (const [from, to, how] of row.runs) {
        if ((how === "absent" || how === "unanswered") !== wanted) continue;
        const left = Math.max(this.x(this.index.get(from)), -4), right = Math.min(this.x(this.index.get(to) + 1), this.width + 4);
        if (right < 0 || left > this.width) continue;
        const thick = Math.round(rowHeight * THICKNESS[how]);
        const y = Math.round((top + offset + 0.5) * rowHeight - thick / 2 - scrolled);
        // One absent or unanswered request among thousands must still show, so it is drawn last and never too thin.
        const width = Math.max(right - left, wanted ? 4 : 1), x = Math.min(left, this.width - Math.min(width, 4));
        if (how === "unanswered") {
          const gap = step >= 9 ? 3 : 0;
          pen.box("warn", x, y, width - gap, thick);
          pen.box("card", x + 1.5, y + 1.5, width - gap - 3, thick - 3);
          continue;
        }
        pen.box(how === "pinned" ? "bar" : how, x, y, width, thick);
        if (wanted) pen.box(this.hatch, x + 1, y + 1, width - 2, thick - 2);
      }
    });
    rows.forEach((_, offset) => pen.box("line", 0, Math.round((top + offset + 0.5) * rowHeight - scrolled), this.width, 1, 0.7));
    paint(false);
    paint(true);
    if (step >= 4) {
      for (let at = first; at < last; at++) {
        const x = this.x(at), end = this.x(at + 1);
        if (this.columns[at].kind !== "turn") pen.box("card", x, 0, end - x, height);
        else if (step >= 9) pen.box("card", end - (step >= 22 ? 2 : 1), 0, step >= 22 ? 2 : 1, height);
      }
    }
    this.drawGuides(pen, 0, height);
    if (this.cursor?.row >= 0) {
      Object.assign(pen, { strokeStyle: this.colour.ink, lineWidth: 2 });
      pen.strokeRect(this.x(this.cursor.column), this.cursor.row * rowHeight - scrolled + 1, Math.max(step - 1, 4), rowHeight - 2);
    }
  }

  drawPlot(pen) {
    const [first, last] = this.span, floor = PLOT - AXIS;
    const turns = this.columns.slice(first, last).filter((column) => column.kind === "turn");
    const most = Math.max(10, ...turns.map((column) => column.tokens)), unit = 10 ** Math.floor(Math.log10(most));
    const ceiling = unit * [1, 1.2, 1.6, 2, 2.4, 3, 4, 5, 6, 8, 10].find((times) => times * unit >= most);
    const y = (tokens) => floor - (tokens && Math.max((tokens / ceiling) * (floor - 22), 1.5));
    const outline = (field) => {
      const path = new Path2D();
      turns.forEach((column, place) => {
        path.lineTo(this.x(column.at), y(column[field]));
        path.lineTo(this.x(turns[place + 1]?.at ?? column.at + 1), y(column[field]));
      });
      return path;
    };
    for (const tokens of [0, ceiling / 2, ceiling]) pen.box("line", 0, Math.round(y(tokens)), this.width, 1);
    for (const [field, colour, globalAlpha] of [["tokens", "soft", 0.12], ["cached", "soft", 0.25], ["pins", "bar", 0.85]]) {
      const area = outline(field);
      area.lineTo(this.x((turns.at(-1)?.at ?? 0) + 1), floor);
      area.lineTo(this.x(turns[0]?.at ?? 0), floor);
      Object.assign(pen, { fillStyle: this.colour[colour], globalAlpha });
      pen.fill(area);
    }
    Object.assign(pen, { strokeStyle: this.colour.soft, lineWidth: 1.25, lineJoin: "round" });
    pen.stroke(outline("tokens"));
    this.drawGuides(pen, 0, floor);
    for (const tokens of [ceiling / 2, ceiling]) {
      pen.box("card", 0, y(tokens) - 14, pen.measureText(short(tokens)).width + 5, 13, 0.85);
      pen.write("soft", short(tokens), 2, y(tokens) - 7);
    }
    const every = [1, 2, 5, 10, 20, 50, 100, 200, 500, 1000].find((count) => count * this.step >= 44) ?? 2000;
    for (let at = first; at < last; at++) {
      const { number } = this.columns[at];
      if (number % every === 0) pen.write("soft", number, clamp(this.x(at + 0.5), 12, this.width - 15), floor + 13, "center");
    }
  }

  point(event) {
    const frame = event.target.getBoundingClientRect(), x = event.clientX - frame.left, [first, last] = this.span;
    let column = clamp(first + Math.floor(x / this.step), first, last - 1), row = -1;
    if (event.target === this.cells) {
      row = clamp(Math.floor((event.clientY - frame.top + this.scroller.scrollTop) / this.rowHeight), 0, this.rows.length - 1);
      // Where cells are thinner than a pointer, the absent one nearby is the one that is meant.
      const near = this.step < 4 && this.how(row, column) !== "absent"
        && this.rows[row].runs.find(([from, , how]) => how === "absent" && Math.abs(this.x(this.index.get(from)) + 2 - x) <= 4);
      if (near) column = this.index.get(near[0]);
    } else if (event.target === this.lanes) {
      const mark = this.marks.findLast((mark) => Math.abs(this.markX(mark) - x) < 7);
      if (mark) column = this.index.get(mark.request);
    }
    this.move({ column, row });
  }

  click(event) {
    const drag = this.drag;
    this.drag = null;
    this.point(event);
    if (!drag || Math.abs(event.clientX - drag.x) < 5) return this.follow();
    this.view(Math.min(drag.column, this.cursor.column), Math.abs(drag.column - this.cursor.column) + 1);
    this.move(null);
  }

  follow() { this.open(`requests/${this.columns[this.cursor.column].id}`); }

  view(first, count) {
    const all = this.columns.length;
    count = clamp(Math.round(count), Math.min(FEWEST, all), all);
    first = clamp(Math.round(first), 0, all - count);
    this.zoom = count < all ? [first, first + count] : null;
  }

  scale(factor) {
    const [first, last] = this.span, fixed = this.cursor?.column ?? (this.zoom && last < this.columns.length ? (first + last) / 2 : last);
    if (factor === Infinity) this.zoom = null;
    else this.view(fixed - (fixed - first) * factor, (last - first) * factor);
    this.move(this.cursor);
  }

  press(event) {
    if (event.target !== this.root || event.ctrlKey || event.metaKey || event.altKey) return;
    const [first, last] = this.span, leap = event.shiftKey ? 10 : 1, all = this.columns.length;
    const moves = {
      ArrowLeft: [-leap, 0], ArrowRight: [leap, 0], ArrowUp: [0, -leap], ArrowDown: [0, leap],
      Home: [-all, 0], End: [all, 0], PageUp: [0, -15], PageDown: [0, 15],
    };
    if (event.key === "Enter" && this.cursor) return this.follow();
    if (event.key === "Escape") return this.move(null);
    if (!moves[event.key]) return;
    event.preventDefault();
    const from = this.cursor ?? { column: last - 1, row: 0 };
    const [across, down] = this.cursor || !event.key.startsWith("Arrow") ? moves[event.key] : [0, 0];
    const column = clamp(from.column + across, 0, all - 1), row = Math.min(Math.max(from.row + down, 0), this.rows.length - 1);
    this.view(clamp(first, column - (last - first) + 1, column), last - first);
    const { scroller, rowHeight } = this;
    scroller.scrollTop = clamp(scroller.scrollTop, (row + 1) * rowHeight - scroller.clientHeight, row * rowHeight);
    this.move({ column, row });
  }

  how(row, at) {
    const { number, kind } = this.columns[at];
    if (kind !== "turn") return `only turns carry rules`;
    return this.rows[row].runs.find(([from, to]) => from <= number && number <= to)?.[2] ?? "not in force";
  }

  move(cursor) {
    this.labels[this.cursor?.row]?.classList.remove("current");
    this.labels[cursor?.row]?.classList.add("current");
    this.cursor = cursor;
    this.draw();
    this.readout.textContent = cursor ? this.describe(cursor) : "";
    if (!cursor) return;
    const x = this.plot.offsetLeft + this.x(cursor.column), width = this.readout.offsetWidth;
    const right = x + this.step + 12, y = cursor.row < 0 ? 0 : (cursor.row + 1) * this.rowHeight - this.scroller.scrollTop;
    this.readout.style.left = `${right + width < this.root.clientWidth ? right : Math.max(x - width - 12, 0)}px`;
    this.readout.style.top = `${LANES + y + 4}px`;
  }

  describe({ column: at, row }) {
    const column = this.columns[at], n = (value) => value.toLocaleString("en");
    return [
      `Request ${column.number} · ${column.kind} · id ${column.id}`,
      column.outcome !== "answered" && `It ${column.outcome_text}.`,
      row >= 0 && `${this.rows[row].id}: ${this.ways[this.how(row, at)] ?? this.how(row, at)}`,
      `Window ${column.window} · ${new Date(column.time).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "medium" })}`,
      `${column.estimated ? "About " : ""}${n(column.tokens)} tokens, ${n(column.cached)} cached, ${n(column.pin_tokens)} in pins`,
      ...this.marks.filter((mark) => mark.request === column.number).slice(-4).map((mark) => `${SIGNS[mark.kind][0]} ${mark.text}`),
    ].filter(Boolean).join("\n");
  }
}
