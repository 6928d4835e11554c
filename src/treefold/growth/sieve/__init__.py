"""Dropping the candidates that no concave impurity could prefer, before the criterion sees them.

Where a branch is told by two sums, a candidate is a point in a plane: the *mass* of its first
branch, and that branch's *excess* over its share of the other sum. The gain of a concave impurity
is convex there, is least on the axis of no excess, and is the same if the branches swap.

    excess     Q ─ ─ ─ ╮             Nothing inside the parallelogram of a leader Q beats it.
             ╱          ╲
        0   ●────────────● mass      Nothing between the axis and the chord of two candidates
             ╲          ╱            beats both.
              ╰ ─ ─ ─ Q swapped

Only the criterion says which of the rest is best. A dropped candidate can at most tie with an
earlier one, so ties fall as they would have.
"""
