// The canvas: the photo and its layers, zoom and pan, and strokes as they are drawn.

const COLOURS = ["#000", "#ff3b6b", "#22d3ee"];
const BARS = 30; // room for the caption and the hint

export class Board {
  label = 1;
  brush = 12; // on the screen, so that zooming in makes it finer
  hidden = false;
  spaceDown = false;
  pending = []; // strokes that the server's layer does not hold yet
  #layers = null;
  #view = { scale: 1, x: 0, y: 0 };
  #gesture = null;
  #pointer = null;
  #frame = 0;
  #ink = document.createElement("canvas");

  constructor(canvas, onStroke) {
    this.canvas = canvas;
    this.onStroke = onStroke;
    canvas.onpointerdown = (event) => this.#press(event);
    canvas.onpointermove = (event) => this.#move(event);
    canvas.onpointerup = canvas.onpointercancel = (event) => event.pointerId === this.#gesture?.id && this.release();
    canvas.onpointerleave = () => { this.#pointer = null; this.redraw(); };
    canvas.oncontextmenu = (event) => event.preventDefault();
    canvas.addEventListener("wheel", (event) => {
      event.preventDefault();
      const pixels = event.deltaY * (event.deltaMode ? 30 : 1);
      this.zoom(Math.exp(-pixels * (event.ctrlKey ? 0.01 : 0.002)), event.offsetX, event.offsetY);
    }, { passive: false });
    new ResizeObserver(() => this.fit()).observe(canvas);
  }

  /** Takes {photo, mask, scribbles, width, height}, or null. */
  show(layers) {
    const isNew = layers?.photo !== this.#layers?.photo;
    this.#layers = layers;
    if (isNew) this.fit();
    this.redraw();
  }

  fit() {
    if (this.#layers) {
      const { clientWidth, clientHeight } = this.canvas, { width, height } = this.#layers;
      const scale = Math.min((clientWidth - 16) / width, Math.max(clientHeight - 2 * BARS, 1) / height);
      this.#view = { scale, x: (clientWidth - scale * width) / 2, y: (clientHeight - scale * height) / 2, fitted: scale };
    }
    this.redraw();
  }

  zoom(factor, x = this.canvas.clientWidth / 2, y = this.canvas.clientHeight / 2) {
    const view = this.#view;
    factor = Math.min(Math.max(view.scale * factor, view.fitted / 2), view.fitted * 40) / view.scale || 1;
    Object.assign(view, { scale: view.scale * factor, x: x - (x - view.x) * factor, y: y - (y - view.y) * factor });
    this.redraw();
  }

  release() {
    const stroke = this.#gesture?.stroke;
    this.#gesture = null;
    if (stroke) this.onStroke(stroke);
  }

  redraw() {
    this.#frame ||= requestAnimationFrame(() => { this.#frame = 0; this.#paint(); });
  }

  #onPhoto({ clientX, clientY }) {
    const { left, top } = this.canvas.getBoundingClientRect(), { scale, x, y } = this.#view;
    return [(clientX - left - x) / scale, (clientY - top - y) / scale];
  }

  #press(event) {
    if (!this.#layers || this.#gesture) return;
    this.canvas.setPointerCapture(event.pointerId);
    this.#gesture = { id: event.pointerId, x: event.clientX, y: event.clientY };
    // A finger pans, so that a palm beside the pen draws nothing.
    if (this.spaceDown || event.button === 1 || event.pointerType === "touch") return;
    const penEraser = event.button === 5;
    const label = penEraser ? 0 : event.button === 2 ? (this.label === 2 ? 1 : 2) : this.label;
    this.#gesture.stroke = { label, width: this.brush / this.#view.scale, points: [this.#onPhoto(event)] };
    this.pending.push(this.#gesture.stroke);
    this.redraw();
  }

  #move(event) {
    const gesture = event.pointerId === this.#gesture?.id ? this.#gesture : null;
    this.#pointer = [event.offsetX, event.offsetY];
    if (gesture?.stroke) {
      const events = event.getCoalescedEvents?.() ?? [];
      gesture.stroke.points.push(...(events.length ? events : [event]).map((each) => this.#onPhoto(each)));
    } else if (gesture) {
      this.#view.x += event.clientX - gesture.x;
      this.#view.y += event.clientY - gesture.y;
      Object.assign(gesture, { x: event.clientX, y: event.clientY });
    }
    this.redraw();
  }

  #cleared(canvas) {
    const ratio = devicePixelRatio, { scale, x, y } = this.#view, context = canvas.getContext("2d");
    const [width, height] = [this.canvas.clientWidth, this.canvas.clientHeight].map((side) => Math.ceil(side * ratio) || 1);
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    context.reset();
    context.setTransform(ratio * scale, 0, 0, ratio * scale, ratio * x, ratio * y);
    return context;
  }

  #paint() {
    const context = this.#cleared(this.canvas);
    if (!this.#layers) return;
    const { photo, mask, scribbles, width, height } = this.#layers;
    context.drawImage(photo, 0, 0, width, height);
    if (!this.hidden) context.drawImage(mask, 0, 0, width, height);

    const ink = this.#cleared(this.#ink);
    if (!this.hidden) ink.drawImage(scribbles, 0, 0, width, height);
    ink.lineCap = ink.lineJoin = "round";
    for (const { label, width: lineWidth, points } of this.pending) {
      Object.assign(ink, { lineWidth, strokeStyle: COLOURS[label] });
      ink.globalCompositeOperation = label ? "source-over" : "destination-out";
      ink.beginPath();
      ink.moveTo(points[0][0] + 0.01, points[0][1]); // so that a click leaves a dot
      for (const point of points) ink.lineTo(...point);
      ink.stroke();
    }
    context.resetTransform();
    context.globalAlpha = 0.85;
    context.drawImage(this.#ink, 0, 0);

    if (!this.#pointer || this.spaceDown) return;
    context.scale(devicePixelRatio, devicePixelRatio);
    Object.assign(context, { strokeStyle: this.label ? COLOURS[this.label] : "#fff", lineWidth: 1.5 });
    context.beginPath();
    context.arc(...this.#pointer, this.brush / 2, 0, 2 * Math.PI);
    context.stroke();
  }
}
