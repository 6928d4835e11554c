site_name: treefold
theme:
  name: readthedocs
  highlightjs: false
markdown_extensions: [fenced_code, tables]
validation:
  anchors: warn
  omitted_files: warn
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            heading_level: 2
            members_order: __all__
            show_root_heading: true
            show_root_toc_entry: false
            show_signature_annotations: true
            show_source: false
nav:
  - index.md
  - Tutorials: [tutorial-homework.md, tutorial-credit.md, tutorial-criterion.md, tutorial-estimator.md]
  - Data: [data.md, values.md, large.md, dask.md]
  - Learning: [ensembles.md, categories.md, constraints.md, evaluation.md]
  - Other kinds of tree: [methods.md, survival.md, causal.md]
  - Reading a model: [pictures.md, working.md, explaining.md, editing.md]
  - With other tools: [command-line.md, exports.md, model-format.md, scikit-learn.md, other-libraries.md]
  - Your own parts: [extending.md, criteria.md, stopping.md, pruning.md, formulas.md]
  - About: [api.md, performance.md, architecture.md, contributing.md]
