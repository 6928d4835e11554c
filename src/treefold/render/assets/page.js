// What the reader can do, and the pointer and keys that do it.

const SLIP = { mouse: 5, pen: 10, touch: 10 }; // pixels that a click may move
const PAN_STEP = 80;

const details = element("details");
const isDetailed = () => !details.hidden;

// Actions.

function unfold(ids) {
  arrange(ids);
  const counts = [shown.filter((node) => node.kind === "leaf").length, leaves];
  element("status").textContent = `Leaves shown: ${counts.map((n) => n.toLocaleString("en")).join(" of ")}`;
}

// Unfold exactly these splits, while one box stays where it is on the screen.
function unfoldAround(anchor, ids) {
  const [x, y] = point(anchor.start, anchor.centre);
  unfold(ids);
  const [newX, newY] = point(anchor.start, anchor.centre);
  moveTo(view.x + (x - newX) * view.scale, view.y + (y - newY) * view.scale);
}

function toggle(node) {
  unfoldAround(node, isFolded(node) ? [...open, node.id] : [...open].filter((id) => id !== node.id));
  reveal(node, node.family);
}

function reset() {
  details.hidden = true;
  unfold(opened);
  firstView();
}

function describe(node) {
  const steps = [];
  for (let step = node; step.parent; step = step.parent) steps.push(step);
  steps.reverse();
  const address = [...at, ...steps.filter((step) => step.kind !== "rest").map((step) => step.branch)];
  const tuple = `(${address.join(", ")}${address.length === 1 ? "," : ""})`;
  const rows = [...node.facts, ["address", tuple]].map(([name, fact]) => `<tr><th>${name}</th><td>${fact}</td></tr>`);
  const path = steps.map((step) => `<li>${step.step}</li>`).join("");
  element("facts").innerHTML =
    `<h2>${{ split: "Split", leaf: "Leaf" }[node.kind] ?? "Folded leaves"}</h2><table>${rows.join("")}</table>` +
    (path && `<h2>Path</h2><ol>${path}</ol>`);
}

function showDetails(node) {
  details.hidden = false;
  describe(node);
  reveal(node);
}

function closeDetails() {
  if (details.contains(document.activeElement)) focusOn(current);
  details.hidden = true;
  moveTo();
}

// Make a node the current one. Open details follow it.
function attend(node) {
  if (isDetailed() && node !== current) describe(node);
  current = node;
  draw();
}

function focusOn(node) {
  if (!node) return;
  attend(node);
  items.get(node).focus({ preventScroll: true });
}

// Bring the current node to where it can be read.
function follow() {
  if (view.scale < LEGIBLE / 2) zoomAtGaze(LEGIBLE / view.scale);
  reveal(current);
}

// The focus. The view follows it, unless a click gave it or the window has only come back.

let parked, clicked;
canvas.addEventListener("focusout", ({ target }) => (parked = target === document.activeElement && target));
canvas.addEventListener("focusin", ({ target }) => {
  attend(nodeOf(target));
  if (target !== parked && target !== clicked) follow();
});

// Pointers. One pans, two pinch, and a press that hardly moved is a click.

const pointers = new Map();
let dragging = false;

function position(event) {
  const { left, top } = canvas.getBoundingClientRect();
  return [event.clientX - left, event.clientY - top];
}

canvas.addEventListener("pointerdown", (event) => {
  if (!event.button) pointers.set(event.pointerId, position(event));
  dragging = pointers.size > 1;
});
// Only a click moves the focus, and a drag does not.
canvas.addEventListener("mousedown", (event) => event.preventDefault());
addEventListener("pointermove", (event) => {
  if (!event.buttons) pointers.delete(event.pointerId); // it was let go where the page could not see
  if (!pointers.has(event.pointerId)) return;
  const [[oldX, oldY], [x, y]] = [pointers.get(event.pointerId), position(event)];
  dragging ||= Math.hypot(x - oldX, y - oldY) > (SLIP[event.pointerType] ?? SLIP.mouse);
  if (!dragging) return;
  pointers.set(event.pointerId, [x, y]);
  const other = [...pointers].find(([id]) => id !== event.pointerId)?.[1];
  const reach = (fromX, fromY) => Math.hypot(fromX - other[0], fromY - other[1]) || 1;
  if (other) zoom(reach(x, y) / reach(oldX, oldY), other);
  else pan(x - oldX, y - oldY);
});
for (const type of ["pointerup", "pointercancel"]) {
  addEventListener(type, (event) => pointers.delete(event.pointerId));
}
canvas.addEventListener("click", ({ target, detail: clicks }) => {
  const node = nodeOf(target), button = target.closest("button");
  if (dragging && clicks) return;
  if (!node) {
    if (clicks > 1) return; // the first of two clicks may have moved the box
    closeDetails();
    return document.activeElement.blur();
  }
  (clicked = button ?? items.get(node)).focus({ preventScroll: true, focusVisible: !clicks });
  clicked = null;
  attend(node);
  if (button || isFolded(node)) toggle(node);
  else showDetails(node);
});
canvas.addEventListener("wheel", (event) => {
  event.preventDefault();
  const { deltaX, deltaY } = event, unit = event.deltaMode ? 40 : 1;
  if (Math.abs(deltaX) > Math.abs(deltaY)) pan(-deltaX * unit, 0);
  else zoom(ZOOM_STEP ** ((-deltaY * unit) / 120), position(event));
}, { passive: false });

// Keys. On a box they are those of a tree view, whichever way the tree is drawn.

function press(node) {
  if (isFolded(node)) toggle(node);
  else if (isDetailed()) details.focus();
  else showDetails(node);
}

const treeKeys = {
  ArrowDown: (node) => focusOn(shown[node.order + 1]),
  ArrowUp: (node) => focusOn(shown[node.order - 1]),
  ArrowRight: (node) => (isFolded(node) ? toggle(node) : focusOn(node.family[0])),
  ArrowLeft: (node) => (node.family.length ? toggle(node) : focusOn(node.parent)),
  Home: () => focusOn(root),
  End: () => focusOn(shown.at(-1)),
};
const itemKeys = { ...treeKeys, Enter: press, " ": press };
const panKeys = {
  ArrowLeft: () => pan(PAN_STEP, 0),
  ArrowRight: () => pan(-PAN_STEP, 0),
  ArrowUp: () => pan(0, PAN_STEP),
  ArrowDown: () => pan(0, -PAN_STEP),
};
const pageKeys = {
  "+": () => zoomAtGaze(ZOOM_STEP),
  "=": () => zoomAtGaze(ZOOM_STEP),
  "-": () => zoomAtGaze(1 / ZOOM_STEP),
  Escape: closeDetails,
};

addEventListener("keydown", (event) => {
  const { target, key } = event, node = nodeOf(target);
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const onNode = node && !event.shiftKey && (target.matches("button") ? treeKeys : itemKeys)[key];
  const action = onNode || pageKeys[key] || (!target.closest("#details, #legend") && panKeys[key]);
  if (!action) return;
  event.preventDefault();
  action(node);
  if (onNode) follow();
});

const buttons = {
  "unfold-all": () => unfoldAround(nearest(shown, gaze()), nodes.keys()),
  "reset": reset,
  "fit": () => frame(Math.min(fittingScale(whole), 1)),
  "zoom-in": pageKeys["+"],
  "zoom-out": pageKeys["-"],
  "close": closeDetails,
};
for (const [id, action] of Object.entries(buttons)) element(id).addEventListener("click", action);

// The canvas changes size with the window, and when the header wraps. Its middle stays the middle.
new ResizeObserver(() => {
  const [x, y] = canvasSize().map((length, axis) => (length - view.size[axis]) / 2);
  if (!x && !y) return;
  if (!view.moved) return firstView();
  moveTo(view.x + x, view.y + y);
  if (isDetailed()) reveal(current);
}).observe(canvas);

reset();
draw();
