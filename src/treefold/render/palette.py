"""Colours. A class keeps its colour in every picture, because its place in the schema gives it."""

INK = "#1f2933"
MUTED = "#566270"
LINE = "#9aa5b1"
FAINT = "#e4e7eb"
PAPER = "#ffffff"

# Okabe and Ito's colours, which stay apart under the common kinds of colour blindness, with a wine
# red in place of their black. No more hues would, so further classes add a texture.
_HUES = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#e6d42e", "#882255")
_TEXTURES = ("M-1 1l2-2M0 5l5-5M4 6l2-2", "M1.8 2.5h1.4", "M0 2.5h5")
_RAMP = ("#f5a623", "#c8416b", "#3b2a8c")  # darker all the way, so it survives grey print


def class_colour(position: int) -> str:
    return _HUES[position % len(_HUES)]


def class_texture(position: int) -> str | None:
    """The paint to lay over the colour of a class that shares it with an earlier one."""
    texture = position // len(_HUES) % (len(_TEXTURES) + 1)
    return f"url(#treefold-texture-{texture})" if texture else None


def texture_definitions(classes: int) -> str:
    """The SVG patterns that `class_texture` names, if this many classes need any."""
    patterns = "".join(
        f'<pattern id="treefold-texture-{number}" width="5" height="5" '
        f'patternUnits="userSpaceOnUse"><path d="{path}" stroke="{PAPER}" stroke-width="1.5"/>'
        "</pattern>"
        for number, path in enumerate(_TEXTURES, 1)
    )
    return f"<defs>{patterns}</defs>" if classes > len(_HUES) else ""


def ramp_colour(position: float) -> str:
    """The colour of a number that lies this far, from 0 to 1, along the target's scale."""
    low, middle, high = _RAMP
    if position < 0.5:
        return _mixed(low, middle, 2 * position)
    return _mixed(middle, high, 2 * position - 1)


def tint(colour: str) -> str:
    """A wash of `colour` that dark text can be read on."""
    return _mixed(PAPER, colour, 0.14)


def _mixed(first: str, second: str, amount: float) -> str:
    channels = zip(bytes.fromhex(first[1:]), bytes.fromhex(second[1:]), strict=True)
    return "#" + bytes(round(a + (b - a) * amount) for a, b in channels).hex()
