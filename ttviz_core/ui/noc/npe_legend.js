// What a chip's cells and lines look like, and what they mean. It is joined to the player's script.

const CORE = 17;
const CELL_MEANINGS = {
  Tensix: ["compute core", "A Tensix core, which runs the op's kernels."],
  DRAM: ["DRAM", "A way into the large memory beside the chip."],
  Ethernet: ["Ethernet", "A way to another chip."],
  PCIe: ["PCIe", "The way to the host computer."],
  Management: ["management", "The controller that looks after clocks and power."],
  CPU: ["CPU", "General-purpose processors."],
  Security: ["security", "The security processor."],
  Router: ["router only", "A cell that only passes traffic on."],
};

function drawCell(parent, x, y, kind) {
  const cell = add(parent, "g", { class: `core ${kind}` });
  add(cell, "rect", { x: x - CORE / 2, y: y - CORE / 2, width: CORE, height: CORE, rx: 3 });
  if (kind !== "Router" && kind !== "Tensix") add(cell, "text", { x, y: y + 3.5 }, kind[0]);
  return cell;
}

function legendEntry(label, meaning, draw) {
  const entry = Object.assign(document.createElement("span"), { title: meaning });
  draw(add(entry, "svg", { width: CORE, height: CORE }));
  entry.append(label);
  return entry;
}

function lineEntry(label, meaning, attributes) {
  return legendEntry(label, meaning, (svg) => add(svg, "path", { d: `M0 ${CORE / 2}H${CORE}`, ...attributes }));
}

function loadLegend(scale) {
  const meaning = "What a link is asked to carry, as a share of what it can. Above 100 %, transfers are slowed.";
  return scale.map((band) => lineEntry(band.label, meaning, { stroke: band.colour, "stroke-width": 6 }));
}

function cellLegend(kinds, hasHops) {
  const entries = [];
  for (const [kind, [label, meaning]] of Object.entries(CELL_MEANINGS)) {
    if (kinds.has(kind)) entries.push(legendEntry(label, meaning, (svg) => drawCell(svg, CORE / 2, CORE / 2, kind)));
  }
  if (hasHops) entries.push(lineEntry("chip to chip", "Traffic over Ethernet.", { class: "hop" }));
  entries.push(lineEntry("routes", "The whole way of the transfers through what you clicked.", { class: "route" }));
  return entries;
}
