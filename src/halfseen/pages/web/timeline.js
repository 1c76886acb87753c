// A zoomable timeline. A lane has `actions` ({start, end, label, number}), `spans` or `values` (bytes; 255 is unknown).
const AXIS = 18, TITLE = 16, ROW = 24, SERIES = 28, SPANS = 8, GAP = 4, MOST_ROWS = 4, EDGE = 6;

class Timeline {
  canvas = $("#timeline");
  lanes = [];
  unseen = [];
  time = 0;

  // `onPick(action, time)` hears of clicks. With `onEdge(action, side, time)`, the edges of actions can be dragged.
  constructor(onPick, onEdge) {
    Object.assign(this, { onPick, onEdge });
    const { canvas } = this;
    canvas.onpointerdown = (event) => {
      canvas.setPointerCapture(event.pointerId);
      this.drag = { x: event.offsetX, from: this.from, ...this.under(event) };
    };
    canvas.onpointermove = (event) => this.move(event);
    canvas.onpointerup = (event) => this.release(event);
    canvas.onpointercancel = () => (this.drag = null);
    canvas.onwheel = (event) => {
      event.preventDefault();
      if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) this.view(this.from + (event.deltaX / this.width) * this.span, this.span);
      else this.zoom(Math.exp(event.deltaY / 400), this.timeAt(event.offsetX));
    };
    const centre = () => clamp(this.time, this.from, this.from + this.span);
    $("#zoom-in").onclick = () => this.zoom(0.4, centre());
    $("#zoom-out").onclick = () => this.zoom(2.5, centre());
    $("#zoom-all").onclick = () => this.view(0, this.recording.duration);
  }

  open(recording, span) {
    this.recording = recording;
    this.view(0, span);
  }

  show(lanes) {
    let top = AXIS;
    for (const lane of (this.lanes = lanes)) {
      const ends = [];
      for (const action of lane.actions?.sort((a, b) => a.start - b.start) ?? []) {
        const free = ends.findIndex((end) => end <= action.start + 0.25);
        action.row = free < 0 ? Math.min(ends.length, MOST_ROWS - 1) : free;
        ends[action.row] = action.end;
      }
      lane.top = top + TITLE;
      lane.height = lane.actions ? ROW * Math.max(ends.length, 1) : lane.spans ? SPANS : SERIES;
      top = lane.top + lane.height + GAP;
    }
    this.canvas.style.height = `${top}px`;
    this.draw();
  }

  get width() { return this.canvas.clientWidth; }
  timeAt(x) { return this.from + (x / this.width) * this.span; }
  zoom(factor, about) {
    const span = clamp(this.span * factor, Math.min(1, this.recording.duration), this.recording.duration);
    this.view(about - ((about - this.from) * span) / this.span, span);
  }

  view(from, span) {
    this.span = Math.min(span, this.recording.duration);
    this.from = clamp(from, 0, this.recording.duration - this.span);
    this.draw();
  }

  // Keeps the playhead in view when it moves, unless the view was panned away from it.
  follow(time) {
    const inView = (t) => t >= this.from && t <= this.from + this.span;
    const turn = !this.drag && !inView(time) && (inView(this.time) || Math.abs(time - this.time) > 0.5);
    this.time = time;
    this.view(turn ? time - this.span / 5 : this.from, this.span);
  }

  under({ offsetX, offsetY }) {
    const time = this.timeAt(offsetX), slack = (EDGE / this.width) * this.span;
    const lane = this.lanes.find((one) => one.actions && offsetY >= one.top && offsetY < one.top + one.height);
    const away = (one) => Math.max(one.start - time, time - one.end, 0);
    const near = lane?.actions.filter((one) => one.row === Math.floor((offsetY - lane.top) / ROW) && away(one) < slack);
    const action = near?.sort((a, b) => away(a) - away(b))[0];
    const wide = action && this.onEdge && action.end - action.start > 2 * slack;
    return { action, side: wide ? ["start", "end"].find((side) => Math.abs(action[side] - time) < slack) : undefined };
  }

  move(event) {
    const { drag, canvas } = this;
    if (!drag) {
      const { action, side } = this.under(event);
      canvas.style.cursor = side ? "ew-resize" : "";
      canvas.title = action ? described(action) : "";
    } else if ((drag.moved ||= Math.abs(event.offsetX - drag.x) > 3)) {
      if (drag.side) drag.time = clamp(this.timeAt(event.offsetX), 0, this.recording.duration);
      this.view(drag.side ? this.from : drag.from - ((event.offsetX - drag.x) / this.width) * this.span, this.span);
    }
  }

  release(event) {
    const { drag } = this;
    this.drag = null;
    if (drag && !drag.moved) this.onPick(drag.action, this.timeAt(event.offsetX));
    else if (drag?.side) this.onEdge(drag.action, drag.side, drag.time);
  }

  // Many changes within one frame cost one drawing.
  draw() {
    this.pending ||= requestAnimationFrame(() => {
      this.pending = 0;
      this.paint();
    });
  }

  paint() {
    const [pen, width, height] = sized(this.canvas), { from, span } = this;
    const x = (time) => ((time - from) / span) * width;
    const fill = (spans, top, down) => {
      for (const [start, end] of spans) if (end >= from && start <= from + span) pen.fillRect(x(start), top, Math.max(x(end) - x(start), 0.5), down);
    };
    Object.assign(pen, { font: "11px system-ui, sans-serif", textBaseline: "middle" });
    this.paintAxis(pen, x, width);
    for (const lane of this.lanes) {
      pen.fillStyle = "#5b6676";
      pen.fillText(lane.title, 0, lane.top - TITLE / 2);
      pen.fillStyle = "#f3f5f7";
      pen.fillRect(0, lane.top, width, lane.height);
      pen.fillStyle = pen.createPattern(tile(UNSEEN), "repeat");
      fill(this.unseen, lane.top, lane.height);
      pen.fillStyle = "#3f8f6b";
      if (lane.spans) fill(lane.spans, lane.top, lane.height);
      if (lane.values) this.paintValues(pen, lane, width);
      if (lane.actions) this.paintActions(pen, lane, x, width);
    }
    for (const [time, colour] of [[this.mark, "#b83c00"], [this.drag?.time, "#b83c00"], [this.time, "#1c2430"]]) {
      pen.fillStyle = colour;
      if (time !== undefined) pen.fillRect(x(time) - 1, AXIS - 2, 2, height);
    }
  }

  paintAxis(pen, x, width) {
    const started = this.recording.clock, shift = started ?? 0;
    const steps = [0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 86400];
    const step = steps.find((one) => (one / this.span) * width > 76) ?? 86400;
    pen.fillStyle = "#5b6676";
    for (let n = Math.ceil((this.from + shift) / step); n * step - shift < this.from + this.span; n++) {
      const time = n * step - shift;
      pen.fillRect(x(time), 2, 1, AXIS - 6);
      pen.fillText(clock(time + 1e-3, started, step < 1 ? 1 : 0), x(time) + 4, AXIS / 2);
    }
  }

  paintValues(pen, { values, rate, top, height, colours }, width) {
    const perPixel = (this.span / width) * rate, samples = clamp(Math.ceil(perPixel), 1, 32);
    for (let pixel = 0; pixel < width; pixel++) {
      let total = 0, count = 0;
      for (let n = 0; n < samples; n++) {
        const value = values[Math.floor(this.from * rate + (pixel + n / samples) * perPixel)];
        if (value < 255) [total, count] = [total + value, count + 1];
      }
      const filled = (height * total) / count / 254;
      colours.forEach((colour, part) => {
        pen.fillStyle = colour;
        if (count) pen.fillRect(pixel, part ? top : top + height - filled, 1, part ? height - filled : filled);
      });
    }
  }

  paintActions(pen, lane, x, width) {
    const patterns = new Map();
    for (const action of lane.actions) {
      const left = x(action.start), across = Math.max(x(action.end) - left, action.end > action.start ? 0.4 : 3);
      if (left > width) break;
      if (left + across < 0) continue;
      const top = lane.top + action.row * ROW + 2, { number } = action;
      if (!patterns.has(number)) patterns.set(number, number < data.colours.length ? data.colours[number] : pen.createPattern(tile(number), "repeat"));
      pen.fillStyle = patterns.get(number);
      pen.globalAlpha = action.suggested ? 0.5 : 1;
      pen.fillRect(left, top, across - (across > 4), ROW - 4);
      pen.globalAlpha = 1;
      if (action === this.selected) Object.assign(pen, { lineWidth: 2, strokeStyle: "#1c2430" }).strokeRect(left, top - 1, across, ROW - 2);
      const shown = Math.min(left + across, width) - Math.max(left, 0);
      if (shown > 24 && pen.measureText(action.label).width < shown - 8) {
        pen.fillStyle = [0, 7].includes(number % data.colours.length) && !action.suggested ? "#fff" : "#000";
        pen.fillText(action.label, Math.max(left, 0) + 4, top + ROW / 2 - 1.5);
      }
    }
  }
}

function described({ label, start, end, score, visible }) {
  const shares = Object.entries({ sure: score, visible }).filter(([, share]) => typeof share === "number");
  return [label, `${(end - start).toFixed(1)} s`, ...shares.map(([name, share]) => `${Math.round(100 * share)}% ${name}`)].join(" · ");
}
