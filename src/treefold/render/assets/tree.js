// The nodes, which of them are unfolded, and where each lies. A rectangle is [left, top, right, bottom].

const element = (id) => document.getElementById(id);
const { at, down, leaves, opened, nodes } = JSON.parse(element("picture").textContent);
const root = nodes[0];

nodes.forEach((node, id) => {
  const parent = nodes[node.parent];
  Object.assign(node, { id, parent, children: [], depth: parent ? parent.depth + 1 : 0 });
  node.place = parent?.children.push(node) ?? 1;
});

let open; // the ids of the unfolded splits
let shown; // the nodes that are not folded away, each followed by its descendants
let whole; // the rectangle round them all
let current = root; // the node that has the focus, or had it last

const isFolded = (node) => node.stack !== null && !open.has(node.id);
const point = (along, across) => (down ? [across, along] : [along, across]);
const bend = (node) => (end(node.parent) + node.straight) / 2;

function rectangle(start, stop, side, otherSide) {
  return [...point(start, Math.min(side, otherSide)), ...point(stop, Math.max(side, otherSide))];
}

function around(rectangles) {
  return [-1, -1, 1, 1].map((sign, edge) => sign * most(rectangles, (each) => sign * each[edge]));
}

// A box with the label before it.
function extent(node) {
  const reach = Math.max(node.box.across, node.label.across) / 2;
  return rectangle(node.straight ?? node.start, end(node), node.centre - reach, node.centre + reach);
}

function arrange(ids) {
  open = new Set(ids);
  const levels = [root];
  for (const node of levels) {
    node.box = isFolded(node) ? node.stack : node.card;
    node.family = isFolded(node) ? [] : node.children;
    for (const child of node.family) levels.push(child);
  }
  const { along, across } = layOut(levels, down);
  whole = rectangle(0, along, 0, across);
  shown = [];
  for (const waiting = [root]; waiting.length; ) {
    const node = waiting.pop(), { start, centre, box } = node;
    node.order = shown.push(node) - 1;
    node.frame = rectangle(start, end(node), centre - box.across / 2, centre + box.across / 2);
    node.ribbonLines = !node.parent ? [] : [
      rectangle(bend(node), bend(node), node.source, centre),
      rectangle(end(node.parent), bend(node), node.source, node.source),
      rectangle(bend(node), start, centre, centre),
    ];
    for (const child of [...node.family].reverse()) waiting.push(child);
  }
  if (shown[current.order] !== current) current = root;
}
