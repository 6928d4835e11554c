"""What a notebook shows for a bare model."""

from html import escape

from treefold.model.ensembles import Boosted, Forest
from treefold.model.traversal import leaves
from treefold.model.tree import Tree
from treefold.render.overview import overview
from treefold.render.svg import MAX_LEAVES, to_svg

_LONGEST_LINE = 400

# The classes stop MathJax from reading a pair of dollar signs in users' text as a formula.
_FRAME = '<div class="tex2jax_ignore mathjax_ignore">{}</div>'
_SCROLLING = (
    '<div style="max-height:900px;overflow:auto"><div style="width:max-content">{}</div></div>'
)


def notebook_html(model: object) -> str:
    """A tree's picture in a frame of bounded size, or a few lines about an ensemble.

    Text outside the picture sets no colour, and so follows a dark theme.
    """
    if isinstance(model, Forest | Boosted):
        heading, *lines = (escape(_cut(line)) for line in overview(model))
        hint = _hint("<code>model.trees[0]</code> draws the first tree.") if model.trees else ""
        return _FRAME.format("<br>".join([f"<b>{heading}</b>", *lines]) + hint)
    assert isinstance(model, Tree)
    picture = _SCROLLING.format(to_svg(model))
    if len(leaves(model)) > MAX_LEAVES:
        picture += _hint(
            "<code>to_html(tree)</code> makes a page that unfolds; "
            "<code>to_svg(tree, max_leaves=None)</code> draws every leaf."
        )
    return _FRAME.format(picture)


def _cut(line: str) -> str:
    return line if len(line) <= _LONGEST_LINE else f"{line[:_LONGEST_LINE]}…"


def _hint(markup: str) -> str:
    return f'<div style="margin-top:4px;opacity:0.75">{markup}</div>'
