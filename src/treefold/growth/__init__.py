"""The engine: one recursion over the levels of a tree.

Start with `grow`, which is the recursion. `docs/architecture.md` follows a fit through these files,
and has a glossary of their words.

    before growth   settings, suiting, planning -> plan; columns, nonzeros, edges; formulas
    the recursion   grow, level, deciding, best_first, inheriting
    the search      choosing, drawing, search -> scan/; blocks, lineups, histograms
    a level's data  entries, splits, routing; objectives, estimating, gradients
    after growth    finishing, rescoring, ruling
"""
