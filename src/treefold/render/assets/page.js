"use strict";

// The boxes and labels arrive drawn, as [width, height, markup], with users' text escaped.
// This script places the unfolded ones by the rules of layout.py, and moves the view.

const GAP = 10, STEM = 7, SHORTEST_FAN = 26, LONGEST_FAN = 64, FAN_SLOPE = 0.14;
const MARGIN = 24, ZOOM_STEP = 1.3, CLOSEST = 4, DRAG = 4;
const MOST_BOXES = 800; // past this, only what is in view is drawn; past it again, only ribbons

const element = (id) => document.getElementById(id);
const canvas = element("canvas");
const { at, down, opened, nodes } = JSON.parse(element("picture").textContent);
const root = nodes[0];

nodes.forEach((node, id) => {
  const parent = nodes[node.parent];
  Object.assign(node, { id, parent, children: [], depth: parent ? parent.depth + 1 : 0 });
  if (parent) node.branch = parent.children.push(node) - 1;
});

let open, shown, bounds, selected, pending;
const view = { x: 0, y: 0, scale: 1 };

// Layout. Lengths are "along" the way the tree grows, or "across" it.

const isFolded = (node) => node.stack !== null && !open.has(node.id);
const family = (node) => (isFolded(node) ? [] : node.children);
const face = (node) => (isFolded(node) ? node.stack : node.box);
const along = (drawing) => drawing[down ? 1 : 0];
const across = (drawing) => drawing[down ? 0 : 1];
const point = (a, b) => (down ? [b, a] : [a, b]);
const end = (node) => node.start + along(face(node));
const most = (items, measure) => items.reduce((top, item) => Math.max(top, measure(item)), 0);

function layOut() {
  shown = [root];
  for (const node of shown) for (const child of family(node)) shown.push(child);
  [...shown].reverse().forEach(spread);
  Object.assign(root, { start: 0, centre: root.before });
  const ranks = new Map();
  for (const node of shown.slice(1)) {
    const rank = down ? node.depth : node.parent;
    if (!ranks.has(rank)) ranks.set(rank, []);
    ranks.get(rank).push(node);
  }
  ranks.forEach(lineUp);
  bounds = point(most(shown, end), root.before + root.after);
}

function spread(node) {
  node.before = node.after = Math.max(across(face(node)), across(node.label)) / 2;
  const children = family(node);
  if (!children.length) return;
  let offset = 0, ribbons = 0;
  children.forEach((child, branch) => {
    if (branch) offset += children[branch - 1].after + GAP + child.before;
    Object.assign(child, { offset, source: ribbons + child.ribbon / 2 });
    ribbons += child.ribbon;
  });
  const squeeze = Math.min(1, (0.8 * across(node.box)) / ribbons);
  for (const child of children) {
    child.offset -= offset / 2;
    child.source = (child.source - ribbons / 2) * squeeze;
  }
  node.before = Math.max(node.before, offset / 2 + children[0].before);
  node.after = Math.max(node.after, offset / 2 + children.at(-1).after);
}

function lineUp(peers) {
  const sway = most(peers, (node) => Math.abs(node.offset));
  const fan = Math.min(SHORTEST_FAN + FAN_SLOPE * sway, LONGEST_FAN);
  const straight = most(peers, (node) => end(node.parent)) + fan;
  const start = straight + most(peers, (node) => along(node.label)) + STEM;
  for (const node of peers) {
    Object.assign(node, { straight, start, centre: node.parent.centre + node.offset });
  }
}

// Drawing.

function course(node) {
  const start = end(node.parent), source = node.parent.centre + node.source;
  const bend = (start + node.straight) / 2;
  const curve = [point(bend, source), point(bend, node.centre), point(node.straight, node.centre)];
  return `M${point(start, source)}C${curve.join(" ")}L${point(node.start + 1, node.centre)}`;
}

function placed(drawing, start, centre, attributes = "") {
  const corner = point(start, centre - across(drawing) / 2);
  return `<g transform="translate(${corner})" ${attributes}>${drawing[2]}</g>`;
}

function toggle(node) {
  const [sign, verb] = isFolded(node) ? ["M-4 0h8M0-4v8", "Unfold"] : ["M-4 0h8", "Fold"];
  return `<g class="toggle" data-toggle="${node.id}" tabindex="0" role="button"
    aria-label="${verb}" transform="translate(${point(end(node) + 5, node.centre)})"
    ><circle r="7.5"/><path d="${sign}"/></g>`;
}

function box(node) {
  const middle = (node.straight + node.start - STEM) / 2;
  const label = node.parent ? placed(node.label, middle - along(node.label) / 2, node.centre) : "";
  const state = `data-node="${node.id}" tabindex="0" class="${node === selected ? "selected" : ""}"`;
  return label + placed(face(node), node.start, node.centre, state) + (node.stack ? toggle(node) : "");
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
  const ribbons = edges.map((node) => {
    const width = boxes.length > MOST_BOXES ? Math.max(node.ribbon, 1 / view.scale) : node.ribbon;
    return `<path d="${course(node)}" stroke="${node.colour}" stroke-width="${width}"/>`;
  });
  const trail = edges.filter((node) => node.lit).map(course);
  element("view").innerHTML =
    `<g class="ribbons">${ribbons.join("")}</g><path class="trail" d="${trail.join("")}"/>` +
    (boxes.length > MOST_BOXES ? "" : boxes.map(box).join(""));
}

function report() {
  const leaves = (some) => some.filter((node) => !node.stack).length.toLocaleString("en");
  element("status").textContent = `Leaves shown: ${leaves(shown)} of ${leaves(nodes)}`;
}

function showDetails(node) {
  selected = node;
  element("details").hidden = !node;
  const steps = [];
  for (let step = node; step?.parent; step = step.parent) steps.push(step);
  steps.reverse();
  const address = [...at, ...steps.map((step) => step.branch)];
  const tuple = `(${address.join(", ")}${address.length === 1 ? "," : ""})`;
  const facts = [...(node?.facts ?? []), ["address", tuple]];
  const rows = facts.map(([name, fact]) => `<tr><th>${name}</th><td>${fact}</td></tr>`);
  const path = steps.map((step) => `<li>${step.step}</li>`).join("");
  element("facts").innerHTML =
    `<h2>${node?.stack ? "Split" : "Leaf"}</h2><table>${rows.join("")}</table>` +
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
  const room = [canvas.clientWidth, canvas.clientHeight].map((side) => side - 2 * MARGIN);
  return Math.max(Math.min(1, room[0] / bounds[0], room[1] / bounds[1]), 1e-6);
}

function zoom(factor, x = canvas.clientWidth / 2, y = canvas.clientHeight / 2) {
  const farthest = Math.min(fittingScale() / 2, view.scale);
  const scale = Math.min(Math.max(view.scale * factor, farthest), CLOSEST);
  const change = scale / view.scale;
  moveTo(x - (x - view.x) * change, y - (y - view.y) * change, scale);
}

// Centre the tree where it fits, and otherwise keep its root in sight.
function frame(scale) {
  const [length, breadth] = point(...bounds).map((side) => side * scale);
  const [depth, width] = point(canvas.clientWidth, canvas.clientHeight);
  const side = breadth <= width ? (width - breadth) / 2 : width / 2 - root.centre * scale;
  moveTo(...point(Math.max(MARGIN, down ? 0 : (depth - length) / 2), side), scale);
}

// Unfold exactly these splits. The anchor stays where it is on the screen.
function unfold(ids, anchor = root) {
  const [x, y] = point(anchor.start ?? 0, anchor.centre ?? 0);
  open = new Set(ids);
  layOut();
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
  const { node: boxId, toggle: toggleId } = target.closest("[data-node], [data-toggle]")?.dataset ?? {};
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
