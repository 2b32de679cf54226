const MARGIN = 8;
const MAX_SCALE = 32;

/** Which part of a photo is on the screen. Zoom and centre are relative, so they outlast a resize and a burst's flip. */
export class Viewport {
  photo = { width: 1, height: 1 };
  zoom = 1;
  /** @type {Point} */
  centre = [0.5, 0.5];

  /** @param {HTMLElement} frame */
  constructor(frame) {
    this.frame = frame;
  }

  /** Screen pixels for each pixel of the photo. */
  get scale() {
    const { clientWidth, clientHeight } = this.frame;
    const fitting = Math.min((clientWidth - MARGIN) / this.photo.width, (clientHeight - MARGIN) / this.photo.height);
    return Math.max(fitting, 1e-6) * this.zoom;
  }

  /**
   * Shows a box of the photo with plenty of its surroundings.
   * @param {[number, number, number, number]} box
   */
  frameBox([left, top, right, bottom]) {
    const { width, height } = this.photo;
    const share = Math.max((right - left) / width, (bottom - top) / height);
    const sharpest = Math.max((3 * this.zoom) / this.scale, 1); // three pixels of the screen for one of the photo
    this.zoom = Math.min(Math.max(0.3 / share, 1), sharpest);
    this.centre = this.zoom > 1 ? [(left + right) / 2 / width, (top + bottom) / 2 / height] : [0.5, 0.5];
  }

  fit() {
    this.zoom = 1;
    this.centre = [0.5, 0.5];
  }

  /**
   * @param {Point} point
   * @returns {Point}
   */
  toScreen([x, y]) {
    return [
      this.frame.clientWidth / 2 + (x - this.centre[0] * this.photo.width) * this.scale,
      this.frame.clientHeight / 2 + (y - this.centre[1] * this.photo.height) * this.scale,
    ];
  }

  /**
   * @param {Point} point
   * @returns {Point}
   */
  toPhoto([x, y]) {
    const [left, top] = this.toScreen([0, 0]);
    return [(x - left) / this.scale, (y - top) / this.scale];
  }

  /**
   * Moves the photo by screen pixels, but not out of sight.
   * @param {number} right
   * @param {number} down
   */
  pan(right, down) {
    const within = (/** @type {number} */ share) => Math.min(Math.max(share, 0), 1);
    this.centre = [
      within(this.centre[0] - right / this.scale / this.photo.width),
      within(this.centre[1] - down / this.scale / this.photo.height),
    ];
  }

  /**
   * @param {number} factor
   * @param {Point} fixed the point of the screen that stays
   */
  zoomBy(factor, fixed = [this.frame.clientWidth / 2, this.frame.clientHeight / 2]) {
    const place = this.toPhoto(fixed);
    const most = Math.max((MAX_SCALE * this.zoom) / this.scale, 4);
    this.zoom = Math.min(Math.max(this.zoom * factor, 0.5), most);
    const [x, y] = this.toScreen(place);
    this.pan(fixed[0] - x, fixed[1] - y);
  }
}
