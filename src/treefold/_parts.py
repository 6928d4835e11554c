"""Release 1.0.0's pickles of criteria, rules and losses name this module."""

from treefold._checks.parts import _restored as _restored
