// The filmstrip. Only the frames in view exist, so 20,000 photos are as quick as 20.

const STEP = 116;

export class Strip {
  #frames = new Map();
  #photos = [];
  #current = null;

  constructor(element, onPick) {
    this.element = element;
    this.onPick = onPick;
    element.onscroll = () => this.draw();
    element.addEventListener("wheel", (event) => (element.scrollLeft += event.deltaY), { passive: true });
    new ResizeObserver(() => this.draw()).observe(element);
  }

  show(photos, current) {
    this.#photos = photos;
    this.#current = current;
    this.element.firstChild.style.width = `${photos.length * STEP + 8}px`;
    this.element.scrollLeft = (photos.indexOf(current) + 0.5) * STEP - this.element.clientWidth / 3;
    this.draw();
  }

  draw() {
    const first = Math.floor(this.element.scrollLeft / STEP);
    const visible = this.#photos.slice(first, first + Math.ceil(this.element.clientWidth / STEP) + 1);
    for (const [photo, frame] of this.#frames) {
      if (visible.includes(photo)) continue;
      frame.firstChild.removeAttribute("src"); // cancels its download
      frame.remove();
      this.#frames.delete(photo);
    }
    visible.forEach((photo, offset) => {
      const frame = this.#frames.get(photo) ?? this.#add(photo);
      frame.className = `frame ${photo.state}${photo === this.#current ? " current" : ""}`;
      frame.style.left = `${(first + offset) * STEP + 8}px`;
    });
  }

  #add(photo) {
    const frame = Object.assign(document.createElement("button"), { title: photo.name, tabIndex: -1 });
    const source = `/api/photos/${photo.key}/thumbnail.jpg`;
    frame.append(Object.assign(new Image(), { alt: "", fetchPriority: "low", loading: "lazy", src: source }));
    frame.onclick = () => { frame.blur(); this.onPick(photo); }; // or Enter would press it again
    this.element.firstChild.append(frame);
    this.#frames.set(photo, frame);
    return frame;
  }
}
