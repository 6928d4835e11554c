// The boxes and labels arrive drawn, with users' text escaped. This script folds and unfolds them,
// has layout.js place them, and moves the view.

const MARGIN = 24, ZOOM_STEP = 1.3, CLOSEST = 4, DRAG = 4;
const MOST_BOXES = 800; // past this, only what is in view is drawn; past it again, only ribbons

const element = (id) => document.getElementById(id);
const canvas = element("canvas");
const { at, down, leaves, opened, nodes } = JSON.parse(element("picture").textContent);
const root = nodes[0];

nodes.forEach((node, id) => {
  const parent = nodes[node.parent];
  Object.assign(node, { id, parent, children: [], depth: parent ? parent.depth + 1 : 0 });
  parent?.children.push(node);
});

let open, shown, bounds, selected, pending;
const view = { x: 0, y: 0, scale: 1 };

const isFolded = (node) => node.stack !== null && !open.has(node.id);
const point = (along, across) => (down ? [across, along] : [along, across]);

function arrange() {
  shown = [root];
  for (const node of shown) {
    node.box = isFolded(node) ? node.stack : node.card;
    node.family = isFolded(node) ? [] : node.children;
    for (const child of node.family) shown.push(child);
  }
  bounds = layOut(shown, down);
}

// Drawing.

function course(node) {
  const start = end(node.parent), { source, centre, straight } = node;
  const bend = (start + straight) / 2;
  const curve = [point(bend, source), point(bend, centre), point(straight, centre)];
  return `M${point(start, source)}C${curve.join(" ")}L${point(node.start + 1, centre)}`;
}

function placed(face, start, centre, attributes = "") {
  const corner = point(start, centre - face.across / 2);
  return `<g transform="translate(${corner})" ${attributes}>${face.markup}</g>`;
}

function toggle(node) {
  const [sign, verb] = isFolded(node) ? ["M-4 0h8M0-4v8", "Unfold"] : ["M-4 0h8", "Fold"];
  return `<g class="toggle" data-toggle="${node.id}" tabindex="0" role="button"
    aria-label="${verb}" transform="translate(${point(end(node) + 5, node.centre)})"
    ><circle r="7.5"/><path d="${sign}"/></g>`;
}

function box(node) {
  const labelStart = (node.straight + node.start - STEM - node.label.along) / 2;
  const state = `data-node="${node.id}" tabindex="0"${node === selected ? ' class="selected"' : ""}`;
  return [
    node.parent ? placed(node.label, labelStart, node.centre) : "",
    placed(node.box, node.start, node.centre, state),
    node.stack ? toggle(node) : "",
  ].join("");
}

function overlapsView(corner, opposite) {
  const limits = [canvas.clientWidth, canvas.clientHeight];
  return [view.x, view.y].every((shift, axis) => {
    const ends = [corner[axis], opposite[axis]].map((length) => length * view.scale + shift);
    return Math.max(...ends) > -200 && Math.min(...ends) < limits[axis] + 200;
  });
}

function draw() {
  const inView = (from) => (node) =>
    shown.length <= MOST_BOXES ||
    overlapsView(point(from(node).start, from(node).centre), point(end(node), node.centre));
  const edges = shown.slice(1).filter(inView((node) => node.parent));
  const boxes = shown.filter(inView((node) => node));
  const strokes = edges.map((node) => {
    const width = boxes.length > MOST_BOXES ? Math.max(node.ribbon, 1 / view.scale) : node.ribbon;
    return `<path d="${course(node)}" stroke="${node.colour}" stroke-width="${width}"/>`;
  });
  const trail = edges.filter((node) => node.lit).map(course);
  element("view").innerHTML =
    `<g class="ribbons">${strokes.join("")}</g><path class="trail" d="${trail.join("")}"/>` +
    (boxes.length > MOST_BOXES ? "" : boxes.map(box).join(""));
}

function report() {
  const counts = [shown.filter((node) => node.kind === "leaf").length, leaves];
  element("status").textContent = `Leaves shown: ${counts.map((n) => n.toLocaleString("en")).join(" of ")}`;
}

function showDetails(node) {
  selected = node;
  element("details").hidden = !node;
  const steps = [];
  for (let step = node; step?.parent; step = step.parent) steps.push(step);
  steps.reverse();
  const address = [...at, ...steps.filter((step) => step.kind !== "rest").map((step) => step.branch)];
  const tuple = `(${address.join(", ")}${address.length === 1 ? "," : ""})`;
  const facts = [...(node?.facts ?? []), ["address", tuple]];
  const rows = facts.map(([name, fact]) => `<tr><th>${name}</th><td>${fact}</td></tr>`);
  const path = steps.map((step) => `<li>${step.step}</li>`).join("");
  element("facts").innerHTML =
    `<h2>${{ split: "Split", leaf: "Leaf" }[node?.kind] ?? "Folded leaves"}</h2><table>${rows.join("")}</table>` +
    (path && `<h2>Path</h2><ol>${path}</ol>`);
  draw();
}

// The view.

function moveTo(x, y, scale = view.scale) {
  Object.assign(view, { x, y, scale });
  element("view").setAttribute("transform", `translate(${x} ${y}) scale(${scale})`);
  cancelAnimationFrame(pending);
  if (shown.length > MOST_BOXES) pending = requestAnimationFrame(draw);
}

function fittingScale() {
  const [depth, width] = point(canvas.clientWidth - 2 * MARGIN, canvas.clientHeight - 2 * MARGIN);
  return Math.max(Math.min(1, depth / bounds.along, width / bounds.across), 1e-6);
}

function zoom(factor, x = canvas.clientWidth / 2, y = canvas.clientHeight / 2) {
  const least = Math.min(fittingScale() / 2, view.scale);
  const scale = Math.min(Math.max(view.scale * factor, least), CLOSEST);
  const change = scale / view.scale;
  moveTo(x - (x - view.x) * change, y - (y - view.y) * change, scale);
}

// Centre the tree where it fits, and otherwise keep its root in sight.
function frame(scale) {
  const [length, breadth] = [bounds.along * scale, bounds.across * scale];
  const [depth, width] = point(canvas.clientWidth, canvas.clientHeight);
  const side = breadth <= width ? (width - breadth) / 2 : width / 2 - root.centre * scale;
  moveTo(...point(Math.max(MARGIN, down ? 0 : (depth - length) / 2), side), scale);
}

// Unfold exactly these splits. The anchor stays where it is on the screen.
function unfold(ids, anchor = root) {
  const [x, y] = point(anchor.start ?? 0, anchor.centre ?? 0);
  open = new Set(ids);
  arrange();
  const [newX, newY] = point(anchor.start, anchor.centre);
  moveTo(view.x + (x - newX) * view.scale, view.y + (y - newY) * view.scale);
  draw();
  report();
}

function reset() {
  unfold(opened);
  frame(1);
}

function activate(target) {
  const hit = target.closest("[data-node], [data-toggle]");
  const { node: boxId, toggle: toggleId } = hit?.dataset ?? {};
  const node = nodes[boxId ?? toggleId];
  if (node && (toggleId || isFolded(node))) {
    unfold(isFolded(node) ? [...open, node.id] : [...open].filter((id) => id !== node.id), node);
  } else {
    showDetails(node);
  }
  canvas.querySelector(`[data-toggle="${toggleId}"], [data-node="${boxId}"]`)?.focus();
}

// Input. One pointer pans, two pinch, and a press that hardly moved is a click.

const pointers = new Map();
let travelled = 0;

function onCanvas(event) {
  const { left, top } = canvas.getBoundingClientRect();
  return [event.clientX - left, event.clientY - top];
}

canvas.addEventListener("pointerdown", (event) => {
  if (!event.button) pointers.set(event.pointerId, onCanvas(event));
  travelled = 0;
});
addEventListener("pointermove", (event) => {
  if (!pointers.has(event.pointerId)) return;
  const [[oldX, oldY], [x, y]] = [pointers.get(event.pointerId), onCanvas(event)];
  const other = [...pointers].find(([id]) => id !== event.pointerId)?.[1];
  pointers.set(event.pointerId, [x, y]);
  travelled += Math.hypot(x - oldX, y - oldY);
  const reach = (fromX, fromY) => Math.hypot(fromX - other[0], fromY - other[1]) || 1;
  if (other) zoom(reach(x, y) / reach(oldX, oldY), ...other);
  else moveTo(view.x + x - oldX, view.y + y - oldY);
});
for (const type of ["pointerup", "pointercancel"]) {
  addEventListener(type, (event) => pointers.delete(event.pointerId));
}
canvas.addEventListener("click", (event) => {
  if (travelled < DRAG) activate(event.target);
});
canvas.addEventListener("wheel", (event) => {
  event.preventDefault();
  zoom(ZOOM_STEP ** (-event.deltaY / (event.deltaMode ? 3 : 120)), ...onCanvas(event));
}, { passive: false });

const pan = (x, y) => () => moveTo(view.x + x, view.y + y);
const keys = {
  "+": () => zoom(ZOOM_STEP),
  "=": () => zoom(ZOOM_STEP),
  "-": () => zoom(1 / ZOOM_STEP),
  ArrowLeft: pan(80, 0),
  ArrowRight: pan(-80, 0),
  ArrowUp: pan(0, 80),
  ArrowDown: pan(0, -80),
  Escape: () => showDetails(undefined),
  Enter: ({ target }) => canvas.contains(target) && activate(target),
};
addEventListener("keydown", (event) => event.ctrlKey || event.metaKey || keys[event.key]?.(event));
addEventListener("resize", pan(0, 0));

const buttons = {
  "unfold-all": () => unfold(nodes.map((node) => node.id)),
  "reset": reset,
  "fit": () => frame(fittingScale()),
  "zoom-in": keys["+"],
  "zoom-out": keys["-"],
  "close": keys.Escape,
};
for (const [id, action] of Object.entries(buttons)) element(id).addEventListener("click", action);

reset();
