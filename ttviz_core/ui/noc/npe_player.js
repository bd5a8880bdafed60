// Draws the chips and plays a window of timesteps. Python is asked only for another window, or told of a pause or a click.

const CELL = 40, CHIP_GAP = 44, TITLE = 24;
const FRAME_MS = 50;
const STRIP = { width: 600, height: 36, lane: 14 };
// Per direction: the step in columns and rows, and the side of the cell on which its NoC is drawn.
const WAYS = [[1, 0, -1], [0, 1, -1], [-1, 0, 1], [0, -1, 1]];

class Player {
  constructor(root) {
    this.part = (name) => root.querySelector(`.${name}`);
    this.root = root;
    this.timer = null;
    this.camera = new Camera(this.part, { aim: () => this.aim(), focus: () => this.spotCentre() });
    this.part("play").onclick = () => (this.timer ? this.pause() : this.play());
    this.part("back").onclick = () => this.jump(this.step - 1);
    this.part("forward").onclick = () => this.jump(this.step + 1);
    this.part("peak").onclick = () => this.jump(this.board.peakStep);
    this.part("scrubber").oninput = (event) => { this.stop(); this.show(Number(event.target.value)); };
    this.part("scrubber").onchange = (event) => this.jump(Number(event.target.value));
    this.part("strip").onclick = (event) => {
      const box = event.currentTarget.getBoundingClientRect();
      const { firstStep, lastStep } = this.board;
      if (!this.data.fixed) this.jump(firstStep + Math.round((lastStep - firstStep) * (event.clientX - box.left) / box.width));
    };
  }

  update(data, send) {
    const isNewStep = this.data?.step !== data.step && data.step !== this.sentStep;
    const isNewSpot = data.spot && data.spot !== this.data?.spot;
    const boardKey = JSON.stringify(data.board);
    Object.assign(this, { data, send, board: data.board });
    if (boardKey !== this.boardKey) {
      this.boardKey = boardKey;
      this.stop();
      this.drawBoard();
      this.step = data.step;
    } else if (isNewStep) {
      this.step = data.step;
    }
    if (data.fixed) this.stop();
    this.part("controls").hidden = this.part("scrubber").hidden = Boolean(data.fixed);
    Object.assign(this.part("scrubber"), { min: this.board.firstStep, max: this.board.lastStep });
    this.drawStrip();
    this.drawChoice();
    this.show(this.step);
    if (isNewSpot) this.reveal();
    this.aim();
  }

  // Shows the box that is `wanted`, once. After that the visitor's own zoom stays.
  aim() {
    const { camera, wanted } = this;
    if (!camera.room.width) return;
    if (wanted || camera.showsAll) camera.fit(wanted);
    else camera.move(camera.x, camera.y);
    this.wanted = undefined;
  }

  // The answer about the chosen spot is drawn beside the player, from its top down.
  reveal() {
    const origin = this.origins.get(Number(this.data.spot.split(".")[0]));
    if (origin && this.data.spot !== this.clickedSpot) {
      const { rows, cols } = this.board;
      this.wanted = { x: origin[0], y: origin[1] - TITLE, width: (cols + 1) * CELL, height: (rows + 1) * CELL + TITLE };
    }
    requestAnimationFrame(() => this.root.scrollIntoView({ block: "nearest" }));
  }

  spotCentre() {
    return this.data.spot && this.centre(...this.data.spot.split(".", 3).map(Number));
  }

  colour(percent) {
    return this.data.scale.find((band) => band.upTo === null || percent <= band.upTo).colour;
  }

  centre(chip, row, col) {
    const origin = this.origins.get(chip);
    return origin && [origin[0] + (col + 1) * CELL, origin[1] + (row + 1) * CELL];
  }

  // A link that wraps around the edge is two stubs: one leaving, one arriving on the far side.
  geometry(number) {
    const { span, rows, cols, directions } = this.board;
    const [dx, dy, side] = WAYS[number % 4];
    const cell = Math.floor(number / 4);
    const [chip, row, col] = [Math.floor(cell / span / span), Math.floor(cell / span) % span, cell % span];
    if (!this.origins.has(chip)) return null;
    const stretch = (r, c, from, to) => {
      const [x, y] = this.centre(chip, r, c);
      const point = (along) => `${x + dx * along + (dy ? side * 4.5 : 0)} ${y + dy * along + (dx ? side * 4.5 : 0)}`;
      return `M${point(from)}L${point(to)}`;
    };
    const wraps = col + dx < 0 || col + dx >= cols || row + dy < 0 || row + dy >= rows;
    const path = wraps
      ? stretch(row, col, CORE / 2, CELL * 0.7) + stretch((row + dy + rows) % rows, (col + dx + cols) % cols, -CELL * 0.7, -CORE / 2)
      : stretch(row, col, CORE / 2, CELL - CORE / 2);
    const link = directions[number % 4];
    return { path, key: `${chip}.${row}.${col}.${link}`, name: `${link} at chip ${chip}, row ${row}, col ${col}` };
  }

  drawBoard() {
    const { rows, cols, chips, cells, hops } = this.board;
    const scene = this.part("scene");
    scene.replaceChildren();
    const [width, height] = [(cols + 1) * CELL, (rows + 1) * CELL];
    this.origins = new Map(chips.map((c) => [c.chip, [c.x * (width + CHIP_GAP), c.y * (height + CHIP_GAP) + TITLE]]));
    const extent = (axis) => Math.max(...chips.map((c) => c[axis])) + 1;
    this.camera.whole = { width: extent("x") * (width + CHIP_GAP) - CHIP_GAP, height: extent("y") * (height + CHIP_GAP) - CHIP_GAP + TITLE };
    this.wanted = { x: 0, y: 0, ...this.camera.whole };
    scene.classList.toggle("many", chips.length > 2);
    const [ground, bridges, routes, links, cores] = Array.from({ length: 5 }, () => add(scene, "g"));
    Object.assign(this, { routeLayer: routes, linkLayer: links, links: new Map(), lit: new Set() });
    const kinds = new Map(cells.map((cell) => [`${cell.row}.${cell.col}`, cell.kind]));
    for (const [chip, [x, y]] of this.origins) {
      add(ground, "rect", { x, y, width, height, rx: 10, class: "chip" });
      add(ground, "text", { x: x + 4, y: y - 6, class: "title" }, `Chip ${chip}`);
      for (let col = 0; col < cols; col++) add(ground, "text", { x: x + (col + 1) * CELL, y: y + 10, class: "axis" }, col);
      for (let row = 0; row < rows; row++) {
        add(ground, "text", { x: x + 7, y: y + (row + 1) * CELL + 3, class: "axis" }, row);
        for (let col = 0; col < cols; col++) this.drawCore(cores, chip, row, col, kinds.get(`${row}.${col}`) ?? "Router");
      }
    }
    for (const hop of hops) {
      const [from, to] = [this.centre(...hop.slice(0, 3)), this.centre(...hop.slice(3))];
      if (!from || !to) continue;
      const bend = `${(from[0] + to[0]) / 2 + (to[1] - from[1]) / 8} ${(from[1] + to[1]) / 2 + Math.abs(to[0] - from[0]) / 8}`;
      add(add(bridges, "path", { d: `M${from}Q${bend} ${to}`, class: "hop" }), "title", {}, `Ethernet, chip ${hop[0]} to chip ${hop[3]}`);
    }
    const present = new Set(kinds.values());
    if (kinds.size < rows * cols) present.add("Router");
    this.part("loads").replaceChildren("Link load:", ...loadLegend(this.data.scale));
    this.part("cells").replaceChildren(...cellLegend(present, hops.length > 0));
  }

  drawCore(layer, chip, row, col, kind) {
    const key = `${chip}.${row}.${col}`;
    const core = drawCell(layer, ...this.centre(chip, row, col), kind);
    core.dataset.key = key;
    add(core, "title", {}, `${kind} at chip ${chip}, row ${row}, col ${col}`);
    core.onclick = () => this.pick(key);
  }

  drawStrip() {
    const { strip, cycles } = this.board;
    const svg = this.part("strip");
    svg.replaceChildren();
    add(svg, "title", {}, "The load of the busiest link over time. The dashed line is its capacity.");
    const top = Math.max(100, ...strip);
    const width = STRIP.width / strip.length;
    strip.forEach((percent, bin) => {
      const height = STRIP.height * percent / top;
      add(svg, "rect", { x: bin * width, y: STRIP.height - height, width: width + 0.3, height, fill: this.colour(percent) });
    });
    const limit = STRIP.height * (1 - 100 / top);
    add(svg, "path", { d: `M0 ${limit}H${STRIP.width}`, class: "limit" });
    const lanes = [...new Set(this.data.zones.map((bar) => bar.lane))];
    const at = (cycle) => STRIP.width * Math.min(1, Math.max(0, (cycle - cycles[0]) / (cycles[1] - cycles[0])));
    const laneTop = (lane) => STRIP.height + 4 + lanes.indexOf(lane) * STRIP.lane;
    for (const bar of this.data.zones) {
      const box = { x: at(bar.from), y: laneTop(bar.lane), width: Math.max(1, at(bar.to) - at(bar.from)), height: STRIP.lane - 2 };
      const count = bar.zones > 1 ? ` (${bar.zones} zones)` : "";
      add(add(svg, "rect", { ...box, class: "zone" }), "title", {}, `${bar.lane}: ${bar.name}${count}, cycles ${bar.from} to ${bar.to}`);
      const label = `${bar.name} · ${bar.lane}`;
      const text = [label, bar.name].find((candidate) => candidate.length * 5.5 < box.width);
      if (text) add(svg, "text", { x: box.x + 3, y: box.y + 10, class: "zone-name" }, text);
    }
    this.stripHeight = STRIP.height + 4 + lanes.length * STRIP.lane;
    svg.setAttribute("viewBox", `0 0 ${STRIP.width} ${this.stripHeight}`);
    this.cursor = add(svg, "rect", { y: 1, height: this.stripHeight - 2, class: "cursor" });
  }

  drawChoice() {
    this.routeLayer.replaceChildren();
    const paths = this.data.routes.map((number) => this.geometry(number)?.path ?? "");
    add(this.routeLayer, "path", { d: paths.join(""), class: "route" });
  }

  show(step) {
    const { firstStep, lastStep } = this.board;
    const { fixed, frames, spot } = this.data;
    this.step = step;
    const frame = fixed ? [null, ...fixed.loads] : frames[step];
    const [from, to] = fixed ? [fixed.first, fixed.last] : [step, step];
    const slot = STRIP.width / (lastStep - firstStep + 1);
    this.cursor.setAttribute("x", (from - firstStep) * slot);
    this.cursor.setAttribute("width", Math.max(2, (to - from + 1) * slot));
    this.part("scrubber").value = step;
    this.part("board").classList.toggle("stale", !frame);
    if (!frame) {
      this.part("readout").textContent = `Timestep ${step} of ${lastStep}`;
      return;
    }
    const lit = new Set();
    let worst = 0;
    for (let index = 1; index < frame.length; index += 2) {
      const link = this.link(frame[index]);
      if (!link) continue;
      const percent = frame[index + 1];
      worst = Math.max(worst, percent);
      link.line.setAttribute("stroke", this.colour(percent));
      link.line.setAttribute("stroke-width", percent > 100 ? 6.5 : 3.5);
      link.title.textContent = `${link.name}: ${percent} % of capacity`;
      link.group.style.display = "";
      lit.add(link);
    }
    for (const link of this.lit) if (!lit.has(link)) link.group.style.display = "none";
    this.lit = lit;
    this.part("board").querySelector(".chosen")?.classList.remove("chosen");
    if (spot) this.part("board").querySelector(`[data-key="${CSS.escape(spot)}"]`)?.classList.add("chosen");
    const load = lit.size ? `worst link ${worst} %` : "no link loads to show";
    this.part("readout").textContent = `Timestep ${step} of ${lastStep}, cycle ${frame[0]?.toLocaleString("en")}: ${load}`;
  }

  link(number) {
    if (!this.links.has(number)) {
      const shape = this.geometry(number);
      const group = shape && add(this.linkLayer, "g", { class: "link", "data-key": shape.key });
      if (group) {
        add(group, "path", { d: shape.path, class: "target" });
        group.onclick = () => this.pick(shape.key);
      }
      this.links.set(number, group && { group, name: shape.name, line: add(group, "path", { d: shape.path }), title: add(group, "title") });
    }
    return this.links.get(number);
  }

  play() {
    if (this.step >= this.board.lastStep) this.jump(this.board.firstStep);
    this.part("play").textContent = "Pause";
    this.routeLayer.replaceChildren();
    this.timer = setInterval(() => this.tick(), FRAME_MS);
  }

  tick() {
    const { frames } = this.data;
    const { lastStep } = this.board;
    if (!this.part("board").isConnected) return this.stop();
    if (this.step >= lastStep) return this.pause();
    const speed = Number(this.part("speed").value);
    const next = Math.min(lastStep, this.step + speed);
    if (frames[next]) this.show(next);
    // The next window is fetched while this one still has a second to play.
    const ahead = Math.min(lastStep, next + speed * 1000 / FRAME_MS);
    if (!frames[ahead] && this.askedFrom !== frames) {
      this.askedFrom = frames;
      this.tell({ step: frames[next] ? Math.max(next, Math.min(this.data.step + 1, lastStep)) : next });
    }
  }

  stop() {
    clearInterval(this.timer);
    this.timer = this.askedFrom = null;
    this.part("play").textContent = "Play";
  }

  pause() {
    this.jump(this.step);
  }

  jump(step) {
    this.stop();
    this.show(Math.min(this.board.lastStep, Math.max(this.board.firstStep, step)));
    this.tell({ step: this.step });
  }

  pick(spot) {
    this.stop();
    this.clickedSpot = spot;
    this.tell({ step: this.step, spot });
  }

  tell(move) {
    this.sentStep = move.step;
    this.send("move", move);
  }
}

export default function ({ data, parentElement, setTriggerValue }) {
  const root = parentElement.querySelector(".player");
  root.player ??= new Player(root);
  root.player.update(data, setTriggerValue);
}
