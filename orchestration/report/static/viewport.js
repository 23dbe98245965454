// A window on a drawing, which zooms. It pans by scrolling, so touch and the arrow keys work as they do anywhere.

const [LEAST_SCALE, MOST_SCALE, ZOOM_STEP] = [0.05, 2, 1.3];

class Viewport {
  static #made = new Map();

  static of(root) {
    if (!this.#made.has(root)) this.#made.set(root, new Viewport(root));
    return this.#made.get(root);
  }

  constructor(root) {
    this.canvas = element("div", { class: "canvas" });
    this.sizer = element("div", { class: "sizer" }, this.canvas);
    this.scroller = element("div", { class: "scroller", tabindex: 0 }, this.sizer);
    const actions = [
      ["−", "Zoom out", "-", () => this.zoom(this.scale / ZOOM_STEP)],
      ["+", "Zoom in", "+=", () => this.zoom(this.scale * ZOOM_STEP)],
      ["Fit", "Fit to the window", "0", () => this.zoom(this.fitting)],
    ];
    const buttons = actions.map(([text, title, keys, act]) => {
      const button = element(
        "button",
        { type: "button", title: `${title} (${keys[0]})`, "aria-label": title },
        text,
      );
      button.addEventListener("click", act);
      root.addEventListener("keydown", (e) => keys.includes(e.key) && !e.ctrlKey && !e.metaKey && act());
      return button;
    });
    root.append(this.scroller, element("div", { class: "zoom" }, buttons));
    this.#zoomByWheel();
    this.#panByDragging();
  }

  get fitting() {
    const { offsetWidth, offsetHeight } = this.scroller;
    return Math.min(1, (offsetWidth - 2) / this.width, (offsetHeight - 2) / this.height);
  }

  /** Shows a new drawing, fitted but no smaller than `least`, with the element `middle` in view. */
  frame({ width, height }, least, middle) {
    Object.assign(this, { width, height });
    Object.assign(this.canvas.style, { width: `${width}px`, height: `${height}px` });
    this.#resize(Math.max(least, this.fitting));
    this.scroller.scrollTo(0, 0);
    if (!middle) return;
    const [box, frame] = [middle.getBoundingClientRect(), this.scroller.getBoundingClientRect()];
    this.scroller.scrollBy(
      box.x + box.width / 2 - frame.x - frame.width / 2,
      box.y + box.height / 2 - frame.y - frame.height / 2,
    );
  }

  /** Zooms about a point of the screen, by default the middle of the window. */
  zoom(scale, x, y) {
    const [frame, before] = [this.scroller.getBoundingClientRect(), this.sizer.getBoundingClientRect()];
    [x, y] = [x ?? frame.x + frame.width / 2, y ?? frame.y + frame.height / 2];
    this.#resize(scale);
    const after = this.sizer.getBoundingClientRect();
    const growth = after.width / before.width;
    this.scroller.scrollBy(after.x + (x - before.x) * growth - x, after.y + (y - before.y) * growth - y);
  }

  #resize(scale) {
    this.scale = Math.min(Math.max(scale, LEAST_SCALE), MOST_SCALE);
    this.canvas.style.scale = this.scale;
    Object.assign(this.sizer.style, {
      width: `${this.width * this.scale}px`,
      height: `${this.height * this.scale}px`,
    });
  }

  // A pinch on a trackpad arrives as the wheel with Ctrl.
  #zoomByWheel() {
    const onWheel = (event) => {
      if (!event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      const steps = Math.max(-1, Math.min(1, event.deltaY / 25));
      this.zoom(this.scale / ZOOM_STEP ** steps, event.clientX, event.clientY);
    };
    this.scroller.addEventListener("wheel", onWheel, { passive: false });
  }

  #panByDragging() {
    let dragged = 0;
    this.sizer.addEventListener("dragstart", (event) => event.preventDefault());
    this.sizer.addEventListener("pointerdown", () => (dragged = 0));
    this.sizer.addEventListener("pointermove", (event) => {
      if (event.pointerType !== "mouse" || event.buttons !== 1) return;
      dragged += Math.hypot(event.movementX, event.movementY);
      // Once the pointer is captured, letting go of it follows no link.
      if (dragged > 5) this.sizer.setPointerCapture(event.pointerId);
      this.scroller.scrollBy(-event.movementX, -event.movementY);
    });
  }
}
