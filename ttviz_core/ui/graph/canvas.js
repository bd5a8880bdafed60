// Draws a graph that Python has laid out, and tells Python of a click on a box, an operation or a tensor.

const INSET = 11, SIGN = 18, HEADER = 25;

function swatch(colour) {
  const element = document.createElement("i");
  if (colour) element.style.background = colour;
  else element.className = "unknown";
  return element;
}

class Canvas {
  constructor(root) {
    this.part = (name) => root.querySelector(`.${name}`);
    this.camera = new Camera(this.part, {
      aim: () => this.aim(),
      // The last view outlives the page, so that Back from a detail returns to the same spot.
      onMove: (view) => (window.lastGraphView = { view, drawing: this.drawing }),
      takesWheel: true,
      largestFit: 1,
    });
  }

  update(data, send) {
    this.send = send;
    this.data = data;
    this.draw();
    this.drawLegend(data.legend);
    this.aim();
  }

  aim() {
    const { camera, data, aimed, clicked } = this;
    if (!camera.room.width || !data) return;
    this.drawing = JSON.stringify([data.subject, data.search, data.nodes.map((node) => [node.key, node.isOpen])]);
    const last = window.lastGraphView;
    const found = data.nodes.find((node) => node.key === data.found);
    camera.whole = { width: data.width, height: data.height };
    if (last?.drawing === this.drawing) {
      camera.scale = last.view.scale;
      camera.move(last.view.x, last.view.y);
      if (found && !aimed) camera.reveal(found);
    } else if (clicked && aimed.subject === data.subject && (aimed.search === data.search || !found)) {
      // A box that closes may join a stack, which has another key.
      const holds = (node) => node.kind !== "tensor" && node.first <= clicked.first && clicked.first <= node.last;
      const node = data.nodes.find((node) => node.key === clicked.key) ?? data.nodes.findLast(holds) ?? data.nodes[0];
      camera.pin(node, clicked.x, clicked.y);
      camera.reveal(node);
      this.clicked = null;
    } else {
      camera.start(found ?? data.nodes[0]);
    }
    this.aimed = data;
  }

  draw() {
    const scene = this.part("scene");
    scene.replaceChildren();
    const [frames, lines, labels, fronts] = [0, 1, 2, 3].map(() => add(scene, "g"));
    this.edges = this.data.edges.map((edge) => ({ edge, parts: this.drawEdge(lines, labels, edge) }));
    for (const node of this.data.nodes) {
      if (node.isOpen) this.drawFrame(frames, fronts, node);
      else this.drawNode(fronts, node);
    }
  }

  drawEdge(lines, labels, edge) {
    const mark = edge.isFound ? " found" : "";
    const line = add(lines, "path", { class: `edge${mark}`, d: edge.path, "marker-end": "url(#arrow)" });
    const label = add(labels, "g", { class: `shape${mark}` });
    add(label, "title", {}, edge.tip);
    add(label, "text", { x: edge.at[0], y: edge.at[1] + 4 }, edge.label);
    label.onclick = () => this.send("pick", { tensor: edge.tensor });
    label.onpointerenter = () => this.light((other) => other === edge);
    label.onpointerleave = () => this.light(() => false);
    return [line, label];
  }

  drawFrame(frames, fronts, node) {
    const { x, y, width, height } = node;
    add(frames, "rect", { class: `frame ${this.marks(node)}`, x, y, width, height, rx: 8 });
    const header = this.button(fronts, node, "header");
    add(header, "rect", { width, height: HEADER, rx: 8 });
    add(header, "text", { class: "sign", x: INSET, y: 17 }, "−");
    const text = add(header, "text", { x: INSET + SIGN, y: 17 });
    add(text, "tspan", { class: "title" }, node.title);
    add(text, "tspan", { class: "subtitle", dx: 8 }, node.subtitle);
  }

  drawNode(fronts, node) {
    const group = this.button(fronts, node, `node ${this.marks(node)}`);
    if (node.fill) group.style.cssText = `--fill: ${node.fill}; --ink: ${node.ink}`;
    const size = { width: node.width - node.depth, height: node.height - node.depth, rx: node.opens ? 5 : 13 };
    for (const offset of node.depth ? [node.depth, node.depth / 2, 0] : [0]) {
      add(group, "rect", { x: offset, y: offset, ...size });
    }
    if (node.opens) add(group, "text", { class: "sign", x: INSET, y: 24 }, "+");
    const x = (size.width + (node.opens ? SIGN : 0)) / 2;
    const room = size.width - (node.opens ? SIGN : 0) - INSET;
    for (const [name, y] of [["title", 16], ["subtitle", 31]]) {
      const text = add(group, "text", { class: name, x, y }, node[name]);
      // Python can only estimate the width of a text.
      if (text.getComputedTextLength() > room) text.setAttribute("textLength", room);
    }
    group.onpointerenter = () => this.light((edge) => edge.source === node.key || edge.target === node.key);
    group.onpointerleave = () => this.light(() => false);
  }

  marks(node) {
    return [node.kind, node.key === this.data.found && "found", node.hasFailed && "failed"].filter(Boolean).join(" ");
  }

  button(parent, node, classes) {
    const transform = `translate(${node.x} ${node.y})`;
    const group = add(parent, "g", { class: classes, transform, role: "button", tabindex: 0, "aria-label": node.title });
    if (node.opens) group.setAttribute("aria-expanded", node.isOpen);
    add(group, "title", {}, node.tip);
    group.onclick = () => this.pick(node);
    group.onkeydown = (event) => { if (event.key === "Enter") this.pick(node); };
    group.onfocus = () => { if (group.matches(":focus-visible")) this.camera.reveal(node); };
    return group;
  }

  pick(node) {
    if (!node.opens) return this.send("pick", { [node.kind]: node.first });
    const { x, y, scale } = this.camera;
    this.clicked = { key: node.key, first: node.first, x: x + node.x * scale, y: y + node.y * scale };
    this.send("pick", { box: node.key });
  }

  light(isLit) {
    for (const { edge, parts } of this.edges) parts.forEach((part) => part.classList.toggle("lit", isLit(edge)));
  }

  drawLegend({ title, colours, top, hasUnknown }) {
    const scale = colours.length ? ["0", ...colours.map(swatch), top] : [];
    this.part("legend").replaceChildren(`${title}: `, ...scale, ...(hasUnknown ? [swatch(null), "not recorded"] : []));
  }
}

export default function ({ data, parentElement, setTriggerValue }) {
  const root = parentElement.querySelector(".graph");
  root.canvas ??= new Canvas(root);
  root.canvas.update(data, setTriggerValue);
}
