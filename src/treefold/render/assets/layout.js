// Where the boxes go: the rules of layout.py, under the same names.
// A slot has a `parent`, a `family` of slots, a `box`, a `label` and a `ribbon`.

const GAP = 10, STEM = 7, SHORTEST_FAN = 32, LONGEST_FAN = 60, MOST_STEPS = 32;

const most = (items, measure) => items.reduce((top, item) => Math.max(top, measure(item)), -Infinity);
const end = (slot) => slot.start + slot.box.along;
const ribbons = (slot) => slot.family.reduce((total, child) => total + child.ribbon, 0);
const farthest = (outline) => most(outline, ([, reach]) => reach);

// Give each slot, listed breadth first, its place. Returns the size of the whole.
function layOut(slots, inLevels) {
  const [root, ...rest] = slots;
  root.start = 0;
  const ranks = new Map();
  for (const slot of rest) {
    const rank = inLevels ? slot.depth : slot.parent;
    if (!ranks.has(rank)) ranks.set(rank, []);
    ranks.get(rank).push(slot);
  }
  ranks.forEach(placeAlong);
  [...slots].reverse().forEach(placeAcross);
  root.centre = farthest(root.before);
  for (const slot of rest) slot.centre = slot.parent.centre + slot.offset;
  slots.forEach(placeSources);
  return { along: most(slots, end), across: root.centre + farthest(root.after) };
}

function placeAlong(peers) {
  const parents = [...new Set(peers.map((slot) => slot.parent))];
  const straight = most(parents, (slot) => end(slot) + Math.min(SHORTEST_FAN + ribbons(slot), LONGEST_FAN));
  const start = straight + most(peers, (slot) => slot.label.along) + STEM;
  for (const slot of peers) Object.assign(slot, { straight, start });
}

function placeAcross(slot) {
  const own = [end(slot) + GAP, Math.max(slot.box.across, slot.label.across) / 2];
  slot.before = slot.after = [own];
  if (!slot.family.length) return;
  const [lines, first, last] = packed(slot.family);
  const half = lines.at(-1) / 2;
  slot.family.forEach((child, branch) => (child.offset = lines[branch] - half));
  const fan = [slot.family[0].straight, half + most(slot.family, (child) => child.ribbon) / 2];
  slot.before = [own, fan, ...squaredOff(shifted(first, half))];
  slot.after = [own, fan, ...squaredOff(shifted(last, -half))];
}

function packed([{ before, after }, ...siblings]) {
  const lines = [0];
  for (const sibling of siblings) {
    const line = clearance(after, sibling.before) + GAP;
    lines.push(line);
    before = continued(before, shifted(sibling.before, -line));
    after = continued(shifted(sibling.after, line), after);
  }
  return [lines, before, after];
}

function clearance(one, other) {
  let needed = -Infinity;
  for (let i = 0, j = 0; i < one.length && j < other.length; ) {
    const [[until, reach], [otherUntil, otherReach]] = [one[i], other[j]];
    needed = Math.max(needed, reach + otherReach);
    [i, j] = [i + (until <= otherUntil), j + (otherUntil <= until)];
  }
  return needed;
}

const shifted = (outline, distance) => outline.map(([until, reach]) => [until, reach + distance]);
const continued = (outer, inner) => [...outer, ...inner.filter(([until]) => until > outer.at(-1)[0])];

function squaredOff(outline) {
  const [near, far] = [outline.slice(0, MOST_STEPS), outline.slice(MOST_STEPS)];
  return far.length ? [...near, [far.at(-1)[0], farthest(far)]] : near;
}

function placeSources(slot) {
  const total = ribbons(slot), squeeze = Math.min(1, (0.8 * slot.box.across) / total);
  let used = 0;
  for (const child of slot.family) {
    child.source = slot.centre + (used + child.ribbon / 2 - total / 2) * squeeze;
    used += child.ribbon;
  }
}
