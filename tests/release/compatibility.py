"""Whether every call that one snapshot of the public API allows means the same under another."""

from inspect import Parameter, signature

POSITIONAL = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)
VARIADIC = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)


def breaks(released, current, changed_defaults=()):
    """A sentence for each promise in the lines `released` that the lines `current` do not keep.

    `changed_defaults` holds the (name, parameter, old default, new default) that are allowed.
    """
    old, new = dict(map(_entry, released)), dict(map(_entry, current))
    found = [f"{name} is gone" for name in old if name not in new]
    for name in filter(new.__contains__, old):
        if " " in name:
            faults = _of_choices(old[name], new[name])
        else:
            allowed = [change[1:] for change in changed_defaults if change[0] == name]
            faults = _of_signature(old[name], new[name], allowed)
        found += [f"{name}: {fault}" for fault in faults]
    return found + list(_of_commands(old, new))


def _entry(line):
    """A name and its parameters, or a command's argument and its choices. None if it has none."""
    if line.startswith("treefold "):
        words = line.split()
        return " ".join(words[:3]), words[3].split("|") if words[3:] else None
    name, bracket, rest = line.partition("(")
    return name, signature(eval(f"lambda {rest[:-1]}: None")).parameters if bracket else None


def _of_choices(old, new):
    if new is not None and old is None:
        yield "it now takes only some values"
    elif new is not None:
        yield from (f"the choice {choice} is gone" for choice in old if choice not in new)


def _of_commands(old, new):
    def positionals(names, command):
        return [n for n in names if n.startswith(f"{command} ") and " -" not in n]

    for command in dict.fromkeys(name.rpartition(" ")[0] for name in old if " " in name):
        kept = [name for name in positionals(old, command) if name in new]
        if positionals(new, command)[: len(kept)] != kept:
            yield f"{command}: its positional arguments have moved"


def _of_signature(old, new, allowed):
    if new is None:
        yield from ["it is no longer a function"] if old is not None else []
    elif old is None and "self" in new:
        yield "it has become a method"
    else:
        old = old or {}
        yield from _of_positions(old, new)
        for name, was in old.items():
            yield from _of_parameter(was, new.get(name), allowed)
        for name, now in new.items():
            if name not in old and now.default is now.empty and now.kind not in VARIADIC:
                yield f"the new parameter {name} has no default"


def _of_positions(old, new):
    before, after = ([n for n, p in side.items() if p.kind in POSITIONAL] for side in (old, new))
    for place, name in enumerate(before):
        if name in after and after.index(name) != place:
            yield f"{name} has moved"
    if any(parameter.kind is Parameter.VAR_POSITIONAL for parameter in old.values()):
        yield from (f"{name} takes one of the other positionals" for name in after[len(before) :])


def _of_parameter(was, now, allowed):
    if now is None:
        yield f"{was.name} is gone"
        return
    widened = now.kind is Parameter.POSITIONAL_OR_KEYWORD and was.kind not in VARIADIC
    if now.kind is not was.kind and not widened:
        yield f"{was.name} is now {now.kind.description}"
    if was.default is was.empty or repr(was.default) == repr(now.default):
        return
    if now.default is now.empty:
        yield f"{was.name} is now required"
    elif (was.name, was.default, now.default) not in allowed:
        yield f"the default of {was.name} was {was.default!r} and is {now.default!r}"
