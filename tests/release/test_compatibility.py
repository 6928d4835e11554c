"""The check of the public API, on changes that it must allow and changes that it must refuse."""

import pytest

from tests.release.compatibility import breaks


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("f(a)", "f(a); g(b); C.member"),
        ("f(a, b=1)", "f(a, b=1, c=None, *, d=...)"),
        ("f(*, a=1, b=2)", "f(*, b=2, c=3, a=1)"),
        ("f(a)", "f(a=0)"),
        ("f(a, /, *, b=1)", "f(a, b=1)"),
        ("f(a, *rest)", "f(a, *rest, b=1, **others)"),
        ("C", "C(*, a=1)"),
        ("treefold fit --kind a|b", "treefold fit --new; treefold fit --kind a|c|b"),
        ("treefold fit --kind a|b", "treefold fit --kind; treefold new FILE"),
    ],
)
def test_an_addition_is_allowed(old, new):
    assert breaks(old.split("; "), new.split("; ")) == []


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("f(a); g(a)", "f(a)", "g is gone"),
        ("C; C.member", "C", "C.member is gone"),
        ("C.size", "C.size(self)", "become a method"),
        ("C.size(self)", "C.size", "no longer a function"),
        ("C", "C(a)", "a has no default"),
        ("f(a, b=1)", "f(a)", "b is gone"),
        ("f(*, a=1)", "f(*, b=1)", "a is gone"),
        ("f(**others)", "f()", "others is gone"),
        ("f(a, b)", "f(b, a)", "a has moved"),
        ("f(a, b=1)", "f(a, c=0, b=1)", "b has moved"),
        ("f(a, *rest)", "f(a, b=1, *rest)", "b takes one of the other"),
        ("f(a, b=1)", "f(a, *, b=1)", "b is now keyword-only"),
        ("f(a)", "f(a, /)", "a is now positional-only"),
        ("f(*rest)", "f(rest=...)", "rest is now positional or keyword"),
        ("f(a=1)", "f(a)", "a is now required"),
        ("f(*, a=...)", "f(*, a)", "a is now required"),
        ("f(a)", "f(a, *, b)", "b has no default"),
        ("f(a='x')", "f(a='y')", "was 'x' and is 'y'"),
        ("f(share=1.0)", "f(share=1)", "was 1.0 and is 1"),
        ("f(a=None)", "f(a=...)", "default of a"),
        ("treefold fit --a; treefold fit --b", "treefold fit --a", "--b is gone"),
        ("treefold fit --kind a|b", "treefold fit --kind a|c", "choice b is gone"),
        ("treefold fit --kind", "treefold fit --kind a|b", "only some values"),
        ("treefold fit A; treefold fit B", "treefold fit B; treefold fit A", "have moved"),
        ("treefold fit A", "treefold fit B; treefold fit A", "have moved"),
    ],
)
def test_a_break_is_refused(old, new, said):
    assert said in "\n".join(breaks(old.split("; "), new.split("; ")))


def test_a_listed_change_of_default_excuses_that_change_alone():
    listed = [("f", "a", "x", "y")]
    assert not breaks(["f(a='x')"], ["f(a='y')"], listed)
    assert breaks(["f(a='x')"], ["f(a='z')"], listed)
    assert breaks(["f(b='x')"], ["f(b='y')"], listed)
    assert breaks(["g(a='x')"], ["g(a='y')"], listed)
