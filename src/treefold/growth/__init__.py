"""The engine: one recursion over the levels of a tree."""
