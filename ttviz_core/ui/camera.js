// Pans and zooms the `.scene` of an SVG `.board`, by pointer, keys and three buttons. It is joined to the scripts that draw.

const ZOOM_STEP = 1.4, LARGEST = 3, SMALLEST_READABLE = 0.85, MARGIN = 14, DRAG_PIXELS = 4, KEY_PIXELS = 80;
const ARROWS = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };

class Camera {
  // `aim` is called when the window has a new size. It has none until it is on the page.
  // A plain wheel scrolls the page, unless `takesWheel`. The button zooms in on the point that `focus` gives, if any.
  constructor(part, { aim, onMove, focus, takesWheel = false, largestFit = LARGEST }) {
    const [svg, scene] = [part("board"), part("scene")];
    Object.assign(this, { svg, scene, onMove, takesWheel, largestFit, x: 0, y: 0, scale: 1, whole: { width: 1, height: 1 } });
    new ResizeObserver(aim).observe(svg);
    part("zoom-in").onclick = () => {
      const point = focus?.();
      this.zoom(ZOOM_STEP, ...(point ? [this.x + point[0] * this.scale, this.y + point[1] * this.scale] : []));
    };
    part("zoom-out").onclick = () => this.zoom(1 / ZOOM_STEP);
    part("zoom-fit").onclick = () => this.fit();
    svg.addEventListener("wheel", (event) => this.wheel(event), { passive: false });
    svg.onpointerdown = (event) => {
      this.grip = { x: event.clientX - this.x, y: event.clientY - this.y, from: event };
      this.hasDragged = false;
    };
    svg.onpointermove = (event) => { if (event.buttons && this.grip) this.drag(event); };
    svg.onpointerup = () => (this.grip = null);
    // The end of a drag is no click on what lies under the pointer.
    svg.addEventListener("click", (event) => { if (this.hasDragged) event.stopPropagation(); }, true);
    svg.onkeydown = (event) => {
      const way = ARROWS[event.key];
      if (!way) return;
      event.preventDefault();
      this.move(this.x + way[0] * KEY_PIXELS, this.y + way[1] * KEY_PIXELS);
    };
  }

  get room() {
    return this.svg.getBoundingClientRect();
  }

  // The scale at which all of a box is in sight.
  fitting(box = this.whole) {
    const { width, height } = this.room;
    return Math.min(this.largestFit, (width - 2 * MARGIN) / box.width, (height - 2 * MARGIN) / box.height);
  }

  wheel(event) {
    // A pinch arrives with Ctrl held.
    const isZoom = event.ctrlKey || event.metaKey;
    if (!isZoom && !this.takesWheel) return;
    event.preventDefault();
    if (!isZoom) return this.move(this.x - event.deltaX, this.y - event.deltaY);
    const factor = Math.exp(-Math.max(-40, Math.min(40, event.deltaY)) / 150);
    this.zoom(factor, event.clientX - this.room.left, event.clientY - this.room.top);
  }

  drag(event) {
    const { x, y, from } = this.grip;
    this.hasDragged ||= Math.hypot(event.clientX - from.clientX, event.clientY - from.clientY) > DRAG_PIXELS;
    if (!this.hasDragged) return;
    this.svg.setPointerCapture(event.pointerId);
    this.move(event.clientX - x, event.clientY - y);
  }

  zoom(factor, x = this.room.width / 2, y = this.room.height / 2) {
    const scale = Math.max(this.fitting(), Math.min(LARGEST, this.scale * factor));
    const growth = scale / this.scale;
    this.scale = scale;
    this.move(x - (x - this.x) * growth, y - (y - this.y) * growth);
  }

  // Fills the window with a box of the drawing, or with all of it.
  fit(box = { ...this.whole, x: 0, y: 0 }) {
    this.scale = Math.max(this.fitting(), this.fitting(box));
    const { width, height } = this.room;
    this.pin(box, (width - box.width * this.scale) / 2, (height - box.height * this.scale) / 2);
  }

  // All of the drawing if its text can then be read, or else the part around a node.
  start(node) {
    this.scale = this.fitting() >= SMALLEST_READABLE ? this.fitting() : 1;
    const { width, height } = this.room;
    const across = node.width > width ? MARGIN : (width - node.width) / 2;
    this.pin(node, across, Math.max(MARGIN, (height - node.height) / 2));
  }

  // Puts a node's top left corner at a point of the window.
  pin(node, x, y) {
    this.move(x - node.x * this.scale, y - node.y * this.scale);
  }

  // Moves as little as will bring a node into sight. If it is too large, its top left corner is shown.
  reveal(node) {
    const { width, height } = this.room;
    const shift = (start, size, room) => Math.max(MARGIN - start, Math.min(0, room - MARGIN - start - size));
    this.move(
      this.x + shift(this.x + node.x * this.scale, node.width * this.scale, width),
      this.y + shift(this.y + node.y * this.scale, node.height * this.scale, height),
    );
  }

  move(x, y) {
    const [width, height] = [this.whole.width * this.scale, this.whole.height * this.scale];
    const within = (start, spare) => Math.min(MARGIN, Math.max(spare - MARGIN, start));
    // A drawing with room to spare is centred, and hangs from the top.
    const spare = this.room.width - width;
    this.x = spare >= 2 * MARGIN ? spare / 2 : within(x, spare);
    this.y = within(y, this.room.height - height);
    this.scene.setAttribute("transform", `translate(${this.x} ${this.y}) scale(${this.scale})`);
    this.showsAll = this.scale <= this.fitting();
    this.onMove?.({ x: this.x, y: this.y, scale: this.scale });
  }
}

