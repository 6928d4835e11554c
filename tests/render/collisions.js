// Everything wrong with where the text and boxes in an element lie, as sentences.
(svg) => {
  const SLACK = 0.75, faults = [];
  const measured = (selector) =>
    [...svg.querySelectorAll(selector)].map((element) => [element, element.getBoundingClientRect().toJSON()]);
  const overlap = (a, b) =>
    Math.min(a.right, b.right) - Math.max(a.left, b.left) > SLACK &&
    Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > SLACK;
  const within = (a, b) =>
    Math.min(a.left - b.left, b.right - a.right, a.top - b.top, b.bottom - a.bottom) > -SLACK;

  const sheet = svg.matches("svg") && svg.getBoundingClientRect();
  const texts = measured("text"), boxes = measured(".node, .label, .legend");
  if (!texts.length) faults.push("there is no text");
  for (const items of [texts, boxes]) {
    items.forEach(([one, a], index) => {
      for (const [other, b] of items.slice(0, index)) {
        if (overlap(a, b)) faults.push(`${one.textContent} overlaps ${other.textContent}`);
      }
      if (sheet && !within(a, sheet)) faults.push(`${one.textContent} is clipped`);
    });
  }
  for (const [text, place] of texts) {
    const frame = text.closest(".node, .label")?.querySelector(":scope > rect[x='0'][y='0']");
    if (frame !== undefined && !within(place, frame.getBoundingClientRect())) {
      faults.push(`${text.textContent} leaves its box`);
    }
    if (parseFloat(getComputedStyle(text).fontSize) < 11) faults.push(`${text.textContent} is too small`);
  }
  return faults;
}
