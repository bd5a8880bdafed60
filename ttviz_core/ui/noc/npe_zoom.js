// Zooms and pans an SVG through its view box. It is joined to the player's script.

const ZOOM_STEP = 1.5, SMALLEST_VIEW = 160, DRAG_PIXELS = 4;

class Zoom {
  constructor(svg) {
    this.svg = svg;
    svg.addEventListener("wheel", (event) => {
      // A plain wheel keeps scrolling the page. A pinch arrives with Ctrl held.
      if (!event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      const at = new DOMPoint(event.clientX, event.clientY).matrixTransform(svg.getScreenCTM().inverse());
      this.by(Math.exp(-Math.max(-40, Math.min(40, event.deltaY)) / 150), at);
    }, { passive: false });
    svg.onpointerdown = (event) => {
      this.grip = { x: event.clientX, y: event.clientY, box: this.box };
      this.hasDragged = false;
    };
    svg.onpointermove = (event) => { if (event.buttons && this.grip) this.drag(event); };
    // The end of a drag is no click on what lies under the pointer.
    svg.addEventListener("click", (event) => { if (this.hasDragged) event.stopPropagation(); }, true);
  }

  setWhole(width, height) {
    if (this.whole?.width === width && this.whole?.height === height) return;
    this.whole = { x: 0, y: 0, width, height };
    this.fit();
  }

  fit() {
    this.show(this.whole);
  }

  by(factor, at = { x: this.box.x + this.box.width / 2, y: this.box.y + this.box.height / 2 }) {
    const { x, y, width, height } = this.box;
    const shrink = Math.max(1 / factor, SMALLEST_VIEW / width);
    const box = { x: at.x - (at.x - x) * shrink, y: at.y - (at.y - y) * shrink, width: width * shrink, height: height * shrink };
    this.show(box.width >= this.whole.width && box.height >= this.whole.height ? this.whole : box);
  }

  drag(event) {
    const { x, y, box } = this.grip;
    const [dx, dy] = [event.clientX - x, event.clientY - y];
    this.hasDragged ||= Math.hypot(dx, dy) > DRAG_PIXELS;
    const scale = this.svg.getScreenCTM().a;
    if (this.hasDragged) this.show({ ...box, x: box.x - dx / scale, y: box.y - dy / scale });
  }

  show({ x, y, width, height }) {
    const within = (start, room) => (room < 0 ? room / 2 : Math.min(room, Math.max(0, start)));
    this.box = { x: within(x, this.whole.width - width), y: within(y, this.whole.height - height), width, height };
    this.svg.setAttribute("viewBox", `${this.box.x} ${this.box.y} ${width} ${height}`);
  }
}

