site_name: boostviz
theme: readthedocs
validation:
  anchors: warn
  omitted_files: warn
exclude_docs: "*.py"
nav:
  - index.md
  - glossary.md
  - Tasks: [counting.md, ready-made.md, checking-the-count.md, classes.md, measurements.md, outlines.md, volumes.md,
            regions.md, folders.md, exporting.md, inspecting.md, papers.md]
  - Controls: [dock.md, command-line.md, settings.md]
  - Python: [scripting.md, api.md, extending.md]
  - Files: [images.md, annotations.md, result-files.md, scores.md, projects.md, model-files.md]
  - Methods: [methods-objects.md, methods-outlines.md, methods-volumes.md, methods-checking.md, methods-boundaries.md,
              methods-beamer.md, methods-f3boost.md]
  - About: [limits.md, benchmarks.md, architecture.md, changelog.md]
