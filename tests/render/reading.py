"""Read each view as a person would, from its words alone."""

import json
import re
from ast import literal_eval
from datetime import UTC, datetime
from html import unescape
from typing import NamedTuple
from xml.etree import ElementTree

from treefold import to_dot, to_html, to_svg, to_text

VIEWS = (to_text, to_svg, to_html, to_dot)
ADDRESS = re.compile(r"\((\d+,|\d+(, \d+)+)?\)")


class Box(NamedTuple):
    """A node's first line, the label that leads to it, and whether that has the missing mark."""

    heading: str
    label: str
    marked: bool


def parsed(markup):
    return ElementTree.fromstring(markup.replace(' xmlns="http://www.w3.org/2000/svg"', ""))


def lines(element):
    """The lines of text in some SVG."""
    element = parsed(element) if isinstance(element, str) else element
    return [text.text for text in element.iter("text")]


def groups(element, *classes):
    """The groups that have all these classes."""
    element = parsed(element) if isinstance(element, str) else element
    return [g for g in element.iter("g") if set(classes) <= set(g.get("class", "").split())]


def page_data(page):
    return json.loads(re.search(r'type="application/json">(.*?)</script>', page, re.S)[1])


def page_drawings(page):
    """Every box and label of a page, in one SVG element."""
    nodes = page_data(page)["nodes"]
    return "<g>" + "".join(n["label"]["markup"] + n["card"]["markup"] for n in nodes) + "</g>"


def dot_labels(source):
    """Each label's lines, in order: the caption, the root, then a node and its edge by turns."""
    labels = re.findall(r'label="((?:[^"\\]|\\.)*)"', source)
    breaks = (re.sub(r"\\(.)", lambda m: "\n" if m[1] == "n" else m[1], s) for s in labels)
    return [unescape(label).split("\n") for label in breaks]


def words(view, model, **options):
    """All that a view says, as plain text."""
    if view is to_text:
        return to_text(model, **options)
    made = view(model, **options)
    if view is to_dot:
        return "\n".join(line.strip() for label in dot_labels(made) for line in label)
    if view is to_html:
        legend = re.search(r'<div id="legend"[^>]*>(.*?)</div>', made)[1]
        made = f"<g>{legend}{page_drawings(made)}</g>"
    return "\n".join(lines(made))


def boxes(view, model, **options):
    """A view's nodes by their printed addresses."""
    if view is to_text:
        return dict(_text_boxes(to_text(model, addresses=True)))
    made = view(model, addresses=True, max_leaves=None, **options)
    if view is to_dot:
        return dict(_dot_boxes(made))
    return dict(_drawn_boxes(page_drawings(made) if view is to_html else made))


def _drawn_boxes(markup):
    label = []
    for group in parsed(markup).iter("g"):
        if group.get("class") == "label":
            label = lines(group)
        elif group.get("class", "").startswith("node"):
            marked = label[-1:] == ["?"]
            box = Box(lines(group)[0], " ".join(label[: len(label) - marked]), marked)
            yield literal_eval(lines(group)[-1]), box


def _dot_boxes(source):
    _, root, *rest = dot_labels(source)
    for node, edge in [(root, []), *zip(rest[::2], rest[1::2], strict=True)]:
        label = " ".join(map(str.strip, edge))
        yield literal_eval(node[-1]), Box(node[0], label.removesuffix(" (?)"), "(?)" in label)


def _text_boxes(outline):
    """The outline names a split's feature on its children's lines. Names here are one word."""
    found = {}
    for line in outline.splitlines():
        if not (start := ADDRESS.match(line)):
            continue
        address = literal_eval(start[0])
        step, _, value = line[start.end() :].lstrip(" │").split("  ")[0].partition(" → ")
        if address:
            corner, feature, condition = step.split(" ", 2)
            found[address[:-1]] = found[address[:-1]]._replace(heading=feature)
            label = re.sub(r"^= |^in \{|\}$", "", condition)
            found[address] = Box(value, label, "•" in corner)
        else:
            found[address] = Box(value, "", False)
    return found


def follow(found, row):
    """What the leaf that a row reaches says, or None if the view sends it down every branch."""
    address = ()
    while branches := [a for a in found if a and a[:-1] == address]:
        value = row[found[address].heading]
        taken = [a for a in branches if _meets(value, found[a].label)]
        taken = taken or [a for a in branches if found[a].marked or found[a].label == "is missing"]
        if len(taken) != 1:
            return None
        (address,) = taken
    return found[address].heading


def _meets(value, label):
    if value is None or label == "is missing":
        return False
    if label == "is not missing":
        return value not in ("unseen", 999)
    sign, _, limit = label.partition(" ")
    if sign not in ("≤", ">"):
        return str(value) in label.split(", ")
    is_time = isinstance(value, datetime)
    limit = datetime.fromisoformat(limit).replace(tzinfo=UTC) if is_time else float(limit)
    return (value <= limit) == (sign == "≤")
