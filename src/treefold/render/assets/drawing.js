// The elements on the canvas. Boxes and labels arrive drawn, with users' text escaped.
// A node keeps its element for as long as it is drawn, and so keeps the focus and a click under way.

const MOST_BOXES = 800; // past this, only what is in view is drawn; past it again, only ribbons
const SPARE = 200; // pixels round the canvas that count as in view

const items = new Map(); // the element of each node that is drawn
let pending, drawnRibbons;

const nodeOf = (target) => nodes[target.closest("[data-node]")?.dataset.node];
const pixels = (lengths) => lengths.map((length) => `${length}px`);

function course(node) {
  const { source, centre, straight } = node;
  const curve = [point(bend(node), source), point(bend(node), centre), point(straight, centre)];
  return `M${point(end(node.parent), source)}C${curve.join(" ")}L${point(node.start + 1, centre)}`;
}

function drawRibbons(ends, thinnest) {
  const stroke = (node) =>
    `<path d="${course(node)}" stroke="${node.colour}" stroke-width="${Math.max(node.ribbon, thinnest)}"/>`;
  const trail = ends.filter((node) => node.lit).map(course).join("");
  const markup = `${ends.map(stroke).join("")}<path class="trail" d="${trail}"/>`;
  if (markup !== drawnRibbons) element("view").innerHTML = drawnRibbons = markup;
}

function newItem(node) {
  const item = element("item").content.firstElementChild.cloneNode(true);
  const toggle = item.lastElementChild;
  item.dataset.node = toggle.dataset.toggle = node.id;
  item.ariaLabel = Object.assign(document.createElement("p"), { innerHTML: node.name }).textContent;
  item.ariaLevel = node.depth + 1;
  item.ariaPosInSet = node.place;
  item.ariaSetSize = node.parent?.children.length ?? 1;
  if (!node.stack) toggle.remove();
  return item;
}

// Fit an item to its node's place and face, if they have changed.
function dress(item, node) {
  item.ariaSelected = isDetailed() && node === current;
  if (item.frame === node.frame) return;
  const { box, label } = node, { style } = item, [face, toggle] = item.children;
  [style.left, style.top, style.width, style.height] = pixels([
    ...node.frame.slice(0, 2), ...point(box.along, box.across),
  ]);
  const before = node.parent ? (node.straight - node.start - STEM - label.along) / 2 : 0;
  const corner = point(before, (box.across - label.across) / 2);
  if (item.box !== box) face.innerHTML = `<g>${label.markup}</g>${box.markup}`;
  face.firstChild.setAttribute("transform", `translate(${corner})`);
  Object.assign(item, { box, frame: node.frame });
  if (!toggle) return;
  [toggle.style.left, toggle.style.top] = pixels(point(box.along + 5, box.across / 2));
  item.ariaExpanded = toggle.ariaExpanded = !isFolded(node);
  toggle.ariaLabel = `${isFolded(node) ? "Unfold" : "Fold"} ${item.ariaLabel}`;
  toggle.querySelector("path").setAttribute("d", isFolded(node) ? "M-4 0h8M0-4v8" : "M-4 0h8");
}

// Draw these nodes, and those that Tab can reach next. No element that stays is moved.
function drawItems(boxes) {
  const reachable = [0, current.order - 1, current.order, current.order + 1, shown.length - 1];
  const wanted = new Set([...boxes, ...reachable.map((order) => shown[order]).filter(Boolean)]);
  for (const [node, item] of items) {
    if (wanted.has(node)) continue;
    items.delete(node);
    item.remove();
  }
  let next = null;
  for (const node of [...wanted].sort((one, other) => other.order - one.order)) {
    if (!items.has(node)) items.set(node, element("tree").insertBefore(newItem(node), next));
    dress((next = items.get(node)), node);
  }
}

function draw() {
  cancelAnimationFrame(pending);
  const isDrawn = (area) => shown.length <= MOST_BOXES || isNear(area, SPARE);
  const boxes = shown.filter((node) => isDrawn(extent(node))), crowded = boxes.length > MOST_BOXES;
  drawRibbons(shown.filter((node) => node.ribbonLines.some(isDrawn)), crowded ? 1 / view.scale : 0);
  drawItems(crowded ? [] : boxes);
  const hint = crowded ? "Zoom in to see the boxes" : !view.dragged && isCutOff() ? "Drag to see more" : "";
  Object.assign(element("hint"), { textContent: hint, hidden: !hint });
}

// Move what is drawn at once, and draw the rest before the next frame.
function drawSoon() {
  const matrix = `matrix(${[view.scale, 0, 0, view.scale, view.x, view.y]})`;
  element("view").setAttribute("transform", matrix);
  element("tree").style.transform = matrix;
  cancelAnimationFrame(pending);
  pending = requestAnimationFrame(draw);
}
