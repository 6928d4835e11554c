// Which part of the tree is on the canvas. Every move ends in `moveTo`.

const MARGIN = 32, ZOOM_STEP = 1.3, CLOSEST = 4;
const LEGIBLE = 0.7; // the page never zooms out past this by itself
const GLIMPSE = 200; // pixels of a large box that count as seeing it

const canvas = element("canvas");
const view = { x: 0, y: 0, scale: 1, size: [0, 0], moved: false, dragged: false };

const clamp = (number, low, high) => Math.min(Math.max(number, low), high);
const middle = ([left, top, right, bottom]) => [(left + right) / 2, (top + bottom) / 2];
const onCanvas = (area) => area.map((edge, i) => edge * view.scale + (i % 2 ? view.y : view.x));

// A shift in x and in y, from a function of a rectangle's two ends and the canvas's length.
function shift(area, alongAxis) {
  const [left, top, right, bottom] = onCanvas(area);
  return [alongAxis(left, right, view.size[0]), alongAxis(top, bottom, view.size[1])];
}

// The least shift by which a rectangle reaches some way into the canvas.
const toReach = (area, inset) => shift(area, (low, high, length) => {
  const depth = inset(high - low, length);
  return clamp(0, depth - high, length - depth - low);
});

// The least shift that shows a rectangle whole, or fills the canvas with it.
const toShow = (area, margin) => shift(area, (low, high, length) => {
  const [one, other] = [margin - low, length - margin - high];
  return clamp(0, Math.min(one, other), Math.max(one, other));
});

const isNear = (area, distance) => !toReach(area, () => -distance).some(Boolean);
const isCutOff = () => shift(whole, (low, high, length) => low < -1 || high > length + 1).some(Boolean);

// The least shift that puts a box in sight. A ribbon through the middle of the canvas also counts,
// or the reader could not follow a long one to its end.
function toSight() {
  const ofBox = (size, length) => Math.min(size + MARGIN / 2, GLIMPSE, length / 3);
  const ofRibbon = (_, length) => length / 3;
  let best = [Infinity, 0];
  for (const node of shown) {
    const ways = [toReach(node.frame, ofBox), ...node.ribbonLines.map((line) => toReach(line, ofRibbon))];
    for (const way of ways) if (Math.hypot(...way) < Math.hypot(...best)) best = way;
    if (!best.some(Boolean)) break;
  }
  return best;
}

function slide([x, y]) {
  view.x += x;
  view.y += y;
}

function moveTo(x = view.x, y = view.y, scale = view.scale) {
  Object.assign(view, { x, y, scale, moved: true, size: canvasSize() });
  slide(toSight());
  drawSoon();
}

const canvasSize = () => [canvas.clientWidth, canvas.clientHeight];

function pan(x, y) {
  view.dragged = true;
  moveTo(view.x + x, view.y + y);
}

function fittingScale([left, top, right, bottom]) {
  const [width, height] = canvasSize().map((length) => length - 2 * MARGIN);
  return clamp(Math.min(width / (right - left), height / (bottom - top)), 1e-6, CLOSEST);
}

function zoom(factor, [x, y]) {
  const least = Math.min(fittingScale(whole) / 2, LEGIBLE, view.scale);
  const change = clamp(view.scale * factor, least, CLOSEST) / view.scale;
  moveTo(x - (x - view.x) * change, y - (y - view.y) * change, view.scale * change);
}

// Where the reader is looking: at the current box if it is in use and in sight, or at the middle.
const isAttended = () => (isDetailed() || canvas.contains(document.activeElement)) && isNear(current.frame, 0);
const gaze = () => middle(isAttended() ? onCanvas(current.frame) : [0, 0, ...view.size]);

function zoomAtGaze(factor) {
  const attended = isAttended();
  zoom(factor, gaze());
  if (attended) slide(toShow(current.frame, MARGIN));
  moveTo();
}

function nearest(candidates, [x, y]) {
  const distance = ({ frame }) => {
    const [left, top, right, bottom] = onCanvas(frame);
    return Math.hypot(x - clamp(x, left, right), y - clamp(y, top, bottom));
  };
  return candidates.reduce((best, node) => (distance(node) < distance(best) ? node : best));
}

// Show a node, and as many of the others as can be. The view zooms out if that helps.
function reveal(node, others = []) {
  view.size = canvasSize();
  const centre = middle(onCanvas(node.frame));
  const closest = others.length ? [nearest(others, centre)] : [];
  const areas = [others, closest, []].map((more) => around([node.frame, ...more.map(extent)]));
  const scale = areas.map(fittingScale).find((fitting) => fitting >= LEGIBLE) ?? LEGIBLE;
  if (scale < view.scale) zoom(scale / view.scale, centre);
  for (const area of [...areas.slice(0, 2), extent(node), node.frame]) slide(toShow(area, MARGIN));
  moveTo();
}

// Centre the tree where it fits, and otherwise start from its root.
function frame(scale) {
  Object.assign(view, { x: 0, y: 0, scale, size: canvasSize() });
  const centred = (area) => shift(area, (low, high, length) => (length - low - high) / 2);
  const [, across] = point(...centred(fittingScale(whole) >= scale ? whole : root.frame));
  slide(point(down ? MARGIN : Math.max(MARGIN, point(...centred(whole))[0]), across));
  slide(toShow(whole, MARGIN));
  moveTo();
}

function firstView() {
  const fitting = Math.min(fittingScale(whole), 1);
  frame(fitting >= LEGIBLE ? fitting : 1);
  if (isCutOff()) reveal(root, shown.filter((node) => node.parent && (root.lit ? node.lit : node.depth < 2)));
  view.moved = view.dragged = false;
}
